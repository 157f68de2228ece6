package sqlstore

import (
	"context"
	"math/bits"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// An index is one of the host's that holds all the listed rows of some statuses.
type index struct {
	dialect.Index
	where       string           // its predicate
	statuses    filter.StatusSet // whose rows it holds
	notNull     bool             // but for those that are NULL in one of its columns
	coversWhere bool             // it holds no row that Table.Where hides
}

// predicate returns what a statement must say for the database to use x.
func (x *index) predicate() []sqltext.Cond {
	if x.where == "" {
		return nil
	}
	return []sqltext.Cond{sqltext.Text(x.where)}
}

// hint returns the name to hold a statement to. SQLite refuses a partial index that it cannot prove to fit.
func (x *index) hint() string {
	if x.where != "" {
		return ""
	}
	return x.Name
}

// holds reports whether x has every row that a filter by statuses selects.
func (x *index) holds(statuses filter.StatusSet) bool {
	return x.statuses == filter.AllStatuses || statuses != 0 && statuses&^x.statuses == 0
}

// A path is the way through an index to the rows that have one value in each of some keys.
type path struct {
	catalog.Path
	*index
	from  string
	order *clock.Clock // in which they come, if any
	tied  bool         // those of one instant come in order too
}

// plainFilters are those of GET /runs.
const plainFilters = filter.ByWorkflow | filter.ByStatus

// setPaths finds what each of the host's indexes is good for.
func (m *mapping) setPaths() {
	keys := m.keysFor(plainFilters)
	for _, l := range m.labels {
		if !l.several() && l.value.IsKey() {
			keys = append(keys, l.value)
		}
	}
	sought := append(slices.Clip(keys), m.id)
	for _, l := range m.labels {
		if !l.several() {
			sought = append(sought, l.value)
		} else if l.side != nil && l.side.own != nil {
			sought = append(sought, l.side.own)
		}
	}
	for _, k := range m.clocks() {
		sought = append(sought, k.Order)
	}
	for _, have := range m.table.Indexes {
		if x := m.newIndex(have); have.Usable && x.statuses != 0 {
			m.indexes = append(m.indexes, x)
			m.addPath(x, keys)
			m.addSeeks(x, sought)
		}
	}
}

func (m *mapping) clocks() []*clock.Clock {
	if m.finished == nil {
		return []*clock.Clock{m.created}
	}
	return []*clock.Clock{m.created, m.finished}
}

// leading returns the columns with which x begins, as far as they are among these.
func leading(x *index, columns []*column) (keys []*column) {
	for _, part := range x.Columns {
		i := slices.IndexFunc(columns, func(c *column) bool { return c.Is(part) && !slices.ContainsFunc(keys, c.Same) })
		if i < 0 {
			break
		}
		keys = append(keys, columns[i])
	}
	return keys
}

// addPath adds the ordered path through x, if its keys include the tenant.
func (m *mapping) addPath(x *index, keys []*column) {
	l := catalog.List{Keys: leading(x, keys), Where: x.Predicate}
	if !containsAll(l.Keys, m.keysFor(0)) {
		return
	}
	for _, order := range m.clocks() {
		l.Time = order.Order
		for _, l.Tie = range []*column{m.tie.column, nil} {
			if p := m.table.Fit(x.Index, l); p != nil {
				m.paths = append(m.paths, &path{*p, x, m.from(x.hint()), order, l.Tie != nil})
				break
			}
		}
	}
}

// addSeeks adds a path for each of the columns that x has first, or just after some of the tenant's.
func (m *mapping) addSeeks(x *index, columns []*column) {
	keys := leading(x, columns)
	for i, c := range keys {
		p := m.table.Fit(x.Index, catalog.List{Keys: keys[:i+1], Where: x.Predicate})
		m.seeks = append(m.seeks, &path{Path: *p, index: x, from: m.from(x.hint())})
		if !slices.ContainsFunc(m.tenants, c.Same) {
			break
		}
	}
}

// seek returns the best path that finds a tenant's rows by c, whatever their status, or nil.
func (m *mapping) seek(c *column) (best *path) {
	for _, p := range m.seeks {
		if p.Keys[len(p.Keys)-1].Same(c) && p.holds(0) && (best == nil || len(p.Keys) > len(best.Keys) ||
			len(p.Keys) == len(best.Keys) && len(p.Columns) < len(best.Columns)) {
			best = p
		}
	}
	return best
}

// pathFor returns the best path to all the rows in an order that has just these keys, or nil.
func (m *mapping) pathFor(order *clock.Clock, keys []*column) (best *path) {
	for _, p := range m.paths {
		whole := p.holds(0) && (!p.notNull || order != m.created)
		if whole && p.order == order && containsAll(keys, p.Keys) && containsAll(p.Keys, keys) && (best == nil || p.beats(best)) {
			best = p
		}
	}
	return best
}

// beats reports whether p leaves fewer rows to be tested or sorted than other.
func (p *path) beats(other *path) bool {
	if len(p.Keys) != len(other.Keys) {
		return len(p.Keys) > len(other.Keys)
	} else if p.tied != other.tied {
		return p.tied
	}
	return p.where != "" && (other.where == "" || p.statuses.Len() < other.statuses.Len())
}

func containsAll(have, want []*column) bool {
	return !slices.ContainsFunc(want, func(c *column) bool { return !slices.ContainsFunc(have, c.Same) })
}

// newIndex trusts a partial index only as far as Table.Where or Unfinished repeats its predicate.
func (m *mapping) newIndex(have dialect.Index) *index {
	x := &index{Index: have, statuses: filter.AllStatuses, coversWhere: m.where == ""}
	if have.Predicate == "" {
		return x
	}
	terms, where := m.table.Terms(have.Predicate), m.table.Terms(m.where)
	var texts []string
	for _, term := range terms {
		switch texts = append(texts, "("+m.table.Qualified(term)+")"); {
		case term.In(where):
		case m.View != "": // which may not have the term's columns
			x.statuses = 0
		case term.In(m.table.Terms(m.unfinished)):
			x.statuses &= unfinishedStatuses
		default:
			x.statuses = 0
		}
	}
	if x.where = strings.Join(texts, " AND "); terms == nil {
		x.statuses = 0
	}
	x.coversWhere = !slices.ContainsFunc(where, func(t sqltext.Term) bool { return !t.In(terms) })
	return x
}

var unfinishedStatuses = filter.AllStatuses &^ filter.Statuses(filter.Completed, filter.Failed, filter.Cancelled)

// demanded returns the filters that opening demands an index for, or a name in Unindexed.
func (t *Table) demanded() filter.Fields {
	if t.Indexes != AllIndexes {
		return 0
	}
	return plainFilters &^ t.MissingFilters
}

// keysFor returns the columns that a list under some filters seeks on.
func (m *mapping) keysFor(filters filter.Fields) (keys []*column) {
	add := func(wanted bool, c *column, name string) {
		if wanted && c.Name != "" && !slices.Contains(m.Unindexed, name) {
			keys = append(keys, c)
		}
	}
	for i, c := range m.tenants {
		add(true, c, m.Tenant[i])
	}
	add(filters&filter.ByWorkflow != 0, m.workflow, m.Workflow)
	add(filters&filter.ByStatus != 0, m.status.column, m.Status)
	return keys
}

var plainLists = []struct {
	filters filter.Fields
	name    string
}{
	{0, "the unfiltered list"}, {filter.ByWorkflow, "the filter by workflow"},
	{filter.ByStatus, "the filter by status"}, {plainFilters, "the filter by workflow and status"},
}

// lists returns those under some filters, alone and together, that have keys of their own.
func (m *mapping) lists(filters filter.Fields) (lists []catalog.List) {
	for _, l := range plainLists {
		keys := m.keysFor(l.filters)
		if l.filters&^filters == 0 && !slices.ContainsFunc(lists, func(earlier catalog.List) bool { return slices.Equal(earlier.Keys, keys) }) {
			lists = append(lists, catalog.List{Name: l.name, Keys: keys, Time: m.created.Order, Tie: m.tie.indexed(), Where: m.where})
		}
	}
	return lists
}

// lacks reports whether a page of a list in the order of creation may read many more rows than it shows.
func (m *mapping) lacks(l catalog.List) bool {
	p := m.pathFor(m.created, l.Keys)
	return p == nil || !p.tied && m.tie.Name != ""
}

// bounded returns the filters that GET /runs advertises.
func (m *mapping) bounded() filter.Fields {
	if m.Indexes == AllIndexes {
		return m.demanded()
	}
	for _, filters := range []filter.Fields{plainFilters, filter.ByStatus, filter.ByWorkflow} {
		lists := m.lists(filters)
		keyed := len(lists) == 1<<bits.OnesCount(uint(filters)) // each filter has a key
		if keyed && filters&m.MissingFilters == 0 && !slices.ContainsFunc(lists, m.lacks) {
			return filters
		}
	}
	return 0
}

// demand returns an *IndexError unless the list and some filters have their indexes.
func (m *mapping) demand(ctx context.Context, in Querier, filters filter.Fields) error {
	var missing catalog.Missing
	for _, l := range m.lists(filters) {
		if !m.lacks(l) {
			continue
		} else if m.tie.add != "" && missing.Problems == nil {
			missing.Problems = []string{"the collation of the id or tie is not bytewise, so the indexes need column " + l.Tie.Name}
			missing.Statements = []string{m.tie.add}
		}
		if _, err := missing.FindPath(ctx, in, m.table, l); err != nil {
			return err
		}
	}
	return indexError(&missing)
}

// countsUp reports whether the ids are integers that an index has in order.
func (m *mapping) countsUp() bool {
	return m.id.RowID || m.id.Kind == dialect.Integer && slices.ContainsFunc(m.seeks, func(p *path) bool { return p.Keys[0].Same(m.id) && p.where == "" })
}
