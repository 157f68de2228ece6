package ui

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A cause ranks what failed runs have in common, such as their workflows.
type cause struct {
	Title  string
	Values []choice
}

const ranked = 5

// causes says where the view's runs failed, and why. runs are those on the screen.
func (v *visit) causes(runs []storage.Run) []cause {
	const byError = byLabel + filter.LabelError
	req := runlist.SummaryRequest{Tenant: v.caller.Tenant, Terms: v.view.terms(), Top: ranked}
	if v.offer.Terms&filter.ByWorkflow != 0 {
		req.By = append(req.By, byWorkflow)
	}
	if v.offer.HasLabel(filter.LabelError) {
		req.By = append(req.By, byError)
	}
	summary, err := v.engine.Summarize(v.ctx, req)
	if err != nil {
		v.log(err)
		return nil
	}
	why := cause{"Why", v.view.choices(byError, summary.By[byError], &summary)}
	if len(why.Values) < 2 && v.offer.Terms&filter.ByText != 0 {
		why = cause{"Why, on this page", v.view.messages(runs)} // one code for all tells them nothing
	}
	causes := []cause{{"What failed", v.view.choices(byWorkflow, summary.By[byWorkflow], &summary)}, why}
	return slices.DeleteFunc(causes, func(c cause) bool { return len(c.Values) == 0 })
}

// messages ranks the first lines of the runs' errors. Each leads to a search.
func (v view) messages(runs []storage.Run) (choices []choice) {
	counts := map[string]int{}
	for i := range runs {
		if e := runs[i].Error; e != nil {
			counts[firstLine(e.Message)]++
		}
	}
	delete(counts, "")
	lines := slices.SortedFunc(maps.Keys(counts), func(a, b string) int {
		return cmp.Or(counts[b]-counts[a], strings.Compare(a, b))
	})
	for _, line := range lines[:min(len(lines), ranked)] {
		const longestSearch = 200
		text, _, _ := strings.Cut(line, "\x00")
		if len(text) > longestSearch {
			text = text[:runeStart(text, longestSearch)]
		}
		search := link{Text: line, URL: v.with(filter.Text(text)).address()}
		choices = append(choices, choice{search, &count{number(counts[line]), true}, share(counts[line], len(runs))})
	}
	return choices
}
