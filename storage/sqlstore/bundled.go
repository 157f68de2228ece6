package sqlstore

import (
	"context"
	"database/sql"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
)

// A Store keeps runs in the bundled tables. It is safe for concurrent use, also
// by several processes.
type Store struct {
	db      *conn.DB
	config  Config
	indexes []bundledIndex
	tables  *runs.Tables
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
	s := &Store{db: d, config: c, indexes: runIndexes(c), tables: newTables(d, c)}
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
		useIndexes(s.tables, s.config, s.indexes, sources)
	}
	return wrap("not ready", err)
}

func newTables(db *conn.DB, c Config) *runs.Tables {
	return &runs.Tables{
		DB: db, Flavor: c.flavor().runs,
		Runs: c.qualify(runsTable), Labels: c.qualify(labelsTable), Counts: c.qualify(countsTable), Changes: c.qualify(changesTable),
	}
}

// useIndexes has t read through indexes. sources hold the table with a hint for each.
func useIndexes(t *runs.Tables, c Config, indexes []bundledIndex, sources []string) {
	byKeys := map[filter.Fields]runs.Index{}
	for i, x := range indexes {
		carried := c.flavor().carried[x.keys]
		byKeys[x.keys] = runs.Index{
			From: sources[i], Tenant: c.flavor().owner("tenant"), Predicate: x.predicate, HasRuns: slices.Contains(carried, "small_run"),
		}
		if slices.Contains(carried, "words") {
			byKeys[filter.ByText] = byKeys[x.keys]
		}
	}
	t.Indexes.Store(&byKeys)
}

// Close releases the store's prepared statements. It leaves the [sql.DB] open,
// and is not needed if that is being closed.
func (s *Store) Close() error { return s.db.Close() }
