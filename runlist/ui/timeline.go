package ui

import (
	"maps"
	"slices"
	"sort"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/calendar"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A chart of a range without a start has at least the usual number of days. None has more
// than the most, as a summary has at most 1,500 buckets.
const usualDays, mostDays = 30, 1400

// A window is the time that is counted in buckets.
type window struct {
	filter.Range // in the viewer's zone
	scale
	asked filter.Range // the view's range, which may go on at either end
}

// window returns the view's range up to now. If that has no start, it reaches back to
// oldest, before which there is no run; the zero time if that is not known.
func (v view) window(oldest time.Time) (w window, ok bool) {
	w.asked = v.timeRange()
	w.Since, w.Until = w.asked.Since.In(v.clock.zone), w.asked.Until.In(v.clock.zone)
	if w.Until.IsZero() || w.Until.After(v.clock.now) {
		w.Until = v.clock.now
	}
	if w.Since.IsZero() {
		w.Since = calendar.AddDays(w.Until, -usualDays)
		if oldest.Before(w.Since) {
			w.Since = calendar.AddDays(oldest.In(v.clock.zone), 0)
		}
	}
	if limit := calendar.AddDays(w.Until, -mostDays); w.Since.Before(limit) {
		w.Since = limit
	}
	w.scale = scaleFor(w.Until.Sub(w.Since))
	return w, w.Since.Before(w.Until) && w.Since.Year() > 1
}

// oldest returns when the tenant's first run was created, or the zero time if the view has
// no use for that or the store cannot tell.
func (v *visit) oldest() (time.Time, error) {
	if !v.offer.Oldest || v.view.byFinish() || !v.view.timeRange().Since.IsZero() {
		return time.Time{}, nil
	}
	first, err := v.engine.List(v.ctx, runlist.Request{Tenant: v.caller.Tenant, Order: runlist.Oldest, Limit: 1, Drop: storage.AllMembers})
	switch {
	case err != nil || first.Short && len(first.Runs) == 0:
		return time.Time{}, err
	case len(first.Runs) == 0:
		return v.view.clock.now, nil
	}
	return first.Runs[0].CreatedAt, nil
}

// byStatusCounts are numbers of runs.
type byStatusCounts = map[filter.Status]int

// A timeline holds every run of a list by its time. Those after its window, as from a
// clock that is ahead, are in the last bucket.
type timeline struct {
	window
	buckets []runlist.BucketCounts
	earlier byStatusCounts // before the window
	exact   bool
}

// createdTimeline completes a summary of a view, by status and over w.
func (v *visit) createdTimeline(of view, w window, summary *runlist.Summary) (*timeline, error) {
	t := &timeline{window: w, buckets: summary.Buckets, earlier: byStatusCounts{}, exact: summary.Exact}
	outside := byStatusCounts{}
	for _, c := range summary.By[byStatus] {
		status := filter.Status(c.Value)
		for _, b := range t.buckets {
			c.Count -= b.Counts[status]
		}
		if c.Count > 0 {
			outside[status] = c.Count
		}
	}
	if len(outside) == 0 || !summary.Exact {
		return t, nil
	}
	if w.asked.Since.Before(w.Since) {
		before, err := v.summarize(of.during(filter.Range{Since: w.asked.Since, Until: w.Since}), 0, byStatus)
		if err != nil {
			return nil, err
		}
		for _, c := range before.By[byStatus] {
			t.earlier[filter.Status(c.Value)] = c.Count
		}
		t.exact = before.Exact
	}
	if t.exact && !w.Until.Equal(w.asked.Until) {
		for status, n := range outside {
			t.buckets[len(t.buckets)-1].Counts[status] += max(n-t.earlier[status], 0)
		}
	}
	return t, nil
}

// finishedTimeline reads the finish times of the view's runs, the latest first, until the
// engine's budget is spent. A summary's buckets are of creation only.
func (v *visit) finishedTimeline(w window) (t *timeline, err error) {
	t = &timeline{window: w, earlier: byStatusCounts{}}
	for start := calendar.Floor(w.Since, w.unit); start.Before(w.Until); start = calendar.Next(start, w.unit) {
		t.buckets = append(t.buckets, runlist.BucketCounts{Start: start, Counts: byStatusCounts{}})
	}
	req := runlist.Request{Terms: v.view.filterTerms(), Sort: runlist.ByFinish, Drop: storage.AllMembers &^ storage.MemberCompletedAt}
	t.exact, err = v.readWithinBudget(req, func(run *storage.Run) {
		next := sort.Search(len(t.buckets), func(i int) bool { return t.buckets[i].Start.After(run.CompletedAt) })
		if next == 0 {
			t.earlier[run.Status]++
		} else {
			t.buckets[next-1].Counts[run.Status]++
		}
	})
	return t, err
}

func total(counts byStatusCounts) (sum int) {
	for n := range maps.Values(counts) {
		sum += n
	}
	return sum
}

func hasRuns(b runlist.BucketCounts) bool { return total(b.Counts) > 0 }

func (t *timeline) empty() bool {
	return total(t.earlier) == 0 && !slices.ContainsFunc(t.buckets, hasRuns)
}

// trim fits the timeline of a range without a start to its runs. It drops the days before the
// first run and, if the usual days have none, those after the last.
func (t *timeline) trim() {
	first := slices.IndexFunc(t.buckets, hasRuns)
	if !t.asked.Since.IsZero() || first < 0 {
		return
	}
	end := len(t.buckets)
	for !hasRuns(t.buckets[end-1]) {
		end--
	}
	zone := t.Since.Location()
	if len(t.buckets)-end > usualDays {
		t.Until = t.buckets[end].Start.In(zone)
		t.asked.Until = t.Until
		t.buckets = t.buckets[:end]
	}
	t.buckets = t.buckets[max(min(first, len(t.buckets)-1-usualDays), 0):]
	t.Since = t.buckets[0].Start.In(zone)
}
