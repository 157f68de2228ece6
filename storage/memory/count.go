package memory

import (
	"cmp"
	"context"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
)

// CountRuns implements [storage.Counter].
func (s *Store) CountRuns(ctx context.Context, q storage.CountQuery) (int, error) {
	w := s.newWalk(&storage.Query{Tenant: q.Tenant, Filter: q.Filter, Terms: filter.Terms{filter.Created(q.Created)}})
	defer w.release()
	s.mu.RLock()
	defer s.mu.RUnlock()
	return min(q.Limit, w.open(w.selection.Path(q.Filter.Fields()))), ctx.Err()
}

// tally counts the walk's runs.
func (w *walk) tally(ctx context.Context, t *storage.Tally, deadline time.Time) error {
	if w.selection.Countable() && len(t.Labels) == 0 {
		w.measure(t)
		return ctx.Err()
	}
	for ctx.Err() == nil {
		more := w.step(stepRuns)
		for _, row := range w.rows {
			t.AddRun(&row.Facts)
		}
		if !more {
			return nil
		}
		if paging.Overdue(deadline) {
			t.Stop()
			return nil
		}
	}
	return ctx.Err()
}

// measure is tally by the sizes of lists alone.
func (w *walk) measure(t *storage.Tally) {
	w.store.mu.RLock()
	defer w.store.mu.RUnlock()
	s := w.selection
	s.Statuses = cmp.Or(s.Statuses, filter.AllStatuses)
	byStatus := s.Path(s.Fields() &^ filter.ByCreated)
	statuses := w.store.indexes[indexID{w.tenant, byStatus.Keys}]
	for _, l := range byStatus.Lists {
		all := within(statuses[l], s.Created, true)
		if all.len() == 0 {
			continue
		}
		t.AddStatus(l.Status, all.len())
		from := 0
		for i, edge := range t.Edges {
			to, _ := all.index.rank(keyAt(edge, ""))
			if to = min(max(to, all.from), all.to); i > 0 && to > from {
				t.AddBucket(t.Edges[i-1], l.Status, to-from)
			}
			from = to
		}
	}
	if !t.ByWorkflow {
		return
	}
	count := func(l stored.List, list *index[*stored.Row]) {
		if l.Status == "" || s.Statuses.Has(l.Status) {
			t.AddWorkflow(l.Workflow, "", new(within(list, s.Created, true)).len())
		}
	}
	keys := w.selection.Fields()&filter.ByStatus | filter.ByWorkflow
	byWorkflow := w.store.indexes[indexID{w.tenant, keys}]
	if s.Workflows == nil {
		for l, list := range byWorkflow {
			count(l, list)
		}
	}
	for _, l := range s.Path(keys).Lists {
		count(l, byWorkflow[l])
	}
}
