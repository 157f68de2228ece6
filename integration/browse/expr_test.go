package browse_test

import (
	"cmp"
	"hash/crc32"
	"maps"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestRandomExpressions(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject) {
		patient := apitest.Engine(t, s.store, runlist.Config{Budget: time.Minute})
		hurried := apitest.Engine(t, s.store, runlist.Config{Budget: time.Nanosecond, Timeout: time.Minute})
		tried, telling := 0, 0
		first := uint64(crc32.ChecksumIEEE([]byte(t.Name()))) // so that the stores together meet more filters
		for seed := range uint64(dbtest.Size(2, 100)) {
			w := newExprWorld(t, s, first+seed, 60)
			for i := range 60 {
				query, want := w.someList(patient.Offer())
				if len(want) == 0 || len(want) == len(w.runs) { // those show less, so there are fewer of them
					query, want = w.someList(patient.Offer())
				}
				w.checkCounts(patient, query, want)
				w.checkWalk(patient, query, w.sorted(query, want))
				if i%10 == 0 && query.Get("sort") != "duration" {
					w.checkWalk(hurried, query, w.sorted(query, want))
				}
				tried++
				if len(want) > 0 && len(want) < len(w.runs) {
					telling++
				}
			}
		}
		require.Greater(t, telling, tried/2, "too many filters select all runs or none")
	})
}

// A ranking of this many runs takes several rounds.
func TestALongRanking(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject) {
		w := newExprWorld(t, s, 1000, dbtest.Size(500, 3000))
		engine := apitest.Engine(t, s.store, runlist.Config{Budget: time.Minute})
		for _, order := range []runlist.Order{runlist.Newest, runlist.Oldest} {
			want := w.sorted(url.Values{"sort": {"duration"}, "order": {string(order)}}, w.runs)
			page, err := engine.List(t.Context(), runlist.Request{Tenant: w.tenant, Sort: runlist.ByDuration, Order: order, Skip: 5, Limit: 10})
			require.NoError(t, err)
			require.Equal(t, idsOf(want[5:15]), idsOf(page.Runs))
		}
	})
}

// someList returns a query with an expression, and the runs that its filter selects.
func (w *exprWorld) someList(offer runlist.Offer) (query url.Values, matches []storage.Run) {
	query, w.conditions = url.Values{}, nil
	if w.oneIn(5) {
		query = w.chooseFilter()
		if query.Has("q") { // whose model knows fewer labels
			query, w.conditions = url.Values{}, nil
		}
	}
	expr := w.someFilter()
	query.Set("filter", expr.text)
	switch {
	case w.oneIn(5):
		query.Set("sort", "duration")
	case w.oneIn(5) && offer.ByFinish:
		query.Set("sort", "finished")
	}
	if w.oneIn(3) && (offer.Oldest || query.Get("sort") == "duration") {
		query.Set("order", "oldest")
	}
	for _, s := range w.samples {
		fails := func(condition func(*storage.Run) bool) bool { return !condition(&s.Run) }
		if expr.holds(&s) && !slices.ContainsFunc(w.conditions, fails) {
			matches = append(matches, s.Run)
		}
	}
	return query, matches
}

// sorted returns those of runs that a query's sort lists, in its order.
func (w *exprWorld) sorted(query url.Values, runs []storage.Run) []storage.Run {
	key := func(r storage.Run) (time.Duration, bool) {
		switch query.Get("sort") {
		case "duration":
			return durationOf(&r)
		case "finished":
			return r.CompletedAt.Sub(epoch), !r.CompletedAt.IsZero()
		}
		return 0, true
	}
	runs = slices.DeleteFunc(slices.Clone(runs), func(r storage.Run) bool {
		_, listed := key(r)
		return !listed
	})
	slices.SortFunc(runs, func(a, b storage.Run) int {
		aKey, _ := key(a)
		bKey, _ := key(b)
		if query.Get("sort") == "finished" {
			a.CreatedAt = b.CreatedAt
		}
		return cmp.Or(cmp.Compare(aKey, bKey), a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(w.tieOf(a), w.tieOf(b)))
	})
	if query.Get("order") != "oldest" {
		slices.Reverse(runs)
	}
	return runs
}

// tieOf returns the key that orders the runs of one instant, which in a table is the stored id.
func (w *exprWorld) tieOf(r storage.Run) string {
	if _, isTable := w.store.(*sqlstore.TableStore); isTable {
		return storedID(r.ID)
	}
	return r.ID.Opaque
}

func idsOf(runs []storage.Run) []string {
	ids := []string{}
	for _, r := range runs {
		ids = append(ids, r.ID.Opaque)
	}
	return ids
}

// checkWalk goes to the end of a list, and one page back from there.
func (w *exprWorld) checkWalk(engine *runlist.Engine, query url.Values, want []storage.Run) {
	req, err := runlist.ParseRequest(query)
	require.NoError(w, err, "%q", query)
	req.Tenant, req.Limit, req.Count = w.tenant, 15+w.random.IntN(30), true
	var got []storage.Run
	var page runlist.Result
	for more := true; more; more = page.NextCursor != "" {
		page, err = engine.List(w.Context(), req)
		require.NoError(w, err, "%q", query)
		if req.Count && !page.TotalCapped {
			require.Equal(w, len(want), page.Total, "%q", query)
		}
		got = append(got, page.Runs...)
		req.Cursor, req.Count = page.NextCursor, false
		if w.oneIn(2) {
			req.Terms = nil
		}
	}
	require.Equal(w, idsOf(want), idsOf(got), "%q", query)

	if page.PrevCursor != "" && len(page.Runs) > 0 {
		back, err := engine.List(w.Context(), runlist.Request{Tenant: w.tenant, Cursor: page.PrevCursor, Limit: 3})
		require.NoError(w, err)
		before := want[:len(want)-len(page.Runs)]
		shown := min(3, len(before))
		if back.Short {
			shown = len(back.Runs)
		}
		require.Equal(w, idsOf(before[len(before)-shown:]), idsOf(back.Runs), "%q", query)
	}
}

func (w *exprWorld) checkCounts(engine *runlist.Engine, query url.Values, want []storage.Run) {
	query = maps.Clone(query)
	query.Del("sort")
	query.Del("order")
	query.Set("by", pick(w.world, []string{"status", "status,workflow", "label:team,label:branch", "cause"}))
	req, err := runlist.ParseSummaryRequest(query)
	require.NoError(w, err, "%q", query)
	req.Tenant = w.tenant
	summary, err := engine.Summarize(w.Context(), req)
	require.NoError(w, err, "%q", query)
	require.True(w, summary.Exact)
	require.Equal(w, len(want), summary.Total, "%q", query)

	for _, group := range req.By {
		wanted, got := map[string]int{}, map[string]int{}
		for _, r := range want {
			values := map[string][]string{
				"status": {string(r.Status)}, "workflow": {r.WorkflowID}, "label:team": r.Labels["team"], "label:branch": r.Labels["branch"],
			}
			if r.Error != nil {
				values["cause"] = []string{cause.Of(r.Error.Message)}
			}
			for _, value := range values[group] {
				wanted[value]++
			}
		}
		for _, count := range summary.By[group] {
			got[count.Value] = count.Count
		}
		require.Equal(w, wanted, got, "%q", query)
	}
}
