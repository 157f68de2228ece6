package main

import (
	"cmp"
	"context"
	"database/sql"
	"net/http"
	"strconv"

	"github.com/riverqueue/river/rivertype"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// riverJobs maps River's table as its migrations leave it.
var riverJobs = sqlstore.Table{
	Dialect: sqlstore.SQLite, Name: "river_job", OnlyTenant: "river", Indexes: sqlstore.NoIndex,
	ID: "id", CreatedAt: "created_at", FinishedAt: "finalized_at", Workflow: "kind", Status: "state",
	Statuses: map[string]filter.Status{
		"available": filter.Pending, "pending": filter.Pending, "retryable": filter.Pending, "scheduled": filter.Pending,
		"running": filter.Running, "completed": filter.Completed, "discarded": filter.Failed, "cancelled": filter.Cancelled,
	},
	OtherStatus: filter.Pending,
	Labels:      sqlstore.Labels{"state": {Column: "state"}, "attempt": {Column: "attempt"}, "queue": {Column: "queue"}},
	Members: sqlstore.Members{
		"json(args)": storage.MemberInputs, "attempted_at": storage.MemberStartedAt, "errors ->> '$[#-1].error'": storage.MemberError,
	},
}

func newPage(ctx context.Context, db *sql.DB, jobs *queue) (http.Handler, error) {
	store, storeErr := sqlstore.OpenTable(ctx, db, riverJobs)
	keys, keyErr := cursor.ParseKeys(cursor.GenerateKey()) // a real host keeps its key
	if err := cmp.Or(storeErr, keyErr); err != nil {
		return nil, err
	}
	engine, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: authenticate})
	if err != nil {
		return nil, err
	}
	return ui.New(engine, ui.Config{
		Title: "Jobs", Columns: []string{"queue"},
		Sections: []ui.Section{{Title: "Failed attempts", Load: attempts(jobs)}},
		Actions: ui.Actions{
			Viewer: func(runlist.Caller) string { return "operator" },
			Ledger: ui.MemoryLedger(),
			List: []ui.Action{
				{Name: "Retry", Statuses: filter.Statuses(filter.Failed, filter.Cancelled), Allowed: mayChange, Do: onJob(jobs.JobRetry)},
				{Name: "Cancel", Statuses: filter.Statuses(filter.Pending, filter.Running), Allowed: mayChange, Do: onJob(jobs.JobCancel)},
			},
		},
	}), nil
}

// authenticate and mayChange stand in for a host's own sign-in and roles: whoever
// reaches this example is its operator.
func authenticate(*http.Request) (runlist.Caller, error) {
	return runlist.Caller{Tenant: "river", Scopes: []string{runlist.ScopeRead}}, nil
}

func mayChange(runlist.Caller) bool { return true }

// jobID undoes the zeros with which a list pads an integer id.
func jobID(run *storage.Run) (int64, error) { return strconv.ParseInt(run.ID.Opaque, 10, 64) }

// onJob makes an action of a method of River's client.
func onJob(method func(context.Context, int64) (*rivertype.JobRow, error)) func(context.Context, ui.Act) error {
	return func(ctx context.Context, act ui.Act) error {
		id, err := jobID(act.Run)
		if err == nil {
			_, err = method(ctx, id)
		}
		return err
	}
}

func attempts(jobs *queue) func(context.Context, runlist.Caller, *storage.Run) (ui.Content, error) {
	return func(ctx context.Context, _ runlist.Caller, run *storage.Run) (ui.Content, error) {
		id, err := jobID(run)
		if err != nil {
			return nil, err
		}
		job, err := jobs.JobGet(ctx, id)
		if err != nil {
			return nil, err
		}
		table := ui.Table{Columns: []string{"Attempt", "Started", "Error"}}
		for _, failure := range job.Errors {
			table.Rows = append(table.Rows, []any{failure.Attempt, failure.At, failure.Error})
		}
		return table, nil
	}
}
