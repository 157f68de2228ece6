package sqlstore

import (
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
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

// createRuns keeps each run as the bytes of storage.Encode. The other columns
// only find it; created_at is in Unix nanoseconds.
func createRuns(c Config) []string {
	f := c.flavor()
	statements := []string{"CREATE TABLE " + c.qualify(runsTable) + f.types.Replace(` (
	tenant      {key} NOT NULL,
	id          {key} NOT NULL,
	created_at  {int} NOT NULL,
	workflow_id {key} NOT NULL,
	status      {key} NOT NULL,
	run         {bytes} NOT NULL,`+f.runColumns+`
	PRIMARY KEY (tenant, id)
)`)}
	statements = append(statements, f.tuneRuns(c)...)
	for _, x := range runIndexes(c) {
		statements = append(statements, x.create(c))
	}
	return statements
}

// runIndexes returns the indexes of the lists of runs.
func runIndexes(c Config) []bundledIndex {
	all := []bundledIndex{
		{by: "time"},
		{by: "workflow", keys: []string{"workflow_id"}},
		{by: "status", keys: []string{"status"}},
		{by: "workflow_status", keys: []string{"workflow_id", "status"}},
	}
	for i := range all {
		x := &all[i]
		x.table, x.columns = runsTable, c.columns(slices.Concat([]string{"tenant"}, x.keys, []string{"created_at", "id"}), "created_at")
		x.columns[0].Collation = c.flavor().ownerCollation
		c.flavor().tuneIndex(x)
	}
	return all
}

// A bundledIndex is an index that the bundled schema must have.
type bundledIndex struct {
	table, by string   // its name is table_by_by
	keys      []string // the columns that a list of runs pins, besides the tenant
	columns   []dialect.IndexColumn
	predicate string // as the catalogue prints it
}

// columns returns bytewise columns of an index as the catalogue describes them.
// All but one hold text.
func (c Config) columns(names []string, number string) (columns []dialect.IndexColumn) {
	for _, name := range names {
		collation := c.flavor().textCollation
		if name == number {
			collation = c.flavor().otherCollation
		}
		columns = append(columns, dialect.IndexColumn{Name: name, Collation: collation})
	}
	return columns
}

func (x bundledIndex) name() string { return x.table + "_by_" + x.by }

func (x bundledIndex) create(c Config) string {
	return "CREATE INDEX " + x.name() + " ON " + c.qualify(x.table) + " " + x.definition(c)
}

func (x bundledIndex) definition(c Config) string {
	var columns []string
	for _, column := range x.columns {
		if column.Collation == c.flavor().ownerCollation {
			column.Name = c.flavor().owner(column.Name)
		}
		columns = append(columns, column.Name)
	}
	definition := "(" + strings.Join(columns, ", ") + ")"
	if x.predicate != "" {
		definition += " WHERE " + x.predicate
	}
	return definition
}
