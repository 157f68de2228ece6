package ui

import (
	"cmp"
	"context"
	"slices"
	"sort"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// finishedTimeline has a bucket for each bar. A summary's buckets are of creation only, so
// a short list is read, and a long one is counted bar by bar. all is the summary for the tabs.
func (v *visit) finishedTimeline(w window, all *runlist.Summary) (t *timeline, err error) {
	const shortList = 5000
	t = &timeline{window: w, earlier: byStatusCounts{}}
	for start := w.Since; start.Before(w.Until); start = barAfter(start, w.bar, w.stride) {
		t.buckets = append(t.buckets, runlist.BucketCounts{Start: start, Counts: byStatusCounts{}})
	}
	chosen := cmp.Or(term[filter.StatusSet](v.view), filter.AllStatuses)
	if all.Exact && runsIn(chosen, all) <= shortList {
		t.exact, err = v.readFinishes(t)
	} else {
		t.exact, err = v.countFinishes(t)
	}
	return t, err
}

func (v *visit) readFinishes(t *timeline) (complete bool, err error) {
	req := runlist.Request{Terms: v.view.filterTerms(), Sort: runlist.ByFinish, Drop: storage.AllMembers &^ storage.MemberCompletedAt}
	return v.readWithinBudget(req, func(run *storage.Run) {
		next := sort.Search(len(t.buckets), func(i int) bool { return t.buckets[i].Start.After(run.CompletedAt) })
		if next == 0 {
			t.earlier[run.Status]++
		} else {
			t.buckets[next-1].Counts[run.Status]++
		}
	})
}

// readWithinBudget hands each the runs of a list, until the engine's budget is spent. It
// reports whether those were all.
func (v *visit) readWithinBudget(req runlist.Request, each func(*storage.Run)) (complete bool, err error) {
	deadline := time.Now().Add(v.offer.Budget)
	req.Tenant = v.caller.Tenant
	first, err := v.engine.List(v.ctx, req)
	if err != nil {
		return false, err
	}
	for i := range first.Runs {
		each(&first.Runs[i])
	}
	if first.NextCursor == "" || first.Short {
		return first.NextCursor == "", nil
	}

	// All reads larger pages than List may, but where few runs match it searches on
	// until its context ends.
	ctx, cancel := context.WithDeadline(v.ctx, deadline.Add(v.offer.Budget))
	defer cancel()
	req.Terms, req.Cursor = nil, first.NextCursor
	for run, err := range v.engine.All(ctx, req) {
		if time.Now().After(deadline) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		each(&run)
	}
	return true, nil
}

// countFinishes goes from the latest bar to the earliest, until the engine's budget is spent.
func (v *visit) countFinishes(t *timeline) (complete bool, err error) {
	deadline := time.Now().Add(v.offer.Budget)
	bars := t.buckets
	if t.asked.Since.Before(t.Since) {
		bars = slices.Concat([]runlist.BucketCounts{{Start: t.asked.Since, Counts: t.earlier}}, bars)
	}
	until := t.asked.Until
	for _, bar := range slices.Backward(bars) {
		if time.Now().After(deadline) {
			return false, nil
		}
		summary, err := v.summarize(v.view.during(filter.Range{Since: bar.Start, Until: until}), 0, byStatus)
		if err != nil {
			return false, err
		}
		for _, c := range summary.By[byStatus] {
			bar.Counts[filter.Status(c.Value)] = c.Count
		}
		if !summary.Exact {
			return false, nil
		}
		until = bar.Start
	}
	return true, nil
}
