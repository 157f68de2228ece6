package memory

import (
	"context"
	"slices"
	"sync"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// Features implements [storage.Describer]: the store does all of browse and the
// summary by itself.
func (s *Store) Features() storage.Features { return stored.Features(s) }

// ListRuns implements [storage.Storage].
func (s *Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	w := s.newWalk(&q)
	defer w.release()
	if tally := storage.TallyOf(page); tally != nil && w.selection.Expr == nil {
		return w.tally(ctx, tally, q.Deadline)
	}
	out := stored.NewOutput(&q, page)
	w.after = out.Start()
	for ctx.Err() == nil {
		more := w.step(out.Wanted())
		for _, row := range w.rows {
			if err := w.record.ParseBuilt(row.Encoded); err != nil {
				return err
			}
			if !out.Add(&w.record, row.SortKey) {
				return nil
			}
		}
		if !more {
			out.End()
			return nil
		}
		if !out.Reach(*w.after) {
			return nil
		}
	}
	return ctx.Err()
}

// A walk finds the runs of a query in steps, and holds the lock only during each.
type walk struct {
	store     *Store
	tenant    tenant.ID
	selection stored.Selection
	sort      paging.Sort
	ascending bool

	after *stored.Key   // how far it has looked; nil at the beginning
	moved stored.Key    // what after points to once it has moved
	rows  []*stored.Row // what the last step found

	// These are reused from step to step, and from walk to walk.
	paths  []stored.Path
	spans  []span[*stored.Row]
	record record.Record
}

var walks = sync.Pool{New: func() any { return new(walk) }}

func (w *walk) release() {
	clear(w.rows[:cap(w.rows)])
	clear(w.spans[:cap(w.spans)])
	*w = walk{rows: w.rows[:0], paths: w.paths, spans: w.spans[:0]}
	walks.Put(w)
}

func (s *Store) newWalk(q *storage.Query) *walk {
	w := walks.Get().(*walk)
	w.store, w.tenant, w.selection = s, q.Tenant, stored.Select(q)
	w.sort, w.ascending = paging.SortOf(q), q.Ascending
	if named := w.selection.Named; named != nil {
		s.mu.RLock()
		defer s.mu.RUnlock()
		w.selection.Narrow(s.names.workflows(q.Tenant, named.Names))
	}
	return w
}

// A step looks at no more than so many runs, and so much of their text.
const stepRuns, stepText = 4096, 4 << 20

// step finds up to limit further runs, and reports whether there may be more.
func (w *walk) step(limit int) (more bool) {
	w.rows = w.rows[:0]
	w.store.mu.RLock()
	defer w.store.mu.RUnlock()
	if id := w.selection.ID; id != "" {
		w.collect(w.store.runs[tenant.RunID{Tenant: w.tenant, Opaque: id}])
		return false
	}
	w.paths = w.selection.Paths(w.sort, w.paths)
	path := w.narrowest(w.paths, limit)
	w.open(path)
	if path.Sort() != w.sort {
		return w.sortAll(limit)
	}
	rest := w.selection.Rest(path)
	filters := rest.Fields() != 0
	var last *stored.Row
	for runs, text := 0, 0; len(w.rows) < limit && runs < stepRuns && text < stepText; runs++ {
		it := w.next()
		if it == nil {
			return false
		}
		last = it.value
		if !filters || rest.Match(last) {
			w.rows = append(w.rows, last)
		}
		if rest.Text != nil {
			text += len(last.Text)
		}
	}
	w.moveTo(last)
	return true
}

func (w *walk) moveTo(r *stored.Row) {
	w.moved = r.Key(w.sort)
	w.after = &w.moved
}

// narrowest returns the path on which limit runs are found soonest.
func (w *walk) narrowest(paths []stored.Path, limit int) *stored.Path {
	if len(paths) == 1 {
		return &paths[0]
	}
	var ordered, other *stored.Path
	var orderedSize, otherSize int
	for i := range paths {
		switch p, size := &paths[i], w.open(&paths[i]); {
		case p.Sort() == w.sort && (ordered == nil || size < orderedSize):
			ordered, orderedSize = p, size
		case p.Sort() != w.sort && (other == nil || size < otherSize):
			other, otherSize = p, size
		}
	}
	// A path in the other order is read whole. The ordered one has a match at every
	// orderedSize/otherSize runs at best.
	if other != nil && otherSize < orderedSize && otherSize*otherSize < limit*orderedSize {
		return other
	}
	return ordered
}

// open sets w.spans to what is left of a path, and returns their size.
func (w *walk) open(p *stored.Path) (size int) {
	w.spans = w.spans[:0]
	index := w.store.indexes[indexID{w.tenant, p.Keys}]
	for _, l := range p.Lists {
		s := within(index[l], p.Range, w.ascending)
		if w.after != nil && p.Sort() == w.sort {
			s.beyond(keyOf(*w.after))
		}
		if s.len() > 0 {
			w.spans, size = append(w.spans, s), size+s.len()
		}
	}
	return size
}

// within returns the part of a list that lies in a range.
func within(list *index[*stored.Row], r filter.Range, ascending bool) span[*stored.Row] {
	s := list.all(ascending)
	if !r.Since.IsZero() {
		s.from, _ = list.rank(keyAt(r.Since, ""))
	}
	if !r.Until.IsZero() {
		s.to, _ = list.rank(keyAt(r.Until, ""))
	}
	return s
}

// next merges w.spans. It returns each run once, and nil after the last.
func (w *walk) next() (first *item[*stored.Row]) {
	if len(w.spans) == 1 {
		first = w.spans[0].item()
		w.spans[0].next()
		return first
	}
	for i := range w.spans {
		if it := w.spans[i].item(); it != nil && (first == nil || w.precedes(it.key, first.key)) {
			first = it
		}
	}
	for i := range w.spans {
		if it := w.spans[i].item(); it != nil && it.value == first.value {
			w.spans[i].next()
		}
	}
	return first
}

func (w *walk) precedes(a, b key) bool { return w.compare(a, b) < 0 }

func (w *walk) compare(a, b key) int {
	if w.ascending {
		return a.compare(b)
	}
	return b.compare(a)
}

// collect keeps a run that comes out of order, if it is one of the rest of the walk.
func (w *walk) collect(r *stored.Row) {
	if r != nil && w.selection.Match(r) && (w.after == nil || w.precedes(keyOf(*w.after), keyOf(r.Key(w.sort)))) {
		w.rows = append(w.rows, r)
	}
}

// sortAll is step for spans that are in the other order.
func (w *walk) sortAll(limit int) (more bool) {
	for it := w.next(); it != nil; it = w.next() {
		w.collect(it.value)
	}
	slices.SortFunc(w.rows, func(a, b *stored.Row) int { return w.compare(keyOf(a.Key(w.sort)), keyOf(b.Key(w.sort))) })
	if len(w.rows) <= limit {
		return false
	}
	w.rows = slices.Delete(w.rows, limit, len(w.rows))
	w.moveTo(w.rows[limit-1])
	return true
}
