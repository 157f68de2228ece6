package compose_test

import (
	"context"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

func ExampleMerge() {
	live := storeOf(runOf(2, "ann", filter.Running), runOf(3, "bob", filter.Pending))
	archive := storeOf(runOf(1, "ann", filter.Completed), runOf(2, "ann", filter.Failed))
	store := compose.Merge(live, archive)
	printRuns(context.Background(), store)
	// Output:
	// run-000000000003 bob pending
	// run-000000000002 ann running
	// run-000000000001 ann completed
}

func ExampleNarrowBy() {
	all := storeOf(runOf(1, "ann", filter.Completed), runOf(2, "bob", filter.Running))
	store := compose.NarrowBy(all, 0, func(ctx context.Context, run *storage.Run) bool {
		return run.Owner.Subject.ID == ctx.Value(userKey{})
	})
	printRuns(context.WithValue(context.Background(), userKey{}, "ann"), store)
	// Output:
	// run-000000000001 ann completed
}

func ExampleWrap() {
	inner := storeOf(runOf(1, "ann", filter.Completed))
	record := func(t tenant.ID, counts bool, _ time.Duration, err error) { fmt.Println("call:", t, counts, err) }
	store := compose.Wrap(inner, func(ctx context.Context, call compose.Call, next func(context.Context) error) error {
		start := time.Now()
		err := next(ctx)
		record(call.Query.Tenant, call.Counts, time.Since(start), err)
		return err
	})
	printRuns(context.Background(), store)
	// Output:
	// call: acme false <nil>
	// run-000000000001 ann completed
}

func runOf(n int, user string, status filter.Status) storage.Run {
	run := newRun(n, time.Duration(n)*time.Minute, status)
	run.Owner.Subject.ID = user
	return run
}

func storeOf(runs ...storage.Run) storage.Storage {
	store := memory.New()
	if err := store.Put(context.Background(), runs...); err != nil {
		log.Fatal(err)
	}
	return store
}

func printRuns(ctx context.Context, store storage.Storage) {
	keys, _ := cursor.ParseKeys(cursor.GenerateKey())
	nobody := func(*http.Request) (runlist.Caller, error) { return runlist.Caller{}, runlist.ErrUnauthenticated }
	engine, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: nobody})
	if err != nil {
		log.Fatal(err)
	}
	page, err := engine.List(ctx, runlist.Request{Tenant: "acme"})
	if err != nil {
		log.Fatal(err)
	}
	for _, run := range page.Runs {
		fmt.Println(run.ID.Opaque, run.Owner.Subject.ID, run.Status)
	}
}
