package ui

import (
	"cmp"
	"maps"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A toolbar has the controls that the engine can serve; the others are nil.
type toolbar struct {
	Search            *searchBox
	Workflows, Labels *menu
	Range             *rangeMenu
	Toggles           []link
	Sort              string
	Sorts             []link
	Columns           []link
	CSV, JSONLines    string
}

func (v *visit) toolbar(a *ask, runs []storage.Run, note *searchNote) (t toolbar, err error) {
	if v.offer.Terms&filter.ByText != 0 {
		t.Search = v.searchBox(a, runs, note)
	}
	if v.offer.Terms&filter.ByWorkflow != 0 {
		if t.Workflows, err = v.workflowMenu(a); err != nil {
			return t, err
		}
	}
	if names := v.labelNames(runs); len(names) > 0 {
		if t.Labels, err = v.labelMenu(a, names); err != nil {
			return t, err
		}
	}
	if v.offer.Terms&v.view.timeKind() != 0 {
		t.Range = v.rangeMenu()
	}
	if subject := v.subject(); subject != "" && v.offer.HasLabel(filter.LabelSubject) {
		t.Toggles = append(t.Toggles, v.view.toggle(byLabel+filter.LabelSubject, subject, "My runs"))
	}
	if v.offer.HasLabel(filter.LabelParent) {
		t.Toggles = append(t.Toggles, v.view.toggleNone(filter.LabelParent, "Hide child runs"))
	}
	t.Sort, t.Sorts = v.view.order().text, v.sorts()
	t.Columns = v.columnsMenu(v.labelNames(runs))
	t.CSV, t.JSONLines = v.view.address("download", "csv"), v.view.address("download", "jsonl")
	return t, nil
}

func (v *visit) subject() string {
	if v.config.Subject == nil {
		return ""
	}
	return v.config.Subject(v.caller)
}

// labelNames returns the labels to offer. No store can list all that are in use.
func (v *visit) labelNames(runs []storage.Run) (names []string) {
	seen := map[string]bool{}
	for i := range runs {
		for name := range runs[i].Labels {
			seen[name] = true
		}
	}
	for _, t := range v.view.list.Terms {
		if l, ok := t.(filter.Label); ok {
			seen[l.Name] = true
		}
	}
	derived := []string{filter.LabelTag, filter.LabelError, filter.LabelSubject, filter.LabelWorkspace}
	own := slices.DeleteFunc(slices.Sorted(maps.Keys(seen)), func(name string) bool { return slices.Contains(derived, name) })
	// The menu opens on the first, and few people narrow a list by these two.
	rarely := []string{display.LabelAttempt, display.LabelName}
	found := slices.Concat(v.offer.Labels, own)
	usual := slices.DeleteFunc(slices.Clone(found), func(name string) bool { return slices.Contains(rarely, name) })
	for _, name := range slices.Concat(v.config.Labels, usual, found, derived) {
		if name != filter.LabelParent && v.offer.HasLabel(name) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// An order is a sort and a direction, with the words for it and for its pages.
type order struct {
	sort              runlist.Sort
	direction         runlist.Order
	text              string
	first, prev, next string
}

var orders = []order{
	{runlist.ByCreation, runlist.Newest, "Newest first", "Newest", "Newer", "Older"},
	{runlist.ByCreation, runlist.Oldest, "Oldest first", "Oldest", "Older", "Newer"},
	{runlist.ByFinish, runlist.Newest, "Last finished first", "Newest", "Newer", "Older"},
	{runlist.ByFinish, runlist.Oldest, "First finished first", "Oldest", "Older", "Newer"},
	{runlist.ByDuration, runlist.Newest, "Slowest first", "Slowest", "Slower", "Faster"},
	{runlist.ByDuration, runlist.Oldest, "Fastest first", "Fastest", "Faster", "Slower"},
}

func (v view) order() order {
	sort, direction := cmp.Or(v.list.Sort, runlist.ByCreation), cmp.Or(v.list.Order, runlist.Newest)
	return orders[slices.IndexFunc(orders, func(o order) bool { return o.sort == sort && o.direction == direction })]
}

func (o order) offered(offer *runlist.Offer) bool {
	if o.sort == runlist.ByDuration {
		return offer.ByDuration
	}
	return (o.sort == runlist.ByCreation || offer.ByFinish) && (o.direction == runlist.Newest || offer.Oldest)
}

// sorts returns a link for each order that the engine has, unless there is one.
func (v *visit) sorts() (links []link) {
	for _, o := range orders {
		if o.offered(&v.offer) {
			links = append(links, link{o.text, v.view.inOrder(o.sort, o.direction).address(), o == v.view.order()})
		}
	}
	if len(links) == 1 {
		return nil
	}
	return links
}
