package scan

import (
	"errors"
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// admit checks a row, moves the reader to it, and reports whether it matches.
func (c *call) admit(rec *record.Record, tieKey string) bool {
	r := c.reader
	if tieKey == "" {
		r.tie = append(r.tie[:0], rec.Opaque...)
	} else {
		r.tie = append(r.tie[:0], tieKey...)
	}
	r.row = Row{Record: rec, Time: r.plan.list.Sort.Time(rec), Tie: r.tie, Hint: c.hint}
	rule, err := r.check(&r.row)
	if err == nil {
		rule, err = storage.RuleOrder, c.advance(r.row.Time, r.row.Tie, false)
	}
	switch {
	case err != nil && rule == storage.RuleValid:
		c.skip(fmt.Errorf("run %q: %w", rec.ID(), err))
	case err != nil:
		c.fail(rule, rec.ID(), err)
	case c.end == 0 && r.plan.span.Contains(r.row.Time) && r.plan.residual.Match(&r.facts):
		return true
	default:
		c.pass()
	}
	return false
}

// check returns the rule that a row breaks, if any, and takes its facts. A row that
// breaks RuleValid is skipped, and any other fails the read.
func (r *Reader) check(row *Row) (storage.Rule, error) {
	rec, p := row.Record, &r.plan
	f := &p.query.Filter
	status := rec.KnownStatus()
	switch {
	case string(rec.Tenant) != string(p.list.Tenant):
		return storage.RuleTenant, fmt.Errorf("the list is that of %q", p.list.Tenant)
	case status == "" || rec.CreatedAt.IsZero():
		return storage.RuleValid, errors.New("its status or creation time is impossible")
	case len(row.Tie) > storage.MaxTieKeyLen:
		return storage.RuleValid, fmt.Errorf("its tie key is longer than %d bytes", storage.MaxTieKeyLen)
	case f.WorkflowID != "" && f.WorkflowID != string(rec.Workflow):
		return storage.RuleFilter, fmt.Errorf("its workflow is %q, not %q", rec.Workflow, f.WorkflowID)
	case f.Statuses != 0 && !f.Statuses.Has(status):
		return storage.RuleFilter, fmt.Errorf("its status is %q, not %s", status, f.Statuses)
	case row.Time.IsZero() && rec.Omitted() != 0:
		return storage.RuleValid, errors.New("its time to be sorted by is unusable")
	case row.Time.IsZero():
		return storage.RuleFilter, errors.New("it has no time to be sorted by")
	case p.kinds == 0:
		return "", nil
	}
	rec.Facts(&r.facts, p.kinds, ^p.needs)
	if rec.Omitted()&(p.needs|record.Damaged) != 0 {
		return "", nil // what the store matched may not be there
	}
	for _, term := range p.checked {
		if !term.Match(&r.facts) {
			return storage.RuleFilter, fmt.Errorf("it does not match the query's %T", term)
		}
	}
	return "", nil
}

// advance moves the reader to a position, which must lie beyond its own. If that is
// past the span or Options.Last, the read ends.
func (c *call) advance(at time.Time, tie []byte, hidden bool) error {
	r := c.reader
	known := r.known()
	if err := r.sequence.Advance(at, tie); err != nil {
		return err
	}
	r.hint, r.hidden, r.shown, r.moved = c.hint, hidden, known, true
	c.skippedAhead, c.told, c.lastSkipped = 0, 0, storage.Position{}

	farEnd := filter.Range{Since: r.plan.span.Since}
	if r.plan.list.Ascending {
		farEnd = filter.Range{Until: r.plan.span.Until}
	}
	if !farEnd.Contains(at) {
		c.end = Exhausted
	} else if c.compareWithLast() > 0 {
		c.end = Satisfied
	}
	return nil
}

// compareWithLast returns -1, 0 or +1 as the reader stands before, at or beyond Options.Last.
func (c *call) compareWithLast() int {
	r, last := c.reader, c.options.Last
	switch {
	case last == nil:
		return -1
	case r.plan.list.Ascending:
		return r.sequence.Position().Compare(*last)
	}
	return last.Compare(r.sequence.Position())
}

// deliver hands over the row that has been admitted.
func (c *call) deliver(problems []error) {
	r := c.reader
	r.row.Problems = problems
	if !c.options.Take(&r.row) || c.compareWithLast() == 0 {
		c.end = Satisfied
	} else if r.plan.kinds&filter.ByID != 0 && !r.plan.features.ReusesIDs {
		c.end = Exhausted // no other run has that id
	}
}

// reach moves to a position that has no match, if the reader can, and lets the read end there.
func (c *call) reach(p storage.Position, hidden bool) {
	if !p.CreatedAt.IsZero() && len(p.TieKey) <= storage.MaxTieKeyLen {
		_ = c.advance(p.CreatedAt.UTC(), []byte(p.TieKey), hidden) // a place already passed is no fault
	}
	c.pass()
}

// pass ends the read, if its caller wants that, at a place that has no match.
func (c *call) pass() {
	if c.end != 0 || !c.reader.moved {
		return
	}
	var more bool
	if c.options.Pass != nil {
		more = c.options.Pass()
	} else {
		more = !paging.Overdue(c.options.Deadline)
	}
	if !more {
		c.end = Late
	}
}
