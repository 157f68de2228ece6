package storagetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

// write inserts runs without telling the model, and leaves in them what the
// harness changed.
func (f *fixture) write(runs []storage.Run) { mustWrite("Insert", f.offer(f.Insert, runs)) }

// offer is write for runs that a store may refuse.
func (f *fixture) offer(insert func(context.Context, ...storage.Run) error, runs []storage.Run) error {
	for i := range runs {
		mustDeclare(cmp.Or(runs[i].ID.Validate(), filter.ValidateWorkflowID(runs[i].WorkflowID)))
	}
	given := slices.Clone(runs)
	if err := insert(f.ctx, runs...); err != nil {
		return err
	}
	for i := range runs {
		was, is := &given[i], &runs[i]
		if is.ID.Tenant != was.ID.Tenant || is.WorkflowID != was.WorkflowID || is.Status != was.Status {
			mustDeclare(fmt.Errorf("Harness.Insert changed the tenant, workflow or status of %s", ident.Quote(was.ID.String())))
		}
		if !f.AssignsTimes && is.CreatedAt.Sub(was.CreatedAt).Abs() >= f.Precision {
			mustDeclare(fmt.Errorf("Harness.Insert changed the creation time of %s, and Harness.AssignsTimes is not set", ident.Quote(was.ID.String())))
		}
	}
	return nil
}

func mustWrite(name string, err error) {
	if err != nil {
		rule.FailBecause("the store cannot hold a value that the harness does not rule out, or the write is faulty",
			rule.Line("error", "Harness.%s: %v", name, err))
	}
}

// insert writes runs to the store and the model. It leaves in them their
// assigned ids, times and tie keys, and returns them.
func (f *fixture) insert(runs []storage.Run) []storage.Run {
	f.write(runs)
	f.learn(runs)
	return runs
}

// learn adds written runs to the model. A tie key is taken from the first
// listing and must stay. Whatever else is wrong with that listing is for the
// rule to find.
func (f *fixture) learn(runs []storage.Run) {
	lists := map[tenant.ID]map[tenant.RunID]*storage.Run{}
	learned := slices.Clone(runs)
	for i := range runs {
		run := &runs[i]
		if lists[run.ID.Tenant] == nil {
			lists[run.ID.Tenant] = f.glance(run.ID.Tenant, len(f.model)+len(runs))
		}
		if listed := lists[run.ID.Tenant][run.ID]; listed != nil {
			run.TieKey = cmp.Or(run.TieKey, listed.TieKey)
			learned[i] = *listed
			learned[i].CreatedAt, learned[i].TieKey, learned[i].WorkflowID, learned[i].Status = run.CreatedAt, run.TieKey, run.WorkflowID, run.Status
		}
	}
	f.model.add(learned...)
}

// glance returns what the store lists as a tenant's first n runs, unjudged.
func (f *fixture) glance(t tenant.ID, n int) map[tenant.RunID]*storage.Run {
	listed := map[tenant.RunID]*storage.Run{}
	// The limit is ample, so that a store which is one short is not blamed for its tie keys.
	for q := (storage.Query{Tenant: t, Limit: min(n+1, largestLimit)}); n > 0; n -= q.Limit {
		runs := f.call(f.ctx, q, nil).runs
		for _, run := range runs {
			listed[run.ID] = run
			q = after(q, run)
		}
	}
	return listed
}

// update replaces a run in the store and the model, and leaves in it what the
// harness changed.
func (f *fixture) update(run *storage.Run) {
	runs := []storage.Run{*run}
	runs[0].TieKey = "" // a store sets it only while listing
	mustWrite("Update", f.Update(f.ctx, runs...))
	runs[0].TieKey = run.TieKey
	f.model.remove(run.ID)
	f.learn(runs)
	*run = runs[0]
}

// reopens reports whether a change of status makes a finished run unfinished.
// No rule asks for that, since a store may refuse it.
func reopens(from, to filter.Status) bool { return from.Finished() && !to.Finished() }

func (f *fixture) delete(id tenant.RunID) {
	mustWrite("Delete", f.Delete(f.ctx, id))
	f.model.remove(id)
}
