package storagetest

import (
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// largestLimit is the largest page that a host may set, and one run more.
const largestLimit = 1001

var limitRules = []rule.Rule[*fixture]{{
	Name:  "limit/exact",
	Says:  "a store adds as many runs as the limit, or all that there are",
	Cause: "the limit is ignored or off by one; the engine has already added one to it",
	Check: func(f *fixture) {
		f.insert(f.series(5, 1))
		for _, limit := range []int{1, 2, 4, 5, 6} {
			for _, q := range f.forms(limit) {
				p := f.call(f.ctx, q, func(int) bool { return true })
				f.mustSucceed(q, p)
				f.compare(q, p.runs, f.model.list(q))
			}
		}
	},
}, {
	Name:  "limit/large",
	Says:  "a limit of 1001, the most that an engine asks for, is honoured",
	Cause: "the store has a ceiling of its own, or reads only the first batch from its database; a short page ends the list",
	Check: func(f *fixture) {
		f.insert(f.series(largestLimit+1, 3))
		f.walk(f.query(largestLimit))
	},
}, {
	Name:  "limit/early_stop",
	Says:  "when the page wants no more, the store adds no more and returns nil",
	Cause: "the result of Add is ignored, or returned as an error",
	Check: func(f *fixture) {
		f.insert(f.series(5, 1))
		q := f.query(5)
		p := f.call(f.ctx, q, func(held int) bool { return held < 2 })
		stop := rule.Line("page", "wants no more after 2 runs")
		if p.late > 0 {
			rule.Fail(f.showQuery(q), stop, rule.Line("got", "%d more", p.late))
		}
		if p.err != nil {
			rule.Fail(f.showQuery(q), stop, rule.Line("error", "%v", p.err))
		}
		f.mustSucceed(q, p)
		f.compare(q, p.runs, f.model.list(f.query(2)))
	},
}, {
	Name:  "limit/releases",
	Says:  "a store that has stopped early holds no connection or lock",
	Cause: "rows.Close or Unlock is not deferred",
	Check: func(f *fixture) {
		runs := f.series(4, 1)
		f.insert(runs[:3])
		// More calls than PostgreSQL and MySQL take connections by default.
		for range 200 {
			q := f.query(3)
			f.mustSucceed(q, f.call(f.ctx, q, func(int) bool { return false }))
		}
		f.insert(runs[3:])
		f.expect(f.query(5))
	},
}}
