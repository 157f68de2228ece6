package storage

import "context"

// History lists the runs of a workflow to a caller whose authority still holds,
// and records that it did. Test an implementation with storagetest.RunHistory.
//
// The engine promises valid arguments, and a ctx that has a deadline and the
// request's values. It calls both methods from many goroutines at once.
type History interface {
	// ListHistory does all of this in one transaction, which sees every change
	// that was committed before the call:
	//
	//  1. It reads the current [Authority], and returns the error of
	//     [Fence.Check] if there is one.
	//  2. It adds to page the first q.Limit admissions of q.Target that lie
	//     strictly below q.After, in descending order of [EntryPosition].
	//  3. It records q.Audit, even if there were none.
	//
	// It returns nil only once that record is durable. If a step fails, or page
	// refuses an admission, it records nothing and returns the error.
	//
	// An event id that is already in the log gives [ErrAuditConflict]. A store
	// that can read its log may instead let the call succeed, without a second
	// record, if q.Audit [Audit.Replays] the first.
	ListHistory(ctx context.Context, q HistoryQuery, page HistoryPage) error

	// RecordDenial durably records a refusal, under the same rule for event ids.
	RecordDenial(ctx context.Context, a Audit) error
}

// A HistoryQuery asks a store for consecutive admissions of one workflow.
type HistoryQuery struct {
	Target Target
	After  *EntryPosition // nil to start at the newest
	Limit  int            // one more than the page holds
	Fence  Fence
	Audit  Audit
}

// A HistoryPage receives the admissions of one ListHistory call. It is for one
// goroutine, and only until that call returns.
type HistoryPage interface {
	// Add adds an admission, or refuses it with a [*Breach]. It keeps nothing
	// that it is given. The target must be read from the row: copying it from
	// the query would defeat the engine's check.
	Add(a *Admission) error

	// Reset empties the page, for a store that tries its transaction again.
	Reset()
}

// The rules that only the history has.
const (
	RuleTarget Rule = "target" // a row belongs to the project, package and workflow that were asked for
	RuleLimit  Rule = "limit"  // a store adds no more rows than were asked for
)
