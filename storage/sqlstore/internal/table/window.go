package table

import (
	"context"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/condition"
)

// A window is a range of time that holds a known number of an index's entries, and all the
// runs of its instants. The work on one is bounded whatever the condition is, so reading or
// counting window after window can stop in time.

const leastWindow, largestWindow = 256, 1 << 20

// window returns the times from after on that take up about size entries of the seeks' path, and
// whether any lie beyond.
func (c *call) window(ctx context.Context, seeks *shape, after *storage.Position, ascending bool, size int) (span filter.Range, more bool, err error) {
	order := c.cond.Order
	span = order.Closed(c.cond.Span)
	if after != nil {
		after = &storage.Position{CreatedAt: after.CreatedAt} // the rest of its instant comes on top
	}
	entries := seeks.entries()
	var edge any
	err = c.run(ctx, entries, statement{
		in: stretch{after: after, span: span, ascending: ascending},
		adjust: func(q *keyset.Query) {
			q.Columns, q.Tie, q.Limit, q.Offset = []string{order.Selected()}, "", 1, size-1
			q.Where = append(q.Where, order.Valid()...)
		},
		dest: []any{&edge},
		each: func() bool { return false },
	})
	if err != nil || edge == nil {
		return span, false, err
	}
	t, _, unreadable := order.Read(edge)
	switch {
	case unreadable != nil || !span.Contains(t):
		return span, false, nil
	case ascending:
		span.Until = t.Add(time.Nanosecond)
	default:
		span.Since = t
	}
	return span, true, nil
}

// entries returns the shape for all the entries that s's seeks come by, whether or not they match.
func (s *shape) entries() *shape {
	all := *s
	if s.path == nil {
		return &all
	}
	all.path, all.rest = &path{keys: s.path.keys, order: s.path.order, ordersTies: true}, nil // since no tie is asked for
	if s.path.keys.Index.Predicate != "" {
		all.rest = s.cond.Visibility[:1]
	}
	all.cond = &condition.Condition{Keys: s.keys, Order: s.cond.Order}
	all.keys = slices.Clone(s.keys)
	for i, key := range all.keys {
		all.keys[i].Values = slices.Clone(key.Values)
		for j := range key.Values {
			all.keys[i].Values[j].Also = nil
		}
		if key.Others != nil {
			all.open = &all.keys[i]
		}
	}
	return &all
}

// beyond returns the position beyond all the runs of a window.
func beyond(window filter.Range, ascending bool) *storage.Position {
	if ascending {
		return &storage.Position{CreatedAt: window.Until}
	}
	return &storage.Position{CreatedAt: window.Since}
}

// grow returns the size of the next window, given how long the last one took.
func grow(size int, took time.Duration, deadline time.Time) int {
	factor := 4.0
	if !deadline.IsZero() {
		factor = min(factor, float64(time.Until(deadline))/float64(2*took+1))
	}
	return min(max(leastWindow, int(factor*float64(size))), largestWindow)
}

// readInWindows reads the list in windows that grow, and tells the sink how far it has come after each.
func (w *walk) readInWindows(ctx context.Context, seeks *shape) error {
	w.inWindow = true
	size := w.left
	if !seeks.seeksAllTerms() || len(seeks.rest) > 0 {
		size = max(8*size, leastWindow)
	}
	for {
		began := time.Now()
		span, more, err := w.call.window(ctx, seeks, w.after, w.ascending, size)
		if err != nil {
			return err
		}
		if err := w.read(ctx, seeks, span); err != nil || w.stopped || !more {
			return err
		}
		w.after = beyond(span, w.ascending)
		hidden, err := w.endsHidden(ctx, span)
		if err != nil || !w.sink.reach(*w.after, hidden) {
			return err
		}
		size = grow(size, time.Since(began), w.deadline)
	}
}

// endsHidden reports whether the time at which a window ends may be known only from rows
// that the caller cannot see. It looks only if the walk may stop there.
func (w *walk) endsHidden(ctx context.Context, window filter.Range) (bool, error) {
	c, m := w.call, w.call.layout.mapping
	if len(c.cond.Visibility) == 0 && m.Join == "" && !slices.ContainsFunc(c.cond.Keys[:len(m.Tenants)], c.layout.sharesEntries) {
		return false, nil
	}
	if !paging.Overdue(w.deadline) {
		return true, nil
	}
	instant := filter.Range{Since: window.Since, Until: window.Since.Add(time.Nanosecond)}
	if w.ascending {
		instant = filter.Range{Since: window.Until.Add(-time.Nanosecond), Until: window.Until}
	}
	where := []sqltext.Cond{c.cond.Order.Within(instant)}
	for _, key := range c.cond.Keys[:len(m.Tenants)] {
		where = append(where, key.Cond())
	}
	b := c.builder()
	b.Write("SELECT 1")
	b.From(m.From(), where, c.cond.Visibility)
	b.Write(" LIMIT 1")
	seen, err := c.scanOne(ctx, b, new(int))
	return !seen, err
}

// sharesEntries reports whether a path may come by other tenants' rows as it seeks one of the tenant's keys.
func (l *layout) sharesEntries(key condition.Key) bool {
	return !key.Column.Exact || !slices.ContainsFunc(l.keysFor(0), key.Column.Same)
}
