package released_test

import (
	"context"
	"database/sql"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/storagetest"
)

var (
	target = storage.Target{ProjectID: "acme", PackageName: "reports", WorkflowID: "daily"}
	entry  = storage.Entry{RunID: "run-1", Status: "running", Version: 1, StepCount: 1}
)

func authenticateAda(*http.Request) (history.Caller, error) {
	return history.Caller{Subject: storage.Principal{Type: "user", ID: "ada"}, CredentialID: "key-1", CredentialVersion: 1}, nil
}

func authorize(context.Context, history.Caller, string) (history.Grant, error) {
	return history.Grant{ProjectVersion: 1, BindingVersion: 1}, nil
}

func readAuthority(_ context.Context, _ sqlstore.HistoryTx, f storage.Fence) (storage.Authority, error) {
	first := storage.Versioned{Version: 1, Active: true}
	return storage.Authority{Credential: first, CredentialSubject: f.Subject, IdentityActive: true, Project: first, Binding: first}, nil
}

func assertListsTheEntry(t *testing.T, h http.Handler) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/api/v3/projects/acme/packages/reports/workflows/daily/runs", nil))
	assert.Contains(t, w.Body.String(), `"runs":[{"runId":"run-1","status":"running"`)
}

//nolint:ineffassign,staticcheck // as the docs had it
func TestTheBundledHistory(t *testing.T) {
	ctx, db, mux, authenticate := t.Context(), dbtest.PostgresBackend.Open(t), http.NewServeMux(), authenticateAda
	config := sqlstore.Config{Dialect: sqlstore.PostgreSQL} // or SQLite
	err := sqlstore.Migrate(ctx, db, config)                // when deploying

	store, err := sqlstore.OpenHistory(ctx, db, config, readAuthority)
	engine, err := history.New(store, history.Config{
		Authenticate: authenticate,
		Authorize:    authorize,
	})
	mux.Handle(history.Pattern, engine) // or under any prefix, in any router

	err = store.Put(ctx, storage.Admission{Target: target, Entry: entry}) // as runs change
	require.NoError(t, err)
	assertListsTheEntry(t, mux)
}

func openOwnTables(ctx context.Context, db *sql.DB) (*sqlstore.TableHistory, error) {
	store, err := sqlstore.OpenHistoryTables(ctx, db, sqlstore.HistoryTables{
		Dialect:     sqlstore.PostgreSQL,
		Admissions:  "admitted",
		Runs:        "runs",              // empty if one table has every field
		PackageName: "package",           // each default is the field's name in snake case
		Status:      "lower(runs.state)", // a column or an expression
		Authority:   readAuthority,
		Audit: func(ctx context.Context, tx sqlstore.HistoryTx, a storage.Audit) error {
			result, err := tx.ExecContext(ctx,
				"INSERT INTO events VALUES ($1, $2, $3) ON CONFLICT DO NOTHING", a.EventID, a.Subject.ID, a.Outcome)
			if err != nil {
				return err
			}
			if n, err := result.RowsAffected(); err != nil || n == 1 {
				return err
			}
			return storage.ErrAuditConflict
		},
	})
	return store, err
}

func TestAHistoryInTheHostsTables(t *testing.T) {
	db := dbtest.PostgresBackend.Open(t)
	dbtest.Exec(t, db,
		`CREATE TABLE admitted (project_id text NOT NULL, package text NOT NULL, workflow_id text NOT NULL, run_id text NOT NULL,
			admitted_at_ms bigint NOT NULL, step_count int NOT NULL, PRIMARY KEY (project_id, run_id))`,
		`CREATE TABLE runs (id text PRIMARY KEY, project_id text NOT NULL, state text, version int, event_sequence bigint,
			queued_at_ms bigint, started_at_ms bigint, finished_at_ms bigint, cancel_requested_at_ms bigint, cancel_reason text)`,
		`CREATE TABLE events (id text PRIMARY KEY, subject text, outcome text)`,
		`INSERT INTO admitted VALUES ('acme', 'reports', 'daily', 'run-1', 0, 1)`, `INSERT INTO runs VALUES ('run-1', 'acme', 'RUNNING', 1, 0)`)
	engine, err := history.New(withIndexes(t, db, openOwnTables), history.Config{Authenticate: authenticateAda, Authorize: authorize})
	require.NoError(t, err)
	assertListsTheEntry(t, engine)
}

func TestTheHistorysKit(t *testing.T) {
	var authorities sync.Map // by credential
	db, config := dbtest.PostgresBackend.Open(t), dbtest.PostgresBackend.Config()
	require.NoError(t, sqlstore.Migrate(t.Context(), db, config))
	store, err := sqlstore.OpenHistory(t.Context(), db, config, func(_ context.Context, _ sqlstore.HistoryTx, f storage.Fence) (storage.Authority, error) {
		stored, _ := authorities.Load(f.CredentialID)
		a, _ := stored.(storage.Authority)
		return a, nil
	})
	require.NoError(t, err)
	insert, audits := store.Put, store.Audits
	setAuthority := func(_ context.Context, f storage.Fence, a storage.Authority) error {
		authorities.Store(f.CredentialID, a)
		return nil
	}
	storagetest.RunHistory(t, func(testing.TB) storagetest.HistoryHarness {
		return storagetest.HistoryHarness{Store: store, Insert: insert, SetAuthority: setAuthority, Audits: audits}
	})
}
