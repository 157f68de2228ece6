package storagetest

import (
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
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
	q.After = new(q.Position(run))
	return q
}

// from returns q started at the bound of a time range.
func from(q storage.Query, t time.Time) storage.Query {
	q.After = &storage.Position{CreatedAt: t}
	return q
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

// with returns q under further terms, which the store applies.
func with(q storage.Query, terms ...filter.Term) storage.Query {
	q.Terms = slices.Concat(q.Terms, terms).Normalize()
	if q.Terms.Fields()&filter.ByWorkflows != 0 {
		q.Filter.WorkflowID = "" // a filter has one term of workflows
	}
	return q
}

// lean returns q without the members that it does not look at.
func lean(q storage.Query) storage.Query {
	q.Drop = droppable &^ storage.Members(record.Needs(q.Terms))
	if q.ByFinish {
		q.Drop &^= storage.MemberCompletedAt
	}
	return q
}

// filterings returns q under each kind of filter.
func (f *fixture) filterings(q storage.Query) (queries []storage.Query) {
	for _, q.Filter = range f.filters() {
		queries = append(queries, q)
	}
	return queries
}

// directions returns each query in each direction that the store has.
func (f *fixture) directions(queries ...storage.Query) []storage.Query {
	return variants(queries, f.features.Ascending, func(q *storage.Query) { q.Ascending = true })
}

// orders returns each query in each direction of each sort that the store has.
func (f *fixture) orders(queries ...storage.Query) []storage.Query {
	return variants(f.directions(queries...), f.features.ByFinish, func(q *storage.Query) { q.ByFinish = true })
}

// variants returns queries and then, if wanted, a changed copy of each.
func variants(queries []storage.Query, wanted bool, change func(*storage.Query)) []storage.Query {
	all := slices.Clone(queries)
	for i := 0; wanted && i < len(queries); i++ {
		all = append(all, queries[i])
		change(&all[len(all)-1])
	}
	return all
}

// forms returns a query for each kind of filter in each direction that the
// store has. A store often builds a different statement for each.
func (f *fixture) forms(limit int) []storage.Query {
	return f.directions(f.filterings(f.query(limit))...)
}

// whole returns q without a limit that matters.
func whole(q storage.Query) storage.Query {
	q.Limit = largestLimit
	return q
}

// ordered compares two positions as q lists them: the earlier is the less.
func ordered(q *storage.Query, a, b storage.Position) int {
	if q.Ascending {
		return a.Compare(b)
	}
	return b.Compare(a)
}
