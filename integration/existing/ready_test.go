package existing

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

func (h *host) missing(t *testing.T, table sqlstore.Table) *sqlstore.IndexError {
	t.Helper()
	var e *sqlstore.IndexError
	require.ErrorAs(t, h.refusal(t, table), &e)
	return e
}

func TestMissingIndexes(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		e := h.missing(t, table)
		require.Len(t, e.Statements, 4)
		assert.Equal(t, "no index fits the filter by status", e.Problems[2])
		assert.Equal(t, h.pick(
			`CREATE INDEX "jobs_org_state_list" ON "jobs" ("org" COLLATE BINARY, "state" COLLATE BINARY, "created", "id")`,
			`CREATE INDEX CONCURRENTLY "jobs_org_state_list" ON "jobs" ("org", "state", "created", "id")`,
			"CREATE INDEX `jobs_org_state_list` ON `jobs` (`org`, `state`, `created`, `id`)"), e.Statements[2])

		table.MissingFilters = filter.ByWorkflow
		assert.Equal(t, []string{e.Statements[0], e.Statements[2]}, h.missing(t, table).Statements)
		table.Unindexed = []string{"state"}
		assert.Equal(t, e.Statements[:1], h.missing(t, table).Statements)

		store := h.open(t, table)
		assert.Equal(t, filter.ByWorkflow, store.Features().MissingFilters)
		require.NoError(t, store.Ready(t.Context()))
		h.exec(t, "DROP INDEX jobs_org_list"+h.pick("", "", " ON jobs"))
		assert.ErrorContains(t, store.Ready(t.Context()), e.Statements[0])
	})
}

func TestWhichIndexFits(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		table.Dialect, table.MissingFilters = h.Dialect, filter.ByWorkflow|filter.ByStatus
		table.Where = "jobs.note IS NULL AND (kind != 'x' AND repo > 0)"
		indexes := map[string]bool{
			"(org, created, id)":                  true,
			"(org, created DESC, id DESC, state)": true,
			"(org DESC, created, id)":             true,
			"(org, created DESC, id)":             false,
			"(org, created)":                      false,
			"(created, org, id)":                  false,
			"(org, state, created, id)":           false,

			"(" + h.pick("org COLLATE NOCASE", "org varchar_pattern_ops", "org(10)") + ", created, id)": false,
		}
		if h.Dialect != sqlstore.MySQL {
			indexes[`(org, created, id) WHERE "note" is null`] = true
			indexes["(org, created, id) WHERE repo > 0 AND kind <> 'x'"] = true
			indexes["(org, created, id) WHERE kind <> 'X'"] = false
			indexes["(org, created, id) WHERE note IS NULL AND repo > 1"] = false
			indexes["(lower(org), created, id)"] = false
		}
		if h.Dialect == sqlstore.PostgreSQL {
			indexes["(org, created DESC NULLS LAST, id DESC)"] = false
			indexes["USING brin (org, created, id)"] = false
		}
		h.exec(t, "INSERT INTO jobs VALUES (1, 'acme', 1, 'a', 'new', 1, NULL), (2, 'acme', 1, 'a', 'new', 1, 'gone')")
		for definition, fits := range indexes {
			// It has the name that the store would choose.
			h.exec(t, "CREATE INDEX jobs_org_list ON jobs "+definition)
			if store, err := sqlstore.OpenTable(t.Context(), h.db, table); fits {
				require.NoError(t, err, definition)
				assert.Equal(t, []int{1}, newList(t, store).ids(t, "acme", ""))
			} else {
				assert.ErrorContains(t, err, "jobs_org_list2", definition)
			}
			h.exec(t, "DROP INDEX jobs_org_list"+h.pick("", "", " ON jobs"))
		}
	})
}

func TestFailedConcurrentBuild(t *testing.T) {
	h := newHost(t, dbtest.PostgresBackend)
	table := h.createJobs(t)
	h.addJob(t, 1, "acme", "build", "new")
	h.addJob(t, 2, "acme", "build", "new")
	require.Error(t, h.try(t.Context(), "CREATE UNIQUE INDEX CONCURRENTLY jobs_org_list ON jobs (org)"))
	assert.Equal(t, `DROP INDEX CONCURRENTLY "jobs_org_list"`, h.missing(t, table).Statements[0])
	h.open(t, table)
}

func TestOtherSchema(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.addJob(t, 1, "acme", "build", "new")
		switch h.Dialect {
		case sqlstore.SQLite:
			table.Schema = "main"
			assert.ErrorContains(t, h.refusal(t, table), "Table.Schema is not for SQLite")
			return
		case sqlstore.PostgreSQL:
			table.Schema = `My "App"`
			dbtest.Exec(t, h.db, `CREATE SCHEMA "My ""App"""`, `ALTER TABLE jobs SET SCHEMA "My ""App"""`)
		case sqlstore.MySQL:
			require.NoError(t, h.db.QueryRowContext(t.Context(), "SELECT database()").Scan(&table.Schema))
			h = newHost(t, h.Backend)
		}
		assert.Equal(t, []int{1}, newList(t, h.open(t, table)).ids(t, "acme", "build", filter.Pending, filter.Running))
	})
}

func TestUTF16(t *testing.T) {
	b := dbtest.SQLiteBackends()[len(dbtest.SQLiteBackends())-1]
	h := &host{b, b.Open(t)}
	h.db.SetMaxOpenConns(1)
	h.exec(t, "PRAGMA encoding = 'UTF-16le'")
	assert.ErrorContains(t, h.refusal(t, h.createJobs(t)), "is not in UTF-8")
}

func TestWrongDialect(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		want := "the database is " + h.pick("SQLite", "PostgreSQL", "MySQL or MariaDB") + ", but Dialect names another"
		authority := func(context.Context, sqlstore.HistoryTx, storage.Fence) (a storage.Authority, _ error) { return a, nil }
		for _, table.Dialect = range []sqlstore.Dialect{sqlstore.SQLite, sqlstore.PostgreSQL, sqlstore.MySQL} {
			if table.Dialect == h.Dialect {
				continue
			}
			_, err := sqlstore.OpenTable(t.Context(), h.db, table)
			assert.ErrorContains(t, err, want)
			if table.Dialect == sqlstore.MySQL {
				continue // it has no history
			}
			_, err = sqlstore.OpenHistory(t.Context(), h.db, sqlstore.Config{Dialect: table.Dialect}, authority)
			assert.ErrorContains(t, err, want)
			_, err = sqlstore.OpenHistoryTables(t.Context(), h.db, sqlstore.HistoryTables{
				Dialect: table.Dialect, Admissions: "jobs", Authority: authority,
				Audit: func(context.Context, sqlstore.HistoryTx, storage.Audit) error { return nil },
			})
			assert.ErrorContains(t, err, want)
		}
	})
}

func TestTooWideForMySQL(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b)
		table := h.createJobs(t)
		h.exec(t, "ALTER TABLE jobs MODIFY kind text")
		assert.ErrorContains(t, h.refusal(t, table), "make it a VARCHAR, or accept a scan by naming it in Table.Unindexed")
		h.exec(t, "ALTER TABLE jobs MODIFY kind varchar(760) CHARACTER SET utf8mb4")
		assert.ErrorContains(t, h.refusal(t, table), "3072 bytes; shorten a column, or accept a scan by naming org or kind in Table.Unindexed")
		table.Unindexed = []string{"kind"}
		h.open(t, table)
	})
}

func TestRefusals(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		plain := h.createJobs(t)
		h.exec(t, "ALTER TABLE jobs ADD COLUMN stamp varchar(40) NOT NULL DEFAULT '2026-01-02T03:04:43.7Z'")
		h.addJob(t, 1, "acme", "build", "new")
		h.open(t, plain)
		stamp := func(layout string) func(*sqlstore.Table) {
			return func(t *sqlstore.Table) { t.CreatedAt, t.TimeUnit, t.TimeLayout = "stamp", 0, layout }
		}
		column := func(key string) func(*sqlstore.Table) {
			return func(t *sqlstore.Table) {
				t.Columns = sqlstore.Columns{"id": func(*storage.Run, *sqlstore.Value) {}, key: func(*storage.Run, *sqlstore.Value) {}}
			}
		}
		visible := func(condition string) func(*sqlstore.Table) {
			return func(t *sqlstore.Table) {
				t.Visible, t.VisibleArgs = condition, func(context.Context, tenant.ID) ([]any, error) { return []any{"[1]"}, nil }
			}
		}
		rule := func(stored, condition string) func(*sqlstore.Table) {
			return func(t *sqlstore.Table) {
				t.StatusRules = []sqlstore.StatusRule{{Stored: stored, If: condition, Status: filter.Failed}}
			}
		}
		label := func(name string, l sqlstore.Label) func(*sqlstore.Table) {
			return func(t *sqlstore.Table) { t.Labels = sqlstore.Labels{name: l} }
		}
		for _, c := range []struct {
			want   string
			change func(*sqlstore.Table)
		}{
			{"has no table", func(t *sqlstore.Table) { t.Name = "jbos" }},
			{`Table.ID is "uid", which is none of the columns id, org, created`, func(t *sqlstore.Table) { t.ID = "uid" }},
			{"Table.OtherStatus is required", func(t *sqlstore.Table) { t.OtherStatus = "" }},
			{"either Tenant or OnlyTenant", func(t *sqlstore.Table) { t.Tenant = nil }},
			{`status "ok" is not one of`, func(t *sqlstore.Table) { t.Statuses = map[string]filter.Status{"done": "ok"} }},
			{`"new" cannot be a status in a column of type`, func(t *sqlstore.Table) {
				t.Status, t.Statuses = "repo", map[string]filter.Status{"new": filter.Pending}
			}},
			{"an integer with Table.TimeUnit", func(t *sqlstore.Table) { t.TimeUnit = 0 }},
			{"Table.TimeUnit must be", func(t *sqlstore.Table) { t.TimeUnit = time.Hour }},
			{"vary in width", stamp(time.RFC3339Nano)},
			{"do not sort as text", stamp("02/01/2006 15:04:05")},
			{"do not sort as text", stamp("2006-01-02 03:04:05 PM")},
			{`"2026-01-02T03:04:43.7Z" is not a time in UTC in the layout`, stamp(time.RFC3339)},
			{"Table.Where: a parenthesis is closed", func(t *sqlstore.Table) { t.Where = "repo = 1) OR (1 = 1" }},
			{"only Table.Visible can have arguments", func(t *sqlstore.Table) { t.Where = "repo = $1" }},
			{"Visible and VisibleArgs go together", func(t *sqlstore.Table) { t.Visible = "repo = $1" }},
			{"refuses Table.Where", func(t *sqlstore.Table) { t.Where = "deleted IS NULL" }},
			{`the key "inptu" of Table.Columns`, column("inptu")},
			{`the key "\"nope\"" of Table.Columns`, column(`"nope"`)},
			{"refuses Table.Visible", visible("rpeo = $1")},
			{"$1, $2 and so on", visible("repo = ?")},
			{"refuses Table.Name, View or Join", func(t *sqlstore.Table) { t.Join = "JOIN nope ON 1 = 1" }},
			{"refuses Table.Status or StatusRules", rule("done", "nope = 1")},
			{`that with the condition "repo = 1" has no Stored`, rule("", "repo = 1")},
			{"refuses Table.Unfinished", func(t *sqlstore.Table) { t.Unfinished = "nope IS NULL" }},
			{"Table.FinishedAt", func(t *sqlstore.Table) { t.FinishedAt = "nope" }},
			{`the key "nope" of Table.Members`, func(t *sqlstore.Table) { t.Members = sqlstore.Members{"nope": storage.MemberInputs} }},
			{"give it a function in Table.Columns", func(t *sqlstore.Table) { t.Members = sqlstore.Members{"note": storage.MemberAgent} }},
			{`the label "a" of Table.Labels`, label("a", sqlstore.Label{Column: "nope"})},
			{`label name "a b"`, label("a b", sqlstore.Label{Column: "note"})},
			{"needs one of Column, Array and JSON", label("a", sqlstore.Label{Column: "note", Array: "note"})},
			{"JSON and Key go together", label("a", sqlstore.Label{JSON: "note"})},
			{"takes only Column", label("parent", sqlstore.Label{Array: "note"})},
			{"has no table", label("a", sqlstore.Label{Column: "v", From: "nope", Where: "job = jobs.id"})},
			{"must say whose run a row is", label("a", sqlstore.Label{Column: "v", From: "(SELECT 1 AS v) AS one", Where: "v = id"})},
			{`Table.Unindexed has "id"`, func(t *sqlstore.Table) { t.Unindexed = []string{"id"} }},
		} {
			table := plain
			c.change(&table)
			assert.ErrorContains(t, h.refusal(t, table), c.want)
		}

		// Trying Visible without its arguments does not refuse a sound one.
		sound := plain
		visible("id IN (SELECT " + h.pick("value FROM json_each($1)", "jsonb_array_elements($1)::int",
			"n FROM JSON_TABLE($1, '$[*]' COLUMNS (n int PATH '$')) AS j") + ")")(&sound)
		assert.Equal(t, []int{1}, newList(t, h.open(t, sound)).ids(t, "acme", ""))
	})
}
