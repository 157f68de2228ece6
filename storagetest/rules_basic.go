package storagetest

import (
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

// Every other rule takes these for granted.
var basicRules = []rule.Rule[*fixture]{{
	Name:  "run/required",
	Says:  "a run comes back with the id, workflow and status that it was written with",
	Cause: "a column is read into the wrong field, or mapped differently on the way in and out",
	Check: func(f *fixture) {
		f.insertEachStatus()
		q := f.query(30)
		f.compareKeys(q, f.list(q).runs)
	},
}, {
	Name:  "order/newest_first",
	Says:  "runs are listed by creation time, newest first",
	Cause: "the list is sorted oldest first, by id or in the order of writing",
	Check: func(f *fixture) {
		f.insert(f.runsAt(2, 4, 0, 3, 1))
		f.expect(f.query(10))
	},
}, {
	Name:  "tenant/unknown",
	Says:  "a tenant without runs has an empty list, even one that the store could not hold",
	Cause: "no rows, no bucket or a failed conversion is returned as an error",
	Check: func(f *fixture) {
		f.expect(f.query(10))
		f.expect(storage.Query{Tenant: tenant.ID(Shape{}.fresh("nobody", 1)[0]), Limit: 10})
		f.expect(storage.Query{Tenant: tenant.ID(tooLarge()), Limit: 10})
	},
}, {
	Name:  "limit/exact",
	Says:  "a store adds as many runs as the limit, or all that there are",
	Cause: "the limit is ignored or off by one; the engine has already added one to it",
	Check: func(f *fixture) { f.expectLimits(f.query(0)) },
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
}}

// expectLimits inserts runs, and expects each query under several limits from a
// page that never says stop.
func (f *fixture) expectLimits(queries ...storage.Query) {
	f.insert(f.series(5, 1))
	for _, q := range queries {
		for _, q.Limit = range []int{1, 2, 4, 5, 6} {
			f.judge(q, f.call(f.ctx, q, func(int) bool { return true }))
		}
	}
}
