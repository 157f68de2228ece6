package storagetest

import (
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// query returns the query for the first runs of the rule's tenant.
func (f *fixture) query(limit int) storage.Query {
	return storage.Query{Tenant: f.tenant, Limit: limit}
}

// filtered is query with a filter.
func (f *fixture) filtered(limit int, workflow string, statuses ...filter.Status) storage.Query {
	q := f.query(limit)
	q.Filter = filter.Filter{WorkflowID: workflow, Statuses: filter.Statuses(statuses...)}.Normalize()
	return q
}

// after returns q continued beyond a run.
func after(q storage.Query, run *storage.Run) storage.Query {
	q.After = new(run.Position())
	return q
}

// from returns q started at the bound of a time range.
func from(q storage.Query, t time.Time) storage.Query {
	q.After = &storage.Position{CreatedAt: t}
	return q
}

// list returns the store's answer to q, which must not be an error.
func (f *fixture) list(q storage.Query) *page {
	p := f.call(f.ctx, q, nil)
	f.mustSucceed(q, p)
	return p
}

func (f *fixture) mustSucceed(q storage.Query, p *page) {
	if p.invalid != nil {
		rule.FailBecause("a column is padded, cut or spelled otherwise than the protocol has it, or the encoded bytes were altered",
			f.showQuery(q), rule.Line("error", "the store added an invalid run: %v", p.invalid))
	}
	if p.err != nil {
		rule.Fail(f.showQuery(q), rule.Line("error", "%v", p.err), rule.Line("want", "%s", f.showRuns(f.model.list(q), 0)))
	}
}

// expect lists q and fails unless the store answers as the model does.
func (f *fixture) expect(q storage.Query) []*storage.Run {
	got := f.list(q).runs
	f.compare(q, got, f.model.list(q))
	return got
}

// walk expects every page from q on, and the empty one after the last.
func (f *fixture) walk(q storage.Query) {
	for runs := f.expect(q); len(runs) > 0; runs = f.expect(q) {
		q = after(q, runs[len(runs)-1])
	}
}

// compareIDs fails unless got and want are the same runs in the same order.
func (f *fixture) compareIDs(q storage.Query, got, want []*storage.Run) {
	same := 0
	for same < min(len(got), len(want)) && got[same].ID == want[same].ID {
		same++
	}
	if same < max(len(got), len(want)) {
		rule.Fail(append(f.showModel(q), f.showQuery(q),
			rule.Line("got", "%s", f.showRuns(got, same)), rule.Line("want", "%s", f.showRuns(want, same)))...)
	}
}

// compare is compareIDs, and also fails if a run's keys have changed. That is
// reported first, because it would explain a wrong order.
func (f *fixture) compare(q storage.Query, got, want []*storage.Run) {
	if slices.EqualFunc(got, want, sameKeys) {
		return
	}
	for _, g := range got {
		w := f.model.get(g.ID)
		if w == nil || sameKeys(g, w) {
			continue
		}
		var cause string
		if !g.CreatedAt.Equal(w.CreatedAt) {
			cause = "the creation time is rounded, shifted or rewritten; if the column is coarser than " +
				f.Precision.String() + ", declare Harness.Precision"
		} else if g.Position().TieKey != w.Position().TieKey {
			cause = "the tie key is not the same in every listing"
		}
		rule.FailBecause(cause, f.showQuery(q), rule.Line("got", "%s", f.showRun(g)), rule.Line("want", "%s", f.showRun(w)))
	}
	f.compareIDs(q, got, want)
}

func sameKeys(a, b *storage.Run) bool {
	return a.ID == b.ID && a.Position().Compare(b.Position()) == 0 && a.WorkflowID == b.WorkflowID && a.Status == b.Status
}

// shuffled returns runs in an order that is neither theirs nor its reverse,
// so that a store which lists in the order of writing is wrong.
func shuffled(runs []storage.Run) []storage.Run {
	var odd, even []storage.Run
	for i, run := range runs {
		if i%2 == 1 {
			odd = append(odd, run)
		} else {
			even = append(even, run)
		}
	}
	slices.Reverse(even)
	return append(odd, even...)
}

// filters returns one filter of each kind that the store applies.
func (f *fixture) filters() []filter.Filter {
	sets := []filter.StatusSet{0, filter.Statuses(f.statuses[0])}
	if f.features.SeveralStatuses {
		sets = append(sets, filter.Statuses(f.statuses[0], f.secondStatus()))
	}
	var filters []filter.Filter
	for _, workflow := range []string{"", f.workflows[0]} {
		for _, set := range sets {
			if candidate := (filter.Filter{WorkflowID: workflow, Statuses: set}); f.can(candidate.Fields()) {
				filters = append(filters, candidate)
			}
		}
	}
	return filters
}

// secondStatus returns a status other than the first: one that the store can
// hold, if there is one.
func (f *fixture) secondStatus() filter.Status {
	return slices.AppendSeq(slices.Clone(f.statuses), (filter.AllStatuses &^ f.Statuses).All())[1]
}

// forms returns a query for each kind of filter in each direction that the
// store has. A store often builds a different statement for each.
func (f *fixture) forms(limit int) []storage.Query {
	var queries []storage.Query
	for _, by := range f.filters() {
		queries = append(queries, storage.Query{Tenant: f.tenant, Filter: by, Limit: limit})
		if f.features.Ascending {
			queries = append(queries, storage.Query{Tenant: f.tenant, Filter: by, Limit: limit, Ascending: true})
		}
	}
	return queries
}
