package storagetest

import (
	"slices"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A model is the contract at its simplest: every run, oldest first.
type model []*storage.Run

func (m *model) add(runs []storage.Run) {
	for _, run := range runs {
		*m = append(*m, &run)
	}
	slices.SortStableFunc(*m, func(a, b *storage.Run) int { return a.Position().Compare(b.Position()) })
}

func (m *model) remove(id tenant.RunID) {
	*m = slices.DeleteFunc(*m, func(r *storage.Run) bool { return r.ID == id })
}

// get returns nil if there is no such run.
func (m model) get(id tenant.RunID) *storage.Run {
	if i := slices.IndexFunc(m, func(r *storage.Run) bool { return r.ID == id }); i >= 0 {
		return m[i]
	}
	return nil
}

func (m model) list(q storage.Query) []*storage.Run {
	all, beyond := slices.Backward(m), -1
	if q.Ascending {
		all, beyond = slices.All(m), +1
	}
	var runs []*storage.Run
	for _, r := range all {
		if len(runs) < q.Limit && r.ID.Tenant == q.Tenant && q.Filter.Match(r.WorkflowID, r.Status) &&
			(q.After == nil || r.Position().Compare(*q.After) == beyond) {
			runs = append(runs, r)
		}
	}
	return runs
}

func (m model) count(q storage.CountQuery) int {
	n := 0
	for _, r := range m.list(storage.Query{Tenant: q.Tenant, Filter: q.Filter, Limit: len(m)}) {
		if q.Created.Contains(r.CreatedAt) {
			n++
		}
	}
	return min(n, q.Limit)
}
