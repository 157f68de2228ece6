package memory_test

import (
	"context"
	"fmt"
	"log"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

func ExampleStore_Update() {
	ctx, store := context.Background(), memory.New()
	run := storage.Run{WorkflowID: "build", Status: filter.Pending, Owner: storage.Owner{Subject: storage.LegacySubject()}}
	run.ID, run.CreatedAt = tenant.ID("acme").NewRun()
	if err := store.Put(ctx, run); err != nil {
		log.Fatal(err)
	}

	err := store.Update(ctx, run.ID, func(r *storage.Run) error {
		r.Status, r.Error = filter.Failed, &storage.RunError{Code: "run_timeout", Message: "too slow"}
		return nil
	})
	if err != nil {
		log.Fatal(err)
	}

	run, err = store.Get(ctx, run.ID)
	fmt.Println(run.Status, run.Error.Code, err)
	// Output: failed run_timeout <nil>
}
