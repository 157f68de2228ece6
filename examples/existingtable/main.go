// Existingtable serves GET /runs from a table that was not made for it, to one
// tenant with the token "demo".
//
//	curl -H 'Authorization: Bearer demo' 'http://127.0.0.1:8080/runs?workflowId=Daily~20report'
package main

import (
	"cmp"
	"context"
	"database/sql"
	"log"
	"net/http"

	_ "github.com/ncruces/go-sqlite3/driver"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/sqlstore"
)

const samples = `INSERT INTO jobs (org, created_ms, name, state, input) VALUES
	('acme', 1767225600000, 'Daily report',      'ok',       '{"day":"2025-12-31"}'),
	('acme', 1767225660000, 'github.com/x/y.Fn', 'retrying', NULL),
	('acme', 1767312000000, 'Daily report',      'draining', '{"day":"2026-01-01"}'),
	('beta', 1767312000000, 'Daily report',      'error',    NULL)`

func main() {
	ctx := context.Background()
	db, err := sql.Open("sqlite3", ":memory:")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	if _, err := db.ExecContext(ctx, schema+samples); err != nil {
		log.Fatal(err)
	}
	store, err := openJobs(ctx, db)
	if err != nil {
		log.Fatal(err)
	}

	// One sample has a state that the mapping does not know.
	_, verifyErr := store.Verify(ctx, "acme", func(problem *sqlstore.RowError) { log.Print(problem) })
	keys, keyErr := cursor.ParseKeys(cursor.GenerateKey()) // a real host keeps its key
	list, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: authenticate})
	if err := cmp.Or(verifyErr, keyErr, err); err != nil {
		log.Fatal(err)
	}
	http.Handle("/runs", list)
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", nil))
}

func authenticate(r *http.Request) (runlist.Caller, error) {
	if runlist.BearerToken(r) != "demo" {
		return runlist.Caller{}, runlist.ErrUnauthenticated
	}
	return runlist.Caller{Tenant: "acme", Scopes: []string{runlist.ScopeRead}}, nil
}
