package ui_test

import (
	"context"
	"log"
	"net/http"
	"slices"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

func ExampleActions() {
	type userKey struct{}
	authenticate := func(r *http.Request) (runlist.Caller, error) {
		if session, err := r.Cookie("session"); err != nil || session.Value != "a-valid-session" {
			return runlist.Caller{}, runlist.ErrUnauthenticated
		}
		return runlist.Caller{
			Tenant: "acme", Scopes: []string{runlist.ScopeRead, "runs:retry"},
			Context: context.WithValue(r.Context(), userKey{}, "ann"),
		}, nil
	}
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	if err != nil {
		log.Fatal(err)
	}
	store := memory.New()
	engine, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: authenticate})
	if err != nil {
		log.Fatal(err)
	}

	retry := ui.Action{
		Name:     "Retry",
		Statuses: filter.Statuses(filter.Failed),
		Allowed:  func(c runlist.Caller) bool { return slices.Contains(c.Scopes, "runs:retry") },
		Do: func(ctx context.Context, act ui.Act) error {
			return store.Update(ctx, act.Run.ID, func(run *storage.Run) error {
				if run.Status != filter.Failed { // it has changed since the page read it
					return ui.Reason("It has just been retried.")
				}
				run.Status = filter.Pending
				return nil
			})
		},
	}
	http.Handle("/ui/runs/", ui.New(engine, ui.Config{Actions: ui.Actions{
		List:   []ui.Action{retry},
		Viewer: func(c runlist.Caller) string { return c.Context.Value(userKey{}).(string) },
		Ledger: ui.MemoryLedger(),
	}}))
}
