package ui

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/runlist"
)

// A menu offers the values of a group. They are counted only once it is open.
type menu struct {
	Title, Group, Find string
	Chosen             int
	Groups             []link // to choose from, if there are several
	Fields             []field
	Load               string  // the address at which it is open
	Values             *values // nil while it is closed
}

type values struct {
	Label   string // whose values they are, if not the open one's
	Choices []choice
	Others  []link // filters that are no counted value
	Note    string
}

// A choice is a value that the filter can have.
type choice struct {
	link
	Count *count
	Share string // of all the runs that were counted
}

// Dir is the direction of the text.
func (c choice) Dir() string { return direction(c.Text) }

func (v *visit) workflowMenu(a *ask) (*menu, error) {
	w := term[filter.Workflows](v.view)
	return v.fill(&menu{Title: "Workflow", Group: byWorkflow, Chosen: len(w.IDs) + len(w.Names)}, a)
}

func (v *visit) labelMenu(a *ask, names []string) (*menu, error) {
	open, ok := labelOf(a.menu)
	if !ok {
		open = names[0]
	}
	m := &menu{Title: "Label", Group: byLabel + open}
	for _, name := range names {
		m.Groups = append(m.Groups, link{name, v.view.address("menu", byLabel+name), name == open})
		m.Chosen += len(v.view.label(name).Values)
	}
	return v.fill(m, a)
}

func (v *visit) fill(m *menu, a *ask) (_ *menu, err error) {
	m.Fields, m.Load = v.view.fields(), v.view.address("menu", m.Group)
	if a.menu == m.Group {
		m.Find = a.find
		m.Values, err = v.menuValues(a.menu, a.find)
	}
	return m, err
}

// menuValues returns what a menu offers for the text in its box. In the menu of labels,
// NAME:VALUE reaches any label, unless the open one has such a value.
func (v *visit) menuValues(group, find string) (*values, error) {
	own, err := v.groupValues(group, find)
	name, value, named := strings.Cut(strings.TrimSpace(find), ":")
	_, isLabel := labelOf(group)
	if err != nil || len(own.Choices) > 0 || !isLabel || !named || ident.CheckLabelName(name) != nil || !v.offer.HasLabel(name) {
		return own, err
	}
	other, err := v.groupValues(byLabel+name, value)
	if err != nil {
		return nil, err
	}
	other.Label, other.Others = name, append(other.Others, own.Others...)
	return other, nil
}

// groupValues counts the values of a group under the rest of the filter, and
// returns the most frequent of those that contain find.
func (v *visit) groupValues(group, find string) (*values, error) {
	const shown = 100
	var own filter.Term = term[filter.Workflows](v.view)
	chosen := term[filter.Workflows](v.view).IDs
	name, isLabel := labelOf(group)
	if isLabel {
		own, chosen = v.view.label(name), v.view.label(name).Values
	} else if group != byWorkflow {
		return nil, mistake("menu", group, "workflow or label:NAME")
	}
	summary, err := v.summarize(v.view.without(own), allValues, group)
	if err != nil {
		return nil, err
	}
	find = strings.TrimSpace(find)
	found := matching(summary.By[group], group, find, chosen)
	list := &values{Choices: v.view.choices(group, found[:min(len(found), shown)], &summary)}
	switch {
	case len(found) > shown:
		list.Note = fmt.Sprintf("The most frequent %d of %s. Type to find another.", shown, number(len(found)))
	case !summary.Exact:
		list.Note = "There was no time to count every run, so values may be missing."
	case len(found) == 0 && find != "":
		list.Note = "Nothing by that name among the listed runs."
	case len(found) == 0:
		list.Note = "None among the listed runs."
	}
	if find != "" && len(found) == 0 {
		list.Others = v.asTyped(group, find, summary.Exact)
	} else if isLabel && find == "" && len(found) > 0 {
		list.Others = []link{v.view.toggleNone(name, "Runs with no "+name)}
	}
	return list, nil
}

// matching returns the counts whose values contain find: first one that is just that, then
// those that are chosen, then the rest.
func matching(counts []runlist.Count, group, find string, chosen []string) []runlist.Count {
	var same, first, rest []runlist.Count
	find = ident.Fold(find)
	for _, c := range counts {
		switch shown := ident.Fold(shownValue(group, c)); {
		case !strings.Contains(shown, find):
		case shown == find:
			same = append(same, c)
		case slices.Contains(chosen, c.Value):
			first = append(first, c)
		default:
			rest = append(rest, c)
		}
	}
	return slices.Concat(same, first, rest)
}

// asTyped offers a value that was not counted. If NAME:VALUE named no label that the list
// has, it is not passed off as a value of the open one, unless that may have been missed.
func (v *visit) asTyped(group, text string, allCounted bool) []link {
	var t filter.Term = filter.Workflows{Names: []string{text}}
	shown := text
	name, isLabel := labelOf(group)
	if isLabel {
		t, shown = filter.Label{Name: name, Values: []string{text}}, name+": "+text
	}
	if t.Validate() != nil || isLabel && allCounted && strings.Contains(text, ":") {
		return nil
	}
	return []link{{Text: "Filter by " + shown, URL: v.view.with(t).address()}}
}

func (v view) choices(group string, counts []runlist.Count, of *runlist.Summary) (choices []choice) {
	for _, c := range counts {
		choices = append(choices, choice{
			link:  v.toggle(group, c.Value, shownValue(group, c)),
			Count: countOf(c.Count, of),
			Share: share(c.Count, of.Total),
		})
	}
	return choices
}

// shownValue returns a counted value as a person knows it.
func shownValue(group string, c runlist.Count) string {
	if name, ok := labelOf(group); ok {
		return display.LabelValue(name, c.Value)
	}
	if group == byCause {
		return cmp.Or(c.Name, c.Value)
	}
	return display.WorkflowOf(c.Value, c.Name)
}

func share(part, whole int) string {
	return fmt.Sprintf("%.1f%%", 100*float64(part)/float64(max(whole, 1)))
}
