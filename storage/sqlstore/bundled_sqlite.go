package sqlstore

import (
	"context"
	"strings"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
)

// On SQLite, the index of the unfiltered list also holds a copy of each small
// run. A page is then a few consecutive blocks of the file and not a look-up for
// each row, which takes less than half the time. A table clustered in that order
// would need no copy, but is slow under filters and with large runs.
var bundledSQLite = flavor{
	types:          strings.NewReplacer("{key}", "TEXT", "{int}", "INTEGER", "{bytes}", "BLOB", "{serial}", "INTEGER PRIMARY KEY"),
	ownerCollation: "BINARY", textCollation: "BINARY", otherCollation: "BINARY",

	// The size takes effect only if this connection is the first to write.
	settings:       []string{"PRAGMA page_size = 16384", "PRAGMA journal_mode = WAL"},
	beginMigration: func(context.Context, conn.Session, Config) ([]string, error) { return nil, nil },
	countTables: func(_ Config, name string) (string, []any) {
		return "SELECT count(*) FROM sqlite_master WHERE name = ?", []any{name}
	},

	runColumns: "\n\tsmall_run   BLOB AS (CASE WHEN length(run) <= 2048 THEN run END) VIRTUAL,",
	tuneRuns:   func(Config) []string { return nil },
	tuneIndex: func(x *bundledIndex) {
		if len(x.keys) == 0 {
			x.columns = append(x.columns, dialect.IndexColumn{Name: "small_run", Collation: "BINARY"})
		}
	},
	tuneList: func(query *keyset.Query, q storage.Query) {
		if q.Filter.Fields() == 0 {
			query.Columns[0] = "coalesce(small_run, run)"
		} else if len(query.Branches) > 1 {
			// Each step of a merge keeps copies of a row, so the runs are fetched after it.
			query.Columns[0], query.Merged = "rowid", "(SELECT run FROM "+runsTable+" WHERE rowid = c0)"
		}
	},

	forUpdate: "", // its transactions are serializable
	chunk:     1,  // it has no round trips to save, and gains from one statement that is compiled once
}
