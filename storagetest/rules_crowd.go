package storagetest

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// These need many runs, and every sort.
var crowdRules = []rule.Rule[*fixture]{{
	Name:  "filter/skewed",
	Says:  "the lists of several statuses, workflows or label values merge rightly however unevenly their runs lie",
	Cause: "each value gets a share of the limit, or its list is not read on when its first batch is used up",
	Check: func(f *fixture) {
		f.needFeature(f.features.SeveralStatuses || f.features.Terms != 0, "Features.SeveralStatuses")
		runs := f.series(150, 2)
		for i := range runs {
			n := 0
			if i%16 == 0 || i/20 == 3 {
				n = 1
			}
			runs[i].Status, runs[i].WorkflowID = f.statuses[n%len(f.statuses)], f.workflows[n%len(f.workflows)]
			f.describe(&runs[i], 1+n)
		}
		f.insert(runs)
		for _, q := range f.orders(f.query(60)) {
			for _, q := range f.filterings(q) {
				f.walk(q)
			}
			for _, term := range f.nearest(slices.DeleteFunc(f.terms(), hasOneValue), 2, len(runs)) {
				f.walk(with(q, term))
			}
		}
	},
}, {
	Name:  "term/rare",
	Says:  "a page is full however many runs match a term, and however many that do not lie between them",
	Cause: "a term is applied after a limit, or the store gives up after reading some number",
	Check: func(f *fixture) {
		f.needTerms()
		rare := f.insertSparse(1200)
		for _, q := range f.sparseQueries(rare) {
			f.walk(q)
		}
		for _, term := range f.nearest(f.terms(), 1, len(f.model)-3) {
			f.walk(with(whole(f.query(0)), term))
		}
	},
}}

func hasOneValue(term filter.Term) bool {
	l, _ := term.(filter.Label)
	w, _ := term.(filter.Workflows)
	return len(l.Values)+len(w.IDs) < 2
}

// sparseQueries returns queries that few of insertSparse's runs match, or none.
func (f *fixture) sparseQueries(rare filter.Filter) []storage.Query {
	few := storage.Query{Tenant: f.tenant, Filter: rare, Limit: 2}
	terms := f.terms()
	var queries []storage.Query
	if len(f.model.matching(few)) < len(f.model) {
		queries = f.orders(few)
	}
	seldom, orders := f.nearest(terms, 1, 3), f.orders(f.query(2))
	for i, term := range seldom {
		queries = append(queries, with(orders[0], term), with(orders[len(orders)-1-i%len(orders)], term))
	}
	for i, term := range f.nearest(terms, 1, len(f.model)-1) {
		queries = append(queries, with(few, term))
		if other := seldom[(i+1)%len(seldom)]; (filter.Terms{term}).Like(other) == nil {
			queries = append(queries, with(f.query(2), term, other))
		}
	}
	return slices.DeleteFunc(queries, func(q storage.Query) bool { return len(f.model.matching(q)) > 10 })
}
