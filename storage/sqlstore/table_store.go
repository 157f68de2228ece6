package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/table"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
	"github.com/listruns/listruns/tenant"
)

// A TableStore lists the runs in a host's own table. It never writes, and is
// safe for concurrent use.
type TableStore struct {
	name  string
	store *table.Store
}

// OpenTable returns the store over the table that t describes. It fails if the
// description does not fit the table, and with an [*IndexError] if an index is
// missing that t.Indexes demands.
func OpenTable(ctx context.Context, db *sql.DB, t Table) (*TableStore, error) {
	t.OtherWorkflow = cmp.Or(t.OtherWorkflow, "unknown")
	if err := t.validate(); err != nil {
		return nil, fmt.Errorf("sqlstore: %w", err)
	}
	store, err := table.Open(ctx, db, t.config())
	if err != nil {
		return nil, wrap("table "+t.Name, err)
	}
	return &TableStore{t.Name, store}, nil
}

// config returns a copy of t that the host cannot change.
func (t *Table) config() table.Config {
	c := table.Config{
		Dialect: t.Dialect.sql(), VisibleArgs: t.VisibleArgs,
		Indexes: table.Demand(t.Indexes), MissingFilters: t.MissingFilters, Unindexed: slices.Clone(t.Unindexed),
		RowError: func(p table.Problem) error { return rowError(p) },
		Spec: mapping.Spec{
			Schema: t.Schema, Name: t.Name, View: t.View,
			Tenant: slices.Clone(t.Tenant), OnlyTenant: t.OnlyTenant,
			ID: t.ID, Tie: t.Tie, Workflow: t.Workflow, OtherWorkflow: t.OtherWorkflow,
			CreatedAt: t.CreatedAt, FinishedAt: t.FinishedAt, Times: clock.Spec{Unit: t.TimeUnit, Layout: t.TimeLayout, Zone: t.Zone},
			Status: t.Status, Statuses: maps.Clone(t.Statuses), OtherStatus: t.OtherStatus,
			Labels: map[string]mapping.LabelSpec{}, Members: maps.Clone(t.Members), Functions: map[string]func(*storage.Run, *mapping.Value){},
			Codecs: mapping.Codecs(t.Codecs),
			Join:   t.Join, Where: t.Where, Visible: t.Visible, Unfinished: t.Unfinished,
		},
	}
	for _, rule := range t.StatusRules {
		c.Spec.StatusRules = append(c.Spec.StatusRules, mapping.StatusRule(rule))
	}
	for name, label := range t.Labels {
		c.Spec.Labels[name] = mapping.LabelSpec(label)
	}
	for key, fill := range t.Columns {
		c.Spec.Functions[key] = func(r *storage.Run, v *mapping.Value) { fill(r, &Value{v}) }
	}
	if within := t.Within; within != nil {
		c.Within = func(ctx context.Context, t tenant.ID, read func(fetch.Querier) error) error {
			return within(ctx, t, func(in Querier) error { return read(in) })
		}
	}
	return c
}

func rowError(p table.Problem) *RowError { return &RowError{p.ID, Cause(p.Cause), p.Err} }

// Ready checks the mapping against the catalogue again, and takes up columns and
// indexes that have changed. It fails if a filter that GET /runs advertises has
// lost its index. It reads no row, so it suits a readiness probe.
func (s *TableStore) Ready(ctx context.Context) error {
	return wrap("table "+s.name, s.store.Ready(ctx))
}

// ListRuns implements [storage.Storage]. It warns with a [*RowError] of each row
// that it skips, and of the first that is listed imperfectly for each cause.
func (s *TableStore) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	return wrap("list runs", s.store.ListRuns(ctx, q, page))
}

// CountRuns implements [storage.Counter].
func (s *TableStore) CountRuns(ctx context.Context, q storage.CountQuery) (int, error) {
	n, err := s.store.CountRuns(ctx, q)
	return n, wrap("count runs", err)
}

// Features implements [storage.Describer].
func (s *TableStore) Features() storage.Features {
	f := s.store.Features()
	f.Expressions = s
	return f
}

// Get returns the run that a list shows under an id, or an error that wraps
// [storage.ErrNotFound]. Like a list, it sees only what Table.Where, Visible and
// Within let ctx see.
func (s *TableStore) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	run, err := s.store.Get(ctx, id)
	return run, wrap("get run", err)
}

// Verify reads all of t's rows as a list would, newest first, and then those that no list
// can show. It calls report for each problem of each row, and returns how many rows it read.
// A panic in a function of Table.Columns ends it with an error.
//
// No statement is open while report runs. Like a list, it sees only what Table.Visible
// and Within let ctx see.
func (s *TableStore) Verify(ctx context.Context, t tenant.ID, report func(*RowError)) (rows int, err error) {
	rows, err = s.store.Verify(ctx, t, func(p table.Problem) { report(rowError(p)) })
	return rows, wrap("verify", err)
}

// A Suggestion is an index that a table does without, but would be faster with.
type Suggestion struct {
	For string // as in "the filter by the label branch"

	// Statements create it, as those of an [IndexError] do.
	Statements []string
}

// SuggestIndexes returns an index for each filter and sort that has none, and that
// can have one. It reads only the catalogue. [TableStore.Ready] takes up new indexes.
func (s *TableStore) SuggestIndexes(ctx context.Context) (all []Suggestion, err error) {
	found, err := s.store.SuggestIndexes(ctx)
	for _, suggestion := range found {
		all = append(all, Suggestion(suggestion))
	}
	return all, wrap("suggest indexes", err)
}

// Codecs returns the codecs in use, so that the host's other endpoints can show
// and read the same names. The defaults are codec.Tenant, or TenantParts for
// several columns; codec.ID, or IntegerID for an integer column; and
// codec.Workflow.
func (s *TableStore) Codecs() Codecs { return Codecs(s.store.Codecs()) }

// Close releases the store's prepared statements. It leaves the [sql.DB] open,
// and is not needed if that is being closed.
func (s *TableStore) Close() error { return s.store.Close() }
