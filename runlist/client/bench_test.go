package client_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime/metrics"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/client"
)

// BenchmarkWalk reads 1,000,000 runs in pages of 100 from a host on loopback
// whose pages are ready, so that the time is the reader's.
func BenchmarkWalk(b *testing.B) {
	const pages, perPage = 10_000, 100
	var runs []string
	for i := range perPage {
		runs = append(runs, fmt.Sprintf(`{"runId":"acme/01JNA7V3Q8R5T2W9X4Y6Z%05d","workflowId":"nightly-%d","status":"completed",`+
			`"owner":{"tenant":"acme","subject":{"issuer":"https://id.example","subjectId":"u%d","tenant":"acme","lane":"oidc","kind":"user"}},`+
			`"eventLogSchemaVersion":3,"startedAt":"2026-03-01T00:00:00.123Z","completedAt":"2026-03-01T00:01:07.456Z",`+
			`"tags":["eu","release"],"inputs":{"branch":"main","attempt":%d,"targets":["api","web"]}}`, i, i%7, i%13, i))
	}
	page := []byte(`{"runs":[` + strings.Join(runs, ",") + `],"nextCursor":"`)
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		end := `"}`
		if at, _ := strconv.Atoi(r.FormValue("cursor")); at+1 < pages {
			end = strconv.Itoa(at+1) + end
		}
		w.Header().Set("Content-Length", strconv.Itoa(len(page)+len(end)))
		fmt.Fprintf(w, "%s%s", page, end)
	}))
	defer host.Close()

	measure := func(name string, walk func(each func())) {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			live, peak := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, uint64(0)
			for b.Loop() {
				n := 0
				walk(func() {
					if n++; n%10_000 == 0 {
						metrics.Read(live)
						peak = max(peak, live[0].Value.Uint64())
					}
				})
				require.Equal(b, pages*perPage, n)
			}
			b.ReportMetric(float64(peak)/(1<<20), "live-MiB")
		})
	}
	measure("client", func(each func()) {
		for _, err := range newClient(b, client.Config{URL: host.URL}).All(b.Context(), runlist.Request{}) {
			check(err)
			each()
		}
	})
	measure("encoding-json", func(each func()) {
		for cursor := "0"; cursor != ""; {
			var page struct {
				Runs       []plainRun `json:"runs"`
				NextCursor string     `json:"nextCursor"`
			}
			resp, err := http.Get(host.URL + "/runs?limit=1000&cursor=" + cursor)
			check(err)
			check(json.NewDecoder(resp.Body).Decode(&page))
			resp.Body.Close()
			for range page.Runs {
				each()
			}
			cursor = page.NextCursor
		}
	})
}

// A plainRun is the struct that a caller would write for these runs.
type plainRun struct {
	RunID      string `json:"runId"`
	WorkflowID string `json:"workflowId"`
	Status     string `json:"status"`
	Owner      struct {
		Tenant  string `json:"tenant"`
		Subject struct {
			Issuer    string `json:"issuer"`
			SubjectID string `json:"subjectId"`
			Tenant    string `json:"tenant"`
			Lane      string `json:"lane"`
			Kind      string `json:"kind"`
		} `json:"subject"`
	} `json:"owner"`
	Version     int             `json:"eventLogSchemaVersion"`
	StartedAt   time.Time       `json:"startedAt"`
	CompletedAt time.Time       `json:"completedAt"`
	Tags        []string        `json:"tags"`
	Inputs      json.RawMessage `json:"inputs"`
}
