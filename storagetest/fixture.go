package storagetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/tenant"
)

// A fixture is what one rule works with: a harness with its defaults filled
// in, values that the store can hold, and a model of what has been written.
type fixture struct {
	Harness
	ctx      context.Context
	features storage.Features
	model    model

	tenant    tenant.ID
	others    []tenant.ID     // up to two more tenants
	workflows []string        // up to three
	statuses  []filter.Status // at least one; the finished ones come last
	start     time.Time
}

var finished = filter.Statuses(filter.Completed, filter.Failed, filter.Cancelled)

// reopens reports whether a change of status makes a finished run unfinished.
// No rule asks for that, since a store may refuse it.
func reopens(from, to filter.Status) bool { return from.Finished() && !to.Finished() }

func newFixture(ctx context.Context, h Harness) *fixture {
	mustDeclare(h.validate())
	f := &fixture{Harness: h, ctx: ctx, features: storage.FeaturesOf(h.Store)}
	f.Precision = cmp.Or(h.Precision, max(f.features.Precision, time.Nanosecond))
	f.Statuses = cmp.Or(h.Statuses, filter.AllStatuses)
	f.statuses = slices.AppendSeq(slices.Collect((f.Statuses &^ finished).All()), (f.Statuses & finished).All())
	f.workflows = h.Workflows.fresh("flow", 3)
	f.newTenants()
	// Noon of yesterday is recent enough for a table with partitions or expiry.
	f.start = time.Now().UTC().Truncate(24 * time.Hour).Add(-12 * time.Hour).Truncate(f.Precision)
	return f
}

// newTenants moves on to tenants that have no runs, if the store can hold more.
func (f *fixture) newTenants() {
	var tenants []tenant.ID
	for _, name := range f.Tenants.fresh("acme", 3) {
		tenants = append(tenants, tenant.ID(name))
	}
	// The middle one has a neighbour on each side in an index.
	middle := len(tenants) / 2
	f.tenant = tenants[middle]
	f.others = slices.Delete(tenants, middle, middle+1)
}

func mustDeclare(err error) {
	if err != nil {
		rule.FailBecause("the harness is declared wrongly", rule.Line("error", "%v", err))
	}
}

// at returns the time n ticks after the start. A tick is a second, unless the
// store is coarser.
func (f *fixture) at(n int) time.Time {
	return f.start.Add(time.Duration(n) * max(time.Second, f.Precision)).Truncate(f.Precision)
}

// runsAt returns a new run for each tick, with ids in increasing order.
func (f *fixture) runsAt(ticks ...int) []storage.Run {
	// Text ids are as long as a ULID where there is room.
	prefix := "run0000000000000000"[:min(26, f.IDs.longest())-7]
	ids := f.IDs.fresh(prefix, len(ticks))
	if len(ids) < len(ticks) {
		mustDeclare(fmt.Errorf("Harness.IDs gave %d different ids for %d numbers", len(ids), len(ticks)))
	}
	runs := make([]storage.Run, len(ticks))
	for i, tick := range ticks {
		runs[i] = storage.Run{
			ID:         tenant.RunID{Tenant: f.tenant, Opaque: ids[i]},
			CreatedAt:  f.at(tick),
			WorkflowID: f.workflows[0],
			Status:     f.statuses[0],
			Owner:      storage.Owner{Subject: storage.LegacySubject()},
		}
	}
	return runs
}

// series returns n new runs, oldest first, with ties at each tick.
func (f *fixture) series(n, ties int) []storage.Run {
	ticks := make([]int, n)
	for i := range ticks {
		ticks[i] = i / ties
	}
	return f.runsAt(ticks...)
}

// vary spreads runs over the workflows and up to four statuses.
func (f *fixture) vary(runs []storage.Run) []storage.Run {
	for i := range runs {
		runs[i].WorkflowID = f.workflows[i%len(f.workflows)]
		runs[i].Status = f.statuses[i%min(4, len(f.statuses))]
	}
	return runs
}

// write inserts runs without telling the model, and leaves in them what the
// harness changed.
func (f *fixture) write(runs []storage.Run) {
	for i := range runs {
		mustDeclare(cmp.Or(runs[i].ID.Validate(), filter.ValidateWorkflowID(runs[i].WorkflowID)))
	}
	given := slices.Clone(runs)
	mustWrite("Insert", f.Insert(f.ctx, runs...))
	for i := range runs {
		was, is := &given[i], &runs[i]
		moved := is.CreatedAt.Sub(was.CreatedAt).Abs() >= f.Precision
		if moved || is.ID.Tenant != was.ID.Tenant || is.WorkflowID != was.WorkflowID || is.Status != was.Status {
			mustDeclare(fmt.Errorf("Harness.Insert changed the tenant, creation time, workflow or status of %s", ident.Quote(was.ID.String())))
		}
	}
}

func mustWrite(name string, err error) {
	if err != nil {
		rule.FailBecause("the store cannot hold a value that the harness does not rule out, or the write is faulty",
			rule.Line("error", "Harness.%s: %v", name, err))
	}
}

// insert writes runs to the store and the model. It leaves in them their
// assigned ids and tie keys, and returns them.
func (f *fixture) insert(runs []storage.Run) []storage.Run {
	f.write(runs)
	// Each tie key is taken from the first listing and must stay. Whatever else
	// is wrong with that listing is for the rule to find.
	ties, listed := map[tenant.RunID]string{}, map[tenant.ID]bool{}
	for i := range runs {
		if t := runs[i].ID.Tenant; !listed[t] {
			listed[t] = true
			p := f.call(f.ctx, storage.Query{Tenant: t, Limit: len(f.model) + len(runs)}, nil)
			for j := range p.runs {
				ties[p.runs[j].ID] = p.runs[j].TieKey
			}
		}
		runs[i].TieKey = cmp.Or(runs[i].TieKey, ties[runs[i].ID])
	}
	f.model.add(runs)
	return runs
}

func (f *fixture) update(run storage.Run) {
	runs := []storage.Run{run}
	runs[0].TieKey = "" // a store sets it only while listing
	mustWrite("Update", f.Update(f.ctx, runs...))
	runs[0].TieKey = run.TieKey
	f.model.remove(run.ID)
	f.model.add(runs)
}

func (f *fixture) delete(id tenant.RunID) {
	mustWrite("Delete", f.Delete(f.ctx, id))
	f.model.remove(id)
}

// can reports whether the store applies all of these filters.
func (f *fixture) can(fields filter.Fields) bool { return f.features.MissingFilters&fields == 0 }
