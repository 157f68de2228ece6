package sqlstore

import (
	"context"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/cut"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
)

// On SQLite, the most used indexes also hold a copy of each small run. A page is
// then a few consecutive blocks of the file and not a look-up for each row, which
// takes less than half the time. A table clustered in one order would need no copy
// for that one, but is slow in the others and with large runs.
var bundledSQLite = flavor{
	types: strings.NewReplacer("{key}", "TEXT", "{int}", "INTEGER", "{bytes}", "BLOB", "{serial}", "INTEGER PRIMARY KEY",
		"{clustered}", " WITHOUT ROWID"),
	ownerCollation: "BINARY", textCollation: "BINARY", otherCollation: "BINARY",

	setUp:          setUpSQLite,
	beginMigration: func(context.Context, *conn.DB, conn.Session, Config) ([]string, error) { return nil, nil },
	countTables: func(_ Config, name string) (string, []any) {
		return "SELECT count(*) FROM sqlite_master WHERE name = ?", []any{name}
	},

	runColumns:   "\n\t" + smallRun + ",",
	labelColumns: "\n\trun_row INTEGER,", // where the run was when its label was written
	changesKey:   ",\n\tPRIMARY KEY (tenant, created_at, workflow_id, status, error)",
	moreIndexes:  []filter.Fields{filter.ByText},
	carried: map[filter.Fields][]string{
		0:                 {"status", "small_run", "labels"},
		filter.ByFinished: {"workflow_id", "status"},
		filter.ByStatus:   {"small_run"},
		filter.ByText:     {"words", "workflow_id", "status", "error"},
	},
	widenRuns: widenSQLite,
	guardRuns: func(context.Context, conn.Session, Config) ([]string, error) { return guardSQLite, nil },

	runs: runs.SQLite,
}

var smallRun = "small_run BLOB AS (CASE WHEN length(run) <= " + strconv.Itoa(cut.Small) + " THEN run END) VIRTUAL"

func setUpSQLite(ctx context.Context, in conn.Session) error {
	var cache int
	if err := in.QueryRowContext(ctx, "PRAGMA cache_size").Scan(&cache); err != nil {
		return err
	}
	// The page size takes effect only if this connection is the first to write. Its cache
	// would then keep as many pages as before, and so outgrow a limit in bytes.
	return execAll(ctx, in, []string{"PRAGMA page_size = 16384", "PRAGMA journal_mode = WAL", "PRAGMA cache_size = " + strconv.Itoa(cache)})
}

// widenSQLite also moves the run behind the new columns. The table is changed in
// place, since dropping it would delete a host's rows that refer to it.
func widenSQLite(ctx context.Context, in conn.Session, _ Config, add []string) ([]string, error) {
	const alter = "ALTER TABLE " + runsTable
	statements, err := fetch.Texts(ctx, in, `SELECT 'DROP INDEX "' || replace(l.name, '"', '""') || '"'
		FROM pragma_index_list('`+runsTable+`') AS l, pragma_index_xinfo(l.name) AS x WHERE x.name = 'small_run'`)
	statements = append(append(statements, alter+" DROP COLUMN small_run"), add...)
	return append(statements,
		alter+" ADD COLUMN moved BLOB NOT NULL DEFAULT x''",
		"UPDATE "+runsTable+" SET moved = run, run = x''",
		alter+" DROP COLUMN run",
		alter+" RENAME COLUMN moved TO run",
		alter+" ADD COLUMN "+smallRun,
	), err
}

// guardSQLite cannot make a column NOT NULL, so it adds one that stands for it, and
// whose name tells a program that leaves it out what to do.
var guardSQLite = []string{
	"ALTER TABLE " + runsTable + " ADD COLUMN upgrade_listruns_to_write AS (labels) NOT NULL",
	"CREATE TRIGGER " + runsTable + "_deleted AFTER DELETE ON " + runsTable + ` BEGIN
	DELETE FROM ` + labelsTable + ` WHERE run_tenant = old.tenant AND run_created_at = old.created_at AND run_id = old.id
		AND label IN (SELECT value FROM json_each('[' || replace(json_quote(trim(old.labels)), ' ', '","') || ']'));
	INSERT INTO ` + changesTable + ` VALUES (old.tenant, old.created_at, old.workflow_id, old.status, old.error, -1)
		ON CONFLICT DO UPDATE SET n = n - 1;
END`,
}
