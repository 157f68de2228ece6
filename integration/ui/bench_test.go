package ui_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/ui"
	"github.com/listruns/listruns/storage"
)

// BenchmarkFirstScreen serves the page that a viewer sees first, as HTML, from a
// store of 10,000 runs and from one of 1,000,000 in turn. It reports the medians,
// and fails if the large store costs over three times as much.
func BenchmarkFirstScreen(b *testing.B) {
	for _, kind := range []struct {
		name string
		open func(testing.TB) backend
	}{{"memory", inMemory}, {"sqlite", bundled}, {"postgres", func(t testing.TB) backend { return bundledOn(t, dbtest.PostgresBackend) }}} {
		b.Run(kind.name, func(b *testing.B) {
			small, large := firstScreen(b, kind.open(b), 10_000), firstScreen(b, kind.open(b), 1_000_000)
			for b.Loop() {
				small.serve()
				large.serve()
			}
			ratio := median(large.whole) / median(small.whole)
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(median(small.whole), "ms/10k")
			b.ReportMetric(median(large.whole), "ms/1M")
			b.ReportMetric(median(small.engine), "engine-ms/10k")
			b.ReportMetric(median(large.engine), "engine-ms/1M")
			b.ReportMetric(ratio, "ratio")
			require.LessOrEqual(b, ratio, 3.0)
		})
	}
}

func median(times []time.Duration) (ms float64) {
	slices.Sort(times)
	return times[len(times)/2].Seconds() * 1000
}

// A screen is a page to serve, and the times that it has taken.
type screen struct {
	serve         func()
	whole, engine []time.Duration // the engine's are part of the whole
}

// firstScreen gives one tenant so many runs over the last 90 days.
func firstScreen(b *testing.B, store backend, count int) *screen {
	var batch []storage.Run
	for n := range count {
		run := dataset.Run(n, 600)
		run.ID.Tenant, run.CreatedAt = "acme", began.Add(-90*24*time.Hour/time.Duration(count)*time.Duration(count-n))
		run.StartedAt, run.CompletedAt = run.CreatedAt, time.Time{}
		run.Labels = filter.Labels{"branch": {fmt.Sprint("branch-", n%7)}}
		if run.Status.Finished() {
			run.CompletedAt = run.CreatedAt.Add(time.Minute)
		}
		if run.Status == filter.Failed {
			run = failed(run, "the step took longer than its limit")
		}
		if batch = append(batch, run); len(batch) == 5000 {
			require.NoError(b, store.put(b.Context(), batch...))
			batch = batch[:0]
		}
	}
	s := new(screen)
	engine, err := runlist.New(store.Storage, runlist.Config{
		Keys:         newKeys(b),
		Authenticate: func(*http.Request) (runlist.Caller, error) { return ann, nil },
		Observe:      func(_ context.Context, ev runlist.Event) { s.engine[len(s.engine)-1] += ev.Duration },
	})
	require.NoError(b, err)
	page := ui.New(engine, ui.Config{})
	request := httptest.NewRequest(http.MethodGet, "/", nil)
	request.Header.Set("Cookie", "listruns_zone=Europe/Berlin")
	exact := `All <span class="count">` + map[int]string{10_000: "10,000", 1_000_000: "1,000,000"}[count] + "<"
	s.serve = func() {
		s.engine = append(s.engine, 0)
		w, start := httptest.NewRecorder(), time.Now()
		page.ServeHTTP(w, request)
		s.whole = append(s.whole, time.Since(start))
		if html := w.Body.String(); !strings.Contains(html, exact) || strings.Count(html, "<tr data-run") != 50 || !strings.Contains(html, `class="bars"`) {
			b.Fatalf("the screen of %d runs lacks its exact count, its rows or its chart", count)
		}
	}
	return s
}
