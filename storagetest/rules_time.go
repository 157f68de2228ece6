package storagetest

import (
	"cmp"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

const day = 24 * time.Hour

var timeRules = []rule.Rule[*fixture]{{
	Name:  "time/gaps",
	Says:  "a list goes on across hours, days and years without a run",
	Cause: "the store ends at an empty partition, looks back only so far, or orders its partitions as text",
	Check: func(f *fixture) {
		f.surveyTimes(-3700*day, -800*day, -400*day, -130*day, -95*day, -35*day, -9*day, -4*day, -3*day, -2*day, -30*time.Hour)
	},
}, {
	Name:  "time/future",
	Says:  "a run is listed even if it was created just now, or by a clock that is ahead",
	Cause: "a list without a position starts at the present, or at today's partition",
	Check: func(f *fixture) { f.surveyTimes(-day, 0, time.Minute, 3*time.Hour, 2*day, 400*day) },
}, {
	Name:  "time/long_runs",
	Says:  "under Query.ByFinish, a run has its place however long before its finish it was created",
	Cause: "the position, which is a finish time, also bounds the creation time or chooses the partitions",
	Check: func(f *fixture) {
		f.needFeature(f.features.ByFinish, "Features.ByFinish")
		f.aboutFinish = true
		// The earlier a run is created, the later it finishes.
		var times []time.Time
		var delays []time.Duration
		for _, days := range []time.Duration{800, 400, 70, 35, 9, 4, 2, 1} {
			times, delays = append(times, f.start.Add(-days*day)), append(delays, days*(day+time.Minute))
		}
		skipIfLost := f.insertAt(times, delays...)
		for _, q := range f.directions(storage.Query{Tenant: f.tenant, Limit: 1, ByFinish: true}) {
			f.walk(q)
		}
		skipIfLost()
		f.needFinished()
	},
}, {
	Name:  "time/ranges",
	Says:  "ranges and buckets are exact across midnights, months and years, however long a run took",
	Cause: "partitions or totals are chosen by whole days from a bound that is none, or a finish is taken to lie soon after the creation",
	Check: func(f *fixture) {
		midnight := f.start.Truncate(day)
		month := midnight.AddDate(0, 0, -2-midnight.AddDate(0, 0, -3).Day())
		var times []time.Time
		for _, edge := range []time.Time{year(month.Year()), month, midnight.Add(-2 * day), midnight.Add(-day), midnight} {
			times = append(times, edge.Add(-7*time.Hour), edge.Add(-time.Second), edge, edge.Add(40*time.Minute))
		}
		slices.SortFunc(times, time.Time.Compare)
		skipIfLost := f.insertAt(times, 0, 3*time.Hour, 50*time.Hour, 0, 70*day)
		var ranges []filter.Range
		for _, since := range append(sample(f.model, 5, creationTime), time.Time{}) {
			for _, until := range append(sample(f.model, 6, creationTime), time.Time{}) {
				ranges = append(ranges, filter.Range{Since: since, Until: until}, filter.Range{Since: since, Until: cmp.Or(until, midnight).Add(time.Hour)})
			}
		}
		orders := f.orders(f.query(50))
		for i, r := range slices.DeleteFunc(ranges, func(r filter.Range) bool { return r.Validate() != nil }) {
			for _, term := range f.applied([]filter.Term{filter.Created(r), filter.Finished(r)}) {
				f.expect(with(orders[i%len(orders)], term))
				if f.features.Tallies {
					f.expectTally(with(f.query(50), term), storage.Tally{})
				}
			}
			if _, ok := f.Store.(storage.Counter); ok {
				unit := max(f.features.Precision, time.Nanosecond)
				f.expectCount(storage.CountQuery{Tenant: f.tenant, Created: filter.Range{Since: r.Since.Truncate(unit), Until: r.Until.Truncate(unit)}, Limit: 100})
			}
		}
		f.survey(f.terms())
		for i := 0; f.features.Tallies && i < 6; i++ {
			f.expectBuckets(calendars(midnight, 60)[i])
		}
		skipIfLost()
	},
}, {
	Name:  "time/finer",
	Says:  "a run that is written with a finer time than the store keeps is ordered by the time that it is listed with",
	Cause: "the encoded run has a finer time than the column that orders it; truncate CreatedAt before storage.Encode",
	Check: func(f *fixture) {
		f.needChosenTimes()
		// Their ids increase as their times decrease.
		runs := f.series(4, 4)
		for i := range runs {
			runs[i].CreatedAt = runs[i].CreatedAt.Add(f.Precision*time.Duration(4-i)/10 + time.Duration(4-i))
		}
		rule.Need(f.Insert(f.ctx, runs...) == nil, "the store refuses a time that is finer than Harness.Precision")
		listed := f.glance(f.tenant, len(runs))
		for i := range runs {
			if run := listed[runs[i].ID]; run != nil {
				runs[i].CreatedAt = run.CreatedAt
				f.mustBeWhole(run, max(f.features.Precision, time.Nanosecond))
			}
		}
		f.learn(runs)
		for _, q := range f.directions(f.query(1)) {
			f.walk(q)
		}
	},
}}

// surveyTimes writes two runs at each distance from now, and surveys them.
func (f *fixture) surveyTimes(distances ...time.Duration) {
	var times []time.Time
	for _, distance := range distances {
		t := time.Now().UTC().Add(distance)
		times = append(times, t, t)
	}
	skipIfLost := f.insertAt(times, 0)
	f.survey(f.terms())
	for _, q := range f.orders(f.query(3)) {
		f.walk(q)
		for i := 0; i < len(times); i += 2 {
			f.expect(from(q, times[i].Add(day/2).Truncate(f.rangeUnit())))
		}
	}
	skipIfLost()
}

// insertAt inserts a run at each time, oldest first, and delays their finishes
// in turn. A store may refuse a time, and let old runs expire. The rule should
// then check what it can, and end with the function that insertAt returns.
func (f *fixture) insertAt(times []time.Time, delays ...time.Duration) (skipIfLost func()) {
	f.needChosenTimes()
	runs, kept := f.described(len(times)), true
	for i, t := range times {
		run := &runs[i]
		run.CreatedAt = t.Truncate(f.Precision)
		f.describe(run, i)
		if !run.CompletedAt.IsZero() {
			run.CompletedAt = run.CompletedAt.Add(delays[i%len(delays)]).Truncate(f.Precision)
		}
		if f.offer(f.Insert, runs[i:i+1]) != nil || t.Before(f.start.Add(-time.Hour)) && f.expired(run) {
			kept = false
		} else {
			f.learn(runs[i : i+1])
		}
	}
	return func() { rule.Need(kept, "the store does not keep runs that are far from the present") }
}

// expired reports whether the tenant's newest run is not found, even from just
// above it.
func (f *fixture) expired(run *storage.Run) bool {
	for _, q := range []storage.Query{f.query(4), from(f.query(4), run.CreatedAt.Add(time.Second+f.rangeUnit()).Truncate(f.rangeUnit()))} {
		for _, listed := range f.list(q).runs {
			if listed.ID == run.ID {
				return false
			}
		}
	}
	return true
}
