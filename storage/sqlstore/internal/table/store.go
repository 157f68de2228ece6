// Package table lists and counts the runs in a host's own table.
//
// Package mapping says what the table's columns mean, and package condition which rows
// a query selects. This package chooses the statement that finds those rows, and turns them
// into runs. The table's indexes decide only among a few shapes of statement, all of which
// give the same rows.
package table

import (
	"context"
	"database/sql"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/condition"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
	"github.com/listruns/listruns/tenant"
)

// A Config is a valid sqlstore.Table, where its fields are explained.
type Config struct {
	Dialect dialect.Dialect
	Spec    mapping.Spec

	VisibleArgs func(context.Context, tenant.ID) ([]any, error)
	Within      func(context.Context, tenant.ID, func(fetch.Querier) error) error

	Indexes        Demand
	MissingFilters filter.Fields
	Unindexed      []string

	// RowError returns the error by which the host hears of a problem.
	RowError func(Problem) error
}

// A Demand says which indexes opening demands.
type Demand uint8

// These have the values of sqlstore's constants.
const (
	AllIndexes Demand = iota
	OneIndex
	NoIndex
)

// A Store reads one table. It is safe for concurrent use.
type Store struct {
	db       *conn.DB
	config   Config
	features storage.Features
	layout   atomic.Pointer[layout]
}

// Open returns the store, or an error that may be a *catalog.Missing.
func Open(ctx context.Context, pool *sql.DB, config Config) (*Store, error) {
	db, err := conn.Open(ctx, pool, config.Dialect)
	if err != nil {
		return nil, err
	}
	s := &Store{db: db, config: config}
	err = db.Read(ctx, func(in conn.Session) error {
		l, err := readLayout(ctx, in, &s.config)
		if err != nil {
			return err
		}
		if err := l.checkTimes(ctx, in); err != nil { // before indexes are built for a mapping that has to change
			return err
		}
		s.features = featuresOf(l)
		return s.adopt(l)
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Ready reads the catalogue again.
func (s *Store) Ready(ctx context.Context) error {
	l, err := s.reread(ctx)
	if err != nil {
		return err
	}
	return s.adopt(l)
}

func (s *Store) reread(ctx context.Context) (l *layout, err error) {
	err = s.db.Read(ctx, func(in conn.Session) error {
		l, err = readLayout(ctx, in, &s.config)
		return err
	})
	return l, err
}

// adopt puts a layout in place, if it has the indexes for what is advertised.
func (s *Store) adopt(l *layout) error {
	if s.config.Indexes != NoIndex {
		if err := l.demand(plainFilters &^ s.features.MissingFilters); err != nil {
			return err
		}
	}
	s.layout.Store(l)
	return nil
}

func featuresOf(l *layout) storage.Features {
	m := l.mapping
	f := storage.Features{
		MissingFilters:  plainFilters &^ l.advertised(),
		SeveralStatuses: true,
		Ascending:       true,
		Precision:       m.Created.Precision(),
		Terms:           plainFilters | filter.ByWorkflows | filter.ByLabel | filter.ByID | filter.ByCreated,
		Labels:          append([]string{}, slices.Sorted(maps.Keys(m.Spec.Labels))...),
		Lacks:           lacking(m),
		ByFinish:        m.Finished != nil,
		Tallies:         true,
		ObeysDrop:       slices.ContainsFunc(m.Members, func(x *mapping.Member) bool { return x.Fills != 0 }),
	}
	if m.Invented != nil {
		f.Labels = nil
	}
	if f.ByFinish {
		f.Terms |= filter.ByFinished
	}
	if condition.CanSearch(m) { // or else the engine does, and loads less for it
		f.Terms |= filter.ByText
	}
	return f
}

// lacking returns those of the members behind filters that nothing fills in.
func lacking(m *mapping.Mapping) storage.Members {
	lacks := storage.MemberTags | storage.MemberParentRunID | storage.MemberError
	if m.Finished == nil {
		lacks |= storage.MemberCompletedAt
	}
	for _, x := range m.Members {
		if !x.Declared {
			return 0
		}
		lacks &^= x.Fills
	}
	for _, l := range m.Labels {
		lacks &^= l.Member
	}
	return lacks
}

// Features implements [storage.Describer].
func (s *Store) Features() storage.Features { return s.features }

// Codecs returns the codecs in use.
func (s *Store) Codecs() mapping.Codecs { return s.layout.Load().mapping.Codecs }

// Close releases the prepared statements.
func (s *Store) Close() error { return s.db.Close() }
