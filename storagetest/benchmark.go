package storagetest

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

const (
	benchmarkLimit = 51 // a page of the default size
	benchmarkBatch = 1000
)

// Benchmark times a page of 50 runs in a small and a large table: the first
// page, one that lies 90% deep, and the first under each kind of filter when
// few runs match. With the right indexes they all cost about the same.
//
// Each result after the first size has the metric "growth": its time divided
// by that in the first table. Near 1 is a seek; a scan grows with the table.
//
// sizes are numbers of runs, 1,000 and 50,000 by default. factory is called
// once for each, and its Insert gets up to 1,000 runs at a time.
func Benchmark(b *testing.B, factory func(testing.TB) Harness, sizes ...int) {
	b.Helper()
	if len(sizes) == 0 {
		sizes = []int{1000, 50_000}
	}
	if slices.Min(sizes) < 1000 {
		b.Fatal("storagetest.Benchmark: a table needs at least 1000 runs")
	}
	baseline := map[string]float64{}
	for _, size := range sizes {
		b.Run(fmt.Sprintf("runs=%d", size), func(b *testing.B) {
			h := factory(b)
			// A store is promised a deadline.
			ctx, cancel := context.WithTimeout(b.Context(), 24*time.Hour)
			defer cancel()
			var cases []benchmarkCase
			var caller context.Context
			mustPass(b, func() {
				f := newFixture(ctx, h)
				cases, caller = f.benchmarkCases(size), f.Context(ctx)
			})
			for _, c := range cases {
				b.Run(c.name, func(b *testing.B) {
					cost := c.measure(caller, b, h.Store)
					if size == sizes[0] {
						baseline[c.name] = cost
					} else if base, ok := baseline[c.name]; ok {
						b.ReportMetric(cost/base, "growth")
					}
				})
			}
		})
	}
}

func mustPass(b *testing.B, step func()) {
	if ended := rule.Try(step); ended != nil {
		ended.Says = "a store that is timed answers correctly"
		conclude(b, *ended)
	}
}

type benchmarkCase struct {
	name  string
	query storage.Query
}

// benchmarkCases fills a tenant, and returns queries that the store has been
// seen to answer correctly with a full page.
func (f *fixture) benchmarkCases(size int) []benchmarkCase {
	runs, rare := f.series(size, 1), f.rareFilter()
	// The rare runs are the oldest, so a scan passes all others to find them.
	// The next match a pair of filters, each of which alone matches half the rest.
	both := filter.Filter{WorkflowID: f.workflows[(len(f.workflows)-1)/2], Statuses: filter.Statuses(f.statuses[(len(f.statuses)-1)/2])}
	for i := range runs {
		runs[i].CreatedAt = f.at(i - size)
		switch {
		case i < benchmarkLimit:
			makeMatch(&runs[i], rare)
		case i < 2*benchmarkLimit:
			makeMatch(&runs[i], both)
		case i%2 == 0:
			runs[i].WorkflowID = both.WorkflowID
		default:
			runs[i].Status = both.Status()
		}
	}
	for batch := range slices.Chunk(runs, benchmarkBatch) {
		f.write(batch)
	}
	f.model.add(runs...)

	// The deep position is the store's own, so it has the store's tie key.
	deep := f.query(1)
	for left := size * 9 / 10; left > 0; left -= deep.Limit {
		deep.Limit = min(left, largestLimit)
		page := f.list(deep).runs
		if len(page) < deep.Limit {
			rule.Fail(f.showQuery(deep), rule.Line("got", "%d runs", len(page)))
		}
		deep = after(deep, page[len(page)-1])
	}
	deep.Limit = benchmarkLimit
	cases := []benchmarkCase{{"first_page", f.query(benchmarkLimit)}, {"deep_page", deep}}
	if f.can(filter.ByWorkflow) {
		cases = append(cases, benchmarkCase{"rare_workflow", f.filtered(benchmarkLimit, rare.WorkflowID)})
	}
	if f.can(filter.ByStatus) {
		cases = append(cases, benchmarkCase{"rare_status", f.filtered(benchmarkLimit, "", rare.Status())})
	}
	if f.can(filter.ByWorkflow | filter.ByStatus) {
		cases = append(cases, benchmarkCase{"rare_pair", f.filtered(benchmarkLimit, both.WorkflowID, both.Status())})
	}
	for _, c := range cases {
		want := c.query
		if want.After != nil { // no two runs share an instant, and the model lacks tie keys
			want = from(want, want.After.CreatedAt)
		}
		f.compareIDs(c.query, f.list(c.query).runs, f.model.list(want))
	}
	return cases
}

// measure returns the nanoseconds that one call takes.
func (c benchmarkCase) measure(ctx context.Context, b *testing.B, store storage.Storage) float64 {
	b.ReportAllocs()
	var p discard
	for b.Loop() {
		p = benchmarkLimit
		if err := store.ListRuns(ctx, c.query, &p); err != nil || p != 0 {
			b.Fatalf("ListRuns added %d runs of %d and returned %v", benchmarkLimit-p, benchmarkLimit, err)
		}
	}
	return float64(b.Elapsed()) / float64(b.N)
}

// discard is a page that costs nothing. It counts down the runs that it wants.
type discard int

func (d *discard) Add(*storage.Run) bool { return d.AddEncoded(nil, "") }
func (*discard) Warn(error)              {}

func (d *discard) AddEncoded([]byte, string) bool {
	*d--
	return *d > 0
}
