package existing

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/work"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// createMany gives acme finished jobs whose time is their id.
func (h *host) createMany(t testing.TB, rows int) sqlstore.Table {
	table := h.createJobs(t)
	h.loadSkewed(t, 0, rows)
	h.exec(t, "UPDATE jobs SET org = 'acme', created = id, state = 'done'")
	table.Indexes = sqlstore.OneIndex
	return table
}

// A meter returns about how many rows the database reads for a request.
type meter func(sqlstore.Table, runlist.Request) (ids []int, rows int)

func eachMetered(t *testing.T, test func(*testing.T, *host, meter)) {
	dbtest.Each(t, append(mySQLs(), dbtest.SQLiteBackends()[0], dbtest.PostgresBackend), func(t *testing.T, b dbtest.Backend) {
		dsn := b.NewDSN(t)
		h := &host{b, dbtest.Open(t, b.Driver, dsn)}
		h.db.SetMaxOpenConns(1)
		test(t, h, func(table sqlstore.Table, req runlist.Request) (ids []int, rows int) {
			on, r := h, &recorder{Querier: h.db}
			var measured *work.Postgres
			switch b.Dialect {
			case sqlstore.SQLite:
				table.Within = r.within
			case sqlstore.PostgreSQL:
				measured = work.OpenPostgres(t, dsn)
				on = &host{b, measured.DB}
			}
			l := newList(t, on.open(t, table))
			list := func() {
				req.Tenant, req.Limit = "acme", pageSize
				result, err := l.List(t.Context(), req)
				require.NoError(t, err)
				ids = numbers(t, result.Runs)
			}
			switch b.Dialect {
			case sqlstore.PostgreSQL:
				rows = measured.Measure(t, list).Rows
			case sqlstore.MySQL:
				before := h.indexReads(t)
				list()
				rows = h.indexReads(t) - before
			case sqlstore.SQLite:
				list()
				conn, err := sqlite3.Open(dsn)
				require.NoError(t, err)
				defer conn.Close()
				for _, s := range r.statements {
					rows += steps(t, conn, s) / 5
				}
			}
			return ids, rows
		})
	})
}

func TestHostsIndexesServeFilters(t *testing.T) {
	const rows = 20_000
	eachMetered(t, func(t *testing.T, h *host, measure meter) {
		table := h.createMany(t, rows)
		for _, column := range []string{"branch varchar(20)", "ended bigint", "tags " + h.pick("text", "text[]", "json"), "meta " + h.pick("text", "jsonb", "json")} {
			h.exec(t, "ALTER TABLE jobs ADD "+column)
		}
		h.exec(t, "UPDATE jobs SET branch = CASE WHEN id <= 3 THEN 'old' WHEN id % 2 = 0 THEN 'main' ELSE concat('pr', id % 999) END, ended = 2 * ? - id", rows)
		dbtest.Exec(t, h.db, `UPDATE jobs SET repo = 1, kind = 'once', state = 'dead', tags = `+h.pick(`'["old"]'`, "'{old}'", `'["old"]'`)+`, meta = '{"k":"old"}' WHERE id <= 3`)
		h.exec(t, "CREATE TABLE job_tags (job bigint, name varchar(20), value varchar(20), PRIMARY KEY (job, name))")
		h.exec(t, "INSERT INTO job_tags SELECT id, 'env', branch FROM jobs")
		table.FinishedAt, table.Labels = "ended", sqlstore.Labels{
			"branch": {Column: "branch"}, "parent": {Column: "repo"}, "upper": {Column: "upper(branch)"},
			"tag": {Array: "tags"}, "k": {JSON: "meta", Key: "k"},
			"env": {Column: "value", From: "job_tags", Where: "job = jobs.id AND name = 'env'"},
		}
		type use struct {
			index string
			term  filter.Term
		}
		uses := []use{
			{"jobs (branch)", has("branch", "old")}, {"jobs (org, kind, created)", filter.Workflows{IDs: []string{"once", "never"}}},
			{"jobs (org, ended)", filter.Finished{Since: time.Unix(2*rows-3, 0)}},
			{"job_tags (name, value)", has("env", "old")},
			{"jobs (repo)" + h.pick(" WHERE repo IS NOT NULL", " WHERE repo IS NOT NULL", ""), filter.Label{Name: "parent", Any: true}},
		}
		if h.Name != "mattn" { // whose SQLite is built without STAT4, and so cannot know that one status is rare
			uses = append(uses, use{"jobs (state)", filter.Statuses(filter.Failed)})
		}
		if h.Dialect != sqlstore.MySQL {
			uses = append(uses, use{"jobs (upper(branch))", has("upper", "OLD")})
		}
		if h.Dialect == sqlstore.PostgreSQL {
			uses = append(uses, use{"jobs USING gin (tags)", has("tag", "old")}, use{"jobs USING gin (meta)", has("k", "old")})
		} else if h.Name == "mysql" {
			uses = append(uses, use{"jobs ((CAST(meta->'$.k' AS CHAR(20) ARRAY)))", has("k", "old")})
		}
		for i, u := range uses {
			dbtest.Exec(t, h.db, fmt.Sprintf("CREATE INDEX host%d ON %s", i, u.index))
		}
		h.open(t, table)
		h.exec(t, h.pick("ANALYZE", "ANALYZE", "ANALYZE TABLE jobs, job_tags"))
		for _, u := range uses {
			ids, read := measure(table, runlist.Request{Terms: filter.Terms{u.term}})
			assert.Equal(t, []int{3, 2, 1}, ids, u.index)
			assert.Less(t, read, 600, u.index)
		}
		// What many runs have is found in the list itself.
		for _, req := range []runlist.Request{
			{Terms: filter.Terms{has("env", "main")}}, {Sort: runlist.ByFinish},
			{Terms: filter.Terms{filter.ID(fmt.Sprintf("%016d", 2))}},
		} {
			ids, read := measure(table, req)
			assert.NotEmpty(t, ids)
			assert.Less(t, read, rows/5, req)
		}
	})
}

func TestARunsValuesAreFoundByTheRunWithoutStatistics(t *testing.T) {
	eachMetered(t, func(t *testing.T, h *host, measure meter) {
		table := h.createMany(t, 2000)
		dbtest.Exec(t, h.db, "CREATE TABLE job_tags (job bigint, name varchar(20), value varchar(20))",
			"CREATE INDEX by_job ON job_tags (job)", "CREATE INDEX by_value ON job_tags (name, value, job)",
			"INSERT INTO job_tags SELECT id, 'env', 'main' FROM jobs")
		table.Labels = sqlstore.Labels{"env": {Column: "value", From: "job_tags", Where: "job = jobs.id AND name = 'env'"}}
		h.open(t, table)
		if h.Dialect == sqlstore.PostgreSQL {
			h.exec(t, "ANALYZE") // it takes no hints, and analyzes a table by itself
		}
		ids, read := measure(table, runlist.Request{})
		assert.Len(t, ids, pageSize)
		assert.Less(t, read, 1000)
	})
}

func TestUnfinishedRunsAreFoundAtOnce(t *testing.T) {
	eachMetered(t, func(t *testing.T, h *host, measure meter) {
		plain := h.createMany(t, 20_000)
		h.exec(t, "UPDATE jobs SET state = 'new' WHERE id <= 4")
		h.exec(t, "UPDATE jobs SET repo = 1 WHERE id > 8")
		h.exec(t, "CREATE TABLE queue (job bigint PRIMARY KEY, state varchar(20))")
		h.exec(t, "INSERT INTO queue SELECT id, 'busy' FROM jobs WHERE id BETWEEN 5 AND 8")
		check := func(table sqlstore.Table, status filter.Status, want ...int) {
			t.Helper()
			h.open(t, table)
			h.exec(t, h.pick("ANALYZE", "ANALYZE", "ANALYZE TABLE jobs, queue"))
			ids, read := measure(table, runlist.Request{Filter: filter.Filter{Statuses: filter.Statuses(status)}})
			assert.Equal(t, want, ids)
			assert.Less(t, read, 600)
		}
		joined := plain
		joined.Join, joined.Status = "LEFT JOIN queue q ON q.job = jobs.id", "coalesce(q.state, jobs.state)"
		joined.Unfinished = "jobs.id IN (SELECT job FROM queue)"
		check(joined, filter.Running, 8, 7, 6, 5)
		assert.Len(t, problems(t, h.open(t, joined)), 4, "the new ones are not in the queue")
		if h.Dialect == sqlstore.MySQL {
			return // it has no partial indexes
		}
		h.exec(t, "CREATE INDEX waiting ON jobs ("+h.pick("org", "id", "")+") WHERE state IN ('new', 'retry')")
		if h.Dialect == sqlstore.SQLite { // which wants the predicate repeated
			plain.Unfinished = "state IN ('new', 'retry')"
		}
		check(plain, filter.Pending, 4, 3, 2, 1)
		h.exec(t, "CREATE INDEX unfinished ON jobs (org) WHERE repo IS NULL")
		joined.Unfinished = "repo IS NULL"
		check(joined, filter.Running, 8, 7, 6, 5)
		plain.StatusRules = []sqlstore.StatusRule{{Stored: "done", If: "repo IS NULL AND id IN (SELECT job FROM queue)", Status: filter.Paused}}
		plain.Unfinished = "repo IS NULL"
		check(plain, filter.Paused, 8, 7, 6, 5)
	})
}

func TestShortPagesAndLowerBounds(t *testing.T) {
	const rows = 3000
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createMany(t, rows)
		h.exec(t, "UPDATE jobs SET note = 'rare' WHERE id % 700 = 1")
		table.Labels = sqlstore.Labels{"note": {Column: "note"}}
		table.Visible, table.VisibleArgs = "id NOT BETWEEN $1 AND $2", func(context.Context, tenant.ID) ([]any, error) { return []any{1000, 2000}, nil }
		l := newListWithin(t, h.open(t, table), time.Nanosecond)
		for order, want := range map[runlist.Order][]int{runlist.Newest: {2801, 2101, 701, 1}, runlist.Oldest: {1, 701, 2101, 2801}} {
			req, short := runlist.Request{Tenant: "acme", Terms: filter.Terms{has("note", "rare")}, Order: order, Limit: 2}, map[int64]bool{}
			var ids []int
			for more := true; more; more = req.Cursor != "" {
				result, err := l.List(t.Context(), req)
				require.NoError(t, err)
				ids, req.Cursor = append(ids, numbers(t, result.Runs)...), result.NextCursor
				if at := result.SearchedTo.Unix(); result.Short {
					short[at] = true
					assert.False(t, 1000 <= at && at <= 2000, "%d is the time of a hidden run", at)
				}
			}
			assert.Equal(t, want, ids)
			assert.Greater(t, len(short), 4)
		}
		s, err := l.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", By: []string{"status"}})
		require.NoError(t, err)
		assert.False(t, s.Exact)
		assert.Equal(t, 1000, s.Total, "the newest that can be seen")
	})
}

func TestSlowCountStopsOnTheServer(t *testing.T) {
	eachDriver(t, func(t *testing.T, h *host) {
		table := h.createMany(t, 5000)
		table.Where = "CASE WHEN id = 200 THEN " + h.slowly() + " ELSE TRUE END"
		if h.Name == "pq" || h.Name == "mysql" { // the statement that is stopped takes the host's transaction with it
			table.Within = h.inTransaction
		}
		store := h.open(t, table)
		s, err := newListWithin(t, store, 100*time.Millisecond).Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme"})
		require.NoError(t, err)
		assert.False(t, s.Exact)
		assert.GreaterOrEqual(t, s.Total, 2000)
		h.awaitIdle(t)
	})
}

func TestOnlyWantedMembersAreLoaded(t *testing.T) {
	const rows, size = 48, 2 << 20
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createMany(t, rows)
		h.exec(t, "ALTER TABLE jobs ADD input "+h.pick("text", "json", "longtext"))
		h.exec(t, "UPDATE jobs SET note = 'boom', input = ?", `{"a":"`+strings.Repeat("x", size)+`"}`)
		h.exec(t, "UPDATE jobs SET input = ? WHERE id % 4 = 0", `{"a":1}`)
		table.Members = sqlstore.Members{"input": storage.MemberInputs, "note": storage.MemberError}
		store := h.open(t, table)
		l := newList(t, store)
		for _, query := range []string{"fields=error", "fields=error&q=nothing", "skip=47&order=oldest"} {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			assert.Equal(t, 200, apitest.Get(t, l.Browse(), "acme", query).Code)
			runtime.ReadMemStats(&after)
			assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(size), query)
		}

		// A page that is too large gets what fits, and no more is read.
		loaded := 0
		r := &recorder{Querier: h.db}
		table.Within = r.within
		body := apitest.Get(t, newList(t, h.open(t, table)), "acme", "limit=50").Body.String()
		assert.Equal(t, []int{rows, 12, 15, 21}, []int{
			strings.Count(body, "boom"), strings.Count(body, `{"a":1}`), strings.Count(body, `{"a":"x`), strings.Count(body, "listruns.omitted"),
		})
		for _, s := range r.statements {
			loaded += h.bytesOf(t, s)
		}
		assert.Less(t, loaded, 16*size)
	})
}

// bytesOf returns the size of what a statement selects.
func (h *host) bytesOf(t *testing.T, s statement) (n int) {
	rows, err := h.db.QueryContext(t.Context(), s.text, s.args...)
	require.NoError(t, err)
	defer rows.Close()
	columns, err := rows.Columns()
	require.NoError(t, err)
	for rows.Next() {
		var dest []any
		for range columns {
			dest = append(dest, new([]byte))
		}
		require.NoError(t, rows.Scan(dest...))
		for _, value := range dest {
			n += len(*value.(*[]byte))
		}
	}
	require.NoError(t, rows.Err())
	return n
}
