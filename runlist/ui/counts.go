package ui

import (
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
	States []choice // the host's own words for the status of the open tab
	Panels []panel
	Notice string // the host's
	Failed bool   // there are no numbers, as the store failed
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

// allValues is a summary's Top where the page looks through the values itself.
const allValues = 1_000_000

func (v *visit) summarize(of view, top int, by ...string) (runlist.Summary, error) {
	return v.engine.Summarize(v.ctx, runlist.SummaryRequest{Tenant: v.caller.Tenant, Terms: of.terms(), By: by, Top: top})
}

// counts returns what stands between the filters and the rows. It adds to workflows the
// names of those in the filter.
func (v *visit) counts(runs []storage.Run, workflows map[string]string) counts {
	c, err := v.tryCounts(runs, workflows)
	if err != nil {
		v.log(err) // the rows are still worth showing
		return counts{Tabs: v.tabs(&runlist.Summary{}, nil), Failed: true}
	}
	return c
}

func (v *visit) tryCounts(runs []storage.Run, workflows map[string]string) (c counts, err error) {
	all := v.view.anyStatus()
	req := runlist.SummaryRequest{Tenant: v.caller.Tenant, Terms: all.terms(), By: []string{byStatus}, Zone: v.view.clock.zone}
	window, charted := v.view.window(runs)
	if charted && v.offer.Terms&filter.ByCreated != 0 {
		req.Span, req.Bucket = window.Range, window.bucket
	}
	unnamed := func(id string) bool {
		_, known := workflows[id]
		return !known
	}
	if slices.ContainsFunc(term[filter.Workflows](v.view).IDs, unnamed) {
		req.By = append(req.By, byWorkflow)
	}
	summary, err := v.engine.Summarize(v.ctx, req)
	if err != nil {
		return c, err
	}
	for _, w := range summary.By[byWorkflow] {
		workflows[w.Value] = w.Name
	}
	retrying, err := v.retryingTab(&summary)
	if err != nil {
		return c, err
	}
	c.Tabs = v.tabs(&summary, retrying)
	if c.States, err = v.states(runs); err != nil {
		return c, err
	}

	// The tabs' summary serves the chart too, unless the list is less than whole statuses.
	if req.Bucket != "" && (v.view.retrying != nil || v.view.hasState()) {
		req.Terms = v.view.terms()
		if summary, err = v.engine.Summarize(v.ctx, req); err != nil {
			return c, err
		}
	}
	if req.Bucket != "" && summary.Total > 0 {
		c.Chart = v.view.chart(window, &summary)
	}
	if term[filter.StatusSet](v.view) == filter.Statuses(filter.Failed) && len(runs) > 0 {
		c.Panels = v.failures()
	}
	return c, nil
}
