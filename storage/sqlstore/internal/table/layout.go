package table

import (
	"context"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// A layout is the mapping and the indexes as they were at one reading of the catalogue.
// It never changes. The indexes may have since, which can only make a request slower.
type layout struct {
	config  *Config
	mapping *mapping.Mapping
	table   *catalog.Table
	sides   map[string]*catalog.Table // that labels' values are in, by name

	paths  []*path
	unique bool // no two rows can have one position
}

// A path is an index that begins with some keys. It holds all the rows that can be listed.
type path struct {
	keys       catalog.Path
	order      *clock.Clock // in which the rows with one value in each key come, or nil
	ordersTies bool         // those of one instant come in order too
}

// readLayout checks a configuration against the database, but neither its rows nor its indexes.
func readLayout(ctx context.Context, in fetch.Querier, config *Config) (*layout, error) {
	spec := &config.Spec
	table, err := catalog.Read(ctx, in, config.Dialect, dialect.Table{Schema: spec.Schema, Name: spec.Name})
	if err != nil {
		return nil, err
	}
	db := &database{ctx: ctx, in: in, config: config, tables: map[string]*catalog.Table{}}
	m, err := mapping.New(spec, table.Columns, db)
	if err != nil {
		return nil, err
	}
	l := newLayout(config, m, table)
	l.sides = db.tables
	if err := l.checkKeys(); err != nil {
		return nil, err
	}
	return l, l.trySQL(ctx, in)
}

// A database is a [mapping.Database] for the time of one call.
type database struct {
	ctx    context.Context
	in     fetch.Querier
	config *Config
	tables map[string]*catalog.Table // that it has read
}

func (d *database) Columns(name string) ([]dialect.Column, error) {
	table, err := catalog.Read(d.ctx, d.in, d.config.Dialect, dialect.Table{Schema: d.config.Spec.Schema, Name: name})
	if err != nil {
		return nil, err
	}
	d.tables[name] = table
	return table.Columns, nil
}

// TypeOf may fail for no fault of the expression: with Table.Within, the database may be
// readable only from there.
func (d *database) TypeOf(expression, from string) (name string, ok bool) {
	rows, err := d.in.QueryContext(d.ctx, "SELECT "+expression+" FROM "+from+" WHERE 1 = 0")
	if err != nil {
		return "", false
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil || rows.Err() != nil || len(types) != 1 {
		return "", false
	}
	return types[0].DatabaseTypeName(), true
}

// newLayout finds what each of a table's indexes is good for.
func newLayout(config *Config, m *mapping.Mapping, table *catalog.Table) *layout {
	table.View = config.Spec.View
	l := &layout{config: config, mapping: m, table: table}
	columns := l.keysFor(plainFilters)
	for _, label := range m.Labels {
		if !label.Several() {
			columns = append(columns, label.Value)
		}
	}
	for _, x := range table.Indexes {
		keys := table.Leading(x, columns)
		for n := range keys {
			l.addPath(x, keys[:n+1], nil)
		}
		l.addPath(x, keys, m.Created)
		if m.Finished != nil {
			l.addPath(x, keys, m.Finished)
		}
	}
	l.unique = m.Join == "" && table.View == "" && (m.Tie.Source.RowID || slices.ContainsFunc(table.Indexes, l.forbidsRepeats))
	return l
}

// addPath adds the path through x, if that has the keys and the order.
func (l *layout) addPath(x catalog.Index, keys []*dialect.Column, order *clock.Clock) {
	list := catalog.List{Keys: keys, Where: l.mapping.Where}
	if order != nil {
		if !containsAll(keys, l.keysFor(0)) {
			return
		}
		list.Time, list.Tie = order.Order, l.mapping.Tie.Column
	}
	fit := l.table.Fit(x, list)
	if fit == nil && list.Tie != nil {
		list.Tie = nil
		fit = l.table.Fit(x, list)
	}
	if fit != nil {
		l.paths = append(l.paths, &path{keys: *fit, order: order, ordersTies: list.Tie != nil})
	}
}

// forbidsRepeats reports whether x keeps two of a tenant's rows from having one position.
func (l *layout) forbidsRepeats(x catalog.Index) bool {
	m := l.mapping
	position := append([]*dialect.Column{m.Created.Order, m.Tie.Source}, m.Tenants...)
	other := func(part catalog.IndexColumn) bool {
		return part.Name == "" || !slices.ContainsFunc(position, func(c *dialect.Column) bool { return c.Name == part.Name })
	}
	return x.Unique && x.Usable && x.Predicate == "" && !slices.ContainsFunc(x.Columns, other)
}

// best returns the path that leaves the fewest rows to be tested or sorted, among those that suit, or nil.
func (l *layout) best(suits func(*path) bool) (best *path) {
	for _, p := range l.paths {
		if suits(p) && (best == nil || p.beats(best)) {
			best = p
		}
	}
	return best
}

func (p *path) beats(other *path) bool {
	mine, theirs := p.keys.Index, other.keys.Index
	switch {
	case len(p.keys.Keys) != len(other.keys.Keys):
		return len(p.keys.Keys) > len(other.keys.Keys)
	case p.ordersTies != other.ordersTies:
		return p.ordersTies
	case (mine.Predicate == "") != (theirs.Predicate == ""):
		return mine.Predicate != ""
	}
	return len(mine.Columns) < len(theirs.Columns)
}

// pathFor returns the best path in an order that has just these keys, or nil.
func (l *layout) pathFor(order *clock.Clock, keys []*dialect.Column) *path {
	return l.best(func(p *path) bool {
		return p.order == order && containsAll(keys, p.keys.Keys) && containsAll(p.keys.Keys, keys)
	})
}

func containsAll(have, want []*dialect.Column) bool {
	return !slices.ContainsFunc(want, func(c *dialect.Column) bool { return !slices.ContainsFunc(have, c.Same) })
}
