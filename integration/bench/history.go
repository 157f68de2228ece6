package main

import (
	"context"
	"fmt"
	"regexp"
)

var historyResult = regexp.MustCompile(`(?m)^BenchmarkHistory/(\S+)/callers=(\d+)\S*\s+\d+\s+(\S+) pages/s\s+(\S+) plain-pages/s\s+(\S+) x-plain`)

// history runs BenchmarkHistory, which lies with the tests whose credentials,
// roles and grants it needs.
func history(ctx context.Context, _ *bench) error {
	out, err := command(ctx, "go", "test", "-run", "^$", "-bench", "^BenchmarkHistory$", "-benchtime", "5s",
		"github.com/listruns/listruns/integration/history")
	results := historyResult.FindAllStringSubmatch(out, -1)
	if err != nil || results == nil {
		return fmt.Errorf("no results: %s", out)
	}
	heading("Pages of the history per second through the handler, with durable commits:", "Store", "Callers", us, plainName, "Ratio")
	for _, r := range results {
		row(r[1], r[2], r[3], r[4], r[5]+"×")
	}
	return nil
}
