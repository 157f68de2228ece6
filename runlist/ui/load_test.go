package ui_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

const firstRun = "0000000000000000"

// failures returns a store in which each tenant has n failed runs, whose error
// messages are of some size.
func failures(t *testing.T, n, size int, tenants ...tenant.ID) *memory.Store {
	store := memory.New()
	for _, owner := range tenants {
		for i := range n {
			require.NoError(t, store.Put(t.Context(), storage.Run{
				ID: tenant.RunID{Tenant: owner, Opaque: fmt.Sprintf("%016d", i)}, CreatedAt: time.Unix(int64(1e9-i), 0),
				WorkflowID: "build", Status: filter.Failed, Owner: storage.Owner{Subject: storage.LegacySubject()},
				Error: &storage.RunError{Code: "exit", Message: strings.Repeat("x", size)},
			}))
		}
	}
	return store
}

// newPage takes the path for the viewer's tenant.
func newPage(t *testing.T, store storage.Storage) http.Handler {
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	engine, err := runlist.New(store, runlist.Config{
		Keys: keys, Logger: slog.New(slog.DiscardHandler),
		Authenticate: func(r *http.Request) (runlist.Caller, error) {
			return runlist.Caller{Tenant: tenant.ID(r.URL.Path[1:]), Scopes: []string{runlist.ScopeRead}}, nil
		},
	})
	require.NoError(t, err)
	return ui.New(engine, ui.Config{})
}

// A crowd is clients that read nothing until it is released, and then count lines.
type crowd struct {
	release chan struct{}
	done    sync.WaitGroup
	served  atomic.Int32 // with status 200
	lines   atomic.Int32
}

type crowdClient struct {
	http.ResponseWriter
	crowd *crowd
}

func (c crowdClient) Write(p []byte) (int, error) {
	<-c.crowd.release
	c.crowd.lines.Add(int32(bytes.Count(p, []byte("\n"))))
	return len(p), nil
}

func (c *crowd) ask(page http.Handler, address string, clients int) {
	for range clients {
		c.done.Go(func() {
			w := httptest.NewRecorder()
			page.ServeHTTP(crowdClient{w, c}, httptest.NewRequest(http.MethodGet, address, nil))
			if w.Code == http.StatusOK {
				c.served.Add(1)
			}
		})
	}
}

func liveMiB() int {
	var m runtime.MemStats
	runtime.GC()
	runtime.GC() // which empties the pools
	runtime.ReadMemStats(&m)
	return int(m.HeapAlloc >> 20)
}

func TestSlowClientsOfOneRunStayWithinTheEnginesMemory(t *testing.T) {
	const clients = 20
	store := failures(t, 2, 7<<20, "acme", "globex")
	for _, query := range []string{"?download=json&run=" + firstRun, "?run=" + firstRun, "?member=error&section=2&run=" + firstRun, ""} {
		synctest.Test(t, func(t *testing.T) {
			page, c, before := newPage(t, store), &crowd{release: make(chan struct{})}, liveMiB()
			c.ask(page, "/acme"+query, clients)
			synctest.Wait()
			assert.LessOrEqual(t, liveMiB()-before, 64, "a tenant's half of the memory: %s", query)

			start, other := time.Now(), httptest.NewRecorder()
			page.ServeHTTP(other, httptest.NewRequest(http.MethodGet, "/globex"+query, nil))
			assert.Equal(t, http.StatusOK, other.Code, query)
			close(c.release)
			c.done.Wait()
			assert.EqualValues(t, clients, c.served.Load(), query)
			assert.Zero(t, time.Since(start), "nobody waits for memory that is never given back: %s", query)
		})
	}
}

func TestSlowDownloadsStayWithinTheEnginesMemoryAndEndWhole(t *testing.T) {
	tenants := []tenant.ID{"a", "b", "c", "d"}
	for _, shape := range []struct{ runs, size int }{{16, 1 << 20}, {2, 7 << 20}} {
		store := failures(t, shape.runs, shape.size, tenants...)
		synctest.Test(t, func(t *testing.T) {
			page, c, before := newPage(t, store), &crowd{release: make(chan struct{})}, liveMiB()
			for _, owner := range tenants {
				c.ask(page, "/"+string(owner)+"?download=jsonl", 4)
			}
			time.Sleep(time.Minute) // longer than any other request waits its turn
			assert.LessOrEqual(t, liveMiB()-before, 128)
			close(c.release)
			c.done.Wait()
			assert.EqualValues(t, 16, c.served.Load())
			assert.EqualValues(t, 16*shape.runs, c.lines.Load())
		})
	}
}

// A slowStore takes a while over each call.
type slowStore struct {
	storage.Storage
	delay time.Duration
}

func (s slowStore) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	time.Sleep(s.delay)
	return s.Storage.ListRuns(ctx, q, page)
}

func TestASparseDownloadOutlastsTheWriteTimeout(t *testing.T) {
	const timeout = 200 * time.Millisecond
	for _, version := range []int{1, 2} {
		server := httptest.NewUnstartedServer(newPage(t, slowStore{failures(t, 20, 8<<10, "acme"), 2 * timeout}))
		server.EnableHTTP2, server.Config.WriteTimeout = version == 2, timeout
		server.StartTLS()
		defer server.Close()
		response, err := server.Client().Get(server.URL + "/acme?download=jsonl")
		require.NoError(t, err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		assert.Equal(t, version, response.ProtoMajor)
		assert.Equal(t, 20, bytes.Count(body, []byte("\n")))
	}
}
