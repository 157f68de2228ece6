package compose

import (
	"context"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// A walk fills one page of a merge, in rounds. A round reads a batch of each part
// from the same position, and lists their runs as far as the shortest reaches.
// What lies beyond is read again: a run that moves is only certain to be met if
// every stretch of the list is read from its old store before its new one.
type walk struct {
	merge *merged
	query storage.Query
	page  storage.Page

	after  storage.Position // where the round begins; zero at the start of the list
	left   int              // runs that the page lacks
	places []paging.Place   // for each part, the last of its runs that has been passed

	batches  []batch
	shortest *batch // so far in this round; nil if all have reached the end
	runs     runSet // those in the batches
}

func (m *merged) list(ctx context.Context, q storage.Query, page storage.Page) error {
	w := &walk{merge: m, query: q, page: page, left: q.Limit, places: make([]paging.Place, len(m.parts))}
	for i := range m.parts {
		w.batches = append(w.batches, batch{walk: w, part: i, limit: q.Limit})
	}
	if q.After != nil {
		w.after = mergedPosition(*q.After)
		w.useHint(parseHint(q.Hint))
	}
	for {
		more, err := w.round(ctx)
		if !more || err != nil {
			return err
		}
	}
}

// useHint takes the places of a hint, unless they are of another merge or would skip runs.
func (w *walk) useHint(places []paging.Place) {
	for _, p := range places {
		if p.After.TieKey != "" && w.compare(instant(p.After.CreatedAt), instant(w.after.CreatedAt)) > 0 {
			return
		}
	}
	if len(places) == len(w.places) {
		w.places = places
	}
}

// instant returns the position below every run of a time.
func instant(t time.Time) storage.Position { return storage.Position{CreatedAt: t} }

// compare returns -1 if the walk comes to a before b.
func (w *walk) compare(a, b storage.Position) int {
	if w.query.Ascending {
		return a.Compare(b)
	}
	return b.Compare(a)
}

// ahead reports whether the walk has yet to come to p.
func (w *walk) ahead(p storage.Position) bool {
	return w.after.CreatedAt.IsZero() || w.compare(w.after, p) < 0
}

// inRound reports whether every batch so far reaches p.
func (w *walk) inRound(p storage.Position) bool {
	return w.shortest == nil || w.compare(p, w.shortest.to) <= 0
}

// round reports whether another is needed.
func (w *walk) round(ctx context.Context) (more bool, err error) {
	if err := w.fillBatches(ctx); err != nil {
		return false, err
	}
	w.setHint()
	for rows := w.nextRows(); len(rows) > 0; rows = w.nextRows() {
		if err := w.markStale(ctx, rows); err != nil {
			return false, err
		}
		for _, r := range rows {
			if !w.take(r) {
				return false, nil
			}
		}
	}
	for i := range w.batches {
		if b := &w.batches[i]; len(b.rows) == 0 {
			w.warn(b.warnings)
		}
	}
	if w.shortest == nil {
		return false, nil
	}
	w.after = w.shortest.to
	w.setHint()
	return storage.Reach(w.page, w.after, w.shortest.hidden), nil
}

// fillBatches reads the parts in the order in which they were given.
func (w *walk) fillBatches(ctx context.Context) error {
	w.shortest = nil
	w.runs = newRunSet(w.merge.unit, w.left)
	for i := range w.batches {
		// Each part gets its share of the time, since the slowest sets the pace.
		b, deadline := &w.batches[i], w.query.Deadline
		if !deadline.IsZero() {
			deadline = time.Now().Add(time.Until(deadline) / time.Duration(len(w.batches)-i))
		}
		if err := b.fill(ctx, deadline); err != nil {
			return err
		}
		if !b.to.CreatedAt.IsZero() && (w.shortest == nil || w.compare(b.to, w.shortest.to) < 0) {
			w.shortest = b
		}
	}
	return nil
}

// nextRows takes the next rows of the round out of their batches, as many as the page lacks.
func (w *walk) nextRows() (rows []*row) {
	for len(rows) < w.left {
		var first *batch
		for i := range w.batches {
			b := &w.batches[i]
			if len(b.rows) > 0 && (first == nil || w.compare(b.rows[0].position, first.rows[0].position) < 0) {
				first = b
			}
		}
		if first == nil || !w.inRound(first.rows[0].position) {
			break
		}
		rows = append(rows, first.rows[0])
		first.rows = first.rows[1:]
	}
	return rows
}

// markStale marks the rows of which an earlier part has a copy that is not in its batch.
func (w *walk) markStale(ctx context.Context, rows []*row) error {
	for i := range len(w.batches) - 1 {
		var wanted []identity
		for _, r := range rows {
			if r.part > i && !r.stale && !w.batches[i].covers(r.created) {
				wanted = append(wanted, r.identity)
			}
		}
		found := newRunSet(w.merge.unit, 0)
		f := finder{part: &w.merge.parts[i], tenant: w.query.Tenant, unit: w.merge.unit, drop: record.All}
		if _, err := f.find(ctx, wanted, func(rec *record.Record) { found.add(identityOf(rec)) }); err != nil {
			return err
		}
		for _, r := range rows {
			r.stale = r.stale || r.part > i && found.has(r.identity)
		}
	}
	return nil
}

// listsAll reports whether the walk is of all runs, by creation time.
func (w *walk) listsAll() bool {
	q := &w.query
	return paging.SortOf(q) == paging.ByCreation && q.Filter == filter.Filter{} && len(q.Terms) == 0
}

// take lists a row, unless it is a stale copy, and reports whether to go on.
func (w *walk) take(r *row) (more bool) {
	w.places[r.part] = r.place
	w.warn(r.warnings)
	if r.stale {
		return true
	}
	w.left--
	if w.left < 2 { // an earlier hint only costs time, so one is made just where a cursor is likely
		w.setHint()
	}
	return add(w.page, &r.record, r.position.TieKey) && w.left > 0
}

func (w *walk) setHint() { storage.SetHint(w.page, formatHint(w.places)) }

func (w *walk) warn(warnings []error) {
	for _, err := range warnings {
		w.page.Warn(err)
	}
}
