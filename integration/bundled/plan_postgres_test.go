package bundled_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/work"
)

func TestPostgresReadsOnlyAPage(t *testing.T) {
	n, dsn := dbtest.Size(20_000, 1_000_000), dbtest.PostgresDSN(t)
	admin := dbtest.Open(t, "pgx", dsn)
	loader := dbtest.Store(t, admin, postgres)
	dbtest.Exec(t, admin, "ALTER TABLE listruns_runs SET (autovacuum_enabled = off)", "ALTER TABLE listruns_labels SET (autovacuum_enabled = off)")
	load(t, loader, n)

	check := func(statistics string) {
		for _, mode := range []string{"auto", "force_generic_plan", "force_custom_plan"} {
			t.Run(statistics+"/"+mode, func(t *testing.T) {
				db := work.OpenPostgres(t, dsn, "plan_cache_mode", mode, "jit_above_cost", "10000")
				checkPlans(t, dbtest.Store(t, db.DB, postgres), n, func(t *testing.T, rows, seeks int, do func()) {
					t.Helper()
					w := db.Measure(t, do)
					require.LessOrEqual(t, w.Rows, rows, w.Plans)
					require.LessOrEqual(t, w.Pages, rows+rows/4+6+4*seeks, w.Plans)
					require.NotContains(t, w.Plans, `"JIT"`, "the estimated cost must not grow with the table")
					require.False(t, w.Sorted, w.Plans)
				})
			})
		}
	}
	check("never analyzed")
	dbtest.Exec(t, admin, "ANALYZE")
	check("analyzed")
	// The worst that stale statistics can say: every tenant has one run, and all
	// runs are alike.
	dbtest.Exec(t, admin, `ALTER TABLE listruns_runs ALTER tenant SET (n_distinct = -1),
		ALTER status SET (n_distinct = 1), ALTER workflow_id SET (n_distinct = 1)`, "ANALYZE listruns_runs")
	check("misleading")
}

func TestPostgresPrunesInLinearTime(t *testing.T) {
	const n = 12_000
	dsn := dbtest.PostgresDSN(t)
	admin := dbtest.Open(t, "pgx", dsn)
	loader := dbtest.Store(t, admin, postgres)
	// The statistics say for good that the tables are empty.
	dbtest.Exec(t, admin, "ALTER TABLE listruns_runs SET (autovacuum_enabled = off)", "ALTER TABLE listruns_labels SET (autovacuum_enabled = off)", "ANALYZE")
	load(t, loader, n)
	db := work.OpenPostgres(t, dsn, "auto_explain.log_nested_statements", "on")
	store, deleted := dbtest.Store(t, db.DB, postgres), 0
	w := db.Measure(t, func() {
		var err error
		deleted, err = store.PruneAll(t.Context(), dataset.Big, dataset.CreatedAt(n))
		require.NoError(t, err)
	})
	require.Greater(t, deleted, n/3)
	require.Less(t, w.Rows, 16*deleted, "with the samples from which the common labels are chosen")
}
