package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
)

// A Store keeps runs in the bundled tables. It is safe for concurrent use, also
// by several processes.
type Store struct {
	*database
	config  Config
	table   string
	indexes [4]bundledIndex           // by filter.Fields
	sources atomic.Pointer[[4]string] // the table, with a hint for each index
}

// Open returns the store in db, or the error of [Store.Ready]. It changes
// nothing, so it works with a read-only role or replica.
func Open(ctx context.Context, db *sql.DB, c Config) (*Store, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	s := &Store{database: newDatabase(db, c.Dialect), config: c, table: c.qualify(runsTable), indexes: runIndexes(c)}
	if err := s.Ready(ctx); err != nil {
		return nil, s.blameDialect(ctx, err)
	}
	return s, nil
}

// Ready returns nil if the database answers, has this release's schema, and
// has indexes of the right definitions. Otherwise its error wraps
// [ErrNeedsMigration], [ErrNewerSchema], an [*IndexError] or the driver's. It
// reads only the catalogue, so it suits a readiness probe.
func (s *Store) Ready(ctx context.Context) error {
	names, err := s.checkBundled(ctx, s.config, s.indexes[:])
	if err != nil {
		return fmt.Errorf("sqlstore: not ready: %w", err)
	}
	var sources [4]string
	for i, name := range names {
		sources[i] = s.table + s.indexedBy(name)
	}
	s.sources.Store(&sources)
	return nil
}

// Close releases the store's prepared statements. It leaves the [sql.DB] open,
// and is not needed if that is being closed.
func (s *Store) Close() error { return s.close() }
