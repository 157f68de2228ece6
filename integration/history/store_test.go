package history_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestOpenNeedsAuthority(t *testing.T) {
	_, err := sqlstore.OpenHistory(t.Context(), nil, sqlstore.Config{Dialect: sqlstore.SQLite}, nil)
	assert.ErrorContains(t, err, "source of authority")
}

func TestReadiness(t *testing.T) {
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		for _, index := range []string{"listruns_admissions_by_workflow", "listruns_audit_by_project"} {
			dbtest.Exec(t, w.owner, "DROP INDEX "+index)
			_, err := sqlstore.OpenHistory(t.Context(), w.runtime, w.Config(), readAuthority)
			assert.ErrorContains(t, err, index)
			missing, ok := errors.AsType[*sqlstore.IndexError](w.store.Ready(t.Context()))
			require.True(t, ok)
			dbtest.Exec(t, w.owner, missing.Statements...)
			require.NoError(t, w.store.Ready(t.Context()))
		}

		dbtest.Exec(t, w.owner, "DELETE FROM listruns_migrations WHERE version > 1")
		assert.ErrorIs(t, w.store.Ready(t.Context()), sqlstore.ErrNeedsMigration)
	})
}

type writableHistory interface {
	storage.History
	Put(context.Context, ...storage.Admission) error
	Delete(ctx context.Context, projectID, runID string) error
}

func TestWrites(t *testing.T) {
	t.Run("memory", func(t *testing.T) {
		store, err := memory.NewHistory(func(context.Context, storage.Fence) (storage.Authority, error) { return aliceHolds, nil })
		require.NoError(t, err)
		testWrites(t, store, store.Put)
	})
	eachWorld(t, dbtest.AllBackends(), func(t *testing.T, w *world) { testWrites(t, w.admin, w.admin.CheckPut) })
}

func testWrites(t *testing.T, store writableHistory, check func(context.Context, ...storage.Admission) error) {
	entries := func(target storage.Target) []storage.Entry {
		page, err := newEngine(t, store).List(t.Context(), alice, history.Request{Target: target, Limit: 64})
		require.NoError(t, err)
		return page.Runs
	}
	batch := admissions(daily, 50)
	require.NoError(t, store.Put(t.Context(), batch[:40]...))
	before := entries(daily)
	*batch[39].QueuedAtMs = 1
	assert.Equal(t, before, entries(daily), "the store keeps nothing of its caller's")

	for _, c := range []struct {
		index int
		cause error
		spoil func([]storage.Admission)
	}{
		{3, storage.ErrAdmittedAtChanged, func(b []storage.Admission) { b[3].AdmittedAtMs++ }},
		{45, storage.ErrAdmittedAtChanged, func(b []storage.Admission) { b[45].RunID = b[41].RunID }},
		{38, storage.ErrTargetChanged, func(b []storage.Admission) { b[38].WorkflowID = "rare" }},
		{38, storage.ErrTargetChanged, func(b []storage.Admission) { b[38].PackageName, b[2].Version = "other", 3 }},
		{7, storage.ErrStale, func(b []storage.Admission) { b[7].Version = 3 }},
		{44, storage.ErrStale, func(b []storage.Admission) { b[44].RunID, b[44].Version = b[43].RunID, 3 }},
		{49, nil, func(b []storage.Admission) { b[49].StepCount = 0 }},
	} {
		bad := admissions(daily, 50)
		c.spoil(bad)
		for _, write := range []func(context.Context, ...storage.Admission) error{check, store.Put} {
			refused, ok := errors.AsType[*storage.BatchError](write(t.Context(), bad...))
			require.True(t, ok, c.index)
			assert.Equal(t, c.index, refused.Index)
			if c.cause != nil {
				assert.ErrorIs(t, refused, c.cause)
			}
		}
		assert.Equal(t, before, entries(daily))
	}

	late := admissions(daily, 50)
	late[1].Version, late[36].Version = 3, 1
	refused, ok := errors.AsType[*storage.BatchError](store.Put(t.Context(), late...))
	require.True(t, ok)
	assert.Equal(t, []int{1, 36}, refused.Stale)
	assert.ErrorIs(t, store.Put(t.Context(), late[1]), storage.ErrStale)

	updated := batch[39]
	updated.Status, updated.FinishedAtMs, updated.CancelRequestedAtMs, updated.CancelReason = "running", nil, new(int64(0)), "user"
	require.NoError(t, store.Put(t.Context(), batch[39], updated))
	require.NoError(t, store.Delete(t.Context(), "acme", batch[38].RunID))
	require.NoError(t, store.Delete(t.Context(), "globex", batch[37].RunID))
	assert.Equal(t, append([]storage.Entry{updated.Entry}, before[2:]...), entries(daily))
}

func TestTheHighestVersionWinsARace(t *testing.T) {
	eachWorld(t, dbtest.AllBackends(), func(t *testing.T, w *world) {
		const highest = 24
		var wg sync.WaitGroup
		for version := int64(highest); version > 0; version-- {
			a := admissions(daily, 1)[0]
			a.Version = version
			wg.Go(func() {
				if err := w.admin.Put(t.Context(), a); err != nil {
					assert.ErrorIs(t, err, storage.ErrStale)
				}
			})
		}
		wg.Wait()
		page, err := newEngine(t, w.store).List(t.Context(), alice, history.Request{Target: daily})
		require.NoError(t, err)
		assert.EqualValues(t, highest, page.Runs[0].Version)
	})
}

func TestAuditsInOrderAcrossBatches(t *testing.T) {
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		w.fillLog(t, 2000)
		var want []string
		for n := 0; n < 2000; n += 2 {
			want = append(want, fmt.Sprint("r", n))
		}
		assert.Equal(t, want, w.recorded(t, storage.Allowed))
	})
}

// Each has a store and a pool of its own, with the driver's defaults, as separate
// processes would.
func TestBusySQLite(t *testing.T) {
	eachWorld(t, dbtest.SQLiteBackends(), func(t *testing.T, w *world) {
		const each = 8
		rounds := dbtest.Size(10, 300)
		var wg sync.WaitGroup
		for i := range each {
			writer, reader := w.open(t, w.pool(t, w.dsn, 1), readAuthority), newEngine(t, w.open(t, w.pool(t, w.dsn, 1), readAuthority))
			wg.Go(func() {
				for _, a := range admissions(daily, each*rounds)[i*rounds:][:rounds] {
					assert.NoError(t, writer.Put(t.Context(), a))
				}
			})
			wg.Go(func() {
				for range rounds {
					assert.Equal(t, http.StatusOK, get(t.Context(), reader, dailyPath).Code)
				}
			})
		}
		wg.Wait()
		assert.Len(t, w.recorded(t, storage.Allowed), each*rounds)
	})
}

// Without WAL, FULL does not flush the directory from which the journal is deleted.
func TestSQLiteCommitsAreDurableWhateverTheDSN(t *testing.T) {
	eachWorld(t, dbtest.SQLiteBackends(), func(t *testing.T, w *world) {
		const extra = 3
		for _, journal := range []string{"wal", "delete"} {
			for _, given := range []string{"off", "extra"} {
				path := w.NewDSN(t)
				db := w.pool(t, "file:"+path+"?_sync="+given+"&_pragma=synchronous("+given+")", 1)
				require.NoError(t, sqlstore.Migrate(t.Context(), db, w.Config()))
				dbtest.Exec(t, db, "PRAGMA journal_mode = "+journal)
				var level int
				var otherWriter error
				store := w.open(t, db, func(ctx context.Context, tx sqlstore.HistoryTx, _ storage.Fence) (storage.Authority, error) {
					_, otherWriter = w.pool(t, "file:"+path+"?_busy_timeout=1&_pragma=busy_timeout(1)", 1).ExecContext(ctx, "DELETE FROM listruns_audit")
					return aliceHolds, tx.QueryRowContext(ctx, "SELECT synchronous FROM pragma_synchronous").Scan(&level)
				})
				assert.Equal(t, http.StatusOK, get(t.Context(), newEngine(t, store), dailyPath).Code)
				assert.Equal(t, extra, level, "%s, %s", journal, given)
				assert.ErrorContains(t, otherWriter, "database is locked", "the lock is held from before the first statement")
			}
		}
	})
}
