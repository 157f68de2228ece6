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

// tally counts the walk's runs.
func (w *walk) tally(ctx context.Context, t *storage.Tally, deadline time.Time) error {
	if w.selection.Countable() && w.selection.Named == nil && len(t.Labels) == 0 && !t.ByCause {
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
			to = min(max(to, all.from), all.to)
			if i > 0 && to > from {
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
			runs := within(list, s.Created, true)
			if runs.len() > 0 {
				t.AddWorkflow(l.Workflow, w.store.names.of(w.tenant, l.Workflow), runs.len())
			}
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
