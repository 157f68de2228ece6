package history_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

var rare = storage.Target{ProjectID: "acme", PackageName: "reports", WorkflowID: "rare"}

// eachDepth reads full pages of 10 from the top, middle and bottom of a long
// history, and from a short one beside it.
func eachDepth(t *testing.T, engine *history.Engine, size int, check func(name string)) {
	requests := []history.Request{{Target: daily}, {Target: rare}}
	for _, at := range []int{size - 1, size / 2, size / 5, 11} {
		requests = append(requests, history.Request{Target: daily, After: &storage.EntryPosition{AdmittedAtMs: admittedAt(at), RunID: runID(daily, at)}})
	}
	for i, req := range requests {
		req.Limit = 10
		page, err := engine.List(t.Context(), alice, req)
		require.NoError(t, err)
		require.Len(t, page.Runs, 10)
		check(fmt.Sprint("request ", i))
	}
}

// The server counts the rows that it fetches between the host's two callbacks.
func TestPostgresReadsOnlyThePage(t *testing.T) {
	size := dbtest.Size(10_000, 500_000)
	w := postgresWorld(t)
	tables := w.ownTables(t, "TEXT")
	for _, table := range []string{"listruns_admissions", "admitted", "runs"} {
		dbtest.Exec(t, w.owner, "ALTER TABLE "+table+" SET (autovacuum_enabled = off)")
	}
	w.openTables(t, tables)
	dbtest.Exec(t, w.owner, "ANALYZE") // so the first statistics say that the tables are empty
	w.fill(t, size)
	require.NoError(t, w.admin.Put(t.Context(), admissions(rare, 12)...))
	w.fillOwn(t)

	// A trigger stands in for the second callback, so that both stores are measured alike.
	const fetched = `(SELECT sum(seq_tup_read + idx_tup_fetch) FROM pg_stat_xact_user_tables
		WHERE relname IN ('listruns_admissions', 'admitted', 'runs'))`
	dbtest.Exec(t, w.owner, "CREATE TABLE cost (n bigint)", "INSERT INTO cost VALUES (0)",
		`CREATE FUNCTION measure() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql AS $$
			BEGIN UPDATE cost SET n = `+fetched+` - current_setting('test.before')::bigint; RETURN NULL; END $$`,
		"CREATE TRIGGER measure AFTER INSERT ON listruns_audit EXECUTE FUNCTION measure()",
		"CREATE TRIGGER measure AFTER INSERT ON events EXECUTE FUNCTION measure()")
	tables.Authority = func(ctx context.Context, tx sqlstore.HistoryTx, _ storage.Fence) (storage.Authority, error) {
		_, err := tx.ExecContext(ctx, "SELECT set_config('test.before', "+fetched+"::text, true)")
		return aliceHolds, err
	}
	for _, statistics := range []string{"stale", "fresh"} {
		for _, plan := range []string{"force_custom_plan", "force_generic_plan"} {
			db := w.pool(t, w.runtimeDSN+"&plan_cache_mode="+plan, 1)
			own, err := sqlstore.OpenHistoryTables(t.Context(), db, tables)
			require.NoError(t, err)
			for want, store := range map[int]storage.History{11: w.open(t, db, tables.Authority), 22: own} {
				eachDepth(t, newEngine(t, store), size, func(name string) {
					var n int
					require.NoError(t, w.owner.QueryRowContext(t.Context(), "SELECT n FROM cost").Scan(&n))
					assert.Equal(t, want, n, "%s, %s statistics, %s", name, statistics, plan)
				})
			}
		}
		dbtest.Exec(t, w.owner, "ANALYZE")
	}
}
