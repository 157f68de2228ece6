package main

import (
	"context"
	"database/sql"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/tenant"
)

var states = map[filter.Status]string{
	filter.Pending: "queued", filter.Running: "active", filter.Completed: "ok", filter.Failed: "error",
}

func TestJobs(t *testing.T) {
	db, err := sql.Open("sqlite3", "file:"+filepath.Join(t.TempDir(), "jobs.db")+"?_pragma=busy_timeout(10000)&_pragma=journal_mode(wal)&_pragma=synchronous(off)")
	require.NoError(t, err)
	defer db.Close()
	_, err = db.ExecContext(t.Context(), schema)
	require.NoError(t, err)
	store, err := sqlstore.OpenTable(t.Context(), db, jobs())
	require.NoError(t, err)

	// The kit writes the protocol's names, so the test decodes them.
	codecs := store.Codecs()
	put := func(ctx context.Context, runs ...storage.Run) error {
		for _, r := range runs {
			org, _ := codecs.Tenant.Decode(string(r.ID.Tenant))
			id, _ := codecs.ID.Decode(r.ID.Opaque)
			name, _ := codecs.Workflow.Decode(r.WorkflowID)
			_, err := db.ExecContext(ctx, "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, nullif(?, ''), ?, NULL)", id, org, r.CreatedAt.UnixMilli(),
				name, states[r.Status], strings.Join(r.Labels["queue"], ""), string(r.Inputs), max(0, r.CompletedAt.UnixMilli()))
			if err != nil {
				return err
			}
		}
		return nil
	}
	storagetest.Run(t, func(testing.TB) storagetest.Harness {
		return storagetest.Harness{
			Store: store, Insert: put, Update: put,
			Delete: func(ctx context.Context, run tenant.RunID) error {
				id, _ := codecs.ID.Decode(run.Opaque)
				_, err := db.ExecContext(ctx, "UPDATE jobs SET deleted_ms = 1 WHERE id = ?", id)
				return err
			},
			IDs:      storagetest.Integer(16),
			Statuses: filter.Statuses(filter.Pending, filter.Running, filter.Completed, filter.Failed),
			Members:  storage.MemberInputs | storage.MemberCompletedAt,
			Labels:   map[string]storagetest.Label{"queue": {}},
		}
	})
}

func TestRoutes(t *testing.T) {
	db, err := sql.Open("sqlite3", filepath.Join(t.TempDir(), "jobs.db"))
	require.NoError(t, err)
	defer db.Close()
	handler, err := newHandler(t.Context(), db)
	require.NoError(t, err)
	get := func(token, url string) string {
		r, w := httptest.NewRequestWithContext(t.Context(), http.MethodGet, url, nil), httptest.NewRecorder()
		r.Header.Set("Authorization", "Bearer "+token)
		handler.ServeHTTP(w, r)
		return w.Body.String()
	}
	require.Equal(t, 3, strings.Count(get("demo", "/runs"), `"runId"`))
	require.Equal(t, 1, strings.Count(get("demo", "/browse?workflowName=Daily+report&label=queue:slow"), `"runId"`))
	require.Equal(t, 1, strings.Count(get("operator", "/operator/browse?label=tenant:beta"), `"runId"`))
	require.Contains(t, get("operator", "/operator/summary?by=label:tenant"), `[{"value":"acme","count":3},{"value":"beta","count":1}]`)
	require.Contains(t, get("demo", "/operator/browse"), "unauthenticated")
}
