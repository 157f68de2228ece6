package ui

import (
	"maps"
	"net/url"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/runlist"
)

// A view is a list as the viewer has set it up. Its methods return changed
// copies, whose addresses are the page's links.
type view struct {
	list     runlist.Request // the tenant, the order, and the terms that menus and tabs set
	expr     filter.And      // the filter language's part, in normal form, with its dates as typed
	last     *preset         // a range that moves with the time; list then has none
	retrying filter.Expr     // on that tab, what such a run has; list then has no status
	clock    clock
	columns  columnChoice
	refused  filter.Fields // the kinds of term that the engine does not take
}

// A link leads to another view, and may stand for a choice that is on or off.
type link struct {
	Text, URL string
	On        bool
}

// A field is a hidden input, which carries the view through a form.
type field struct{ Name, Value string }

func (v view) query() url.Values {
	query := v.list.Query()
	if len(v.expr) > 0 {
		query.Set("filter", v.expr.String())
	}
	if v.retrying != nil {
		query.Set("retrying", "1")
	}
	if v.last != nil {
		query.Set("last", v.last.name)
	}
	if v.clock.pinned {
		query.Set("zone", v.clock.zone.String())
	}
	v.columns.addTo(query)
	return query
}

// address returns v's relative URL, with further parameters as names and values.
func (v view) address(params ...string) string {
	query := v.query()
	for pair := range slices.Chunk(params, 2) {
		query.Set(pair[0], pair[1])
	}
	return "?" + query.Encode()
}

func (v view) fields() (fields []field) {
	query := v.query()
	for _, name := range slices.Sorted(maps.Keys(query)) {
		for _, value := range query[name] {
			fields = append(fields, field{name, value})
		}
	}
	return fields
}

// terms select the runs of the list as of now, in any order.
func (v view) terms() filter.Terms {
	terms := v.filterTerms()
	if v.order().sort == runlist.ByCreation {
		return terms
	}
	var implied filter.Term = filter.Finished{Since: time.Time{}.Add(time.Nanosecond)}
	if v.list.Sort == runlist.ByDuration {
		implied = filter.Has(filter.FieldDuration)
	}
	if implied.Fields()&v.refused != 0 {
		implied = finishedStatuses // the nearest that can be asked
	}
	isSaid := implied.Fields() != filter.ByExpr && terms.Like(implied) != nil
	if isSaid || implied.Fields()&v.refused != 0 {
		return terms
	}
	return append(terms, implied)
}

var finishedStatuses = filter.Statuses(filter.Completed, filter.Failed, filter.Cancelled)

// filterTerms are the terms without what the order implies: that a run has finished.
func (v view) filterTerms() filter.Terms {
	terms := slices.Clip(v.list.Terms)
	if v.last != nil {
		terms = append(terms, v.timeTerm(v.timeRange()))
	}
	expr := v.expr
	if v.retrying != nil {
		terms, expr = append(terms, underWay), append(slices.Clip(expr), v.retrying)
	}
	if len(expr) > 0 {
		terms = append(terms, filter.Resolve(expr, v.clock.now, v.clock.zone))
	}
	return terms
}

func (v view) filtered() bool { return len(v.filterTerms()) > 0 }

func (v view) cleared() view { return view{clock: v.clock, columns: v.columns} }

// unfiltered is cleared, but keeps the order.
func (v view) unfiltered() view {
	v.list.Terms = nil
	return view{list: v.list, clock: v.clock, columns: v.columns}
}

// withoutSearch removes what the search box stands for.
func (v view) withoutSearch() view {
	v.expr = nil
	return v.without(filter.Text(""))
}

// anyStatus removes what the tabs stand for.
func (v view) anyStatus() view {
	return v.without(filter.StatusSet(0)).without(filter.Label{Name: display.LabelState})
}

// and adds a valid expression. If that lists statuses, they become the open tabs.
func (v view) and(e filter.Expr) view {
	added := normalParts(e)
	if i := slices.IndexFunc(added, func(part filter.Expr) bool { return statusesOf(part) != 0 }); i >= 0 {
		v = v.with(statusesOf(added[i]))
		added = slices.Delete(added, i, i+1)
	}
	v.expr = normalParts(slices.Concat(v.expr, added))
	return v
}

// normalParts returns the parts of e that must all hold, in normal form.
func normalParts(e filter.Expr) filter.And {
	normal, ok := filter.Find[filter.Expr](filter.Terms{e}.Normalize())
	if !ok {
		return nil
	}
	return filter.Conjuncts(normal)
}

// statusesOf returns the statuses that e lists, or none if it is anything else.
func statusesOf(e filter.Expr) (set filter.StatusSet) {
	anyOf, ok := e.(filter.Or)
	if !ok {
		anyOf = filter.Or{e}
	}
	for _, part := range anyOf {
		t, _ := part.(filter.Test)
		if t.Field != filter.FieldStatus || t.Op != filter.Equal {
			return 0
		}
		set |= filter.Statuses(filter.Status(t.Value))
	}
	return set
}

func (v view) withoutPart(part filter.Expr) view {
	v.expr = slices.DeleteFunc(slices.Clone(v.expr), func(other filter.Expr) bool { return other.String() == part.String() })
	return v
}

// toggleTest returns the link that adds a test to the expression, or takes it off.
func (v view) toggleTest(test filter.Expr, text string) link {
	if rest := v.withoutPart(test); len(rest.expr) < len(v.expr) {
		return link{text, rest.address(), true}
	}
	return link{text, v.and(test).address(), false}
}

// without removes the term that is like t.
func (v view) without(t filter.Term) view {
	if t.Fields() == v.timeKind() {
		v.last = nil
	}
	if t.Fields() == filter.ByStatus {
		v.retrying = nil
	}
	v.list.Terms = slices.DeleteFunc(slices.Clone(v.list.Terms), func(other filter.Term) bool {
		return filter.Terms{other}.Like(t) != nil
	})
	return v
}

// with puts t in the place of any term like it.
func (v view) with(t filter.Term) view {
	v = v.without(t)
	switch t := t.(type) {
	case filter.Workflows:
		if len(t.IDs)+len(t.Names) == 0 {
			return v
		}
	case filter.Label:
		if len(t.Values) == 0 && t.Any == t.None {
			return v
		}
	case filter.StatusSet:
		if t == 0 {
			return v
		}
	}
	v.list.Terms = append(v.list.Terms, t)
	return v
}

// term returns the view's term of type T, or the zero value.
func term[T filter.Term](v view) T {
	t, _ := filter.Find[T](v.list.Terms)
	return t
}

func (v view) label(name string) filter.Label {
	l := filter.Label{Name: name}
	if found := v.list.Terms.Like(l); found != nil {
		return found.(filter.Label)
	}
	return l
}

// toggle returns the link that adds a value of a group to the filter, or takes it
// off. The group is "workflow" or "label:NAME", as in a summary.
func (v view) toggle(group, value, text string) link {
	if name, ok := labelOf(group); ok {
		l := v.label(name)
		values, on := toggled(l.Values, value)
		return link{text, v.with(filter.Label{Name: name, Values: values, None: l.None}).address(), on}
	}
	w, on := term[filter.Workflows](v), false
	w.IDs, on = toggled(w.IDs, value)
	return link{text, v.with(w).address(), on}
}

func toggled(values []string, value string) (_ []string, had bool) {
	if i := slices.Index(values, value); i >= 0 {
		return slices.Delete(slices.Clone(values), i, i+1), true
	}
	return append(slices.Clip(values), value), false
}

// toggleNone returns the link to or from the runs that lack a label.
func (v view) toggleNone(name, text string) link {
	on := v.label(name).None
	return link{text, v.with(filter.Label{Name: name, None: !on}).address(), on}
}
