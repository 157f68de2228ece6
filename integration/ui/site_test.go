package ui_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

// A backend is a store, and a way to write to it.
type backend struct {
	storage.Storage
	put func(context.Context, ...storage.Run) error
}

func bundled(t testing.TB) backend { return bundledOn(t, dbtest.SQLiteBackends()[0]) }

func bundledOn(t testing.TB, b dbtest.Backend) backend {
	store := dbtest.Store(t, b.Open(t), b.Config())
	return backend{store, store.Put}
}

func inMemory(testing.TB) backend {
	store := memory.New()
	return backend{store, store.Put}
}

// oneMethod has nothing but ListRuns.
func oneMethod(testing.TB) backend {
	store := memory.New()
	return backend{struct{ storage.Storage }{store}, store.Put}
}

// eachStore runs a subtest on each kind of store that [usesStore] allows, holding runs.
func eachStore(t *testing.T, runs []storage.Run, test func(*testing.T, *site), options ...option) {
	for name, open := range map[string]func(testing.TB) backend{"bundled": bundled, "table": table, "one method": oneMethod} {
		if usesStore(t, name) {
			t.Run(name, func(t *testing.T) { test(t, serve(t, open(t), runs, options...)) })
		}
	}
}

// A site is a host that has mounted the page. Its viewer is ann, of acme.
type site struct {
	backend
	url      string
	offer    runlist.Offer
	refusal  atomic.Pointer[error] // what Authenticate answers
	requests atomic.Int64          // that reached Authenticate
	calls    atomic.Int64          // of the engine

	mu    sync.Mutex
	log   bytes.Buffer
	parts map[string]int // how often the script has asked for each

	running sync.RWMutex // locked to hold up every request, as a stopped process would
}

var ann = runlist.Caller{Tenant: "acme", Scopes: []string{runlist.ScopeRead}}

func newKeys(t testing.TB) *cursor.Keys {
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	return keys
}

type option func(*runlist.Config, *ui.Config)

// mountPath is deep and stripped, and has no final slash, to show that none of it matters.
const mountPath = "/ops/v2/runs"

func serve(t *testing.T, b backend, runs []storage.Run, options ...option) *site {
	s := &site{backend: b, parts: map[string]int{}}
	if len(runs) > 0 {
		s.add(t, runs...)
	}
	config := runlist.Config{
		Keys: newKeys(t), Logger: slog.New(slog.NewTextHandler(s, nil)),
		Budget: time.Minute, Timeout: 2 * time.Minute, // a busy machine must not make a count inexact
		Observe: func(context.Context, runlist.Event) { s.calls.Add(1) },
		Authenticate: func(*http.Request) (runlist.Caller, error) {
			if s.requests.Add(1); s.refusal.Load() != nil {
				return runlist.Caller{}, *s.refusal.Load()
			}
			return ann, nil
		},
	}
	page := ui.Config{Subject: func(runlist.Caller) string { return "ann" }}
	for _, change := range options {
		change(&config, &page)
	}
	engine, err := runlist.New(b.Storage, config)
	require.NoError(t, err)
	mux := http.NewServeMux()
	mux.Handle(mountPath, http.StripPrefix(mountPath, ui.New(engine, page)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.arrive(r)
		mux.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	s.url, s.offer = server.URL+mountPath, engine.Offer()
	return s
}

func (s *site) arrive(r *http.Request) {
	s.mu.Lock()
	s.parts[r.Header.Get("Listruns-Part")]++
	s.mu.Unlock()
	s.running.RLock()
	defer s.running.RUnlock()
}

// asked returns how often the script has asked for these parts.
func (s *site) asked(parts ...string) (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, part := range parts {
		n += s.parts[part]
	}
	return n
}

// awaitRefreshes waits for n more of a list's.
func (s *site) awaitRefreshes(t *testing.T, n int) {
	t.Helper()
	want := s.asked("rows", "counts", "causes") + n
	require.Eventually(t, func() bool { return s.asked("rows", "counts", "causes") >= want }, 30*time.Second, 10*time.Millisecond)
}

func (s *site) add(t *testing.T, runs ...storage.Run) {
	require.NoError(t, s.put(t.Context(), runs...))
}

func (s *site) refuse(err error) {
	if s.refusal.Store(nil); err != nil {
		s.refusal.Store(&err)
	}
}

func (s *site) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(p)
}

func (s *site) logged() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

// get fetches an address without a browser.
func (s *site) get(t *testing.T, address string) (status int, body string) {
	response, err := http.Get(s.url + address)
	require.NoError(t, err)
	defer response.Body.Close()
	all, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return response.StatusCode, string(all)
}

// A hooked store calls before ahead of each query, and has one method.
type hooked struct {
	storage.Storage
	before func(storage.Query, storage.Page) error
}

func (h hooked) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if err := h.before(q, page); err != nil {
		return err
	}
	return h.Storage.ListRuns(ctx, q, page)
}

func hook(t *testing.T, before func(storage.Query, storage.Page) error) backend {
	b := oneMethod(t)
	b.Storage = hooked{b.Storage, before}
	return b
}

var errDown = errors.New("dial db.internal: password hunter2 refused")

var began = time.Now().UTC().Truncate(time.Second)

func id(n int) string { return fmt.Sprintf("run-%012d", n) }

// newRun returns a completed run of acme, created so long before the tests began.
func newRun(n int, age time.Duration) storage.Run {
	created := began.Add(-age)
	return storage.Run{
		ID: tenant.RunID{Tenant: "acme", Opaque: id(n)}, CreatedAt: created, WorkflowID: "deploy",
		Status: filter.Completed, CompletedAt: created.Add(90 * time.Second), Owner: storage.Owner{Subject: dataset.Subject("bob")},
	}
}

func failed(run storage.Run, message string) storage.Run {
	run.Status, run.Error = filter.Failed, &storage.RunError{Code: "failed", Message: message}
	return run
}

// history is 120 runs, newest first, one every two hours. Run 4 failed, as did its
// child, run 3.
func history() (runs []storage.Run) {
	for n := range 120 {
		run := newRun(n, 10*time.Minute+time.Duration(n)*2*time.Hour)
		run.WorkflowID = []string{"deploy", "export", "report"}[n%3]
		run.Labels = filter.Labels{"branch": {[]string{"main", "main", "ветка", "main"}[n%4]}}
		run.Inputs = json.RawMessage(fmt.Sprintf(`{"n":%d}`, n))
		if n%10 == 0 {
			run.Owner.Subject.ID = "ann"
		}
		switch {
		case n == 1:
			run.Status, run.CompletedAt = filter.Running, time.Time{}
		case n == 3 || n == 4:
			run = failed(run, "Disk is FULL\nat step 2")
		case n%20 == 9:
			run = failed(run, "timed out")
		case n == 7:
			run.CompletedAt = began // the slowest
		}
		if n == 2 || n == 3 {
			run.ParentRunID = tenant.RunID{Tenant: "acme", Opaque: id(4)}
		}
		runs = append(runs, run)
	}
	return runs
}

// ids returns those of the runs that match; of all if match is nil.
func ids(runs []storage.Run, match func(*storage.Run) bool) []string {
	list := []string{}
	for i := range runs {
		if match == nil || match(&runs[i]) {
			list = append(list, runs[i].ID.Opaque)
		}
	}
	return list
}

func nameOf(run *storage.Run) string { return cmp.Or(run.WorkflowName, run.WorkflowID) }
