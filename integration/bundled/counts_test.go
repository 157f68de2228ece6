package bundled_test

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

const worldRuns = 4000

// A writer is a bundled store, or one in a transaction.
type writer interface {
	Put(context.Context, ...storage.Run) error
	Update(context.Context, tenant.RunID, func(*storage.Run) error) error
	Delete(context.Context, tenant.RunID) error
}

// write makes one random change.
func (w world) write(ctx context.Context, to writer) error {
	run := w.run(w.IntN(worldRuns))
	switch w.IntN(4) {
	case 0:
		return to.Delete(ctx, run.ID)
	case 1:
		if err := to.Update(ctx, run.ID, func(r *storage.Run) error { *r = run; return nil }); !errors.Is(err, storage.ErrNotFound) {
			return err
		}
	}
	batch := []storage.Run{run}
	for range pick(w, 0, 0, 0, 2, 20, 400) {
		batch = append(batch, w.run(w.IntN(worldRuns)))
	}
	for {
		err := to.Put(ctx, batch...)
		refused, ok := errors.AsType[*storage.BatchError](err)
		if !ok || refused.Stale == nil {
			return err
		}
		for _, i := range slices.Backward(refused.Stale) { // as an import does
			batch = slices.Delete(batch, i, i+1)
		}
	}
}

func (w world) churn(t *testing.T, store writable, more func(round int)) {
	for round := range dbtest.Size(4, 40) {
		w.era = round / 2
		for range 30 {
			require.NoError(t, w.write(t.Context(), store))
		}
		more(round)
		w.check(t, store, "acme", 15)
		w.check(t, store, "quiet8", 2)
		_, err := pick(w, store.Prune, store.PruneAll)(t.Context(), "acme", w.instant())
		require.NoError(t, err)
	}
	w.check(t, store, "acme", 5)
}

func TestCountsAndListsEqualTheWalk(t *testing.T) {
	t.Run("memory", func(t *testing.T) { newWorld(1).churn(t, memory.New(), func(int) {}) })
	dbtest.Each(t, dbtest.AllBackends(), func(t *testing.T, b dbtest.Backend) {
		w, dsn := newWorld(uint64(len(b.Name))), b.NewDSN(t)
		db := dbtest.Open(t, b.Driver, dsn)
		store := dbtest.Store(t, db, b.Config())
		w.churn(t, store, func(round int) {
			for _, end := range []func(*sql.Tx) error{(*sql.Tx).Rollback, (*sql.Tx).Commit} {
				tx, err := db.BeginTx(t.Context(), nil)
				require.NoError(t, err)
				for range 6 {
					require.NoError(t, w.write(t.Context(), store.In(tx)))
				}
				require.NoError(t, end(tx))
			}
			if round%4 == 1 {
				kill(t, "write", b, dsn, func() { time.Sleep(time.Duration(w.IntN(50)) * time.Millisecond) })
				awaitIdle(t, b, db)
			}
		})
		requireSound(t, store)
	})
}

func requireSound(t *testing.T, store *sqlstore.Store) {
	t.Helper()
	repairs, err := store.Repair(t.Context())
	require.NoError(t, err)
	require.Zero(t, repairs)
}

// awaitIdle waits until a server has finished what a dead client had sent.
func awaitIdle(t *testing.T, b dbtest.Backend, db *sql.DB) {
	if b.Dialect == sqlstore.PostgreSQL {
		require.Eventually(t, func() bool {
			return number(t, db, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'client backend' AND state <> 'idle'") == 1
		}, time.Minute, 5*time.Millisecond)
	}
}

func number(t *testing.T, db *sql.DB, query string) (n int) {
	t.Helper()
	assert.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&n), query)
	return n
}

const victimJob = "LISTRUNS_VICTIM"

// kill has a process do a job, and kills it once it has begun and wait has returned.
func kill(t *testing.T, job string, b dbtest.Backend, dsn string, wait func()) {
	cmd := exec.CommandContext(t.Context(), os.Args[0], b.Driver, dsn)
	cmd.Env, cmd.Stderr = append(os.Environ(), victimJob+"="+job), t.Output()
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	require.True(t, bufio.NewScanner(out).Scan())
	wait()
	require.NoError(t, cmd.Process.Kill())
	require.Error(t, cmd.Wait())
	require.False(t, cmd.ProcessState.Exited(), "it must still have been at work")
}

// victim is the process that kill starts.
func victim(job, driver, dsn string) int {
	ctx, backends := context.Background(), dbtest.AllBackends()
	config := backends[slices.IndexFunc(backends, func(b dbtest.Backend) bool { return b.Driver == driver })].Config()
	db, err := sql.Open(driver, dsn)
	if err == nil && job == "migrate" {
		fmt.Println("begun")
		err = sqlstore.Migrate(ctx, db, config)
	} else if err == nil {
		var store *sqlstore.Store
		store, err = sqlstore.Open(ctx, db, config)
		fmt.Println("begun")
		for w := newWorld(9); err == nil; {
			err = w.write(ctx, store)
		}
	}
	fmt.Fprintln(os.Stderr, "the victim has ended:", err)
	return 1
}

func TestManyWritersOfOneWorkflow(t *testing.T) {
	db := dbtest.PostgresBackend.Open(t)
	db.SetMaxOpenConns(40)
	store := dbtest.Store(t, db, postgres)
	var wg sync.WaitGroup
	for i := range 32 {
		wg.Go(func() {
			w := newWorld(uint64(i))
			for range 12 {
				var batch []storage.Run
				for range pick(w, 1, 1, 40) {
					run := w.run(w.IntN(1000))
					run.WorkflowID, run.Status = "build", pick(w, filter.Completed, filter.Failed)
					batch = append(batch, run)
				}
				assert.NoError(t, store.Put(t.Context(), batch...))
				assert.NoError(t, store.Delete(t.Context(), w.run(w.IntN(1000)).ID))
			}
			if i%8 == 0 {
				_, err := store.PruneAll(t.Context(), "acme", spring)
				assert.NoError(t, err)
			}
		})
	}
	wg.Go(func() { requireSound(t, store) })
	wg.Wait()
	newWorld(0).check(t, store, "acme", 5)
	requireSound(t, store)
}

// A run appears while Prune waits for a lock, and a transaction that has it goes on to one
// that Prune has locked.
func TestPruneTakesNoLockOutOfOrder(t *testing.T) {
	ctx, db, runs := t.Context(), dbtest.PostgresBackend.Open(t), acme(3)
	store := dbtest.Store(t, db, postgres)
	require.NoError(t, store.Put(ctx, runs[1:]...))
	holding := func(run storage.Run) *sql.Tx {
		tx, err := db.BeginTx(ctx, nil)
		require.NoError(t, err)
		require.NoError(t, store.In(tx).Put(ctx, run))
		return tx
	}
	first, pruned := holding(runs[2]), make(chan error)
	go func() {
		_, err := store.PruneAll(ctx, "acme", time.Now())
		pruned <- err
	}()
	require.Eventually(t, func() bool {
		return number(t, db, "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'") == 1
	}, time.Minute, time.Millisecond)
	require.NoError(t, store.Put(ctx, runs[0]))
	second := holding(runs[0])
	require.NoError(t, first.Commit())
	assert.NoError(t, errors.Join(store.In(second).Put(ctx, runs[1]), second.Commit(), <-pruned))
}

// Both transactions are in one goroutine, so if one waited for the other it would time out.
func TestHostTransactionsNeverMeet(t *testing.T) {
	db, w := dbtest.PostgresBackend.Open(t), newWorld(2)
	store, next := dbtest.Store(t, db, postgres), 0
	fresh := func(n int) (runs []storage.Run) {
		for range n {
			next++
			run := w.run(next)
			run.ID.Tenant, run.WorkflowID, run.Status, run.CreatedAt = "acme", "build", filter.Running, spring
			run.ParentRunID = tenant.RunID{}
			runs = append(runs, run)
		}
		return runs
	}
	for _, level := range []sql.IsolationLevel{sql.LevelReadCommitted, sql.LevelRepeatableRead, sql.LevelSerializable} {
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		old := fresh(2)
		require.NoError(t, store.Put(ctx, old...))
		var txs [2]*sql.Tx
		for i := range txs {
			var err error
			txs[i], err = db.BeginTx(ctx, &sql.TxOptions{Isolation: level})
			require.NoError(t, err)
		}
		for range 2 {
			for i, tx := range txs {
				old[i].Status, old[i].Error = filter.Failed, &storage.RunError{Code: "oom", Message: "killed"}
				require.NoError(t, store.In(tx).Put(ctx, fresh(150)...), level)
				require.NoError(t, store.In(tx).Put(ctx, old[i]), level)
				require.NoError(t, store.Put(ctx, fresh(150)...), "which folds meanwhile")
			}
		}
		require.NoError(t, errors.Join(txs[0].Commit(), txs[1].Commit()), level)
		cancel()
	}
	w.check(t, store, "acme", 3)
}

func TestPendingChangesStayFew(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		db, w := b.Open(t), newWorld(3)
		store := dbtest.Store(t, db, b.Config())
		for batch := range 8 {
			var runs []storage.Run
			for n := range 1000 {
				runs = append(runs, w.run(1000*batch+n))
				runs[n].ID.Tenant, runs[n].ParentRunID = tenant.ID(fmt.Sprint("quiet", n)), tenant.RunID{}
			}
			require.NoError(t, store.Put(t.Context(), runs...))
		}
		assert.Zero(t, number(t, db, "SELECT count(*) FROM listruns_counts WHERE tenant <> ''"), "quiet tenants have no counts")
		assert.Less(t, number(t, db, "SELECT count(*) FROM listruns_changes"), 4000)
	})
}

func TestPuttingARunAgainChangesNoCount(t *testing.T) {
	dbtest.Each(t, oneOfEach(), func(t *testing.T, b dbtest.Backend) {
		db, run := b.Open(t), acme(1)[0]
		store := dbtest.Store(t, db, b.Config())
		run.Status, run.Error = filter.Failed, &storage.RunError{Code: strings.Repeat("no label ", 30)}
		require.NoError(t, store.Put(t.Context(), run))
		require.NoError(t, store.Put(t.Context(), run))
		assert.Zero(t, number(t, db, "SELECT count(*) FROM listruns_changes WHERE delta <> 1"))
	})
}

func TestASummaryFoldsWhatALongTransactionLeft(t *testing.T) {
	db := dbtest.PostgresBackend.Open(t)
	store := dbtest.Store(t, db, postgres)
	db.SetMaxOpenConns(1)
	tx, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	require.NoError(t, store.In(tx).Put(t.Context(), acme(5000)...))
	require.NoError(t, tx.Commit())
	engine := apitest.Engine(t, store, runlist.Config{Timeout: time.Minute})
	require.Eventually(t, func() bool {
		summary, err := engine.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme"})
		return assert.NoError(t, err) && assert.Equal(t, 5000, summary.Total) && number(t, db, "SELECT count(*) FROM listruns_changes") == 0
	}, 30*time.Second, time.Millisecond)
	requireSound(t, store)
}

func TestALateSummaryGivesLowerBounds(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		require.NoError(t, store.Put(t.Context(), acme(5000)...))
		engine := apitest.Engine(t, store, runlist.Config{Budget: time.Nanosecond})
		summary, err := engine.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", Terms: filter.Terms{filter.Test{Field: "subject", Op: filter.Prefix, Value: "u"}}})
		require.NoError(t, err)
		assert.False(t, summary.Exact)
		assert.InDelta(t, 2500, summary.Total, 2499)
	})
}

func TestExpressionsEqualTheWalk(t *testing.T) {
	dbtest.Each(t, oneOfEach(), func(t *testing.T, b dbtest.Backend) {
		store, w := dbtest.Store(t, b.Open(t), b.Config()), newWorld(12)
		w.fill(t, store, 400)
		engine := apitest.Engine(t, store, runlist.Config{MaxPageSize: 1000, Budget: time.Minute, Timeout: 2 * time.Minute})
		all := apitest.All(t, engine, runlist.Request{Tenant: "acme"})
		for range dbtest.Size(100, 3000) {
			terms := filter.Terms{w.expr(2)}
			var want []*filter.Facts
			for _, run := range all {
				if facts := run.Facts(); terms.Match(facts) {
					want = append(want, facts)
				}
			}
			w.checkSummary(t, engine, runlist.SummaryRequest{Tenant: "acme", Terms: terms}, want)
			w.checkList(t, engine, runlist.Request{Tenant: "acme", Terms: terms}, want)
		}
	})
}
