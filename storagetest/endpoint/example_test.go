package endpoint_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storagetest/endpoint"
	"github.com/listruns/listruns/storagetest/report"
	"github.com/listruns/listruns/tenant"
)

// routes stands for a host's router, with some runs of one tenant.
func routes(ctx context.Context) http.Handler {
	store, acme := memory.New(), tenant.ID("acme")
	for range 120 {
		run := storage.Run{WorkflowID: "build", Status: filter.Completed, Owner: storage.Owner{Subject: storage.LegacySubject()}}
		run.ID, run.CreatedAt = acme.NewRun()
		if err := store.Put(ctx, run); err != nil {
			log.Fatal(err)
		}
	}
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	if err != nil {
		log.Fatal(err)
	}
	tenants := map[string]tenant.ID{"acme-token": acme, "globex-token": "globex"}
	list, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: func(r *http.Request) (runlist.Caller, error) {
		t, ok := tenants[runlist.BearerToken(r)]
		if !ok {
			return runlist.Caller{}, runlist.ErrUnauthenticated
		}
		return runlist.Caller{Tenant: t, Scopes: []string{runlist.ScopeRead}}, nil
	}})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle("/runs", list)
	mux.HandleFunc("/.well-known/openwop", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]any{"runList": list.Capability()})
	})
	return mux
}

func ExampleCheck() {
	ctx := context.Background()
	results, err := endpoint.Check(ctx, endpoint.Config{Handler: routes(ctx), Token: "acme-token", OtherToken: "globex-token"})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println("failures:", results.Err())
	for _, result := range results {
		if result.Outcome == report.Skip {
			fmt.Println(result)
		}
	}
	// Output:
	// failures: <nil>
	// SKIP discovery/not_advertised: the host advertises runList
	// SKIP list/created: the check may not create runs
	// SKIP list/newest_first: the check may not create runs
	// SKIP paging/new_run: the check may not create runs
	// SKIP filter/unadvertised: the host advertises both filters
}
