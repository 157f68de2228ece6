package storagetest

import (
	"slices"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

var resumeRules = []rule.Rule[*fixture]{{
	Name:  "hint/resume",
	Says:  "with the hint that was set when a run was added, a page starts just beyond that run",
	Cause: "the hint is the token of the next batch and not of the one that holds the run, or it is trusted over Query.After",
	Check: func(f *fixture) {
		f.insertHinted()
		for _, q := range f.orders(f.filterings(f.query(0))...) {
			// An engine asks for one run more than it shows, and may show fewer.
			for _, q.Limit = range []int{8, 61} {
				f.walkHinted(q, q.Limit-1)
			}
			f.walkHinted(q, 25)
		}
	},
}, {
	Name:  "hint/stale",
	Says:  "a hint that is out of date, or that the store does not know, changes no page, in any order",
	Cause: "an expired token is an error or the end of the list, or an offset is trusted after runs have come or gone; fall back on Query.After",
	Check: func(f *fixture) {
		runs := f.insertHinted()
		q := after(f.query(31), &runs[len(runs)/4])
		q.Hint = "of another store"
		f.expect(q)
		if f.features.ByFinish {
			f.insert(f.finishInReverse(f.series(len(runs), 1)))
		}
		aged := false
		for i, q := range f.orders(f.query(31)) {
			aged = f.ageHints(q, i) || aged
		}
		rule.Need(aged, "the store kept to one hint; if its backend has larger batches, set Harness.Step")
	},
}, {
	Name:  "reach/short_pages",
	Says:  "past Query.Deadline a page is whole, or ends where Reach said stop with every match up to there; the walk goes on from there",
	Cause: "the store ends at the deadline without Reach or with an error, goes on after it, or reaches past a run that it has not added",
	Check: func(f *fixture) {
		n := f.steps(200)
		if f.features.Terms != 0 {
			n = f.steps(1200)
		}
		for _, q := range f.sparseQueries(f.insertSparse(n)) {
			f.walkShort(q)
		}
		f.walkShort(f.query(min(n/2, largestLimit)))
		f.needCutShort()
	},
}, {
	Name:  "reach/by_finish",
	Says:  "under Query.ByFinish, Reach is given a finish time, and a walk of short pages loses no run",
	Cause: wrongPosition,
	Check: func(f *fixture) {
		f.byFinish(1)
		runs, rare := f.sparse(f.steps(1200))
		rare.Statuses = 0
		f.insert(f.finishInReverse(runs))
		for _, q := range append(f.sparseQueries(rare), f.directions(f.query(largestLimit))...) {
			q.ByFinish = true
			f.walkShort(q)
		}
		f.needCutShort()
	},
}, {
	Name:  "reach/plain_page",
	Says:  "a page without Reach, SetHint and a tally, such as a wrapper's, is filled whatever Query.Deadline is",
	Cause: "the store ends at the deadline by itself, or takes it that every page has a tally",
	Check: func(f *fixture) {
		for _, q := range append(f.sparseQueries(f.insertSparse(f.steps(200))), f.query(150)) {
			q.Deadline = time.Now().Add(-time.Millisecond)
			f.judge(q, f.serve(f.ctx, q, &page{plain: true}))
			f.cutShort = f.cutShort || f.call(f.ctx, q, nil).short
		}
		f.needCutShort()
	},
}}

// steps returns n, or more if it takes more runs to make the store work in several steps.
func (f *fixture) steps(n int) int { return max(n, 2*f.Step+100) }

// needCutShort skips a rule on deadlines that has not seen the store heed one.
func (f *fixture) needCutShort() {
	rule.Need(f.cutShort, "the store never ended early at Query.Deadline, which is no fault; if it does so only after many rows, set Harness.Step")
}

// mostShortPages keeps a store whose steps are small from thousands of calls.
const mostShortPages = 64

// walkShort walks q with no time for any of its first pages.
func (f *fixture) walkShort(q storage.Query) {
	q.Deadline = time.Now().Add(-time.Millisecond)
	for i := range len(f.model) + len(f.hidden) + 1 {
		if i == mostShortPages {
			q.Deadline = time.Time{}
		}
		p := f.call(f.ctx, q, nil)
		f.judgeShort(q, p)
		f.cutShort = f.cutShort || p.short
		switch last := len(p.runs) - 1; {
		case p.short && (last < 0 || ordered(&q, q.Position(p.runs[last]), *p.reached) < 0):
			q.After, q.Hint = p.reached, p.hint
		case p.short || len(p.runs) == q.Limit:
			q = after(q, p.runs[last])
			q.Hint = p.hints[last]
		default:
			return
		}
	}
}

// judgeShort is judge for a page that Reach may have ended.
func (f *fixture) judgeShort(q storage.Query, p *page) {
	for _, at := range p.told {
		atThatTime := func(k *known) bool { return at.TieKey != "" && q.Position(&k.Run).CreatedAt.Equal(at.CreatedAt) }
		if slices.ContainsFunc(f.hidden, atThatTime) && !slices.ContainsFunc(f.model, atThatTime) {
			rule.FailBecause("Reach is given the position of a hidden run without saying so, and the caller learns its time",
				f.showQuery(q), rule.Line("got", "Reach%s", f.showPosition(at)))
		}
	}
	if !p.short {
		f.judge(q, p)
		return
	}
	f.mustSucceed(q, p)
	want := f.owed(q, p.runs)
	owed := slices.IndexFunc(append(want, nil), func(r *storage.Run) bool { return r == nil || ordered(&q, q.Position(r), *p.reached) > 0 })
	failed := rule.Try(func() {
		if p.late > 0 {
			rule.Fail(f.showQuery(q), rule.Line("got", "%d more runs", p.late))
		}
		f.compare(q, p.runs, want[:min(len(want), max(owed, len(p.runs)))])
	})
	if failed != nil {
		failed.Details = append(failed.Details, rule.Line("page", "said stop at Reach%s", f.showPosition(*p.reached)))
		rule.Resume(failed)
	}
}

// insertHinted inserts more runs than a backend usually gives at once, and skips
// the rule unless the store then sets a hint.
func (f *fixture) insertHinted() []storage.Run {
	runs := f.insert(f.described(f.steps(130)))
	hinted := slices.ContainsFunc(f.orders(f.query(min(len(runs), largestLimit))), func(q storage.Query) bool {
		return slices.ContainsFunc(f.expectPage(q).hints, func(hint string) bool { return hint != "" })
	})
	rule.Need(hinted, "the store sets no hint")
	return runs
}

// walkHinted walks q, going on from the n'th run of each page with its hint.
func (f *fixture) walkHinted(q storage.Query, n int) {
	for p := f.expectPage(q); len(p.runs) >= n; p = f.expectPage(q) {
		q = after(q, p.runs[n-1])
		q.Hint = p.hints[n-1]
	}
}

// ageHints takes the hints of a walk where they change, since an offset has least to spare
// there. It tries them after runs have come at both ends of the list, and again after more
// have gone. It reports false if the walk has no such place.
func (f *fixture) ageHints(q storage.Query, round int) bool {
	const few = 3
	var stops []storage.Query
	passed, hint := 0, ""
	for walk := q; ; {
		p := f.expectPage(walk)
		for i, run := range p.runs {
			walk = after(walk, run)
			walk.Hint = p.hints[i]
			if walk.Hint != hint && passed > 2*few {
				stops = append(stops[:min(len(stops), few)], walk) // the first few, and the last
			}
			passed, hint = passed+1, walk.Hint
		}
		if len(p.runs) < q.Limit {
			break
		}
	}
	expectStops := func() {
		for _, stop := range stops {
			f.expect(stop)
		}
	}

	far := 10*len(f.model) + 1000*(round+1)
	comers := f.runsAt(slices.Repeat([]int{-far, far}, few)...)
	for i := range comers {
		f.finishAt(&comers[i], comers[i].CreatedAt)
	}
	f.insert(comers)
	expectStops()
	if f.Delete != nil {
		reverse := q
		reverse.Ascending = !q.Ascending
		for _, run := range slices.Concat(firstOf(f.model.list(q), 3*few), firstOf(f.model.list(reverse), 3*few)) {
			if f.model.get(run.ID) != nil {
				f.delete(run.ID)
			}
		}
		expectStops()
	}
	return len(stops) > 0
}

func firstOf(runs []*storage.Run, n int) []*storage.Run { return runs[:min(n, len(runs))] }
