package storagetest

import (
	"time"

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

// surveyTimes writes two runs at each distance from now, oldest first, and
// surveys them. A store may refuse a time, and let old runs expire.
func (f *fixture) surveyTimes(distances ...time.Duration) {
	f.needChosenTimes()
	runs, lost := f.described(2*len(distances)), ""
	for i, distance := range distances {
		pair := runs[2*i : 2*i+2]
		for j := range pair {
			pair[j].CreatedAt = time.Now().UTC().Add(distance).Truncate(f.Precision)
			f.describe(&pair[j], 2*i+j)
		}
		if f.offer(f.Insert, pair) != nil || distance < -day && f.expired(&pair[0]) {
			lost = "the store does not keep runs that are far from the present"
		} else {
			f.learn(pair)
		}
	}
	f.survey(f.terms())
	for _, q := range f.orders(f.query(3)) {
		f.walk(q)
		for _, k := range f.model {
			f.expect(from(q, k.CreatedAt.Add(day/2).Truncate(f.rangeUnit())))
		}
	}
	rule.Need(lost == "", lost)
}

// expired reports whether the tenant's newest run is not found, even from just
// above it.
func (f *fixture) expired(run *storage.Run) bool {
	for _, q := range []storage.Query{f.query(2), from(f.query(2), run.CreatedAt.Add(time.Second+f.rangeUnit()).Truncate(f.rangeUnit()))} {
		for _, listed := range f.list(q).runs {
			if listed.ID == run.ID {
				return false
			}
		}
	}
	return true
}
