package bundled_test

import (
	"context"
	"database/sql"
	"errors"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

// A writable is what all the bundled stores offer.
type writable interface {
	storage.Storage
	Put(context.Context, ...storage.Run) error
	Get(context.Context, tenant.RunID) (storage.Run, error)
	Update(context.Context, tenant.RunID, func(*storage.Run) error) error
	Delete(context.Context, tenant.RunID) error
	Prune(context.Context, tenant.ID, time.Time) (int, error)
	PruneAll(context.Context, tenant.ID, time.Time) (int, error)
}

func eachStore(t *testing.T, test func(*testing.T, writable)) {
	t.Run("memory", func(t *testing.T) { test(t, memory.New()) })
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) { test(t, dbtest.Store(t, b.Open(t), b.Config())) })
}

// acme returns n runs of that tenant, oldest first.
func acme(n int) (runs []storage.Run) {
	for i := range n {
		r := dataset.Run(i, 600)
		r.ID.Tenant, r.CreatedAt = "acme", r.CreatedAt.Add(time.Duration(i))
		runs = append(runs, r)
	}
	return runs
}

func listed(t *testing.T, store storage.Storage, f filter.Filter) []storage.Run {
	return apitest.All(t, apitest.Engine(t, store, runlist.Config{}), runlist.Request{Tenant: "acme", Filter: f})
}

func TestPutGetDelete(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		ctx, run := t.Context(), acme(2)[1]
		twin := run
		twin.ID.Tenant = "Acme"
		require.NoError(t, store.Put(ctx))
		require.NoError(t, store.Put(ctx, run, twin))

		before := filter.Filter{WorkflowID: run.WorkflowID, Statuses: filter.Statuses(run.Status)}
		run.WorkflowID, run.Status, run.Inputs = "other", filter.Cancelled, []byte(`{"n":1.50,"nul":"\u0000"}`)
		require.NoError(t, store.Put(ctx, run))
		got, err := store.Get(ctx, run.ID)
		require.NoError(t, err)
		assert.Equal(t, []any{run.CreatedAt, run.Inputs}, []any{got.CreatedAt, got.Inputs})
		assert.Empty(t, listed(t, store, before))
		assert.Equal(t, []storage.Run{got}, listed(t, store, filter.Filter{WorkflowID: "other", Statuses: filter.Statuses(filter.Cancelled)}))

		for range 2 {
			require.NoError(t, store.Delete(ctx, run.ID))
		}
		for _, id := range []tenant.RunID{run.ID, {}, {Tenant: "a\x00", Opaque: "\xff"}} {
			_, err = store.Get(ctx, id)
			assert.ErrorIs(t, err, storage.ErrNotFound)
			assert.NoError(t, store.Delete(ctx, id))
		}
		_, err = store.Get(ctx, twin.ID)
		assert.NoError(t, err)
	})
}

func TestARefusedBatchChangesNothing(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		require.NoError(t, store.Put(t.Context(), acme(100)[70]))
		for want, spoil := range map[string]func([]storage.Run){
			"creation time cannot change": func(runs []storage.Run) { runs[70].CreatedAt = runs[70].CreatedAt.Add(1) },
			"createdAt is":                func(runs []storage.Run) { runs[70].ID = runs[3].ID },
			"inputs: not JSON":            func(runs []storage.Run) { runs[70].Inputs = []byte("{") },
			"subject is missing":          func(runs []storage.Run) { runs[70].Owner = storage.Owner{} },
			"times that this store keeps": func(runs []storage.Run) { runs[70].CreatedAt = runs[70].CreatedAt.AddDate(300, 0, 0) },
		} {
			runs := acme(100)
			spoil(runs)
			err := store.Put(t.Context(), runs...)
			require.ErrorContains(t, err, want)
			refused, ok := errors.AsType[*storage.BatchError](err)
			require.True(t, ok)
			assert.Equal(t, 70, refused.Index)
			assert.Len(t, listed(t, store, filter.Filter{}), 1)
		}
		moved := acme(100)[70]
		moved.CreatedAt = dataset.Epoch
		assert.ErrorIs(t, store.Put(t.Context(), moved), storage.ErrCreatedAtChanged)
	})
}

func TestTheLastOfABatchWins(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		runs := slices.Repeat(acme(1), 3)
		runs[2].WorkflowID = "last"
		require.NoError(t, store.Put(t.Context(), runs...))
		got := listed(t, store, filter.Filter{})
		require.Len(t, got, 1)
		assert.Equal(t, "last", got[0].WorkflowID)
	})
}

func TestUpdate(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		ctx, id := t.Context(), acme(1)[0].ID
		tag := func(r *storage.Run) error {
			time.Sleep(time.Millisecond) // invites a lost update
			r.Tags, r.Status = append(r.Tags, "t"), filter.Paused
			return nil
		}
		require.ErrorIs(t, store.Update(ctx, id, tag), storage.ErrNotFound)
		require.NoError(t, store.Put(ctx, acme(1)...))
		var wg sync.WaitGroup
		for range 8 {
			wg.Go(func() { assert.NoError(t, store.Update(ctx, id, tag)) })
		}
		wg.Wait()
		for want, change := range map[string]func(*storage.Run) error{
			"no thanks":     func(r *storage.Run) error { r.Tags = nil; return errors.New("no thanks") },
			"cannot change": func(r *storage.Run) error { r.CreatedAt = time.Now(); return nil },
			"change the id": func(r *storage.Run) error { r.ID.Opaque += "2"; return nil },
		} {
			assert.ErrorContains(t, store.Update(ctx, id, change), want)
		}
		runs := listed(t, store, filter.Filter{Statuses: filter.Statuses(filter.Paused)})
		require.Len(t, runs, 1)
		assert.Len(t, runs[0].Tags, 8)
	})
}

func TestGetInATransactionLocksTheRun(t *testing.T) {
	db, run := dbtest.PostgresBackend.Open(t), acme(1)[0]
	store := dbtest.Store(t, db, postgres)
	require.NoError(t, store.Put(t.Context(), run))
	tx, err := db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = store.In(tx).Get(t.Context(), run.ID)
	require.NoError(t, err)
	_, err = db.ExecContext(t.Context(), "SELECT FROM listruns_runs FOR UPDATE NOWAIT")
	assert.ErrorContains(t, err, "could not obtain lock")
	require.NoError(t, tx.Rollback())
}

func TestPruneAll(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		runs := acme(1300)
		other := runs[0]
		other.ID.Tenant = "acme2"
		require.NoError(t, store.Put(t.Context(), append(runs, other)...))
		for _, c := range []struct {
			before        time.Time
			deleted, left int
		}{{time.Time{}, 0, 1300}, {runs[1201].CreatedAt, 1201, 99}, {runs[1201].CreatedAt, 0, 99}, {dataset.Epoch.AddDate(7000, 0, 0), 99, 0}} {
			n, err := store.PruneAll(t.Context(), "acme", c.before)
			require.NoError(t, err)
			assert.Equal(t, []int{c.deleted, c.left}, []int{n, len(listed(t, store, filter.Filter{}))})
		}
		_, err := store.Get(t.Context(), other.ID)
		assert.NoError(t, err)
	})
}

func TestInTheHostsTransaction(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		ctx, db, runs := t.Context(), b.Open(t), acme(50)
		store := dbtest.Store(t, db, b.Config())
		for _, c := range []struct {
			end  func(*sql.Tx) error
			left int
		}{{(*sql.Tx).Rollback, 0}, {(*sql.Tx).Commit, 2}} {
			tx, err := db.BeginTx(ctx, nil)
			require.NoError(t, err)
			in := store.In(tx)
			require.NoError(t, in.Put(ctx, runs[47:]...))
			bad := slices.Clone(runs)
			bad[49].CreatedAt = dataset.Epoch
			require.ErrorIs(t, in.Put(ctx, bad...), storage.ErrCreatedAtChanged)
			require.NoError(t, in.Delete(ctx, runs[47].ID))
			admission := func(id string) storage.Admission {
				return storage.Admission{
					Target: storage.Target{ProjectID: "acme", PackageName: "p", WorkflowID: "w"},
					Entry:  storage.Entry{RunID: id, Status: "created", Version: 1, StepCount: 1},
				}
			}
			require.NoError(t, in.PutAdmissions(ctx, admission("a"), admission("b")))
			require.NoError(t, in.Update(ctx, runs[48].ID, func(r *storage.Run) error { r.Status = filter.Pending; return nil }))
			got, err := in.Get(ctx, runs[48].ID)
			require.NoError(t, err)
			assert.Equal(t, filter.Pending, got.Status)
			assert.Empty(t, listed(t, store, filter.Filter{}))
			require.NoError(t, c.end(tx))
			assert.Len(t, listed(t, store, filter.Filter{}), c.left)
			var admissions int
			require.NoError(t, db.QueryRowContext(ctx, "SELECT count(*) FROM listruns_admissions").Scan(&admissions))
			assert.Equal(t, c.left, admissions)
		}
	})
}

func TestCheckPutWritesNothing(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		store, runs := dbtest.Store(t, b.Open(t), b.Config()), acme(100)
		runs[0].ID.Tenant = "a"
		require.NoError(t, store.Put(t.Context(), runs[99]))
		require.NoError(t, store.CheckPut(t.Context(), runs...))
		runs[99].CreatedAt = dataset.Epoch
		assert.ErrorIs(t, store.CheckPut(t.Context(), runs...), storage.ErrCreatedAtChanged)
		assert.Len(t, listed(t, store, filter.Filter{}), 1)
	})
}

// Each writer has a pool of its own, as another process would, and the batches
// overlap in different orders, which invites deadlock.
func TestWritersAndReadersDoNotTripOverEachOther(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		dsn := b.NewDSN(t)
		var wg sync.WaitGroup
		for w := range 8 {
			store := dbtest.Store(t, dbtest.Open(t, b.Driver, dsn), b.Config())
			engine := apitest.Engine(t, store, runlist.Config{Timeout: time.Minute})
			wg.Go(func() {
				runs := acme(40)
				for round := range 10 {
					rand.New(rand.NewPCG(uint64(w), uint64(round))).Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
					assert.NoError(t, store.Put(t.Context(), runs...))
				}
			})
			wg.Go(func() {
				for range 20 {
					page, err := engine.List(t.Context(), runlist.Request{Tenant: "acme"})
					assert.NoError(t, err)
					assert.Contains(t, []int{0, 40}, len(page.Runs))
				}
			})
		}
		wg.Wait()
	})
}

func TestPruneSparesWhatWasNotOver(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		runs := acme(8)
		at := runs[7].CreatedAt
		for i, status := range []filter.Status{
			filter.Completed, filter.Failed, filter.Cancelled, filter.Completed, filter.WaitingApproval, filter.Running, filter.Cancelling, filter.Failed,
		} {
			runs[i].Status, runs[i].CompletedAt = status, time.Time{}
		}
		runs[1].CompletedAt, runs[2].CompletedAt, runs[3].CompletedAt = at, at.AddDate(-1500, 0, 0), at.Add(1)
		require.NoError(t, store.Put(t.Context(), runs...))
		_, err := store.Prune(t.Context(), "", at)
		require.ErrorContains(t, err, "tenant")
		n, err := store.Prune(t.Context(), "acme", at)
		require.NoError(t, err)
		assert.Equal(t, 3, n)
		assert.ElementsMatch(t, ids(runs[3:]), ids(listed(t, store, filter.Filter{})))
	})
}

func ids(runs []storage.Run) (all []string) {
	for i := range runs {
		all = append(all, runs[i].ID.Opaque)
	}
	return all
}

func TestOnlyUpdateReopensARun(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		as := func(i int, status filter.Status) storage.Run {
			run := acme(i + 1)[i]
			run.Status = status
			return run
		}
		ctx := t.Context()
		require.NoError(t, store.Put(ctx, as(0, filter.Completed), as(1, filter.Failed)))
		for _, c := range []struct {
			batch []storage.Run
			stale []int
		}{
			{[]storage.Run{as(0, filter.Running)}, []int{0}},
			{[]storage.Run{as(2, filter.Running), as(1, filter.Pending), as(0, filter.Paused)}, []int{1, 2}},
			{[]storage.Run{as(2, filter.Cancelled), as(2, filter.Running), as(2, filter.Paused), as(0, filter.Running)}, []int{1, 2, 3}},
			{[]storage.Run{as(0, filter.Running), as(0, filter.Completed)}, []int{0}},
		} {
			err := store.Put(ctx, c.batch...)
			require.ErrorIs(t, err, storage.ErrStale)
			refused, ok := errors.AsType[*storage.BatchError](err)
			require.True(t, ok)
			assert.Equal(t, []any{c.stale[0], c.stale}, []any{refused.Index, refused.Stale})
			assert.Len(t, listed(t, store, filter.Filter{Statuses: filter.Statuses(filter.Completed, filter.Failed)}), 2)
			assert.Len(t, listed(t, store, filter.Filter{}), 2)
		}
		moved := as(1, filter.Failed)
		moved.CreatedAt = moved.CreatedAt.Add(1)
		require.ErrorIs(t, store.Put(ctx, as(0, filter.Running), moved), storage.ErrCreatedAtChanged, "another fault comes first")

		require.NoError(t, store.Put(ctx, as(0, filter.Failed), as(2, filter.Running), as(2, filter.Completed)))
		require.NoError(t, store.Update(ctx, as(0, "").ID, func(r *storage.Run) error { r.Status = filter.Pending; return nil }))
		assert.Len(t, listed(t, store, filter.Filter{Statuses: filter.Statuses(filter.Pending)}), 1)
	})
}
