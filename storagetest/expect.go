package storagetest

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// list returns the store's answer to q, which must not be an error.
func (f *fixture) list(q storage.Query) *page {
	p := f.call(f.ctx, q, nil)
	f.mustSucceed(q, p)
	return p
}

func (f *fixture) mustSucceed(q storage.Query, p *page) {
	if p.overtaken != nil {
		rule.FailBecause("Reach is called before the runs up to its position have been added, or with a position of another sort",
			f.showQuery(q), rule.Line("got", "Reach%s and then %s", f.showPosition(*p.reached), f.showPlace(p.overtaken)))
	}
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
	return f.expectPage(q).runs
}

func (f *fixture) expectPage(q storage.Query) *page {
	p := f.call(f.ctx, q, nil)
	if failed := rule.Try(func() { f.judge(q, p) }); failed != nil {
		f.explain(failed, q)
		rule.Resume(failed)
	}
	return p
}

// judge fails unless p is the model's answer to q.
func (f *fixture) judge(q storage.Query, p *page) {
	f.mustSucceed(q, p)
	f.compare(q, p.runs, f.owed(q, p.runs))
	// An engine checks each run by what it shows.
	for _, run := range p.runs {
		if (len(q.Terms) > 0 || q.ByFinish) && !f.model.get(run.ID).shows(&q, run) {
			rule.FailBecause("the run is listed without the member or label that it was found by, or with an old one",
				f.showQuery(q), rule.Line("got", "%s", f.showFacts(run, &q)), rule.Line("want", "%s", f.showFacts(&f.model.get(run.ID).Run, &q)))
		}
	}
}

// survey expects what the store says in every way that it has: under each
// filter and each of terms, in each order, as runs and as counts.
func (f *fixture) survey(terms []filter.Term) {
	queries := f.filterings(f.query(50))
	for _, q := range f.orders(queries...) {
		f.expect(q)
	}
	for _, q := range f.orders(f.query(max(2, len(f.model)/4))) {
		f.walk(q)
	}
	for _, term := range terms {
		f.expect(with(f.query(50), term))
	}
	for _, q := range queries {
		if _, ok := f.Store.(storage.Counter); ok {
			f.expectCount(storage.CountQuery{Tenant: q.Tenant, Filter: q.Filter, Limit: largestLimit})
		}
	}
	if f.features.Tallies {
		for _, term := range f.broad(terms, 1) {
			queries = append(queries, with(f.query(50), term))
		}
		for _, q := range queries {
			f.expectTallies(q)
		}
	}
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
			rule.Line("got", "%s", f.showRuns(got, same)), rule.Line("want", "%s", f.showRuns(want, same)),
			rule.Line("fault", "%s", f.fault(&q, got, want, same)))...)
	}
}

// compare is compareIDs, and also fails if a run's keys have changed. That is
// reported first, because it would explain a wrong order.
func (f *fixture) compare(q storage.Query, got, want []*storage.Run) {
	if !slices.EqualFunc(got, want, sameKeys) {
		f.compareKeys(q, got)
		f.compareIDs(q, got, want)
	}
}

// compareKeys fails if a run is listed otherwise than it was written.
func (f *fixture) compareKeys(q storage.Query, got []*storage.Run) {
	for _, g := range got {
		k := f.model.get(g.ID)
		if k == nil || sameKeys(g, &k.Run) {
			continue
		}
		w := &k.Run
		var cause string
		if !g.CreatedAt.Equal(w.CreatedAt) {
			cause = "the creation time is rounded, shifted or rewritten; if the column is coarser than " +
				f.Precision.String() + ", declare Harness.Precision"
		} else if g.Position().TieKey != w.Position().TieKey {
			cause = "the tie key is not the same in every listing"
		}
		rule.FailBecause(cause, f.showQuery(q), rule.Line("got", "%s", f.showRun(g)), rule.Line("want", "%s", f.showRun(w)))
	}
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
