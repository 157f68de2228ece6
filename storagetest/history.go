package storagetest

import (
	"context"
	"iter"
	"slices"
	"testing"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/report"
)

// A HistoryHarness is a history store, and the ways to change and see what lies
// behind it. All its functions are required. Their writes are visible to Store
// when they return; they are called while other goroutines list, but never two
// at once.
type HistoryHarness struct {
	Store storage.History

	// Insert adds new admissions, never one twice. Two projects may have a run of
	// the same id.
	Insert func(ctx context.Context, admissions ...storage.Admission) error

	// SetAuthority creates or changes the credential, identity, project and role
	// binding that f names, so that their current state is a. Subjects have the
	// type "user", times are whole seconds, and no version ever decreases.
	SetAuthority func(ctx context.Context, f storage.Fence, a storage.Authority) error

	// Audits yields a project's audit records, in any order. Their Limit and
	// After may be left zero.
	Audits func(ctx context.Context, projectID string) iter.Seq2[storage.Audit, error]

	// Replays says that the store lets a request be repeated under its event id.
	// Otherwise every repeat must be a conflict.
	Replays bool
}

var historySuite = suite[HistoryHarness, *historyFixture]{
	setup: newHistoryFixture,
	rules: slices.Concat(entryRules, fenceRules, auditRules),
}

// RunHistory is [Run] for a history store. The factory may return the same
// store every time, because each rule has projects and subjects of its own.
func RunHistory(t *testing.T, factory func(testing.TB) HistoryHarness) {
	t.Helper()
	historySuite.run(t, factory)
}

// CheckHistory is [Check] for a history store.
func CheckHistory(ctx context.Context, factory func(context.Context) (HistoryHarness, error)) report.Report {
	return historySuite.check(ctx, factory)
}
