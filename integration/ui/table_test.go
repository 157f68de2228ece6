package ui_test

import (
	"context"
	"testing"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// table is a host's own table, which hides the runs of the subject mallory.
func table(t testing.TB) backend {
	db := dbtest.SQLiteBackends()[0].Open(t)
	dbtest.Exec(t, db, `PRAGMA journal_mode = WAL`, `CREATE TABLE jobs (id TEXT PRIMARY KEY, org TEXT NOT NULL, created_at INTEGER NOT NULL,
		finished_at INTEGER, name TEXT NOT NULL, state TEXT NOT NULL, actor TEXT, branch TEXT, parent TEXT, error TEXT, input TEXT)`)
	store := dbtest.Table(t, db, sqlstore.Table{
		Dialect: sqlstore.SQLite, Name: "jobs", Tenant: []string{"org"}, ID: "id", Workflow: "name", Status: "state",
		CreatedAt: "created_at", FinishedAt: "finished_at", TimeUnit: time.Second,
		Statuses:    map[string]filter.Status{"running": filter.Running, "completed": filter.Completed, "failed": filter.Failed},
		OtherStatus: filter.Pending,
		Labels:      sqlstore.Labels{"branch": {Column: "branch"}, "subject": {Column: "actor"}, "parent": {Column: "parent"}},
		Members:     sqlstore.Members{"error": storage.MemberError, "input": storage.MemberInputs},
		Visible:     "actor <> $1",
		VisibleArgs: func(context.Context, tenant.ID) ([]any, error) { return []any{"mallory"}, nil },
	})
	return backend{store, func(ctx context.Context, runs ...storage.Run) error {
		tx, err := db.BeginTx(ctx, nil)
		if err != nil {
			return err
		}
		defer tx.Rollback() //nolint:errcheck // it follows the commit
		for _, r := range runs {
			stored, _ := codec.ID().Decode(r.ID.Opaque)
			var finished, branch, parent, message, input any
			if !r.CompletedAt.IsZero() {
				finished = r.CompletedAt.Unix()
			}
			if values := r.Labels["branch"]; values != nil {
				branch = values[0]
			}
			if !r.ParentRunID.IsZero() {
				parent = r.ParentRunID.Opaque
			}
			if r.Error != nil {
				message = r.Error.Message
			}
			if r.Inputs != nil {
				input = string(r.Inputs)
			}
			if _, err := tx.ExecContext(ctx, `REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)`, stored, string(r.ID.Tenant),
				r.CreatedAt.Unix(), finished, nameOf(&r), string(r.Status), r.Owner.Subject.ID, branch, parent, message, input); err != nil {
				return err
			}
		}
		return tx.Commit()
	}}
}
