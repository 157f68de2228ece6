package sqlstore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
)

const (
	runsTable       = "listruns_runs"
	admissionsTable = "listruns_admissions"
	auditTable      = "listruns_audit"
	migrationsTable = "listruns_migrations"
)

// migrations[i] returns the statements that take the schema to version i+1.
// What a released one returns never changes.
var migrations = []func(Config) []string{
	createRuns,
	createHistory,
}

// expand fills in the parts of a definition that differ between dialects.
func (c Config) expand(definition string) string {
	if c.Dialect == PostgreSQL {
		return strings.NewReplacer("{key}", `text COLLATE "C"`, "{int}", "bigint", "{bytes}", "bytea",
			"{serial}", "bigint GENERATED ALWAYS AS IDENTITY").Replace(definition)
	}
	return strings.NewReplacer("{key}", "TEXT", "{int}", "INTEGER", "{bytes}", "BLOB", "{serial}", "INTEGER PRIMARY KEY").Replace(definition)
}

// createRuns keeps each run as the bytes of storage.Encode. The other columns
// only find it; created_at is in Unix nanoseconds.
//
// On SQLite, the index of the unfiltered list also holds a copy of each small
// run. A page is then a few consecutive blocks of the file and not a look-up for
// each row, which takes less than half the time. A table clustered in that order
// would need no copy, but is slow under filters and with large runs.
func createRuns(c Config) []string {
	smallRun := ""
	if c.Dialect == SQLite {
		smallRun = "\n\tsmall_run   BLOB AS (CASE WHEN length(run) <= 2048 THEN run END) VIRTUAL,"
	}
	statements := []string{"CREATE TABLE " + c.qualify(runsTable) + c.expand(` (
	tenant      {key} NOT NULL,
	id          {key} NOT NULL,
	created_at  {int} NOT NULL,
	workflow_id {key} NOT NULL,
	status      {key} NOT NULL,
	run         {bytes} NOT NULL,`+smallRun+`
	PRIMARY KEY (tenant, id)
)`)}
	if c.Dialect == PostgreSQL {
		statements = append(statements, preferLZ4(c))
	}
	for _, x := range runIndexes(c) {
		statements = append(statements, x.create(c, ""))
	}
	return statements
}

// preferLZ4 has PostgreSQL compress large runs with LZ4, if it was built with
// that. They are then read and written almost twice as fast as by default.
func preferLZ4(c Config) string {
	block := "BEGIN ALTER TABLE " + c.qualify(runsTable) + " ALTER run SET COMPRESSION lz4; " +
		"EXCEPTION WHEN feature_not_supported THEN NULL; END"
	return "DO E'" + strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(block) + "'" // the schema's name could end a dollar quote
}

// A bundledIndex is an index that the bundled schema must have.
type bundledIndex struct {
	name, table string
	columns     []indexColumn
	predicate   string // as the catalogue prints it
}

// runIndexes returns the index for each combination of filter.Fields.
//
// PostgreSQL has no hints, and with stale statistics or a generic plan it takes
// whichever index is smallest and filters or sorts the whole tenant. So each
// query is written such that only its own index can serve it. Each index has a
// predicate, true of every run, that only its query states; and the tenant is
// compared under POSIX, which is as bytewise as the primary key's C but does not
// match it.
func runIndexes(c Config) (all [4]bundledIndex) {
	for fields, shape := range [...]struct {
		name    string
		columns []string
	}{
		0:                                   {"time", nil},
		filter.ByWorkflow:                   {"workflow", []string{"workflow_id"}},
		filter.ByStatus:                     {"status", []string{"status"}},
		filter.ByWorkflow | filter.ByStatus: {"workflow_status", []string{"workflow_id", "status"}},
	} {
		x := bundledIndex{name: runsTable + "_by_" + shape.name, table: runsTable}
		for _, name := range slices.Concat([]string{"tenant"}, shape.columns, []string{"created_at", "id"}) {
			x.columns = append(x.columns, c.column(name, name != "created_at"))
		}
		if c.Dialect == PostgreSQL {
			x.columns[0].collation = "POSIX"
			x.predicate = "(id <> 'by " + shape.name + "'::text)"
		} else if fields == 0 {
			x.columns = append(x.columns, c.column("small_run", false))
		}
		all[fields] = x
	}
	return all
}

// column returns a bytewise column of an index as the catalogue describes it.
func (c Config) column(name string, isText bool) indexColumn {
	switch {
	case c.Dialect == SQLite:
		return indexColumn{name: name, collation: "BINARY"}
	case isText:
		return indexColumn{name: name, collation: "C"}
	}
	return indexColumn{name: name}
}

// create returns the statement that creates x; how is empty or "CONCURRENTLY ".
func (x *bundledIndex) create(c Config, how string) string {
	var columns []string
	for _, column := range x.columns {
		if column.collation == "POSIX" {
			column.name += ` COLLATE "POSIX"`
		}
		columns = append(columns, column.name)
	}
	statement := fmt.Sprintf("CREATE INDEX %s%s ON %s (%s)", how, x.name, c.qualify(x.table), strings.Join(columns, ", "))
	if x.predicate != "" {
		statement += " WHERE " + x.predicate
	}
	return statement
}
