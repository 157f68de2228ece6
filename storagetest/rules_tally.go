package storagetest

import (
	"fmt"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

var tallyRules = []rule.Rule[*fixture]{{
	Name:  "tally/statuses",
	Says:  "a tally counts each of the tenant's runs once by its status, whatever Query.Limit is",
	Cause: "the count lacks the tenant or stops at the limit, or the runs are added as well as their counts",
	Check: func(f *fixture) {
		f.needTallies()
		f.insertDescribed(12)
		f.insertEachStatus()
		q := f.query(2)
		for _, name := range append(spellings(string(f.tenant)), f.Tenants.absent(f.tenantNames())) {
			q.Tenant = tenant.ID(name)
			if q.Tenant.Valid() {
				f.expectTally(q, storage.Tally{})
			}
		}
	},
}, {
	Name:  "tally/groups",
	Says:  "a tally counts a run once under its workflow, its cause and each value of each label, as far as those are asked for",
	Cause: "Tally.ByCause is ignored, an error without a message does not go by its code, a group is missing or cut, a join counts a run twice, a derived label is not counted, or a collation joins two values",
	Check: func(f *fixture) {
		f.needTallies()
		f.insertDescribed(12)
		f.insertAwkward()
		written, _ := f.Workflows.lookalikes(byCase, f.Workflows.fresh("other", 2))
		runs := f.series(len(written), 1)
		for i := range runs {
			runs[i].WorkflowID = written[i]
			if slices.Contains(f.workflows, written[i]) {
				f.describe(&runs[i], 0)
			}
		}
		f.insert(runs)
		f.expectTally(f.query(2), storage.Tally{ByWorkflow: true})
		if f.can(filter.ByExpr) {
			f.insertLikeFailures()
			f.expectTally(f.query(2), storage.Tally{ByCause: true})
		}
		for _, name := range f.talliedLabels() {
			f.expectTally(f.query(2), storage.Tally{Labels: []string{name}})
		}
		all := f.fullTally()
		all.Edges = nil
		f.expectTally(f.query(2), all)
	},
}, {
	Name:  "tally/buckets",
	Says:  "a tally counts a run in the bucket [Edges[i], Edges[i+1]) that holds its creation time; edges may be any instants",
	Cause: "the buckets are taken to be equal or to start at a whole hour of UTC, an edge is on the wrong side or rounded, or the total is only that of the buckets",
	Check: func(f *fixture) {
		f.needTallies()
		runs := f.insert(f.vary(f.runsAt(-3600, -1801, -1800, -61, -1, 0, 0, 1, 59, 60, 1800, 3599)))
		var exact, beside, halves []time.Time
		for i, run := range runs {
			exact, beside = append(exact, run.CreatedAt.UTC()), append(beside, run.CreatedAt.Add(1).UTC())
			halves = append(halves, f.start.Add(time.Duration(i-6)*30*time.Minute))
		}
		for _, edges := range append(calendars(f.start, 3), exact, beside, halves, exact[3:8], []time.Time{year(1500), f.start, year(2500)}) {
			edges = slices.CompactFunc(slices.SortedFunc(slices.Values(edges), time.Time.Compare), time.Time.Equal)
			if len(edges) > 1 {
				f.expectTally(f.query(2), storage.Tally{Edges: edges})
			}
		}
	},
}, {
	Name:  "tally/expressions",
	Says:  "under an expression, a store counts exactly the runs that match, or else lists them",
	Cause: "the store counts by a condition that only narrows the rows; ignore the tally unless every test is applied exactly",
	Check: func(f *fixture) {
		f.needTallies()
		tests := f.insertTested()
		terms := f.groupsOf(tests)
		for _, test := range tests {
			terms = append(terms, test)
		}
		for _, term := range f.applied(terms) {
			f.expectTally(with(f.query(100), term), storage.Tally{})
		}
	},
}, {
	Name:  "tally/filters",
	Says:  "a tally equals the walk under every filter and term",
	Cause: "the counts lack a condition of the list, come from totals that it does not reach, or take a run once for each value, id or name that it matches",
	Check: func(f *fixture) {
		f.needTallies()
		f.insertDescribed(12)
		terms := f.terms()
		for _, q := range f.filterings(f.query(2)) {
			f.expectTallies(q)
			for _, term := range f.broad(terms, 1) {
				f.expectTallies(with(q, term))
			}
		}
		for _, r := range awkwardRanges(f.model[len(f.model)/2].CreatedAt) {
			terms = append(terms, filter.Created(r))
		}
		for _, term := range f.applied(append(terms, f.insertNamesakes()...)) {
			f.expectTally(with(f.query(2), term), storage.Tally{})
			f.expectTally(with(f.query(2), term), f.fullTally())
		}
	},
}, {
	Name:  "tally/large",
	Says:  "a tally is exact however many runs, values and buckets there are",
	Cause: "the count has a ceiling, or calls Tally.Stop before the deadline",
	Check: func(f *fixture) {
		f.needTallies()
		runs := f.vary(f.series(1100, 1))
		workflows := f.Workflows.fresh("many", 300)
		for i := range runs {
			runs[i].WorkflowID = workflows[i%len(workflows)]
			if len(f.labels) > 0 && i < len(workflows) {
				f.label(&runs[i], fmt.Sprint("v", i))
			}
		}
		f.insert(runs)
		q := f.query(largestLimit)
		for _, q.Deadline = range []time.Time{{}, time.Now().Add(time.Minute)} {
			f.expectTallies(q)
		}
		for _, term := range f.nearest(f.terms(), 1, len(runs)) {
			f.expectTally(with(q, term), storage.Tally{})
		}
		f.expectBuckets(calendars(f.start.Add(-12*time.Hour), 740)[0])
	},
}, {
	Name:  "tally/stop",
	Says:  "past Query.Deadline a tally is exact, or calls Stop and has lower bounds",
	Cause: "the count ends at the deadline with an error or without calling Tally.Stop, or what it has by then is an estimate",
	Check: func(f *fixture) {
		f.needTallies()
		f.insert(f.described(f.steps(1100)))
		q := f.query(largestLimit)
		q.Deadline = time.Now().Add(-time.Millisecond)
		f.expectTallies(q)
		for _, term := range f.nearest(f.terms(), 1, len(f.model)) {
			f.expectTally(with(q, term), storage.Tally{})
		}
		f.needCutShort()
	},
}}

func (f *fixture) needTallies() { f.needFeature(f.features.Tallies, "Features.Tallies") }
