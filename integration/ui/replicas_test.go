package ui_test

import (
	"context"
	"database/sql"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
)

// claimIn is the function that docs/actions.md shows.
func claimIn(db *sql.DB) func(context.Context, string) (bool, error) {
	return func(ctx context.Context, key string) (bool, error) {
		result, err := db.ExecContext(ctx, "INSERT INTO action_claims (key) VALUES ($1) ON CONFLICT DO NOTHING", key)
		if err != nil {
			return false, err
		}
		added, err := result.RowsAffected()
		return added == 1, err
	}
}

// Two servers take turns behind a proxy that changes the Host header, and loses the answer
// to the first step. One call of the action outlasts their WriteTimeout.
func TestABatchAcrossReplicas(t *testing.T) {
	db := dbtest.PostgresBackend.Open(t)
	dbtest.Exec(t, db, "CREATE TABLE action_claims (key text PRIMARY KEY, claimed_at timestamptz NOT NULL DEFAULT CURRENT_TIMESTAMP)")
	const writeTimeout = 1500 * time.Millisecond
	store, keys, runs := inMemory(t), newKeys(t), outage(6)
	require.NoError(t, store.put(t.Context(), runs...))
	var o operator
	o.reset(func(act ui.Act) error {
		switch act.Run.ID.Opaque {
		case id(5):
			time.Sleep(writeTimeout / 2)
		case id(3):
			time.Sleep(writeTimeout + 100*time.Millisecond)
		}
		return nil
	})
	var replicas []*url.URL
	for range 2 {
		engine, err := runlist.New(store.Storage, runlist.Config{
			Keys: keys, Logger: slog.New(slog.DiscardHandler),
			Authenticate: func(*http.Request) (runlist.Caller, error) { return ann, nil },
		})
		require.NoError(t, err)
		var page ui.Config
		o.option(nil, &page)
		page.Actions.Ledger = ui.SharedLedger(keys, claimIn(db))
		server := httptest.NewUnstartedServer(ui.New(engine, page))
		server.Config.WriteTimeout = writeTimeout
		server.Start()
		t.Cleanup(server.Close)
		replicas = append(replicas, &url.URL{Scheme: "http", Host: server.Listener.Addr().String()})
	}
	var posts atomic.Int64
	proxy := httptest.NewServer(&httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) {
			if r.In.Method == http.MethodPost {
				posts.Add(1)
			}
			r.SetURL(replicas[posts.Load()%2])
		},
		ModifyResponse: func(r *http.Response) error {
			if r.Request.Method == http.MethodPost && posts.Load() == 2 {
				return errDown
			}
			return nil
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	})
	t.Cleanup(proxy.Close)

	b := newTab(t, proxy.URL)
	b.open("/")
	b.click(".matching button", "Retry all")
	b.click("#acting button", "Retry 6 runs")
	b.see(".tally", "Finished: 5 done, 1 skipped.")
	b.see(".setbacks a", id(5))
	oldestFirst := ids(runs, nil)
	slices.Reverse(oldestFirst)
	assert.Equal(t, oldestFirst, o.runs())
}
