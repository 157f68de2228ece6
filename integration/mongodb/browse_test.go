package mongodb_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.mongodb.org/mongo-driver/v2/bson"
	"go.mongodb.org/mongo-driver/v2/mongo/options"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

// labelled returns runs a minute apart, most with labels and a finish time.
func labelled(n int) []storage.Run {
	runs := newRuns("acme", n)
	for i := range runs {
		r := &runs[i]
		r.CreatedAt = epoch.Add(time.Duration(i) * time.Minute)
		if r.Status.Finished() {
			r.CompletedAt = r.CreatedAt.Add(time.Duration(i%97) * time.Minute)
		}
		if i%7 > 0 {
			r.Labels, r.Tags = filter.Labels{"env": {fmt.Sprint("$e:", i%4), "日本"}, "e.v": {"x"}}, []string{fmt.Sprint("t", i%11)}
		}
		if i < 3 {
			r.Labels = filter.Labels{"old": {"yes"}}
		}
	}
	return runs
}

// There are more runs than one step of a search or of a count covers.
func TestBrowseAndSummaryAgreeWithMemory(t *testing.T) {
	f, model, runs := newFixture(t), memory.New(), labelled(5_200)
	require.NoError(t, f.Insert(t.Context(), runs...))
	require.NoError(t, model.Put(t.Context(), runs...))
	patient := runlist.Config{Budget: time.Minute}
	got, want := apitest.Engine(t, f.Store, patient), apitest.Engine(t, model, patient)
	hurried := apitest.Engine(t, f.Store, runlist.Config{Budget: time.Nanosecond})

	for _, query := range []string{
		"", "label=env:$e:1&label=env:日本&status=failed", "label=!env&label=env:$e:2&workflowId=w1", "label=tag:t3&label=env",
		"finishedSince=2026-01-02&finishedUntil=2026-01-03", "label=old&status=failed,running", "q=0000000000000042",
	} {
		values, err := url.ParseQuery(query)
		require.NoError(t, err)
		req, err := runlist.ParseRequest(values)
		require.NoError(t, err)
		req.Tenant = "acme"
		for _, req.Sort = range []runlist.Sort{runlist.ByCreation, runlist.ByFinish} {
			assert.True(t, assert.ObjectsAreEqual(apitest.All(t, want, req), apitest.All(t, got, req)), "%s by %s", query, req.Sort)
		}
		query += "&by=status,workflow,label:env,label:tag&bucket=hour&zone=Asia/Kolkata&since=2026-01-01T00:07:00Z&until=2026-02-01"
		assert.JSONEq(t, apitest.Get(t, want.Summary(), "acme", query).Body.String(), apitest.Get(t, got.Summary(), "acme", query).Body.String(), query)
	}

	summary, err := hurried.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme"})
	require.NoError(t, err)
	assert.Equal(t, runlist.Summary{Total: 5_000}, summary)
	sparse := runlist.Request{Tenant: "acme", Sort: runlist.ByFinish, Terms: filter.Terms{filter.Label{Name: "old", Any: true}}}
	page, err := hurried.List(t.Context(), sparse)
	require.NoError(t, err)
	assert.True(t, page.Short && page.NextCursor != "")
}

func TestALabelAndTheFinishSortReadOnlyTheirPage(t *testing.T) {
	f := newFixture(t)
	require.NoError(t, f.Insert(t.Context(), labelled(500)...))
	for _, q := range []storage.Query{
		{ByFinish: true}, {Terms: filter.Terms{filter.Label{Name: "old", Any: true}}},
		{Terms: filter.Terms{filter.Label{Name: "tag", Values: []string{"t1", "t2"}}}},
	} {
		q.Tenant, q.Limit = "acme", 3
		got := f.explainer(t)(t, q)
		assert.NotContains(t, got.Router.Shards[0].Plan.names(), "SORT")
		assert.Equal(t, []int{3, 3}, []int{got.Returned, got.Docs})
	}
}

func TestSetupUpgradesDocumentsWithoutLabels(t *testing.T) {
	f, runs := newFixture(t), labelled(10)
	require.NoError(t, f.Insert(t.Context(), runs...))
	engine := apitest.Engine(t, f.Store, runlist.Config{})
	req := runlist.Request{Tenant: "acme", Sort: runlist.ByFinish, Terms: filter.Terms{filter.Label{Name: "tag", Any: true}}}
	want := apitest.All(t, engine, req)
	require.NotEmpty(t, want)

	docs, strip := f.client.Database(database).Collection(f.collection), bson.M{"$unset": bson.M{"labels": 1, "finished": 1}}
	_, err := docs.UpdateMany(t.Context(), bson.M{}, strip)
	require.ErrorContains(t, err, "validation", "no process can write such documents now")
	_, err = docs.UpdateMany(t.Context(), bson.M{}, strip, options.UpdateMany().SetBypassDocumentValidation(true))
	require.NoError(t, err)
	require.NoError(t, f.Setup(t.Context()))
	assert.Equal(t, want, apitest.All(t, engine, req))
}
