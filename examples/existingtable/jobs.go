package main

import (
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
	queue      TEXT,
	input      TEXT,
	ended_ms   INTEGER NOT NULL DEFAULT 0,
	deleted_ms INTEGER
);
CREATE INDEX jobs_org_list ON jobs (org, created_ms);
CREATE INDEX jobs_list ON jobs (created_ms); -- for allJobs
`

func jobs() sqlstore.Table {
	return sqlstore.Table{
		Dialect: sqlstore.SQLite, Name: "jobs", Indexes: sqlstore.OneIndex,
		Tenant: []string{"org"}, ID: "id", Workflow: "name", Status: "state",
		CreatedAt: "created_ms", FinishedAt: "ended_ms", TimeUnit: time.Millisecond,
		Statuses: map[string]filter.Status{
			"queued": filter.Pending, "retrying": filter.Pending,
			"active": filter.Running, "ok": filter.Completed, "error": filter.Failed,
		},
		OtherStatus: filter.Running,
		Where:       "deleted_ms IS NULL",
		Members:     sqlstore.Members{"input": storage.MemberInputs},
		Labels:      sqlstore.Labels{"queue": {Column: "queue"}},
	}
}

// allJobs is the operator's list: the jobs of every tenant, with the tenant as a
// label.
func allJobs() sqlstore.Table {
	t := jobs()
	t.Tenant, t.OnlyTenant = nil, "operator"
	t.Labels["tenant"] = sqlstore.Label{Column: "org"}
	return t
}
