package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

func TestRouter(t *testing.T) {
	store := memory.New()
	for _, org := range []tenant.ID{"acme", "acme", "globex", "initech"} {
		run := storage.Run{WorkflowID: "build", Status: filter.Running, Owner: storage.Owner{Subject: storage.LegacySubject()}}
		run.ID, run.CreatedAt = org.NewRun()
		require.NoError(t, store.Put(t.Context(), run))
	}
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	router, err := newRouter(store, keys, sessions{"s": {orgs: []tenant.ID{"acme", "globex"}}})
	require.NoError(t, err)
	get := func(target, session string) *httptest.ResponseRecorder {
		r, w := httptest.NewRequest(http.MethodGet, target, nil), httptest.NewRecorder()
		r.Header.Set("X-Session", session)
		router.ServeHTTP(w, r)
		return w
	}

	var page struct{ NextCursor string }
	require.NoError(t, json.Unmarshal(get("/orgs/acme/runs?limit=1", "s").Body.Bytes(), &page))
	assert.Contains(t, get("/orgs/acme/runs?cursor="+page.NextCursor, "s").Body.String(), `"runId":"acme/`)
	assert.Contains(t, get("/orgs/globex/browse?count=true", "s").Body.String(), `"total":1,`)
	assert.Equal(t, http.StatusBadRequest, get("/orgs/globex/runs?cursor="+page.NextCursor, "s").Code)
	assert.Equal(t, http.StatusForbidden, get("/orgs/initech/runs", "s").Code)
	assert.Equal(t, http.StatusUnauthorized, get("/orgs/acme/runs", "").Code)

	assert.Contains(t, get("/orgs/acme/summary", "s").Body.String(), `"total":2,`)
	assert.Contains(t, get("/orgs/acme/page", "s").Body.String(), "build")
	assert.Equal(t, http.StatusForbidden, get("/orgs/initech/page", "s").Code)
	metrics := get("/metrics", "").Body.String()
	assert.Contains(t, metrics, `runlist_request_seconds_count{operation="list",outcome="ok"} 2`)
	assert.Contains(t, metrics, `runlist_request_seconds_count{operation="list",outcome="forbidden"} 1`)
	assert.Regexp(t, `runlist_rows_total [1-9]`, metrics)
}
