// Minimal serves GET /runs from memory, for one tenant with the token "demo".
package main

import (
	"cmp"
	"context"
	"log"
	"net/http"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

func main() {
	store := memory.New()
	id, created := tenant.ID("acme").NewRun()
	putErr := store.Put(context.Background(), storage.Run{
		ID: id, CreatedAt: created, WorkflowID: "build", Status: filter.Running,
		Owner: storage.Owner{Subject: storage.LegacySubject()},
	})
	keys, keyErr := cursor.ParseKeys(cursor.GenerateKey()) // a real host keeps its key
	list, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: authenticate})
	if err := cmp.Or(putErr, keyErr, err); err != nil {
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
