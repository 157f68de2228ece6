package runlist

import (
	"context"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// storeTallies reports whether the store can count a walk in all the ways of t.
func (e *Engine) storeTallies(p *plan, t *storage.Tally) bool {
	return e.features.Tallies && p.complete && p.query.Terms.Fields()&filter.ByID == 0 &&
		!slices.ContainsFunc(t.Labels, func(name string) bool { return !e.storeApplies(filter.Label{Name: name}) })
}

// A tallier is the sink that counts rows.
type tallier struct {
	scan  *scan
	tally *storage.Tally
	kinds filter.Fields
	facts filter.Facts
}

func (*tallier) lean() bool { return true }

func (t *tallier) take(rec *record.Record, _ time.Time, _ []byte) bool {
	rec.Facts(&t.facts, t.kinds, t.scan.secret)
	t.tally.AddRun(&t.facts)
	t.scan.overtime()
	return true
}

// countInto counts the rest of the walk. If byStore is set, the store may do that
// in place of listing it.
func (s *scan) countInto(ctx context.Context, t *storage.Tally, byStore bool) error {
	sink := &tallier{scan: s, tally: t}
	if t.ByWorkflow {
		sink.kinds = filter.ByWorkflows
	}
	for _, name := range t.Labels {
		sink.kinds, s.needs = filter.ByLabel, s.needs|record.LabelMember(name)
	}
	start, stores := s.place(), *t
	if byStore {
		s.tally = &stores
	}
	err := s.read(ctx, sink, maxStride, record.All)
	if s.tally = nil; err != nil {
		return err
	}
	switch {
	case t.Counts.Statuses == nil:
		t.Counts = stores.Counts
	case stores.Counts.Statuses != nil:
		// A store made of stores has counted some runs and listed others, which may be the same.
		t.Counts, s.moved = storage.Counts{}, false
		s.seek(start)
		return s.countInto(ctx, t, false)
	}
	if s.end == late || stores.Counts.Stopped {
		t.Stop()
	}
	return nil
}
