package storagetest_test

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
)

// historyFaults names, for each fault of a faultyHistory, a rule that must catch it.
var historyFaults = []struct{ fault, rule string }{
	{"ignores credential version", "fence/credential_version"},
	{"ignores credential state", "fence/credential_inactive"},
	{"ignores credential subject", "fence/credential_subject"},
	{"ignores not before", "fence/credential_not_yet_valid"},
	{"ignores expiry", "fence/credential_expired"},
	{"ignores identity", "fence/identity_inactive"},
	{"ignores project version", "fence/project_version"},
	{"ignores project state", "fence/project_inactive"},
	{"ignores binding version", "fence/binding_version"},
	{"ignores binding state", "fence/binding_inactive"},
	{"passes over a missing credential", "fence/missing_credential"},
	{"caches authority", "fence/revocation"},
	{"reads before the fence", "fence/project_version"},
	{"records before the fence", "fence/binding_inactive"},
	{"records nothing", "audit/each_page"},
	{"records twice", "audit/each_page"},
	{"loses the subject", "audit/each_page"},
	{"records no empty page", "audit/empty_page"},
	{"records before the rows", "audit/refused_row"},
	{"ignores a refused row", "audit/refused_row"},
	{"records no denial", "audit/denial"},
	{"replays with a second record", "audit/repeat"},
	{"replays only at the same time", "audit/repeat"},
	{"replays before the fence", "audit/repeat_is_fenced"},
	{"replays any request", "audit/conflict"},
	{"replays another limit", "audit/conflict"},
	{"replays another cursor", "audit/conflict"},
	{"replays another target", "audit/conflict"},
	{"rolls back its neighbour", "audit/concurrent"},
	{"crosses projects", "target/project"},
	{"folds the project's case", "target/project_case"},
	{"crosses packages", "target/package"},
	{"crosses workflows", "target/workflow"},
	{"joins on the run id alone", "target/same_run_id"},
	{"repeats the cursor's row", "order/newest_first"},
	{"folds the run id's case", "order/equal_times"},
	{"looks the cursor up", "order/any_position"},
	{"stops at 64", "limit/exact"},
	{"reads 0 as null", "entry/fields"},
	{"ignores the context", "context/canceled"},
}

func checkFaulty(t *testing.T, fault string) report.Report {
	return storagetest.CheckHistory(t.Context(), func(context.Context) (storagetest.HistoryHarness, error) {
		s := &faultyHistory{fault: fault, authority: map[string]storage.Authority{}}
		return storagetest.HistoryHarness{Store: s, Insert: s.insert, SetAuthority: s.setAuthority, Audits: s.audits, Replays: true}, nil
	})
}

func TestHistoryRulesCatchFaults(t *testing.T) {
	sound := checkFaulty(t, "")
	require.NoError(t, sound.Err())
	unproven := sound.Rules(report.Pass)
	for _, c := range historyFaults {
		assert.Contains(t, checkFaulty(t, c.fault).Rules(report.Fail), c.rule, "a store that %s", c.fault)
		unproven = slices.DeleteFunc(unproven, func(rule string) bool { return rule == c.rule })
	}
	assert.Empty(t, unproven, "rules without a store that breaks them")
}

func TestIncompleteHistoryHarness(t *testing.T) {
	r := storagetest.CheckHistory(t.Context(), func(context.Context) (storagetest.HistoryHarness, error) {
		return storagetest.HistoryHarness{Store: new(faultyHistory)}, nil
	})
	assert.ErrorContains(t, r.Err(), "HistoryHarness needs")
	assert.Empty(t, r.Rules(report.Pass))
}

// A faultyHistory is a plain store with at most one fault.
type faultyHistory struct {
	fault     string
	mu        sync.Mutex
	rows      []storage.Admission
	authority map[string]storage.Authority
	cached    *storage.Authority
	log       []storage.Audit
}

func (s *faultyHistory) insert(_ context.Context, rows ...storage.Admission) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, row := range rows {
		if slices.ContainsFunc(s.rows, func(a storage.Admission) bool { return a.ProjectID == row.ProjectID && a.RunID == row.RunID }) {
			return storage.ErrStale
		}
		s.rows = append(s.rows, row)
	}
	return nil
}

func (s *faultyHistory) setAuthority(_ context.Context, f storage.Fence, a storage.Authority) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.cached == nil && s.fault == "caches authority" {
		s.cached = &a
	}
	s.authority[f.CredentialID] = a
	return nil
}

func (s *faultyHistory) audits(context.Context, string) iter.Seq2[storage.Audit, error] {
	return func(yield func(storage.Audit, error) bool) {
		for _, a := range s.log {
			if !yield(a, nil) {
				return
			}
		}
	}
}

func (s *faultyHistory) ListHistory(ctx context.Context, q storage.HistoryQuery, page storage.HistoryPage) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx.Err() != nil && s.fault != "ignores the context" {
		return ctx.Err()
	}
	fence := func() error { return s.checkFence(q.Fence) }
	read := func() error { return s.read(q, page) }
	record := func() error { return s.record(q.Audit) }
	steps := []func() error{fence, read, record}
	switch {
	case s.fault == "reads before the fence":
		steps = []func() error{read, fence, record}
	case s.fault == "records before the fence":
		steps = []func() error{record, fence, read}
	case s.fault == "records before the rows":
		steps = []func() error{fence, record, read}
	case s.fault == "records nothing", s.fault == "records no empty page" && len(s.rows) == 0:
		steps = steps[:2]
	case s.fault == "replays before the fence" && slices.ContainsFunc(s.log, q.Audit.Replays):
		steps = steps[1:]
	}
	for _, step := range steps {
		if err := step(); err != nil {
			if s.fault == "rolls back its neighbour" {
				s.log = s.log[:max(len(s.log)-1, 0)]
			}
			return err
		}
	}
	return nil
}

func (s *faultyHistory) checkFence(f storage.Fence) error {
	a, found := s.authority[f.CredentialID]
	switch s.fault {
	case "ignores credential version":
		a.Credential.Version = f.CredentialVersion
	case "ignores credential state":
		a.Credential.Active = true
	case "ignores credential subject":
		a.CredentialSubject = f.Subject
	case "ignores not before":
		a.NotBefore = time.Time{}
	case "ignores expiry":
		a.ExpiresAt = time.Time{}
	case "ignores identity":
		a.IdentityActive = true
	case "ignores project version":
		a.Project.Version = f.ProjectVersion
	case "ignores project state":
		a.Project.Active = true
	case "ignores binding version":
		a.Binding.Version = f.BindingVersion
	case "ignores binding state":
		a.Binding.Active = true
	case "passes over a missing credential":
		if !found {
			return nil
		}
	case "caches authority":
		a = *s.cached
	}
	return f.Check(a, time.Now())
}

func (s *faultyHistory) read(q storage.HistoryQuery, page storage.HistoryPage) error {
	compare := func(a storage.Admission, ms int64, id string) int {
		if s.fault == "folds the run id's case" {
			a.RunID, id = strings.ToLower(a.RunID), strings.ToLower(id)
		}
		return cmp.Or(cmp.Compare(a.AdmittedAtMs, ms), strings.Compare(a.RunID, id))
	}
	find := func(id string) int {
		return slices.IndexFunc(s.rows, func(a storage.Admission) bool { return a.RunID == id })
	}
	if s.fault == "looks the cursor up" && q.After != nil && find(q.After.RunID) < 0 {
		return nil
	}
	if s.fault == "stops at 64" {
		q.Limit = min(q.Limit, 64)
	}
	for _, a := range slices.SortedFunc(slices.Values(s.rows), func(a, b storage.Admission) int { return compare(b, a.AdmittedAtMs, a.RunID) }) {
		if q.After != nil {
			if c := compare(a, q.After.AdmittedAtMs, q.After.RunID); c > 0 || c == 0 && s.fault != "repeats the cursor's row" {
				continue
			}
		}
		if q.Limit == 0 || !s.matches(a.Target, q.Target) {
			continue
		}
		if s.fault == "joins on the run id alone" {
			a.Status = s.rows[find(a.RunID)].Status
		}
		if s.fault == "reads 0 as null" && a.QueuedAtMs != nil && *a.QueuedAtMs == 0 {
			a.QueuedAtMs = nil
		}
		if err := page.Add(&a); err != nil && s.fault != "ignores a refused row" {
			return err
		}
		q.Limit--
	}
	return nil
}

func (s *faultyHistory) matches(row, asked storage.Target) bool {
	switch s.fault {
	case "crosses projects":
		row.ProjectID = asked.ProjectID
	case "folds the project's case":
		row.ProjectID = strings.ToLower(row.ProjectID)
	case "crosses packages":
		row.PackageName = asked.PackageName
	case "crosses workflows":
		row.WorkflowID = asked.WorkflowID
	}
	return row == asked
}

func (s *faultyHistory) RecordDenial(_ context.Context, a storage.Audit) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fault == "records no denial" {
		return nil
	}
	return s.record(a)
}

func (s *faultyHistory) record(a storage.Audit) error {
	i := slices.IndexFunc(s.log, func(earlier storage.Audit) bool { return earlier.EventID == a.EventID })
	if i < 0 || s.fault == "replays with a second record" {
		if s.fault == "loses the subject" {
			a.Subject.ID = ""
		}
		if s.log = append(s.log, a); s.fault == "records twice" {
			s.log = append(s.log, a)
		}
		return nil
	}
	earlier := s.log[i]
	switch s.fault {
	case "replays any request":
		a = earlier
	case "replays another limit":
		a.Limit = earlier.Limit
	case "replays another cursor":
		a.After = earlier.After
	case "replays another target":
		a.Target = earlier.Target
	}
	if !a.Replays(earlier) || s.fault == "replays only at the same time" && a.OccurredAtMs != earlier.OccurredAtMs {
		return storage.ErrAuditConflict
	}
	return nil
}
