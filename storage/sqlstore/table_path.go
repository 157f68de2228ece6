package sqlstore

import (
	"context"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
)

// A path is the way to one kind of list through an index.
type path struct {
	catalog.Path
	from        string
	coversWhere bool // the index holds no row that Table.Where hides
}

// findPaths gives m a path for each set of the indexed filters, or returns an *IndexError.
func (m *mapping) findPaths(ctx context.Context, in Querier) error {
	var missing catalog.Missing
	if m.addTie != "" {
		missing.Problems = []string{"the collation of the id or tie is not bytewise, so the indexes need column " + m.tie.Name}
		missing.Statements = []string{m.addTie}
	}
	lists := []catalog.List{{Name: "the unfiltered list", Keys: m.keysFor(0), Time: m.clock.column, Tie: m.tie, Where: m.where}}
	for _, key := range m.filterKeys() {
		for i, l := range lists {
			if l.Name += " and " + key.name; i == 0 {
				l.Name = "the filter by " + key.name
			}
			l.Keys = append(slices.Clip(l.Keys), key.column)
			lists = append(lists, l)
		}
	}
	for _, l := range lists {
		p, err := missing.FindPath(ctx, in, m.table, l)
		if err != nil {
			return err
		}
		m.paths = append(m.paths, path{p, m.from(p.Index.Name), m.traits.Syntax.Implies(m.Name, p.Index.Predicate, m.where)})
	}
	return indexError(&missing)
}

// A filterKey is a column that a filter seeks on.
type filterKey struct {
	name   string
	field  filter.Fields
	column *column
}

func (m *mapping) filterKeys() []filterKey {
	all := []filterKey{{"workflow", filter.ByWorkflow, m.workflow}, {"status", filter.ByStatus, m.status.column}}
	return slices.DeleteFunc(all, func(key filterKey) bool { return !m.indexed[key.column] })
}

// keysFor returns the columns that a list under some filters seeks on.
func (m *mapping) keysFor(fields filter.Fields) []*column {
	keys := slices.DeleteFunc(slices.Clone(m.tenants), func(c *column) bool { return !m.indexed[c] })
	for _, key := range m.filterKeys() {
		if fields&key.field != 0 {
			keys = append(keys, key.column)
		}
	}
	return keys
}

// pathFor returns the path whose keys are those of the filters.
func (m *mapping) pathFor(fields filter.Fields) *path {
	keys := m.keysFor(fields)
	return &m.paths[slices.IndexFunc(m.paths, func(p path) bool {
		return len(p.Keys) == len(keys) && !slices.ContainsFunc(keys, func(c *column) bool { return !slices.Contains(p.Keys, c) })
	})]
}
