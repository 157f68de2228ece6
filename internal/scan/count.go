package scan

import (
	"context"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// leastCounted is how many consecutive matches are counted even if the store took all the
// time to send the first. A page of a list would take as many.
const leastCounted = 50

// Count sets t.Counts to the counts of the plan's list. The store counts if it can, and
// otherwise the runs are read. warn is as in [Options].
func (p Plan) Count(ctx context.Context, t *storage.Tally, deadline time.Time, warn func(error)) error {
	t.Counts = storage.Counts{}
	byStore := *t
	o := Options{Warn: warn, Rows: MaxLimit, Drop: record.All, Deadline: deadline}
	if p.StoreCounts(t) {
		o.tally = &byStore
	}
	kinds, needs := Counted(t)
	p.needs |= needs
	var facts filter.Facts
	counted := 0
	trimmed := false // a run has more of a counted member than it shows
	o.Take = func(row *Row) bool {
		row.Record.Facts(&facts, kinds, uint32(p.list.Secret))
		t.AddRun(&facts)
		trimmed = trimmed || row.Record.Omitted()&row.Record.Present()&needs != 0
		counted++
		return (counted < leastCounted || !paging.Overdue(deadline)) && byStore.Counts.Statuses == nil
	}

	var r Reader
	r.Begin(p, paging.Place{})
	end, err := r.Read(ctx, o)
	switch {
	case err != nil:
		return err
	case t.Counts.Statuses == nil:
		t.Counts = byStore.Counts
	case byStore.Counts.Statuses != nil:
		// A store made of stores has counted some runs and listed others, which may be the same.
		p.complete = false
		return p.Count(ctx, t, deadline, warn)
	}
	if end != Exhausted || byStore.Counts.Stopped || trimmed {
		t.Stop()
	}
	return nil
}

// Counted returns the kinds of fact that t counts by, and the members that those come from.
func Counted(t *storage.Tally) (kinds filter.Fields, members uint32) {
	if t.ByWorkflow {
		kinds = filter.ByWorkflows
	}
	if t.ByCause {
		kinds |= filter.ByLabel | filter.ByText // the message is read with the labels
		members |= record.FieldMembers(filter.FieldCause)
	}
	for _, name := range t.Labels {
		kinds |= filter.ByLabel
		members |= record.LabelMember(name)
	}
	return kinds, members
}
