package sqlstore

import (
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// window returns the times from after on that take up about size entries of the
// path, and whether any lie beyond. A window holds all the runs of its instants.
func (p *plan) window(ctx context.Context, after *storage.Position, size int) (span filter.Range, more bool, err error) {
	keys := *p
	keys.keyed = slices.Clone(p.keyed)
	for i, pin := range keys.keyed {
		if pin.sifts { // which would pass over entries without counting them
			keys.keyed[i].choices = slices.Clone(pin.choices)
			for j := range pin.choices {
				keys.keyed[i].choices[j].also = sqltext.Cond{}
			}
		}
	}
	q := keys.along(false)
	if q.From, q.Tie = p.table.From(p.path.Name), ""; after != nil {
		after = &storage.Position{CreatedAt: after.CreatedAt} // the rest of its instant comes on top
	}
	return p.spanOf(ctx, q, after, size)
}

// guess is window for a table that has no path. It takes the rows in the order of
// their ids, which is mostly that of their times.
func (p *plan) guess(ctx context.Context, after *storage.Position, size int) (span filter.Range, more bool, err error) {
	q := p.guarded(after, p.span)
	q.Time, q.Tie, q.Sifts = p.id.SQL, "", false
	return p.spanOf(ctx, q, after, size)
}

// guarded returns the query for a table that has no path, which turns down cheaply
// most rows that are not beyond after and within span.
func (p *plan) guarded(after *storage.Position, span filter.Range) keyset.Query {
	if after != nil && p.ascending {
		span.Since = after.CreatedAt
	} else if after != nil {
		span.Until = after.CreatedAt
	}
	q := p.flat(p.from(""), p.leads...)
	q.Where = append(q.Where, p.order.Roughly(span.Since, span.Until)...)
	return q
}

// spanOf returns the times that hold the first size rows of q, if it has so many.
func (p *plan) spanOf(ctx context.Context, q keyset.Query, after *storage.Position, size int) (span filter.Range, more bool, err error) {
	span, extreme := closed(p.order, p.span), "min"
	if p.ascending {
		extreme = "max"
	}
	if q.Columns, q.Merged = []string{p.order.Key.SQL}, "c0 AS k"; len(q.Branches) <= 1 {
		q.Columns[0] += " AS k"
	}
	if err := p.bound(&q, after, span); err != nil {
		return span, false, err
	}
	for q.Limit = size; ; q.Limit *= 2 {
		b, edge, before := p.builder(), any(nil), int64(q.Limit-1)
		last, skip := sqltext.Text(p.order.Key.As("k").Selected()), sqltext.Wrap(" LIMIT 1 OFFSET ", before, "")
		if p.path == nil { // then they are not in the order of their times
			last, skip = sqltext.Wrap("CASE WHEN count(*) > ", before, " THEN "+p.order.Key.As(extreme+"(k)").Selected()+" END"), sqltext.Text("")
		}
		b.Cond(sqltext.Wrap("SELECT ", last, " FROM ("))
		b.Select(&q)
		b.Cond(sqltext.Wrap(") AS entries", skip, ""))
		if err := p.rows(ctx, &b, func(rows *sql.Rows) (bool, error) { return true, rows.Scan(&edge) }); err != nil || edge == nil {
			return span, false, err
		}
		t, _, unreadable := p.order.Read(edge)
		switch {
		case unreadable != nil:
			continue
		case !span.Contains(t):
			return span, false, nil
		case p.ascending:
			span.Until = t.Add(time.Nanosecond)
		default:
			span.Since = t
		}
		return span, true, nil
	}
}

// end returns the position beyond all the runs of a window.
func (s *selection) end(window filter.Range) *storage.Position {
	if s.ascending {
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
	return min(max(leastWindow, int(factor*float64(size))), 1<<20)
}

const leastWindow = 256
