package ui

import (
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/calendar"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A suggestion completes the word that is being typed.
type suggestion struct {
	Text         string // all that is then before the caret
	Shown, About string
	Count        *count
}

// An unfinished is the end of a filter that is being typed.
type unfinished struct {
	before string       // all that stays
	field  filter.Field // empty until its colon has been typed
	start  string       // of the field or the value, without a quote
}

func splitUnfinished(text string) (u unfinished) {
	from, quoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			quoted = !quoted
		case quoted && c == '\\':
			i++
		case quoted:
		case c == ' ' || c == '(' || c == ')' || c == '-' && i == from && u.field == "":
			from, u.field = i+1, ""
		case c == ':' && u.field == "":
			from, u.field = i+1, filter.Field(text[from:i])
		case c == ',' && u.field != "":
			from = i + 1
		}
	}
	u.before, u.start = text[:from], text[from:]
	if u.field != "" {
		u.start = strings.Trim(u.start, `"`)
	}
	return u
}

// suggestions returns the fields, or the values of one, with which text may go on.
func (v *visit) suggestions(text string) ([]suggestion, error) {
	const most = 30
	u := splitUnfinished(text)
	suggest := v.suggestValues
	if u.field == "" {
		suggest = v.suggestFields
	}
	all, err := suggest(u)
	return all[:min(len(all), most)], err
}

func (v *visit) suggestFields(u unfinished) (all []suggestion, err error) {
	var latest runlist.Result // only runs tell which labels such a store has
	if v.offer.Labels == nil {
		latest, err = v.engine.List(v.ctx, runlist.Request{Tenant: v.caller.Tenant, Drop: storage.AllMembers &^ storage.MemberLabels})
	}
	for _, f := range v.fieldsOffered(latest.Runs) {
		name := string(f.Name)
		if !strings.HasSuffix(name, ".") {
			name += ":"
		}
		if name != u.start && strings.HasPrefix(ident.Fold(name), ident.Fold(u.start)) {
			all = append(all, suggestion{Text: u.before + name, Shown: name, About: f.About})
		}
	}
	return all, err
}

// fieldsOffered returns the fields that the viewer may test, with the labels of runs.
func (v *visit) fieldsOffered(runs []storage.Run) []filter.FieldInfo {
	all := filter.KnownFields()
	for _, name := range v.labelNames(runs) {
		all = append(all, filter.FieldInfo{Name: filter.LabelField(name), About: "a label"})
	}
	return slices.DeleteFunc(all, func(f filter.FieldInfo) bool {
		return f.Name == filter.FieldText || f.Name == filter.FieldLabel || !v.offer.HasField(f.Name)
	})
}

func (v *visit) suggestValues(u unfinished) ([]suggestion, error) {
	if !v.offer.HasField(u.field) || filter.Has(u.field).Validate() != nil {
		return nil, nil
	}
	values, err := v.valuesOf(u.field)
	values = slices.DeleteFunc(values, func(s suggestion) bool {
		return !strings.Contains(ident.Fold(s.Shown), ident.Fold(u.start))
	})
	for i := range values {
		values[i].Text = u.before + values[i].Text + " "
	}
	return values, err
}

// valuesOf returns what may follow a field's colon, the most frequent first. It counts
// under the view's other filters.
func (v *visit) valuesOf(field filter.Field) (all []suggestion, err error) {
	rest := v.view.withoutSearch()
	example := func(text, about string) suggestion { return suggestion{Text: text, Shown: text, About: about} }
	value := func(text, shown string, n *count) suggestion {
		return suggestion{Text: strings.TrimPrefix(filter.Is(field, text).String(), string(field)+":"), Shown: shown, Count: n}
	}
	var group string
	switch info, label := field.Info(); {
	case info.Type == filter.TypeDuration:
		return []suggestion{example(">30s", "over 30 seconds"), example(">5m", "over 5 minutes"), example(">1h", "over an hour"), example("<1s", "under a second")}, nil
	case info.Type == filter.TypeTime:
		today := rest.clock.now
		return []suggestion{
			example(">-1h", "in the last hour"), example(">-7d", "in the last 7 days"), example("<-1h", "over an hour ago"),
			example(today.Format(time.DateOnly), "today"), example(calendar.AddDays(today, -1).Format(time.DateOnly), "yesterday"),
		}, nil
	case info.Name == filter.FieldCause:
		group, rest = byCause, rest.anyStatus().with(filter.Statuses(filter.Failed))
	case info.Name == filter.FieldStatus:
		group, rest = byStatus, rest.anyStatus()
	case info.Name == filter.FieldWorkflow:
		group = byWorkflow
	case info.Name == filter.FieldLabel:
		group = byLabel + label
	default:
		return nil, nil
	}
	summary, err := v.summarize(rest, allValues, group)
	for _, c := range summary.By[group] {
		text := c.Value
		if group == byWorkflow {
			text = workflowValue(c.Value, c.Name)
		} else if holdsIDs(field) {
			text = shownValue(group, c)
		}
		all = append(all, value(text, shownValue(group, c), countOf(c.Count, &summary)))
	}
	return all, err
}

// workflowValue returns what to type for a workflow: its name if the id only spells
// that, and otherwise the id, since two workflows may share a name.
func workflowValue(id, name string) string {
	if name == display.WorkflowOf(id, "") {
		return name
	}
	return id
}
