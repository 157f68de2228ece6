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
	Name:  "range/start",
	Says:  "a position with an empty tie key lies below every run of its instant",
	Cause: "an empty tie key is taken for no position, is converted to the id's type, or the time is rounded",
	Check: func(f *fixture) {
		for _, run := range f.insert(f.runsAt(0, 2, 2, 4))[1:] {
			for _, units := range []time.Duration{-1, 0, 1} {
				f.expectFrom(run.CreatedAt.Add(units * max(f.rangeUnit(), f.Precision)))
			}
		}
	},
}, {
	Name:  "range/precision",
	Says:  "Features.Precision is true: every time is a multiple of it, and a position at any multiple is exact",
	Cause: "the declared unit is finer than the column's, so a position is rounded",
	Check: func(f *fixture) {
		unit := f.features.Precision
		f.needFeature(unit != 0, "Features.Precision")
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
		f.expect(from(q, t.Truncate(f.rangeUnit()).UTC()))
	}
}

func (f *fixture) mustBeWhole(run *storage.Run, unit time.Duration) {
	if !run.CreatedAt.Truncate(unit).Equal(run.CreatedAt) {
		rule.FailBecause("the declared unit is coarser than the times that the store lists, so a range would lose runs; declare the true one, or truncate times when writing",
			rule.Line("got", "%s", f.showRun(run)), rule.Line("want", "a multiple of %v", unit))
	}
}
