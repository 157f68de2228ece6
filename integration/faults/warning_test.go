package faults_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestWhatAMappingProvidesForIsLoggedOnce(t *testing.T) {
	db := dbtest.SQLiteBackends()[0].Open(t)
	dbtest.Exec(t, db, `CREATE TABLE jobs (id integer PRIMARY KEY, kind text, state text NOT NULL, created_at timestamp NOT NULL)`)
	store := dbtest.Table(t, db, sqlstore.Table{
		Dialect: sqlstore.SQLite, Name: "jobs", OnlyTenant: "acme", ID: "id", CreatedAt: "created_at",
		Workflow: "kind", OtherWorkflow: "preview",
		Status: "state", Statuses: map[string]filter.Status{"done": filter.Completed}, OtherStatus: filter.Pending,
	})
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	var log strings.Builder
	engine, err := runlist.New(store, runlist.Config{
		Keys: keys, Logger: slog.New(slog.NewTextHandler(&log, nil)),
		Authenticate: func(*http.Request) (runlist.Caller, error) { return runlist.Caller{}, runlist.ErrUnauthenticated },
	})
	require.NoError(t, err)

	for id := range 20 {
		dbtest.Exec(t, db, fmt.Sprintf(`INSERT INTO jobs VALUES (%d, NULL, 'held', '2026-03-01 12:00:00')`, id))
		page, err := engine.List(t.Context(), runlist.Request{Tenant: "acme"})
		require.NoError(t, err)
		require.Len(t, page.Runs, id+1)
	}
	assert.Equal(t, 1, strings.Count(log.String(), "workflow:"), log.String())
	assert.Equal(t, 1, strings.Count(log.String(), "is not mapped"), log.String())
}
