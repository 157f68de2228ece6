package main

import (
	"context"
	"database/sql"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// schema is the host's table as it always was, and the indexes that
// sqlstore.OpenTable asked for when it was first called.
const schema = `
CREATE TABLE jobs (
	id         INTEGER PRIMARY KEY,
	org        TEXT NOT NULL,
	created_ms INTEGER NOT NULL,
	name       TEXT NOT NULL,
	state      TEXT NOT NULL,
	input      TEXT,
	deleted_ms INTEGER
);
CREATE INDEX jobs_org_list            ON jobs (org, created_ms);
CREATE INDEX jobs_org_name_list       ON jobs (org, name, created_ms);
CREATE INDEX jobs_org_state_list      ON jobs (org, state, created_ms);
CREATE INDEX jobs_org_name_state_list ON jobs (org, name, state, created_ms);
`

func openJobs(ctx context.Context, db *sql.DB) (*sqlstore.TableStore, error) {
	return sqlstore.OpenTable(ctx, db, sqlstore.Table{
		Dialect:   sqlstore.SQLite,
		Name:      "jobs",
		Tenant:    []string{"org"},
		ID:        "id",
		CreatedAt: "created_ms",
		TimeUnit:  time.Millisecond,
		Workflow:  "name",
		Status:    "state",
		Statuses: map[string]filter.Status{
			"queued": filter.Pending, "retrying": filter.Pending,
			"active": filter.Running, "ok": filter.Completed, "error": filter.Failed,
		},
		OtherStatus: filter.Running,
		Where:       "deleted_ms IS NULL",
		Columns: sqlstore.Columns{
			"input": func(r *storage.Run, v *sqlstore.Value) { r.Inputs = v.Bytes() },
		},
	})
}
