package compose_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
)

// BenchmarkMerge reports as "x_parts" what a second page of a merge costs, divided
// by the sum of the same page of each of its two stores. Memory stores are the
// hardest case, since they cost next to nothing.
func BenchmarkMerge(b *testing.B) {
	const size = 100_000
	for _, layout := range []struct {
		name string
		live func(i int) bool
	}{
		{"live_is_recent", func(i int) bool { return i >= size-600 && i%2 == 0 }},
		{"interleaved", func(i int) bool { return i%2 == 0 }},
	} {
		var live, archived []storage.Run
		for i := range size {
			run := newRun(i, time.Duration(i)*time.Second, []filter.Status{filter.Completed, filter.Completed, filter.Failed}[i%3])
			run.CompletedAt, run.Inputs = run.CreatedAt.Add(time.Minute), fmt.Appendf(nil, `{"order":%d,"note":"%0200d"}`, i, i)
			if layout.live(i) {
				live = append(live, run)
			} else {
				archived = append(archived, run)
			}
		}
		first, second := holding(b, live...), holding(b, archived...)
		for _, query := range []string{"order=newest", "status=failed", "sort=finished"} {
			b.Run(layout.name+"/"+query, func(b *testing.B) {
				pages := []func(){secondPage(b, compose.Merge(first, second), query), secondPage(b, first, query), secondPage(b, second, query)}
				var spent [3]time.Duration
				for b.Loop() {
					for i, page := range pages {
						start := time.Now()
						page()
						spent[i] += time.Since(start)
					}
				}
				b.ReportMetric(float64(spent[0])/float64(b.N), "ns/op")
				b.ReportMetric(float64(spent[0])/float64(spent[1]+spent[2]), "x_parts")
			})
		}
	}
}

// secondPage returns a function that asks browse for it.
func secondPage(b *testing.B, s storage.Storage, query string) func() {
	e := newEngine(b, s)
	values, _ := url.ParseQuery(query)
	req, err := runlist.ParseRequest(values)
	require.NoError(b, err)
	req.Tenant = "acme"
	first, err := e.List(b.Context(), req)
	require.NoError(b, err)
	handler, r := e.Browse(), httptest.NewRequest(http.MethodGet, "/?cursor="+first.NextCursor, nil)
	w := httptest.NewRecorder()
	handler.ServeHTTP(w, r)
	require.Equal(b, http.StatusOK, w.Code)
	return func() {
		w.Body.Reset()
		handler.ServeHTTP(w, r)
	}
}
