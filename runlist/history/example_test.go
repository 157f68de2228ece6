package history_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

// exampleHost returns the history of a host in which ada may read the project
// acme, for as long as the authority holds.
func exampleHost() (*history.Engine, *memory.History, *storage.Authority) {
	ada, first := storage.Principal{Type: "user", ID: "ada"}, storage.Versioned{Version: 1, Active: true}
	authority := &storage.Authority{Credential: first, CredentialSubject: ada, IdentityActive: true, Project: first, Binding: first}

	store, err := memory.NewHistory(func(context.Context, storage.Fence) (storage.Authority, error) { return *authority, nil })
	if err != nil {
		log.Fatal(err)
	}
	for i, id := range []string{"run-1", "run-2", "run-3"} {
		entry := storage.Entry{RunID: id, Status: "queued", Version: 1, StepCount: 4, AdmittedAtMs: int64(1000 * (i + 1))}
		if err := store.Put(context.Background(), storage.Admission{Target: exampleTarget, Entry: entry}); err != nil {
			log.Fatal(err)
		}
	}
	engine, err := history.New(store, history.Config{
		Authenticate: func(r *http.Request) (history.Caller, error) {
			if runlist.BearerToken(r) != "ada-token" {
				return history.Caller{}, runlist.ErrUnauthenticated
			}
			return exampleCaller, nil
		},
		Authorize: func(_ context.Context, _ history.Caller, projectID string) (history.Grant, error) {
			if projectID != "acme" {
				return history.Grant{}, runlist.ErrForbidden
			}
			return history.Grant{ProjectVersion: 1, BindingVersion: 1}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	return engine, store, authority
}

var (
	exampleTarget = storage.Target{ProjectID: "acme", PackageName: "reports", WorkflowID: "daily"}
	exampleCaller = history.Caller{Subject: storage.Principal{Type: "user", ID: "ada"}, CredentialID: "key-1", CredentialVersion: 1}
)

func Example() {
	ada, first := storage.Principal{Type: "user", ID: "ada"}, storage.Versioned{Version: 1, Active: true}

	// A real host looks up what each of these three functions returns.
	store, err := memory.NewHistory(func(context.Context, storage.Fence) (storage.Authority, error) {
		return storage.Authority{Credential: first, CredentialSubject: ada, IdentityActive: true, Project: first, Binding: first}, nil
	})
	if err != nil {
		log.Fatal(err)
	}
	engine, err := history.New(store, history.Config{
		Authenticate: func(*http.Request) (history.Caller, error) {
			return history.Caller{Subject: ada, CredentialID: "key-1", CredentialVersion: 1}, nil
		},
		Authorize: func(context.Context, history.Caller, string) (history.Grant, error) {
			return history.Grant{ProjectVersion: 1, BindingVersion: 1}, nil
		},
	})
	if err != nil {
		log.Fatal(err)
	}
	mux := http.NewServeMux()
	mux.Handle(history.Pattern, engine)

	err = store.Put(context.Background(), storage.Admission{
		Target: storage.Target{ProjectID: "acme", PackageName: "reports", WorkflowID: "daily"},
		Entry:  storage.Entry{RunID: "run-1", Status: "created", Version: 1, StepCount: 4, AdmittedAtMs: 1000},
	})
	if err != nil {
		log.Fatal(err)
	}
	w := httptest.NewRecorder()
	mux.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/api/v3/projects/acme/packages/reports/workflows/daily/runs", nil))
	fmt.Println(w.Body)
	// Output:
	// {"schema":"qinglong/plugin-package-workflow-run-list@v1","projectId":"acme","packageName":"reports","workflowId":"daily","after":null,"runs":[{"runId":"run-1","status":"created","version":1,"eventSequence":0,"stepCount":4,"admittedAtMs":1000,"queuedAtMs":null,"startedAtMs":null,"finishedAtMs":null,"cancelRequestedAtMs":null,"cancelReason":null}],"truncated":false,"next":null}
}

func ExampleEngine_List() {
	engine, _, _ := exampleHost()
	req := history.Request{Target: exampleTarget, Limit: 2}
	for {
		page, err := engine.List(context.Background(), exampleCaller, req)
		if err != nil {
			log.Fatal(err)
		}
		for _, entry := range page.Runs {
			fmt.Println(entry.RunID, entry.Status)
		}
		if req.After = page.Next; req.After == nil {
			break
		}
	}
	// Output:
	// run-3 queued
	// run-2 queued
	// run-1 queued
}

// A role binding changes after Authorize has looked at it.
func ExampleEngine_List_fence() {
	ctx := context.Background()
	engine, store, authority := exampleHost()
	authority.Binding.Version++

	_, err := engine.List(ctx, exampleCaller, history.Request{Target: exampleTarget})
	if failure, ok := errors.AsType[*history.Error](err); ok {
		fmt.Println(failure.Status, failure.Code)
	}
	for record := range store.Audits(ctx, "acme") {
		fmt.Println(record.Subject.ID, record.Outcome, record.Reasons)
	}
	// Output:
	// 409 authorization_fence_changed
	// ada denied [authorization_fence_changed]
}
