package runlist_test

import (
	"context"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// labelled returns the letters, with labels, finish times, an error and a child.
func labelled() []storage.Run {
	runs := letters()
	runs[0].Tags, runs[0].CompletedAt = []string{"eu", "night"}, epoch.Add(time.Hour)
	runs[1].Error, runs[1].CompletedAt = &storage.RunError{Code: "timeout", Message: "Нет ответа"}, epoch.Add(time.Minute)
	runs[2].Labels, runs[2].ParentRunID = filter.Labels{"branch": {"a:b,c"}}, runs[0].ID
	runs[3].Tags, runs[3].Labels = []string{"us"}, filter.Labels{"branch": {"main"}}
	return runs
}

// bothWays tests a bundled store, and the same runs in a store that declares nothing.
func bothWays(t *testing.T, config runlist.Config, runs []storage.Run, test func(*testing.T, *host)) {
	store := stored(t, runs...)
	t.Run("declared", func(t *testing.T) { test(t, newHost(t, store, config)) })
	t.Run("one method", func(t *testing.T) { test(t, newHost(t, rewritten(store, func(*storage.Run) {}), config)) })
}

func TestFilters(t *testing.T) {
	bothWays(t, runlist.Config{}, labelled(), func(t *testing.T, h *host) {
		for query, want := range map[string]string{
			"label=tag:eu&label=tag:us":           "da",
			"label=tag&label=branch":              "d",
			"label=branch:a:b,c":                  "c",
			"label=!branch&label=branch:main":     "fedba",
			"label=parent:" + idPrefix + "a":      "c",
			"label=parent:acme/" + idPrefix + "a": "c",
			"label=error:timeout":                 "b",
			"q=" + url.QueryEscape("нЕт о"):       "b",
			"q=legacy":                            "",
			"q=acme/" + idPrefix + "e":            "e",
			"q=globex/" + idPrefix + "e":          "",
			"q=" + idPrefix + "E":                 "e",
			"finishedSince=2026-01-01T00:30:00Z":  "a",
			"finishedUntil=2027-01-01":            "ba",
		} {
			assert.Equal(t, want, h.walk("limit=1&"+query), query)
			assert.Equal(t, len(want), *h.browse("count=true&" + query).Total, query)
			assert.Equal(t, len(want), h.summary(query).Total, query)
		}
		assert.Contains(t, h.browse("").Body.String(), `"labels":{"branch":["main"]}`)
		assert.NotContains(t, h.browse("fields=tags").Body.String()+h.get("").Body.String(), "labels")

		got, err := h.Get(t.Context(), run("d", 0).ID)
		require.NoError(t, err)
		assert.Equal(t, filter.Labels{"branch": {"main"}}, got.Labels)
		_, err = h.Get(t.Context(), tenant.RunID{Tenant: "globex", Opaque: got.ID.Opaque})
		assert.ErrorIs(t, err, storage.ErrNotFound)
	})
}

func TestAWholeIDIsOneLookUp(t *testing.T) {
	store, calls := stored(t, labelled()...), 0
	h := newHost(t, described{storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		calls++
		return store.ListRuns(ctx, q, page)
	}), store.Features()}, runlist.Config{})
	assert.Equal(t, "a", h.browse("q="+idPrefix+"a").names(), "not its child, whose parent label has the same text")
	assert.Equal(t, 1, calls)
	assert.Equal(t, 1, h.summary("q="+idPrefix+"a").Total)
	assert.Empty(t, h.browse("status=paused&q="+idPrefix+"a").Runs)
}

func TestAddingAFilterToAWholeIDAddsNoRun(t *testing.T) {
	runs := labelled() // a is the parent of c
	runs[0].Status, runs[0].CompletedAt = filter.Running, time.Time{}
	runs[2].Status, runs[2].CompletedAt = filter.Failed, epoch.Add(time.Hour)
	h := newHost(t, stored(t, runs...), runlist.Config{})
	search := "q=" + idPrefix + "a"
	for more, want := range map[string]string{
		"": "a", "&status=running": "a", "&label=tag": "a",
		"&status=failed": "", "&label=branch": "", "&label=parent": "", "&since=2026-01-01T00:00:02Z": "", "&finishedSince=2026-01-01": "",
	} {
		a := h.browse("count=true&" + search + more)
		assert.Equal(t, []any{want, len(want), ""}, []any{a.names(), *a.Total, a.NextCursor}, more)
		assert.Equal(t, len(want), h.summary(search+more).Total, more)
	}
	assert.Empty(t, h.walk(search+"&sort=finished"))
	page, err := h.List(t.Context(), runlist.Request{Tenant: "acme", Terms: filter.Terms{filter.Text(idPrefix + "a"), filter.ID(idPrefix + "c")}})
	require.NoError(t, err)
	assert.Empty(t, page.Runs)

	h = newHost(t, stored(t, runs[1:]...), runlist.Config{})
	assert.Equal(t, []string{"c", "c"}, []string{h.walk(search), h.walk(search + "&status=failed")}, "an id of no run is text")
}

// The store compares its own bytes, as a database does.
func TestTextThatIsNotUTF8IsFoundAsItIsShown(t *testing.T) {
	runs := letters()[:3]
	for i, city := range []string{"Z\xfcrich", "Z\xfc\xfdrich", "Zurich"} {
		runs[i].Labels, runs[i].WorkflowID, runs[i].WorkflowName = filter.Labels{"city": {city}}, fmt.Sprint("w", i), city
	}
	h := newHost(t, described{storeFunc(func(_ context.Context, q storage.Query, page storage.Page) error {
		for _, r := range slices.Backward(runs) {
			raw := filter.Facts{WorkflowID: r.WorkflowID, WorkflowName: r.WorkflowName, Status: r.Status, Labels: []filter.Pair{{Name: "city", Value: r.WorkflowName}}}
			text, _ := filter.Find[filter.Text](q.Terms)
			if !q.Terms.Match(&raw) || !strings.Contains(r.WorkflowName, string(text)) {
				continue
			}
			if tally := storage.TallyOf(page); tally != nil {
				tally.AddRun(&raw)
			} else {
				page.Add(&r)
			}
		}
		return nil
	}), storage.Features{Terms: filter.ByLabel | filter.ByText | filter.ByWorkflows, Tallies: true}}, runlist.Config{})

	shown := h.browse("").Runs[2].Labels["city"][0]
	assert.Equal(t, "Z\uFFFDrich", shown)
	for _, query := range []string{"label=city:", "workflowName=", "q="} {
		assert.Equal(t, "ba", h.walk(query+url.QueryEscape(shown)), query)
		assert.Equal(t, 2, h.summary(query+url.QueryEscape(shown)).Total, query)
	}
	s, err := h.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", By: []string{"label:city", "workflow"}})
	require.NoError(t, err)
	assert.Equal(t, []runlist.Count{{Value: shown, Count: 2}, {Value: "Zurich", Count: 1}}, s.By["label:city"])
	assert.Equal(t, shown, s.By["workflow"][0].Name)
}

func TestSkip(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	a := h.browse("skip=3&limit=2")
	assert.Equal(t, "cb", a.names())
	assert.Equal(t, "a", h.browse("cursor="+a.NextCursor).names())
	assert.Equal(t, "ed", h.browse("limit=2&cursor="+a.PrevCursor).names())
	a = h.browse("skip=10000")
	assert.Equal(t, []string{"", ""}, []string{a.names(), a.NextCursor})
	assert.Equal(t, "ba", h.browse("limit=2&cursor="+a.PrevCursor).names())

	h = newHost(t, described{stored(t, letters()...), storage.Features{}}, runlist.Config{Budget: 1})
	a = h.browse("label=!tag&status=failed,paused&skip=2")
	require.NotNil(t, a.SearchedTo)
	assert.Equal(t, "b", h.walkOn("", a), "a skip that runs out of time goes on")
}

func TestNothingTellsOfADroppedMember(t *testing.T) {
	drop := storage.MemberError | storage.MemberTags | storage.MemberCompletedAt
	bothWays(t, runlist.Config{Drop: drop}, labelled(), func(t *testing.T, h *host) {
		for _, q := range []string{"timeout", "night", url.QueryEscape("Нет")} {
			assert.Empty(t, h.walk("q="+q))
			assert.Zero(t, h.summary("q="+q).Total)
		}
		assert.Equal(t, "d", h.walk("q=MAIN"))
		for _, query := range []string{"label=error", "label=!tag", "sort=finished", "finishedSince=2026-01-01"} {
			field, _, _ := strings.Cut(query, "=")
			requireInvalid(t, h.browse(query), field, "does not support")
		}
		requireInvalid(t, h.send(h.Summary(), request("by=label:tag")), "by", "does not support")
	})
	table := described{stored(t), storage.Features{Labels: []string{"queue", "error"}}}
	requireInvalid(t, newHost(t, table, runlist.Config{Drop: drop}).browse("label=qeue"), "label", "it has parent, queue, subject, workspace")
	assert.NotContains(t, newHost(t, table, runlist.Config{Drop: storage.MemberLabels}).browse("label=qeue").Message, "queue")
}

func TestEveryFilterThatIsAcceptedGivesACursorThatIs(t *testing.T) {
	h := newHost(t, rewritten(stored(t, letters()...), func(r *storage.Run) { r.TieKey = strings.Repeat("!", storage.MaxTieKeyLen) }), runlist.Config{})
	query, accepted := "limit=1&label=!x", 0
	for ; ; accepted++ {
		query += fmt.Sprintf("&label=x:%d%s", accepted, url.QueryEscape(strings.Repeat("🚀", 20)))
		padded := query + "&fields=" + strings.Repeat("+", 8<<10-len(query+"&fields="))
		a := h.browse(padded)
		if a.Code != 200 {
			requireInvalid(t, a, "label", "too long")
			break
		}
		require.Equal(t, 200, h.browse(padded+"&cursor="+a.NextCursor).Code)
	}
	assert.Greater(t, accepted, 10)

	query = "status=failed"
	for i := range 31 {
		query += fmt.Sprint("&workflowId=w", i)
	}
	assert.Equal(t, 200, h.browse(query+"&workflowId=w0").Code)
	requireInvalid(t, h.browse(query+"&label=x"), "label", "at most 32")
}

func TestACursorTakesSomeOfItsOwnFilters(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	cursor := "cursor=" + h.browse("limit=1&label=!a&label=!b&label=b:1&q=Build&workflowId=x&workflowName=build").NextCursor
	for _, same := range []string{"label=!a", "label=b:1&label=!b", "q=BUILD", "q=", "workflowName=build", "sort=created"} {
		assert.Equal(t, "cba", h.browse(cursor+"&"+same).names(), same)
	}
	for _, other := range []string{"label=!b", "label=!c", "q=b", "workflowId=build", "sort=finished", "finishedUntil=2030-01-01"} {
		name, _, _ := strings.Cut(other, "=")
		requireInvalid(t, h.browse(cursor+"&"+other), "cursor", "different "+name)
	}
}

func TestQueryIsTheInverseOfParse(t *testing.T) {
	for _, query := range []string{
		"", "fields=runId&skip=3", "count=true&cursor=x&fields=error%2Clabels&limit=7&order=oldest&sort=finished",
		"finishedUntil=2026-01-01T00%3A00%3A00.5Z&label=a%3Ab&label=%21a&label=c&q=x&since=2026-01-01T00%3A00%3A00Z&status=paused%2Cfailed&workflowId=a&workflowName=b%2Cc",
	} {
		values, err := url.ParseQuery(query)
		require.NoError(t, err)
		req, err := runlist.ParseRequest(values)
		require.NoError(t, err)
		assert.Equal(t, query, req.Query().Encode())
	}
}

func TestASparseSearchEndsWithinItsBudget(t *testing.T) {
	var runs []storage.Run
	for i := range 5000 {
		runs = append(runs, run(fmt.Sprint(i), float64(i)))
	}
	runs[0].Tags = []string{"rare"}
	store := stored(t, runs...)
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, rewritten(store, func(*storage.Run) { time.Sleep(time.Millisecond) }), runlist.Config{})
		a := h.browse("label=tag:rare&count=true")
		assert.Equal(t, []any{"", epoch.Add(4000 * time.Second), true}, []any{a.names(), *a.SearchedTo, *a.TotalCapped})
		assert.InDelta(t, time.Second, h.lastEvent().Duration, float64(5*time.Millisecond))
		assert.Equal(t, "0", h.walkOn("", a))

		s := h.summary("by=workflow")
		assert.Equal(t, []any{false, 1000, 1000}, []any{s.Exact, s.Total, s.By["workflow"][0].Count})
	})
}

func TestSearchedToNeverComesFromAHiddenRow(t *testing.T) {
	visible, secret := run("v", 9), run("s", 5)
	h := newHost(t, storeFunc(func(_ context.Context, q storage.Query, page storage.Page) error {
		switch {
		case q.After == nil:
			page.Add(&visible)
			assert.False(t, storage.Reach(page, secret.Position(), true))
		case *q.After == secret.Position():
			assert.False(t, storage.Reach(page, storage.Position{CreatedAt: epoch}, true))
		}
		return nil
	}), runlist.Config{Budget: 1})
	first := h.browse("")
	second := h.browse("cursor=" + first.NextCursor)
	assert.Equal(t, []time.Time{visible.CreatedAt, visible.CreatedAt}, []time.Time{*first.SearchedTo, *second.SearchedTo})
	assert.Empty(t, h.browse("cursor="+second.NextCursor).NextCursor)
}

func TestOnlyWhatIsWantedIsLoaded(t *testing.T) {
	var runs []storage.Run
	for i := range 300 {
		runs = append(runs, with(run(fmt.Sprint(i), float64(i)), func(r *storage.Run) { r.Inputs = []byte(`{}`) }))
	}
	for _, i := range []int{7, 100, 101, 250} {
		runs[i].Tags = []string{"rare"}
	}
	store, loaded := stored(t, runs...), 0
	h := newHost(t, described{storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		return rewritten(store, func(r *storage.Run) {
			if q.Drop&storage.MemberInputs != 0 {
				r.Inputs = nil
			} else {
				loaded++
			}
		})(ctx, q, page)
	}), storage.Features{ObeysDrop: true}}, runlist.Config{})
	for query, want := range map[string][2]int{
		"q=rare": {4, 4}, "q=rare&limit=2": {2, 3}, "q=rare&skip=3&count=true": {1, 1}, "skip=298": {2, 2}, "fields=error&count=true": {0, 0},
	} {
		loaded = 0
		assert.Equal(t, want, [2]int{strings.Count(h.browse(query).Body.String(), `"inputs":{}`), loaded}, query)
	}
	assert.Equal(t, "2501011007", h.walk("q=rare&limit=2"))
}

func TestTheGoAPIKeepsATieKey(t *testing.T) {
	h := newHost(t, typed(with(run("a", 1), func(r *storage.Run) { r.TieKey = "2" }), run("b", 1)), runlist.Config{})
	page, err := h.List(t.Context(), runlist.Request{Tenant: "acme"})
	require.NoError(t, err)
	assert.Equal(t, []string{"2", idPrefix + "b"}, []string{page.Runs[0].Position().TieKey, page.Runs[1].Position().TieKey})
}
