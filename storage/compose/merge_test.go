package compose_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
	"github.com/listruns/listruns/storage/memory"
)

// watched returns s with a function called before each of its calls.
func watched(s storage.Storage, before func(compose.Call)) storage.Storage {
	return compose.Wrap(s, func(ctx context.Context, call compose.Call, next func(context.Context) error) error {
		before(call)
		return next(ctx)
	})
}

func TestMergeHidesAStaleCopy(t *testing.T) {
	retried, failed := newRun(1, 0, filter.Running), newRun(1, 0, filter.Failed)
	failed.CompletedAt, failed.Tags = noon.Add(time.Minute), []string{"old"}
	e := newEngine(t, compose.Merge(holding(t, retried), holding(t, failed, newRun(2, 1, filter.Failed))))
	for want, req := range map[string]runlist.Request{
		"0002 failed,0001 running": {},
		"0002 failed":              {Terms: filter.Terms{filter.Statuses(filter.Failed)}},
		"":                         {Sort: runlist.ByFinish},
	} {
		assert.Equal(t, want, strings.Join(brief(walk(t.Context(), t, e, req)), ","))
	}
	summary, err := e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", By: []string{"status", "label:tag"}})
	require.NoError(t, err)
	assert.Equal(t, []runlist.Count{{Value: "failed", Count: 1}, {Value: "running", Count: 1}}, summary.By["status"])
	assert.Empty(t, summary.By["label:tag"])
}

// Each store has its own runs with the same few ids, and stale copies of some of the first one's.
func TestMergeListsAndCountsRunsWithAReusedID(t *testing.T) {
	for seed := range uint64(96) {
		random := rand.New(rand.NewPCG(seed, 3))
		stores := []*memory.Store{memory.New(), memory.New(), memory.New()}
		var want []storage.Run
		for n := range 80 {
			for i, slot := range random.Perm(3) {
				run := newRun(n, time.Duration(slot*100+n)*time.Second, []filter.Status{filter.Completed, filter.Failed}[random.IntN(2)])
				if i > 0 && random.IntN(3) == 0 {
					run = want[len(want)-1]
					run.Status = filter.Failed
				} else {
					want = append(want, run)
				}
				require.NoError(t, stores[i].Put(t.Context(), run))
			}
		}
		merge := []storage.Storage{
			compose.Merge(stores[0], stores[1], stores[2]),
			compose.Merge(compose.Merge(stores[0], stores[1]), stores[2]),
			compose.Merge(stores[0], compose.Merge(stores[1], stores[2])),
		}[seed%3]
		req := runlist.Request{Tenant: "acme", Limit: []int{1, 7, 100, 200}[seed/3%4], Count: true}
		if seed/12%2 == 0 {
			req.Terms = filter.Terms{filter.Statuses(filter.Failed)}
			want = slices.DeleteFunc(want, func(r storage.Run) bool { return r.Status != filter.Failed })
		}
		slices.SortFunc(want, func(a, b storage.Run) int { return a.CreatedAt.Compare(b.CreatedAt) })
		if seed/24%2 == 0 {
			slices.Reverse(want)
		} else {
			req.Order = runlist.Oldest
		}
		e := newEngine(t, merge)
		page, err := e.List(t.Context(), req)
		require.NoError(t, err)
		newest, err := e.Get(t.Context(), want[0].ID)
		require.NoError(t, err)
		require.False(t, newest.CreatedAt.Before(want[0].CreatedAt), "seed %d", seed)
		req.Count = false
		require.Equal(t, brief(want), brief(walk(t.Context(), t, e, req)), "seed %d", seed)
		summary, err := e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", Terms: req.Terms})
		require.NoError(t, err)
		require.Equal(t, []any{len(want), len(want), true}, []any{page.Total, summary.Total, summary.Exact}, "seed %d", seed)
	}
}

// Runs move before every call to either store, so also between the two halves of a round.
func TestMergeLosesNoRunThatMoves(t *testing.T) {
	for seed := range uint64(256) {
		random := rand.New(rand.NewPCG(seed, 0))
		// The bits of the seed go through all the combinations of these.
		ownTies, filtersLess, shortPages := seed&8 != 0, seed&16 != 0, seed&32 != 0
		var runs []storage.Run
		for i := range 60 {
			runs = append(runs, newRun(i, time.Duration(i/3)*time.Second, []filter.Status{filter.Completed, filter.Failed}[random.IntN(2)]))
			runs[i].CompletedAt = noon.Add(time.Duration(20+random.IntN(20)) * time.Second)
			if ownTies {
				runs[i].TieKey = fmt.Sprint(i * 7 % 60)
			}
		}
		live, archive := holding(t, runs...), memory.New()
		req := runlist.Request{Limit: 1 + random.IntN(7), Order: []runlist.Order{runlist.Newest, runlist.Oldest}[seed%2],
			Sort: []runlist.Sort{runlist.ByCreation, runlist.ByFinish}[seed/2%2]}
		if seed/4%2 == 1 {
			req.Terms = filter.Terms{filter.Statuses(filter.Failed)}
		}
		want := brief(walk(t.Context(), t, newEngine(t, live), req))

		copied := map[int]bool{}
		move := func(compose.Call) {
			for range 4 {
				if i := random.IntN(len(runs)); copied[i] {
					_ = live.Delete(t.Context(), runs[i].ID) // it may be gone already
				} else {
					copied[i] = assert.NoError(t, archive.Put(t.Context(), runs[i]))
				}
			}
		}
		features := live.Features()
		if filtersLess {
			features.MissingFilters, features.Terms = filter.ByStatus, 0
		}
		e := newEngine(t, compose.Merge(declared{watched(live, move), features}, watched(archive, move)), func(c *runlist.Config) {
			if shortPages {
				c.Budget = 1
			}
		})
		require.Equal(t, want, brief(walk(t.Context(), t, e, req)), "seed %d", seed)
	}
}

// The coarse store's copies have truncated times, so they lie on other pages than the originals.
func TestMergeOfDifferentPrecisions(t *testing.T) {
	for seed := range uint64(36) {
		random, unit := rand.New(rand.NewPCG(seed, 1)), []time.Duration{time.Millisecond, time.Second}[seed%2]
		fine, rough, truth, roughFirst := memory.New(), memory.New(), memory.New(), seed%3 == 0
		for _, i := range random.Perm(150) {
			run := newRun(i, time.Duration(random.Int64N(int64(3*unit))), []filter.Status{filter.Completed, filter.Failed}[random.IntN(2)])
			cut := newRun(i, run.CreatedAt.Truncate(unit).Sub(noon), filter.Failed)
			where := random.IntN(3) // fine, rough or both
			if where != 1 {
				require.NoError(t, fine.Put(t.Context(), run))
			}
			if where != 0 {
				require.NoError(t, rough.Put(t.Context(), cut))
			}
			if where == 1 || where == 2 && roughFirst {
				run = cut
			}
			require.NoError(t, truth.Put(t.Context(), run))
		}
		merge := compose.Merge(fine, coarse(rough, unit))
		if roughFirst {
			merge = compose.Merge(coarse(rough, unit), fine)
		}
		req := runlist.Request{Limit: 1 + random.IntN(9), Order: []runlist.Order{runlist.Newest, runlist.Oldest}[random.IntN(2)]}
		if random.IntN(2) == 0 {
			req.Terms = filter.Terms{filter.Statuses(filter.Failed)}
		}
		e := newEngine(t, merge)
		want := walk(t.Context(), t, newEngine(t, truth), req)
		require.Equal(t, brief(want), brief(walk(t.Context(), t, e, req)), "seed %d", seed)
		summary, err := e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", Terms: req.Terms})
		require.NoError(t, err)
		require.Equal(t, len(want), summary.Total, "seed %d", seed)
	}
}

// The archive declares nanoseconds, but was filled in whole seconds, as SQLite's
// CURRENT_TIMESTAMP gives them, or with rounded ones, as a DATETIME of MySQL keeps them.
func TestMergeOfAStoreThatIsCoarserThanItDeclares(t *testing.T) {
	for seed := range uint64(32) {
		random := rand.New(rand.NewPCG(seed, 2))
		coarsen := []func(time.Time, time.Duration) time.Time{time.Time.Truncate, time.Time.Round}[seed%2]
		fine, rough, truth, roughFirst := memory.New(), memory.New(), memory.New(), seed/2%2 == 0
		for i := range 120 {
			run := newRun(i, time.Duration(random.Int64N(int64(8*time.Second))), []filter.Status{filter.Completed, filter.Failed}[random.IntN(2)])
			copied := newRun(i, coarsen(run.CreatedAt, time.Second).Sub(noon), filter.Failed)
			inFine, inRough := i%3 != 1, i%3 != 0
			if inFine {
				require.NoError(t, fine.Put(t.Context(), run))
			}
			if inRough {
				require.NoError(t, rough.Put(t.Context(), copied))
			}
			if !inFine || inRough && roughFirst {
				run = copied
			}
			require.NoError(t, truth.Put(t.Context(), run))
		}
		archive := declared{coarse(rough, time.Second), rough.Features()}
		merge := compose.Merge(fine, archive)
		if roughFirst {
			merge = compose.Merge(archive, fine)
		}
		req := runlist.Request{Tenant: "acme", Limit: 1 + random.IntN(9), Order: []runlist.Order{runlist.Newest, runlist.Oldest}[seed/4%2], Count: true}
		if seed/8%2 == 0 {
			req.Terms = filter.Terms{filter.Statuses(filter.Failed)}
		}
		e := newEngine(t, merge)
		want := walk(t.Context(), t, newEngine(t, truth), req)
		require.Equal(t, brief(want), brief(walk(t.Context(), t, e, req)), "seed %d", seed)
		page, err := e.List(t.Context(), req)
		require.NoError(t, err)
		summary, err := e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", Terms: req.Terms})
		require.NoError(t, err)
		require.Equal(t, []any{len(want), len(want), true}, []any{page.Total, summary.Total, summary.Exact}, "seed %d", seed)
	}
}

// One run is copied before the n'th call of any store, and deleted before the m'th.
func TestMergeCountsARunThatMovesOnce(t *testing.T) {
	run := newRun(1, 0, filter.Completed)
	for name, count := range map[string]func(*runlist.Engine) (int, bool){
		"summary": func(e *runlist.Engine) (int, bool) {
			s, err := e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", By: []string{"workflow"}})
			require.NoError(t, err)
			assert.Equal(t, []runlist.Count{{Value: "build", Count: s.Total}}, s.By["workflow"])
			return s.Total, s.Exact
		},
		"total": func(e *runlist.Engine) (int, bool) {
			page, err := e.List(t.Context(), runlist.Request{Tenant: "acme", Limit: 1, Count: true})
			require.NoError(t, err)
			return page.Total, !page.TotalCapped
		},
	} {
		for _, tallies := range []bool{true, false} {
			for n := range 8 {
				for m := n; m < 8; m++ {
					live, archive, calls := holding(t, run, newRun(2, time.Hour, filter.Running)), holding(t, newRun(3, -time.Hour, filter.Failed)), 0
					move := func(compose.Call) {
						if calls == n {
							require.NoError(t, archive.Put(t.Context(), run))
						}
						if calls == m {
							require.NoError(t, live.Delete(t.Context(), run.ID))
						}
						calls++
					}
					features := archive.Features()
					features.Tallies = tallies
					total, exact := count(newEngine(t, compose.Merge(watched(live, move), declared{watched(archive, move), features})))
					require.Equal(t, []any{3, true}, []any{total, exact}, "%s, tallies %t, copied at %d, deleted at %d", name, tallies, n, m)
				}
			}
		}
	}
}

func TestMergeSaysWhenRunsKeepMovingDuringACount(t *testing.T) {
	var runs []storage.Run
	for i := range 50 {
		runs = append(runs, newRun(i, time.Duration(i)*time.Second, filter.Completed))
	}
	archive, next := holding(t, newRun(50, -time.Hour, filter.Completed), newRun(51, -time.Hour, filter.Completed)), 0
	copying := watched(archive, func(compose.Call) {
		require.NoError(t, archive.Put(t.Context(), runs[next]))
		next++
	})
	summary, err := newEngine(t, compose.Merge(holding(t, runs...), copying)).Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme"})
	require.NoError(t, err)
	assert.Equal(t, runlist.Summary{Total: 51, Exact: false}, summary, "a lower bound of 52")
}

// A store may give a run's id as its tie key, and another none.
func TestARunKeepsItsPlaceHoweverItsTieKeyIsSpelled(t *testing.T) {
	runs := []storage.Run{newRun(3, 0, filter.Failed), newRun(2, 0, filter.Failed), newRun(1, 0, filter.Failed)}
	live, archive := holding(t, runs...), memory.New()
	spelled := declared{storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		return live.ListRuns(ctx, q, typed{page, func(r *storage.Run) { r.TieKey = r.ID.Opaque }})
	}), live.Features()}
	next := 0
	move := func() {
		require.NoError(t, archive.Put(t.Context(), runs[next]))
		require.NoError(t, live.Delete(t.Context(), runs[next].ID))
		next++
	}
	e := newEngine(t, compose.Merge(compose.Merge(spelled, memory.New()), archive))
	assert.Equal(t, brief(runs), brief(walk(t.Context(), t, e, runlist.Request{Limit: 1}, move)))
}

func TestConcurrentPages(t *testing.T) {
	var runs []storage.Run
	for i := range 90 {
		runs = append(runs, newRun(i, time.Duration(i)*time.Second, filter.Failed))
	}
	all := func(context.Context, *storage.Run) bool { return true }
	e := newEngine(t, compose.Narrow(compose.Merge(holding(t, runs[30:]...), holding(t, runs[:60]...)), all))
	var readers sync.WaitGroup
	for limit := 3; limit < 9; limit++ {
		readers.Go(func() {
			req := runlist.Request{Limit: limit, Order: runlist.Oldest, Terms: filter.Terms{filter.Statuses(filter.Failed)}}
			assert.Equal(t, brief(runs), brief(walk(t.Context(), t, e, req)))
		})
	}
	readers.Wait()
}

func TestMergeKeepsRunsOfOneTieKey(t *testing.T) {
	numbered := func(n int) storage.Storage {
		return storeFunc(func(_ context.Context, q storage.Query, page storage.Page) error {
			run := newRun(n, 0, filter.Running)
			if run.TieKey = "0001"; q.After == nil || run.Position().Compare(*q.After) < 0 {
				page.Add(&run)
			}
			return nil
		})
	}
	e := newEngine(t, compose.Merge(numbered(1), numbered(2)))
	assert.Equal(t, []string{"0002 running", "0001 running"}, brief(walk(t.Context(), t, e, runlist.Request{Limit: 1})))
}

func TestMergeAsksEachStoreAboutOnceAPage(t *testing.T) {
	// Where a page spans less than a second, one more call looks for copies with coarser times.
	for step, callsAPage := range map[time.Duration]int{time.Second: 2, 10 * time.Millisecond: 3} {
		var runs [2][]storage.Run
		for i := range 2000 {
			runs[i%2] = append(runs[i%2], newRun(i, time.Duration(i)*step, filter.Running))
		}
		calls := 0
		count := func(compose.Call) { calls++ }
		e := newEngine(t, compose.Merge(watched(holding(t, runs[0]...), count), watched(coarse(holding(t, runs[1]...), time.Millisecond), count)))
		assert.Len(t, walk(t.Context(), t, e, runlist.Request{Limit: 50}), 2000)
		assert.Equal(t, callsAPage*40, calls, step)
	}
}

func TestMergeCountsWithoutListingItsLastStore(t *testing.T) {
	var old []storage.Run
	for i := range 5000 {
		old = append(old, newRun(i, time.Duration(i)*time.Second, filter.Failed))
	}
	rows := 0
	archive := watched(holding(t, old...), func(call compose.Call) {
		if !call.Counts {
			rows += call.Query.Limit
		}
	})
	e := newEngine(t, compose.Merge(holding(t, newRun(7, 7*time.Second, filter.Running), newRun(5000, 2*time.Hour, filter.Pending)), archive))
	summary, err := e.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", By: []string{"status"}})
	require.NoError(t, err)
	assert.Equal(t, []runlist.Count{{Value: "failed", Count: 4999}, {Value: "pending", Count: 1}, {Value: "running", Count: 1}}, summary.By["status"])
	assert.True(t, summary.Exact)
	assert.Less(t, rows, 250)
}

func TestMergeOfLargeRuns(t *testing.T) {
	var runs [2][]storage.Run
	for i := range 24 {
		run := newRun(i, time.Duration(i), filter.Running)
		run.Inputs = fmt.Appendf(nil, `{"n":%d,"text":"%s"}`, i, strings.Repeat("x", 500_000))
		runs[i%3/2] = append(runs[i%3/2], run)
	}
	listed := walk(t.Context(), t, newEngine(t, compose.Merge(holding(t, runs[0]...), holding(t, runs[1]...))), runlist.Request{Order: runlist.Oldest})
	require.Len(t, listed, 24)
	for i, run := range listed {
		assert.Contains(t, string(run.Inputs[:10]), fmt.Sprintf(`:%d,`, i))
	}
}

func TestMergePassesOnWhatIsWrongWithAStore(t *testing.T) {
	down := errors.New("archive is down")
	stranger := newRun(9, 0, filter.Running)
	stranger.ID.Tenant = "globex"
	adding := func(runs ...storage.Run) storage.Storage {
		return storeFunc(func(_ context.Context, _ storage.Query, page storage.Page) error {
			_ = slices.ContainsFunc(runs, func(r storage.Run) bool { return !page.Add(&r) })
			return nil
		})
	}
	list := func(archive storage.Storage) (runlist.Result, error) {
		return newEngine(t, compose.Merge(holding(t, newRun(1, 5, filter.Running)), archive)).List(t.Context(), runlist.Request{Tenant: "acme"})
	}
	_, err := list(storeFunc(func(context.Context, storage.Query, storage.Page) error { return down }))
	assert.ErrorIs(t, err, down)
	for rule, archive := range map[storage.Rule]storage.Storage{
		storage.RuleTenant: adding(stranger),
		storage.RuleOrder:  adding(newRun(2, 1, filter.Running), newRun(3, 2, filter.Running)),
	} {
		var breach *storage.Breach
		_, err = list(archive)
		require.ErrorAs(t, err, &breach)
		assert.Equal(t, rule, breach.Rule)
	}
	page, err := list(adding(newRun(3, 2, "lost"), newRun(2, 1, filter.Running)))
	require.NoError(t, err)
	assert.Equal(t, []string{"0001 running", "0002 running"}, brief(page.Runs))
	assert.Equal(t, 1, page.Skipped)
}
