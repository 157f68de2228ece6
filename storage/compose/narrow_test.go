package compose_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
)

func ownRuns(ctx context.Context, run *storage.Run) bool {
	return string(run.Metadata) == fmt.Sprintf(`{"user":%q}`, ctx.Value(userKey{}))
}

func TestNarrowThroughTheEngine(t *testing.T) {
	var runs []storage.Run
	for i := range 200 {
		runs = append(runs, newRun(i, time.Duration(i)*time.Second, filter.Completed))
		runs[i].Metadata = fmt.Appendf(nil, `{"user":%q}`, []string{"ann", "bob"}[i/50%2])
	}
	ann := context.WithValue(t.Context(), userKey{}, "ann")
	for name, store := range map[string]storage.Storage{
		"Narrow":           compose.Narrow(holding(t, runs...), ownRuns),
		"NarrowBy":         compose.NarrowBy(holding(t, runs...), storage.MemberMetadata, ownRuns),
		"of a plain store": compose.Narrow(plain(holding(t, runs...)), ownRuns),
	} {
		t.Run(name, func(t *testing.T) {
			// No list shows the member that decides.
			e := newEngine(t, store, func(c *runlist.Config) { c.Drop = storage.MemberMetadata })
			assert.Len(t, walk(ann, t, e, runlist.Request{Limit: 25}), 100)
			assert.Empty(t, walk(t.Context(), t, e, runlist.Request{}))

			page, err := e.List(ann, runlist.Request{Tenant: "acme", Count: true})
			require.NoError(t, err)
			assert.Equal(t, 100, page.Total)
			assert.Nil(t, page.Runs[0].Metadata)
			summary, err := e.Summarize(ann, runlist.SummaryRequest{Tenant: "acme"})
			require.NoError(t, err)
			assert.Equal(t, 100, summary.Total)

			for i, want := range map[int]int{10: 1, 60: 0} {
				assert.Len(t, walk(ann, t, e, runlist.Request{Terms: filter.Terms{filter.Text(runs[i].ID.Opaque)}}), want)
				_, err = e.Get(ann, runs[i].ID)
				assert.Equal(t, want == 0, errors.Is(err, storage.ErrNotFound), err)
			}
		})
	}
}

func TestNarrowByShowsNoRunThroughAMemberThatWasNotNamed(t *testing.T) {
	for name, c := range map[string]struct {
		mark    func(*storage.Run)
		visible func(*storage.Run) bool
	}{
		"labels":   {func(r *storage.Run) { r.Labels = filter.Labels{"secret": {"yes"}} }, func(r *storage.Run) bool { return r.Labels["secret"] == nil }},
		"tags":     {func(r *storage.Run) { r.Tags = []string{"secret"} }, func(r *storage.Run) bool { return r.Tags == nil }},
		"metadata": {func(r *storage.Run) { r.Metadata = []byte(`{"secret":1}`) }, func(r *storage.Run) bool { return r.Metadata == nil }},
		"unusable": {func(r *storage.Run) { r.Metadata = []byte(`{"secret":`) }, func(r *storage.Run) bool { return r.Metadata == nil }},
		"name":     {func(r *storage.Run) { r.WorkflowName = "Payroll" }, func(r *storage.Run) bool { return r.WorkflowName != "Payroll" }},
	} {
		open, secret := newRun(1, 1, filter.Running), newRun(2, 2, filter.Running)
		inner := holding(t, open, secret)
		features := storage.Features{ObeysDrop: true, Terms: filter.ByID}
		store := declared{storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
			return inner.ListRuns(ctx, q, typed{page, func(r *storage.Run) {
				if r.ID == secret.ID {
					c.mark(r)
				}
				r.Dropped = q.Drop
			}})
		}), features}
		for _, members := range []storage.Members{0, storage.MemberInputs, storage.AllMembers} {
			var warnings []error
			e := newEngine(t, compose.NarrowBy(store, members, func(_ context.Context, r *storage.Run) bool { return c.visible(r) }),
				func(c *runlist.Config) {
					c.Observe = func(_ context.Context, ev runlist.Event) { warnings = ev.Warnings }
				})
			page, err := e.List(t.Context(), runlist.Request{Tenant: "acme", Drop: storage.AllMembers, Count: true})
			require.NoError(t, err)
			assert.Equal(t, []any{[]string{"0001 running"}, 1}, []any{brief(page.Runs), page.Total}, "%s, naming %s", name, members)
			if members != storage.AllMembers && name != "name" && name != "unusable" {
				assert.ErrorContains(t, errors.Join(warnings...), "was not named, one of "+name)
			}
			summary, err := e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme"})
			require.NoError(t, err)
			assert.Equal(t, 1, summary.Total, name)
			_, err = e.Get(t.Context(), secret.ID)
			assert.ErrorIs(t, err, storage.ErrNotFound, name)
		}
	}
}

func TestNarrowHidesWhatItCannotJudge(t *testing.T) {
	sound, damaged, partial, unusable := newRun(4, 4, filter.Running), newRun(3, 3, filter.Running), newRun(2, 2, filter.Running), newRun(1, 1, "lost")
	damaged.Damaged, partial.Metadata = true, []byte(`{"private":tr`)
	store := storeFunc(func(_ context.Context, _ storage.Query, page storage.Page) error {
		_ = page.Add(&sound) && page.Add(&damaged) && page.Add(&partial) && page.Add(&unusable)
		return nil
	})
	var warnings []error
	public := func(_ context.Context, r *storage.Run) bool { return r.Metadata == nil }
	e := newEngine(t, compose.Narrow(store, public), func(c *runlist.Config) {
		c.Observe = func(_ context.Context, ev runlist.Event) { warnings = ev.Warnings }
	})
	page, err := e.List(t.Context(), runlist.Request{Tenant: "acme"})
	require.NoError(t, err)
	assert.Equal(t, []string{"0004 running"}, brief(page.Runs))
	assert.Zero(t, page.Skipped, "the caller could count others' rows")
	for _, run := range []storage.Run{damaged, partial, unusable} {
		assert.ErrorContains(t, errors.Join(warnings...), run.ID.Opaque)
	}
}
