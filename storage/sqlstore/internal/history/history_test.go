package history

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

// A database is what the tests need to know to make up its catalogue.
type database struct {
	name      string
	dialect   dialect.Dialect
	flavor    *Flavor
	collation string // a bytewise one
}

var (
	sqlite   = database{"sqlite", dialect.SQLite, SQLite, "BINARY"}
	postgres = database{"postgres", dialect.PostgreSQL, PostgreSQL, "C"}
)

// table returns one with columns such as "id text", and an index of the first few.
func (d database) table(name string, indexed int, columns ...string) *catalog.Table {
	table := &catalog.Table{Name: name, Dialect: d.dialect}
	index := catalog.Index{Name: name + "_index", Usable: true}
	for i, definition := range columns {
		name, typ, _ := strings.Cut(definition, " ")
		column := d.dialect.Describe("", strings.Replace(typ, "bigint", "int8", 1))
		column.Name, column.Dialect = name, d.dialect
		if typ == "text" {
			column.Collation, column.Exact, column.Bytewise = d.collation, true, d == postgres
		}
		table.Columns = append(table.Columns, column)
		if i < indexed {
			index.Columns = append(index.Columns, catalog.IndexColumn{Name: name, Collation: column.Collation})
		}
	}
	if indexed > 0 {
		table.Indexes = []catalog.Index{index}
	}
	return table
}

func (d database) admissions(runIDType string) *catalog.Table {
	return d.table("admitted", 5, "project_id bigint", "package_name text", "workflow_id text", "admitted_at_ms bigint",
		"run_id "+runIDType, "version bigint", "step_count bigint")
}

func (d database) runs(idType string) *catalog.Table {
	return d.table("runs", 1, "id "+idType, "project_id bigint", "state text", "version bigint", "event_sequence bigint",
		"queued_at_ms bigint", "started_at_ms bigint", "finished_at_ms bigint")
}

func mapping() Mapping {
	return Mapping{Status: "lower(runs.state)", CancelRequestedAtMs: "NULL", CancelReason: "NULL"}
}

func (d database) source(t *testing.T, admissions, runs *catalog.Table) (*mappedSource, error) {
	m := mapping()
	columns, err := m.resolve(d.flavor, admissions, runs)
	require.NoError(t, err)
	return newMappedSource(d.flavor, columns)
}

func pageOf(projectID, afterRunID string) *storage.HistoryQuery {
	q := &storage.HistoryQuery{Target: storage.Target{ProjectID: projectID, PackageName: "reports", WorkflowID: "daily"}, Limit: 33}
	if afterRunID != "" {
		q.After = &storage.EntryPosition{AdmittedAtMs: 1000, RunID: afterRunID}
	}
	return q
}

func TestStatements(t *testing.T) {
	clauses := strings.NewReplacer(" FROM ", "\nFROM ", " CROSS ", "\nCROSS ", " WHERE ", "\nWHERE ", " ORDER ", "\nORDER ",
		" VALUES ", "\nVALUES ", " ON CONFLICT ", "\nON CONFLICT ")
	for _, d := range []database{sqlite, postgres} {
		var got strings.Builder
		show := func(title string) func(string, []any) {
			return func(text string, args []any) {
				fmt.Fprintf(&got, "-- %s\n%s;\n-- arguments: %v\n\n", title, clauses.Replace(text), args)
			}
		}
		tables := NewBundled(&conn.DB{Dialect: d.dialect}, d.flavor, "")
		bundled := bundledSource{tables: tables, from: tables.admissions}
		show("bundled: the first page")(bundled.page(pageOf("acme", "")))
		show("bundled: a later page")(bundled.page(pageOf("acme", "run-7")))
		show("bundled: record a read")(tables.insertAuditStatement(&storage.Audit{EventID: "e1", Reasons: []string{"role_grant"}}))
		show("bundled: read the log")(tables.readAuditsStatement("acme", 500))
		show("bundled: delete")(tables.byKeys("DELETE", "acme", "run-7"))

		mapped, err := d.source(t, d.admissions("text"), d.runs("text"))
		require.NoError(t, err)
		show("mapped: a later page")(mapped.page(pageOf("7", "run-7")))
		show("mapped: a project that no integer spells")(mapped.page(pageOf("07", "")))
		if d == postgres {
			mapped, err = d.source(t, d.admissions("uuid"), d.runs("uuid"))
			require.NoError(t, err)
			show("mapped: UUIDs, after an id that is none")(mapped.page(pageOf("7", "abc")))
			show("mapped: UUIDs, after an id above them all")(mapped.page(pageOf("7", "run-7")))
		}

		golden := "testdata/" + d.name + ".sql"
		if *update {
			require.NoError(t, os.WriteFile(golden, []byte(got.String()), 0o666))
		}
		want, err := os.ReadFile(golden)
		require.NoError(t, err)
		assert.Equal(t, strings.ReplaceAll(string(want), "\r\n", "\n"), got.String(), "run with -update to accept")
	}
}

func TestAMappingThatDoesNotFit(t *testing.T) {
	for want, change := range map[string]func(*Mapping){
		`PackageName is "pack", which is no column of admitted`:                       func(m *Mapping) { m.PackageName = "pack" },
		`RunsID is "run_id", which is no column of runs`:                              func(m *Mapping) { m.RunsID = "run_id" },
		`AdmittedAtMs: column run_id has the type "text", but must hold integers`:     func(m *Mapping) { m.AdmittedAtMs = "run_id" },
		`RunID: column version has the type "int8", but must hold text or UUIDs`:      func(m *Mapping) { m.RunID = "version" },
		`Version: column state has the type "text"; give an expression that makes an`: func(m *Mapping) { m.Version = "state" },
		`Status: there is no column status`:                                           func(m *Mapping) { m.Status = "" },
		`StepCount: an expression cannot have arguments`:                              func(m *Mapping) { m.StepCount = "$1" },
	} {
		m := mapping()
		change(&m)
		_, err := m.resolve(PostgreSQL, postgres.admissions("text"), postgres.runs("text"))
		assert.ErrorContains(t, err, "HistoryTables."+want)
	}
}

func TestEveryMissingIndexIsNamed(t *testing.T) {
	admissions, runs := sqlite.admissions("text"), sqlite.runs("text")
	admissions.Indexes = nil
	runs.Indexes[0].Predicate = "state <> 'done'"
	_, err := sqlite.source(t, admissions, runs)
	var missing *catalog.Missing
	require.ErrorAs(t, err, &missing)
	assert.Equal(t, []string{"no index fits the history in admitted", "no index of runs finds a run by its id"}, missing.Problems)
	assert.Len(t, missing.Statements, 2)
}

func TestCeilingUUID(t *testing.T) {
	for s, want := range map[string]string{
		"0":                                     "00000000-0000-0000-0000-000000000000",
		"abc":                                   "abc00000-0000-0000-0000-000000000000",
		"A":                                     "a0000000-0000-0000-0000-000000000000",
		"1g":                                    "20000000-0000-0000-0000-000000000000",
		"12345678.":                             "12345679-0000-0000-0000-000000000000",
		"12345678-9abc-def0-1234-56789abcdef0":  "12345678-9abc-def0-1234-56789abcdef0",
		"12345678-9abc-def0-1234-56789abcdeffx": "12345678-9abc-def0-1234-56789abcdf00",
		"ffffffff-ffff-ffff-ffff-ffffffffffff0": "",
		"run-7":                                 "",
	} {
		got, exists := ceilingUUID(s)
		assert.Equal(t, want, got, s)
		assert.Equal(t, want != "", exists, s)
	}
}

func TestOnlyIntegersAndNullAreScanned(t *testing.T) {
	var n integer
	require.NoError(t, n.Scan(int64(7)))
	assert.Equal(t, int64(7), n.required())
	assert.Equal(t, new(int64(7)), n.optional())

	require.NoError(t, n.Scan(nil))
	assert.Negative(t, n.required())
	assert.Nil(t, n.optional())

	for _, src := range []any{"7", []byte("7"), 7.0} {
		assert.ErrorContains(t, n.Scan(src), "not an integer")
	}
}
