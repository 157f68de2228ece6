package browse_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A subject is a store and the means to change it.
type subject struct {
	store  storage.Storage
	put    func(context.Context, ...storage.Run) error
	delete func(context.Context, tenant.RunID) error
	tick   time.Duration // between two times
}

var (
	epoch     = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	workflows = []string{"build", "Build", "deploy"}
	statuses  = []filter.Status{filter.Running, filter.Completed, filter.Failed, filter.Paused}

	// texts mean something to SQL, to JSON or to a query string, or are equal in
	// some collation.
	texts = []string{"main", "Main", "main ", "100%", "1000", "a_b", "a-b", `"it's"`, `c:\x,y`, "Ёлка", "ёлка", "елка", "日本", "🚀", "🚁"}
)

// A world is one tenant's runs, both in the store and in a slice, and a list of
// them. Its model of that list shares no code with package filter.
type world struct {
	*testing.T
	subject
	random *rand.Rand
	tenant tenant.ID
	runs   []storage.Run

	conditions       []func(*storage.Run) bool
	byFinish, oldest bool
}

func newWorld(t *testing.T, s subject, seed uint64) *world {
	w := &world{T: t, subject: s, random: rand.New(rand.NewPCG(seed, 7)), tenant: tenant.ID(fmt.Sprint("t", seed))}
	for range w.random.IntN(60) {
		w.runs = append(w.runs, w.newRun())
	}
	require.NoError(t, s.put(t.Context(), w.runs...))
	return w
}

func pick[T any](w *world, from []T) T { return from[w.random.IntN(len(from))] }

func some[T any](w *world, most int, from []T) (picked []T) {
	for range w.random.IntN(most + 1) {
		picked = append(picked, pick(w, from))
	}
	return picked
}

func (w *world) oneIn(n int) bool { return w.random.IntN(n) == 0 }

// someTime is one of a few, so that many runs tie.
func (w *world) someTime() time.Time { return epoch.Add(time.Duration(w.random.IntN(12)) * w.tick) }

func (w *world) newRun() storage.Run {
	r := storage.Run{
		ID:        tenant.RunID{Tenant: w.tenant, Opaque: fmt.Sprintf("%s%015x", pick(w, []string{"a", "B", "_", "-"}), w.random.Uint64())},
		CreatedAt: w.someTime(), WorkflowID: pick(w, workflows), Owner: storage.Owner{Subject: storage.LegacySubject()},
	}
	w.vary(&r)
	return r
}

// vary sets all that can change.
func (w *world) vary(r *storage.Run) {
	r.Status, r.Tags, r.Labels, r.Error, r.CompletedAt = pick(w, statuses), some(w, 3, texts), nil, nil, time.Time{}
	if !w.oneIn(4) {
		r.Labels = filter.Labels{"branch": {pick(w, texts)}}
	}
	if !w.oneIn(8) && r.Status.Finished() {
		r.CompletedAt = w.someTime()
	}
	if w.oneIn(3) {
		r.Error = &storage.RunError{Code: "failed", Message: "no " + pick(w, texts) + "."}
	}
}

// write adds, changes or deletes a run, and returns its id.
func (w *world) write() tenant.RunID {
	i := w.random.IntN(len(w.runs) + 1)
	if i == len(w.runs) || w.oneIn(3) {
		i, w.runs = len(w.runs), append(w.runs, w.newRun())
		require.NoError(w, w.put(w.Context(), w.runs[i]))
		return w.runs[i].ID
	}
	old := w.runs[i]
	if w.oneIn(2) {
		require.NoError(w, w.delete(w.Context(), old.ID))
		w.runs = slices.Delete(w.runs, i, i+1)
		return old.ID
	}
	if w.vary(&w.runs[i]); old.Status.Finished() {
		w.runs[i].Status = old.Status
	}
	require.NoError(w, w.put(w.Context(), w.runs[i]))
	return old.ID
}

func labelsOf(r *storage.Run) map[string][]string {
	labels := map[string][]string{"tag": r.Tags, "branch": r.Labels["branch"]}
	if r.Error != nil {
		labels["error"] = []string{r.Error.Code}
	}
	return labels
}

// chooseFilter picks the conditions, and returns them as a query.
func (w *world) chooseFilter() url.Values {
	query := url.Values{}
	where := func(condition func(*storage.Run) bool) { w.conditions = append(w.conditions, condition) }
	if w.oneIn(3) {
		query["workflowId"], query["workflowName"] = some(w, 2, workflows), some(w, 1, workflows)
		either := slices.Concat(query["workflowId"], query["workflowName"])
		where(func(r *storage.Run) bool { return len(either) == 0 || slices.Contains(either, r.WorkflowID) })
	}
	if wanted := some(w, 4, statuses); wanted != nil && w.oneIn(2) {
		for _, s := range wanted {
			query.Add("status", string(s))
		}
		where(func(r *storage.Run) bool { return slices.Contains(wanted, r.Status) })
	}
	for _, name := range []string{"tag", "branch", "error"} {
		values, has, lacks := some(w, 6, texts), w.oneIn(6), w.oneIn(3)
		if !w.oneIn(4) || name == "error" && !has && !lacks || values == nil && !has && !lacks {
			continue
		}
		for _, v := range values {
			query.Add("label", name+":"+v)
		}
		if has {
			query.Add("label", name)
		}
		if lacks {
			query.Add("label", "!"+name)
		}
		where(func(r *storage.Run) bool {
			own := labelsOf(r)[name]
			return has && len(own) > 0 || lacks && len(own) == 0 || slices.ContainsFunc(own, func(v string) bool { return slices.Contains(values, v) })
		})
	}
	if q := strings.TrimSpace(pick(w, slices.Concat(texts, []string{"%", "_", `\`, "UIL"}))); w.oneIn(4) {
		query.Set("q", q)
		where(func(r *storage.Run) bool {
			labels := labelsOf(r)
			parts := slices.Concat([]string{r.ID.Opaque, r.WorkflowID}, labels["tag"], labels["branch"], labels["error"])
			if r.Error != nil {
				parts = append(parts, r.Error.Message)
			}
			return slices.ContainsFunc(parts, func(s string) bool { return strings.Contains(strings.ToLower(s), strings.ToLower(q)) })
		})
	}
	for i, name := range []string{"since", "until", "finishedSince", "finishedUntil"} {
		if !w.oneIn(5) {
			continue
		}
		// A bound lies on a time or between two.
		bound := epoch.Add(time.Duration(i%2*12+w.random.IntN(12)) * w.tick / 2)
		query.Set(name, bound.In(time.FixedZone("", 1800*(w.random.IntN(40)-20))).Format(time.RFC3339Nano))
		where(func(r *storage.Run) bool {
			t := []time.Time{r.CreatedAt, r.CompletedAt}[i/2]
			return !t.IsZero() && t.Before(bound) == (i%2 == 1)
		})
	}
	return query
}

// chooseList is chooseFilter with a sort and an order.
func (w *world) chooseList() url.Values {
	query, features := w.chooseFilter(), storage.FeaturesOf(w.store)
	if w.byFinish = w.oneIn(3) && features.ByFinish; w.byFinish {
		query.Set("sort", "finished")
	}
	if w.oldest = w.oneIn(2) && features.Ascending; w.oldest {
		query.Set("order", "oldest")
	}
	return query
}

func (w *world) position(r storage.Run) storage.Position {
	if w.byFinish {
		r.CreatedAt = r.CompletedAt
	}
	return r.Position()
}

// beyond returns the runs of the list that lie past a position, nearest first.
// With no position, it starts at an end of the list.
func (w *world) beyond(from *storage.Position, backward bool) (runs []storage.Run) {
	sign := -1
	if w.oldest != backward {
		sign = 1
	}
	for _, r := range w.runs {
		fails := func(condition func(*storage.Run) bool) bool { return !condition(&r) }
		if p := w.position(r); !p.CreatedAt.IsZero() && !slices.ContainsFunc(w.conditions, fails) && (from == nil || p.Compare(*from) == sign) {
			runs = append(runs, r)
		}
	}
	slices.SortFunc(runs, func(a, b storage.Run) int { return sign * w.position(a).Compare(w.position(b)) })
	return runs
}

func describe(runs []storage.Run) (lines []string) {
	for _, r := range runs {
		lines = append(lines, fmt.Sprint(r.ID, r.CreatedAt, r.CompletedAt, r.WorkflowID, r.Status, r.Labels))
	}
	return lines
}
