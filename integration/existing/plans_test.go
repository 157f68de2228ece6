package existing

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ncruces/go-sqlite3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/work"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

const pageSize = 20

// loadSkewed adds jobs from+1 to to, a thousand to a second. Half are the
// whale's, and of those most have one kind and are done.
func (h *host) loadSkewed(t testing.TB, from, to int) {
	h.exec(t, "CREATE TABLE IF NOT EXISTS digits AS SELECT 0 AS d UNION SELECT 1 UNION SELECT 2 UNION SELECT 3 UNION SELECT 4 "+
		"UNION SELECT 5 UNION SELECT 6 UNION SELECT 7 UNION SELECT 8 UNION SELECT 9")
	number, tables := fmt.Sprint(from+1), []string{}
	for power := 1; power < to-from; power *= 10 {
		number += fmt.Sprintf(" + %d * d%[1]d.d", power)
		tables = append(tables, fmt.Sprint("digits d", power))
	}
	h.exec(t, fmt.Sprintf(`INSERT INTO jobs (id, org, created, kind, state) SELECT i,
		CASE WHEN i %% 2 = 0 THEN 'whale' WHEN i %% 2001 = 0 THEN 'minnow' ELSE concat('org', i %% 20011) END, (i - i %% 1000) / 1000,
		CASE WHEN i %% 997 = 0 THEN 'rare' WHEN i %% 7 = 0 THEN concat('kind', i %% 47) ELSE 'common' END,
		CASE WHEN i %% 499 = 0 THEN 'dead' WHEN i %% 11 = 0 THEN 'unmapped' WHEN i %% 13 = 0 THEN 'new' WHEN i %% 17 = 0 THEN 'busy' ELSE 'done' END
		FROM (SELECT %s AS i FROM %s) AS numbers WHERE i <= %d ORDER BY i`, number, strings.Join(tables, ", "), to))
}

// createDecoys gives the planner the indexes that a host has anyway.
func (h *host) createDecoys(t testing.TB) {
	for i, columns := range []string{"created, id", "state", "org", "kind, created"} {
		h.exec(t, fmt.Sprintf("CREATE INDEX decoy%d ON jobs (%s)", i, columns))
	}
}

// A probe is a request, and how many seeks it should take.
type probe struct {
	runlist.Request
	seeks int
}

// probes returns pages of every filter, in both orders, from the start, from
// within a run of ties deep in the list, and at the far end.
func probes(t *testing.T, l *list, rows int) (all []probe) {
	statuses := filter.Statuses
	for _, org := range []tenant.ID{"whale", "minnow"} {
		for _, f := range []struct {
			filter.Filter
			seeks int
		}{
			{filter.Filter{}, 1},
			{filter.Filter{WorkflowID: "common"}, 1},
			{filter.Filter{WorkflowID: "rare"}, 1},
			{filter.Filter{WorkflowID: "unknown"}, 2},
			{filter.Filter{Statuses: statuses(filter.Completed)}, 1},
			{filter.Filter{Statuses: statuses(filter.Failed)}, 1},
			{filter.Filter{Statuses: statuses(filter.Running)}, 3},
			{filter.Filter{Statuses: statuses(filter.Pending, filter.Failed, filter.Completed)}, 4},
			{filter.Filter{WorkflowID: "rare", Statuses: statuses(filter.Completed)}, 1},
			{filter.Filter{WorkflowID: "common", Statuses: statuses(filter.Failed)}, 1},
		} {
			last := int64(rows / 1000)
			for _, req := range []runlist.Request{
				{}, {Created: filter.Range{Until: time.Unix(last/5, 0)}}, {Created: filter.Range{Until: time.Unix(1, 0)}},
				{Order: runlist.Oldest}, {Order: runlist.Oldest, Created: filter.Range{Since: time.Unix(last-1, 0)}},
			} {
				req.Tenant, req.Filter, req.Limit = org, f.Filter, pageSize
				all = append(all, probe{req, f.seeks})
				req.Limit = 100
				result, err := l.List(t.Context(), req)
				require.NoError(t, err)
				if req.Cursor, req.Limit = result.NextCursor, pageSize; req.Cursor != "" {
					all = append(all, probe{req, f.seeks})
				}
			}
		}
	}
	return all
}

// most returns how many rows a probe may read. Looking for unmapped statuses
// takes one for each stored status.
func (p *probe) most() int { return p.seeks*(pageSize+2) + 7 }

func (p *probe) String() string {
	return fmt.Sprintf("%s %+v %s %v cursor=%t", p.Tenant, p.Filter, p.Order, p.Created, p.Cursor != "")
}

func (p *probe) run(t *testing.T, l *list) {
	_, err := l.List(t.Context(), p.Request)
	require.NoError(t, err)
}

func TestPostgresPlans(t *testing.T) {
	rows := dbtest.Size(30_000, 1_000_000)
	for name, load := range map[string]func(*testing.T, *host){
		"never analyzed": func(t *testing.T, h *host) { h.loadSkewed(t, 0, rows) },
		"analyzed": func(t *testing.T, h *host) {
			h.loadSkewed(t, 0, rows)
			h.exec(t, "VACUUM ANALYZE jobs")
		},
		"analyzed with one other tenant": func(t *testing.T, h *host) {
			h.exec(t, "INSERT INTO jobs SELECT -i, 'first', 0, 'only', 'new' FROM generate_series(1, 100) i")
			h.exec(t, "ANALYZE jobs")
			h.loadSkewed(t, 0, rows)
		},
		"analyzed with small tenants": func(t *testing.T, h *host) {
			h.exec(t, "INSERT INTO jobs SELECT -i, 'org' || i / 3, 0, 'k' || i % 3, 'done' FROM generate_series(1, 3000) i")
			h.exec(t, "ANALYZE jobs")
			h.loadSkewed(t, 0, rows)
		},
	} {
		t.Run(name, func(t *testing.T) {
			b := dbtest.PostgresBackend
			dsn := b.NewDSN(t)
			h := &host{b, dbtest.Open(t, b.Driver, dsn)}
			table := h.createJobs(t)
			h.exec(t, "ALTER TABLE jobs SET (autovacuum_enabled = false)")
			h.createDecoys(t)
			plain := newList(t, h.open(t, table))
			load(t, h)
			all := probes(t, plain, rows)
			for _, mode := range []string{"force_custom_plan", "force_generic_plan"} {
				measured := work.OpenPostgres(t, dsn, "plan_cache_mode", mode)
				l := newList(t, (&host{b, measured.DB}).open(t, table))
				for _, p := range all {
					w := measured.Measure(t, func() { p.run(t, l) })
					require.LessOrEqual(t, w.Rows, p.most(), "%s\n%s", &p, w.Plans)
					require.LessOrEqual(t, w.Pages, w.Rows+6*(p.seeks+6), "%s\n%s", &p, w.Plans)
					require.NotContains(t, w.Plans, `"JIT"`, &p)
				}
				recent := filter.Range{Since: time.Unix(int64(rows/1000-1), 0)}
				for _, req := range []runlist.Request{{}, {Created: recent}, {Created: recent, Filter: filter.Filter{WorkflowID: "common"}}} {
					req.Tenant, req.Limit, req.Count = "whale", 1, true
					w := measured.Measure(t, func() { (&probe{Request: req}).run(t, l) })
					assert.LessOrEqual(t, w.Rows, 2+1001, w.Plans)
					assert.LessOrEqual(t, w.Pages, w.Rows+20, w.Plans)
				}
			}
		})
	}
}

func TestMySQLPlans(t *testing.T) {
	rows := dbtest.Size(30_000, 1_000_000)
	dbtest.Each(t, []dbtest.Backend{dbtest.MariaDBBackend, dbtest.MySQLBackend}, func(t *testing.T, b dbtest.Backend) {
		// With a text id, the database sorts the runs of the
		// instants at which a page begins and ends, of which the whale has 500 each.
		for _, id := range []string{"bigint", "varchar(20)"} {
			h := newHost(t, b)
			h.db.SetMaxOpenConns(1)
			table := h.createJobs(t)
			h.exec(t, "ALTER TABLE jobs MODIFY id "+id+" NOT NULL")
			h.loadSkewed(t, 0, rows)
			h.createDecoys(t)
			l := newList(t, h.open(t, table))
			// InnoDB counts the rows that an index condition turns down, too.
			h.exec(t, "SET optimizer_switch = 'index_condition_pushdown=off'")
			for _, p := range probes(t, l, rows) {
				before := h.indexReads(t)
				p.run(t, l)
				// MySQL counts a second seek for each range, and reads from the merge.
				most := p.most() + 2*p.seeks
				if p.Filter.Statuses.Has(table.OtherStatus) { // MariaDB also runs the seeks of the statement that finds an unmapped value
					most += pageSize
				}
				if id != "bigint" {
					most = 3*most + 2*500
				}
				assert.LessOrEqual(t, h.indexReads(t)-before, most, "%s id: %s", id, &p)
			}
		}
	})
}

func (h *host) indexReads(t *testing.T) (sum int) {
	for _, counter := range []string{"key", "next", "prev", "first", "last"} {
		var n int
		require.NoError(t, h.db.QueryRowContext(t.Context(), "SHOW SESSION STATUS LIKE 'Handler_read_"+counter+"'").Scan(new(string), &n))
		sum += n
	}
	return sum
}

func TestSQLitePlans(t *testing.T) {
	rows := dbtest.Size(30_000, 1_000_000)
	for _, id := range []string{"bigint NOT NULL PRIMARY KEY", "INTEGER PRIMARY KEY", "text COLLATE NOCASE NOT NULL"} {
		b := dbtest.SQLiteBackends()[0]
		path := b.NewDSN(t)
		h := &host{b, dbtest.Open(t, b.Driver, path)}
		table, r := h.createJobs(t), &recorder{Querier: h.db}
		table.Within = r.within
		h.exec(t, "DROP TABLE jobs")
		h.exec(t, "CREATE TABLE jobs (id "+id+", org text COLLATE NOCASE NOT NULL, created bigint NOT NULL, kind text, state text)")
		h.loadSkewed(t, 0, rows)
		h.createDecoys(t)
		l := newList(t, h.open(t, table))
		h.exec(t, "ANALYZE")
		conn, err := sqlite3.Open(path)
		require.NoError(t, err)
		defer conn.Close()
		for _, p := range probes(t, l, rows) {
			r.statements = nil
			p.run(t, l)
			total := 0
			for _, s := range r.statements {
				total += steps(t, conn, s)
			}
			// SQLite counts no rows, but a row takes up to 50 of its instructions,
			// and passing over one takes at least 4.
			assert.LessOrEqual(t, total, 50*p.most(), "%s: %s", id, &p)
		}
	}
}

func steps(t *testing.T, conn *sqlite3.Conn, s statement) int {
	stmt, _, err := conn.Prepare(s.text)
	require.NoError(t, err)
	defer stmt.Close()
	for i, arg := range s.args {
		switch arg := arg.(type) {
		case int64:
			require.NoError(t, stmt.BindInt64(i+1, arg))
		case float64:
			require.NoError(t, stmt.BindFloat(i+1, arg))
		default:
			require.NoError(t, stmt.BindText(i+1, arg.(string)))
		}
	}
	require.NoError(t, stmt.Exec())
	assert.Zero(t, stmt.Status(sqlite3.STMTSTATUS_REPREPARE, false), "compiled again for its values")
	return stmt.Status(sqlite3.STMTSTATUS_VM_STEP, false)
}

func TestPartitionsArePruned(t *testing.T) {
	b := dbtest.PostgresBackend
	dsn := b.NewDSN(t)
	h := &host{b, dbtest.Open(t, b.Driver, dsn)}
	table := h.createJobs(t)
	table.TimeUnit = 0
	h.exec(t, "DROP TABLE jobs")
	h.exec(t, "CREATE TABLE jobs (id bigint NOT NULL, org text NOT NULL, created timestamptz NOT NULL, kind text, state text) PARTITION BY RANGE (created)")
	for day := 1; day <= 30; day++ {
		h.exec(t, fmt.Sprintf("CREATE TABLE day%02d PARTITION OF jobs FOR VALUES FROM ('2026-01-%d 00:00Z') TO ('2026-01-%d 00:00Z')", day, day, day+1))
	}
	rows := dbtest.Size(30_000, 1_000_000)
	h.exec(t, fmt.Sprintf(`INSERT INTO jobs SELECT i, 'org' || i %% 3, '2026-01-01 00:00Z'::timestamptz + interval '720 hours' * i / %d, 'build', 'done'
		FROM generate_series(0, %[1]d - 1) i`, rows))

	// Only the last statement for each index locks, and it finds its work done.
	statements := h.missing(t, table).Statements
	require.Len(t, statements, 4*31)
	assert.Equal(t, `CREATE INDEX CONCURRENTLY "day01_org_list" ON "public"."day01" ("org", "created", "id")`, statements[0])
	dbtest.Exec(t, h.db, statements[:10]...)
	assert.Equal(t, statements[10:], h.missing(t, table).Statements)
	h.open(t, table)
	var indexes int
	require.NoError(t, h.db.QueryRowContext(t.Context(), "SELECT count(*) FROM pg_indexes WHERE tablename = 'day01'").Scan(&indexes))
	assert.Equal(t, 4, indexes)

	for _, mode := range []string{"force_custom_plan", "force_generic_plan"} {
		measured := work.OpenPostgres(t, dsn, "plan_cache_mode", mode)
		l := newList(t, (&host{b, measured.DB}).open(t, table))
		for _, f := range []filter.Filter{{}, {WorkflowID: "build", Statuses: filter.Statuses(filter.Completed)}} {
			req := runlist.Request{Tenant: "org1", Filter: f, Limit: pageSize, Created: filter.Range{Until: time.Date(2026, 1, 10, 12, 0, 0, 0, time.UTC)}}
			result, err := l.List(t.Context(), req)
			require.NoError(t, err)
			p := probe{Request: req}
			p.Cursor = result.NextCursor
			w := measured.Measure(t, func() { p.run(t, l) })
			assert.Equal(t, "day10", slices.Max(w.Tables), w.Plans)
			assert.LessOrEqual(t, w.Rows, pageSize+1+10, w.Plans)
		}
		h.exec(t, "ANALYZE jobs")
	}
}

func TestLabelsInJSONAreNotCompiledJustInTime(t *testing.T) {
	b := dbtest.PostgresBackend
	dsn := b.NewDSN(t)
	h := &host{b, dbtest.Open(t, b.Driver, dsn)}
	table := h.createMany(t, 3000)
	h.exec(t, `ALTER TABLE jobs ADD meta jsonb DEFAULT '{"team":["a","b"],"env":"test"}'`)
	table.Labels = sqlstore.Labels{"*": {JSON: "meta"}, "tag": {JSON: "meta", Key: "team"}}
	h.open(t, table)
	h.exec(t, "ANALYZE jobs")
	measured := work.OpenPostgres(t, dsn)
	l := newList(t, (&host{b, measured.DB}).open(t, table))
	w := measured.Measure(t, func() {
		for _, terms := range []filter.Terms{nil, {has("env", "test")}, {filter.Text("test")}} {
			(&probe{Request: runlist.Request{Tenant: "acme", Terms: terms, Limit: 100}}).run(t, l)
		}
		l.counts(t, "label:env", has("tag", "a"))
	})
	assert.NotContains(t, w.Plans, `"JIT"`)
}
