package main

import (
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

var jobs = sqlstore.Table{
	Dialect: sqlstore.SQLite, Name: "jobs", Indexes: sqlstore.OneIndex,
	Tenant: []string{"org"}, ID: "id", Workflow: "name", Status: "state",
	CreatedAt: "created_at", FinishedAt: "finished_at", TimeUnit: time.Second,
	Statuses:    map[string]filter.Status{"active": filter.Running, "ok": filter.Completed, "error": filter.Failed},
	OtherStatus: filter.Pending,
	Labels:      sqlstore.Labels{"branch": {Column: "branch"}},
	Members:     sqlstore.Members{"error": storage.MemberError},
}
