// Package apitest puts an engine over a store for a test.
package apitest

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// Engine fills in what config lacks. By default the bearer token is the tenant.
func Engine(t testing.TB, store storage.Storage, config runlist.Config) *runlist.Engine {
	t.Helper()
	var err error
	if config.Keys == nil {
		config.Keys, err = cursor.ParseKeys(cursor.GenerateKey())
		require.NoError(t, err)
	}
	if config.Authenticate == nil {
		config.Authenticate = func(r *http.Request) (runlist.Caller, error) {
			return runlist.Caller{Tenant: tenant.ID(runlist.BearerToken(r)), Scopes: []string{runlist.ScopeRead}}, nil
		}
	}
	config.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	engine, err := runlist.New(store, config)
	require.NoError(t, err)
	return engine
}

// Get sends a tenant's query to a handler.
func Get(t testing.TB, h http.Handler, as tenant.ID, query string) *httptest.ResponseRecorder {
	r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/runs?"+query, nil), httptest.NewRecorder()
	r.Header.Set("Authorization", "Bearer "+string(as))
	h.ServeHTTP(w, r)
	return w
}

// All returns every run that req selects.
func All(t testing.TB, engine *runlist.Engine, req runlist.Request) (runs []storage.Run) {
	t.Helper()
	for run, err := range engine.All(t.Context(), req) {
		require.NoError(t, err)
		runs = append(runs, run)
	}
	return runs
}
