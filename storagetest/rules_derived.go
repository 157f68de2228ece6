package storagetest

import (
	"cmp"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
)

// Whatever a store makes of a run must follow that run's changes.
var derivedRules = []rule.Rule[*fixture]{{
	Name:  "change/members",
	Says:  "an updated run shows its new members and labels, even if its status is the same",
	Cause: "a cached copy of the run outlives the update, or the new members are merged with the old",
	Check: func(f *fixture) {
		f.needUpdate()
		f.needMembers(droppable)
		runs := f.series(3, 1)
		f.insert(runs[:1])
		for i := 1; i <= 2; i++ {
			f.fill(&runs[i], runs[0].ID, `{"old":1}`)
		}
		// The run that was never listed shows which members Update writes at all.
		listed, unlisted := &runs[1], &runs[2]
		f.insert(runs[1:2])
		f.write(runs[2:])
		old := *unlisted
		for _, run := range []*storage.Run{unlisted, listed} {
			f.fill(run, runs[0].ID, `{"new":2}`)
			f.describe(run, 1)
			f.update(run)
		}
		q := f.query(5)
		p := f.expectPage(q)
		for member := range eachMember(f.Members &^ storage.MemberLabels) {
			if path, _, _ := difference("", f.kept(find(p.runs, old.ID), member), f.kept(&old, member), false); path == "" {
				f.Members &^= member
			}
		}
		rule.Need(f.Members != 0, "Harness.Update writes no optional member")
		f.comparePayloads(q, runs[1:], false)
	},
}, {
	Name:  "change/after_insert",
	Says:  "a new run is at once in every filter, search, sort and count",
	Cause: "a result, a count or a look-up that found nothing is cached, or an index is filled later",
	Check: func(f *fixture) {
		runs := f.described(10)
		f.insert(runs[:5])
		terms := f.terms()
		if f.can(filter.ByID) {
			terms = append(terms, filter.ID(runs[7].ID.Opaque))
		}
		f.survey(terms)
		f.insert(runs[5:])
		f.survey(terms)
	},
}, {
	Name:  "change/after_update",
	Says:  "every filter, search, sort and count follows an update",
	Cause: "an index entry, a count or a cached result that was made of the old run outlives it",
	Check: func(f *fixture) {
		f.needUpdate()
		f.surveyChange(func(i int, run *storage.Run) {
			if last := f.statuses[len(f.statuses)-1]; i%2 == 0 {
				run.Status = last
			}
			if i%3 != 0 {
				f.describe(run, i+1)
			}
			f.update(run)
		})
	},
}, {
	Name:  "change/one_thing",
	Says:  "every filter, search, sort and count follows an update that changes only one thing, or nothing",
	Cause: "an index or a count is refreshed only when certain other fields change, or a repeated write counts again",
	Check: func(f *fixture) {
		f.needUpdate()
		changes := []func(run, other *storage.Run){
			func(_, _ *storage.Run) {},
			func(run, _ *storage.Run) { run.Status = f.statuses[1] },
			func(run, other *storage.Run) { run.Labels = other.Labels },
			func(run, _ *storage.Run) { run.Labels = nil },
			func(run, other *storage.Run) { run.Tags = other.Tags },
			func(run, _ *storage.Run) { run.Tags = nil },
			func(run, other *storage.Run) { run.CompletedAt = other.CompletedAt },
			func(run, _ *storage.Run) { run.CompletedAt = time.Time{} },
			func(run, _ *storage.Run) { run.Error = nil },
			func(run, _ *storage.Run) { run.Error = reworded(run.Error, "", "on second thought") },
			func(run, _ *storage.Run) { run.Error = reworded(run.Error, "renamed", "") },
		}
		runs := f.series(len(changes), 1)
		for i := range runs {
			f.describe(&runs[i], 1)
			if i > 1 { // beyond the one whose status changes
				f.finish(&runs[i])
			}
		}
		f.insert(runs)
		terms := f.terms()
		f.survey(terms)
		for i, change := range changes {
			other := runs[i]
			f.describe(&other, 2)
			change(&runs[i], &other)
			f.update(&runs[i])
		}
		f.survey(append(terms, f.terms()...))
	},
}, {
	Name:  "change/after_delete",
	Says:  "a deleted run leaves every filter, search, sort and count",
	Cause: "an index entry, a count or a cached result outlives its run",
	Check: func(f *fixture) {
		f.needDelete()
		f.surveyChange(func(i int, run *storage.Run) {
			if i%4 != 0 {
				f.delete(run.ID)
			}
		})
		terms := f.terms()
		for _, run := range f.model.list(whole(f.query(0))) {
			f.delete(run.ID)
		}
		f.survey(f.broad(terms, 1))
	},
}}

// surveyChange asks the same before and after a change to each of some runs.
func (f *fixture) surveyChange(change func(i int, run *storage.Run)) {
	runs := f.insertDescribed(8)
	terms := f.terms()
	f.survey(terms)
	for i := range runs {
		change(i, &runs[i])
	}
	f.survey(terms)
}

// reworded returns e, unless that is nil, with another code or message.
func reworded(e *storage.RunError, code, message string) *storage.RunError {
	if e == nil {
		return nil
	}
	return &storage.RunError{Code: cmp.Or(code, e.Code), Message: cmp.Or(message, e.Message)}
}
