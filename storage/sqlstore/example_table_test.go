package sqlstore_test

import (
	"context"
	"database/sql"
	"log"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// List the runs in a table of your own. Pass the store to runlist.New.
func ExampleOpenTable() {
	ctx := context.Background()
	db, err := sql.Open("pgx", "postgres://localhost/app") // import a driver, such as github.com/jackc/pgx/v5/stdlib
	if err != nil {
		log.Fatal(err)
	}
	store, err := sqlstore.OpenTable(ctx, db, sqlstore.Table{
		Dialect: sqlstore.PostgreSQL, Name: "jobs", Indexes: sqlstore.OneIndex,
		Tenant: []string{"org"}, ID: "id", CreatedAt: "created_at", Workflow: "name", Status: "state",
		Statuses:    map[string]filter.Status{"active": filter.Running, "ok": filter.Completed, "error": filter.Failed},
		OtherStatus: filter.Pending,
		FinishedAt:  "finished_at",
		Members:     sqlstore.Members{"input": storage.MemberInputs, "last_error": storage.MemberError},
		Labels:      sqlstore.Labels{"queue": {Column: "queue"}, "tag": {Array: "tags"}},
	})
	if err != nil {
		log.Fatal(err) // if the index is missing, this holds the statement that creates it
	}

	// Look for odd rows once, before you rely on the list.
	if _, err := store.Verify(ctx, "acme", func(problem *sqlstore.RowError) { log.Print(problem) }); err != nil {
		log.Fatal(err)
	}
}
