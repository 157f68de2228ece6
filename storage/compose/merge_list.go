package compose

import (
	"bytes"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// A walk fills one page of a merge, in rounds. A round reads a batch of each part
// from the same position, and lists their runs as far as the shortest reaches.
// What lies beyond is read again: a run that moves is only certain to be met if
// every stretch of the list is read from its old store before its new one.
type walk struct {
	*merged
	query storage.Query
	page  storage.Page
	after key // zero at the start of the list
	left  int

	batches []batch
	cut     *batch          // the shortest so far; nil if all have reached the end
	ids     paging.Sequence // of the runs in the batches
	chosen  []*row
	copies  []*copyOf
	finder  finder
	rec     record.Record
}

var walks = sync.Pool{New: func() any { return new(walk) }}

func (m *merged) list(ctx context.Context, q storage.Query, page storage.Page) error {
	w := walks.Get().(*walk)
	w.merged, w.query, w.page, w.after, w.left = m, q, page, key{}, q.Limit
	w.batches = slices.Grow(w.batches[:0], len(m.parts))[:len(m.parts)]
	for i := range w.batches {
		b := &w.batches[i]
		b.part, b.index, b.walk, b.place, b.last, b.limit = &m.parts[i], i, w, place{}, nil, q.Limit
	}
	if q.After != nil {
		w.after = keyOf(*q.After)
		w.readHint(q.Hint)
	}
	for more := true; more; {
		var err error
		if more, err = w.round(ctx); err != nil {
			return err // w is not reused: a store that has failed may still hold its readers
		}
	}
	if !slices.ContainsFunc(w.batches, func(b batch) bool { return cap(b.memory) > batchBytes/4 }) {
		w.page = nil
		walks.Put(w)
	}
	return nil
}

// compare returns -1 if the walk comes to a before b.
func (w *walk) compare(a, b key) int {
	c := a.time.Compare(b.time)
	if c == 0 {
		c = bytes.Compare(a.tie, b.tie)
	}
	if w.query.Ascending {
		return c
	}
	return -c
}

func (w *walk) beyond(k key) bool { return w.after.time.IsZero() || w.compare(w.after, k) < 0 }

// round reports whether another is needed.
func (w *walk) round(ctx context.Context) (more bool, err error) {
	w.cut = nil
	w.ids.Reset(nil, false, w.left*len(w.batches))
	for i := range w.batches {
		// Each part gets its share of the time, since the slowest sets the pace.
		b, deadline := &w.batches[i], w.query.Deadline
		if !deadline.IsZero() {
			now := time.Now()
			deadline = now.Add(deadline.Sub(now) / time.Duration(len(w.batches)-i))
		}
		if err := b.fill(ctx, deadline); err != nil {
			return false, err
		}
		if !b.to.time.IsZero() && (w.cut == nil || w.compare(b.to, w.cut.to) < 0) {
			w.cut = b
		}
	}
	w.setHint()
	for w.choose(); len(w.chosen) > 0; w.choose() {
		if err := w.findCopies(ctx); err != nil {
			return false, err
		}
		for _, r := range w.chosen {
			if !w.take(r) {
				return false, nil
			}
		}
	}
	for i := range w.batches {
		if b := &w.batches[i]; b.next == len(b.rows) {
			w.warn(b.warnings)
		}
	}
	if w.cut == nil {
		return false, nil
	}
	w.after = key{w.cut.to.time, bytes.Clone(w.cut.to.tie)}
	w.setHint()
	return storage.Reach(w.page, w.after.position(), w.cut.hidden), nil
}

// choose sets w.chosen to the next rows up to the cut, as many as the page lacks.
func (w *walk) choose() {
	for w.chosen = w.chosen[:0]; len(w.chosen) < w.left; {
		var first *row
		for i := range w.batches {
			if b := &w.batches[i]; b.next < len(b.rows) && (first == nil || w.compare(b.rows[b.next].key, first.key) < 0) {
				first = &b.rows[b.next]
			}
		}
		if first == nil || w.cut != nil && w.compare(first.key, w.cut.to) > 0 {
			return
		}
		first.batch.next++
		w.chosen = append(w.chosen, first)
	}
}

// findCopies marks the chosen rows of which an earlier part has a copy that is
// not in its batch.
func (w *walk) findCopies(ctx context.Context) error {
	for i := range w.batches[:len(w.batches)-1] {
		earlier := &w.batches[i]
		w.copies = w.copies[:0]
		for _, r := range w.chosen {
			if r.batch.index > i && !r.found && !earlier.covers(&r.copyOf, w.slack) {
				w.copies = append(w.copies, &r.copyOf)
			}
		}
		q := storage.Query{Tenant: w.query.Tenant, Drop: everyMember}
		if _, err := w.finder.find(ctx, earlier.part, q, w.copies, w.slack, nil); err != nil {
			return err
		}
	}
	return nil
}

// take lists a row, unless it is a stale copy, and reports whether to go on.
func (w *walk) take(r *row) (more bool) {
	r.batch.last = r
	if w.warn(r.warnings); r.found {
		return true
	}
	// An earlier hint only costs time, so one is made just where a cursor is likely.
	if w.left--; w.left < 2 {
		w.setHint()
	}
	var tieKey string
	if r.own > 0 {
		tieKey = string(r.tie)
	}
	_ = w.rec.ParseBuilt(r.encoded) // it has passed before
	return add(w.page, &w.rec, tieKey) && w.left > 0
}

func (w *walk) warn(warnings []error) {
	for _, err := range warnings {
		w.page.Warn(err)
	}
}
