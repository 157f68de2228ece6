package runlist_test

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

const idPrefix = "0000000000000000"

var (
	epoch   = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	keys, _ = cursor.ParseKeys(cursor.GenerateKey())
)

// run returns acme's run with a short name, created some seconds after epoch.
func run(name string, seconds float64) storage.Run {
	return storage.Run{
		ID:         tenant.RunID{Tenant: "acme", Opaque: idPrefix + name},
		CreatedAt:  epoch.Add(time.Duration(seconds * float64(time.Second))),
		WorkflowID: "build",
		Status:     filter.Completed,
		Owner:      storage.Owner{Subject: storage.LegacySubject()},
	}
}

// letters returns the runs a@1 … f@6. Of these b, d and f have failed, and e and
// f are of the workflow deploy.
func letters() (runs []storage.Run) {
	for i, name := range strings.Split("abcdef", "") {
		r := run(name, float64(i+1))
		if i%2 == 1 {
			r.Status = filter.Failed
		}
		if i >= 4 {
			r.WorkflowID = "deploy"
		}
		runs = append(runs, r)
	}
	return runs
}

func stored(t testing.TB, runs ...storage.Run) *memory.Store {
	store := memory.New()
	require.NoError(t, store.Put(t.Context(), runs...))
	return store
}

// A storeFunc is a store without any features.
type storeFunc func(context.Context, storage.Query, storage.Page) error

func (f storeFunc) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	return f(ctx, q, page)
}

// typed returns a store that adds these runs, whatever it is asked.
func typed(runs ...storage.Run) storeFunc {
	return func(_ context.Context, _ storage.Query, page storage.Page) error {
		for i := range runs {
			page.Add(&runs[i])
		}
		return nil
	}
}

// byToken takes the bearer token for the tenant.
func byToken(r *http.Request) (runlist.Caller, error) {
	if token := runlist.BearerToken(r); token != "" {
		return runlist.Caller{Tenant: tenant.ID(token), Scopes: readScope}, nil
	}
	return runlist.Caller{}, runlist.ErrUnauthenticated
}

var readScope = []string{runlist.ScopeRead}

// A host is an engine that records its events and its log.
type host struct {
	*runlist.Engine
	t      testing.TB
	events []runlist.Event
	log    bytes.Buffer
}

func newHost(t testing.TB, store storage.Storage, config runlist.Config) *host {
	h := &host{t: t}
	config.Keys = cmp.Or(config.Keys, keys)
	if config.Authenticate == nil {
		config.Authenticate = byToken
	}
	config.Observe = func(_ context.Context, ev runlist.Event) { h.events = append(h.events, ev) }
	config.Logger = slog.New(slog.NewTextHandler(&h.log, nil))
	var err error
	h.Engine, err = runlist.New(store, config)
	require.NoError(t, err)
	return h
}

func (h *host) lastEvent() runlist.Event { return h.events[len(h.events)-1] }

type answer struct {
	*httptest.ResponseRecorder `json:"-"`

	Runs                   []storage.Run
	NextCursor, PrevCursor string
	Total                  *int
	SearchedTo             *time.Time
	TotalCapped            *bool
	Error, Message         string
	Details                map[string]any
}

// names returns the short names of the runs, run together.
func (a answer) names() string { return names(a.Runs) }

func names(runs []storage.Run) (s string) {
	for _, r := range runs {
		s += strings.TrimPrefix(r.ID.Opaque, idPrefix)
	}
	return s
}

// request returns acme's request, with headers as key, value, key, value.
func request(query string, headers ...string) *http.Request {
	r := httptest.NewRequest(http.MethodGet, "/runs", nil)
	r.URL.RawQuery = query
	r.Header.Set("Authorization", "Bearer acme")
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func (h *host) get(query string, headers ...string) answer {
	h.t.Helper()
	return h.send(h.Engine, request(query, headers...))
}

func (h *host) browse(query string) answer {
	h.t.Helper()
	return h.send(h.Browse(), request(query))
}

// send checks what holds for every answer.
func (h *host) send(handler http.Handler, r *http.Request) answer {
	h.t.Helper()
	a, events := answer{ResponseRecorder: httptest.NewRecorder()}, len(h.events)
	handler.ServeHTTP(a.ResponseRecorder, r)
	require.NoError(h.t, json.Unmarshal(a.Body.Bytes(), &a))
	for key, want := range map[string]string{
		"Content-Type": "application/json", "Content-Length": strconv.Itoa(a.Body.Len()),
		"Cache-Control": "no-store", "X-Content-Type-Options": "nosniff",
	} {
		require.Equal(h.t, want, a.Header().Get(key))
	}
	require.Regexp(h.t, `^2\.\d+$`, a.Header().Get("OpenWOP-Version"))
	require.Equal(h.t, a.Code == http.StatusOK, a.Runs != nil)
	require.Equal(h.t, a.Code == http.StatusOK, a.Message == "")
	require.Len(h.t, h.events, events+1)
	ev := h.lastEvent()
	require.Equal(h.t, []int{a.Code, len(a.Runs), a.Body.Len()}, []int{ev.Status, ev.Rows, ev.Bytes})
	return a
}

// requireInvalid checks for a 400 that blames a parameter.
func requireInvalid(t testing.TB, a answer, field, message string) {
	t.Helper()
	require.Equal(t, http.StatusBadRequest, a.Code, a.Body)
	require.Equal(t, "validation_error", a.Error)
	require.Equal(t, field, a.Details["field"])
	require.Contains(t, a.Message, message)
}

// A rewriter hands on the runs of a bundled store as typed ones, changed.
type rewriter struct {
	storage.Page
	change func(*storage.Run)
}

func (w rewriter) AddEncoded(encoded []byte, _ string) bool {
	r, err := storage.Decode(encoded)
	if err != nil {
		panic(err)
	}
	w.change(&r)
	return w.Add(&r)
}

// rewritten returns a store without features whose runs have been changed.
func rewritten(store storage.Storage, change func(*storage.Run)) storeFunc {
	return func(ctx context.Context, q storage.Query, page storage.Page) error {
		return store.ListRuns(ctx, q, rewriter{page, change})
	}
}

// A described is a store with any features.
type described struct {
	storage.Storage
	features storage.Features
}

func (d described) Features() storage.Features { return d.features }

// walk returns the names of all the runs that browse lists from a first query on.
func (h *host) walk(query string) string {
	h.t.Helper()
	return h.walkOn(query, h.browse(query))
}

func (h *host) walkOn(query string, a answer) (names string) {
	h.t.Helper()
	for ; ; a = h.browse(query + "&cursor=" + a.NextCursor) {
		require.Equal(h.t, http.StatusOK, a.Code, a.Message)
		if names += a.names(); a.NextCursor == "" {
			return names
		}
	}
}

func (h *host) summary(query string) (s runlist.Summary) {
	h.t.Helper()
	w := httptest.NewRecorder()
	h.Summary().ServeHTTP(w, request(query))
	require.Equal(h.t, http.StatusOK, w.Code, w.Body)
	require.NoError(h.t, json.Unmarshal(w.Body.Bytes(), &s))
	return s
}
