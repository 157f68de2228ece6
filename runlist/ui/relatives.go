package ui

import (
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/names"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

const (
	maxChildren = 20

	// A child is created after its parent, as far as their machines' clocks agree.
	// That spares a store without an index most of its runs.
	clockSkew = time.Hour
)

// related are other runs that help to understand one.
type related struct {
	Title string
	Count string
	Table table
	Note  string
	All   link
}

// relatives returns a run's parent, its children and the runs before it.
func (v *visit) relatives(run *storage.Run) (all []related) {
	add := func(title string, more link, r related) {
		if len(r.Table.Rows) > 0 || r.Note != "" {
			r.Title, r.All = title, more
			all = append(all, r)
		}
	}
	home := v.view.cleared()
	if !run.ParentRunID.IsZero() {
		parent := filter.Terms{filter.ID(run.ParentRunID.Opaque), filter.Created{Until: run.CreatedAt.Add(clockSkew)}}
		add("Parent", link{}, v.related(v.listRelated(parent, 1)))
	}
	if v.offer.HasLabel(filter.LabelParent) {
		ofRun := filter.Label{Name: filter.LabelParent, Values: []string{run.ID.String()}}
		children := v.children(filter.Terms{ofRun, filter.Created{Since: run.CreatedAt.Add(-clockSkew)}})
		add("Children", link{Text: "All children", URL: home.with(ofRun).address()}, children)
	}
	if run.Status == filter.Failed {
		workflow := filter.Workflows{IDs: []string{run.WorkflowID}}
		earlier := v.related(v.listRelated(filter.Terms{workflow, filter.Created{Until: run.CreatedAt}}, 5))
		add("Earlier runs of this workflow", link{Text: "All its runs", URL: home.with(workflow).address()}, earlier)
	}
	return all
}

// listRelated returns no runs if the engine cannot filter by terms.
func (v *visit) listRelated(terms filter.Terms, limit int) (runlist.Result, error) {
	if terms.Fields()&^v.offer.Terms != 0 {
		return runlist.Result{}, nil
	}
	return v.engine.List(v.ctx, runlist.Request{Tenant: v.caller.Tenant, Terms: terms, Limit: limit, Drop: notInRows})
}

// related shows an answer of the engine. Its rows keep the way back to the viewer's
// list, but their labels lead to lists of their own.
func (v *visit) related(result runlist.Result, err error) related {
	r := related{Table: v.table(result.Runs, v.view.cleared())}
	switch {
	case err != nil:
		v.log(err)
		r.Note = "These could not be loaded."
	case result.Short:
		r.Note = "There was no time to look at every run, so there may be more."
	}
	return r
}

// pressing are the statuses of the children that are shown first, in that order.
var pressing = []filter.StatusSet{
	filter.Statuses(filter.Failed),
	filter.Statuses(filter.Pending, filter.Running, filter.Paused, filter.Cancelling,
		filter.WaitingApproval, filter.WaitingInput, filter.WaitingExternal),
}

// children returns the most pressing of the runs that match terms, and counts them all.
func (v *visit) children(terms filter.Terms) related {
	result, err := v.listRelated(terms, maxChildren)
	r := v.related(result, err)
	counts, exact := map[filter.Status]int{}, !result.Short
	for i := range result.Runs {
		counts[result.Runs[i].Status]++
	}
	if err == nil && !result.Short && result.NextCursor != "" {
		counts, exact = v.countChildren(terms, counts)
		r.Table.add(v.pressingChildren(terms, &r))
	}
	urgency := func(r row) int {
		i := slices.IndexFunc(pressing, func(set filter.StatusSet) bool { return set.Has(r.actual) })
		if i < 0 {
			return len(pressing)
		}
		return i
	}
	slices.SortStableFunc(r.Table.Rows, func(a, b row) int { return urgency(a) - urgency(b) })
	r.Table.Rows = r.Table.Rows[:min(len(r.Table.Rows), maxChildren)]
	var total int
	r.Count, total = describeCounts(counts, exact)
	if r.Note == "" && (total > len(r.Table.Rows) || !exact) {
		r.Note = "These are " + number(len(r.Table.Rows)) + " of them, the failed and unfinished ones first."
	}
	return r
}

// pressingChildren looks for the failed and unfinished children beyond the newest. It
// notes in r if it could not.
func (v *visit) pressingChildren(terms filter.Terms, r *related) (found table) {
	for _, set := range pressing {
		more := v.related(v.listRelated(append(slices.Clip(terms), set), maxChildren))
		found.add(more.Table)
		if more.Note != "" {
			r.Note = "Some failed or unfinished children may be missing here."
		}
	}
	return found
}

// countChildren falls back on the children that were seen.
func (v *visit) countChildren(terms filter.Terms, seen map[filter.Status]int) (counts map[filter.Status]int, exact bool) {
	summary, err := v.engine.Summarize(v.ctx, runlist.SummaryRequest{Tenant: v.caller.Tenant, Terms: terms, By: []string{byStatus}})
	if err != nil {
		v.log(err)
	}
	if err != nil || !summary.Exact && summary.Total < maxChildren {
		return seen, false
	}
	counts = map[filter.Status]int{}
	for _, c := range summary.By[byStatus] {
		counts[filter.Status(c.Value)] = c.Count
	}
	return counts, summary.Exact
}

// describeCounts returns a text such as "50 in all: 1 failed, 49 completed".
func describeCounts(counts map[filter.Status]int, exact bool) (text string, total int) {
	var parts []string
	for _, s := range statuses {
		if n := counts[s.Value]; n > 0 {
			total += n
			parts = append(parts, number(n)+" "+strings.ToLower(s.Text))
		}
	}
	if total == 0 {
		return "", 0
	}
	text = strings.Join(parts, ", ")
	if len(parts) > 1 {
		text = number(total) + " in all: " + text
	}
	if !exact {
		text = "at least " + text
	}
	return text, total
}

// parentFact leads where the parent's row does, if it has one.
func (v *visit) parentFact(parent tenant.RunID, relatives []related) fact {
	f := fact{"Parent", names.StoredID(parent.Opaque), v.view.address("run", parent.Opaque)}
	if len(relatives) > 0 && len(relatives[0].Table.Rows) > 0 && relatives[0].Table.Rows[0].Key == parent.Opaque {
		f.URL = relatives[0].Table.Rows[0].URL
	}
	return f
}

// settled reports whether nothing on a run's screen will change.
func settled(run *storage.Run, relatives []related) bool {
	for _, r := range relatives {
		if slices.ContainsFunc(r.Table.Rows, func(r row) bool { return !r.actual.Finished() }) {
			return false
		}
	}
	return run.Status.Finished()
}
