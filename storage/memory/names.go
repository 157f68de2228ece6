package memory

import (
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/tenant"
)

// names holds how many runs call a workflow by a name: by tenant, then by the
// workflow's id, then by name.
type names map[tenant.ID]map[string]map[string]int

// add counts a run once more, or once less.
func (n names) add(r *stored.Row, delta int) {
	if r.WorkflowName == "" {
		return
	}
	owner := r.ID.Tenant
	if n[owner] == nil {
		n[owner] = map[string]map[string]int{}
	}
	if n[owner][r.WorkflowID] == nil {
		n[owner][r.WorkflowID] = map[string]int{}
	}
	runs := n[owner][r.WorkflowID]
	runs[r.WorkflowName] += delta
	if runs[r.WorkflowName] == 0 {
		delete(runs, r.WorkflowName)
	}
	if len(runs) == 0 {
		delete(n[owner], r.WorkflowID)
	}
	if len(n[owner]) == 0 {
		delete(n, owner)
	}
}

// of returns a workflow's name, or "". Of several, it is the last in byte order.
func (n names) of(owner tenant.ID, workflow string) (last string) {
	for name := range n[owner][workflow] {
		last = max(last, name)
	}
	return last
}

// workflows returns the ids of those that have one of some names.
func (n names) workflows(owner tenant.ID, wanted []string) (ids []string) {
	for id, runs := range n[owner] {
		for _, name := range wanted {
			if runs[name] > 0 {
				ids = append(ids, id)
			}
		}
	}
	return ids
}
