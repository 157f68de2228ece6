package runlist_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

func TestSummary(t *testing.T) {
	bothWays(t, runlist.Config{}, labelled(), func(t *testing.T, h *host) {
		for query, want := range map[string]string{
			"": `{"total":6,"exact":true}`,
			"by=workflow,label:tag&by=label:none&by=workflow&status=completed": `{"total":3,"exact":true,"by":{"label:none":[],
				"workflow":[{"value":"build","count":2},{"value":"deploy","count":1}],
				"label:tag":[{"value":"eu","count":1},{"value":"night","count":1}]}}`,
			"by=status&bucket=hour&zone=Asia/Kolkata&since=2026-01-01T00:00:02Z&until=2026-01-01T01:00:00Z": `{"total":5,"exact":true,
				"by":{"status":[{"value":"failed","count":3},{"value":"completed","count":2}]},
				"buckets":[{"start":"2025-12-31T23:30:00Z","counts":{"completed":2,"failed":3}},{"start":"2026-01-01T00:30:00Z","counts":{}}]}`,
			"bucket=day&since=9000-01-01": `{"total":0,"exact":true,"buckets":[]}`,
		} {
			w := httptest.NewRecorder()
			h.Summary().ServeHTTP(w, request(query))
			assert.JSONEq(t, want, w.Body.String(), query)
		}
	})
	h := newHost(t, untouched(t), runlist.Config{})
	for query, want := range map[string][2]string{
		"limit=1":    {"limit", "not one of"},
		"by=tag":     {"by", "not status, workflow, cause or label:NAME"},
		"by=label:":  {"by", "label name"},
		"bucket=day": {"bucket", "needs since"},
		"by=label:1,label:2,label:3,label:4,label:5,label:6,label:7,status,workflow": {"by", "more than 8"},
		"bucket=week":                    {"bucket", "minute, hour or day"},
		"bucket=minute&since=2020-01-01": {"bucket", "more than 1500"},
		"zone=Local":                     {"zone", "IANA"},
		"zone=../etc/passwd":             {"zone", "IANA"},
		"bucket=day&zone=Asia/Tokyo&since=0000-01-01&until=0000-01-03": {"bucket", "0000 to 9999"},
	} {
		requireInvalid(t, h.send(h.Summary(), request(query)), want[0], want[1])
	}
	assert.Equal(t, 401, h.send(h.Summary(), request("", "Authorization", "")).Code)
}

func TestCountsByCause(t *testing.T) {
	runs := []storage.Run{run("no-error", 0)}
	for i, message := range []string{
		"order 7 timed out after 30s", "order 8 timed out after 30s", "order 7 timed out after 30s",
		"Traceback (most recent call last):\n  File \"a.py\"\nKeyError: 'заказ'", "try 1", "try 2", " ",
	} {
		runs = append(runs, with(run(fmt.Sprint(i), float64(i)), func(r *storage.Run) { r.Error = &storage.RunError{Code: "x", Message: message} }))
	}
	bothWays(t, runlist.Config{}, runs, func(t *testing.T, h *host) {
		s := h.summary("by=cause")
		assert.Equal(t, len(runs), s.Total)
		assert.Equal(t, []runlist.Count{
			{Value: "order # timed out after #", Name: "order # timed out after 30s", Count: 3},
			{Value: "try #", Count: 2},
			{Value: "KeyError: 'заказ'", Count: 1},
		}, s.By["cause"])
		for _, c := range s.By["cause"] {
			query := url.Values{"filter": {filter.Is(filter.FieldCause, c.Value).String()}}
			assert.Equal(t, c.Count, h.summary(query.Encode()).Total, c.Value)
		}
	})
	for _, config := range []runlist.Config{{Drop: storage.MemberError}, {DisableFilters: filter.ByText}} {
		h := newHost(t, untouched(t), config)
		requireInvalid(t, h.send(h.Summary(), request("by=cause")), "by", "counting by cause")
	}
}

func TestBucketsFollowTheClock(t *testing.T) {
	h := newHost(t, stored(t), runlist.Config{})
	for query, want := range map[string]string{
		"bucket=day&zone=Europe/Berlin&since=2026-03-28&until=2026-03-30":                            "[24h0m0s 23h0m0s]",
		"bucket=day&zone=Europe/Berlin&since=2026-10-25T12:00:00Z&until=2026-10-27":                  "[25h0m0s 24h0m0s]",
		"bucket=day&zone=America/Havana&since=2026-03-07T12:00:00Z&until=2026-03-10":                 "[24h0m0s 23h0m0s]", // no midnight
		"bucket=day&zone=America/Havana&since=2026-11-01T12:00:00Z&until=2026-11-04":                 "[25h0m0s 24h0m0s]", // two
		"bucket=day&zone=Pacific/Apia&since=2011-12-29T12:00:00Z&until=2012-01-01":                   "[24h0m0s 24h0m0s]", // no 30th
		"bucket=hour&zone=Europe/Berlin&since=2026-10-25&until=2026-10-25T03:00:00Z":                 "[1h0m0s 1h0m0s]",
		"bucket=hour&zone=Australia/Lord_Howe&since=2026-10-03T15:00:00Z&until=2026-10-03T17:00:00Z": "[1h0m0s 30m0s]",
		"bucket=day&zone=Europe/Berlin&since=2040-12-30&until=2041-01-01":                            "[24h0m0s 24h0m0s]",
	} {
		var lengths []time.Duration
		buckets := h.summary(query).Buckets
		for i := range buckets[1:] {
			lengths = append(lengths, buckets[i+1].Start.Sub(buckets[i].Start))
		}
		assert.Equal(t, want, fmt.Sprint(lengths), query)
	}
	assert.Len(t, h.summary("bucket=minute&since=2026-01-01&until=2026-01-02T01:00:00Z").Buckets, 1500)
}

func TestAGroupHoldsItsFirstValues(t *testing.T) {
	var runs []storage.Run
	for i := range 202 {
		runs = append(runs, with(run(fmt.Sprint(i), 0), func(r *storage.Run) { r.WorkflowID = fmt.Sprintf("w%03d", min(i, 200)) }))
	}
	h := newHost(t, rewritten(stored(t, runs...), func(r *storage.Run) { r.WorkflowName = "Имя " + r.WorkflowID }), runlist.Config{})
	s := h.summary("by=workflow,status")
	assert.Equal(t, []any{200, []string{"workflow"}}, []any{len(s.By["workflow"]), s.More})
	assert.Equal(t, []runlist.Count{{Value: "w200", Name: "Имя w200", Count: 2}, {Value: "w000", Name: "Имя w000", Count: 1}}, s.By["workflow"][:2])
}

func TestBucketsCanCoverPartOfWhatIsCounted(t *testing.T) {
	bothWays(t, runlist.Config{}, append(letters(), run("z", -100)), func(t *testing.T, h *host) {
		s, err := h.Summarize(t.Context(), runlist.SummaryRequest{
			Tenant: "acme", Bucket: runlist.Minute, Span: filter.Range{Since: epoch, Until: epoch.Add(time.Minute)},
		})
		require.NoError(t, err)
		assert.Equal(t, runlist.Summary{Total: 7, Exact: true, Buckets: []runlist.BucketCounts{
			{Start: epoch, Counts: map[filter.Status]int{filter.Completed: 3, filter.Failed: 3}},
		}}, s)
	})
}

func TestBucketsCanBeJoined(t *testing.T) {
	bothWays(t, runlist.Config{}, letters(), func(t *testing.T, h *host) {
		s, err := h.Summarize(t.Context(), runlist.SummaryRequest{
			Tenant: "acme", Bucket: runlist.Minute, Stride: 3, Span: filter.Range{Since: epoch.Add(-4 * time.Minute), Until: epoch.Add(3 * time.Minute)},
		})
		require.NoError(t, err)
		assert.Equal(t, []runlist.BucketCounts{
			{Start: epoch.Add(-4 * time.Minute), Counts: map[filter.Status]int{}},
			{Start: epoch.Add(-time.Minute), Counts: map[filter.Status]int{filter.Completed: 3, filter.Failed: 3}},
			{Start: epoch.Add(2 * time.Minute), Counts: map[filter.Status]int{}},
		}, s.Buckets)
	})
}

func TestACountTellsOfSkippedRows(t *testing.T) {
	store := stored(t, letters()...)
	h := newHost(t, described{storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		page.Warn(fmt.Errorf(`%w: row "7" has no time`, storage.ErrSkipped))
		return store.ListRuns(ctx, q, page)
	}), store.Features()}, runlist.Config{})
	for query, want := range map[string]string{"": `{"total":6,"exact":true}`, "q=" + idPrefix: `{"total":6,"exact":true}`, "status=paused": `{"total":0,"exact":true}`} {
		w := httptest.NewRecorder()
		h.Summary().ServeHTTP(w, request(query))
		assert.JSONEq(t, want, w.Body.String(), query)
		assert.Equal(t, "1", w.Header().Get("Listruns-Skipped"), query)
		assert.Len(t, h.lastEvent().Warnings, 1, query)
	}
	a := h.browse("limit=2&count=true")
	assert.Equal(t, []any{6, false, "1"}, []any{*a.Total, *a.TotalCapped, a.Header().Get("Listruns-Skipped")})
}

func TestATotalReadsNoMoreThanItsCap(t *testing.T) {
	var runs []storage.Run
	for i := range 3000 {
		runs = append(runs, run(fmt.Sprint(i), float64(i)))
	}
	runs[7].Status = filter.Failed
	store := stored(t, runs...)
	var queries []storage.Query
	h := newHost(t, described{storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		assert.Nil(t, storage.TallyOf(page), "a tally has no cap")
		queries = append(queries, q)
		return store.ListRuns(ctx, q, page)
	}), store.Features()}, runlist.Config{})

	a := h.browse("count=true")
	assert.Equal(t, []any{1000, true}, []any{*a.Total, *a.TotalCapped})
	require.Len(t, queries, 2)
	assert.Equal(t, 1001, queries[1].Limit)
	assert.Equal(t, "workflowName", (storage.AllMembers &^ queries[1].Drop).String())

	a = h.browse("count=true&status=failed")
	assert.Equal(t, []any{1, false, 3}, []any{*a.Total, *a.TotalCapped, len(queries)}, "a first page that is the last has counted")
}

func TestAStoreCountsOnlyWhatItFilters(t *testing.T) {
	store := stored(t, labelled()...)
	counting := func(alsoLists bool) *host {
		return newHost(t, described{storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
			if tally := storage.TallyOf(page); tally != nil {
				if tally.AddStatus(filter.Failed, 1000); !alsoLists {
					return nil
				}
			}
			return rewritten(store, func(*storage.Run) {})(ctx, q, page)
		}), storage.Features{Tallies: true}}, runlist.Config{})
	}
	for query, want := range map[string]int{"status=failed": 1000, "label=tag": 2, "since=2026-01-01": 6, "by=label:tag": 6} {
		assert.Equal(t, want, counting(false).summary(query).Total, query)
	}
	assert.Equal(t, 6, counting(true).summary("").Total)
}
