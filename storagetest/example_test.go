package storagetest_test

import (
	"context"
	"fmt"
	"strings"

	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
)

func ExampleCheck() {
	results := storagetest.Check(context.Background(), func(context.Context) (storagetest.Harness, error) {
		store := memory.New()
		return storagetest.Harness{Store: store, Insert: store.Put, Update: store.Put}, nil
	})
	fmt.Println("failures:", results.Err())
	for _, result := range results {
		if result.Outcome == report.Skip && strings.HasPrefix(result.Rule, "change/") {
			fmt.Println(result)
		}
	}
	// Output:
	// failures: <nil>
	// SKIP change/deleted: the harness has no Delete
	// SKIP change/deleted_position: the harness has no Delete
	// SKIP change/members: Harness.Members names no optional member
	// SKIP change/after_delete: the harness has no Delete
}
