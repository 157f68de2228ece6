package bundled_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

const countPending = "SELECT count(*) FROM listruns_changes"

// oneOfEach returns a driver for SQLite, and one for PostgreSQL.
func oneOfEach() []dbtest.Backend {
	return []dbtest.Backend{dbtest.SQLiteBackends()[0], dbtest.PostgresBackend}
}

// inTransaction commits what write does.
func inTransaction(ctx context.Context, db *sql.DB, write func(*sql.Tx) error) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err := write(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func total(t testing.TB, store storage.Storage, of tenant.ID) int {
	t.Helper()
	engine := apitest.Engine(t, store, runlist.Config{Budget: time.Minute, Timeout: 2 * time.Minute})
	summary, err := engine.Summarize(t.Context(), runlist.SummaryRequest{Tenant: of})
	require.NoError(t, err)
	require.True(t, summary.Exact)
	return summary.Total
}

func TestAHostsTransactionFoldsOnItsOneConnection(t *testing.T) {
	dbtest.Each(t, dbtest.AllBackends(), func(t *testing.T, b dbtest.Backend) {
		ctx, db, runs := t.Context(), b.Open(t), acme(1500)
		store := dbtest.Store(t, db, b.Config())
		db.SetMaxOpenConns(1)
		for i := 0; i < len(runs); i += 300 {
			require.NoError(t, inTransaction(ctx, db, func(tx *sql.Tx) error {
				if err := store.In(tx).Put(ctx, runs[i:i+300]...); err != nil || b.Dialect != sqlstore.PostgreSQL {
					return err
				}
				var changed int
				err := tx.QueryRowContext(ctx, "SELECT count(*) FROM pg_settings WHERE setting <> reset_val AND name NOT LIKE 'transaction%' AND source = 'session'").Scan(&changed)
				assert.Zero(t, changed, "the host's settings are as they were")
				return err
			}))
		}
		assert.Zero(t, db.Stats().WaitCount)
		assert.Zero(t, number(t, db, countPending))
		assert.Equal(t, len(runs), total(t, store, "acme"))
		requireSound(t, store)
	})
}

func TestHostsTransactionsOnABusyPool(t *testing.T) {
	const workers, batch = 8, 300
	pool, err := pgxpool.New(t.Context(), dbtest.PostgresDSN(t)+"&pool_max_conns=4")
	require.NoError(t, err)
	defer pool.Close()
	db := stdlib.OpenDBFromPool(pool)
	defer db.Close()
	ctx, store, runs := t.Context(), dbtest.Store(t, db, postgres), acme(2*workers*batch)
	acquired := pool.Stat().AcquireCount()
	var wg sync.WaitGroup
	for w := range workers {
		wg.Go(func() {
			for i := w * batch; i < len(runs); i += workers * batch {
				assert.NoError(t, inTransaction(ctx, db, func(tx *sql.Tx) error { return store.In(tx).Put(ctx, runs[i:i+batch]...) }))
			}
		})
	}
	wg.Wait()
	assert.LessOrEqual(t, pool.Stat().AcquireCount()-acquired, int64(2*workers), "a connection for each transaction")
	assert.Equal(t, len(runs), total(t, store, "acme"))
	requireSound(t, store)
}

// PostgreSQL keeps the rows that an open transaction has deleted, and counts each visit to one.
func TestABackfillInOneTransactionIsLinear(t *testing.T) {
	ctx, db, runs := t.Context(), dbtest.PostgresBackend.Open(t), acme(dbtest.Size(12_000, 250_000))
	store := dbtest.Store(t, db, postgres)
	var visits int
	require.NoError(t, inTransaction(ctx, db, func(tx *sql.Tx) error {
		for i := 0; i < len(runs); i += 250 {
			require.NoError(t, store.In(tx).Put(ctx, runs[i:i+250]...))
		}
		return tx.QueryRowContext(ctx, `SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class WHERE relname LIKE 'listruns_changes%'`).Scan(&visits)
	}))
	assert.InDelta(t, 5*len(runs), visits, float64(4*len(runs)))
	assert.Less(t, number(t, db, countPending), 1000)
	assert.Equal(t, len(runs), total(t, store, "acme"))
}

func TestABacklogIsClearedInBatches(t *testing.T) {
	dbtest.Each(t, oneOfEach(), func(t *testing.T, b dbtest.Backend) {
		ctx, db, runs := t.Context(), b.Open(t), acme(14_000)
		store := dbtest.Store(t, db, b.Config())
		require.NoError(t, store.Put(ctx, runs...))
		deleteUpTo := func(n int) {
			dbtest.Exec(t, db, fmt.Sprint("DELETE FROM listruns_runs WHERE created_at < ", runs[n].CreatedAt.UnixNano()))
		}

		deleteUpTo(10_000)
		require.NoError(t, store.Put(ctx, runs[13_700:]...))
		assert.InDelta(t, 5000, number(t, db, countPending), 1000, "one write takes a part")
		for range 2 {
			require.NoError(t, store.Put(ctx, runs[13_999]))
		}
		assert.Zero(t, number(t, db, countPending), "and the next ones the rest")

		deleteUpTo(13_000)
		assert.Equal(t, 1000, total(t, store, "acme"))
		assert.Zero(t, number(t, db, countPending), "a reader does it if nobody writes")
		requireSound(t, store)
	})
}

func TestAReaderOfSQLiteDoesNotWaitToClearABacklog(t *testing.T) {
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		ctx, db, runs := t.Context(), b.Open(t), acme(2500)
		store := dbtest.Store(t, db, b.Config())
		require.NoError(t, store.Put(ctx, runs...))
		dbtest.Exec(t, db, fmt.Sprint("DELETE FROM listruns_runs WHERE created_at < ", runs[2400].CreatedAt.UnixNano()))
		require.NoError(t, inTransaction(ctx, db, func(tx *sql.Tx) error {
			_, err := tx.ExecContext(ctx, "CREATE TABLE holds_the_lock (x)")
			assert.Equal(t, 100, total(t, store, "acme"))
			return err
		}))
	})
}

func TestALockedRunDelaysOnlyItsOwnWriters(t *testing.T) {
	dbtest.Each(t, dbtest.PostgresBackends(), func(t *testing.T, b dbtest.Backend) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		db, runs := b.Open(t), acme(4)
		db.SetMaxOpenConns(4)
		store, locked := dbtest.Store(t, db, b.Config()), runs[2]
		require.NoError(t, store.Put(ctx, runs...))
		tx, err := db.BeginTx(ctx, nil)
		require.NoError(t, err)
		require.NoError(t, store.In(tx).Put(ctx, locked))

		var waiters sync.WaitGroup
		for range 4 {
			for _, write := range []func() error{
				func() error { return store.Put(ctx, locked) },
				func() error { return store.Put(ctx, runs[1], locked) },
				func() error { return store.Delete(ctx, locked.ID) },
				func() error { return store.Update(ctx, locked.ID, func(*storage.Run) error { return nil }) },
			} {
				waiters.Go(func() {
					if err := write(); !errors.Is(err, storage.ErrNotFound) {
						assert.NoError(t, err)
					}
				})
			}
		}
		require.Eventually(t, func() bool { return db.Stats().WaitCount >= 10 }, time.Minute, time.Millisecond)
		require.NoError(t, store.Put(ctx, runs[0]))
		require.NoError(t, store.Put(ctx, runs[1]), "the waiting batches do not keep it locked")
		assert.Equal(t, 4, total(t, store, "acme"))

		require.NoError(t, tx.Commit())
		waiters.Wait()
		requireSound(t, store)
	})
}

// The host locks two runs in the other order than Repair, and takes the second while Repair waits.
func TestRepairYieldsToAHostsTransaction(t *testing.T) {
	ctx, db, runs := t.Context(), dbtest.PostgresBackend.Open(t), acme(3)
	store := dbtest.Store(t, db, postgres)
	require.NoError(t, store.Put(ctx, runs...))
	dbtest.Exec(t, db, "UPDATE listruns_runs SET words = NULL")
	var repair sync.WaitGroup
	require.NoError(t, inTransaction(ctx, db, func(tx *sql.Tx) error {
		require.NoError(t, store.In(tx).Put(ctx, runs[2]))
		repair.Go(func() {
			_, err := store.Repair(ctx)
			assert.NoError(t, err)
		})
		require.Eventually(t, func() bool {
			return number(t, db, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") == 1
		}, time.Minute, time.Millisecond)
		return store.In(tx).Put(ctx, runs[0])
	}))
	repair.Wait()
	requireSound(t, store)
}

func TestReadersLetSQLitesLogStartAnew(t *testing.T) {
	b := dbtest.SQLiteBackends()[0]
	for name, c := range map[string]struct {
		readOptions string
		inTx        bool
	}{"Put": {}, "In, and readers that cannot write": {"?mode=ro", true}} {
		t.Run(name, func(t *testing.T) {
			const before, writes = 4000, 1500
			path, runs := b.NewDSN(t), acme(before+writes)
			db := dbtest.Open(t, b.Driver, path)
			store := dbtest.Store(t, db, b.Config())
			require.NoError(t, store.Put(t.Context(), runs[:before]...))
			dbtest.Exec(t, db, "PRAGMA wal_checkpoint(TRUNCATE)")
			reader, err := sqlstore.Open(t.Context(), dbtest.Open(t, b.Driver, "file:"+path+c.readOptions), b.Config())
			require.NoError(t, err)
			engine := apitest.Engine(t, reader, runlist.Config{Budget: time.Minute, Timeout: 2 * time.Minute})

			ctx, stop := context.WithCancel(t.Context())
			var readers sync.WaitGroup
			for _, req := range []runlist.SummaryRequest{
				{Terms: filter.Terms{filter.Test{Field: "subject", Op: filter.Prefix, Value: "u"}}}, {Terms: filter.Terms{filter.Text("0")}}, {By: []string{"label:subject"}},
			} {
				readers.Go(func() {
					for req.Tenant = "acme"; ctx.Err() == nil; {
						summary, err := engine.Summarize(t.Context(), req)
						assert.NoError(t, err)
						assert.InDelta(t, before+writes/2, summary.Total, writes/2)
					}
				})
			}
			var longest int64
			for _, run := range runs[before:] {
				if c.inTx {
					err = inTransaction(ctx, db, func(tx *sql.Tx) error { return store.In(tx).Put(ctx, run) })
				} else {
					err = store.Put(ctx, run)
				}
				log, statErr := os.Stat(path + "-wal")
				if assert.NoError(t, errors.Join(err, statErr)) {
					longest = max(longest, log.Size())
				}
			}
			stop()
			readers.Wait()
			t.Logf("the log reached %d MiB", longest>>20)
			assert.Less(t, longest, int64(125<<20), "the writes alone make about 250 MiB")
		})
	}
}

// The time of a Put is mostly that of its commit. The slowest shows what a fold costs.
func BenchmarkPutAmongManyWorkflows(b *testing.B) {
	const workflows = 100_000
	for _, backend := range oneOfEach() {
		b.Run(backend.Name, func(b *testing.B) {
			store, runs := dbtest.Store(b, backend.Open(b), backend.Config()), acme(workflows+10_000)
			for i := range runs {
				runs[i].WorkflowID = fmt.Sprint("workflow-", i%workflows)
			}
			for i := 0; i < workflows; i += 1000 {
				require.NoError(b, store.Put(b.Context(), runs[i:i+1000]...))
			}
			var slowest time.Duration
			for i := 0; b.Loop(); i++ {
				start := time.Now()
				require.NoError(b, store.Put(b.Context(), runs[workflows+i%10_000]))
				slowest = max(slowest, time.Since(start))
			}
			b.ReportMetric(float64(slowest.Milliseconds()), "slowest-ms")
		})
	}
}
