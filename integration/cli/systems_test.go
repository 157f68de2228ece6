package cli_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/codec"
)

// A system is the table of runs of a real job or workflow system.
type system struct {
	name    string
	backend dbtest.Backend
	table   string
	schema  []string
	states  []state
	insert  func(r *row) string // it may correct what r expects
	flags   []string
	labels  map[string]string // a value that every run has
}

// A state is a stored status, what it means, and how far such a run has come.
type state struct {
	stored            string
	status            filter.Status
	started, finished bool
}

func queued(stored string) state                     { return state{stored, filter.Pending, false, false} }
func running(stored string) state                    { return state{stored, filter.Running, true, false} }
func over(stored string, status filter.Status) state { return state{stored, status, true, true} }

// A row is a run as it is stored, and as it should be listed.
type row struct {
	state
	n, flow                int // flow is 1 to 3
	id, tenant, workflow   string
	createdAt, start, stop time.Time
	message                string
}

var flows = []string{"", "nightly report", "Выгрузка", "deploy"}

// rows are mostly in the first state. Their ids are not in the order of their times.
func (s system) rows() (rows []row) {
	for n := 1; n <= 120; n++ {
		r := row{state: s.states[0], n: n, flow: 1 + n%3, id: codec.IntegerID().Encode(fmt.Sprint(n)), tenant: "default"}
		if r.workflow = flows[r.flow]; n%2 == 1 {
			r.state = s.states[n/2%len(s.states)]
		}
		r.createdAt = time.Date(2026, 3, 1, 0, 7*(n^1), 0, 0, time.UTC)
		if r.started {
			r.start = r.createdAt.Add(5 * time.Second)
		}
		if r.finished {
			r.stop = r.createdAt.Add(time.Minute)
		}
		rows = append(rows, r)
	}
	return rows
}

// fails gives a failed run a message, and returns it in a format, or else none.
func (r *row) fails(format, none string) string {
	if r.status != filter.Failed {
		return none
	}
	r.message = fmt.Sprint("no answer from 東京 ", r.n)
	return fmt.Sprintf(format, r.message)
}

func (r *row) useUUID() string {
	r.id = fmt.Sprintf("%08x-0000-4000-8000-000000000000", uint32(r.n)*2654435761)
	return r.id
}

func stamp(t time.Time, layout string) string {
	if t.IsZero() {
		return "NULL"
	}
	return "'" + t.Format(layout) + "'"
}

func unix(t time.Time) int64 { return max(t.Unix(), 0) }

const micros = "2006-01-02 15:04:05.000000"

// line is all that is compared of a run.
func line(id, workflow string, status filter.Status, created, finished time.Time, message string) string {
	return fmt.Sprintf("%s %s %s %s %s %s", id, workflow, status, created.Format(time.RFC3339), finished.Format(time.RFC3339), message)
}

// opener lists each mapping that map printed. Its arguments are a name, a driver, a DSN and a tenant for each.
const opener = `package main

import (
	"context"
	"database/sql"
	"fmt"
	"os"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

var mappings = map[string]func() sqlstore.Table{%s}

func main() {
	for args := os.Args[1:]; len(args) > 0; args = args[4:] {
		db, _ := sql.Open(args[1], args[2])
		store, err := sqlstore.OpenTable(context.Background(), db, mappings[args[0]]())
		if err != nil {
			panic(err)
		}
		n, err := store.Verify(context.Background(), tenant.ID(args[3]), func(e *sqlstore.RowError) { fmt.Println(e) })
		fmt.Println(args[0], n, err)
	}
}
`

func TestSystems(t *testing.T) {
	dir := t.TempDir()
	var files, args []string
	var entries, verified string
	for _, s := range systems {
		var db database
		t.Run(s.name, func(sub *testing.T) {
			db = newDatabase(outliving{sub, t}, s.backend, s.schema...)
			tenant, want := s.fill(sub, db)
			flags := append([]string{"--db", db.url, "--table", s.table}, s.flags...)
			assert.Regexp(sub, `first.*\n +`+s.table+` `, listruns(sub, "map", "--db", db.url).Stdout)

			mapped := listruns(sub, append([]string{"map"}, flags...)...)
			require.Zero(sub, mapped.Exit, mapped.Stderr)
			sub.Log(mapped.Stdout)
			files = append(files, write(sub, dir, s.name+".go", strings.Replace(mapped.Stdout, "func Mapping(", "func "+s.name+"(", 1)))
			args = append(args, s.name, s.backend.Driver, db.dsn, tenant)
			entries, verified = entries+fmt.Sprintf("%q: %[1]s,", s.name), verified+fmt.Sprintln(s.name, len(want), nil)

			s.checkPeek(sub, startPeek(sub, flags...), tenant, want)
		})
	}
	files = append(files, write(t, dir, "main.go", fmt.Sprintf(opener, entries)))
	out, err := exec.CommandContext(t.Context(), "go", slices.Concat([]string{"run"}, files, args)...).CombinedOutput()
	require.NoError(t, err, string(out))
	assert.Equal(t, verified, string(out))
}

// outliving is a subtest whose databases last as long as its parent.
type outliving struct {
	testing.TB
	parent *testing.T
}

func (o outliving) Cleanup(f func()) { o.parent.Cleanup(f) }
func (o outliving) TempDir() string  { return o.parent.TempDir() }

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// fill stores the rows, and returns those of one tenant, newest first.
func (s system) fill(t *testing.T, db database) (tenant string, want []row) {
	for _, r := range s.rows() {
		for statement := range strings.SplitSeq(s.insert(&r), ";") {
			dbtest.Exec(t, db.DB, statement)
		}
		if tenant = cmp.Or(tenant, r.tenant); r.tenant == tenant && r.id != "" {
			want = append(want, r)
		}
	}
	slices.SortFunc(want, func(a, b row) int { return b.createdAt.Compare(a.createdAt) })
	return tenant, want
}

func (s system) checkPeek(t *testing.T, p *peek, tenant string, rows []row) {
	for _, c := range []struct {
		term filter.Term
		keep func(row) bool
	}{
		{filter.AllStatuses, func(row) bool { return true }},
		{filter.Statuses(filter.Failed, filter.Pending), func(r row) bool { return r.status == filter.Failed || r.status == filter.Pending }},
		{filter.Workflows{Names: []string{rows[0].workflow}}, func(r row) bool { return r.workflow == rows[0].workflow }},
	} {
		var want, got []string
		for _, r := range rows {
			if c.keep(r) {
				want = append(want, line(r.id, r.workflow, r.status, r.createdAt, r.stop, r.message))
			}
		}
		for _, r := range p.runs(t, tenant, runlist.Request{Limit: 25, Terms: filter.Terms{c.term}}) {
			var message string
			if r.Error != nil {
				message = r.Error.Message
			}
			got = append(got, line(r.ID.Opaque, cmp.Or(r.WorkflowName, r.WorkflowID), r.Status, r.CreatedAt, r.CompletedAt, message))
		}
		require.Equal(t, strings.Join(want, "\n"), strings.Join(got, "\n"))
	}
	for name, value := range s.labels {
		runs := p.runs(t, tenant, runlist.Request{Terms: filter.Terms{filter.Label{Name: name, Values: []string{value}}}})
		assert.Len(t, runs, len(rows), name)
	}
	summary, err := p.client(t, tenant).Summarize(t.Context(), runlist.SummaryRequest{By: []string{"status", "workflow"}})
	require.NoError(t, err)
	assert.Equal(t, len(rows), summary.Total)
}
