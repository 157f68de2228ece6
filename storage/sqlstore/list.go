package sqlstore

import (
	"context"
	"database/sql"
	"fmt"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/keyset"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
)

// Features implements [storage.Describer]: the store supports all of browse.
func (*Store) Features() storage.Features { return stored.Features }

// ListRuns implements [storage.Storage].
func (s *Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	column := "run"
	if s.dialect == SQLite && q.Filter.Fields() == 0 {
		column = "coalesce(small_run, run)" // see createRuns
	}
	query := s.listQuery(q, column)
	if s.dialect == SQLite && len(query.Branches) > 1 {
		// Each step of a merge keeps copies of a row, so the runs are fetched after it.
		query.Columns[0], query.Merged = "rowid", "(SELECT run FROM "+runsTable+" WHERE rowid = c0)"
	}
	b := s.opaqueBuilder()
	b.Select(&query)
	var encoded sql.RawBytes
	dest := []any{&encoded}
	return wrap("list runs", s.read(ctx, &b, func(rows *sql.Rows) (bool, error) {
		err := rows.Scan(dest...)
		return err == nil && page.AddEncoded(encoded, ""), err
	}))
}

// CountRuns implements [storage.Counter].
func (s *Store) CountRuns(ctx context.Context, q storage.CountQuery) (n int, err error) {
	query := s.listQuery(storage.Query{Tenant: q.Tenant, Filter: q.Filter, Limit: q.Limit})
	if !q.Created.Since.IsZero() {
		query.Since = stored.Nanos(q.Created.Since)
	}
	if !q.Created.Until.IsZero() {
		query.After = &keyset.Position{Time: stored.Nanos(q.Created.Until)}
	}
	b := s.opaqueBuilder()
	b.Count(&query)
	err = s.read(ctx, &b, func(rows *sql.Rows) (bool, error) { return true, rows.Scan(&n) })
	return n, wrap("count runs", err)
}

// listQuery returns q in terms that only the index for its filter can serve;
// see runIndexes.
func (s *Store) listQuery(q storage.Query, columns ...string) keyset.Query {
	fields := q.Filter.Fields()
	query := keyset.Query{
		Columns: columns, From: s.sources.Load()[fields],
		Time: "created_at", Tie: "id", Ascending: q.Ascending, Limit: q.Limit,
		Where: make([]keyset.Cond, 0, 4),
	}
	tenantColumn := "tenant"
	if s.dialect == PostgreSQL {
		tenantColumn = `tenant COLLATE "POSIX"`
		query.Where = append(query.Where, keyset.Text(s.indexes[fields].predicate))
	}
	query.Where = append(query.Where, keyset.Compare(tenantColumn, "=", string(q.Tenant)))
	if fields&filter.ByWorkflow != 0 {
		query.Where = append(query.Where, keyset.Compare("workflow_id", "=", q.Filter.WorkflowID))
	}
	for status := range q.Filter.Statuses.All() {
		query.Branches = append(query.Branches, keyset.Compare("status", "=", string(status)))
	}
	if q.After != nil {
		// An empty tie key sorts below every id, as it should.
		query.After = &keyset.Position{Time: stored.Nanos(q.After.CreatedAt), Tie: q.After.TieKey}
	}
	return query
}

func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sqlstore: %s: %w", doing, err)
}
