package sqlstore

import (
	"context"
	"database/sql"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// A Store keeps runs in the bundled tables. It is safe for concurrent use, also
// by several processes.
type Store struct {
	db     *conn.DB
	config Config
	tables *bundled.Tables
}

// Open returns the store in db, or the error of [Store.Ready]. It changes
// nothing, so it works with a read-only role or replica.
func Open(ctx context.Context, db *sql.DB, c Config) (*Store, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	d, err := conn.Open(ctx, db, c.Dialect.sql())
	if err != nil {
		return nil, wrap("not ready", err)
	}
	s := &Store{db: d, config: c, tables: bundled.New(d, c.Schema)}
	if err := s.Ready(ctx); err != nil {
		_ = d.Close() // err says more
		return nil, err
	}
	return s, nil
}

// Ready returns nil if the database answers, has this release's schema with its
// indexes and triggers, and has labels and counts that agree with the runs.
// Otherwise its error wraps [ErrNeedsMigration], [ErrNewerSchema], an
// [*IndexError] or the driver's.
//
// It reads the catalogue and a few rows, so it suits a readiness probe. Between
// a restore and the next [Migrate], its first call reads all the rows.
func (s *Store) Ready(ctx context.Context) error {
	return wrap("not ready", s.tables.Ready(ctx))
}

// Features implements [storage.Describer]: the store does all of browse and the
// summary by itself.
func (s *Store) Features() storage.Features {
	f := stored.Features(s)
	f.ObeysDrop = true
	return f
}

// ListRuns implements [storage.Storage].
func (s *Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if tally := storage.TallyOf(page); tally != nil && s.tables.CanTally(&q) {
		return wrap("count runs", s.tables.Tally(ctx, &q, tally))
	}
	return wrap("list runs", s.tables.List(ctx, &q, page))
}

// CountRuns implements [storage.Counter] from the stored counts.
func (s *Store) CountRuns(ctx context.Context, q storage.CountQuery) (int, error) {
	n, err := s.tables.Count(ctx, q)
	return n, wrap("count runs", err)
}

// Repairs say what [Store.Repair] found wrong. They are zero if all was well.
type Repairs struct {
	Runs    int // rows whose columns did not agree with their encoded run
	Labels  int // entries of the index of labels that were missing, or belonged to no run
	Counts  int // tenants whose counts were wrong
	Damaged int // runs that cannot be read; these stay until they are put again or deleted
}

// Repair checks all that is derived from the runs, such as their labels and counts,
// and rebuilds what is wrong. That is needed only after rows were changed by hand.
//
// It reads every run of every tenant, while the store goes on serving. On SQLite,
// other writers wait while one tenant's runs are counted.
func (s *Store) Repair(ctx context.Context) (Repairs, error) {
	found, err := s.tables.Repair(ctx)
	return Repairs(found), wrap("repair", err)
}

// Close releases the store's prepared statements. It leaves the [sql.DB] open,
// and is not needed if that is being closed.
func (s *Store) Close() error { return s.db.Close() }
