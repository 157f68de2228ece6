package runlist

import (
	"errors"
	"fmt"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// A receiver is the [storage.Page] that a store sees. It is cut off from its
// page when the store returns, so that a store which keeps it cannot reach the
// next request to use that page's memory.
type receiver struct {
	page *page
}

// Add encodes the run, so that typed and stored runs pass the same checks.
func (r *receiver) Add(run *storage.Run) bool {
	p := r.page
	if p == nil || p.stopped {
		return false
	}
	drop := storage.Members(p.view.Drop)
	if p.full() {
		drop = storage.AllMembers // the run only shows that the list goes on
	}
	var rec record.Record
	encoded, unusable, err := storage.Salvage(p.scratch[:0], run, drop)
	if p.scratch = encoded; err == nil {
		err = rec.ParseBuilt(encoded)
	}
	if err != nil {
		return p.fail(storage.RuleValid, run.ID.String(), err)
	}
	held := len(p.ends)
	more := p.offer(&rec, run.TieKey)
	if len(p.ends) > held {
		p.warnings = append(p.warnings, unusable...)
	}
	return more
}

func (r *receiver) AddEncoded(encoded []byte, tieKey string) bool {
	p := r.page
	if p == nil || p.stopped {
		return false
	}
	var rec record.Record
	if err := rec.Parse(encoded); err != nil {
		return p.fail(storage.RuleValid, record.GuessID(encoded), err)
	}
	return p.offer(&rec, tieKey)
}

func (r *receiver) Warn(err error) {
	if p := r.page; p != nil && err != nil {
		p.warnings = append(p.warnings, err)
	}
}

// offer checks a row, puts it on the page if it belongs there, and reports
// whether the page wants more.
func (p *page) offer(rec *record.Record, tieKey string) (more bool) {
	p.offered++
	tie := rec.Opaque
	if tieKey != "" {
		p.tie = append(p.tie[:0], tieKey...)
		tie = p.tie
	}
	if rule, err := p.check(rec, tie); err != nil {
		return p.fail(rule, string(rec.Tenant)+"/"+string(rec.Opaque), err)
	}
	if !p.created.Contains(rec.CreatedAt) {
		// A row short of the range is passed over, and one past it ends the list.
		tooNew := filter.Range{Since: p.created.Since}.Contains(rec.CreatedAt)
		p.stopped = tooNew == p.query.Ascending
		return !p.stopped
	}
	if err := p.sequence.Claim(rec.Opaque); err != nil {
		return p.fail(storage.RuleUnique, string(rec.Tenant)+"/"+string(rec.Opaque), err)
	}
	if !p.put(rec, tie) {
		p.stopped, p.more = true, true
	}
	return !p.stopped
}

// check returns the rule that a row breaks, if any.
func (p *page) check(rec *record.Record, tie []byte) (storage.Rule, error) {
	f := &p.query.Filter
	switch status := filter.Statuses(filter.Status(rec.Status)); {
	case string(rec.Tenant) != string(p.query.Tenant):
		return storage.RuleTenant, fmt.Errorf("the list is that of %q", p.query.Tenant)
	case status&filter.AllStatuses == 0 || rec.CreatedAt.IsZero():
		return storage.RuleValid, errors.New("its status or creation time is impossible")
	case len(tie) > storage.MaxTieKeyLen:
		return storage.RuleValid, fmt.Errorf("its tie key is longer than %d bytes", storage.MaxTieKeyLen)
	case f.WorkflowID != "" && f.WorkflowID != string(rec.Workflow):
		return storage.RuleFilter, fmt.Errorf("its workflow is %q, not %q", rec.Workflow, f.WorkflowID)
	case f.Statuses != 0 && f.Statuses&status == 0:
		return storage.RuleFilter, fmt.Errorf("its status is %q, not %s", rec.Status, f.Statuses)
	}
	return storage.RuleOrder, p.sequence.Advance(rec.CreatedAt, tie)
}

func (p *page) fail(rule storage.Rule, runID string, err error) (more bool) {
	p.stopped, p.breach = true, &storage.Breach{Rule: rule, RunID: runID, Err: err}
	return false
}
