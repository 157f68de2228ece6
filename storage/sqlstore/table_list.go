package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// ListRuns implements [storage.Storage]. It warns of each run that is listed
// under a fallback or without a column, with a [*RowError].
func (s *TableStore) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	return wrap("list runs", s.serve(ctx, q, func(r *reading, query *keyset.Query) error {
		b, row := r.builder(), r.newRow()
		b.Select(query)
		return r.rows(ctx, &b, func(rows *sql.Rows) (bool, error) {
			if err := rows.Scan(row.dest...); err != nil {
				return false, err
			}
			if err := row.build(); err != nil {
				return false, err
			}
			if !page.Add(&row.run) {
				return false, nil // the row only showed that the list goes on
			}
			for _, problem := range row.problems {
				page.Warn(problem)
			}
			return true, nil
		})
	}))
}

// CountRuns implements [storage.Counter].
func (s *TableStore) CountRuns(ctx context.Context, q storage.CountQuery) (n int, err error) {
	list := storage.Query{Tenant: q.Tenant, Filter: q.Filter, Limit: q.Limit}
	if !q.Created.Until.IsZero() {
		list.After = &storage.Position{CreatedAt: q.Created.Until}
	}
	err = s.serve(ctx, list, func(r *reading, query *keyset.Query) error {
		if !q.Created.Since.IsZero() {
			if query.Since, _ = r.clock.bound(q.Created.Since); query.Since == nil {
				return nil
			}
		}
		b := r.builder()
		b.Count(query)
		return r.rows(ctx, &b, func(rows *sql.Rows) (bool, error) { return true, rows.Scan(&n) })
	})
	return n, wrap("count runs", err)
}

// serve calls read with the query for q, unless no row can match.
func (s *TableStore) serve(ctx context.Context, q storage.Query, read func(*reading, *keyset.Query) error) error {
	if q.Filter.Fields()&s.table.MissingFilters != 0 {
		return errors.New("the query has one of Table.MissingFilters")
	}
	r, err := s.begin(ctx, q.Tenant)
	if r == nil {
		return err
	}
	var after *keyset.Position
	if q.After != nil {
		if after, err = r.position(q.After); err != nil || after == nil && q.Ascending {
			return err
		}
	}
	wantsOthers := r.indexed[r.status.column] && q.Filter.Statuses.Has(r.OtherStatus)
	return r.within(ctx, wantsOthers, func() (err error) {
		var others []any
		fields, seekable := q.Filter.Fields(), true
		if wantsOthers {
			if others, seekable, err = r.findOthers(ctx); err != nil {
				return err
			}
		}
		if !seekable {
			fields &^= filter.ByStatus
		}
		query, ok := r.query(r.pathFor(fields), q, others)
		if !ok {
			return nil
		}
		query.After = after
		return read(r, &query)
	})
}

// position returns p in terms of the columns, or nil if it is newer than all
// that they can hold.
func (m *mapping) position(p *storage.Position) (after *keyset.Position, err error) {
	created, exact := m.clock.bound(p.CreatedAt)
	if created == nil {
		return nil, nil
	}
	after = &keyset.Position{Time: created}
	if exact && p.TieKey != "" {
		after.Tie, err = tieValue(m.tie, p.TieKey)
	}
	return after, err
}

// query returns q, without its position, by way of p. It reports false if no
// row can match.
func (r *reading) query(p *path, q storage.Query, otherStatuses []any) (keyset.Query, bool) {
	query := keyset.Query{
		Columns: r.selected, From: p.from, Where: append(r.fixed(), r.seen...), Index: &p.Seek,
		Time: r.clock.SQL, Tie: r.tie.SQL, Ascending: q.Ascending, Limit: q.Limit,
		Sifts: r.Where != "" && !p.coversWhere || r.Visible != "" || r.View != "" || r.Join != "" || len(r.Unindexed) > 0,
	}
	for i, c := range r.tenants {
		query.Where = append(query.Where, p.Exactly(c, r.stored[i], r.values[i], q.Ascending))
	}
	if name := q.Filter.WorkflowID; name != "" {
		if stored, ok := decode(r.codecs.Workflow, name); ok {
			if value, ok := r.workflow.Value(stored); ok {
				query.Branches = append(query.Branches, p.Exactly(r.workflow, stored, value, q.Ascending))
			}
		}
		if name == r.OtherWorkflow && r.workflow.Nullable {
			query.Branches = append(query.Branches, sqltext.Text(r.workflow.SQL+" IS NULL"))
		}
		if query.Branches == nil {
			return query, false
		}
	}
	switch statuses := q.Filter.Statuses; {
	case statuses == 0:
	case !slices.Contains(p.Keys, r.status.column):
		query.Where, query.Sifts = append(query.Where, r.status.among(statuses)), true
	default:
		query.Sifts = query.Sifts || len(r.StatusRules) > 0
		query.Branches = cross(query.Branches, r.status.branches(p, statuses, otherStatuses, q.Ascending))
		return query, query.Branches != nil
	}
	return query, true
}

// fixed returns Table.Where, if there is one.
func (m *mapping) fixed() []sqltext.Cond {
	where := make([]sqltext.Cond, 0, 4)
	if m.where != "" {
		where = append(where, sqltext.Text("("+m.where+")"))
	}
	return where
}

// cross returns each of branches together with each of outer, if there are any.
func cross(outer, branches []sqltext.Cond) (all []sqltext.Cond) {
	if outer == nil {
		return branches
	}
	for _, a := range outer {
		for _, b := range branches {
			all = append(all, sqltext.And(a, b))
		}
	}
	return all
}
