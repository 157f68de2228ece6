package schema

import (
	"context"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// A definition is an index that the schema must have, under any name.
type definition struct {
	table, by string // its name is table_by_by
	columns   string // separated by ", "
	predicate string // as the catalogue prints it

	// serves holds the keys of the lists of runs that it serves, as in stored.Indexes.
	// [filter.ByText] stands for the thinnest index by time, which holds the column words.
	serves []filter.Fields
}

// Columns after sort_key let an index answer without the table.
//
// On SQLite, the index by time holds a copy of each small run. An unfiltered page is then a few
// consecutive blocks of the file and not a look-up for each row, which takes less than half
// the time. The index by text has the same order, and all that a filter tests or a count needs.
var sqliteRuns = []definition{
	{Runs, "time", "tenant, created_at, sort_key, small_run", "", []filter.Fields{0}},
	{Runs, "text", "tenant, created_at, sort_key, words, workflow_id, status, error, workflow_name, labels, finished_at, duration", "", []filter.Fields{filter.ByText}},
	{Runs, "workflow", "tenant, workflow_id, created_at, sort_key", "", []filter.Fields{filter.ByWorkflow}},
	{
		Runs, "status", "tenant, status, created_at, sort_key, workflow_id, error, workflow_name, labels, finished_at, duration, headline",
		"", []filter.Fields{filter.ByStatus},
	},
	{Runs, "workflow_status", "tenant, workflow_id, status, created_at, sort_key, headline", "", []filter.Fields{filter.ByWorkflow | filter.ByStatus}},
	{Runs, "finish", "tenant, finished_at, sort_key, workflow_id, status", "(finished_at IS NOT NULL)", []filter.Fields{filter.ByFinished}},
	{table: Counts, by: "node", columns: "tenant, node, statuses"}, // in the table, each node takes up to a block
}

var sqliteHistory = []definition{
	{table: admissions, by: "workflow", columns: "project_id, package_name, workflow_id, admitted_at_ms, run_id"},
	{table: audit, by: "project", columns: "project_id, seq"},
}

// PostgreSQL has no hints, and with stale statistics or a generic plan it takes whichever
// index is smallest and filters or sorts the whole tenant. So each query is written such that
// only its own index can serve it. Each index has a predicate, true of every run, that only
// its query states; and the tenant is compared under POSIX, which is as bytewise as the
// primary key's C but does not match it.
//
// An entry may have 2,704 bytes, which leaves no room for workflow_name or labels.
var postgresRuns = []definition{
	{Runs, "time", `tenant COLLATE "POSIX", created_at, sort_key, words, duration`, "(id <> 'by time'::text)", []filter.Fields{0, filter.ByText}},
	{Runs, "workflow", `tenant COLLATE "POSIX", workflow_id, created_at, sort_key`, "(id <> 'by workflow'::text)", []filter.Fields{filter.ByWorkflow}},
	{Runs, "status", `tenant COLLATE "POSIX", status, created_at, sort_key, duration, headline`, "(id <> 'by status'::text)", []filter.Fields{filter.ByStatus}},
	{
		Runs, "workflow_status", `tenant COLLATE "POSIX", workflow_id, status, created_at, sort_key, headline`,
		"(id <> 'by workflow_status'::text)", []filter.Fields{filter.ByWorkflow | filter.ByStatus},
	},
	{Runs, "finish", `tenant COLLATE "POSIX", finished_at, sort_key, status`, "(finished_at IS NOT NULL)", []filter.Fields{filter.ByFinished}},
	{table: Changes, by: "tenant", columns: "tenant, noted_at"},
	{table: Changes, by: "time", columns: `tenant COLLATE "POSIX", created_at`},
}

var postgresHistory = []definition{
	{table: admissions, by: "workflow", columns: `project_id COLLATE "POSIX", package_name, workflow_id, admitted_at_ms, run_id`},
	{table: audit, by: "project", columns: "project_id, seq"},
}

// auditByTime lets a host delete old records without reading the whole log. No list needs it.
var auditByTime = definition{table: audit, by: "time", columns: "occurred_at_ms"}

func (s Schema) definitions() (runs, history []definition) {
	if s.IsSQLite() {
		return sqliteRuns, sqliteHistory
	}
	return postgresRuns, postgresHistory
}

// An Index says how to read the runs through one.
type Index struct {
	From      string // the table, with any hint
	Tenant    string // its first column
	Predicate string // that a query must state, if any
	HasRuns   bool   // it holds a copy of each small run, as small_run
}

// Indexes are those of the runs by their keys, as in stored.Indexes. The one with
// [filter.ByText] is ordered like the one without keys, and holds the column words.
type Indexes map[filter.Fields]Index

// DefaultIndexes returns the indexes of the runs as a migration names them.
func (s Schema) DefaultIndexes() Indexes {
	runs, _ := s.definitions()
	table := catalog.Table{Schema: s.Name, Name: Runs, Dialect: s.Dialect}
	sources := make([]string, len(runs))
	for i, x := range runs {
		sources[i] = table.From(x.name())
	}
	return indexesOf(runs, sources)
}

// RunIndexes finds the indexes of the runs. If some are missing, the error is a
// [*catalog.Missing].
func (s Schema) RunIndexes(ctx context.Context, in conn.Session) (Indexes, error) {
	runs, _ := s.definitions()
	sources, missing, err := s.find(ctx, in, runs, true)
	if err != nil {
		return nil, err
	}
	return indexesOf(runs, sources), missing.Err()
}

func indexesOf(definitions []definition, sources []string) Indexes {
	indexes := Indexes{}
	for i, x := range definitions {
		tenant, _, _ := strings.Cut(x.columns, ", ")
		for _, keys := range x.serves {
			indexes[keys] = Index{From: sources[i], Tenant: tenant, Predicate: x.predicate, HasRuns: strings.Contains(x.columns, "small_run")}
		}
	}
	return indexes
}

// AdmissionsSource checks the history's indexes as RunIndexes does, and returns the table
// of admissions for FROM, with any hint.
func (s Schema) AdmissionsSource(ctx context.Context, in conn.Session) (string, error) {
	_, history := s.definitions()
	sources, missing, err := s.find(ctx, in, history, true)
	if err != nil {
		return "", err
	}
	return sources[0], missing.Err()
}

// CreateIndexes creates those that are missing, and replaces those that are wrong.
func (m *Migration) CreateIndexes(ctx context.Context, progress func(done, total int)) error {
	runs, history := m.schema.definitions()
	wanted := slices.Concat(runs, history, []definition{auditByTime})
	_, missing, err := m.schema.find(ctx, m.in, wanted, false)
	if err != nil {
		return err
	}
	for i, statement := range missing.Statements {
		progress(i, len(missing.Statements))
		if err := execAll(ctx, m.in, statement); err != nil {
			return err
		}
	}
	return nil
}

// find returns, for each index that is wanted, its table for FROM with a hint. online says
// that the statements for the missing ones are to run outside a transaction.
func (s Schema) find(ctx context.Context, in conn.Session, wanted []definition, online bool) (sources []string, missing catalog.Missing, err error) {
	sources = make([]string, len(wanted))
	var table *catalog.Table
	for i, x := range wanted {
		if table == nil || table.Name != x.table {
			table, err = catalog.Read(ctx, in, s.Dialect, dialect.Table{Schema: s.Name, Name: x.table})
			if err != nil {
				return nil, missing, err
			}
			if !online {
				table.Online = ""
			}
		}
		problem := " is missing"
		if slices.ContainsFunc(table.Indexes, func(have catalog.Index) bool { return have.Name == x.name() }) {
			problem = " is invalid or has another definition"
		}
		found := missing.Find(table, catalog.Want{
			Problem: "index " + x.name() + problem, Suffix: "_by_" + x.by, Definition: x.sql(), Own: true, Fits: x.is,
		})
		if found != nil {
			sources[i] = table.From(found.Name)
		}
	}
	return sources, missing, nil
}

func (x definition) name() string { return x.table + "_by_" + x.by }

// sql returns what follows the table in CREATE INDEX.
func (x definition) sql() string {
	if x.predicate == "" {
		return "(" + x.columns + ")"
	}
	return "(" + x.columns + ") WHERE " + x.predicate
}

// is reports whether an index has x's definition.
func (x definition) is(have catalog.Index) bool {
	var columns []string
	for _, c := range have.Columns {
		switch {
		case c.Descending:
			return false
		case c.Collation == "" || c.Collation == "C" || c.Collation == "BINARY": // the column's own
			columns = append(columns, c.Name)
		default:
			columns = append(columns, c.Name+` COLLATE "`+c.Collation+`"`)
		}
	}
	// In place of a predicate, SQLite gives the whole statement.
	samePredicate := have.Predicate == x.predicate || strings.HasSuffix(have.Predicate, " WHERE "+x.predicate)
	return samePredicate && strings.Join(columns, ", ") == x.columns
}
