package runlist_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

func sized(n, bytes int) (runs []storage.Run) {
	for i := range n {
		runs = append(runs, with(run(fmt.Sprint(i), float64(i)), func(r *storage.Run) {
			r.Inputs = []byte(`{"a":"` + strings.Repeat("x", bytes) + `"}`)
		}))
	}
	return runs
}

func TestABurstWaitsItsTurnAndLeavesRoomForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var calls atomic.Int32
		engine, err := runlist.New(storeFunc(func(context.Context, storage.Query, storage.Page) error {
			assert.LessOrEqual(t, calls.Add(1), int32(17))
			time.Sleep(time.Second)
			calls.Add(-1)
			return nil
		}), runlist.Config{Keys: keys, Authenticate: byToken})
		require.NoError(t, err)
		var burst sync.WaitGroup
		for range 300 {
			burst.Go(func() {
				_, err := engine.List(t.Context(), runlist.Request{Tenant: "acme"})
				assert.NoError(t, err)
			})
		}
		synctest.Wait()
		start := time.Now()
		_, err = engine.List(t.Context(), runlist.Request{Tenant: "globex"})
		assert.Equal(t, []any{nil, time.Second}, []any{err, time.Since(start)})
		burst.Wait()
	})
}

// A stalled is a client that takes nothing until its write deadline.
type stalled struct {
	discard
	deadline time.Time
	holding  *atomic.Int32
}

func (s *stalled) SetWriteDeadline(t time.Time) error {
	s.deadline = t
	return nil
}

func (s *stalled) Write(b []byte) (int, error) {
	if s.status != http.StatusOK {
		return len(b), nil
	}
	s.holding.Add(1)
	defer s.holding.Add(-1)
	time.Sleep(time.Until(s.deadline))
	return 0, context.DeadlineExceeded
}

func TestClientsThatDoNotReadHoldLittleAndAreDropped(t *testing.T) {
	runs := sized(24, 1<<20)
	for i := range 12 {
		runs[i].ID.Tenant = "globex"
	}
	store := stored(t, runs...)
	synctest.Test(t, func(t *testing.T) {
		engine, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: byToken})
		require.NoError(t, err)
		var clients sync.WaitGroup
		var holding atomic.Int32
		for range 8 {
			clients.Go(func() {
				w := &stalled{discard: discard{header: http.Header{}}, holding: &holding}
				engine.ServeHTTP(w, request("limit=12"))
				assert.Equal(t, http.StatusOK, w.status)
			})
		}
		synctest.Wait()
		assert.Contains(t, []int32{1, 2, 3, 4, 5}, holding.Load(), "pages of 12 MiB in half of 128 MiB")

		start, other := time.Now(), httptest.NewRecorder()
		engine.ServeHTTP(other, request("limit=12", "Authorization", "Bearer globex"))
		assert.Greater(t, other.Body.Len(), 12<<20)
		assert.Zero(t, time.Since(start))
		clients.Wait()
	})
}

func TestAllAsksForNoMoreThanAPageHolds(t *testing.T) {
	store, asked := stored(t, sized(60, 2<<20)...), 0
	h := newHost(t, storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		asked += q.Limit
		return store.ListRuns(ctx, q, page)
	}), runlist.Config{})
	listed := 0
	for _, err := range h.All(t.Context(), runlist.Request{Tenant: "acme"}) {
		require.NoError(t, err)
		listed++
	}
	assert.Equal(t, 60, listed)
	assert.Less(t, asked, 80)
}

func TestLargeAndSmallRunsKeepTheirOrderBothWays(t *testing.T) {
	runs := sized(6, 10)
	runs[2].Inputs, runs[4].Inputs = sized(1, 1<<20)[0].Inputs, sized(1, 1<<20)[0].Inputs
	h := newHost(t, stored(t, runs...), runlist.Config{})
	assert.Equal(t, "543210", h.browse("").names())
	assert.Equal(t, "54321", h.browse("cursor="+h.browse("skip=5").PrevCursor).names())
}
