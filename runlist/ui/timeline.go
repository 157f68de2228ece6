package ui

import (
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/calendar"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A chart of a range without a start has at least the usual number of days, unless the
// tenant is new. None has more than the most, as a summary has at most 1,500 buckets.
const usualDays, mostDays = 30, 1400

// A window is the time that is counted in buckets.
type window struct {
	filter.Range // in the viewer's zone
	scale
	stride  int          // units in each bucket
	guessed bool         // the store could not tell where its runs begin
	asked   filter.Range // the view's range, which may go on at either end
}

// days returns on how many dates the window lies.
func (w window) days() int {
	return int(calendar.Wall(w.Until).Sub(calendar.Wall(w.Since).Truncate(day))/day) + 1
}

// byBars returns w with no more buckets than a chart has bars for, as a store pays for each.
func (w window) byBars() window {
	w.stride = divideUp(w.days(), mostBars-1) // one is for what is earlier
	return w
}

func divideUp(n, by int) int { return (n + by - 1) / by }

// requestOver asks for the counts of a view by status, in all and over w.
func (v *visit) requestOver(of view, w window) runlist.SummaryRequest {
	return runlist.SummaryRequest{
		Tenant: v.caller.Tenant, Terms: of.terms(), By: []string{byStatus},
		Span: w.Range, Bucket: w.bucket, Stride: w.stride, Zone: of.clock.zone,
	}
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
		w.Since = startBefore(oldest, w.Until)
	}
	if limit := calendar.AddDays(w.Until, -mostDays); w.Since.Before(limit) {
		w.Since = limit
	}
	w.scale, w.stride = scaleFor(w.Until.Sub(w.Since)), 1
	w.guessed = w.asked.Since.IsZero() && oldest.IsZero()
	if !w.guessed {
		w = w.byBars()
	}
	return w, w.Since.Before(w.Until) && w.Since.Year() > 1
}

// The chart of a new tenant grows by a few steps, so that it keeps its scale from one update
// to the next.
var firstLengths = []time.Duration{time.Hour, day, 7 * day}

// startBefore returns where a chart begins that reaches from oldest to until.
func startBefore(oldest, until time.Time) time.Time {
	for _, length := range append(slices.Clip(firstLengths), usualDays*day) {
		start := calendar.Floor(until.Add(-length), scaleFor(length).bar)
		if !oldest.Before(start) {
			return start
		}
	}
	return calendar.AddDays(oldest.In(until.Location()), 0)
}

// oldest returns a time before which the tenant has no run, or the zero time if the view has
// no use for that or the store cannot tell.
func (v *visit) oldest() (time.Time, error) {
	if !v.view.timeRange().Since.IsZero() || v.offer.Terms&filter.ByCreated == 0 {
		return time.Time{}, nil
	}
	if !v.offer.Oldest {
		return v.oldestOfNewTenant()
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

// oldestOfNewTenant is for a store that cannot list its oldest run. It finds the shortest of
// firstLengths that has all the runs, which takes one call if none has.
func (v *visit) oldestOfNewTenant() (oldest time.Time, err error) {
	for _, length := range slices.Backward(firstLengths) {
		start := v.view.clock.now.Add(-length)
		before, err := v.engine.List(v.ctx, runlist.Request{
			Tenant: v.caller.Tenant, Terms: filter.Terms{filter.Created{Until: start}}, Limit: 1, Drop: storage.AllMembers,
		})
		if err != nil || before.Short || len(before.Runs) > 0 {
			return oldest, err
		}
		oldest = start
	}
	return oldest, nil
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

// timeline returns the view's runs over w. all is the summary for the tabs.
func (v *visit) timeline(w window, all *runlist.Summary) (t *timeline, err error) {
	if v.view.byFinish() || v.view.lessThanStatuses() {
		t, err = v.countTimeline(w, all)
	} else {
		t, err = v.createdTimeline(v.view.anyStatus(), w, all)
	}
	if err != nil {
		return nil, err
	}
	t.trim()
	finer := t.byBars()
	if !t.exact || finer.stride > t.stride/2 {
		return t, nil
	}
	t, err = v.countTimeline(finer, all) // the runs took up little of w
	if err != nil {
		return nil, err
	}
	t.trim()
	return t, nil
}

// lessThanStatuses reports whether the list has only some of the runs of its statuses' tabs.
func (v view) lessThanStatuses() bool { return v.retrying != nil || v.hasState() }

// countTimeline is for when the buckets of the tabs' summary do not serve.
func (v *visit) countTimeline(w window, all *runlist.Summary) (*timeline, error) {
	if v.view.byFinish() {
		return v.finishedTimeline(w, all)
	}
	of := v.view
	if !of.lessThanStatuses() {
		of = of.anyStatus() // so that every tab has the same days
	}
	summary, err := v.engine.Summarize(v.ctx, v.requestOver(of, w))
	if err != nil {
		return nil, err
	}
	return v.createdTimeline(of, w, &summary)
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

func total(counts byStatusCounts) (sum int) {
	for _, n := range counts {
		sum += n
	}
	return sum
}

func hasRuns(b runlist.BucketCounts) bool { return total(b.Counts) > 0 }

func (t *timeline) empty() bool {
	return total(t.earlier) == 0 && !slices.ContainsFunc(t.buckets, hasRuns)
}

// trim fits the timeline of a range without a start to its runs. It drops the days before the
// first run and, if the usual days have none, those after the last. It keeps days that are
// known to have runs which there was no time to count.
func (t *timeline) trim() {
	first := slices.IndexFunc(t.buckets, hasRuns)
	if !t.asked.Since.IsZero() || t.unit < day || first < 0 || !t.exact && !t.guessed {
		return
	}
	end := len(t.buckets)
	for !hasRuns(t.buckets[end-1]) {
		end--
	}
	zone, usual := t.Since.Location(), divideUp(usualDays, t.stride)
	if len(t.buckets)-end > usual {
		t.Until = t.buckets[end].Start.In(zone)
		t.asked.Until = t.Until
		t.buckets = t.buckets[:end]
	}
	t.buckets = t.buckets[max(min(first, len(t.buckets)-1-usual), 0):]
	t.Since = t.buckets[0].Start.In(zone)
}
