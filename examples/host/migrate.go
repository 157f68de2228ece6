package main

import (
	"context"
	"database/sql"
	"errors"
	"flag"
	"fmt"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/storage/sqlstore"
)

// hostSchema is version 1 of the host's own tables, in SQL that both databases
// take. Any state but 'active' allows nothing.
var hostSchema = []string{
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
}

const hostSchemaVersion = 1

func migrateCommand(fs *flag.FlagSet) action {
	store := storeFlag(fs)
	return func(ctx context.Context, _ []string) error { return migrate(ctx, *store) }
}

func migrate(ctx context.Context, store string) error {
	db, config, err := openDB(store, true)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := sqlstore.Migrate(ctx, db, config); err != nil {
		return err
	}
	h := &host{db: db, config: config}
	return h.transact(ctx, func(tx *sql.Tx) error {
		if config.Dialect == sqlstore.PostgreSQL {
			// One migration at a time. On SQLite, the transaction sees to that.
			if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock(hashtext('host migration'))"); err != nil {
				return err
			}
		}
		if err := checkSchema(ctx, tx, config); !errors.Is(err, sqlstore.ErrNeedsMigration) {
			return err
		}
		for _, statement := range hostSchema {
			if _, err := tx.ExecContext(ctx, statement); err != nil {
				return err
			}
		}
		_, err := tx.ExecContext(ctx, "INSERT INTO host_settings VALUES ($1, $2)", hostSchemaVersion, cursor.GenerateKey())
		return err
	})
}

func (h *host) transact(ctx context.Context, fn func(*sql.Tx) error) error {
	tx, err := h.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := fn(tx); err != nil {
		_ = tx.Rollback() // fn's error says more
		return err
	}
	return tx.Commit()
}

// A querier is a [*sql.DB] or a [*sql.Tx].
type querier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

func (h *host) checkSchema(ctx context.Context) error { return checkSchema(ctx, h.db, h.config) }

// checkSchema returns nil if the host's own tables are this release's.
func checkSchema(ctx context.Context, q querier, config sqlstore.Config) error {
	query := "SELECT count(*) FROM sqlite_master WHERE name = 'host_settings'"
	if config.Dialect == sqlstore.PostgreSQL {
		query = "SELECT count(*) FROM pg_tables WHERE tablename = 'host_settings' AND schemaname = ANY (current_schemas(false))"
	}
	var tables, version int
	if err := q.QueryRowContext(ctx, query).Scan(&tables); err != nil {
		return err
	}
	if tables == 0 {
		return fmt.Errorf("%w: the host's tables are missing", sqlstore.ErrNeedsMigration)
	}
	if err := q.QueryRowContext(ctx, "SELECT schema_version FROM host_settings").Scan(&version); err != nil {
		return err
	}
	if version > hostSchemaVersion {
		return fmt.Errorf("%w: the host's tables have version %d", sqlstore.ErrNewerSchema, version)
	}
	return nil
}
