package browse_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

type page struct {
	Runs                   []storage.Run
	NextCursor, PrevCursor string
	Total                  int
	SearchedTo             *time.Time
}

func (w *world) fetch(handler http.Handler, query url.Values, into any) {
	answer := apitest.Get(w, handler, w.tenant, query.Encode())
	require.Equal(w, http.StatusOK, answer.Code, answer.Body)
	require.NoError(w, json.Unmarshal(answer.Body.Bytes(), into))
}

// get fetches a page that has all the time it needs, and holds it against the model.
func (w *world) get(browse http.Handler, query url.Values, from *storage.Position, backward bool, skip int) (p page) {
	limit := 1 + w.random.IntN(6)
	query.Set("limit", fmt.Sprint(limit))
	query.Set("skip", fmt.Sprint(skip))
	query.Set("count", "true")
	w.fetch(browse, query, &p)

	rest := w.beyond(from, backward)
	rest = rest[min(skip, len(rest)):]
	want := rest[:min(limit, len(rest))]
	onward, back := p.NextCursor, p.PrevCursor
	if backward {
		slices.Reverse(want)
		onward, back = back, onward
	}
	require.Equal(w, describe(want), describe(p.Runs), query)
	require.Equal(w, len(rest) > limit, onward != "", "the cursor that leads onward")
	require.Equal(w, (query.Has("cursor") || skip > 0) && storage.FeaturesOf(w.store).Ascending, back != "", "the cursor that leads back")
	require.Equal(w, len(w.beyond(nil, false)), p.Total)
	return p
}

// follow takes p's cursor in one direction, if it has one.
func (w *world) follow(browse http.Handler, p page, backward bool) (page, bool) {
	cursor, edge := p.NextCursor, len(p.Runs)-1
	if backward {
		cursor, edge = p.PrevCursor, 0
	}
	if cursor == "" {
		return p, false
	}
	var from *storage.Position
	if len(p.Runs) > 0 {
		from = new(w.position(p.Runs[edge]))
	}
	return w.get(browse, url.Values{"cursor": {cursor}}, from, backward, 0), true
}

// fullPages walks to the end and back, and then to and fro with writes between the pages.
func (w *world) fullPages(browse http.Handler) {
	query := w.chooseList()
	p := w.get(browse, query, nil, false, 0)
	for _, backward := range []bool{false, true} {
		for ok := true; ok; {
			p, ok = w.follow(browse, p, backward)
		}
	}
	p = w.get(browse, query, nil, false, w.random.IntN(8))
	for range 10 {
		w.write()
		p, _ = w.follow(browse, p, w.oneIn(3))
	}
}

// shortPages walks with no time to search, and with writes between the pages: to
// the end, and from the last page back. Each walk lists, once and in order, the
// runs that were left alone meanwhile.
func (w *world) shortPages(browse http.Handler) (short int) {
	query, written := w.chooseList(), map[tenant.RunID]bool{}
	steady := func(runs []storage.Run) []string {
		return describe(slices.DeleteFunc(slices.Clone(runs), func(r storage.Run) bool { return written[r.ID] }))
	}
	var p page
	var listed []storage.Run
	step := func(query url.Values) {
		limit := 1 + w.random.IntN(6)
		query.Set("limit", fmt.Sprint(limit))
		p = page{}
		w.fetch(browse, query, &p)
		require.Subset(w, describe(w.beyond(nil, false)), describe(p.Runs))
		if p.SearchedTo != nil {
			short++
		}
		require.Less(w, short, 1000, "the walk makes no progress")
		if w.oneIn(4) {
			written[w.write()] = true
		}
	}
	for step(query); ; step(url.Values{"cursor": {p.NextCursor}}) {
		if listed = append(listed, p.Runs...); p.NextCursor == "" {
			break
		}
	}
	require.Equal(w, steady(w.beyond(nil, false)), steady(listed), query)
	if !storage.FeaturesOf(w.store).Ascending {
		return short
	}
	for listed = p.Runs; p.PrevCursor != ""; listed = slices.Concat(p.Runs, listed) {
		step(url.Values{"cursor": {p.PrevCursor}})
	}
	require.Equal(w, steady(w.beyond(nil, false)), steady(listed), query)
	return short
}

// counts holds a summary against the model.
func (w *world) counts(summary http.Handler) {
	query := w.chooseFilter()
	query.Set("by", "status,workflow,label:tag,label:branch")
	var got runlist.Summary
	w.fetch(summary, query, &got)
	runs := w.beyond(nil, false)
	require.Equal(w, []any{len(runs), true}, []any{got.Total, got.Exact}, query)
	want, counted := map[string]int{}, map[string]int{}
	for _, r := range runs {
		groups := map[string][]string{"status": {string(r.Status)}, "workflow": {r.WorkflowID}, "label:tag": r.Tags, "label:branch": r.Labels["branch"]}
		for group := range maps.Keys(groups) {
			for _, value := range slices.Compact(slices.Sorted(slices.Values(groups[group]))) {
				want[group+"="+value]++
			}
		}
	}
	for group, counts := range got.By {
		for _, c := range counts {
			counted[group+"="+c.Value] = c.Count
		}
	}
	require.Equal(w, want, counted, query)
}

func TestAgainstModel(t *testing.T) {
	eachSubject(t, func(t *testing.T, s subject) {
		patient := apitest.Engine(t, s.store, runlist.Config{Budget: time.Minute})
		hurried := apitest.Engine(t, s.store, runlist.Config{Budget: 1, Timeout: time.Minute})
		short := 0
		for seed := range uint64(dbtest.Size(30, 1000)) {
			t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
				w := newWorld(t, s, seed)
				for range 3 {
					w.conditions = nil
					w.counts(patient.Summary())
				}
				w.conditions = nil
				w.fullPages(patient.Browse())
				w.conditions = nil
				short += w.shortPages(hurried.Browse())
			})
		}
		if storage.FeaturesOf(s.store).Terms == 0 {
			require.Greater(t, short, 100, "the engine's own search ends early")
		}
	})
}
