package sqlstore

import (
	"context"
	"database/sql"

	"github.com/listruns/listruns/storage/sqlstore/internal/bundled"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/schema"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/history"
)

// Errors of the bundled schema. Test for them with [errors.Is].
var (
	// ErrNeedsMigration says that the tables are missing, are an earlier release's,
	// or were restored in part. [Migrate] mends all of these.
	ErrNeedsMigration = schema.ErrNeedsMigration

	// ErrNewerSchema says that the tables are a later release's.
	ErrNewerSchema = schema.ErrNewerSchema
)

// Migrate creates the bundled tables, upgrades them, or mends what a restore has
// left out, in one transaction. It is safe to call again, and from several
// processes at once; if all is well, it locks no table of PostgreSQL. A schema
// from a newer release is left untouched and gives [ErrNewerSchema].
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
	return wrap("migrate", bundled.New(d, c.Schema).Migrate(ctx, c.Progress))
}

// checkHistory returns the check of the history's tables, which Migrate creates too.
func checkHistory(db *conn.DB, c Config) history.CheckFunc {
	return bundled.New(db, c.Schema).CheckHistory
}
