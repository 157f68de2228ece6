package history_test

import (
	"context"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestEachPartOfTheFence(t *testing.T) {
	moves := map[string]string{
		"credential version":  "INSERT INTO credentials SELECT id, 2, active, subject, not_before, expires FROM credentials",
		"credential inactive": "UPDATE credentials SET active = false",
		"credential subject":  "UPDATE credentials SET subject = 'bob'",
		"credential too new":  "UPDATE credentials SET not_before = 99999999999",
		"credential expired":  "UPDATE credentials SET expires = 1",
		"credential gone":     "DELETE FROM credentials",
		"identity inactive":   "UPDATE identities SET active = false",
		"project version":     "UPDATE projects SET version = 2",
		"project inactive":    "UPDATE projects SET active = false",
		"binding version":     "INSERT INTO role_bindings SELECT project, subject, 2, active FROM role_bindings",
		"binding inactive":    "UPDATE role_bindings SET active = false",
	}
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		w.admit(t, 3)
		engine := newEngine(t, w.store)
		var allowed, denied []string
		for name, move := range moves {
			served := get(t.Context(), engine, dailyPath)
			require.Equal(t, http.StatusOK, served.Code, "before: %s", name)
			dbtest.Exec(t, w.owner, move)
			refused := get(t.Context(), engine, dailyPath)
			assertError(t, refused, http.StatusConflict, "authorization_fence_changed")
			allowed, denied = append(allowed, requestID(served)), append(denied, requestID(refused))

			dbtest.Exec(t, w.owner, "DELETE FROM credentials", "DELETE FROM role_bindings")
			require.NoError(t, w.setAuthority(t.Context(), aliceFence, aliceHolds))
		}
		assert.Equal(t, allowed, w.recorded(t, storage.Allowed))
		assert.Equal(t, denied, w.recorded(t, storage.Denied))
	})
}

// The revoker has connections of its own, as another process would, and must get
// SQLite's lock from among readers that never pause.
func TestRevocationUnderLoad(t *testing.T) {
	const readers = 16
	eachWorld(t, dbtest.Backends(), func(t *testing.T, w *world) {
		w.admit(t, 40)
		engine := newEngine(t, w.store)
		var mu sync.Mutex
		var served []string
		for range dbtest.Size(3, 100) {
			require.NoError(t, w.setAuthority(t.Context(), aliceFence, aliceHolds))
			var revoked atomic.Bool
			var warm, done sync.WaitGroup
			warm.Add(readers)
			for range readers {
				done.Go(func() {
					for n, late := 0, 0; late < 2; n++ {
						tooLate := revoked.Load()
						answer := get(t.Context(), engine, dailyPath)
						if n == 3 {
							warm.Done()
						}
						if tooLate {
							late++
						}
						if tooLate || answer.Code != http.StatusOK {
							assertError(t, answer, http.StatusConflict, "authorization_fence_changed")
							continue
						}
						mu.Lock()
						served = append(served, requestID(answer))
						mu.Unlock()
					}
				})
			}
			warm.Wait()
			_, err := w.owner.ExecContext(t.Context(), "UPDATE credentials SET active = false")
			revoked.Store(true)
			done.Wait()
			require.NoError(t, err)
		}
		assertSameSet(t, served, w.recorded(t, storage.Allowed))
	})
}

// A writer in another process can only poll for SQLite's lock. Its wait is counted
// in the readers' transactions, which a busy machine does not add to.
func TestReadersLetARevocationIn(t *testing.T) {
	const readers, revocations = 8, 10
	eachWorld(t, dbtest.SQLiteBackends(), func(t *testing.T, w *world) {
		var mu sync.Mutex
		transactions := map[sqlstore.HistoryTx]bool{}
		count := func() int {
			mu.Lock()
			defer mu.Unlock()
			return len(transactions)
		}
		engine := newEngine(t, w.open(t, w.runtime, func(_ context.Context, tx sqlstore.HistoryTx, _ storage.Fence) (storage.Authority, error) {
			mu.Lock()
			transactions[tx] = true
			mu.Unlock()
			time.Sleep(8 * time.Millisecond) // so that the lock is held nearly all the time, with little work
			return aliceHolds, nil
		}))
		ctx, stop := context.WithCancel(t.Context())
		var wg sync.WaitGroup
		defer wg.Wait()
		defer stop()
		for range readers {
			wg.Go(func() {
				for ctx.Err() == nil {
					get(ctx, engine, dailyPath)
				}
			})
		}
		revoker, waited := w.pool(t, "file:"+w.dsn+"?_busy_timeout=0&_pragma=busy_timeout(0)", 1), 0
		for range revocations {
			before := count()
			require.Eventually(t, func() bool { return count() > before }, time.Minute, time.Millisecond)
			before = count()
			require.Eventually(t, func() bool {
				_, err := revoker.ExecContext(t.Context(), "UPDATE credentials SET active = false")
				return err == nil
			}, time.Minute, 3*time.Millisecond)
			waited += count() - before
		}
		assert.LessOrEqual(t, waited, revocations)
	})
}
