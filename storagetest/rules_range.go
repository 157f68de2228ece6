package storagetest

import (
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// farTimes are the extremes of a range's start, times beyond the limits of
// common column types, and one whose Unix time has a digit less than today's.
var farTimes = []time.Time{year(1678), year(1900), year(1970).Add(-time.Second), year(1970), year(2000), year(2039), year(2107), year(2262)}

func year(y int) time.Time { return time.Date(y, 1, 1, 0, 0, 0, 0, time.UTC) }

var rangeRules = []rule.Rule[*fixture]{{
	Name:  "ascending/order",
	Says:  "an ascending list is the exact reverse of the descending one",
	Cause: "the time, the tie key or the comparison with the position is not turned around, or a descending page is reversed",
	Check: func(f *fixture) {
		rule.Need(f.features.Ascending, "the store does not declare Features.Ascending")
		f.insert(shuffled(f.series(7, 3)))
		q := f.query(2)
		q.Ascending = true
		f.walk(q)
	},
}, {
	Name:  "range/start",
	Says:  "a position with an empty tie key lies below every run of its instant",
	Cause: "an empty tie key is taken for no position, is converted to the id's type, or the time is rounded",
	Check: func(f *fixture) {
		f.insert(f.runsAt(0, 2, 2, 4))
		for tick := -1; tick <= 5; tick++ {
			f.expectFrom(f.at(tick))
			f.expectFrom(f.at(tick).Add(f.rangeUnit()))
		}
	},
}, {
	Name:  "range/far",
	Says:  "a position may lie anywhere from 1678 to 2262",
	Cause: "the time overflows the column's type or is compared as text, or zero is taken for no position",
	Check: func(f *fixture) {
		f.insert(f.series(2, 1))
		for _, t := range farTimes {
			f.expectFrom(t)
		}
	},
}, {
	Name:  "range/precision",
	Says:  "Features.Precision is true: every time is a multiple of it, and a position at any multiple is exact",
	Cause: "the declared unit is finer than the column's, so a position is rounded",
	Check: func(f *fixture) {
		unit := f.features.Precision
		rule.Need(unit != 0, "the store does not declare Features.Precision")
		if unit < 0 {
			rule.FailBecause("the unit is negative", rule.Line("got", "Features.Precision = %v", unit))
		}
		runs := f.series(2, 1)
		for i := range runs {
			runs[i].CreatedAt = runs[i].CreatedAt.Add(123456789).Truncate(f.Precision)
		}
		f.insert(runs)
		for _, run := range f.expect(f.query(2)) {
			f.mustBeWhole(run, unit)
			f.expectFrom(run.CreatedAt.Add(-unit))
			f.expectFrom(run.CreatedAt.Add(unit))
		}
		// A harness that takes its precision from the declaration never writes a
		// finer time, so offer one. The store may round it or refuse it.
		if f.Precision == unit && unit > time.Nanosecond {
			fine := f.runsAt(10)
			fine[0].CreatedAt = fine[0].CreatedAt.Add(unit/10 + time.Nanosecond)
			if f.Insert(f.ctx, fine...) == nil {
				for _, run := range f.list(f.query(3)).runs {
					f.mustBeWhole(run, unit)
				}
			}
		}
	},
}}

// rangeUnit returns the unit to which an engine rounds the start of a range.
func (f *fixture) rangeUnit() time.Duration {
	if f.features.Precision > 0 {
		return f.features.Precision
	}
	return time.Second
}

// expectFrom expects a time range that starts at t, in every form of query.
func (f *fixture) expectFrom(t time.Time) {
	for _, q := range f.forms(10) {
		f.expect(from(q, t.Truncate(f.rangeUnit())))
	}
}

func (f *fixture) mustBeWhole(run *storage.Run, unit time.Duration) {
	if !run.CreatedAt.Truncate(unit).Equal(run.CreatedAt) {
		rule.FailBecause("the declared unit is coarser than the times that the store lists, so a range would lose runs; declare the true one, or truncate times when writing",
			rule.Line("got", "%s", f.showRun(run)), rule.Line("want", "a multiple of %v", unit))
	}
}
