package sqlstore

import (
	"context"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
)

// PostgreSQL has no hints, and with stale statistics or a generic plan it takes
// whichever index is smallest and filters or sorts the whole tenant. So each
// query is written such that only its own index can serve it. Each index has a
// predicate, true of every run, that only its query states; and the tenant is
// compared under POSIX, which is as bytewise as the primary key's C but does not
// match it.
var bundledPostgres = flavor{
	types: strings.NewReplacer("{key}", `text COLLATE "C"`, "{int}", "bigint", "{bytes}", "bytea",
		"{serial}", "bigint GENERATED ALWAYS AS IDENTITY", "{clustered}", ""),
	ownerCollation: "POSIX", textCollation: "C",

	beginMigration: lockPostgres,
	countTables: func(c Config, name string) (string, []any) {
		// Unlike to_regclass, this reads the statement's snapshot and not a cache
		// that may date from before the wait for the migration lock.
		return `SELECT count(*) FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
			WHERE c.relname = $1 AND (n.nspname = $2 OR $2 = '' AND n.nspname = ANY (current_schemas(false)))`, []any{name, c.Schema}
	},

	carried: map[filter.Fields][]string{0: {"words"}}, tagsIndexes: true,

	widenRuns: widenPostgres,
	guardRuns: guardPostgres,

	runs: runs.PostgreSQL,
}

func lockPostgres(ctx context.Context, db *conn.DB, in conn.Session, c Config) ([]string, error) {
	if err := dialect.Require("PostgreSQL", db.Version, "14"); err != nil {
		return nil, err
	}
	// The key is "listruns" in ASCII. CREATE SCHEMA IF NOT EXISTS would need the
	// right to create schemas even where this one exists.
	if _, err := in.ExecContext(ctx, "SELECT pg_advisory_xact_lock(x'6c69737472756e73'::bigint)"); err != nil {
		return nil, err
	}
	var exists bool
	err := in.QueryRowContext(ctx, "SELECT EXISTS (SELECT FROM pg_catalog.pg_namespace WHERE nspname = $1)", c.Schema).Scan(&exists)
	if err != nil || exists || c.Schema == "" {
		return nil, err
	}
	return []string{"CREATE SCHEMA " + dialect.PostgreSQL.Traits().Quote(c.Schema)}, nil
}

// widenPostgres has large runs compressed with LZ4, if the server was built with
// that. They are then read and written almost twice as fast as by default.
func widenPostgres(_ context.Context, _ conn.Session, c Config, add []string) ([]string, error) {
	return append(add, "DO "+literal("BEGIN ALTER TABLE "+c.qualify(runsTable)+
		" ALTER run SET COMPRESSION lz4, ALTER body SET COMPRESSION lz4, ALTER long_words SET COMPRESSION lz4;"+
		" EXCEPTION WHEN feature_not_supported THEN NULL; END")), nil
}

// literal quotes code. The name of a schema could end a dollar quote.
func literal(code string) string {
	return "E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(code) + "'"
}
