package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/listruns/listruns/integration/internal/dataset"
)

var (
	tinyRuns  = dataset.Set{Runs: 50_000, Size: 200}
	usualRuns = dataset.Set{Runs: 100_000, Size: 600}
	largeRuns = dataset.Set{Runs: 5_000, Size: 20_000}
	busyRuns  = dataset.Set{Runs: 100_000, Size: 600, Busy: true}
)

var plainList = list{name: "no filter"}

// protocolLists are the shapes of filter that GET /runs has.
var protocolLists = []list{
	plainList,
	{name: "workflow", selection: selection{workflows: dataset.Common}},
	{name: "status", selection: selection{statuses: "completed"}},
	{name: "workflow and status", selection: selection{workflows: dataset.Common, statuses: "completed"}},
	{name: "rare status", selection: selection{statuses: "paused"}},
}

// eachField calls fn with listruns and then its peers, for each store. They serve GET /runs.
func (b *bench) eachField(ctx context.Context, lists []list, fn func(context.Context, *arena, []contender) error) error {
	s := setup{set: lists[0].set, stores: allStores, own: typedTable, rival: snapshotTable, river: true}
	return b.eachArena(ctx, s, func(ctx context.Context, a *arena) error {
		peer, err := a.handWritten(lists)
		if err != nil {
			return err
		} else if a.store == inMemory {
			return fn(ctx, a, []contender{a.ours(), peer})
		}
		gorm, err := gormPages(a.peerDB, (*snapshotRow).snapshot)
		if a.existing {
			gorm, err = gormPages(a.peerDB, (*typedRow).snapshot)
		}
		if err != nil {
			return err
		}
		river, err := openRiver(ctx, a.riverDB)
		if err != nil {
			return err
		}
		defer river.close()
		return fn(ctx, a, []contender{a.ours(), peer, gorm, river.contender(ctx)})
	})
}

// pages times the most common request.
func pages(ctx context.Context, b *bench) error {
	lists := newLists(b.scaled(usualRuns), plainList)
	heading("A deep page of 100 runs of 600 B from `GET /runs`; in brackets, over the time of listruns:", "Store", us, plainName, gormName, riverName, floor)
	return b.eachField(ctx, lists, func(ctx context.Context, a *arena, field []contender) error {
		if a.peerTable == snapshotTable {
			field = append(field, a.floor())
		}
		t, err := careful.racePages(ctx, field, &lists[0], 100)
		if err != nil {
			return err
		}
		row(a.title, t.cells(us, plainName, gormName, riverName, floor))
		b.record(a.store, t.lead(), "", memoryPage, sqlitePage, postgresPage)
		b.record(a.store, t.lead(plainName), "", tablePage)
		b.record(a.store, t.lead(gormName, riverName), "", tablePageOverLibraries)
		return nil
	})
}

var limits = []int{20, 100, 1000}

// matrix looks for any size, page length or filter at which a peer wins.
func matrix(ctx context.Context, b *bench) error {
	heading("The fastest peer's time over that of listruns for `GET /runs`, without a filter; in brackets, the lowest under any filter:",
		"Store", "Run", "Page of 20", "100", "1,000")
	var errs []error
	for _, set := range []dataset.Set{tinyRuns, usualRuns, largeRuns} {
		lists := newLists(b.scaled(set), protocolLists...)
		errs = append(errs, b.eachField(ctx, lists, func(ctx context.Context, a *arena, field []contender) error {
			// A peer that is far behind another on a short page does not catch up on a long one.
			heat, err := brief.racePages(ctx, field, &lists[0], limits[0])
			if err != nil {
				return err
			}
			field = slices.DeleteFunc(field, func(c contender) bool { return c.name != us && heat.lead(c.name) > 1.2*heat.lead() })
			var cells []any
			for _, limit := range limits {
				var leads []float64
				for i := range lists {
					lead, err := b.lead(ctx, a, field, &lists[i], limit, anyPage)
					if leads = append(leads, lead); err != nil {
						return err
					}
				}
				cells = append(cells, fmt.Sprintf("%s (%s)", times(leads[0]), times(slices.Min(leads))))
			}
			row(a.title, number(set.Size)+" B", cells)
			return nil
		}))
	}
	return errors.Join(errs...)
}

// lead races briefly, and for longer while the outcome is too close to a target to tell.
func (b *bench) lead(ctx context.Context, a *arena, field []contender, l *list, limit int, targets ...*target) (float64, error) {
	entrants, err := entrantsFor(ctx, field, l, limit)
	if err != nil {
		return 0, err
	}
	stages := []struct {
		rounds int
		margin float64
	}{{2, 1.4}, {brief.rounds, 1.15}, {4 * brief.rounds, 0}}
	if !b.quick {
		stages = stages[1:]
	}
	var t timings
	for _, stage := range stages {
		if t, err = (pace{stage.rounds, brief.turn}).race(ctx, l.title(limit), entrants...); err != nil {
			return 0, err
		}
		if !slices.ContainsFunc(targets, func(goal *target) bool {
			return slices.Contains(goal.stores, a.store) && max(t.lead()/goal.must, goal.must/t.lead()) < stage.margin
		}) {
			break
		}
	}
	b.record(a.store, t.lead(), fmt.Sprintf("%d × %s B, %s", limit, number(l.set.Size), l.name), targets...)
	return t.lead(), nil
}

var (
	twoStatuses  = list{name: "two statuses", selection: selection{statuses: "failed,running"}}
	nineStatuses = list{name: "nine statuses", selection: selection{
		statuses: "pending,running,waiting-approval,waiting-input,waiting-external,completed,failed,cancelling,cancelled"}}
	halfLabel = list{name: "a label of half the runs", selection: selection{branch: dataset.Main}}

	browseLists = []list{
		plainList, twoStatuses, nineStatuses, halfLabel,
		{name: "unfinished", selection: selection{statuses: "pending,running,paused,waiting-approval,waiting-input,waiting-external,cancelling"}},
		{name: "a label of 0.5%", selection: selection{branch: dataset.Feature}},
		{name: "two workflows", selection: selection{workflows: "workflow-01,workflow-02"}},
		{name: "by finish time", selection: selection{byFinish: true}},
	}
)

// browse times the filters and the sort that only browse has. gorm would send the
// same statements as the hand-written handler, and add its own time.
func browse(ctx context.Context, b *bench) error {
	lists := newLists(b.scaled(busyRuns), browseLists...)
	heading("Browse: the hand-written handler's time over that of listruns, and listruns's time for 100 runs; in brackets, over its page without a filter:",
		"Store", "List", "Page of 20", "100", "1,000", "Time for 100")
	return b.eachArena(ctx, setup{set: lists[0].set, stores: allStores, own: browsedTable, rival: itemTable}, func(ctx context.Context, a *arena) error {
		peer, err := a.handWritten(lists)
		own, err2 := a.raceLists(ctx, lists, 100)
		if err := cmp.Or(err, err2); err != nil {
			return err
		}
		for i := range lists {
			l, cells := &lists[i], []any{}
			for _, limit := range limits {
				targets := []*target{anyBrowsePage}
				if limit == 100 && l.branch != "" {
					targets = append(targets, labelPage)
				} else if limit == 100 && l.byFinish {
					targets = append(targets, finishPage)
				}
				lead, err := b.lead(ctx, a, []contender{a.ours(), peer}, l, limit, targets...)
				if cells = append(cells, times(lead)); err != nil {
					return err
				}
			}
			row(a.title, l.name, cells, own[l.name].beside(own[plainList.name]))
			if l.statuses != "" {
				b.record(a.store, own[l.name].over(own[plainList.name]), l.name, severalStatuses)
			}
		}
		return nil
	})
}

// raceLists times listruns alone: its pages of each list, by the list's name, and whatever else is given.
func (a *arena) raceLists(ctx context.Context, lists []list, limit int, entrants ...timed) (timings, error) {
	c := a.ours()
	for i := range lists {
		c.name = lists[i].name
		entrant, err := c.pages(ctx, &lists[i], limit)
		if err != nil {
			return nil, err
		}
		entrants = append(entrants, entrant)
		// The race is too short to come round to a page again, and a first read may wait for the disk.
		for k := range lists[i].starts(limit) {
			if err := entrant.call(k); err != nil {
				return nil, err
			}
		}
	}
	return pace{15, brief.turn}.race(ctx, "lists", entrants...)
}
