package ui

import (
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

type tab struct {
	link
	Status *status // nil for all
	Count  *count
}

// tabs begins with those that are always there, so that they keep their places. It leaves
// out the others if it knows that no run has them. retrying may be nil.
func (v *visit) tabs(summary *runlist.Summary, retrying *tab) []tab {
	if v.offer.Terms&filter.ByStatus == 0 {
		return nil
	}
	all, chosen := v.view.anyStatus(), term[filter.StatusSet](v.view)
	tabs := []tab{{link{"All", all.address(), chosen == 0 && v.view.retrying == nil}, nil, countOf(summary.Total, summary)}}
	const always = 3
	for i := range statuses {
		s := &statuses[i]
		only := filter.Statuses(s.Value)
		n, on := runsIn(only, summary), chosen.Has(s.Value)
		possible := s.Value.Finished() || v.view.order().sort == runlist.ByCreation
		if n > 0 || on || possible && (i < always || !summary.Exact) {
			tabs = append(tabs, tab{link{s.Text, all.with(only).address(), on}, s, countOf(n, summary)})
		}
		if i == always-1 && retrying != nil {
			tabs = append(tabs, *retrying)
		}
	}
	return tabs
}

// uncountedTabs have no numbers. They are those that are always there and the open
// one, or else all that there can be.
func (v *visit) uncountedTabs(all bool) []tab {
	var retrying *tab
	if v.view.retrying != nil {
		retrying = &tab{link: link{retryingStatus.Text, v.view.address(), true}, Status: &retryingStatus}
	}
	tabs := v.tabs(&runlist.Summary{Exact: !all}, retrying)
	for i := range tabs {
		tabs[i].Count = nil
	}
	return tabs
}

func runsIn(set filter.StatusSet, summary *runlist.Summary) (n int) {
	for _, c := range summary.By[byStatus] {
		if set.Has(filter.Status(c.Value)) {
			n += c.Count
		}
	}
	return n
}

// underWay are the statuses that a run which is retrying may have.
var underWay = filter.Statuses(filter.Pending, filter.Running)

// retryingTest returns what [display.Retrying] asks of a run that is under way, as
// far as the engine can test that, or nil.
func retryingTest(offer *runlist.Offer) filter.Expr {
	signs := filter.Or{filter.Has(filter.FieldMessage), filter.Compare(display.LabelAttempt, filter.Greater, 1)}
	signs = slices.DeleteFunc(signs, func(e filter.Expr) bool { return !offer.HasField(e.(filter.Test).Field) })
	if len(signs) == 0 || offer.Terms&filter.ByStatus == 0 {
		return nil
	}
	return signs
}

// retryingTab returns nil if it knows that no run is retrying. To count them, each run
// that is under way is read, so it does not count in a long queue.
func (v *visit) retryingTab(all *runlist.Summary) (*tab, error) {
	const longQueue = 2000
	only := v.view.anyStatus()
	only.retrying = retryingTest(&v.offer)
	t := &tab{link: link{retryingStatus.Text, only.address(), v.view.retrying != nil}, Status: &retryingStatus}
	queue := runsIn(underWay, all)
	switch {
	case only.retrying == nil, !t.On && (all.Exact && queue == 0 || v.view.order().sort != runlist.ByCreation):
		return nil, nil
	case !t.On && (!all.Exact || queue > longQueue):
		return t, nil
	}
	summary, err := v.summarize(only, 0)
	if err != nil || !t.On && summary.Exact && summary.Total == 0 {
		return nil, err
	}
	t.Count = countOf(summary.Total, &summary)
	return t, nil
}

func (v view) hasState() bool {
	return v.list.Terms.Like(filter.Label{Name: display.LabelState}) != nil
}

// states counts the host's own words under the open tab, if it has several.
func (v *visit) states(runs []storage.Run) ([]choice, error) {
	const group, most = byLabel + display.LabelState, 20
	onTab := term[filter.StatusSet](v.view) != 0 || v.view.retrying != nil
	inRows := slices.ContainsFunc(runs, func(run storage.Run) bool { return display.State(&run) != "" })
	wanted := v.view.hasState() || onTab && inRows
	if !wanted || !v.offer.HasLabel(display.LabelState) {
		return nil, nil
	}
	summary, err := v.summarize(v.view.without(filter.Label{Name: display.LabelState}), most, group)
	if len(summary.By[group]) < 2 && !v.view.hasState() {
		return nil, err
	}
	return v.view.choices(group, summary.By[group], &summary), err
}
