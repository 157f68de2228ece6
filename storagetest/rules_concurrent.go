package storagetest

import (
	"context"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

const readers = 4

var concurrentRules = []rule.Rule[*fixture]{{
	Name:  "context/cancelled",
	Says:  "a call whose context has ended returns an error",
	Cause: "the context is not passed on, so a query outlives its client; a store in memory returns ctx.Err()",
	Check: func(f *fixture) {
		f.insert(f.series(2, 1))
		ctx, cancel := context.WithCancel(f.ctx)
		cancel()
		q := f.query(2)
		if p := f.call(ctx, q, nil); p.err == nil {
			rule.Fail(f.showQuery(q), rule.Line("got", "%s and no error", f.showRuns(p.runs, 0)))
		}
		if counter, ok := f.Store.(storage.Counter); ok {
			if n, err := counter.CountRuns(f.Context(ctx), storage.CountQuery{Tenant: f.tenant, Limit: 2}); err == nil {
				rule.Fail(rule.Line("count", "tenant=%s limit=2", f.tenant), rule.Line("got", "%d and no error", n))
			}
		}
		if f.features.Tallies && f.serve(ctx, q, &page{tally: new(storage.Tally)}).err == nil {
			rule.Fail(f.showQuery(q), rule.Line("got", "a tally and no error"))
		}
		f.expect(q)
	},
}, {
	Name:  "context/mid_page",
	Says:  "a call that is cancelled part of the way returns an error or the whole page",
	Cause: "rows.Err is not checked, so a failure looks like the end of the list",
	Check: func(f *fixture) {
		f.insert(f.series(50, 1))
		ctx, cancel := context.WithCancel(f.ctx)
		defer cancel()
		q := f.query(50)
		p := f.call(ctx, q, func(held int) bool {
			if held == 1 {
				cancel()
				// database/sql closes the rows from another goroutine.
				time.Sleep(20 * time.Millisecond)
			}
			return held < q.Limit
		})
		if p.err == nil {
			f.compare(q, p.runs, f.model.list(q))
		}
		f.expect(q)
	},
}, {
	Name:  "concurrent/readers",
	Says:  "calls at the same time do not disturb each other",
	Cause: "calls share a buffer, a statement's arguments or a connection",
	Check: func(f *fixture) {
		runs := f.vary(f.series(60, 4))
		for i, t := range f.others {
			for j := i; j < len(runs); j += 5 {
				runs[j].ID.Tenant = t
			}
		}
		f.insert(runs)
		var steps []func()
		for i, t := range slices.Repeat(append(f.others, f.tenant), 2) {
			steps = append(steps, func() {
				for _, q := range f.forms(3 + i) {
					q.Tenant = t
					f.compare(q, f.collect(q), f.model.list(whole(q)))
				}
			})
		}
		rule.Together(steps...)
	},
}, {
	Name:  "concurrent/writers",
	Says:  "a walk lists each run that exists throughout it exactly once, whatever is written meanwhile",
	Cause: "a reader is not shielded from a write, or fails while the database is busy",
	Check: func(f *fixture) {
		var stable, passing []storage.Run
		for i, run := range f.series(60, 4) {
			if i%2 == 0 {
				stable = append(stable, run)
			} else {
				passing = append(passing, run)
			}
		}
		f.insert(stable)
		f.walkDuring(f.query(7), len(passing), func(i int) {
			f.write(passing[i : i+1])
			if f.Delete != nil && i%2 == 1 {
				mustWrite("Delete", f.Delete(f.ctx, passing[i-1].ID))
			}
			if f.Update != nil {
				f.replace(stable[i], f.statuses[len(f.statuses)-1])
			}
		})
	},
}, {
	Name:  "concurrent/several_statuses",
	Says:  "a run that moves between two wanted statuses is listed exactly once",
	Cause: "each status is read by a statement of its own, or the one statement does not read from one snapshot",
	Check: func(f *fixture) {
		f.needSeveralStatuses()
		f.needUpdate()
		// The oldest runs move, and a long page is under way before it reaches them.
		moving := 6
		if reopens(f.statuses[1], f.statuses[0]) {
			moving = 60 // each moves once
		}
		runs := f.insert(f.series(200, 2))
		f.walkDuring(f.filtered(201, "", f.statuses[:2]...), 60, func(i int) {
			f.replace(runs[i%moving], f.statuses[(i/moving+1)%2])
		})
	},
}}

// collect returns all the pages of q. It yields the processor after each run,
// so that calls overlap even on one core.
func (f *fixture) collect(q storage.Query) (runs []*storage.Run) {
	for len(runs) < largestLimit {
		p := f.call(f.ctx, q, func(held int) bool {
			runtime.Gosched()
			return held < q.Limit
		})
		f.mustSucceed(q, p)
		runs = append(runs, p.runs...)
		if len(p.runs) < q.Limit {
			break
		}
		q = after(q, runs[len(runs)-1])
	}
	return runs
}

// walkDuring makes n writes that the model does not learn of, while readers
// walk q and must find each of the model's runs.
func (f *fixture) walkDuring(q storage.Query, n int, write func(i int)) {
	want := f.model.list(whole(q))
	var done atomic.Bool
	// Each write waits for a walk to start, so that neither side outruns the other.
	started := make(chan struct{}, 1)
	steps := []func(){func() {
		defer done.Store(true)
		for i := 0; i < n && !done.Load(); i++ {
			<-started
			write(i)
		}
	}}
	signal := func() {
		select {
		case started <- struct{}{}:
		default:
		}
	}
	for range readers {
		steps = append(steps, func() {
			defer signal()
			defer done.Store(true)
			for !done.Load() {
				signal()
				got := slices.DeleteFunc(f.collect(q), func(g *storage.Run) bool {
					return g.ID.Tenant == q.Tenant && f.model.get(g.ID) == nil
				})
				f.compareIDs(q, got, want)
			}
		})
	}
	rule.Together(steps...)
}

// replace changes a run's status without telling the model.
func (f *fixture) replace(run storage.Run, status filter.Status) {
	run.Status, run.TieKey = status, ""
	mustWrite("Update", f.Update(f.ctx, run))
}
