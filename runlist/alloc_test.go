//go:build !race

// The race detector makes sync.Pool drop items at random.

package runlist_test

import (
	"fmt"
	"net/http"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

func TestAllocationsDoNotGrowWithThePage(t *testing.T) {
	workflow := strings.Repeat("w", 100)
	var runs []storage.Run
	for i := range 1100 {
		runs = append(runs, with(run(fmt.Sprint(i), float64(i)), func(r *storage.Run) {
			r.WorkflowID, r.Tags, r.Inputs = workflow, []string{"t"}, []byte(`{"a":1}`)
		}))
	}
	store := stored(t, runs...)
	filters := "status=completed&workflowId=" + workflow
	h := newHost(t, store, runlist.Config{})
	engine, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: byToken, MaxPageSize: 1000})
	require.NoError(t, err)

	allocations := func(handler http.Handler, query string) float64 {
		w, r := &discard{header: http.Header{}}, request(query)
		defer func() { require.Equal(t, http.StatusOK, w.status) }()
		return testing.AllocsPerRun(50, func() { handler.ServeHTTP(w, r) })
	}
	list := filters + "&cursor=" + h.get("limit=1&"+filters).NextCursor
	browse := "fields=tags&cursor=" + h.browse("limit=1").NextCursor
	for _, limit := range []string{"&limit=100", "&limit=1000"} {
		assert.InDelta(t, allocations(engine, list+"&limit=1"), allocations(engine, list+limit), 8, limit)
		assert.InDelta(t, allocations(engine.Browse(), browse+"&limit=1"), allocations(engine.Browse(), browse+limit), 8, limit)
	}
}

func TestSmallPagesDoNotKeepALargeOnesMemory(t *testing.T) {
	large := with(run("a", 1), func(r *storage.Run) { r.Inputs = []byte(`{"a":"` + strings.Repeat("x", 7<<20) + `"}`) })
	engine, err := runlist.New(stored(t, large, run("b", 2)), runlist.Config{Keys: keys, Authenticate: byToken})
	require.NoError(t, err)
	// A pool forgets only what is not used between two collections.
	heapAfter := func(queries ...string) int64 {
		for _, query := range queries {
			engine.ServeHTTP(&discard{header: http.Header{}}, request(query))
			runtime.GC()
		}
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heapAfter("limit=1", "limit=1", "limit=1")
	assert.Less(t, heapAfter("limit=2", "limit=1", "limit=1", "limit=1")-before, int64(1<<20))
	runtime.KeepAlive(engine)
}
