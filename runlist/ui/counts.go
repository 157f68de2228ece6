package ui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// The groups of a summary.
const (
	byStatus   = "status"
	byWorkflow = "workflow"
	byLabel    = "label:" // and its name
)

func labelOf(group string) (name string, ok bool) { return strings.CutPrefix(group, byLabel) }

// counts are the part of a screen that comes from summaries.
type counts struct {
	Tabs   []tab
	Chart  *chart
	Causes []cause
	Failed bool // there are no numbers, as the store failed
}

// A count may be a lower bound.
type count struct {
	Digits string
	Exact  bool
}

// countOf returns nil for "at least 0", which says nothing.
func countOf(n int, in *runlist.Summary) *count {
	if n == 0 && !in.Exact {
		return nil
	}
	return &count{number(n), in.Exact}
}

type tab struct {
	link
	Status *status // nil for all
	Count  *count
}

// counts returns the tabs and the chart from one summary, which is under every
// filter but the status. It adds to names those of the filter's workflows.
func (v *visit) counts(runs []storage.Run, names map[string]string) counts {
	req := runlist.SummaryRequest{Tenant: v.caller.Tenant, By: []string{byStatus}, Zone: v.view.clock.zone}
	req.Terms = v.view.with(filter.StatusSet(0)).terms()
	window, charted := v.view.window(runs)
	if charted = charted && v.offer.Terms&filter.ByCreated != 0; charted {
		req.Span, req.Bucket = window.Range, window.bucket
	}
	if slices.ContainsFunc(term[filter.Workflows](v.view).IDs, func(id string) bool { return names[id] == "" }) {
		req.By = append(req.By, byWorkflow)
	}
	summary, err := v.engine.Summarize(v.ctx, req)
	if err != nil {
		v.log(err) // the rows are still worth showing
		return counts{Tabs: v.tabs(&runlist.Summary{}), Failed: true}
	}
	for _, c := range summary.By[byWorkflow] {
		names[c.Value] = cmp.Or(c.Name, c.Value)
	}
	c := counts{Tabs: v.tabs(&summary)}
	if charted && summary.Total > 0 {
		c.Chart = v.view.chart(window, &summary)
	}
	if term[filter.StatusSet](v.view) == filter.Statuses(filter.Failed) && len(runs) > 0 {
		c.Causes = v.causes(runs)
	}
	return c
}

// tabs leaves out the rarer statuses if it knows that no run has them.
func (v *visit) tabs(summary *runlist.Summary) []tab {
	if v.offer.Terms&filter.ByStatus == 0 {
		return nil
	}
	chosen := term[filter.StatusSet](v.view)
	tabs := []tab{{link: link{"All", v.view.without(chosen).address(), chosen == 0}}}
	tabs[0].Count = countOf(summary.Total, summary)
	counted := map[filter.Status]int{}
	for _, c := range summary.By[byStatus] {
		counted[filter.Status(c.Value)] = c.Count
	}
	const always = 3
	for i := range statuses {
		s := &statuses[i]
		if n, on := counted[s.Value], chosen.Has(s.Value); n > 0 || on || i < always || !summary.Exact {
			tabs = append(tabs, tab{link{s.Text, v.view.with(filter.Statuses(s.Value)).address(), on}, s, countOf(n, summary)})
		}
	}
	return tabs
}
