// Package existing tests sqlstore over tables that a host designed.
package existing

import (
	"cmp"
	"context"
	"database/sql"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

func backends() []dbtest.Backend { return append(dbtest.Backends(), mySQLs()...) }

// drivers is backends with lib/pq, for tests whose outcome may rest on the driver.
func drivers() []dbtest.Backend { return append(dbtest.AllBackends(), mySQLs()...) }

func mySQLs() []dbtest.Backend { return []dbtest.Backend{dbtest.MariaDBBackend, dbtest.MySQLBackend} }

// A host is a database, and SQL for it that is written with "quotes" and ?.
type host struct {
	dbtest.Backend
	db *sql.DB
}

func newHost(t testing.TB, b dbtest.Backend, options ...string) *host {
	dsn := b.NewDSN(t)
	if b.Dialect == sqlstore.SQLite {
		dsn = "file:" + dsn + "?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)"
		if b.Name == "mattn" {
			dsn += "&_journal=wal&_sync=off"
		}
	}
	return &host{b, dbtest.Open(t, b.Driver, dsn+strings.Join(options, ""))}
}

func eachHost(t *testing.T, test func(*testing.T, *host)) {
	dbtest.Each(t, backends(), func(t *testing.T, b dbtest.Backend) { test(t, newHost(t, b)) })
}

func eachDriver(t *testing.T, test func(*testing.T, *host)) {
	dbtest.Each(t, drivers(), func(t *testing.T, b dbtest.Backend) { test(t, newHost(t, b)) })
}

// pick returns the text for h's dialect.
func (h *host) pick(sqlite, postgres, mysql string) string {
	return map[sqlstore.Dialect]string{sqlstore.SQLite: sqlite, sqlstore.PostgreSQL: postgres, sqlstore.MySQL: mysql}[h.Dialect]
}

func (h *host) try(ctx context.Context, statement string, args ...any) error {
	_, err := h.db.ExecContext(ctx, h.Translate(statement), args...)
	return err
}

func (h *host) exec(t testing.TB, statement string, args ...any) {
	t.Helper()
	require.NoError(t, h.try(t.Context(), statement, args...), statement)
}

// open is dbtest.Table in h's dialect.
func (h *host) open(t testing.TB, table sqlstore.Table) *sqlstore.TableStore {
	t.Helper()
	table.Dialect = h.Dialect
	return dbtest.Table(t, h.db, table)
}

// inTransaction is a Table.Within.
func (h *host) inTransaction(ctx context.Context, _ tenant.ID, read func(sqlstore.Querier) error) error {
	tx, err := h.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it wrote nothing
	return read(tx)
}

// refusal returns the error of opening a table.
func (h *host) refusal(t testing.TB, table sqlstore.Table) error {
	t.Helper()
	table.Dialect = h.Dialect
	_, err := sqlstore.OpenTable(t.Context(), h.db, table)
	require.Error(t, err)
	return err
}

// createJobs creates the table that most tests share, and returns its description.
func (h *host) createJobs(t testing.TB) sqlstore.Table {
	h.exec(t, `CREATE TABLE jobs (id bigint NOT NULL PRIMARY KEY, org varchar(200) NOT NULL, created bigint NOT NULL,
		kind varchar(200), state varchar(20), repo integer, note text)`)
	return sqlstore.Table{
		Name: "jobs", Tenant: []string{"org"}, ID: "id", CreatedAt: "created", TimeUnit: time.Second, Workflow: "kind", Status: "state",
		Statuses: map[string]filter.Status{
			"new": filter.Pending, "retry": filter.Pending, "busy": filter.Running, "done": filter.Completed, "dead": filter.Failed,
		},
		OtherStatus: filter.Running,
	}
}

// addJob adds a job whose time is its id.
func (h *host) addJob(t testing.TB, id int, org string, kind, state any) {
	t.Helper()
	h.exec(t, "INSERT INTO jobs (id, org, created, kind, state) VALUES (?, ?, ?, ?, ?)", id, org, id, kind, state)
}

// A list is an engine that keeps its warnings.
type list struct {
	*runlist.Engine
	warnings []error
}

var cursorKey = cursor.GenerateKey()

// newList has a budget that a slow machine does not use up.
func newList(t testing.TB, store storage.Storage) *list {
	return newListWithin(t, store, 20*time.Second)
}

func newListWithin(t testing.TB, store storage.Storage, budget time.Duration) *list {
	keys, err := cursor.ParseKeys(cursorKey)
	require.NoError(t, err)
	l := new(list)
	l.Engine = apitest.Engine(t, store, runlist.Config{
		Keys: keys, Budget: budget, Timeout: time.Minute,
		Observe: func(_ context.Context, ev runlist.Event) { l.warnings = append(l.warnings, ev.Warnings...) },
	})
	return l
}

// walk returns all that req selects, two at a time unless it says otherwise.
func (l *list) walk(ctx context.Context, t testing.TB, req runlist.Request) (runs []storage.Run) {
	t.Helper()
	req.Limit = cmp.Or(req.Limit, 2)
	for run, err := range l.All(ctx, req) {
		require.NoError(t, err)
		runs = append(runs, run)
	}
	return runs
}

// ids returns the integer ids of a tenant's runs under a filter.
func (l *list) ids(t testing.TB, org tenant.ID, workflow string, statuses ...filter.Status) []int {
	t.Helper()
	return numbers(t, l.walk(t.Context(), t, runlist.Request{
		Tenant: org, Filter: filter.Filter{WorkflowID: workflow, Statuses: filter.Statuses(statuses...)},
	}))
}

// find returns the integer ids of acme's runs under some terms.
func (l *list) find(t testing.TB, terms ...filter.Term) []int {
	t.Helper()
	return numbers(t, l.walk(t.Context(), t, runlist.Request{Tenant: "acme", Terms: terms}))
}

// pages is walk for acme, and also returns how many rows were skipped and how many pages were short.
func (l *list) pages(t testing.TB, req runlist.Request) (runs []storage.Run, skipped, short int) {
	t.Helper()
	for req.Tenant = "acme"; ; {
		result, err := l.List(t.Context(), req)
		require.NoError(t, err)
		if runs, skipped = append(runs, result.Runs...), skipped+result.Skipped; result.Short {
			short++
		}
		if req.Cursor = result.NextCursor; req.Cursor == "" {
			return runs, skipped, short
		}
	}
}

// summary returns an exact one of acme's runs.
func (l *list) summary(t testing.TB, req runlist.SummaryRequest) runlist.Summary {
	t.Helper()
	req.Tenant = "acme"
	s, err := l.Summarize(t.Context(), req)
	require.NoError(t, err)
	require.True(t, s.Exact)
	return s
}

// counts returns how many of acme's runs have each value of a group.
func (l *list) counts(t testing.TB, by string, terms ...filter.Term) map[string]int {
	t.Helper()
	counts := map[string]int{}
	for _, c := range l.summary(t, runlist.SummaryRequest{By: []string{by}, Terms: terms}).By[by] {
		counts[c.Value] = c.Count
	}
	return counts
}

func has(name string, values ...string) filter.Label { return filter.Label{Name: name, Values: values} }

func numbers(t testing.TB, runs []storage.Run) (ids []int) {
	t.Helper()
	for _, run := range runs {
		id, err := strconv.Atoi(run.ID.Opaque)
		require.NoError(t, err)
		ids = append(ids, id)
	}
	return ids
}
