package released_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/storagetest/endpoint"
	"github.com/listruns/listruns/tenant"
)

const token = "demo"

func authenticate(r *http.Request) (runlist.Caller, error) {
	if runlist.BearerToken(r) != token {
		return runlist.Caller{}, runlist.ErrUnauthenticated
	}
	return runlist.Caller{Tenant: "acme", Scopes: []string{runlist.ScopeRead}}, nil
}

//nolint:ineffassign,staticcheck // as the docs had it
func openBundled(ctx context.Context) (*sql.DB, *sqlstore.Store, error) {
	db, err := sql.Open("sqlite3", "runs.db") // import the driver yourself
	config := sqlstore.Config{Dialect: sqlstore.SQLite}
	err = sqlstore.Migrate(ctx, db, config)
	store, err := sqlstore.Open(ctx, db, config)
	return db, store, err
}

//nolint:ineffassign,staticcheck // as the docs had it
func startRun(ctx context.Context, store *sqlstore.Store, caller runlist.Caller) (tenant.RunID, error) {
	run := storage.Run{WorkflowID: "build", Status: filter.Pending}
	run.ID, run.CreatedAt = caller.Tenant.NewRun()
	run.Owner.Subject = storage.Subject{Issuer: "https://id.example", ID: "u-17", Lane: "oidc", Kind: "user"}
	err := store.Put(ctx, run)

	err = store.Update(ctx, run.ID, func(r *storage.Run) error {
		r.Status, r.StartedAt = filter.Running, time.Now()
		return nil
	})
	return run.ID, err
}

//nolint:ineffassign,staticcheck // as the docs had it
func mount(mux *http.ServeMux, store storage.Storage) (*runlist.Engine, error) {
	keys, err := cursor.ParseKeys(os.Getenv("RUNLIST_CURSOR_KEYS")) // make one with: openssl rand -base64 32
	list, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: authenticate})
	mux.Handle("/runs", list)
	mux.Handle("/host/example/runs", list.Browse())
	return list, err
}

func printFailures(ctx context.Context, list *runlist.Engine) error {
	req := runlist.Request{
		Tenant:  "acme",
		Filter:  filter.Filter{Statuses: filter.Statuses(filter.Failed, filter.Cancelled)},
		Created: filter.Range{Since: time.Now().Add(-24 * time.Hour)},
	}
	for run, err := range list.All(ctx, req) {
		if err != nil {
			return err
		}
		fmt.Println(run.ID, run.Status)
	}
	return nil
}

func TestABundledStoreBehindTheList(t *testing.T) {
	ctx, mux := t.Context(), http.NewServeMux()
	t.Chdir(t.TempDir())
	t.Setenv("RUNLIST_CURSOR_KEYS", cursor.GenerateKey())
	db, store, err := openBundled(ctx)
	require.NoError(t, err)
	defer db.Close()
	var id tenant.RunID
	for range 5 {
		id, err = startRun(ctx, store, runlist.Caller{Tenant: "acme"})
		require.NoError(t, err)
	}
	require.NoError(t, store.Update(ctx, id, func(r *storage.Run) error { r.Status = filter.Failed; return nil }))
	list, err := mount(mux, store)
	require.NoError(t, err)
	mux.HandleFunc("/.well-known/openwop", func(w http.ResponseWriter, _ *http.Request) {
		assert.NoError(t, json.NewEncoder(w).Encode(map[string]any{"runList": list.Capability()}))
	})

	results, err := endpoint.Check(ctx, endpoint.Config{Handler: mux, Token: token})
	if err := errors.Join(err, results.Err()); err != nil {
		t.Fatal(err)
	}

	stdout := os.Stdout
	defer func() { os.Stdout = stdout }()
	os.Stdout, err = os.Create("stdout")
	require.NoError(t, err)
	require.NoError(t, errors.Join(printFailures(ctx, list), os.Stdout.Close()))
	printed, err := os.ReadFile("stdout")
	require.NoError(t, err)
	assert.Equal(t, id.String()+" failed\n", string(printed))
}
