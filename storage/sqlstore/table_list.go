package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// ListRuns implements [storage.Storage]. It warns with a [*RowError] of each row
// that it skips, and of the first that is listed imperfectly for each cause.
func (s *TableStore) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	sel, err := s.selection(ctx, &q)
	if sel == nil {
		return wrap("list runs", err)
	}
	if t := storage.TallyOf(page); t != nil && sel.canCount(t) {
		return wrap("count runs", sel.count(ctx, t, q.Deadline))
	}
	if _, ours := page.(paging.Page); !ours { // a host's own page sees whole runs
		q.Drop, q.MaxBytes = 0, 0
	}
	w := sel.newWalk(&q)
	var warned []Cause
	w.take = func() bool {
		if !page.Add(&w.row.run) {
			return false // the row may only have shown that the list goes on
		}
		for _, problem := range w.row.problems {
			if !slices.Contains(warned, problem.Cause) {
				warned = append(warned, problem.Cause)
				page.Warn(problem)
			}
		}
		return true
	}
	w.skip = func(problem *RowError) { page.Warn(fmt.Errorf("%w: %w", storage.ErrSkipped, problem)) }
	w.reach = func(p storage.Position, hidden bool) bool { return storage.Reach(page, p, hidden) }
	return wrap("list runs", w.run(ctx))
}

// newWalk returns the walk for q, which tells nobody of anything until its functions are set.
func (s *selection) newWalk(q *storage.Query) *walk {
	w := &walk{
		selection: s, row: s.newRow(q.Drop &^ storage.Members(record.Needs(s.recheck))), after: q.After, left: q.Limit, deadline: q.Deadline,
		skip: func(*RowError) {}, reach: func(storage.Position, bool) bool { return true },
	}
	w.scale = newScale(w.row, q.MaxBytes, q.Limit)
	return w
}

// Get returns the run that a list shows under an id, or an error that wraps
// [storage.ErrNotFound]. Like a list, it sees only what Table.Where, Visible and
// Within let ctx see.
func (s *TableStore) Get(ctx context.Context, id tenant.RunID) (run storage.Run, err error) {
	q := storage.Query{Tenant: id.Tenant, Terms: filter.Terms{filter.ID(id.Opaque)}, Limit: 1}
	sel, err := s.selection(ctx, &q)
	var encoded []byte
	if sel != nil {
		w := sel.newWalk(&q)
		w.take = func() bool {
			encoded, _, err = paging.Salvage(nil, &w.row.run, 0)
			return false
		}
		if failure := w.run(ctx); failure != nil {
			err = failure
		}
	}
	if err == nil && encoded == nil {
		err = fmt.Errorf("%w: %q", storage.ErrNotFound, id)
	} else if err == nil {
		run, err = storage.Decode(record.Seal(encoded))
	}
	return run, wrap("get run", err)
}

// CountRuns implements [storage.Counter].
func (s *TableStore) CountRuns(ctx context.Context, q storage.CountQuery) (n int, err error) {
	list := storage.Query{Tenant: q.Tenant, Filter: q.Filter, Terms: filter.Terms{filter.Created(q.Created)}, Limit: q.Limit, Drop: ^storage.Members(0)}
	sel, err := s.selection(ctx, &list)
	switch {
	case sel == nil:
	case sel.approximate, sel.mayRepeat():
		w := sel.newWalk(&list)
		w.take = func() bool { n++; return true }
		err = w.run(ctx)
	default:
		err = sel.planned(ctx, false, func(p *plan) error { return p.countUpTo(ctx, q.Limit, &n) })
	}
	return n, wrap("count runs", err)
}

func (p *plan) countUpTo(ctx context.Context, limit int, n *int) error {
	b := p.builder()
	if p.path == nil {
		q := p.flat(p.from(""), p.leads...)
		b.Write("SELECT count(*) FROM (SELECT 1 AS one")
		b.From(q.From, q.Where, p.soundKeys(), []sqltext.Cond{between(p.order, p.span)})
		b.Cond(sqltext.Wrap(" LIMIT ", int64(limit), ") AS counted"))
	} else {
		q, span := p.through(false), closed(p.order, p.span)
		q.Where, q.Tie, q.Limit = append(q.Where, p.sound()...), "", limit
		if p.endless(&q) {
			since, _ := p.order.Bound(span.Since)
			q.Since = p.order.Key.Typed(since)
		}
		if err := p.bound(&q, nil, span); err != nil {
			return err
		}
		b.Count(&q)
	}
	return p.rows(ctx, &b, func(rows *sql.Rows) (bool, error) { return true, rows.Scan(n) })
}
