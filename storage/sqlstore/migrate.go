package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/keyset"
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
	d := newDatabase(db, c.Dialect)
	var err error
	if c.Dialect == SQLite {
		err = d.whileLocked(ctx, func() (bool, error) { return true, setUpSQLite(ctx, db, c) })
	}
	if err == nil {
		// Under read committed, whoever waited for the lock sees the winner's work.
		err = d.write(ctx, sql.LevelReadCommitted, func(s session) error { return migrate(ctx, s, c) })
	}
	if err != nil {
		return fmt.Errorf("sqlstore: migrate: %w", d.blameDialect(ctx, err))
	}
	return nil
}

// setUpSQLite makes the settings that no transaction can.
func setUpSQLite(ctx context.Context, db *sql.DB, c Config) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if _, err := schemaVersion(ctx, conn, c); err != nil {
		return err
	}
	// The size takes effect only if this connection is the first to write.
	if _, err := conn.ExecContext(ctx, "PRAGMA page_size = 16384"); err != nil {
		return err
	}
	var mode string
	return conn.QueryRowContext(ctx, "PRAGMA journal_mode = WAL").Scan(&mode)
}

func migrate(ctx context.Context, s session, c Config) error {
	var statements []string
	if c.Dialect == PostgreSQL {
		// The key is "listruns" in ASCII. CREATE SCHEMA IF NOT EXISTS would need the
		// right to create schemas even where this one exists.
		if _, err := s.ExecContext(ctx, "SELECT pg_advisory_xact_lock(x'6c69737472756e73'::bigint)"); err != nil {
			return err
		}
		var exists bool
		err := s.QueryRowContext(ctx, "SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1)", c.Schema).Scan(&exists)
		if err != nil {
			return err
		}
		if c.Schema != "" && !exists {
			statements = append(statements, "CREATE SCHEMA "+keyset.PostgreSQL.Quote(c.Schema))
		}
	}
	version, err := schemaVersion(ctx, s, c)
	if err != nil {
		return err
	}
	if version == 0 {
		statements = append(statements, "CREATE TABLE IF NOT EXISTS "+c.qualify(migrationsTable)+" (version INTEGER PRIMARY KEY)")
	}
	for ; version < len(migrations); version++ {
		statements = append(statements, migrations[version](c)...)
		statements = append(statements, fmt.Sprintf("INSERT INTO %s VALUES (%d)", c.qualify(migrationsTable), version+1))
	}
	for _, statement := range statements {
		if _, err := s.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// schemaVersion returns 0 for a database that was never migrated, and an error
// for a version that this release does not know.
func schemaVersion(ctx context.Context, s session, c Config) (version int, err error) {
	query, args := "SELECT count(*) FROM sqlite_master WHERE name = ?", []any{migrationsTable}
	if c.Dialect == PostgreSQL {
		// Unlike to_regclass, this reads the statement's snapshot and not a cache
		// that may date from before the wait for the migration lock.
		query = `SELECT count(*) FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relname = $1 AND (n.nspname = $2 OR $2 = '' AND n.nspname = ANY (current_schemas(false)))`
		args = append(args, c.Schema)
	}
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
