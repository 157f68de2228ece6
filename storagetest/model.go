package storagetest

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A model is the contract at its simplest: every run, oldest first.
type model []*known

// A known run has the keys that it was written with, and otherwise is what the
// store's plain list showed. So the model filters and counts as an engine does
// for a store that declares nothing.
type known struct {
	storage.Run
	facts *filter.Facts
}

func (m *model) add(runs ...storage.Run) {
	for _, run := range runs {
		*m = append(*m, &known{run, run.Facts()})
	}
	slices.SortStableFunc(*m, func(a, b *known) int { return a.Position().Compare(b.Position()) })
}

func (m *model) remove(id tenant.RunID) {
	*m = slices.DeleteFunc(*m, func(k *known) bool { return k.ID == id })
}

// get returns nil if there is no such run.
func (m model) get(id tenant.RunID) *known {
	if i := slices.IndexFunc(m, func(k *known) bool { return k.ID == id }); i >= 0 {
		return m[i]
	}
	return nil
}

// find returns the run of an id, which is among runs.
func find(runs []*storage.Run, id tenant.RunID) *storage.Run {
	return runs[slices.IndexFunc(runs, func(r *storage.Run) bool { return r.ID == id })]
}

// matching returns the runs that q selects, whatever its position and limit are.
func (m model) matching(q storage.Query) (runs model) {
	terms := append(q.Filter.Terms(), q.Terms...)
	for _, k := range m {
		if k.ID.Tenant == q.Tenant && (!q.ByFinish || !k.CompletedAt.IsZero()) && terms.Match(k.facts) {
			runs = append(runs, k)
		}
	}
	return runs
}

func (m model) list(q storage.Query) (runs []*storage.Run) {
	all := m.matching(q)
	if q.ByFinish {
		slices.SortFunc(all, func(a, b *known) int { return q.Position(&a.Run).Compare(q.Position(&b.Run)) })
	}
	if !q.Ascending {
		slices.Reverse(all)
	}
	for _, k := range all {
		if len(runs) < q.Limit && (q.After == nil || ordered(&q, *q.After, q.Position(&k.Run)) < 0) {
			runs = append(runs, &k.Run)
		}
	}
	return runs
}

func (m model) count(q storage.CountQuery) int {
	runs := m.matching(storage.Query{Tenant: q.Tenant, Filter: q.Filter, Terms: filter.Terms{filter.Created(q.Created)}})
	return min(len(runs), q.Limit)
}

// shows reports whether listed, a copy of k, has what q looks at.
func (k *known) shows(q *storage.Query, listed *storage.Run) bool {
	return q.Match(listed) == q.Terms.Match(k.facts) && q.Position(listed).Compare(q.Position(&k.Run)) == 0
}
