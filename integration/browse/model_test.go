package browse_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/url"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A subject is a store and the means to change it.
type subject struct {
	store  storage.Storage
	put    func(context.Context, ...storage.Run) error
	delete func(context.Context, tenant.RunID) error
	tick   time.Duration // between two creation times
}

var (
	epoch     = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	workflows = []string{"build", "Build"}
	statuses  = []filter.Status{filter.Running, filter.Completed, filter.Failed, filter.Paused}
)

// A world is one tenant's runs, both in the store and in a slice, and a list of them.
type world struct {
	*testing.T
	subject
	handler http.Handler
	random  *rand.Rand
	tenant  tenant.ID
	runs    []storage.Run

	filter  filter.Filter
	created filter.Range
	oldest  bool
}

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

// newRun has one of a few creation times, so that many runs tie.
func (w *world) newRun() storage.Run {
	return storage.Run{
		ID:         tenant.RunID{Tenant: w.tenant, Opaque: fmt.Sprintf("%s%015x", pick(w, []string{"a", "B", "_", "-"}), w.random.Uint64())},
		CreatedAt:  epoch.Add(time.Duration(w.random.IntN(12)) * w.tick),
		WorkflowID: pick(w, workflows), Status: pick(w, statuses),
		Owner: storage.Owner{Subject: storage.LegacySubject()},
	}
}

// write adds, changes or deletes a run.
func (w *world) write() {
	switch i := w.random.IntN(len(w.runs) + 1); {
	case i == len(w.runs) || w.random.IntN(3) == 0:
		w.runs = append(w.runs, w.newRun())
		require.NoError(w, w.put(w.Context(), w.runs[len(w.runs)-1]))
	case w.random.IntN(2) == 0:
		w.runs[i].Status = pick(w, statuses)
		require.NoError(w, w.put(w.Context(), w.runs[i]))
	default:
		require.NoError(w, w.delete(w.Context(), w.runs[i].ID))
		w.runs = slices.Delete(w.runs, i, i+1)
	}
}

// chooseList picks a filter and an order, and returns them as a query.
func (w *world) chooseList() url.Values {
	query := url.Values{}
	if w.random.IntN(3) == 0 {
		w.filter.WorkflowID = pick(w, workflows)
		query.Set("workflowId", w.filter.WorkflowID)
	}
	for range w.random.IntN(5) {
		status := pick(w, statuses)
		w.filter.Statuses |= filter.Statuses(status)
		query.Add("status", string(status))
	}
	// A bound lies on a creation time or between two.
	bound := func(name string, t *time.Time, from int) {
		if w.random.IntN(3) == 0 {
			*t = epoch.Add(time.Duration(from+w.random.IntN(12)) * w.tick / 2)
			query.Set(name, t.In(time.FixedZone("", 1800*(w.random.IntN(40)-20))).Format(time.RFC3339Nano))
		}
	}
	bound("since", &w.created.Since, 0)
	bound("until", &w.created.Until, 12)
	if w.oldest = w.random.IntN(2) == 0; w.oldest {
		query.Set("order", "oldest")
	}
	return query
}

// beyond returns the runs of the list that lie past a position, nearest first.
// With no position, it starts at an end of the list.
func (w *world) beyond(from *storage.Position, backward bool) (runs []storage.Run) {
	sign := -1
	if w.oldest != backward {
		sign = 1
	}
	for _, r := range w.runs {
		if w.filter.Match(r.WorkflowID, r.Status) && w.created.Contains(r.CreatedAt) && (from == nil || r.Position().Compare(*from) == sign) {
			runs = append(runs, r)
		}
	}
	slices.SortFunc(runs, func(a, b storage.Run) int { return sign * a.Position().Compare(b.Position()) })
	return runs
}

type page struct {
	Runs                   []storage.Run
	NextCursor, PrevCursor string
	Total                  int
}

func describe(runs []storage.Run) (lines []string) {
	for _, r := range runs {
		lines = append(lines, fmt.Sprint(r.ID, r.CreatedAt, r.WorkflowID, r.Status))
	}
	return lines
}

// get fetches a page and holds it against the model.
func (w *world) get(query url.Values, from *storage.Position, backward bool) (p page) {
	limit := 1 + w.random.IntN(6)
	query.Set("limit", fmt.Sprint(limit))
	query.Set("count", "true")
	answer := apitest.Get(w, w.handler, w.tenant, query.Encode())
	require.Equal(w, http.StatusOK, answer.Code, answer.Body)
	require.NoError(w, json.Unmarshal(answer.Body.Bytes(), &p))

	rest := w.beyond(from, backward)
	want := rest[:min(limit, len(rest))]
	onward, back := p.NextCursor, p.PrevCursor
	if backward {
		slices.Reverse(want)
		onward, back = back, onward
	}
	require.Equal(w, describe(want), describe(p.Runs))
	require.Equal(w, len(rest) > limit, onward != "", "the cursor that leads onward")
	require.Equal(w, query.Has("cursor"), back != "", "the cursor that leads back")
	require.Equal(w, len(w.beyond(nil, false)), p.Total)
	return p
}

// follow takes p's cursor in one direction, if it has one.
func (w *world) follow(p page, backward bool) (page, bool) {
	cursor, edge := p.NextCursor, len(p.Runs)-1
	if backward {
		cursor, edge = p.PrevCursor, 0
	}
	if cursor == "" {
		return p, false
	}
	var from *storage.Position
	if len(p.Runs) > 0 {
		from = new(p.Runs[edge].Position())
	}
	return w.get(url.Values{"cursor": {cursor}}, from, backward), true
}

func checkAgainstModel(t *testing.T, s subject) {
	handler := apitest.Engine(t, s.store, runlist.Config{Timeout: time.Minute}).Browse()
	for seed := range uint64(40) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w := &world{T: t, subject: s, handler: handler, random: rand.New(rand.NewPCG(seed, 7)), tenant: tenant.ID(fmt.Sprint("t", seed))}
			for range w.random.IntN(50) {
				w.runs = append(w.runs, w.newRun())
			}
			require.NoError(t, s.put(t.Context(), w.runs...))

			// To the end and back again.
			p := w.get(w.chooseList(), nil, false)
			forward := p.Runs
			for next, ok := w.follow(p, false); ok; next, ok = w.follow(p, false) {
				p, forward = next, append(forward, next.Runs...)
			}
			back := p.Runs
			for prev, ok := w.follow(p, true); ok; prev, ok = w.follow(p, true) {
				p, back = prev, slices.Concat(prev.Runs, back)
			}
			require.Equal(t, describe(w.beyond(nil, false)), describe(forward))
			require.Equal(t, describe(forward), describe(back))

			// To and fro, with writes between the pages.
			for range 15 {
				w.write()
				p, _ = w.follow(p, w.random.IntN(3) == 0)
			}
		})
	}
}
