package storagetest

import (
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

var finishRules = []rule.Rule[*fixture]{{
	Name:  "finish/order",
	Says:  "under Query.ByFinish, the runs that have a finish time are listed by it, and no others",
	Cause: "the sort is ignored, or runs are chosen by their status and not by having a finish time",
	Check: func(f *fixture) { f.expect(f.byFinish(20)) },
}, {
	Name:  "finish/next_page",
	Says:  "under Query.ByFinish, a position is a finish time and a tie key, in each direction",
	Cause: "the position is compared with the creation time or by time alone, finish times are rounded, or ties are ordered by creation",
	Check: func(f *fixture) {
		q := f.byFinish(1)
		// These finish at one instant, and their ids are not in the order of creation.
		runs := f.runsAt(2, 0, 3, 1)
		for i := range runs {
			runs[i].CompletedAt = f.at(9)
		}
		// These finish one unit apart.
		for i, run := range f.runsAt(0, 0, 0) {
			run.CompletedAt = f.at(8).Add(123456*time.Microsecond + time.Duration(3-i)*f.Precision).Truncate(f.Precision)
			runs = append(runs, run)
		}
		for i := range runs {
			f.finish(&runs[i])
		}
		f.insert(runs)
		for _, q := range f.directions(q) {
			f.walk(q)
			for _, t := range append([]time.Time{f.at(9), f.at(9).Add(f.rangeUnit())}, farTimes...) {
				f.expect(from(q, t.Truncate(f.rangeUnit())))
			}
		}
	},
}, {
	Name:  "finish/long_page",
	Says:  "under Query.ByFinish, a page is right however many reads it takes",
	Cause: wrongPosition,
	Check: func(f *fixture) {
		q := f.byFinish(largestLimit)
		f.insert(f.finishInReverse(f.series(f.steps(260), 1)))
		for _, q := range f.directions(q) {
			f.walk(q)
		}
	},
}, {
	Name:  "finish/filters",
	Says:  "the tenant, every filter and every term apply under Query.ByFinish",
	Cause: "the query by finish time lacks a condition, or a filter's index is read in the order of creation",
	Check: func(f *fixture) {
		for _, q := range f.directions(f.byFinish(3)) {
			for _, q := range f.filterings(q) {
				f.walk(q)
				f.expect(lean(q))
			}
			f.walkTerms(q)
			if f.can(filter.ByStatus) {
				q.Filter.Statuses = filter.Statuses(f.needFinished()[0].Status)
				f.walk(q)
			}
		}
	},
}}

// byFinish inserts runs, and returns the query for them by finish time.
func (f *fixture) byFinish(limit int) storage.Query {
	f.needFeature(f.features.ByFinish, "Features.ByFinish")
	f.aboutFinish = true
	f.insertDescribed(16)
	f.needFinished()
	return storage.Query{Tenant: f.tenant, Limit: limit, ByFinish: true}
}

// needFinished returns the runs that the store lists with a finish time.
func (f *fixture) needFinished() []*storage.Run {
	runs := f.model.list(whole(storage.Query{Tenant: f.tenant, ByFinish: true}))
	rule.Need(len(runs) > 1, "Harness.Members lacks storage.MemberCompletedAt, or Harness.Statuses a finished one")
	return runs
}
