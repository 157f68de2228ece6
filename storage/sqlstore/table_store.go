package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/listruns/listruns/filter"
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
// description does not fit the table, and with an [*IndexError] if an index is
// missing that t.Indexes demands.
func OpenTable(ctx context.Context, db *sql.DB, t Table) (*TableStore, error) {
	t.OtherWorkflow = cmp.Or(t.OtherWorkflow, "unknown")
	if err := t.validate(); err != nil {
		return nil, fmt.Errorf("sqlstore: %w", err)
	}
	t.Tenant, t.Unindexed, t.StatusRules = slices.Clone(t.Tenant), slices.Clone(t.Unindexed), slices.Clone(t.StatusRules)
	t.Statuses, t.Columns = maps.Clone(t.Statuses), maps.Clone(t.Columns)
	t.Labels, t.Members = maps.Clone(t.Labels), maps.Clone(t.Members)
	d, err := conn.Open(ctx, db, t.Dialect.sql())
	if err != nil {
		return nil, wrap("table "+t.Name, err)
	}
	s := &TableStore{db: d, table: t}
	err = d.Read(ctx, func(in conn.Session) error {
		m, err := readMapping(ctx, in, &s.table)
		if err == nil {
			err = m.checkTimes(ctx, in) // before indexes are built for a mapping that has to change
		}
		if err != nil {
			return err
		}
		s.features = m.features()
		return s.adopt(ctx, in, m)
	})
	if err != nil {
		return nil, wrap("table "+t.Name, err)
	}
	return s, nil
}

// Ready checks the mapping against the catalogue again, and takes up columns and
// indexes that have changed. It fails if a filter that GET /runs advertises has
// lost its index. It reads no row, so it suits a readiness probe.
func (s *TableStore) Ready(ctx context.Context) error {
	return wrap("table "+s.table.Name, s.db.Read(ctx, func(in conn.Session) error {
		m, err := readMapping(ctx, in, &s.table)
		if err != nil {
			return err
		}
		return s.adopt(ctx, in, m)
	}))
}

// adopt puts a mapping in place, if it has the indexes for what is advertised.
func (s *TableStore) adopt(ctx context.Context, in Querier, m *mapping) error {
	if m.Indexes != NoIndex {
		if err := m.demand(ctx, in, plainFilters&^s.features.MissingFilters); err != nil {
			return err
		}
	}
	s.mapping.Store(m)
	return nil
}

func (m *mapping) features() storage.Features {
	f := storage.Features{
		MissingFilters: plainFilters &^ m.bounded(), SeveralStatuses: true, Ascending: true, Precision: m.created.Precision(),
		Terms:  plainFilters | filter.ByWorkflows | filter.ByLabel | filter.ByID | filter.ByCreated,
		Labels: append([]string{}, slices.Sorted(maps.Keys(m.Labels))...), Tallies: true, Lacks: m.lacking(),
		ObeysDrop: slices.ContainsFunc(m.extras, func(x extra) bool { return x.members != 0 }),
	}
	if f.ByFinish = m.finished != nil; f.ByFinish {
		f.Terms |= filter.ByFinished
	}
	if m.searches() { // or else the engine does, and loads less for it
		f.Terms |= filter.ByText
	}
	return f
}

// lacking returns those of the members behind filters that nothing fills in.
func (m *mapping) lacking() storage.Members {
	lacks := storage.MemberTags | storage.MemberParentRunID | storage.MemberError
	if m.finished == nil {
		lacks |= storage.MemberCompletedAt
	}
	for _, x := range m.extras {
		if lacks &^= x.members; !x.declared {
			return 0
		}
	}
	for _, l := range m.labels {
		lacks &^= l.member
	}
	return lacks
}

// Features implements [storage.Describer].
func (s *TableStore) Features() storage.Features { return s.features }

// Codecs returns the codecs in use, so that the host's other endpoints can show
// and read the same names. The defaults are codec.Tenant, or TenantParts for
// several columns; codec.ID, or IntegerID for an integer column; and
// codec.Workflow.
func (s *TableStore) Codecs() Codecs { return s.mapping.Load().codecs }

// Close releases the store's prepared statements. It leaves the [sql.DB] open,
// and is not needed if that is being closed.
func (s *TableStore) Close() error { return s.db.Close() }
