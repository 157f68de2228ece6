package storagetest

import (
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

var hiddenRules = []rule.Rule[*fixture]{{
	Name:  "hidden/list",
	Says:  "no list holds a run that is hidden from the caller",
	Cause: "a wrapper's page checks only one of Add and AddEncoded, or one form of the query goes around it; see compose.Narrow",
	Check: func(f *fixture) {
		f.insertMixed(12, func(i int) bool { return i%2 == 1 })
		for _, q := range f.orders(f.filterings(f.query(20))...) {
			f.expect(q)
		}
	},
}, {
	Name:  "hidden/full_pages",
	Says:  "a page is full however many hidden runs lie between its runs",
	Cause: "hidden runs count towards the limit, so the short page ends the list; read on until the page is full",
	Check: func(f *fixture) {
		f.insertMixed(1100, func(i int) bool { return i > 2 && i < 1080 || i%2 == 0 })
		for _, q := range f.orders(f.query(4)) {
			f.walk(q)
		}
	},
}, {
	Name:  "hidden/counts",
	Says:  "no count, search or look-up tells of a hidden run",
	Cause: "CountRuns, a tally or a term is passed to the store beneath as it is",
	Check: func(f *fixture) {
		f.insertMixed(12, func(i int) bool { return i%2 == 1 })
		f.survey(f.terms())
	},
}, {
	Name:  "hidden/drop",
	Says:  "which runs are hidden does not depend on Query.Drop or Query.MaxBytes",
	Cause: "the member that decides is left out before it is looked at",
	Check: func(f *fixture) {
		f.insertMixed(12, func(i int) bool { return i%2 == 1 })
		f.expect(storage.Query{Tenant: f.tenant, Limit: 20, Drop: droppable})
		f.expect(storage.Query{Tenant: f.tenant, Limit: 20, MaxBytes: 1})
	},
}, {
	Name:  "hidden/reach",
	Says:  "a short page does not tell the time of a hidden run",
	Cause: "the store ends at the deadline without Reach, or reaches past a run that it has not added",
	Check: func(f *fixture) {
		n := f.steps(1200)
		f.insertSome(f.finishInReverse(f.apart(n)), func(i int) bool { return i > 2 && i < n-3 })
		rare := f.nearest(f.terms(), 1, 1)
		for _, q := range f.orders(f.query(4)) {
			f.walkShort(q)
			for _, term := range rare {
				f.walkShort(with(q, term))
			}
		}
		f.needCutShort()
	},
}}

// insertMixed inserts n runs, of which some are hidden.
func (f *fixture) insertMixed(n int, hidden func(i int) bool) { f.insertSome(f.apart(n), hidden) }

// apart returns n described runs, of which no two share an instant.
func (f *fixture) apart(n int) []storage.Run {
	runs := f.described(n)
	for i := range runs {
		runs[i].CreatedAt = f.at(i)
		f.describe(&runs[i], i/2)
	}
	return runs
}

// insertSome inserts runs, some of them as hidden ones.
func (f *fixture) insertSome(runs []storage.Run, hidden func(i int) bool) {
	rule.Need(f.InsertHidden != nil, "the harness has no InsertHidden; a store that hides no runs needs none")
	n := len(runs)
	// They are written in order, in case the store assigns the times.
	for len(runs) > 0 {
		first, alike := n-len(runs), 1
		for alike < len(runs) && hidden(first+alike) == hidden(first) {
			alike++
		}
		if hidden(first) {
			mustWrite("InsertHidden", f.offer(f.InsertHidden, runs[:alike]))
			f.hidden.add(runs[:alike]...)
		} else {
			f.insert(runs[:alike])
		}
		runs = runs[alike:]
	}
}
