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

// tellStrays ends a list with the rows whose creation time is unreadable, and that
// its statements could not meet. Nobody can know which range they belong in.
func (w *walk) tellStrays(ctx context.Context, p *plan, resumed bool) error {
	k := w.created
	var strays []sqltext.Cond
	clamped := w.clamped && w.order == k || w.born != (filter.Range{})
	if clamped {
		strays = k.Strays(w.born.Since, w.born.Until)
	}
	// A comparison with a position leaves NULL out, wherever that sorts.
	if k.Order.Nullable && (clamped || w.order == k && resumed && w.ascending == w.traits.NullsLast) {
		strays = append(strays, sqltext.Text(k.Order.SQL+" IS NULL"))
	}
	if strays == nil {
		return nil
	}
	q := p.amongStrays(strays)
	r := w.newRow(^storage.Members(0))
	r.loaded, r.labelled, r.dest = nil, nil, r.dest[:len(r.dest)-len(r.loaded)-len(r.labelled)]
	if q.Columns, q.Limit = w.selected(nil, nil, 0), manyOdd; w.thorough {
		q.Limit = 1 << 30
	}
	b := w.builder()
	b.Select(&q)
	return w.rows(ctx, &b, func(rows *sql.Rows) (bool, error) {
		err := rows.Scan(r.dest...)
		if err != nil {
			return false, err
		}
		if problem := r.place(k); problem != nil {
			w.skip(problem)
		}
		return true, nil
	})
}

// amongStrays returns the query for the rows that meet one of strays, and match but for their creation time.
func (p *plan) amongStrays(strays []sqltext.Cond) keyset.Query {
	sel := *p.selection
	sel.order = p.created
	all := plan{selection: &sel, path: p.pathFor(p.created, p.keysFor(0)), rest: p.rest, sparse: true}
	if p.order != p.created { // the range of creation is among its tests
		all.rest = conds(p.pins)
	}
	if all.path != nil {
		all.keyed = slices.DeleteFunc(slices.Clone(p.owner), func(owner pin) bool { return !all.path.Has(owner.column) })
	}
	for _, pin := range p.keyed {
		if !slices.ContainsFunc(all.keyed, pin.alike) {
			all.rest = append(slices.Clip(all.rest), pin.cond())
		}
	}
	if all.path == nil {
		q := all.flat(p.from(""))
		q.Where = append(q.Where, sqltext.Or(strays...))
		return q
	}
	q := all.bounded()
	q.Branches, q.Pinned = strays, nil
	return q
}

// hasStrays reports whether a row matches whose creation time is NULL, or beyond the ends of its clock.
func (p *plan) hasStrays(ctx context.Context) (bool, error) {
	q := p.amongStrays(append(p.created.Strays(time.Time{}, time.Time{}), sqltext.Text(p.created.Order.SQL+" IS NULL")))
	q.Columns, q.Limit = []string{"1"}, 1
	b := p.builder()
	b.Select(&q)
	found, err := p.texts(ctx, &b)
	return len(found) > 0, err
}
