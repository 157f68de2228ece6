package table

import (
	"context"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// A Suggestion is explained at sqlstore.Suggestion.
type Suggestion struct {
	For        string
	Statements []string
}

// SuggestIndexes returns an index for each filter and sort that has none, and that can have one.
func (s *Store) SuggestIndexes(ctx context.Context) ([]Suggestion, error) {
	l, err := s.reread(ctx)
	if err != nil {
		return nil, err
	}
	return l.suggest(), nil
}

type suggestions []Suggestion

func (l *layout) suggest() (all suggestions) {
	m, tenant := l.mapping, l.keysFor(0)
	for _, list := range l.lists(plainFilters) {
		if l.lacks(list) && m.Created.Source.Name != "" {
			all.addList(l.table, list)
		}
	}
	if !m.ID.RowID && !isSought(l.table, m.ID, m.Tenants, m.Where) {
		all.addList(l.table, catalog.List{Name: "a look-up by id", Keys: []*dialect.Column{m.ID}, Suffix: "key"})
	}
	if k := m.Finished; k != nil && k.Source.Name != "" && l.pathFor(k, tenant) == nil {
		list := l.list("the filter and the sort by finish time", tenant)
		list.Time, list.Suffix = k.Order, "finished"
		all.addList(l.table, list)
	}
	for _, label := range m.AllLabels() {
		name := "the filter by the label " + label.Name
		switch {
		case label.Side != nil:
			all.addSide(name, label, l.sides[label.Side.Table])
		case label.Source != nil:
			column := label.Source.Name
			if definition := l.table.Inverted[column]; definition != "" && !hasExpressionOf(l.table, column) {
				all.add(name, l.table, catalog.Want{Suffix: "_" + column + "_values", Definition: definition})
			}
		case label.Value.Name != "" && label.Value.IsKey() && !slices.ContainsFunc(tenant, label.Value.Same):
			all.addColumn(l, name, label.Value)
		}
	}
	return all
}

// addColumn suggests an index for a label in a column, and one with the status too, which
// answers the counts under that label without the table.
func (all *suggestions) addColumn(l *layout, name string, column *dialect.Column) {
	m := l.mapping
	add := func(name string, keys []*dialect.Column) {
		if m.Created.Source.Name != "" && l.pathFor(m.Created, keys) == nil {
			all.addList(l.table, l.list(name, keys))
		}
	}
	keys, status := append(slices.Clip(l.keysFor(0)), column), m.Status.Column
	add(name, keys)
	if status.Name != "" && !slices.ContainsFunc(keys, status.Same) {
		add("the counts under "+name, append(keys, status))
	}
}

// isSought reports whether an index begins with c, perhaps after some of the columns that have one value.
func isSought(t *catalog.Table, c *dialect.Column, fixed []*dialect.Column, where string) bool {
	return slices.ContainsFunc(t.Indexes, func(x catalog.Index) bool {
		keys := t.Leading(x, append(slices.Clip(fixed), c))
		return slices.ContainsFunc(keys, c.Same) && t.Fit(x, catalog.List{Keys: keys, Where: where}) != nil
	})
}

// hasExpressionOf reports whether an index holds a column in some other way than in its
// plain order: as its elements, its beginning or its hash.
func hasExpressionOf(t *catalog.Table, column string) bool {
	return slices.ContainsFunc(t.Indexes, func(x catalog.Index) bool {
		return slices.ContainsFunc(x.Columns, func(part catalog.IndexColumn) bool { return sqltext.Mentions(part.Expression, column) })
	})
}

// addSide suggests the indexes that find a run's values in t, and a value's runs.
func (all *suggestions) addSide(name string, label *mapping.Label, t *catalog.Table) {
	if t == nil || label.Side.Run == nil {
		return
	}
	run, where := t.Column(sqltext.Name(label.Side.Other)), strings.Join(label.Side.Fixed, " AND ")
	if run == nil {
		return
	}
	var fixed []*dialect.Column
	for _, c := range t.Columns {
		isName := label.NameColumn != nil && c.Name == label.NameColumn.Name
		if isName || sqltext.Mentions(t.Normal(where), c.Name) && c.Name != label.Value.Name {
			fixed = append(fixed, t.Column(c.Name))
		}
	}
	if !run.RowID && !isSought(t, run, fixed, where) {
		all.addList(t, catalog.List{Name: "showing the label " + label.Name, Keys: []*dialect.Column{run}, Suffix: "key"})
	}
	if value := label.Value; value.Name != "" && !isSought(t, value, fixed, where) && !hasExpressionOf(t, value.Name) {
		all.addList(t, catalog.List{Name: name, Keys: append(fixed, value), Suffix: "key"})
	}
}

// addList suggests the index for a list, unless there can be none.
func (all *suggestions) addList(t *catalog.Table, list catalog.List) {
	if want, err := t.Want(list); err == nil {
		all.add(list.Name, t, want)
	}
}

func (all *suggestions) add(name string, t *catalog.Table, want catalog.Want) {
	var missing catalog.Missing
	want.Fits = func(catalog.Index) bool { return false }
	missing.Add(t, want)
	i := slices.IndexFunc(*all, func(s Suggestion) bool { return slices.Equal(s.Statements, missing.Statements) })
	if i >= 0 { // labels may share a table or a column
		(*all)[i].For += ", and " + name
		return
	}
	*all = append(*all, Suggestion{name, missing.Statements})
}
