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
				f.walkHinted(q, q.Limit-1, func() {})
			}
			f.walkHinted(q, 25, func() {})
		}
	},
}, {
	Name:  "hint/stale",
	Says:  "a hint that is out of date, or that the store does not know, changes no page",
	Cause: "an expired token is an error or the end of the list, or an offset is trusted after runs have come or gone; fall back on Query.After",
	Check: func(f *fixture) {
		runs := f.insertHinted()
		q := f.query(31)
		f.walkHinted(q, 30, func() { f.insert(f.runsAt(1000, 1000, 1000)) })
		if f.Delete != nil {
			f.walkHinted(q, 30, func() {
				for _, run := range f.model.list(f.query(12)) {
					f.delete(run.ID)
				}
			})
		}
		q = after(q, &runs[len(runs)/4])
		q.Hint = "of another store"
		f.expect(q)
	},
}, {
	Name:  "reach/short_pages",
	Says:  "past Query.Deadline a page is whole, or ends where Reach said stop with every match up to there; the walk goes on from there",
	Cause: "the store ends at the deadline without Reach or with an error, goes on after it, or reaches past a run that it has not added",
	Check: func(f *fixture) {
		n := 200
		if f.features.Terms != 0 {
			n = 1200
		}
		rare := f.insertSparse(n)
		for _, q := range f.sparseQueries(rare) {
			f.walkShort(q)
		}
		f.walkShort(f.query(n / 2))
	},
}, {
	Name:  "reach/plain_page",
	Says:  "a page without Reach, SetHint and a tally, such as a wrapper's, is filled whatever Query.Deadline is",
	Cause: "the store ends at the deadline by itself, or takes it that every page has a tally",
	Check: func(f *fixture) {
		for _, q := range append(f.sparseQueries(f.insertSparse(200)), f.query(150)) {
			q.Deadline = time.Now().Add(-time.Millisecond)
			f.judge(q, f.serve(f.ctx, q, &page{plain: true}))
		}
	},
}}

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
	want := f.model.list(q)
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
	runs := f.insert(f.described(130))
	hinted := slices.ContainsFunc(f.orders(f.query(len(runs))), func(q storage.Query) bool {
		return slices.ContainsFunc(f.expectPage(q).hints, func(hint string) bool { return hint != "" })
	})
	rule.Need(hinted, "the store sets no hint")
	return runs
}

// walkHinted walks q, going on from the n'th run of each page with its hint.
func (f *fixture) walkHinted(q storage.Query, n int, betweenPages func()) {
	for p := f.expectPage(q); len(p.runs) >= n; p = f.expectPage(q) {
		q = after(q, p.runs[n-1])
		q.Hint = p.hints[n-1]
		betweenPages()
	}
}
