package storagetest

import "github.com/listruns/listruns/storagetest/internal/rule"

var ascendingRules = []rule.Rule[*fixture]{{
	Name:  "ascending/order",
	Says:  "an ascending list is the exact reverse of the descending one",
	Cause: "the time, the tie key or the comparison with the position is not turned around, or a descending page is reversed",
	Check: func(f *fixture) {
		f.needAscending()
		f.insert(shuffled(f.series(7, 3)))
		q := f.query(2)
		q.Ascending = true
		f.walk(q)
	},
}, {
	Name:  "ascending/filters",
	Says:  "an ascending list is right under every filter, on every page",
	Cause: "one form of the query is not turned around, or the ascending one lacks a filter",
	Check: func(f *fixture) {
		f.needAscending()
		f.insert(f.vary(f.series(36, 14)))
		for _, q := range f.filterings(f.query(2)) {
			q.Ascending = true
			f.walk(q)
		}
	},
}}

func (f *fixture) needAscending() { f.needFeature(f.features.Ascending, "Features.Ascending") }
