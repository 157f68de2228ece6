package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// A TableStore lists the runs in a host's own table. It never writes, and is
// safe for concurrent use.
type TableStore struct {
	db       *conn.DB
	table    Table
	features storage.Features
	mapping  atomic.Pointer[mapping]
}

// OpenTable returns the store over the table that t describes. It fails if the
// description does not fit the table, and with an [*IndexError] if a list that
// t offers has no index.
func OpenTable(ctx context.Context, db *sql.DB, t Table) (*TableStore, error) {
	t.OtherWorkflow = cmp.Or(t.OtherWorkflow, "unknown")
	if err := t.validate(); err != nil {
		return nil, fmt.Errorf("sqlstore: %w", err)
	}
	t.Tenant, t.Unindexed, t.StatusRules = slices.Clone(t.Tenant), slices.Clone(t.Unindexed), slices.Clone(t.StatusRules)
	t.Statuses, t.Columns = maps.Clone(t.Statuses), maps.Clone(t.Columns)
	d, err := conn.Open(ctx, db, t.Dialect.sql())
	if err != nil {
		return nil, wrap("table "+t.Name, err)
	}
	s := &TableStore{db: d, table: t}
	if err := s.Ready(ctx); err != nil {
		return nil, err
	}
	s.features = storage.Features{
		MissingFilters: t.MissingFilters, SeveralStatuses: true, Ascending: true, Precision: s.mapping.Load().clock.precision(),
	}
	return s, nil
}

// Ready repeats the checks of [OpenTable], and takes up columns and indexes
// that have changed. It reads the catalogue and at most 100 rows, so it suits a
// readiness probe.
func (s *TableStore) Ready(ctx context.Context) error {
	err := s.db.Read(ctx, func(in conn.Session) error {
		m, err := readMapping(ctx, in, &s.table)
		if err == nil {
			s.mapping.Store(m)
		}
		return err
	})
	return wrap("table "+s.table.Name, err)
}

// Features implements [storage.Describer]: the store supports all of browse.
func (s *TableStore) Features() storage.Features { return s.features }

// Codecs returns the codecs in use, so that the host's other endpoints can show
// and read the same names. The defaults are codec.Tenant, or TenantParts for
// several columns; codec.ID, or IntegerID for an integer column; and
// codec.Workflow.
func (s *TableStore) Codecs() Codecs { return s.mapping.Load().codecs }

// Close releases the store's prepared statements. It leaves the [sql.DB] open,
// and is not needed if that is being closed.
func (s *TableStore) Close() error { return s.db.Close() }
