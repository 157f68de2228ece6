package storagetest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest/internal/rule"
	"github.com/listruns/listruns/storagetest/report"
)

// fault says in words how got differs from want, with which it shares its
// first runs.
func (f *fixture) fault(q *storage.Query, got, want []*storage.Run, same int) string {
	exact := withoutExpr(*q)
	for i, run := range got {
		id, k := f.showID(run), f.model.get(run.ID)
		switch {
		case run.ID.Tenant != q.Tenant:
			return id + " is another tenant's"
		case f.hidden.get(run.ID) != nil:
			return id + " is hidden from the caller"
		case k == nil:
			return id + " was deleted, or never written for this tenant"
		case slices.ContainsFunc(got[:i], func(r *storage.Run) bool { return r.ID == run.ID }):
			return id + " comes twice"
		case !exact.Match(&k.Run):
			return "this does not match: " + f.showFacts(&k.Run, q)
		case q.After != nil && ordered(q, *q.After, q.Position(&k.Run)) >= 0:
			return id + " does not lie beyond the position"
		case i > 0 && ordered(q, q.Position(got[i-1]), q.Position(run)) > 0:
			return id + " is out of order"
		}
	}
	switch {
	case same == len(want):
		return "there are more runs than were asked for"
	case same == len(got):
		return fmt.Sprintf("the list ends after %d of %d runs, before %s", len(got), len(want), f.showFacts(want[same], q))
	}
	return "this is passed over: " + f.showFacts(want[same], q)
}

const wrongPosition = "under Query.ByFinish a position is a finish time: code that reads on, resumes or calls Reach must take it from " +
	"Query.Position(run), not run.Position()"

// explain adds to the failure of q those of its parts without which the store
// answers rightly. They point to the branch of its code that is at fault.
func (f *fixture) explain(failed *report.Result, q storage.Query) {
	var needed []string
	try := func(has bool, part string, remove func(*storage.Query)) {
		simpler := q
		if !has {
			return
		}
		remove(&simpler)
		if rule.Try(func() { f.judge(simpler, f.call(f.ctx, simpler, nil)) }) == nil {
			needed = append(needed, part)
		}
	}
	try(q.Hint != "", "the hint", func(q *storage.Query) { q.Hint = "" })
	try(q.After != nil, "the position", func(q *storage.Query) { q.After, q.Hint = nil, "" })
	try(q.ByFinish, "ByFinish", func(q *storage.Query) { q.ByFinish, q.Hint = false, "" })
	if slices.Contains(needed, "ByFinish") && !f.aboutFinish && failed.Cause == "" {
		failed.Cause = wrongPosition
	}
	if q.Hint == "" { // a hint is for one list
		try(q.Ascending, "Ascending", func(q *storage.Query) { q.Ascending = false })
		try(q.Filter.WorkflowID != "", "the workflow", func(q *storage.Query) { q.Filter.WorkflowID = "" })
		try(q.Filter.Statuses != 0, "the status", func(q *storage.Query) { q.Filter.Statuses = 0 })
		for i, term := range q.Terms {
			try(true, f.showTerm(term), func(q *storage.Query) { q.Terms = slices.Delete(slices.Clone(q.Terms), i, i+1).Normalize() })
		}
	}
	try(q.Drop != 0, "Drop", func(q *storage.Query) { q.Drop = 0 })
	try(q.MaxBytes != 0, "MaxBytes", func(q *storage.Query) { q.MaxBytes = 0 })
	if len(needed) > 0 {
		failed.Details = append(failed.Details, rule.Line("right", "without %s", strings.Join(needed, ", or without ")))
	}
}
