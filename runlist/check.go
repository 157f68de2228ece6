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
	encoded, unusable, err := storage.Salvage(p.scratch[:0], run, storage.Members(p.view.Drop))
	if err != nil {
		return p.fail(storage.RuleValid, run.ID.String(), err)
	}
	p.scratch = encoded
	held := len(p.ends)
	more := r.AddEncoded(encoded, run.TieKey)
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
	p.offered++
	var rec record.Record
	if err := rec.Parse(encoded); err != nil {
		return p.fail(storage.RuleValid, record.GuessID(encoded), err)
	}
	tie := rec.Opaque
	if tieKey != "" {
		p.tie = append(p.tie[:0], tieKey...)
		tie = p.tie
	}
	if rule, err := p.check(&rec, tie); err != nil {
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
	if !p.put(&rec, tie) {
		p.stopped, p.more = true, true
	}
	return !p.stopped
}

func (r *receiver) Warn(err error) {
	if p := r.page; p != nil && err != nil {
		p.warnings = append(p.warnings, err)
	}
}

// check returns the rule that a row breaks, if any.
func (p *page) check(rec *record.Record, tie []byte) (storage.Rule, error) {
	f := p.query.Filter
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
