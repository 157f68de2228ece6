package runlist_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"time"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

// exampleList returns an engine over three runs, created on 1, 2 and 3 January.
func exampleList(config runlist.Config) *runlist.Engine {
	store := memory.New()
	for i, status := range []filter.Status{filter.Failed, filter.Completed, filter.Running} {
		err := store.Put(context.Background(), storage.Run{
			ID:         tenant.RunID{Tenant: "acme", Opaque: fmt.Sprintf("run-%012d", i+1)},
			CreatedAt:  time.Date(2026, 1, i+1, 0, 0, 0, 0, time.UTC),
			WorkflowID: "build",
			Status:     status,
			Owner:      storage.Owner{Subject: storage.LegacySubject()},
			Inputs:     json.RawMessage(`{"password":"hunter2"}`),
		})
		if err != nil {
			log.Fatal(err)
		}
	}
	config.Keys, _ = cursor.ParseKeys(cursor.GenerateKey())
	config.Authenticate = func(*http.Request) (runlist.Caller, error) {
		return runlist.Caller{Tenant: "acme", Scopes: []string{runlist.ScopeRead}}, nil
	}
	list, err := runlist.New(store, config)
	if err != nil {
		log.Fatal(err)
	}
	return list
}

func show(h http.Handler, target string) {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequest(http.MethodGet, target, nil))
	fmt.Println(w.Code, w.Body)
}

func Example() {
	mux := http.NewServeMux()
	mux.Handle("/runs", exampleList(runlist.Config{Drop: storage.MemberInputs}))

	show(mux, "/runs?status=failed")
	show(mux, "/runs?limit=0")
	// Output:
	// 200 {"runs":[{"runId":"acme/run-000000000001","workflowId":"build","status":"failed","owner":{"tenant":"acme","subject":{"tenant":"acme","issuer":"urn:openwop:legacy","subjectId":"legacy","lane":"api-key","kind":"user"}},"eventLogSchemaVersion":3}]}
	// 400 {"error":"validation_error","message":"limit \"0\" is not a whole number of 1 or more, in digits","details":{"field":"limit"}}
}

func ExampleEngine_Summarize() {
	summary, err := exampleList(runlist.Config{}).Summarize(context.Background(), runlist.SummaryRequest{
		Tenant: "acme",
		Terms:  filter.Terms{filter.Created{Since: time.Date(2026, 1, 2, 0, 0, 0, 0, time.UTC), Until: time.Date(2026, 1, 4, 0, 0, 0, 0, time.UTC)}},
		By:     []string{"workflow"},
		Bucket: runlist.Day,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(summary.Total, summary.Exact, summary.By["workflow"])
	for _, day := range summary.Buckets {
		fmt.Println(day.Start.Format(time.DateOnly), day.Counts)
	}
	// Output:
	// 2 true [{build  2}]
	// 2026-01-02 map[completed:1]
	// 2026-01-03 map[running:1]
}

func ExampleEngine_Browse() {
	browse := exampleList(runlist.Config{}).Browse()

	show(browse, "/host/example/runs?status=failed,running&since=2026-01-02&fields=tags&count=true")
	// Output:
	// 200 {"runs":[{"runId":"acme/run-000000000003","workflowId":"build","status":"running","owner":{"tenant":"acme","subject":{"tenant":"acme","issuer":"urn:openwop:legacy","subjectId":"legacy","lane":"api-key","kind":"user"}},"eventLogSchemaVersion":3,"createdAt":"2026-01-03T00:00:00Z"}],"total":1,"totalCapped":false}
}

func ExampleEngine_All() {
	list := exampleList(runlist.Config{})

	for run, err := range list.All(context.Background(), runlist.Request{Tenant: "acme", Order: runlist.Oldest}) {
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(run.ID, run.Status)
	}
	// Output:
	// acme/run-000000000001 failed
	// acme/run-000000000002 completed
	// acme/run-000000000003 running
}

func ExampleEngine_List() {
	list := exampleList(runlist.Config{})

	req := runlist.Request{Tenant: "acme", Limit: 2, Count: true}
	for {
		page, err := list.List(context.Background(), req)
		if err != nil {
			log.Fatal(err)
		}
		fmt.Println(len(page.Runs), "of", page.Total)
		if req.Cursor = page.NextCursor; req.Cursor == "" {
			break
		}
	}
	// Output:
	// 2 of 3
	// 1 of 3
}

func ExampleEngine_Capability() {
	list := exampleList(runlist.Config{MaxPageSize: 200, DisableFilters: filter.ByWorkflow})

	discovery, _ := json.Marshal(struct {
		RunList *runlist.Capability `json:"runList,omitempty"`
	}{list.Capability()})
	fmt.Printf("%s\n", discovery)
	// Output:
	// {"runList":{"status":"stable","since":"2.0","witness":"witnessable-gated","maxPageSize":200,"filters":["status"]}}
}

func ExampleEngine_Admit() {
	list := exampleList(runlist.Config{})

	show(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if caller, ok := list.Admit(w, r, "runs:cancel"); ok {
			fmt.Fprintln(w, "cancelling a run of", caller.Tenant)
		}
	}), "/runs/acme~2Frun-000000000003/cancel")
	// Output:
	// 403 {"error":"forbidden","message":"the credential lacks the scope runs:cancel"}
}

func ExampleEvent() {
	list := exampleList(runlist.Config{Observe: func(_ context.Context, ev runlist.Event) {
		fmt.Println(ev.Operation, ev.Outcome, ev.Tenant, ev.Rows)
	}})

	for _, target := range []string{"/runs?limit=2", "/runs?status=done"} {
		list.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, target, nil))
	}
	// Output:
	// list ok acme 2
	// list validation_error acme 0
}
