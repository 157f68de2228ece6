package faults_test

import (
	"context"
	"database/sql"
	"math/rand/v2"
	"net/http"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// This runs in the test's own process, on every driver, where the pool and the
// goroutines can be counted exactly. So it cannot be parallel.
func TestExhaustedPoolAndCancelledCalls(t *testing.T) {
	dbtest.Each(t, dbtest.Backends(), func(t *testing.T, b dbtest.Backend) {
		const poolSize, loaded, callers = 2, 200, 6
		db := b.Open(t)
		db.SetMaxOpenConns(poolSize)
		store := dbtest.Store(t, db, b.Config())
		require.NoError(t, dataset.Load(t.Context(), store.Put, loaded, 0))
		engine := apitest.Engine(t, store, runlist.Config{Timeout: patience})
		hasty := apitest.Engine(t, store, runlist.Config{Timeout: 50 * time.Millisecond})
		want := apitest.All(t, engine, runlist.Request{Tenant: dataset.Big, Limit: 100})[:50]
		goroutines := runtime.NumGoroutine()

		var held []*sql.Conn
		for range poolSize {
			conn, err := db.Conn(t.Context())
			require.NoError(t, err)
			held = append(held, conn)
		}
		assert.Equal(t, http.StatusServiceUnavailable, apitest.Get(t, hasty, dataset.Big, "status=failed").Code)
		for _, conn := range held {
			conn.Close()
		}

		// Each call is cancelled at some point on its way.
		acked := make([][]storage.Run, callers)
		var running sync.WaitGroup
		for caller := range callers {
			running.Go(func() {
				random := rand.New(rand.NewPCG(9, uint64(caller)))
				for i := range dbtest.Size(100, 2000) {
					ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.Int64N(int64(20*time.Microsecond)<<(i%11))))
					if caller%2 == 0 {
						if page, err := engine.List(ctx, runlist.Request{Tenant: dataset.Big}); err == nil {
							assert.Equal(t, want, page.Runs)
						}
					} else {
						n := loaded + 2*(i*callers+caller)
						batch := []storage.Run{dataset.Run(n, 0), dataset.Run(n+1, 0)}
						batch[0].ID.Tenant, batch[1].ID.Tenant = "writer", "writer"
						if store.Put(ctx, batch...) == nil {
							acked[caller] = append(acked[caller], batch...)
						}
					}
					cancel()
				}
			})
		}
		running.Wait()

		for start := time.Now(); db.Stats().InUse > 0 || runtime.NumGoroutine() > goroutines; time.Sleep(tick) {
			require.Less(t, time.Since(start), patience, "%+v, %d goroutines after %d", db.Stats(), runtime.NumGoroutine(), goroutines)
		}
		require.NoError(t, store.Put(t.Context(), dataset.Run(0, 0)), "no lock is left behind")
		stored, batches := map[string]bool{}, map[time.Time]int{}
		for _, run := range apitest.All(t, engine, runlist.Request{Tenant: "writer"}) {
			stored[run.ID.Opaque] = true
			batches[run.CreatedAt]++
		}
		for _, n := range batches {
			require.Equal(t, 2, n, "a batch is whole or absent")
		}
		for _, runs := range acked {
			for _, run := range runs {
				require.True(t, stored[run.ID.Opaque], "lost write")
			}
		}
	})
}
