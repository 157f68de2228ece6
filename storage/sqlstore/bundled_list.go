package sqlstore

import (
	"context"
	"database/sql"
	"slices"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// Features implements [storage.Describer]: the store supports all of browse.
func (*Store) Features() storage.Features { return stored.Features }

// ListRuns implements [storage.Storage].
func (s *Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	query := s.listQuery(q, "run")
	s.config.flavor().tuneList(&query, q)
	b := opaque(s.db)
	b.Select(&query)
	var encoded sql.RawBytes
	dest := []any{&encoded}
	return wrap("list runs", read(ctx, s.db, &b, func(rows *sql.Rows) (bool, error) {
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
	b := opaque(s.db)
	b.Count(&query)
	err = read(ctx, s.db, &b, func(rows *sql.Rows) (bool, error) { return true, rows.Scan(&n) })
	return n, wrap("count runs", err)
}

// listQuery returns q in terms that only the index of its keys can serve.
func (s *Store) listQuery(q storage.Query, columns ...string) keyset.Query {
	query := keyset.Query{Columns: columns, Time: "created_at", Tie: "id", Ascending: q.Ascending, Limit: q.Limit}
	query.Where = append(make([]sqltext.Cond, 0, 4), sqltext.Compare(s.config.flavor().owner("tenant"), "=", string(q.Tenant)))
	keys := make([]string, 0, 2)
	if q.Filter.WorkflowID != "" {
		keys, query.Where = append(keys, "workflow_id"), append(query.Where, sqltext.Compare("workflow_id", "=", q.Filter.WorkflowID))
	}
	if q.Filter.Statuses != 0 {
		keys = append(keys, "status")
	}
	i := slices.IndexFunc(s.indexes, func(x bundledIndex) bool { return slices.Equal(x.keys, keys) })
	if query.From = (*s.sources.Load())[i]; s.indexes[i].predicate != "" {
		query.Where = append(query.Where, sqltext.Text(s.indexes[i].predicate))
	}
	for status := range q.Filter.Statuses.All() {
		query.Branches = append(query.Branches, sqltext.Compare("status", "=", string(status)))
	}
	if q.After != nil {
		// An empty tie key sorts below every id, as it should.
		query.After = &keyset.Position{Time: stored.Nanos(q.After.CreatedAt), Tie: q.After.TieKey}
	}
	return query
}

// opaque returns a builder for reading the bundled tables, where one plan serves all values.
func opaque(db *conn.DB) keyset.Builder { return keyset.Builder{Dialect: db.Dialect, Opaque: true} }

// read runs b's statement; see [conn.DB.Query].
func read(ctx context.Context, db *conn.DB, b *keyset.Builder, scan func(*sql.Rows) (bool, error)) error {
	text, args := b.Statement()
	return db.Query(ctx, nil, text, args, scan)
}
