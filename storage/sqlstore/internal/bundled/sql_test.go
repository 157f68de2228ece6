package bundled

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/tenant"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

// A recorder is a driver that writes statements down. Its tables are empty.
type recorder struct {
	opened bool // until then, it gives one answer to every question
	log    strings.Builder
}

func (r *recorder) Connect(context.Context) (driver.Conn, error)                 { return r, nil }
func (r *recorder) Driver() driver.Driver                                        { return nil }
func (r *recorder) Prepare(query string) (driver.Stmt, error)                    { return statement{r, query}, nil }
func (r *recorder) Begin() (driver.Tx, error)                                    { return r, nil }
func (r *recorder) BeginTx(context.Context, driver.TxOptions) (driver.Tx, error) { return r, nil }
func (r *recorder) Commit() error                                                { return nil }
func (r *recorder) Rollback() error                                              { return nil }
func (r *recorder) Close() error                                                 { return nil }

type statement struct {
	recorder *recorder
	query    string
}

var (
	noSort  = regexp.MustCompile(`(, NULL::char\(\d+\))+`)
	clauses = regexp.MustCompile(` (FROM|WHERE|ORDER BY|UNION ALL|VALUES|ON CONFLICT|CROSS JOIN|RETURNING) `)
)

func (s statement) record(args []driver.Value) {
	text := noSort.ReplaceAllString(strings.Join(strings.Fields(s.query), " "), ", <no sort>")
	fmt.Fprintf(&s.recorder.log, "%s;\n", clauses.ReplaceAllString(text, "\n  $1 "))
	for i, arg := range args {
		if _, isBytes := arg.([]byte); isBytes {
			args[i] = "<bytes>"
		}
	}
	if len(args) > 0 {
		fmt.Fprintf(&s.recorder.log, "  -- %s\n", strings.ReplaceAll(fmt.Sprintf("%#v", args), "[]driver.Value", ""))
	}
}

func (s statement) Close() error  { return nil }
func (s statement) NumInput() int { return -1 }

func (s statement) Exec(args []driver.Value) (driver.Result, error) {
	s.record(args)
	return driver.RowsAffected(1), nil
}

func (s statement) Query(args []driver.Value) (driver.Rows, error) {
	s.record(args)
	switch {
	case s.recorder.opened:
		return &answer{}, nil
	case strings.Contains(s.query, "version"):
		return &answer{"16.0"}, nil
	}
	return &answer{"1"}, nil
}

// An answer is one value, or none.
type answer struct{ value driver.Value }

func (a *answer) Columns() []string { return []string{"value"} }
func (a *answer) Close() error      { return nil }

func (a *answer) Next(dest []driver.Value) error {
	if a.value == nil {
		return io.EOF
	}
	dest[0], a.value = a.value, nil
	return nil
}

// TestStatements keeps the SQL that each database gets where a reviewer can read it.
// The tests in integration/bundled run it.
func TestStatements(t *testing.T) {
	for name, of := range map[string]dialect.Dialect{"sqlite": dialect.SQLite, "postgres": dialect.PostgreSQL} {
		t.Run(name, func(t *testing.T) {
			r := new(recorder)
			pool := sql.OpenDB(r)
			pool.SetMaxOpenConns(1)
			defer pool.Close()
			db, err := conn.Open(t.Context(), pool, of)
			require.NoError(t, err)
			r.opened = true
			r.log.Reset()
			for _, c := range requests(t.Context(), New(db, "")) {
				fmt.Fprintf(&r.log, "\n-- %s\n", c.name)
				require.NoError(t, c.do(), c.name)
			}
			file := "testdata/" + name + ".sql"
			if *update {
				require.NoError(t, os.WriteFile(file, []byte(r.log.String()), 0o600))
			}
			want, err := os.ReadFile(file)
			require.NoError(t, err)
			assert.Equal(t, string(want), r.log.String(), "if the change is meant, run the test with -update")
		})
	}
}

type request struct {
	name string
	do   func() error
}

func requests(ctx context.Context, t *Tables) []request {
	noon := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	run := storage.Run{
		ID: tenant.RunID{Tenant: "acme", Opaque: "run-000000000001"}, CreatedAt: noon, TieKey: "0007",
		WorkflowID: "build", WorkflowName: "Nightly build", Status: filter.Running, Owner: storage.Owner{Subject: storage.LegacySubject()},
	}
	branch := filter.Label{Name: "branch", Values: []string{"main"}}
	failed := filter.Filter{Statuses: filter.Statuses(filter.Failed)}
	list := func(q storage.Query) func() error {
		q.Tenant, q.Limit = "acme", 21
		return func() error { return t.List(ctx, &q, nil) }
	}
	count := func(q storage.Query, tally storage.Tally) func() error {
		q.Tenant = "acme"
		return func() error { return t.Tally(ctx, &q, &tally) }
	}
	write := func(fn func(*Writer) error) func() error {
		return func() error {
			return t.db.Setup(ctx, func(in conn.Session) error { return fn(&Writer{tables: t, in: in, impatient: t.flavor.server}) })
		}
	}
	return []request{
		{"The first page", list(storage.Query{})},
		{"A later page of a workflow in two statuses", list(storage.Query{
			Filter: filter.Filter{WorkflowID: "build", Statuses: filter.Statuses(filter.Running, filter.Failed)}, After: new(run.Position()),
		})},
		{"By finish time, oldest first", list(storage.Query{ByFinish: true, Ascending: true, Terms: filter.Terms{filter.Finished{Since: noon}}})},
		{"A label and a status: which is narrower, and then its runs", list(storage.Query{Filter: failed, Terms: filter.Terms{branch}})},
		{"A workflow's name", list(storage.Query{Terms: filter.Terms{filter.Workflows{Names: []string{"deploy"}}}})},
		{"A search", list(storage.Query{Terms: filter.Terms{filter.Text("oom")}})},
		{"An expression", list(storage.Query{Terms: filter.Terms{filter.Or{
			filter.Test{Field: filter.FieldWorkflow, Op: filter.Prefix, Value: "dep"},
			filter.And{filter.Not{Expr: filter.Is("branch", "main")}, filter.Test{Field: filter.FieldMessage, Op: filter.Suffix, Value: "OOM"}},
		}}})},
		{"A whole id", list(storage.Query{Terms: filter.Terms{filter.ID(run.ID.Opaque)}})},
		{"Counts by status and by a label", count(storage.Query{}, storage.Tally{Labels: []string{"branch"}})},
		{"Counts by workflow under a label", count(storage.Query{Terms: filter.Terms{branch}}, storage.Tally{ByWorkflow: true})},
		{"Counts by status and day under a rare label", count(storage.Query{Terms: filter.Terms{branch}}, storage.Tally{Edges: []time.Time{noon, noon.AddDate(0, 0, 1)}})},
		{"Counts without child runs", count(storage.Query{Terms: filter.Terms{filter.Label{Name: "parent", None: true}}}, storage.Tally{})},
		{"Put", write(func(w *Writer) error {
			batch, err := stored.Runs([]storage.Run{run})
			if err != nil {
				return err
			}
			return w.Put(ctx, batch)
		})},
		{"Delete", write(func(w *Writer) error { return w.Delete(ctx, run.ID) })},
		{"A fold: take changes, read the runs of a leaf that splits, and save nodes", write(func(w *Writer) error {
			counts := t.tree(w.in, "acme")
			_, _, taking := counts.take(ctx, newDueFold("acme", foldBatch))
			_, reading := counts.Settled(ctx, rollup.Span{First: 0, Last: 999})
			saving := counts.Save(ctx, []rollup.Span{{First: 5, Last: 6}}, []rollup.Node{{Statuses: []byte{0}, Workflows: []byte{}}})
			return errors.Join(taking, reading, saving)
		})},
	}
}
