package released_test

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"log"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// withIndexes opens again after running the statements that the first attempt prints.
func withIndexes[S any](t *testing.T, db *sql.DB, open func(context.Context, *sql.DB) (S, error)) S {
	store, err := open(t.Context(), db)
	if missing, ok := errors.AsType[*sqlstore.IndexError](err); ok {
		dbtest.Exec(t, db, missing.Statements...)
		store, err = open(t.Context(), db)
	}
	require.NoError(t, err)
	return store
}

func openJobs(ctx context.Context, db *sql.DB) (*sqlstore.TableStore, error) {
	store, err := sqlstore.OpenTable(ctx, db, sqlstore.Table{
		Dialect:   sqlstore.PostgreSQL,
		Name:      "jobs",
		Tenant:    []string{"org_id"},
		ID:        "id",
		CreatedAt: "created_at",
		Workflow:  "name",
		Status:    "state",
		Statuses: map[string]filter.Status{
			"queued": filter.Pending, "retrying": filter.Pending,
			"active": filter.Running, "ok": filter.Completed, "error": filter.Failed,
		},
		OtherStatus: filter.Running,
		Columns: sqlstore.Columns{
			"input":       func(r *storage.Run, v *sqlstore.Value) { r.Inputs = v.Bytes() },
			"finished_at": func(r *storage.Run, v *sqlstore.Value) { r.CompletedAt = v.Time() },
		},
	})
	return store, err
}

func TestTheFirstMapping(t *testing.T) {
	ctx, db := t.Context(), dbtest.PostgresBackend.Open(t)
	dbtest.Exec(t, db, `CREATE TABLE jobs (id bigint PRIMARY KEY, org_id text NOT NULL, name text NOT NULL, state text NOT NULL,
			created_at timestamptz NOT NULL DEFAULT now(), finished_at timestamptz, input jsonb)`,
		`INSERT INTO jobs VALUES (2, 'acme', 'Daily report', 'ok', now(), '2026-01-02 03:04:05Z', '{"a": 1}'), (3, 'acme', 'build', 'draining', now(), NULL, NULL)`)
	store := withIndexes(t, db, openJobs)
	runs := apitest.All(t, apitest.Engine(t, store, runlist.Config{}), runlist.Request{Tenant: "acme", Filter: filter.Filter{WorkflowID: "Daily~20report"}})
	require.Len(t, runs, 1)
	assert.JSONEq(t, `{"a":1}`, string(runs[0].Inputs))
	assert.Equal(t, time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), runs[0].CompletedAt)

	caller, org, runID := runlist.Caller{}, struct{ Name string }{"acme"}, runs[0].ID
	caller.Tenant = tenant.ID(store.Codecs().Tenant.Encode(org.Name))
	id, ok := store.Codecs().ID.Decode(runID.Opaque)
	assert.Equal(t, []any{runID.Tenant, "2", true}, []any{caller.Tenant, id, ok})

	n, err := store.Verify(ctx, "acme", func(problem *sqlstore.RowError) {
		log.Print(problem) // row "3": status: "draining" is not mapped
	})
	assert.Equal(t, []any{2, nil}, []any{n, err})
}

type uuidCodec struct{} // Codecs: sqlstore.Codecs{ID: uuidCodec{}}

func (uuidCodec) Encode(stored string) string { return uuid.UUID([]byte(stored)).String() }
func (uuidCodec) Decode(name string) (string, bool) {
	id, err := uuid.Parse(name)
	return string(id[:]), err == nil && id.String() == name
}

type user struct {
	ID      string
	RepoIDs []int64
}

func userFrom(context.Context) user { return user{"ada", []int64{7}} }

//nolint:errcheck // as the docs had it
func TestTheMappingsFields(t *testing.T) {
	db := dbtest.PostgresBackend.Open(t)
	dbtest.Exec(t, db, `CREATE TABLE flows (id int PRIMARY KEY, name text NOT NULL)`, `INSERT INTO flows VALUES (1, 'build')`,
		`CREATE TABLE runs (run_id text PRIMARY KEY, org text NOT NULL, flow_id int, repo_id bigint, state text NOT NULL,
			created timestamptz NOT NULL, started_by text, tags text[], error text)`,
		`INSERT INTO runs VALUES ('0123456789abcdef', 'acme', 1, 7, 'done', now(), 'Ann Lee', '{nightly}', 'boom'),
			('hidden by Visible', 'acme', 1, 8, 'done', now(), NULL, NULL, NULL)`)
	store := dbtest.Table(t, db, sqlstore.Table{
		Dialect: sqlstore.PostgreSQL, Tenant: []string{"org"}, ID: "run_id", CreatedAt: "created", Codecs: sqlstore.Codecs{ID: uuidCodec{}},
		Status: "state", Statuses: map[string]filter.Status{"done": filter.Completed}, OtherStatus: filter.Running,

		Name:      "runs",
		Join:      "LEFT JOIN flows f ON f.id = runs.flow_id",
		Workflow:  "f.name",
		Unindexed: []string{"f.name"},

		StatusRules: []sqlstore.StatusRule{{Stored: "done", If: "error IS NOT NULL", Status: filter.Failed}},

		Visible: "repo_id = ANY($1)", // on SQLite and MySQL: "repo_id IN ($1)"
		VisibleArgs: func(ctx context.Context, _ tenant.ID) ([]any, error) {
			return []any{userFrom(ctx).RepoIDs}, nil
		},

		Within: func(ctx context.Context, _ tenant.ID, read func(sqlstore.Querier) error) error {
			tx, err := db.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
			if err != nil {
				return err
			}
			defer tx.Rollback()
			if _, err := tx.ExecContext(ctx, "SELECT set_config('app.user', $1, true)", userFrom(ctx).ID); err != nil {
				return err
			}
			return read(tx)
		},

		Columns: sqlstore.Columns{
			"started_by": func(r *storage.Run, v *sqlstore.Value) {
				r.Owner.Subject = storage.Subject{Issuer: "app", ID: codec.Subject().Encode(v.Text()), Lane: "session", Kind: "user"}
			},
			"to_json(tags)": func(r *storage.Run, v *sqlstore.Value) { // PostgreSQL's text[]
				v.Fail(json.Unmarshal(v.Bytes(), &r.Tags))
			},
			"nullif(error, '')": func(r *storage.Run, v *sqlstore.Value) { // a message cannot be empty
				r.Error = &storage.RunError{Code: "job_failed", Message: v.Text()}
			},
		},
	})
	runs := apitest.All(t, apitest.Engine(t, store, runlist.Config{}), runlist.Request{Tenant: "acme"})
	require.Len(t, runs, 1)
	run := runs[0]
	assert.Equal(t, []any{"30313233-3435-3637-3839-616263646566", "build", filter.Failed, "Ann~20Lee", []string{"nightly"}, "boom"},
		[]any{run.ID.Opaque, run.WorkflowID, run.Status, run.Owner.Subject.ID, run.Tags, run.Error.Message})
}
