package table

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// plainFilters are those of GET /runs.
const plainFilters = filter.ByWorkflow | filter.ByStatus

// A keyField is a field of sqlstore.Table that lists select by.
type keyField struct {
	field, text string
	column      *dialect.Column
}

// keyFields returns the tenant's and those of some filters, but for the ones in Table.Unindexed.
func (l *layout) keyFields(filters filter.Fields) (fields []keyField) {
	m := l.mapping
	for i, c := range m.Tenants {
		fields = append(fields, keyField{"Table.Tenant", m.Spec.Tenant[i], c})
	}
	if filters&filter.ByWorkflow != 0 {
		fields = append(fields, keyField{"Table.Workflow", m.Spec.Workflow, m.Workflow})
	}
	if filters&filter.ByStatus != 0 {
		fields = append(fields, keyField{"Table.Status", m.Spec.Status, m.Status.Column})
	}
	return slices.DeleteFunc(fields, func(f keyField) bool { return slices.Contains(l.config.Unindexed, f.text) })
}

// keysFor returns the columns that a list under some filters seeks on.
func (l *layout) keysFor(filters filter.Fields) (keys []*dialect.Column) {
	for _, f := range l.keyFields(filters) {
		if f.column.Name != "" {
			keys = append(keys, f.column)
		}
	}
	return keys
}

// demanded returns the filters that opening demands an index for.
func (l *layout) demanded() filter.Fields {
	if l.config.Indexes != AllIndexes {
		return 0
	}
	return plainFilters &^ l.config.MissingFilters
}

// checkKeys refuses a field for which an index is demanded, and which none can serve.
func (l *layout) checkKeys() error {
	if l.config.Indexes == NoIndex {
		return nil
	}
	if l.mapping.Created.Source.Name == "" {
		return errors.New("Table.CreatedAt is an expression, which needs Indexes: NoIndex")
	}
	security := l.table.RowSecurity
	secured := security == catalog.ThisRole || security == catalog.OtherRoles && l.config.Within != nil
	for _, f := range l.keyFields(l.demanded()) {
		c, err := l.mapping.KeyColumn(f.field, f.text)
		if err != nil {
			return fmt.Errorf("%w; anything else must also be in Table.Unindexed", err)
		}
		if secured && (c.Kind == dialect.Enum || c.Type == "citext") { // whose comparisons are not marked leakproof
			return fmt.Errorf("under row-level security no index can serve column %s, of type %s; make it text, or name it in Table.Unindexed", c.Name, c.Type)
		}
	}
	return nil
}

var plainLists = []struct {
	filters filter.Fields
	name    string
}{
	{0, "the unfiltered list"},
	{filter.ByWorkflow, "the filter by workflow"},
	{filter.ByStatus, "the filter by status"},
	{plainFilters, "the filter by workflow and status"},
}

// list returns the list of the runs that have one value in each of some keys, newest first.
func (l *layout) list(name string, keys []*dialect.Column) catalog.List {
	m := l.mapping
	list := catalog.List{Name: name, Keys: keys, Time: m.Created.Order, Where: m.Where}
	if m.Tie.Column.Name != "" { // or else no index can end with it
		list.Tie = m.Tie.Column
	}
	return list
}

// lists returns those under some filters, alone and together, that have keys of their own.
func (l *layout) lists(filters filter.Fields) (lists []catalog.List) {
	for _, plain := range plainLists {
		keys := l.keysFor(plain.filters)
		repeated := slices.ContainsFunc(lists, func(earlier catalog.List) bool { return slices.Equal(earlier.Keys, keys) })
		if plain.filters&^filters == 0 && !repeated {
			lists = append(lists, l.list(plain.name, keys))
		}
	}
	return lists
}

// lacks reports whether a page of a list may read many more rows than it shows.
func (l *layout) lacks(list catalog.List) bool {
	p := l.pathFor(l.mapping.Created, list.Keys)
	return p == nil || !p.ordersTies && list.Tie != nil
}

// advertised returns the filters that GET /runs advertises.
func (l *layout) advertised() filter.Fields {
	if l.config.Indexes == AllIndexes {
		return l.demanded()
	}
	for _, filters := range []filter.Fields{plainFilters, filter.ByStatus, filter.ByWorkflow} {
		lists := l.lists(filters)
		keyed := len(lists) == 1<<bits.OnesCount(uint(filters)) // each filter has a key
		if keyed && filters&l.config.MissingFilters == 0 && !slices.ContainsFunc(lists, l.lacks) {
			return filters
		}
	}
	return 0
}

// demand returns a *catalog.Missing unless the list and some filters have their indexes.
func (l *layout) demand(filters filter.Fields) error {
	var missing catalog.Missing
	for _, list := range l.lists(filters) {
		if !l.lacks(list) {
			continue
		}
		want, err := l.table.Want(list)
		if err != nil {
			return err
		}
		missing.Add(l.table, want)
	}
	return missing.Err()
}
