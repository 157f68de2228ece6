package ui

import (
	"cmp"
	"strings"

	"github.com/listruns/listruns/filter"
)

// A chip shows one condition of the filter, and takes it off.
type chip struct{ Name, Value, URL string }

// chips takes the names of workflows, by id.
func (v *visit) chips(names map[string]string) (chips []chip) {
	view := v.view
	add := func(name, value, address string) { chips = append(chips, chip{name, value, address}) }
	for _, t := range view.list.Terms {
		switch t := t.(type) {
		case filter.StatusSet:
			for s := range t.All() {
				add("status", statusOf(s).Text, view.with(t&^filter.Statuses(s)).address())
			}
		case filter.Workflows:
			for _, id := range t.IDs {
				add("workflow", cmp.Or(names[id], id), view.toggle(byWorkflow, id, "").URL)
			}
			for _, name := range t.Names {
				others, _ := toggled(t.Names, name)
				add("workflow", name, view.with(filter.Workflows{IDs: t.IDs, Names: others}).address())
			}
		case filter.Label:
			chips = append(chips, v.labelChips(t)...)
		case filter.Text:
			add("search", string(t), view.without(t).address())
		case filter.ID:
			add("id", string(t), view.without(t).address())
		case filter.Created:
			add("created", view.clock.span(filter.Range(t)), view.without(t).address())
		case filter.Finished:
			add("finished", view.clock.span(filter.Range(t)), view.without(t).address())
		}
	}
	if view.last != nil {
		add("created", strings.ToLower(view.last.text), view.without(filter.Created{}).address())
	}
	return chips
}

func (v *visit) labelChips(l filter.Label) (chips []chip) {
	for _, value := range l.Values {
		c := chip{l.Name, value, v.view.toggle(byLabel+l.Name, value, "").URL}
		if l.Name == filter.LabelSubject && value == v.subject() {
			c.Name, c.Value = "", "My runs"
		}
		chips = append(chips, c)
	}
	if l.Any {
		rest := l
		rest.Any = false
		chips = append(chips, chip{"has", l.Name, v.view.with(rest).address()})
	}
	if l.None {
		l.None = false
		c := chip{"has no", l.Name, v.view.with(l).address()}
		if l.Name == filter.LabelParent {
			c.Name, c.Value = "", "No child runs"
		}
		chips = append(chips, c)
	}
	return chips
}

// describe names a view in the browser's tabs and history.
func describe(chips []chip) string {
	values := make([]string, len(chips))
	for i, c := range chips {
		values[i] = c.Value
	}
	return firstLine(strings.Join(values, ", "))
}
