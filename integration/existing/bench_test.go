package existing

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// createPayloads returns the skewed jobs, each with 500 bytes of JSON.
func (h *host) createPayloads(t testing.TB, rows int) sqlstore.Table {
	table := h.createJobs(t)
	h.loadSkewed(t, 0, rows)
	h.exec(t, "UPDATE jobs SET state = 'done' WHERE state = 'unmapped'")
	h.exec(t, "UPDATE jobs SET note = ?", `{"first":0`+strings.Repeat(`,"some key":"and a value for it"`, 15)+"}")
	table.Columns = sqlstore.Columns{"note": func(r *storage.Run, v *sqlstore.Value) { r.Inputs = v.Bytes() }}
	return table
}

// pager returns a function that serves GET /runs to the whale.
func pager(t testing.TB, store storage.Storage, query string) func() {
	l, r := newList(t, store), httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/runs?"+query, nil)
	r.Header.Set("Authorization", "Bearer whale")
	w := httptest.NewRecorder()
	return func() {
		w.Body.Reset()
		if l.ServeHTTP(w, r); w.Code != http.StatusOK {
			require.Fail(t, w.Body.String())
		}
	}
}

func BenchmarkPage(b *testing.B) {
	for _, backend := range backends() {
		b.Run(backend.Name, func(b *testing.B) {
			h := newHost(b, backend)
			table := h.createPayloads(b, 20_000)
			plain := h.open(b, table)
			table.Where = "repo IS NULL"
			for _, c := range []struct {
				store *sqlstore.TableStore
				name  string
				query string
			}{
				{plain, "all", ""}, {h.open(b, table), "where", ""}, {plain, "both", "&workflowId=common&status=completed"},
				{plain, "two_values", "&status=pending"}, {plain, "other_status", "&status=running"},
			} {
				for _, limit := range []int{1, 100} {
					b.Run(fmt.Sprint(c.name, "/", limit), func(b *testing.B) {
						serve := pager(b, c.store, fmt.Sprint("limit=", limit, c.query))
						b.ReportAllocs()
						for b.Loop() {
							serve()
						}
					})
				}
			}
		})
	}
}

// BenchmarkCounts times a summary beside the two statements that a host would write for it.
func BenchmarkCounts(b *testing.B) {
	const rows, day = 100_000, 24 * 60 * 60
	for _, backend := range backends() {
		b.Run(backend.Name, func(b *testing.B) {
			h := newHost(b, backend)
			table := h.createMany(b, rows)
			h.exec(b, "UPDATE jobs SET created = id * ?", 90*day/rows)
			table.Indexes = sqlstore.AllIndexes
			l := newList(b, h.open(b, table))
			h.exec(b, "CREATE INDEX chart ON jobs (org, created, state)")
			h.exec(b, h.pick("ANALYZE", "VACUUM ANALYZE jobs", "ANALYZE TABLE jobs"))
			req := runlist.SummaryRequest{
				By: []string{"status", "workflow"}, Bucket: runlist.Day, Span: filter.Range{Since: time.Unix(60*day, 0), Until: time.Unix(90*day, 0)},
			}
			var ours, theirs time.Duration
			for b.Loop() {
				began := time.Now()
				l.summary(b, req)
				ours += time.Since(began)
				began = time.Now()
				h.exec(b, "SELECT kind, state, count(*) FROM jobs WHERE org = 'acme' GROUP BY 1, 2")
				h.exec(b, fmt.Sprintf("SELECT created - created %% %d, state, count(*) FROM jobs WHERE org = 'acme' AND created >= %d GROUP BY 1, 2", day, 60*day))
				theirs += time.Since(began)
			}
			b.ReportMetric(float64(theirs)/float64(ours), "times-faster")
		})
	}
}
