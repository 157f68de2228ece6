// Existingtable serves runs from a table that was not made for it: one tenant's to
// the token "demo", and those of all tenants to the token "operator".
//
//	curl -H 'Authorization: Bearer demo' 'http://127.0.0.1:8080/runs'
//	curl -H 'Authorization: Bearer demo' 'http://127.0.0.1:8080/browse?workflowName=Daily+report&label=queue:slow'
//	curl -H 'Authorization: Bearer operator' 'http://127.0.0.1:8080/operator/summary?by=label:tenant'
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
	"github.com/listruns/listruns/tenant"
)

const samples = `INSERT INTO jobs (org, created_ms, name, state, queue, input) VALUES
	('acme', 1767225600000, 'Daily report',      'ok',       'slow', '{"day":"2025-12-31"}'),
	('acme', 1767225660000, 'github.com/x/y.Fn', 'retrying', 'fast', NULL),
	('acme', 1767312000000, 'Daily report',      'draining', 'fast', '{"day":"2026-01-01"}'),
	('beta', 1767312000000, 'Daily report',      'error',    'slow', NULL)`

func main() {
	db, err := sql.Open("sqlite3", ":memory:")
	if err != nil {
		log.Fatal(err)
	}
	db.SetMaxOpenConns(1) // each connection would have a database of its own
	handler, err := newHandler(context.Background(), db)
	if err != nil {
		log.Fatal(err)
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:8080", handler))
}

func newHandler(ctx context.Context, db *sql.DB) (http.Handler, error) {
	if _, err := db.ExecContext(ctx, schema+samples); err != nil {
		return nil, err
	}
	own, ownErr := sqlstore.OpenTable(ctx, db, jobs())
	all, allErr := sqlstore.OpenTable(ctx, db, allJobs())
	keys, keyErr := cursor.ParseKeys(cursor.GenerateKey()) // a real host keeps its key
	if err := cmp.Or(ownErr, allErr, keyErr); err != nil {
		return nil, err
	}

	// One sample has a state that the mapping does not know.
	_, verifyErr := own.Verify(ctx, "acme", func(problem *sqlstore.RowError) { log.Print(problem) })
	list, listErr := runlist.New(own, runlist.Config{Keys: keys, Authenticate: admit("demo", "acme")})
	operator, operatorErr := runlist.New(all, runlist.Config{Keys: keys, Name: "operator", Authenticate: admit("operator", "operator")})
	if err := cmp.Or(verifyErr, listErr, operatorErr); err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.Handle("/runs", list)
	mux.Handle("/browse", list.Browse())
	mux.Handle("/operator/browse", operator.Browse())
	mux.Handle("/operator/summary", operator.Summary())
	return mux, nil
}

// admit stands in for the host's own authentication.
func admit(token string, as tenant.ID) func(*http.Request) (runlist.Caller, error) {
	return func(r *http.Request) (runlist.Caller, error) {
		if runlist.BearerToken(r) != token {
			return runlist.Caller{}, runlist.ErrUnauthenticated
		}
		return runlist.Caller{Tenant: as, Scopes: []string{runlist.ScopeRead}}, nil
	}
}
