package sqlstore

import (
	"cmp"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
)

const (
	runsTable       = "listruns_runs"
	labelsTable     = "listruns_labels"
	countsTable     = "listruns_counts"
	changesTable    = "listruns_changes"
	admissionsTable = "listruns_admissions"
	auditTable      = "listruns_audit"
	migrationsTable = "listruns_migrations"
)

// createRuns keeps each run as the bytes of storage.Encode. The other columns
// only find it; created_at is in Unix nanoseconds.
func createRuns(c Config) []string {
	f := c.flavor()
	return []string{"CREATE TABLE " + c.qualify(runsTable) + f.types.Replace(` (
	tenant      {key} NOT NULL,
	id          {key} NOT NULL,
	created_at  {int} NOT NULL,
	workflow_id {key} NOT NULL,
	status      {key} NOT NULL,
	run         {bytes} NOT NULL,`+f.runColumns+`
	PRIMARY KEY (tenant, id)
)`)}
}

// derivedColumns are those that version 3 adds to a run. Package runs derives them
// from its bytes. The small ones come first, since SQLite reads a row from its start.
var derivedColumns = []string{
	"error {key}",       // the key of that label, or empty
	"finished_at {key}", // sorts as completedAt does
	"labels {key}",      // the keys of all its labels
	"words {bytes}",     // the text that a search looks in, if it is short

	// These are NULL but for a large run; see package cut.
	"sizes {bytes}", "head_lacks {int}", "body_lacks {int}", "head {bytes}", "body {bytes}", "long_words {bytes}",
}

// createSideTables keeps what finds and counts runs without reading them: a row for
// each label of each run, and the nodes and pending changes of package rollup.
func createSideTables(c Config) []string {
	f := c.flavor()
	return []string{
		"CREATE TABLE " + c.qualify(labelsTable) + f.types.Replace(` (
	run_tenant     {key} NOT NULL,
	label          {key} NOT NULL,
	run_created_at {int} NOT NULL,
	run_id         {key} NOT NULL,`+f.labelColumns+`
	PRIMARY KEY (run_tenant, label, run_created_at, run_id)
){clustered}`),
		"CREATE TABLE " + c.qualify(countsTable) + f.types.Replace(` (
	tenant    {key} NOT NULL,
	node      {int} NOT NULL,
	statuses  {bytes} NOT NULL,
	workflows {bytes} NOT NULL,
	PRIMARY KEY (tenant, node)
)`),
		"CREATE TABLE " + c.qualify(changesTable) + f.types.Replace(` (
	tenant      {key} NOT NULL,
	created_at  {int} NOT NULL,
	workflow_id {key} NOT NULL,
	status      {key} NOT NULL,
	error       {key} NOT NULL,
	n           {int} NOT NULL`+f.changesKey+`
){clustered}`),
	}
}

// runIndexes returns the indexes of the table of runs.
func runIndexes(c Config) (all []bundledIndex) {
	for _, keys := range slices.Concat(stored.Indexes[:], c.flavor().moreIndexes) {
		if keys == filter.ByLabel {
			continue // that is a table
		}
		var by []string
		x, columns := bundledIndex{table: runsTable, keys: keys}, []string{"tenant"}
		if keys&filter.ByWorkflow != 0 {
			by, columns = append(by, "workflow"), append(columns, "workflow_id")
		}
		if keys&filter.ByStatus != 0 {
			by, columns = append(by, "status"), append(columns, "status")
		}
		switch columns = append(columns, "created_at", "id"); keys {
		case 0:
			by = []string{"time"}
		case filter.ByText:
			by = []string{"text"}
		case filter.ByFinished:
			by, columns[1], x.predicate = []string{"finish"}, "finished_at", "(finished_at IS NOT NULL)"
		}
		x.by, x.columns = strings.Join(by, "_"), c.columns(append(columns, c.flavor().carried[keys]...), "created_at", "words")
		x.columns[0].Collation = c.flavor().ownerCollation
		if c.flavor().tagsIndexes {
			x.predicate = cmp.Or(x.predicate, "(id <> 'by "+x.by+"'::text)")
		}
		all = append(all, x)
	}
	return all
}

// A bundledIndex is an index that the bundled schema must have.
type bundledIndex struct {
	table, by string        // its name is table_by_by
	keys      filter.Fields // of one of runs
	columns   []catalog.IndexColumn
	predicate string // as the catalogue prints it
}

// columns returns bytewise columns of an index as the catalogue describes them.
// All hold text, but for the others.
func (c Config) columns(names []string, others ...string) (columns []catalog.IndexColumn) {
	for _, name := range names {
		collation := c.flavor().textCollation
		if slices.Contains(others, name) {
			collation = c.flavor().otherCollation
		}
		columns = append(columns, catalog.IndexColumn{Name: name, Collation: collation})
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

// is reports whether an index has x's definition. In place of a predicate, SQLite
// gives the whole statement.
func (x bundledIndex) is(have catalog.Index) bool {
	return (have.Predicate == x.predicate || strings.HasSuffix(have.Predicate, " WHERE "+x.predicate)) && slices.Equal(have.Columns, x.columns)
}
