package bundled_test

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
)

func TestSQLiteWritesAreDurableWithoutOptions(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		db := b.Open(t)
		db.SetMaxOpenConns(1)
		store := dbtest.Store(t, db, b.Config())
		// A trigger sees the setting that the write itself runs under.
		dbtest.Exec(t, db, "PRAGMA synchronous = OFF", "PRAGMA trusted_schema = ON", "CREATE TABLE seen (level)",
			"CREATE TRIGGER spy AFTER INSERT ON listruns_runs BEGIN INSERT INTO seen SELECT * FROM pragma_synchronous; END")
		require.NoError(t, store.Put(t.Context(), acme(1)...))
		var level, pageSize int
		var mode string
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT * FROM seen, pragma_journal_mode, pragma_page_size").Scan(&level, &mode, &pageSize))
		assert.Equal(t, []any{3, "wal", 16384}, []any{level, mode, pageSize})
	})
}

func TestSQLiteWaitsForAnotherWriter(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		dsn := b.NewDSN(t)
		store := dbtest.Store(t, dbtest.Open(t, b.Driver, dsn), b.Config())
		other := dbtest.Open(t, b.Driver, dsn)
		other.SetMaxOpenConns(1)
		dbtest.Exec(t, other, "BEGIN IMMEDIATE")

		done := make(chan error)
		go func() { done <- store.Put(t.Context(), acme(1)...) }()
		assert.Empty(t, listed(t, store, filter.Filter{}), "readers go on meanwhile")
		select {
		case err := <-done:
			t.Fatalf("Put did not wait: %v", err)
		case <-time.After(100 * time.Millisecond):
		}
		dbtest.Exec(t, other, "ROLLBACK")
		require.NoError(t, <-done)
	})
}

func TestACanceledWriteLeavesNoLockAndNoPart(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		store, runs := dbtest.Store(t, b.Open(t), b.Config()), acme(300)
		for wait := 100 * time.Microsecond; ; wait += wait / 4 {
			ctx, cancel := context.WithTimeout(t.Context(), wait)
			err := store.Put(ctx, runs...)
			cancel()
			require.Contains(t, []int{0, 300}, len(listed(t, store, filter.Filter{})))
			if err == nil {
				break
			}
			require.Less(t, wait, time.Minute, err)
		}
		assert.Len(t, listed(t, store, filter.Filter{}), 300)
	})
}

func TestSQLiteNeverFallsBackToAScan(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		db := b.Open(t)
		store := dbtest.Store(t, db, b.Config())
		dbtest.Exec(t, db, "DROP INDEX listruns_runs_by_time")
		_, err := store.Prune(t.Context(), "acme", time.Now())
		assert.ErrorContains(t, err, "no such index")

		dbtest.Exec(t, db, `CREATE INDEX "my ""own"" name" ON listruns_runs (tenant, created_at, sort_key, small_run)`)
		require.NoError(t, store.Ready(t.Context()))
		assert.Empty(t, listed(t, store, filter.Filter{}))
	})
}
