package storagetest

import (
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

var changeRules = []rule.Rule[*fixture]{{
	Name:  "change/new_runs",
	Says:  "runs created during a walk do not shift its pages, and head the next walk",
	Cause: "pages are found by an offset or a row number, or results are cached",
	Check: func(f *fixture) { f.insertBetweenPages(f.series(7, 1)) },
}, {
	Name:  "change/late_commit",
	Says:  "a run that is written late takes the place of its creation time",
	Cause: "the list is in the order of writing, or a walk reads from a snapshot of its first page",
	Check: func(f *fixture) {
		f.needChosenTimes()
		f.insertBetweenPages(f.runsAt(1, 3, 5, 2, 4))
	},
}, {
	Name:  "change/deleted",
	Says:  "a deleted run leaves every list, and leaves no gap in a page",
	Cause: "a soft delete is not filtered out, or an index entry outlives its run",
	Check: func(f *fixture) {
		f.needDelete()
		runs := f.insert(f.series(5, 1))
		f.delete(runs[3].ID)
		for _, q := range f.forms(2) {
			f.walk(q)
		}
	},
}, {
	Name:  "change/deleted_position",
	Says:  "a position stays valid after its run is deleted",
	Cause: "the position's run is looked up, or the first run of a seek is skipped unseen",
	Check: func(f *fixture) {
		f.needDelete()
		f.insert(f.runsAt(0, 1, 2, 2, 3))
		q := f.query(2)
		last := f.expect(q)[1]
		f.delete(last.ID)
		f.walk(after(q, last))
	},
}, {
	Name:  "change/keeps_place",
	Says:  "an updated run keeps its place and shows its new status",
	Cause: "an update rewrites the creation time or the tie key, or adds a second row",
	Check: func(f *fixture) {
		f.needUpdate()
		runs := f.insert(f.runsAt(0, 1, 1, 1, 2))
		q := f.query(2)
		last := f.expect(q)[1]
		runs[1].Status = f.statuses[1]
		f.update(&runs[1])
		f.walk(after(q, last))
		f.walk(q)
	},
}, {
	Name:  "change/status",
	Says:  "a run whose status changes leaves the list of the old status and joins that of the new",
	Cause: "an index or a filter column is not updated with the run",
	Check: func(f *fixture) {
		f.needFilters(filter.ByStatus)
		f.needUpdate()
		runs := f.insert(f.series(3, 1))
		runs[1].Status = f.statuses[1]
		f.update(&runs[1])
		for _, q := range append(f.forms(5), f.filtered(5, "", f.statuses[1])) {
			f.expect(q)
		}
	},
}}

// insertBetweenPages writes the last two runs after the first page of a walk.
// It then expects the rest of that walk, and a new one.
func (f *fixture) insertBetweenPages(runs []storage.Run) {
	f.insert(runs[:len(runs)-2])
	q := f.query(2)
	last := f.expect(q)[1]
	f.insert(runs[len(runs)-2:])
	f.walk(after(q, last))
	f.walk(q)
}

func (f *fixture) needDelete() { rule.Need(f.Delete != nil, "the harness has no Delete") }

func (f *fixture) needUpdate() {
	rule.Need(f.Update != nil, "the harness has no Update")
	rule.Need(len(f.statuses) > 1, "Harness.Statuses holds only one")
}
