package main

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"slices"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/storage/sqlstore"
)

// hostSchema holds the statements that lead to each version of the host's own
// tables, in SQL that both databases take. Any state but 'active' allows nothing.
// Those after the first version only add things, and can be run again.
var hostSchema = [][]string{{
	`CREATE TABLE host_settings (
		schema_version INTEGER NOT NULL,
		cursor_key     TEXT NOT NULL
	)`,
	`CREATE TABLE host_identities (
		subject_id TEXT PRIMARY KEY,
		state      TEXT NOT NULL
	)`,
	// A credential or a role binding changes by gaining a row of the next version.
	`CREATE TABLE host_credentials (
		id            TEXT NOT NULL,
		version       BIGINT NOT NULL,
		state         TEXT NOT NULL,
		subject_id    TEXT NOT NULL,
		tenant        TEXT NOT NULL,
		scopes        TEXT NOT NULL,
		secret_hash   TEXT NOT NULL,
		not_before_ms BIGINT,
		expires_at_ms BIGINT,
		PRIMARY KEY (id, version)
	)`,
	`CREATE TABLE host_projects (
		id      TEXT PRIMARY KEY,
		version BIGINT NOT NULL,
		state   TEXT NOT NULL
	)`,
	`CREATE TABLE host_role_bindings (
		project_id TEXT NOT NULL,
		subject_id TEXT NOT NULL,
		version    BIGINT NOT NULL,
		state      TEXT NOT NULL,
		role       TEXT NOT NULL,
		PRIMARY KEY (project_id, subject_id, version)
	)`,
}, {
	// A session of the runs page lasts while that version of its key is the latest.
	`CREATE TABLE IF NOT EXISTS host_sessions (
		secret_hash        TEXT PRIMARY KEY,
		credential_id      TEXT NOT NULL,
		credential_version BIGINT NOT NULL,
		expires_at_ms      BIGINT NOT NULL
	)`,
	`CREATE INDEX IF NOT EXISTS host_sessions_by_expiry ON host_sessions (expires_at_ms)`,
}}

func migrateCommand(fs *flag.FlagSet) action {
	store := storeFlag(fs)
	return func(ctx context.Context, _ []string) error { return migrate(ctx, *store) }
}

func migrate(ctx context.Context, store string) error {
	d, err := openDatabase(store, true)
	if err != nil {
		return err
	}
	defer d.close()

	// Whichever step fails, as on a full disk, one release can open the store. The release
	// before ignores tables that it does not know, and this one needs only that they are there.
	version, err := d.schemaVersion(ctx, d.writes)
	if err != nil {
		return err
	}
	if version > 0 { // a new SQLite file is the library's to set up first
		err := d.changeSchema(ctx, func(tx *sql.Tx, version int) error { return addTables(ctx, tx, version) })
		if err != nil {
			return err
		}
	}
	var steps stepProgress
	config := d.config
	config.Progress = steps.report
	err = sqlstore.Migrate(ctx, d.writes, config)
	steps.done()
	if err != nil {
		return err
	}
	return d.changeSchema(ctx, func(tx *sql.Tx, version int) error {
		if err := addTables(ctx, tx, version); err != nil {
			return err
		}
		return recordVersion(ctx, tx, version)
	})
}

// changeSchema calls change in a transaction, unless the host's tables are this release's.
func (d database) changeSchema(ctx context.Context, change func(tx *sql.Tx, version int) error) error {
	return d.transact(ctx, func(tx *sql.Tx) error {
		if d.config.Dialect == sqlstore.PostgreSQL {
			// One migration at a time. On SQLite, the transaction sees to that.
			if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('host migration'))"); err != nil {
				return err
			}
		}
		version, err := d.schemaVersion(ctx, tx)
		if err != nil || version == len(hostSchema) {
			return err
		}
		return change(tx, version)
	})
}

func addTables(ctx context.Context, tx *sql.Tx, version int) error {
	for _, statement := range slices.Concat(hostSchema[version:]...) {
		if _, err := tx.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

func recordVersion(ctx context.Context, tx *sql.Tx, before int) (err error) {
	if before == 0 {
		_, err = tx.ExecContext(ctx, "INSERT INTO host_settings VALUES ($1, $2)", len(hostSchema), cursor.GenerateKey())
	} else {
		_, err = tx.ExecContext(ctx, "UPDATE host_settings SET schema_version = $1", len(hostSchema))
	}
	return err
}

// checkSchema returns nil if the host has all its own tables, and none of a later release.
func (d database) checkSchema(ctx context.Context) error {
	version, err := d.schemaVersion(ctx, d.reads)
	if err != nil || version == len(hostSchema) {
		return err
	}
	hasNewest, err := d.hasTable(ctx, d.reads, "host_sessions")
	if err != nil || hasNewest && version > 0 {
		return err
	}
	return fmt.Errorf("%w: the host's tables have version %d, not %d", sqlstore.ErrNeedsMigration, version, len(hostSchema))
}

// A querier is a [*sql.DB] or a [*sql.Tx].
type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func (d database) hasTable(ctx context.Context, q querier, name string) (bool, error) {
	query := "SELECT count(*) FROM sqlite_master WHERE name = $1"
	if d.config.Dialect == sqlstore.PostgreSQL {
		query = "SELECT count(*) FROM pg_tables WHERE tablename = $1 AND schemaname = ANY (current_schemas(false))"
	}
	var tables int
	err := q.QueryRowContext(ctx, query, name).Scan(&tables)
	return tables > 0, err
}

// schemaVersion returns zero if the host's tables are missing, and an error if
// they are a later release's.
func (d database) schemaVersion(ctx context.Context, q querier) (version int, err error) {
	if exists, err := d.hasTable(ctx, q, "host_settings"); err != nil || !exists {
		return 0, err
	}
	if err := q.QueryRowContext(ctx, "SELECT schema_version FROM host_settings").Scan(&version); err != nil {
		return 0, err
	}
	if version > len(hostSchema) {
		return 0, fmt.Errorf("%w: the host's tables have version %d", sqlstore.ErrNewerSchema, version)
	}
	return version, nil
}
