package runlist_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A discard is a response writer that allocates nothing itself.
type discard struct {
	header http.Header
	status int
}

func (d *discard) Header() http.Header         { return d.header }
func (d *discard) WriteHeader(status int)      { d.status = status }
func (d *discard) Write(b []byte) (int, error) { return len(b), nil }

// BenchmarkPage times the engine's own part of a page of 100 runs of about 600 bytes.
func BenchmarkPage(b *testing.B) {
	var runs []storage.Run
	for i := range 101 {
		runs = append(runs, with(run(fmt.Sprint(i), -1.001*float64(i)), func(r *storage.Run) {
			r.StartedAt, r.CompletedAt, r.Tags = r.CreatedAt, r.CreatedAt, []string{"nightly", "eu"}
			r.Inputs = []byte(`{"region":"eu","retries":3,"note":"` + strings.Repeat("x", 170) + `"}`)
		}))
	}
	engine := func(store storage.Storage) *runlist.Engine {
		e, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: byToken})
		require.NoError(b, err)
		return e
	}
	bundled := engine(stored(b, runs...))
	for _, c := range []struct {
		name, query string
		handler     http.Handler
	}{
		{"list", "limit=100", bundled}, {"one", "limit=1", bundled}, {"browse", "limit=100", bundled.Browse()},
		{"typed", "limit=100", engine(typed(runs...))},
	} {
		b.Run(c.name, func(b *testing.B) {
			w, r := &discard{header: http.Header{}}, request(c.query)
			for b.Loop() {
				c.handler.ServeHTTP(w, r)
			}
			require.Equal(b, http.StatusOK, w.status)
		})
	}
	b.Run("go", func(b *testing.B) {
		for b.Loop() {
			if _, err := bundled.List(b.Context(), runlist.Request{Tenant: "acme", Limit: 100}); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// BenchmarkScan times the requests that read 10,000 runs of a store without features.
func BenchmarkScan(b *testing.B) {
	runs := make([]storage.Run, 10_000)
	for i := range runs {
		runs[i] = with(run(fmt.Sprint(i), -float64(i)), func(r *storage.Run) {
			r.Tags, r.Labels = []string{"nightly"}, filter.Labels{"branch": {"main"}}
			r.Inputs = []byte(`{"note":"` + strings.Repeat("x", 2000) + `"}`)
			r.CompletedAt = r.CreatedAt.Add(time.Duration(i*7919%len(runs)) * time.Second)
		})
	}
	encoded := stored(b, runs...)
	typed := storeFunc(func(_ context.Context, q storage.Query, page storage.Page) error {
		from := 0
		if q.After != nil {
			from = 1 + int(epoch.Sub(q.After.CreatedAt).Seconds())
		}
		for i := from; i < min(from+q.Limit, len(runs)) && page.Add(&runs[i]); {
			i++
		}
		return nil
	})
	for name, store := range map[string]storage.Storage{"encoded": storeFunc(encoded.ListRuns), "typed": typed} {
		e, err := runlist.New(store, runlist.Config{Keys: keys, Authenticate: byToken})
		require.NoError(b, err)
		for query, handler := range map[string]http.Handler{
			"label=branch:none": e.Browse(), "count=true": e.Browse(), "by=status": e.Summary(),
			"filter=branch:none*+OR+-tag:*": e.Browse(), "filter=inputs.note:none": e.Browse(), "sort=duration": e.Browse(), "skip=9950": e.Browse(),
		} {
			b.Run(name+"/"+query, func(b *testing.B) {
				w, r := &discard{header: http.Header{}}, request(query)
				for b.Loop() {
					handler.ServeHTTP(w, r)
				}
				require.Equal(b, http.StatusOK, w.status)
			})
		}
	}
}
