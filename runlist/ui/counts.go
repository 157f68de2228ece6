package ui

import (
	"context"
	"slices"
	"strings"
	"time"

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

// readWithinBudget hands each the runs of a list, until the engine's budget is spent. It is
// for what no summary can count, and reports whether those were all.
func (v *visit) readWithinBudget(req runlist.Request, each func(*storage.Run)) (complete bool, err error) {
	deadline := time.Now().Add(v.offer.Budget)
	req.Tenant = v.caller.Tenant
	first, err := v.engine.List(v.ctx, req)
	if err != nil {
		return false, err
	}
	for i := range first.Runs {
		each(&first.Runs[i])
	}
	if first.NextCursor == "" || first.Short {
		return first.NextCursor == "", nil
	}

	// All reads larger pages than List may, but where few runs match it searches on
	// until its context ends.
	ctx, cancel := context.WithDeadline(v.ctx, deadline.Add(v.offer.Budget))
	defer cancel()
	req.Terms, req.Cursor = nil, first.NextCursor
	for run, err := range v.engine.All(ctx, req) {
		if time.Now().After(deadline) {
			return false, nil
		}
		if err != nil {
			return false, err
		}
		each(&run)
	}
	return true, nil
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
