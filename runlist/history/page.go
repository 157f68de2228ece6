package history

import (
	"fmt"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
)

// A Page is consecutive entries of a history, newest first. As JSON it is the
// handler's answer without the key "schema".
type Page struct {
	storage.Target
	After     *storage.EntryPosition `json:"after"`     // the request's
	Runs      []storage.Entry        `json:"runs"`      // never nil
	Truncated bool                   `json:"truncated"` // older entries follow
	Next      *storage.EntryPosition `json:"next"`      // the last entry's, if Truncated
}

// A receiver is the [storage.HistoryPage] that checks each row.
type receiver struct {
	target storage.Target
	after  *storage.EntryPosition
	limit  int // one more than the page holds

	entries  []storage.Entry
	times    []int64 // what the entries point to
	id       []byte
	sequence paging.Sequence
	ids      paging.IDs
	breach   *storage.Breach // the first; no Reset undoes it
}

func newReceiver(q *storage.HistoryQuery) *receiver {
	r := &receiver{
		target: q.Target, limit: q.Limit,
		entries: make([]storage.Entry, 0, q.Limit), times: make([]int64, 0, 4*q.Limit),
	}
	if q.After != nil {
		r.after = new(*q.After) // out of the store's reach
	}
	r.Reset()
	return r
}

func (r *receiver) Reset() {
	var after storage.Position
	if r.after != nil {
		after = storage.Position{CreatedAt: time.UnixMilli(r.after.AdmittedAtMs).UTC(), TieKey: r.after.RunID}
	}
	r.sequence.Seek(after, false)
	r.ids.Reset()
	r.entries, r.times = r.entries[:0], r.times[:0]
}

func (r *receiver) Add(a *storage.Admission) error {
	if r.breach != nil {
		return r.breach
	}
	if rule, err := r.check(a); err != nil {
		r.breach = &storage.Breach{Rule: rule, RunID: a.RunID, Err: err}
		return r.breach
	}
	e := a.Entry
	e.QueuedAtMs, e.StartedAtMs = r.keep(e.QueuedAtMs), r.keep(e.StartedAtMs)
	e.FinishedAtMs, e.CancelRequestedAtMs = r.keep(e.FinishedAtMs), r.keep(e.CancelRequestedAtMs)
	r.entries = append(r.entries, e)
	return nil
}

func (r *receiver) check(a *storage.Admission) (storage.Rule, error) {
	if len(r.entries) == r.limit {
		return storage.RuleLimit, fmt.Errorf("only %d rows were asked for", r.limit)
	}
	if a.Target != r.target {
		return storage.RuleTarget, fmt.Errorf("it belongs to project %s, package %s, workflow %s",
			ident.Quote(a.ProjectID), ident.Quote(a.PackageName), ident.Quote(a.WorkflowID))
	}
	if err := a.Entry.Validate(); err != nil {
		return storage.RuleValid, err
	}
	r.id = append(r.id[:0], a.RunID...)
	if err := r.sequence.Advance(time.UnixMilli(a.AdmittedAtMs).UTC(), r.id); err != nil {
		return storage.RuleOrder, err
	}
	return storage.RuleUnique, r.ids.Claim(r.id)
}

// keep copies a time out of the store's memory.
func (r *receiver) keep(ms *int64) *int64 {
	if ms == nil {
		return nil
	}
	r.times = append(r.times, *ms)
	return &r.times[len(r.times)-1]
}

func (r *receiver) page() Page {
	p := Page{Target: r.target, After: r.after, Runs: r.entries}
	p.Truncated = len(p.Runs) == r.limit
	if p.Truncated {
		p.Runs = p.Runs[: r.limit-1 : r.limit-1]
		last := &p.Runs[len(p.Runs)-1]
		p.Next = &storage.EntryPosition{AdmittedAtMs: last.AdmittedAtMs, RunID: last.RunID}
	}
	return p
}
