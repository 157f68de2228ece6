package existing

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

type userKey struct{}

func TestConditions(t *testing.T) {
	eachDriver(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		for id := range 9 {
			h.addJob(t, id, "acme", "build", []string{"new", "retry"}[id%2])
		}
		h.addJob(t, 9, "other", "build", "new")
		h.exec(t, "UPDATE jobs SET repo = id % 3, note = CASE WHEN id = 4 THEN ? ELSE 'ok' END", "deleted? $1")
		table.Where = "note <> 'deleted? $1' OR note IS NULL" + h.pick("", ` OR '{}'::jsonb ? note OR note = $x$'$2$x$`, "")
		table.Visible = h.pick("repo IN ($2)", "repo = ANY($2)", "repo IN ($2)") + " OR id = $1 /* or $3? */"
		table.VisibleArgs = func(ctx context.Context, _ tenant.ID) ([]any, error) {
			repos, ok := ctx.Value(userKey{}).([]int)
			if !ok {
				return nil, errors.New("no user")
			}
			return []any{8, repos}, nil
		}
		l := newList(t, h.open(t, table))
		pending := filter.Filter{Statuses: filter.Statuses(filter.Pending, filter.Running)}
		for _, c := range []struct{ repos, want []int }{
			{[]int{0}, []int{8, 6, 3, 0}}, {[]int{1, 0}, []int{8, 7, 6, 3, 1, 0}}, {nil, []int{8}},
		} {
			ctx := context.WithValue(t.Context(), userKey{}, c.repos)
			assert.Equal(t, c.want, numbers(t, l.walk(ctx, t, runlist.Request{Tenant: "acme"})))
			assert.Equal(t, c.want, numbers(t, l.walk(ctx, t, runlist.Request{Tenant: "acme", Filter: pending})))
			result, err := l.List(ctx, runlist.Request{Tenant: "acme", Count: true})
			require.NoError(t, err)
			assert.Equal(t, len(c.want), result.Total)
		}
		_, err := l.List(t.Context(), runlist.Request{Tenant: "acme"})
		assert.ErrorContains(t, err, "no user")

		// More texts than the store keeps prepared.
		for n := range dbtest.Size(2, 300) {
			ctx := context.WithValue(t.Context(), userKey{}, make([]int, n+1))
			require.Len(t, l.walk(ctx, t, runlist.Request{Tenant: "acme", Limit: 10}), 4)
		}
	})
}

func TestJoinAndView(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.exec(t, "CREATE TABLE repos (id integer PRIMARY KEY, owner varchar(20), name varchar(20))")
		h.exec(t, "INSERT INTO repos VALUES (0, 'acme', 'api'), (1, 'Acme', 'API')")
		h.exec(t, "CREATE VIEW named AS SELECT jobs.*, repos.name FROM jobs LEFT JOIN repos ON repos.id = jobs.repo")
		for id := range 6 {
			h.addJob(t, id, "acme", "build", "new")
		}
		h.exec(t, "UPDATE jobs SET repo = id % 3")
		table.Columns = sqlstore.Columns{"name": func(r *storage.Run, v *sqlstore.Value) { r.Tags = []string{v.Text()} }}

		view := table
		view.View = "named"
		runs := newList(t, h.open(t, view)).walk(t.Context(), t, runlist.Request{Tenant: "acme"})
		require.Len(t, runs, 6)
		assert.Equal(t, [][]string{nil, {"API"}}, [][]string{runs[0].Tags, runs[1].Tags})

		table.Join, table.Workflow = "LEFT JOIN repos r ON r.id = jobs.repo", "r.name"
		assert.ErrorContains(t, h.refusal(t, table), "must also be in Table.Unindexed")
		table.Unindexed = []string{"r.name"}
		l := newList(t, h.open(t, table))
		assert.Equal(t, []int{3, 0}, l.ids(t, "acme", "api", filter.Pending, filter.Running))
		assert.Equal(t, []int{5, 2}, l.ids(t, "acme", "unknown"))

		table.Tenant, table.Unindexed = []string{"r.owner"}, []string{"r.name", "r.owner"}
		assert.Equal(t, []int{4, 1}, newList(t, h.open(t, table)).ids(t, "Acme", ""))
	})
}

func TestRowLevelSecurity(t *testing.T) {
	h := newHost(t, dbtest.PostgresBackend)
	table := h.createJobs(t)
	role := "reader_" + strings.ToLower(rand.Text())
	dbtest.Exec(t, h.db,
		"INSERT INTO jobs SELECT i, 'acme', i / 4, 'build', 'busy', 0, CASE WHEN i % 7 = 0 THEN 'ann' ELSE 'bob' END FROM generate_series(1, 210) i",
		"ALTER TABLE jobs ENABLE ROW LEVEL SECURITY",
		"CREATE POLICY own ON jobs USING (note = current_setting('app.user'))",
		"CREATE ROLE "+role, "GRANT SELECT ON jobs TO "+role)
	t.Cleanup(func() {
		assert.NoError(t, h.try(context.WithoutCancel(t.Context()), "DROP OWNED BY "+role+"; DROP ROLE "+role))
	})
	table.Within = func(ctx context.Context, _ tenant.ID, read func(sqlstore.Querier) error) error {
		tx, err := h.db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it wrote nothing
		if _, err := tx.ExecContext(ctx, "SELECT set_config('role', $1, true), set_config('app.user', $2, true)", role, ctx.Value(userKey{})); err != nil {
			return err
		}
		return read(tx)
	}
	l := newList(t, h.open(t, table))
	for _, user := range []string{"ann", "bob"} {
		var want []int
		for id := 210; id > 0; id-- {
			if (id%7 == 0) == (user == "ann") {
				want = append(want, id)
			}
		}
		for _, f := range []filter.Filter{{}, {WorkflowID: "build", Statuses: filter.Statuses(filter.Running)}} {
			var got []int
			for req := (runlist.Request{Tenant: "acme", Filter: f, Limit: 10}); req.Cursor != "" || got == nil; {
				result, err := l.List(context.WithValue(t.Context(), userKey{}, user), req)
				require.NoError(t, err)
				require.Len(t, result.Runs, 10)
				got, req.Cursor = append(got, numbers(t, result.Runs)...), result.NextCursor
			}
			assert.Equal(t, want, got)
		}
	}

	dbtest.Exec(t, h.db, "CREATE TYPE state AS ENUM ('new', 'retry', 'busy', 'done', 'dead')", "ALTER TABLE jobs ALTER state TYPE state USING state::state")
	var leakproof bool
	require.NoError(t, h.db.QueryRowContext(t.Context(), "SELECT proleakproof FROM pg_proc WHERE proname = 'enum_eq'").Scan(&leakproof))
	require.False(t, leakproof)
	assert.ErrorContains(t, h.refusal(t, table), "no index can serve column state")
}

func TestWithin(t *testing.T) {
	b := dbtest.SQLiteBackends()[0]
	hosts := map[tenant.ID]*host{"acme": newHost(t, b), "other": newHost(t, b)}
	var table sqlstore.Table
	for name, h := range hosts {
		table = h.createJobs(t)
		h.addJob(t, len(name), string(name), "build", "new")
		h.open(t, table)
	}
	table.Within = func(_ context.Context, t tenant.ID, read func(sqlstore.Querier) error) error {
		return read(hosts[t].db)
	}
	l := newList(t, hosts["acme"].open(t, table))
	assert.Equal(t, []int{4}, l.ids(t, "acme", ""))
	assert.Equal(t, []int{5}, l.ids(t, "other", ""))

	// No slip of the host's may pass for the end of the list.
	empty := newHost(t, b)
	for want, within := range map[string]func(func(sqlstore.Querier) error){
		"without calling read": func(func(sqlstore.Querier) error) {},
		"no such table":        func(read func(sqlstore.Querier) error) { _ = read(empty.db) },
		"called read twice":    func(read func(sqlstore.Querier) error) { _, _ = read(hosts["acme"].db), read(hosts["acme"].db) },
	} {
		table.Within = func(_ context.Context, _ tenant.ID, read func(sqlstore.Querier) error) error {
			within(read)
			return nil
		}
		_, err := newList(t, hosts["acme"].open(t, table)).List(t.Context(), runlist.Request{Tenant: "acme"})
		assert.ErrorContains(t, err, want)
	}
}

// A recorder is a Querier that keeps what it runs.
type recorder struct {
	sqlstore.Querier
	statements []statement
}

type statement struct {
	text string
	args []any
}

func (r *recorder) QueryContext(ctx context.Context, text string, args ...any) (*sql.Rows, error) {
	r.statements = append(r.statements, statement{text, args})
	return r.Querier.QueryContext(ctx, text, args...)
}

func (r *recorder) within(_ context.Context, _ tenant.ID, read func(sqlstore.Querier) error) error {
	return read(r)
}

func TestNoRequestValueInSQL(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table, r := h.createJobs(t), &recorder{Querier: h.db}
		table.Within, table.Visible = r.within, "kind <> $1"
		table.VisibleArgs = func(context.Context, tenant.ID) ([]any, error) { return []any{"marked-user"}, nil }
		for id := range 80 {
			h.addJob(t, 7700+id, "marked-org", "marked-kind", "marked-state")
		}
		runs := newList(t, h.open(t, table)).walk(t.Context(), t, runlist.Request{
			Tenant: "marked-org", Limit: 76, Created: filter.Range{Until: time.Unix(7799, 0)},
			Filter: filter.Filter{WorkflowID: "marked-kind", Statuses: filter.Statuses(filter.Running)},
		})
		require.Len(t, runs, 80)
		require.NotEmpty(t, r.statements)
		for _, s := range r.statements {
			_, query, found := strings.Cut(s.text, "SELECT")
			assert.True(t, found)
			assert.NotRegexp(t, `marked|\b77`, query)
		}
	})
}

func TestDeadlineStopsTheServer(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		// The slow row is not the first, which some drivers treat apart.
		table.Where = "CASE WHEN id = 1 THEN " + h.slowly() + " ELSE TRUE END"
		l := newList(t, h.open(t, table))
		h.addJob(t, 1, "acme", "build", "new")
		h.addJob(t, 2, "acme", "build", "new")

		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		done := make(chan error, 1)
		go func() {
			_, err := l.List(ctx, runlist.Request{Tenant: "acme"})
			done <- err
		}()
		select {
		case err := <-done:
			require.Error(t, err)
		case <-time.After(10 * time.Second):
			require.Fail(t, "the query runs on")
		}
		h.awaitIdle(t)
	})
}

// slowly returns a condition that takes a minute or so.
func (h *host) slowly() string {
	return h.pick("(WITH RECURSIVE slow(n) AS (SELECT id UNION ALL SELECT n + 1 FROM slow WHERE n < 200000000) SELECT count(*) FROM slow) > 0",
		"pg_sleep(60) IS NOT NULL", "sleep(60) = 0")
}

// awaitIdle fails unless the database stops working on that condition.
func (h *host) awaitIdle(t *testing.T) {
	assert.Eventually(t, func() bool {
		running := h.db.Stats().InUse
		if query := h.pick("",
			"SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'",
			"SELECT count(*) FROM information_schema.processlist WHERE db = database() AND state = 'User sleep'"); query != "" {
			assert.NoError(t, h.db.QueryRowContext(t.Context(), query).Scan(&running))
		}
		return running == 0
	}, 10*time.Second, 20*time.Millisecond)
}

// A client that gives up cancels the request's context, long before its deadline.
func TestAnAbandonedQueryStops(t *testing.T) {
	eachDriver(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		table.Where = "CASE WHEN id = 1 THEN " + h.slowly() + " ELSE TRUE END"
		inTransaction := table
		inTransaction.Within = h.inTransaction
		lists := []*list{newList(t, h.open(t, table)), newList(t, h.open(t, inTransaction))}
		h.addJob(t, 1, "acme", "build", "new")
		for i, l := range lists {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(150*time.Millisecond, cancel)
			var err error
			if i == 0 {
				_, err = l.List(ctx, runlist.Request{Tenant: "acme"})
			} else {
				_, err = l.Summarize(ctx, runlist.SummaryRequest{Tenant: "acme"})
			}
			require.Error(t, err)
			h.awaitIdle(t)
		}
	})
}

func TestASummaryTakesAsManyArgumentsAsAList(t *testing.T) {
	h := newHost(t, dbtest.SQLiteBackends()[0])
	table := h.oneJob(t)
	table.Labels = sqlstore.Labels{"a": {Column: "repo"}, "b": {Column: "note"}, "c": {Column: "kind"}}
	table.Visible = "id IN ($1)"
	table.VisibleArgs = func(context.Context, tenant.ID) ([]any, error) { return []any{slices.Repeat([]int{1}, 9000)}, nil }
	assert.Equal(t, 1, newList(t, h.open(t, table)).summary(t, runlist.SummaryRequest{By: []string{"label:a", "label:b", "label:c"}}).Total)
}
