package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
)

// Errors of the bundled schema's version. Test for them with [errors.Is].
var (
	ErrNeedsMigration = errors.New("the schema needs migration")
	ErrNewerSchema    = errors.New("the schema is from a newer release")
)

// Migrate creates the bundled tables, or upgrades them, in one transaction. It
// is safe to call again, and from several processes at once. A schema from a
// newer release is left untouched and gives [ErrNewerSchema].
//
// On SQLite it also puts the database in WAL mode, for good, so that readers
// and the writer do not block each other, and gives a new database pages of 16 KiB.
func Migrate(ctx context.Context, db *sql.DB, c Config) error {
	if err := c.validate(); err != nil {
		return err
	}
	d, err := conn.Open(ctx, db, c.Dialect.sql())
	if err != nil {
		return wrap("migrate", err)
	}
	defer d.Close()
	if setUp := c.flavor().setUp; setUp != nil {
		err = d.Setup(ctx, func(s conn.Session) error {
			if _, err := schemaVersion(ctx, s, c); err != nil {
				return err
			}
			return setUp(ctx, s)
		})
	}
	if err == nil {
		// Under read committed, whoever waited for the lock sees the winner's work.
		err = d.Write(ctx, func(s conn.Session) error { return migrate(ctx, d, s, c) })
	}
	return wrap("migrate", err)
}

// migrations[i] takes the schema to version i+1.
var migrations = []func(context.Context, *conn.DB, conn.Session, Config) error{
	running(createRuns),
	running(createHistory),
	indexRuns,
}

func running(statements func(Config) []string) func(context.Context, *conn.DB, conn.Session, Config) error {
	return func(ctx context.Context, _ *conn.DB, s conn.Session, c Config) error {
		return execAll(ctx, s, statements(c))
	}
}

func migrate(ctx context.Context, db *conn.DB, s conn.Session, c Config) error {
	statements, err := c.flavor().beginMigration(ctx, db, s, c)
	if err != nil {
		return err
	}
	version, err := schemaVersion(ctx, s, c)
	if err != nil {
		return err
	}
	if version == 0 {
		statements = append(statements, "CREATE TABLE IF NOT EXISTS "+c.qualify(migrationsTable)+" (version INTEGER PRIMARY KEY)")
	}
	for err = execAll(ctx, s, statements); err == nil && version < len(migrations); version++ {
		if err = migrations[version](ctx, db, s, c); err == nil {
			_, err = s.ExecContext(ctx, fmt.Sprintf("INSERT INTO %s VALUES (%d)", c.qualify(migrationsTable), version+1))
		}
	}
	return err
}

// indexRuns gives the runs all that is derived from them: more columns, their labels,
// their indexes and their counts.
func indexRuns(ctx context.Context, db *conn.DB, s conn.Session, c Config) error {
	f, indexes := c.flavor(), runIndexes(c)
	var drop, add, create, sources []string
	for _, x := range indexes {
		// Building an index anew is quicker than keeping it up while every row changes.
		drop, create = append(drop, "DROP INDEX IF EXISTS "+c.qualify(x.name())), append(create, x.create(c))
		sources = append(sources, (&catalog.Table{Schema: c.Schema, Name: runsTable, Dialect: db.Dialect}).From(x.name()))
	}
	for _, column := range derivedColumns {
		add = append(add, "ALTER TABLE "+c.qualify(runsTable)+" ADD COLUMN "+f.types.Replace(column))
	}
	if err := execAll(ctx, s, slices.Concat(drop, createSideTables(c), []string{auditTimeIndex(c).create(c)})); err != nil {
		return err
	}
	statements, err := f.widenRuns(ctx, s, c, add)
	if err == nil {
		err = execAll(ctx, s, statements)
	}
	tables := newTables(db, c)
	if useIndexes(tables, c, indexes, sources); err == nil {
		err = tables.RepairRuns(ctx, s, new(runs.Repairs))
	}
	if err == nil {
		statements, err = f.guardRuns(ctx, s, c)
	}
	if err == nil {
		err = execAll(ctx, s, append(statements, create...))
	}
	if err != nil {
		return err
	}
	return tables.RepairCounts(ctx, s, new(runs.Repairs))
}

func execAll(ctx context.Context, s conn.Session, statements []string) error {
	for _, statement := range statements {
		if _, err := s.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// schemaVersion returns 0 for a database that was never migrated, and an error
// for a version that this release does not know.
func schemaVersion(ctx context.Context, s conn.Session, c Config) (version int, err error) {
	query, args := c.flavor().countTables(c, migrationsTable)
	var tables int
	if err := s.QueryRowContext(ctx, query, args...).Scan(&tables); err != nil || tables == 0 {
		return 0, err
	}
	if err := s.QueryRowContext(ctx, "SELECT coalesce(max(version), 0) FROM "+c.qualify(migrationsTable)).Scan(&version); err != nil {
		return 0, err
	}
	if version > len(migrations) {
		return 0, fmt.Errorf("%w: it has version %d, and this release knows up to %d", ErrNewerSchema, version, len(migrations))
	}
	return version, nil
}
