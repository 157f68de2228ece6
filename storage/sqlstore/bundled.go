package sqlstore

import (
	"context"
	"database/sql"
	"sync/atomic"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// A Store keeps runs in the bundled tables. It is safe for concurrent use, also
// by several processes.
type Store struct {
	db      *conn.DB
	config  Config
	table   string
	indexes []bundledIndex
	sources atomic.Pointer[[]string] // the table, with a hint for each of indexes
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
	s := &Store{db: d, config: c, table: c.qualify(runsTable), indexes: runIndexes(c)}
	if err := s.Ready(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Ready returns nil if the database answers, has this release's schema, and
// has indexes of the right definitions. Otherwise its error wraps
// [ErrNeedsMigration], [ErrNewerSchema], an [*IndexError] or the driver's. It
// reads only the catalogue, so it suits a readiness probe.
func (s *Store) Ready(ctx context.Context) error {
	sources, err := checkBundled(ctx, s.db, s.config, s.indexes)
	if err == nil {
		s.sources.Store(&sources)
	}
	return wrap("not ready", err)
}

// Close releases the store's prepared statements. It leaves the [sql.DB] open,
// and is not needed if that is being closed.
func (s *Store) Close() error { return s.db.Close() }
