package main

import "context"

// A target is a task at which listruns races its peers, and how well it has to do.
type target struct {
	id, title string
	goals     map[*system]goal
	task      task
	existing  bool // listruns reads the peers' table, and not a bundled store
	small     bool // there are only smallSize runs
}

func (t *target) String() string { return t.id }

const smallSize = 1000

// A goal bounds the fastest peer's time over that of listruns. With the zero goal, a figure is
// only published.
type goal struct{ must, aim float64 }

func onSQL(must, aim float64) map[*system]goal {
	return map[*system]goal{sqlite: {must, aim}, postgres: {must, aim}}
}

// A task is something that listruns and its peers can all do.
type task interface {
	// peerLayouts returns the databases that the peers need.
	peerLayouts(existing bool) []*layout

	// contenders returns listruns, and then its peers.
	contenders(context.Context, *arena) ([]contender, error)
}

// targets are measured in this order. The writes come last, since they add runs.
var targets = []*target{
	{id: "screen", title: "The unfiltered screen", goals: onSQL(80, 200), task: unfiltered},
	{id: "failures", title: "The screen of one workflow's failures", goals: onSQL(10, 50), task: failures},
	{id: "failures-no-causes", title: "The same without its causes", goals: onSQL(0, 0), task: failures.withoutCauses()},
	{id: "label-common", title: "The screen under a label of half the runs", goals: onSQL(2, 50), task: commonLabel},
	{id: "no-children", title: "The screen without child runs", goals: onSQL(2, 50), task: noChildren},
	{id: "label-rare", title: "The screen under a label of 0.5% of the runs", goals: onSQL(0.8, 2), task: rareLabel},
	{id: "page", title: "A page", goals: map[*system]goal{inMemory: {6, 8}, sqlite: {3, 4}, postgres: {1.7, 2.2}}, task: pages{}},
	{id: "expression", title: "A page and its count under three tests", goals: onSQL(0.7, 2), task: expression{}},
	{id: "expression-no-index", title: "The same if the peer has no index for those tests", goals: onSQL(0, 0), task: expression{unindexed: true}},
	{id: "slowest", title: "The 50 slowest runs of a week", goals: onSQL(0.7, 2), task: slowest{}},
	{id: "slowest-no-index", title: "The same if the peer has no index by duration", goals: onSQL(0, 0), task: slowest{unindexed: true}},

	{id: "table-screen", title: "The unfiltered screen", goals: onSQL(0.9, 2), task: unfiltered, existing: true},
	{id: "table-failures", title: "The screen of one workflow's failures", goals: onSQL(0.9, 2), task: failures, existing: true},
	{id: "table-label", title: "The screen under a label of half the runs", goals: onSQL(0.9, 2), task: commonLabel, existing: true},
	{id: "small-screen", title: "Of 1,000 runs: the unfiltered screen", goals: onSQL(0.9, 2), task: unfiltered, existing: true, small: true},
	{id: "small-failures", title: "Of 1,000 runs: one workflow's failures", goals: onSQL(0.9, 2), task: failures, existing: true, small: true},
	{id: "small-label", title: "Of 1,000 runs: a label of half of them", goals: onSQL(0.9, 2), task: commonLabel, existing: true, small: true},
	{id: "table-page", title: "A page", goals: onSQL(1, 1.5), task: pages{}, existing: true},
	{id: "table-page-label", title: "A page by an indexed label", goals: onSQL(1, 1.5), task: pages{byLabel: true}, existing: true},
	{id: "table-expression", title: "A page and its count under three tests", goals: onSQL(0.7, 2), task: expression{}, existing: true},
	{id: "table-expression-no-index", title: "The same if the peer has no index for those tests", goals: onSQL(0, 0), task: expression{unindexed: true}, existing: true},
	{id: "table-slowest", title: "The 50 slowest runs of a week", goals: onSQL(0.7, 2), task: slowest{}, existing: true},
	{id: "table-slowest-no-index", title: "The same if the peer has no index by duration", goals: onSQL(0, 0), task: slowest{unindexed: true}, existing: true},

	{id: "put", title: "`Put` of one run", goals: onSQL(0.8, 1.5), task: writes{batch: 1}},
	{id: "put-batch", title: "`Put` of 1,000 runs", goals: onSQL(0.8, 1.5), task: writes{batch: 1000}},
}
