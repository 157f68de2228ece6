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
var pressing = []filter.StatusSet{filter.Statuses(filter.Failed), filter.AllStatuses &^ finishedStatuses}

// rank returns the index in pressing of a row's status, or one after the last.
func (r row) rank() int {
	i := slices.IndexFunc(pressing, func(set filter.StatusSet) bool { return set.Has(r.actual) })
	if i < 0 {
		return len(pressing)
	}
	return i
}

// statusCounts count runs by their status.
type statusCounts struct {
	of    map[filter.Status]int
	exact bool // or else each is a lower bound
}

func (c statusCounts) sum(set filter.StatusSet) (n int) {
	for status := range set.All() {
		n += c.of[status]
	}
	return n
}

// children returns the most pressing of the runs that match terms, and counts them all.
func (v *visit) children(terms filter.Terms) related {
	newest, err := v.listRelated(terms, maxChildren)
	r := v.related(newest, err)
	seen := statusCounts{of: map[filter.Status]int{}, exact: !newest.Short && newest.NextCursor == ""}
	for i := range newest.Runs {
		seen.of[newest.Runs[i].Status]++
	}
	counts := seen
	if !newest.Short && newest.NextCursor != "" {
		counts = v.countChildren(terms, seen)
		for _, set := range pressing {
			if counts.exact && counts.sum(set) == seen.sum(set) {
				continue
			}
			older := v.related(v.listRelated(append(slices.Clip(terms), set), maxChildren))
			r.Table.add(older.Table)
			if older.Note != "" {
				r.Note = "Some failed or unfinished children may be missing here."
			}
		}
	}
	slices.SortStableFunc(r.Table.Rows, func(a, b row) int { return a.rank() - b.rank() })
	r.Table.Rows = r.Table.Rows[:min(len(r.Table.Rows), maxChildren)]
	r.Count = counts.String()
	if r.Note == "" && (!counts.exact || counts.sum(filter.AllStatuses) > len(r.Table.Rows)) {
		r.Note = "These are " + number(len(r.Table.Rows)) + " of them, the failed and unfinished ones first."
	}
	return r
}

// countChildren falls back on the children that were seen.
func (v *visit) countChildren(terms filter.Terms, seen statusCounts) statusCounts {
	summary, err := v.engine.Summarize(v.ctx, runlist.SummaryRequest{Tenant: v.caller.Tenant, Terms: terms, By: []string{byStatus}})
	if err != nil {
		v.log(err)
		return seen
	}
	if !summary.Exact && summary.Total < maxChildren {
		return seen
	}
	counts := statusCounts{of: map[filter.Status]int{}, exact: summary.Exact}
	for _, c := range summary.By[byStatus] {
		counts.of[filter.Status(c.Value)] = c.Count
	}
	return counts
}

// String returns a text such as "50 in all: 1 failed, 49 completed".
func (c statusCounts) String() string {
	parts := spellCounts(c.of)
	text := strings.Join(parts, ", ")
	if len(parts) > 1 {
		text = number(c.sum(filter.AllStatuses)) + " in all: " + text
	}
	if len(parts) > 0 && !c.exact {
		text = "at least " + text
	}
	return text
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
