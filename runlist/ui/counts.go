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
	byCause    = "cause"
	byLabel    = "label:" // and its name
)

func labelOf(group string) (name string, ok bool) { return strings.CutPrefix(group, byLabel) }

// counts are the part of a screen that comes from summaries.
type counts struct {
	Tabs   []tab
	Chart  *chart
	States []choice // the host's own words for the status of the open tab
	Notice string   // the host's
	Failed bool     // there are no numbers, as the store failed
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
		c = counts{Tabs: v.uncountedTabs(true), Failed: true}
	}
	if v.config.Notice != nil {
		c.Notice = v.config.Notice(v.caller)
	}
	return c
}

func (v *visit) tryCounts(runs []storage.Run, workflows map[string]string) (c counts, err error) {
	all := v.view.anyStatus()
	oldest, err := v.oldest()
	if err != nil {
		return c, err
	}
	w, charted := v.view.window(oldest)
	charted = charted && v.offer.Terms&v.view.timeKind() != 0
	req := v.requestOver(all, window{})
	if charted && !v.view.byFinish() {
		req = v.requestOver(all, w)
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
	for _, workflow := range summary.By[byWorkflow] {
		workflows[workflow.Value] = workflow.Name
	}
	retrying, err := v.retryingTab(&summary)
	if err != nil {
		return c, err
	}
	c.Tabs = v.tabs(&summary, retrying)
	if c.States, err = v.states(runs); err != nil {
		return c, err
	}
	if !charted {
		return c, nil
	}
	t, err := v.timeline(w, &summary)
	if err != nil || t.empty() {
		return c, err
	}
	c.Chart = v.view.chart(t)
	return c, nil
}
