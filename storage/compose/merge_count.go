package compose

import (
	"context"
	"maps"
	"reflect"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/storage"
)

const (
	// maxEarlier is the most runs of a tenant that the earlier parts may hold for the
	// last one's own counts to be of use.
	maxEarlier = 20_000

	// maxAttempts is how often the last part is counted while runs keep moving into it.
	maxAttempts = 4
)

// count adds the runs of the earlier parts to the counts that the last part, which is
// usually the large one, makes by itself, and takes off that one's copies of them. It
// reports false, and leaves t alone, if the runs are better listed.
//
// A run that has left the earlier parts before they are read is in the last by then.
// Any other may arrive there at any moment, so the copies are looked for after each
// count. They only grow in number: if there are none, or the same as before the
// count, those are the ones that it took in. Otherwise it may have taken in fewer,
// and the result is a lower bound.
func (m *merged) count(ctx context.Context, q *storage.Query, t *storage.Tally, warn func(error)) (counted bool, err error) {
	last := &m.parts[len(m.parts)-1]
	list := scan.ListOf(q)
	plan := last.plan(list)
	if t.ByCause || !plan.StoreCounts(t) { // a copy's headline cannot be taken off again
		return false, nil
	}
	f := finder{part: last, tenant: q.Tenant, unit: m.unit, drop: uint32(q.Drop)}
	if !q.Deadline.IsZero() { // a count that has used up the time still needs its copies
		f.deadline = q.Deadline.Add(time.Until(q.Deadline) / 4)
	}

	earlier := newCounter(list.Terms, t)
	runs, whole, err := m.readEarlier(ctx, q, earlier)
	if !whole || err != nil {
		return false, err
	}
	var before storage.Counts
	for attempt := 1; ; attempt++ {
		all, copies := newCounter(list.Terms, t), newCounter(list.Terms, t)
		if err := plan.Count(ctx, &all.tally, q.Deadline, all.warn); err != nil {
			return false, err
		}
		done, err := f.find(ctx, runs, copies.add)
		if !done || copies.unsure || err != nil {
			return false, err
		}
		exact := reflect.DeepEqual(copies.tally.Counts, before)
		if !exact && attempt < maxAttempts && !paging.Overdue(q.Deadline) {
			before = copies.tally.Counts
			continue
		}
		t.Counts = all.tally.Counts
		combine(t, &copies.tally.Counts, -1)
		combine(t, &earlier.tally.Counts, +1)
		if !exact {
			t.Stop()
		}
		for _, err := range append(earlier.warnings, all.warnings...) {
			warn(err)
		}
		return true, nil
	}
}

// readEarlier gives c every run of the parts before the last, and returns them. It
// reports false if there are too many, or if c is unsure of one.
func (m *merged) readEarlier(ctx context.Context, q *storage.Query, c *counter) (runs []identity, whole bool, err error) {
	earlier := m.parts[0]
	if len(m.parts) > 2 {
		others := &merged{parts: m.parts[:len(m.parts)-1], unit: m.unit}
		earlier = part{others, others.Features()}
	}
	take := func(row *scan.Row) bool {
		c.add(row.Record)
		runs = append(runs, identityOf(row.Record))
		return len(runs) < maxEarlier && !c.unsure
	}
	var reader scan.Reader
	reader.Begin(earlier.plan(scan.List{Tenant: q.Tenant}), paging.Place{})
	end, err := reader.Read(ctx, scan.Options{Take: take, Warn: c.warn, Rows: scan.MaxLimit, Drop: uint32(q.Drop), Deadline: q.Deadline})
	return runs, end == scan.Exhausted && !c.unsure, err
}

// A counter counts those of the runs that it is given which match a filter.
type counter struct {
	terms    filter.Terms
	kinds    filter.Fields // of the facts that it needs
	members  uint32        // that those come from
	facts    filter.Facts
	tally    storage.Tally
	warnings []error

	// unsure says that a run was read without all of such a member. Its own store may have
	// filtered or counted by the rest.
	unsure bool
}

// newCounter returns a counter that counts in the same ways as a tally.
func newCounter(terms filter.Terms, like *storage.Tally) *counter {
	kinds, members := scan.Counted(like)
	c := &counter{terms: terms, kinds: kinds | terms.Fields(), members: members | record.Needs(terms), tally: *like}
	c.tally.Counts = storage.Counts{}
	return c
}

func (c *counter) add(rec *record.Record) {
	c.unsure = c.unsure || rec.Omitted()&c.members != 0
	rec.Facts(&c.facts, c.kinds, 0)
	if c.terms.Match(&c.facts) {
		c.tally.AddRun(&c.facts)
	}
}

func (c *counter) warn(err error) { c.warnings = append(c.warnings, err) }

// combine adds sign times each of counts to t. No count of t falls below zero,
// as a lower bound otherwise might.
func combine(t *storage.Tally, counts *storage.Counts, sign int) {
	for status, n := range counts.Statuses {
		t.AddStatus(status, max(sign*n, -t.Counts.Statuses[status]))
	}
	for id, n := range counts.Workflows {
		t.AddWorkflow(id, counts.Names[id], max(sign*n, -t.Counts.Workflows[id]))
	}
	for p, n := range counts.Labels {
		t.AddLabel(p.Name, p.Value, max(sign*n, -t.Counts.Labels[p]))
	}
	for i, bucket := range counts.Buckets {
		for status, n := range bucket {
			t.AddBucket(t.Edges[i], status, sign*n)
			maps.DeleteFunc(t.Counts.Buckets[i], func(_ filter.Status, n int) bool { return n < 0 })
		}
	}
}
