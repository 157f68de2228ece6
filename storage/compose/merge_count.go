package compose

import (
	"bytes"
	"context"
	"maps"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// maxCensus is the most runs of a tenant that the earlier parts may hold for the
// last one's own counts to be of use.
const maxCensus = 20_000

// count has the last part, which is usually the large one, count by itself. It
// then adds the runs of the other parts, and takes off the last one's copies of
// those. It reports false, and leaves t alone, if the runs are better listed.
func (m *merged) count(ctx context.Context, q storage.Query, t *storage.Tally) (counted bool, err error) {
	last := &m.parts[len(m.parts)-1]
	terms, kinds := append(q.Filter.Terms(), q.Terms...), filter.ByWorkflows
	for _, name := range t.Labels {
		if kinds |= filter.ByLabel; !paging.Applies(&last.Features, filter.Label{Name: name}) {
			return false, nil
		}
	}
	if last.split(new(q)) != nil {
		return false, nil
	}

	own, stale, whole := *t, *t, *t
	c := &census{terms: terms, kinds: kinds | terms.Fields(), tally: &own, room: maxCensus}
	all := storage.Query{Tenant: q.Tenant, Limit: maxLimit, Drop: q.Drop, Deadline: q.Deadline}
	var earlier storage.Storage = &merged{m.parts[:len(m.parts)-1], m.slack}
	if len(m.parts) == 2 {
		earlier = m.parts[0].store
	}
	if ended, err := c.reader.read(ctx, earlier, all, c); err != nil || !ended {
		return false, err
	}
	c.tally = &stale
	if done, err := new(finder).find(ctx, last, all, c.runs, m.slack, c.count); err != nil || !done {
		return false, err
	}
	c.reader.tally, c.room = &whole, 0 // a run, if it lists one after all, ends the read
	if ended, err := c.reader.read(ctx, last.store, q, c); err != nil || !ended {
		return false, err
	}
	t.Counts = whole.Counts
	combine(t, &stale.Counts, -1)
	combine(t, &own.Counts, +1)
	return true, nil
}

// A census notes every run of some parts, and counts those that match.
type census struct {
	reader reader
	terms  filter.Terms
	kinds  filter.Fields
	facts  filter.Facts
	tally  *storage.Tally
	room   int // for runs
	runs   []*copyOf
}

func (c *census) run(rec *record.Record, _ string) bool {
	c.runs = append(c.runs, &copyOf{id: bytes.Clone(rec.Opaque), created: rec.CreatedAt})
	c.count(rec)
	return len(c.runs) < c.room
}

func (c *census) count(rec *record.Record) {
	if rec.Facts(&c.facts, c.kinds, 0); c.terms.Match(&c.facts) {
		c.tally.AddRun(&c.facts)
	}
}

func (c *census) reach(bool) bool { return !paging.Overdue(c.reader.query.Deadline) }

func (*census) warn(error) {}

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
