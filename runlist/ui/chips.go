package ui

import (
	"cmp"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/names"
)

// A chip shows one condition of the filter.
type chip struct {
	Not         bool
	Name, Value string
	Off         string // the address without it
	Opposite    string // the address with its opposite, if the engine can serve that
}

// Dir is the direction of the value.
func (c chip) Dir() string { return direction(c.Value) }

// chips takes the store's names of workflows, by id.
func (v *visit) chips(workflows map[string]string) (chips []chip) {
	view := v.view
	for _, t := range view.list.Terms {
		switch t := t.(type) {
		case filter.StatusSet:
			for s := range t.All() {
				chips = append(chips, v.chip("status", statusOf(s).Text, view.with(t&^filter.Statuses(s)), filter.Is(filter.FieldStatus, string(s))))
			}
		case filter.Workflows:
			chips = append(chips, v.workflowChips(t, workflows)...)
		case filter.Label:
			chips = append(chips, v.labelChips(t)...)
		case filter.Text:
			chips = append(chips, v.exprChip(textTest(t), view.without(t), workflows))
		case filter.ID:
			chips = append(chips, v.exprChip(filter.Is(filter.FieldID, names.StoredID(string(t))), view.without(t), workflows))
		case filter.Created:
			chips = append(chips, v.exprChip(within(filter.FieldCreated, filter.Range(t)), view.without(t), workflows))
		case filter.Finished:
			chips = append(chips, v.exprChip(within(filter.FieldFinished, filter.Range(t)), view.without(t), workflows))
		}
	}
	if view.last != nil {
		since := filter.Test{Field: view.timeField(), Op: filter.Greater, Value: "-" + view.last.name}
		chips = append(chips, v.exprChip(since, view.anyTime(), workflows))
	}
	for _, part := range view.expr {
		chips = append(chips, v.exprChip(part, view.withoutPart(part), workflows))
	}
	return chips
}

// chip takes the view without the condition, and the condition as an expression.
func (v *visit) chip(name, value string, rest view, condition filter.Expr) chip {
	c := chip{Name: name, Value: value, Off: rest.address()}
	for t := range filter.Tests(condition) {
		if !v.offer.HasField(t.Field) {
			return c
		}
	}
	c.Opposite = rest.and(filter.Not{Expr: condition}).address()
	return c
}

func (v *visit) workflowChips(w filter.Workflows, workflows map[string]string) (chips []chip) {
	for _, id := range w.IDs {
		others, _ := toggled(w.IDs, id)
		rest := v.view.with(filter.Workflows{IDs: others, Names: w.Names})
		is := filter.Is(filter.FieldWorkflow, workflowValue(id, workflows[id]))
		chips = append(chips, v.chip("workflow", display.WorkflowOf(id, workflows[id]), rest, is))
	}
	for _, name := range w.Names {
		others, _ := toggled(w.Names, name)
		rest := v.view.with(filter.Workflows{IDs: w.IDs, Names: others})
		chips = append(chips, v.chip("workflow", name, rest, filter.Is(filter.FieldWorkflow, name)))
	}
	return chips
}

func (v *visit) labelChips(l filter.Label) (chips []chip) {
	field := filter.LabelField(l.Name)
	for _, value := range l.Values {
		rest := l
		rest.Values, _ = toggled(l.Values, value)
		chips = append(chips, v.exprChip(filter.Is(field, value), v.view.with(rest), nil))
	}
	if l.Any {
		rest := l
		rest.Any = false
		chips = append(chips, v.exprChip(filter.Has(field), v.view.with(rest), nil))
	}
	if l.None {
		l.None = false
		chips = append(chips, v.exprChip(filter.Not{Expr: filter.Has(field)}, v.view.with(l), nil))
	}
	return chips
}

// exprChip returns the chip of a condition, in the plainest words that there are for it.
func (v *visit) exprChip(condition filter.Expr, rest view, workflows map[string]string) chip {
	c := v.chip("", "", rest, condition)
	condition = inWords(condition)
	if not, ok := condition.(filter.Not); ok {
		c.Not, condition = true, not.Expr
	}
	if field, r, ok := rangeOf(condition); ok {
		c.Name, c.Value = string(field), v.view.clock.span(r)
		return c
	}
	t, isTest := condition.(filter.Test)
	info, label := t.Field.Info()
	switch {
	case !isTest:
		c.Value = condition.String()
	case t.Field == filter.FieldText:
		c.Name, c.Value = "search", t.Value
	case t == filter.Has(filter.LabelParent) && c.Not:
		c.Not, c.Value = false, "No child runs"
	case t == filter.Has(filter.LabelParent):
		c.Value = "Child runs"
	case t.Op == filter.Present && c.Not:
		c.Not, c.Name, c.Value = false, "has no", string(t.Field)
	case t.Op == filter.Present:
		c.Name, c.Value = "has", string(t.Field)
	case t.Op != filter.Equal:
		c.Name, c.Value = string(t.Field), cmp.Or(presetText(t), strings.TrimPrefix(t.String(), string(t.Field)+":"))
	case t.Field == filter.LabelSubject && t.Value == names.Subject(v.subject()):
		c.Value = "My runs"
	case t.Field == filter.FieldStatus:
		c.Name, c.Value = "status", statusOf(filter.Status(t.Value)).Text
	case t.Field == filter.FieldWorkflow:
		c.Name, c.Value = "workflow", display.WorkflowOf(t.Value, workflows[t.Value])
	case info.Name == filter.FieldLabel:
		c.Name, c.Value = label, display.LabelValue(label, t.Value)
	default:
		c.Name, c.Value = string(t.Field), t.Value
	}
	return c
}

// presetText returns the words for a test such as created:>-1h, or "".
func presetText(t filter.Test) string {
	info, _ := t.Field.Info()
	ago, isAgo := strings.CutPrefix(t.Value, "-")
	if info.Type != filter.TypeTime || t.Op != filter.Greater || !isAgo {
		return ""
	}
	length := filter.Test{Field: filter.FieldDuration, Value: ago}.Duration()
	for _, p := range presets {
		if p.length == length {
			return strings.ToLower(p.text)
		}
	}
	return "last " + ago
}

// within returns the expression for a range that has at least one bound.
func within(field filter.Field, r filter.Range) filter.Expr {
	since, until := filter.Compare(field, filter.GreaterOrEqual, r.Since), filter.Compare(field, filter.Less, r.Until)
	switch {
	case r.Until.IsZero():
		return since
	case r.Since.IsZero():
		return until
	}
	return filter.And{since, until}
}

// rangeOf undoes [within].
func rangeOf(e filter.Expr) (field filter.Field, r filter.Range, ok bool) {
	for _, part := range filter.Conjuncts(e) {
		t, _ := part.(filter.Test)
		info, _ := t.Field.Info()
		instant, err := time.Parse(time.RFC3339, t.Value)
		field = cmp.Or(field, t.Field)
		switch {
		case info.Type != filter.TypeTime || err != nil || t.Field != field:
			return "", r, false
		case t.Op == filter.GreaterOrEqual && r.Since.IsZero():
			r.Since = instant
		case t.Op == filter.Less && r.Until.IsZero():
			r.Until = instant
		default:
			return "", r, false
		}
	}
	return field, r, true
}

// describe names a view in the browser's tabs and history.
func describe(chips []chip) string {
	values := make([]string, len(chips))
	for i, c := range chips {
		values[i] = c.Value
		if c.Not {
			values[i] = "not " + c.Value
		}
	}
	return firstLine(strings.Join(values, ", "))
}
