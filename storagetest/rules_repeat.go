package storagetest

import (
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

var repeatRules = []rule.Rule[*fixture]{{
	Name:  "change/same_query",
	Says:  "a query that is asked just before a write and again just after it shows that write",
	Cause: "the last answers are cached, and some write or some kind of query does not empty the cache",
	Check: func(f *fixture) {
		runs := f.insert(f.described(12))
		plain := f.query(51) // as for a usual page
		timed, limited := plain, plain
		timed.Deadline, limited.MaxBytes = time.Now().Add(time.Hour), 32<<20
		later := from(plain, f.start.Add(2*day).Truncate(f.rangeUnit()))
		queries := slices.Concat(f.orders(plain), f.filterings(plain)[1:], []storage.Query{timed, limited, later, lean(plain)})
		for _, term := range f.broad(f.terms(), 1) {
			queries = append(queries, with(plain, term))
		}
		for _, q := range queries {
			f.askAroundWrites(q, runs, func() func() {
				p := f.call(f.ctx, q, nil)
				return func() { f.judge(q, p) }
			})
		}
		for _, q := range []storage.Query{plain, timed, queries[len(queries)-1]} {
			if f.features.Tallies && q.Terms.Fields()&filter.ByID == 0 {
				f.askAroundWrites(q, runs, func() func() { return f.askTally(q, storage.Tally{}) })
				f.askAroundWrites(q, runs, func() func() { return f.askTally(q, f.fullTally()) })
			}
		}
	},
}}

// askAroundWrites inserts, updates and deletes a run like one of runs that q lists. It calls ask
// right before and after each write, with no other query between. What ask returns judges its answer.
func (f *fixture) askAroundWrites(q storage.Query, runs []storage.Run, ask func() (judge func())) {
	listed := f.model.matching(q)
	i := slices.IndexFunc(runs, func(r storage.Run) bool { return listed.get(r.ID) != nil })
	twin := []storage.Run{runs[max(i, 0)]}
	twin[0].ID, twin[0].TieKey = f.runsAt(0)[0].ID, ""
	around := func(write func()) {
		ask()()
		write()
		judge := ask()
		f.model.remove(twin[0].ID)
		f.learn(slices.Clone(twin))
		judge()
	}
	around(func() { f.write(twin) })
	if f.Update != nil {
		f.finish(&twin[0])
		f.describe(&twin[0], i+1)
		around(func() { mustWrite("Update", f.Update(f.ctx, twin...)) })
	}
	if f.Delete != nil {
		ask()()
		f.delete(twin[0].ID)
		ask()()
	}
}
