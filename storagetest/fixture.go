package storagetest

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/filter"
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
	hidden   model    // what Harness.InsertHidden wrote
	decoded  sync.Map // of *storage.Run by tie key and encoded bytes

	tenant    tenant.ID
	others    []tenant.ID     // up to two more tenants
	workflows []string        // up to three
	statuses  []filter.Status // at least one; the finished ones come last
	labels    []ownLabel
	start     time.Time

	cutShort    bool // the store has ended a page or a count at Query.Deadline
	aboutFinish bool // the rule is one on the sort by finish time
}

var finished = filter.Statuses(filter.Completed, filter.Failed, filter.Cancelled)

func newFixture(ctx context.Context, h Harness) *fixture {
	mustDeclare(h.validate())
	f := &fixture{Harness: h, ctx: ctx, features: storage.FeaturesOf(h.Store)}
	f.features.Terms &^= filter.ByExpr
	if f.features.Expressions != nil {
		f.features.Terms |= filter.ByExpr
	}
	f.Precision = cmp.Or(h.Precision, max(f.features.Precision, time.Nanosecond))
	f.Statuses = cmp.Or(h.Statuses, filter.AllStatuses)
	f.statuses = slices.AppendSeq(slices.Collect((f.Statuses &^ finished).All()), (f.Statuses & finished).All())
	f.workflows = h.Workflows.fresh("flow", 3)
	f.Members = keptMembers(h.Members, &f.features)
	f.labels = f.ownLabels()
	if len(f.labels) > 0 {
		f.Members |= storage.MemberLabels
	}
	if f.Context == nil {
		f.Context = func(ctx context.Context) context.Context { return ctx }
	}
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

// usualStatuses returns up to four statuses. The last two are finished ones where
// the store has enough, since it need not list a finish time for any other.
func (f *fixture) usualStatuses() []filter.Status {
	n := len(f.statuses)
	if n <= 4 {
		return f.statuses
	}
	return []filter.Status{f.statuses[0], f.statuses[1], f.statuses[n-3], f.statuses[n-2]}
}

// finish gives a run a finished status, if the store has one.
func (f *fixture) finish(run *storage.Run) { run.Status = f.statuses[len(f.statuses)-1] }

// vary spreads runs over the workflows and the usual statuses.
func (f *fixture) vary(runs []storage.Run) []storage.Run {
	usual := f.usualStatuses()
	for i := range runs {
		runs[i].WorkflowID = f.workflows[i%len(f.workflows)]
		runs[i].Status = usual[i%len(usual)]
	}
	return runs
}

// can reports whether the store applies all of these kinds of term.
func (f *fixture) can(kinds filter.Fields) bool {
	const usual = filter.ByWorkflow | filter.ByStatus
	return kinds&^(usual&^f.features.MissingFilters|f.features.Terms) == 0
}

// needFeature skips the rule unless the store declares a feature.
func (f *fixture) needFeature(declared bool, name string) {
	_, describes := f.Store.(storage.Describer)
	rule.Need(describes, "the store has no Features method; if it wraps one that has, use compose.Wrap")
	rule.Need(declared, "the store does not declare "+name)
}

func (f *fixture) needChosenTimes() { rule.Need(!f.AssignsTimes, "Harness.AssignsTimes is set") }
