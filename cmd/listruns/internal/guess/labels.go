package guess

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage/sqlstore"
)

var (
	labelNames = words(
		`(work_|task_)?queue(_name)?|branch|ref|event|env|environment|region|mode|topic`,
		`trigger|triggered_by|(run|trigger|launch|execution)_(type|kind|source)|source|origin`,
		`author|actor|sender|user|user_?name|(created|started|requested)_by`,
	)
	tagNames     = words(`tags|labels`)
	subjectNames = words(`(user|creator|actor|author|trigger_user|created_by|started_by|triggered_by)(_user)?_id`)
	parentNames  = words(`parent((_(run|job|task|execution|flow_run|build|workflow))?_id)?`)
)

func (g *guesser) labels() {
	for _, name := range slices.Sorted(maps.Keys(g.given.Labels)) {
		if c := g.expression("--label "+name, g.given.Labels[name]); c != nil {
			g.Table.Labels[name] = g.label(c)
		}
	}
	if g.system == nil {
		g.guessLabels()
	}
	if label, ok := g.tagTable(); ok {
		g.addLabel(filter.LabelTag, label)
	}
}

func (g *guesser) guessLabels() {
	g.nameAndAttempt()
	for _, c := range g.find(tagNames, source.Array|source.JSON|source.Text) {
		if label := g.label(c); label.Array != "" {
			g.addLabel(filter.LabelTag, label)
		}
	}
	if c := first(g.find(subjectNames, keyKinds&^source.Bytes)); c != nil {
		g.addLabel(filter.LabelSubject, g.reference(c))
	}
	for _, c := range g.find(parentNames, g.id.Kind) {
		if to := g.link(c).ToColumn; to == g.id || to == nil && idNames.has(g.names[g.id]...) {
			g.addLabel(filter.LabelParent, g.reference(c))
		}
	}
	// A column that could have been the tenant divides the runs too.
	for _, c := range slices.Concat(g.find(labelNames, source.Text), g.find(tenantNames, keyKinds&^source.Bytes)) {
		if values, _, empty := g.values(c); (values != nil || empty == 0) && !slices.ContainsFunc(values, isDocument) {
			known := slices.IndexFunc(g.names[c], func(name string) bool { return labelNames.has(name) || tenantNames.has(name) })
			g.addLabel(strings.TrimSuffix(g.names[c][known], "_name"), sqlstore.Label{Column: c.Name})
		}
	}
}

// addLabel adds a label of which the user has said nothing, unless it is there already.
func (g *guesser) addLabel(name string, label sqlstore.Label) {
	_, given := g.given.Labels[name]
	_, used := g.Table.Labels[name]
	if !given && !used && ident.CheckLabelName(name) == nil {
		g.Table.Labels[name] = label
	}
}

var (
	runNames     = words(`(run|display|execution|instance)_name|name|title`, `(business|external|correlation|run|task|job|execution|workflow)_(id|key|uuid)`)
	attemptNames = words(`attempts?|(attempt|try)_(number|no|num|count)|num_attempts|tries`)
	retryNames   = words(`retries|retry_(count|number)|num_retries`)
)

// nameAndAttempt finds what people call a run, and which try it is at.
func (g *guesser) nameAndAttempt() {
	ownsValue := func(c *source.Column) bool {
		values, filled, _ := g.values(c)
		return len(values) > filled/3 && !slices.ContainsFunc(values, isDocument) && g.link(c).To == nil
	}
	if c := first(keep(g.find(runNames, source.Text|source.UUID), ownsValue)); c != nil {
		g.addLabel(display.LabelName, sqlstore.Label{Column: c.Name})
	}
	if c := first(g.find(attemptNames, source.Integer)); c != nil {
		g.addLabel(display.LabelAttempt, sqlstore.Label{Column: c.Name})
	}
	if c := first(g.find(retryNames, source.Integer)); c != nil {
		g.addLabel(display.LabelAttempt, sqlstore.Label{Column: c.SQL + " + 1"})
	}
}

func (g *guesser) label(c *source.Column) sqlstore.Label {
	if c.Kind == source.Array || g.allStartWith(c, "[") {
		return sqlstore.Label{Array: c.Name}
	}
	return sqlstore.Label{Column: c.Name}
}

// reference returns the label for another row's id, where 0 stands for none.
func (g *guesser) reference(c *source.Column) sqlstore.Label {
	if values, _, _ := g.values(c); c.Kind == source.Integer && (!c.Nullable || slices.Contains(values, "0")) {
		return sqlstore.Label{Column: "nullif(" + c.SQL + ", 0)"}
	}
	return sqlstore.Label{Column: c.Name}
}

var (
	tagKeyNames   = words(`key|(tag|label)_key`, `name|tag|label|(tag|label)_name`)
	tagValueNames = words(`value|(tag|label)_value`)
)

// tagTable finds a table with a row for each tag of a run. A tag with a key and
// a value becomes key=value.
func (g *guesser) tagTable() (sqlstore.Label, bool) {
	for _, link := range g.t.Links {
		side := newGuesser(link.From)
		key, value := first(side.find(tagKeyNames, source.Text)), first(side.find(tagValueNames, source.Text))
		if link.To != g.t || link.From == g.t || key == nil || !tagNames.has(noun(link.From)+"s") {
			continue
		}
		label := sqlstore.Label{
			Column: key.SQL, From: link.From.SQL(),
			Where: fmt.Sprintf("%s.%s = %s.%s", link.From.SQL(), link.FromColumn.SQL, g.t.SQL(), link.ToColumn.SQL),
		}
		if value != nil {
			label.Column = fmt.Sprintf("concat_ws('=', %s, %s)", key.SQL, value.SQL)
			if g.t.Dialect == sqlstore.SQLite { // whose older versions lack that
				label.Column = fmt.Sprintf("%s || coalesce('=' || %s, '')", key.SQL, value.SQL)
			}
		}
		return label, g.t.Try(g.ctx, fmt.Sprintf("SELECT %s FROM %s WHERE %s", label.Column, label.From, label.Where)) == nil
	}
	return sqlstore.Label{}, false
}
