package bundled_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// PostgreSQL limits the size of an index's entries, after it has compressed them.
func TestEveryIndexedValueMayBeAtItsLongest(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		w := newWorld(7)
		text := func(n int, first rune, kinds int) string {
			letters := make([]rune, n)
			for i := range letters {
				letters[i] = first + rune(w.IntN(kinds))
			}
			return string(letters)
		}
		latin := func(n int) string { return text(n, 'g', 20) }
		for _, name := range []string{"", text(1024, '一', 3000)} { // without one, the words are short enough for their index
			run := acme(1)[0]
			run.ID = tenant.RunID{Tenant: tenant.ID(latin(128)), Opaque: latin(128)}
			run.WorkflowID, run.WorkflowName, run.TieKey = latin(128), name, latin(800)
			run.Labels = filter.Labels{latin(63): {latin(256)}}
			run.Status, run.Error = filter.Failed, &storage.RunError{Code: "x", Message: "a " + latin(400)}
			run.CompletedAt = run.CreatedAt.Add(time.Second)
			require.NoError(t, store.Put(t.Context(), run))
		}
	})
}

func TestATieKeyAndANameAreKept(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		ctx, runs := t.Context(), acme(2)
		run := runs[0]
		run.TieKey, run.WorkflowName = "7 \x00\xff!", "Weekly sales/EU ✓"
		require.NoError(t, store.Put(ctx, run, runs[1]))
		requireKept := func() {
			t.Helper()
			got, err := store.Get(ctx, run.ID)
			require.NoError(t, err)
			require.Equal(t, []string{run.TieKey, run.WorkflowName}, []string{got.TieKey, got.WorkflowName})
			labelled := runlist.Request{Tenant: "acme", Terms: filter.Terms{filter.Label{Name: "subject", Values: []string{run.Owner.Subject.ID}}}}
			require.Contains(t, ids(apitest.All(t, apitest.Engine(t, store, runlist.Config{}), labelled)), run.ID.Opaque)
		}
		requireKept()
		require.NoError(t, store.Update(ctx, run.ID, func(r *storage.Run) error { r.Tags = []string{"a"}; return nil }))
		requireKept()

		again := run
		again.TieKey, again.Tags = "", []string{"b"}
		require.NoError(t, store.Put(ctx, again), "a later write need not repeat the key")
		requireKept()
		again.TieKey = "8"
		assert.ErrorContains(t, store.Put(ctx, again), "cannot change")
		assert.ErrorContains(t, store.Update(ctx, runs[1].ID, func(r *storage.Run) error { r.TieKey = "8"; return nil }), "cannot change")
		again.TieKey = strings.Repeat("\xff", 300)
		assert.ErrorContains(t, store.Put(ctx, again), "TieKey: is longer")
		requireKept()
	})
}

func TestRunsAtOnePositionAreAllListed(t *testing.T) {
	runs := acme(14)
	tieKeys := []string{"b", "a", "b", "\x00", "b", "a\x00", "", runs[6].ID.Opaque, runs[6].ID.Opaque, "\xff", "\xff", "", "a b", runs[11].ID.Opaque}
	for i := range runs {
		r := &runs[i]
		r.TieKey, r.CreatedAt, r.Tags = tieKeys[i], spring, []string{"tagged"}
		r.Status, r.CompletedAt = filter.Completed, spring.Add(time.Duration(i%2))
	}
	eachStore(t, func(t *testing.T, store writable) {
		require.NoError(t, store.Put(t.Context(), runs...))
		engine := apitest.Engine(t, store, runlist.Config{})
		for _, req := range []runlist.Request{
			{}, {Sort: runlist.ByFinish}, {Terms: filter.Terms{filter.Text("tagged")}},
			{Terms: filter.Terms{filter.Label{Name: "tag", Values: []string{"tagged", "other"}}}},
		} {
			want := slices.Clone(runs)
			slices.SortFunc(want, func(a, b storage.Run) int {
				q := storage.Query{ByFinish: req.Sort == runlist.ByFinish}
				return cmp.Or(q.Position(&a).Compare(q.Position(&b)), cmp.Compare(min(len(a.TieKey), 1), min(len(b.TieKey), 1)), cmp.Compare(a.ID.Opaque, b.ID.Opaque))
			})
			for _, req.Order = range []runlist.Order{runlist.Oldest, runlist.Newest} {
				for _, req.Limit = range []int{1, 2, 3, 20} {
					req.Tenant = "acme"
					require.Equal(t, ids(want), ids(apitest.All(t, engine, req)), "%+v", req)
				}
				slices.Reverse(want)
			}
		}
	})
}

func TestWorkflowsAreFoundAndCountedByName(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		runs := acme(600)
		for i := range runs {
			runs[i].WorkflowID = fmt.Sprint("w", i%3)
			runs[i].WorkflowName = []string{"Отчёт за неделю", "w2", ""}[i%3]
		}
		require.NoError(t, store.Put(t.Context(), runs...))
		engine := apitest.Engine(t, store, runlist.Config{})
		for term, want := range map[*filter.Terms]int{
			{filter.Workflows{Names: []string{"Отчёт за неделю"}}}:           200,
			{filter.Workflows{Names: []string{"w2"}}}:                        400,
			{filter.Workflows{Names: []string{"w0"}}}:                        0,
			{filter.Workflows{Names: []string{"none"}, IDs: []string{"w0"}}}: 200,
			{filter.Text("ЗА НЕДЕЛЮ")}:                                       200,
		} {
			assert.Len(t, apitest.All(t, engine, runlist.Request{Tenant: "acme", Terms: *term}), want, *term)
			summary, err := engine.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", Terms: *term})
			require.NoError(t, err)
			assert.Equal(t, want, summary.Total, *term)
		}
		for _, terms := range []filter.Terms{nil, {filter.Label{Name: "subject", Any: true}}} {
			summary, err := engine.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", Terms: terms, By: []string{"workflow"}})
			require.NoError(t, err)
			assert.ElementsMatch(t, []runlist.Count{
				{Value: "w0", Name: "Отчёт за неделю", Count: 200}, {Value: "w1", Name: "w2", Count: 200}, {Value: "w2", Count: 200},
			}, summary.By["workflow"])
		}
	})
}

func TestARunThatRunsAgainHasNoFinishTime(t *testing.T) {
	eachStore(t, func(t *testing.T, store writable) {
		ctx, runs := t.Context(), acme(2)
		runs[0].Status, runs[0].CompletedAt = filter.Failed, spring
		runs[1].Status, runs[1].CompletedAt = filter.Completed, spring
		require.NoError(t, store.Put(ctx, runs...))
		for _, run := range runs {
			require.NoError(t, store.Update(ctx, run.ID, func(r *storage.Run) error { r.Status = filter.Running; return nil }))
			got, err := store.Get(ctx, run.ID)
			require.NoError(t, err)
			assert.Zero(t, got.CompletedAt)
		}
		assert.Empty(t, apitest.All(t, apitest.Engine(t, store, runlist.Config{}), runlist.Request{Tenant: "acme", Sort: runlist.ByFinish}))
	})
}
