package bundled_test

import (
	"database/sql"
	"net/url"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// firstPut is the statement with which the first release writes a run.
const firstPut = `INSERT INTO listruns_runs AS old_row (tenant, id, created_at, workflow_id, status, run) VALUES (?, ?, ?, ?, ?, ?)
	ON CONFLICT (tenant, id) DO UPDATE SET workflow_id = excluded.workflow_id, status = excluded.status, run = excluded.run
	WHERE old_row.created_at = excluded.created_at`

func firstValues(t *testing.T, r storage.Run) []any {
	r.Labels, r.WorkflowName = nil, ""
	encoded, err := storage.Encode(&r)
	require.NoError(t, err)
	return []any{string(r.ID.Tenant), r.ID.Opaque, r.CreatedAt.UnixNano(), r.WorkflowID, string(r.Status), encoded}
}

func firstDump(t *testing.T, b dbtest.Backend) string {
	dump, err := os.ReadFile("../formats/testdata/1/" + map[sqlstore.Dialect]string{sqlstore.SQLite: "sqlite", sqlstore.PostgreSQL: "postgres"}[b.Dialect] + ".sql")
	require.NoError(t, err)
	return string(dump)
}

// firstRelease restores a database that it wrote, and adds n runs of a world as it would.
func firstRelease(t *testing.T, b dbtest.Backend, dsn string, n int) *sql.DB {
	db := dbtest.Open(t, b.Driver, dsn)
	dbtest.Exec(t, db, firstDump(t, b))
	require.NoError(t, db.Close()) // a dump changes its session
	db = dbtest.Open(t, b.Driver, dsn)
	tx, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	put, err := tx.PrepareContext(t.Context(), b.Translate(firstPut))
	require.NoError(t, err)
	defer put.Close()
	for i, w := 0, newWorld(5); i < n; i++ {
		_, err := put.ExecContext(t.Context(), firstValues(t, w.run(i))...)
		require.NoError(t, err)
	}
	require.NoError(t, tx.Commit())
	return db
}

func TestTheFirstReleaseIsMigratedWhole(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		ctx, dsn, w := t.Context(), b.NewDSN(t), newWorld(6)
		db := firstRelease(t, b, dsn, 4000)
		dbtest.Exec(t, db,
			"UPDATE listruns_runs SET run = substr(run, 1, 50) WHERE id = 'Run-000000000003'",
			"CREATE TABLE notes (tenant text, id text, FOREIGN KEY (tenant, id) REFERENCES listruns_runs (tenant, id) ON DELETE CASCADE)",
			"INSERT INTO notes VALUES ('acme', 'Run-000000000002')")
		const weight = "SELECT sum(length(run) + length(id) + created_at % 1000) FROM listruns_runs"
		before := number(t, db, weight)

		kill(t, "migrate", b, dsn, func() {
			require.Eventually(t, func() bool {
				if b.Dialect == sqlstore.PostgreSQL {
					return number(t, db, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND query LIKE 'INSERT INTO listruns_labels%'") > 0
				}
				log, err := os.Stat(dsn + "-wal")
				return err == nil && log.Size() > 1<<20
			}, time.Minute, time.Millisecond)
		})
		_, err := sqlstore.Open(ctx, db, b.Config())
		require.ErrorIs(t, err, sqlstore.ErrNeedsMigration)

		store := dbtest.Store(t, db, b.Config())
		assert.Equal(t, []int{before, 1}, []int{number(t, db, weight), number(t, db, "SELECT count(*) FROM notes")})
		assert.Positive(t, number(t, db, "SELECT count(*) FROM listruns_counts WHERE tenant = 'acme'"))
		repairs, err := store.Repair(ctx)
		require.NoError(t, err)
		assert.Equal(t, sqlstore.Repairs{Damaged: 1}, repairs)
		assert.NotEmpty(t, apitest.All(t, apitest.Engine(t, store, runlist.Config{}),
			runlist.Request{Tenant: "acme", Terms: filter.Terms{filter.Label{Name: "tag", Values: []string{"Rare"}}}}))

		// A process of that release may still be running.
		for _, n := range []int{1, 9999} {
			_, err = db.ExecContext(ctx, b.Translate(firstPut), firstValues(t, w.run(n))...)
			require.Error(t, err)
			assert.Contains(t, strings.ToLower(err.Error()), "null")
		}
		dbtest.Exec(t, db, "DELETE FROM listruns_runs WHERE tenant = 'acme' AND id IN ('Run-000000000001', 'Run-000000000003')")
		w.check(t, store, "acme", 10)
		requireSound(t, store)
	})
}

func TestRolesKeepTheirRights(t *testing.T) {
	dsn := dbtest.PostgresDSN(t)
	admin := firstRelease(t, dbtest.PostgresBackend, dsn, 0)
	u, err := url.Parse(dsn)
	require.NoError(t, err)
	role := u.Path[1:]
	dbtest.Exec(t, admin, "CREATE ROLE "+role, "GRANT SELECT ON listruns_migrations TO "+role, "GRANT SELECT, INSERT, UPDATE, DELETE ON listruns_runs TO "+role)
	require.NoError(t, sqlstore.Migrate(t.Context(), admin, postgres))

	db, w := dbtest.Open(t, "pgx", dsn), newWorld(7)
	db.SetMaxOpenConns(1)
	dbtest.Exec(t, db, "SET ROLE "+role)
	store, err := sqlstore.Open(t.Context(), db, postgres)
	require.NoError(t, err)
	w.fill(t, store, 400)
	w.check(t, store, "acme", 3)
	assert.Positive(t, number(t, db, "SELECT count(*) FROM listruns_counts WHERE tenant = 'acme'"))

	dbtest.Exec(t, admin, "TRUNCATE listruns_runs", "DROP OWNED BY "+role)
	assert.Zero(t, number(t, admin, "SELECT (SELECT count(*) FROM listruns_counts) + (SELECT count(*) FROM listruns_labels)"))
	dbtest.Exec(t, admin, "DROP ROLE "+role)
}

func TestADatabaseInAnotherEncoding(t *testing.T) {
	dbtest.Each(t, dbtest.PostgresBackends(), func(t *testing.T, b dbtest.Backend) {
		dsn := b.NewDSN(t)
		u, err := url.Parse(dsn)
		require.NoError(t, err)
		u.Path += "_western"
		admin := dbtest.Open(t, b.Driver, dsn)
		dbtest.Exec(t, admin, "CREATE DATABASE "+u.Path[1:]+" TEMPLATE template0 ENCODING 'WIN1252' LOCALE 'C'")
		defer dbtest.Exec(t, admin, "DROP DATABASE "+u.Path[1:]+" WITH (FORCE)")
		store, w := dbtest.Store(t, dbtest.Open(t, b.Driver, u.String()), b.Config()), newWorld(8)
		w.fill(t, store, 400)
		w.check(t, store, "acme", 30)
		requireSound(t, store)
	})
}

// formerRuns finds the statement that creates the table of runs in the first release's dump.
var formerRuns = regexp.MustCompile(`(?s)CREATE TABLE (public\.)?listruns_runs .*?\n\);`)

func TestTheFirstReleasesRunsRestoredBesideTodaysTables(t *testing.T) {
	dbtest.Each(t, oneOfEach(), func(t *testing.T, b dbtest.Backend) {
		db, w := b.Open(t), newWorld(11)
		w.fill(t, dbtest.Store(t, db, b.Config()), 600)
		dbtest.Exec(t, db, "DROP TABLE listruns_runs", formerRuns.FindString(firstDump(t, b)))
		for i := range 100 {
			_, err := db.ExecContext(t.Context(), b.Translate("INSERT INTO listruns_runs VALUES (?, ?, ?, ?, ?, ?)"), firstValues(t, w.run(i))...)
			require.NoError(t, err)
		}
		_, err := sqlstore.Open(t.Context(), db, b.Config())
		require.ErrorIs(t, err, sqlstore.ErrNeedsMigration)
		store := dbtest.Store(t, db, b.Config())
		w.check(t, store, "acme", 5)
		requireSound(t, store)
	})
}

func TestAnUpgradeTakesTheFinishTimeFromAReopenedRun(t *testing.T) {
	dbtest.Each(t, oneOfEach(), func(t *testing.T, b dbtest.Backend) {
		db, runs := firstRelease(t, b, b.NewDSN(t), 0), acme(2)
		runs[0].Status, runs[1].Status = filter.Running, filter.Failed
		for i := range runs {
			runs[i].ID.Tenant, runs[i].CompletedAt = "retried", spring
			_, err := db.ExecContext(t.Context(), b.Translate(firstPut), firstValues(t, runs[i])...)
			require.NoError(t, err)
		}
		var steps []string
		config := b.Config()
		config.Progress = func(step string, _, _ int) { steps = append(steps, step) }
		store := dbtest.Store(t, db, config)
		assert.Subset(t, steps, []string{"indexing runs", "building indexes"})

		finished := apitest.All(t, apitest.Engine(t, store, runlist.Config{}), runlist.Request{Tenant: "retried", Sort: runlist.ByFinish})
		assert.Equal(t, ids(runs[1:]), ids(finished))
		got, err := store.Get(t.Context(), runs[0].ID)
		require.NoError(t, err)
		assert.Equal(t, []any{time.Time{}, runs[0].Inputs}, []any{got.CompletedAt, got.Inputs})
		requireSound(t, store)
	})
}
