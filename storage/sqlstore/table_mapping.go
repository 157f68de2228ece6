package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A mapping is a Table as it fits the catalogue. It does not change once read.
type mapping struct {
	*Table
	table   *catalog.Table
	dialect dialect.Dialect
	traits  *dialect.Traits

	tenants           []*column
	id, workflow      *column
	tie               tie
	created, finished *clock.Clock // the latter may be nil
	status            statusMap
	labels            []*label // by name
	extras            []extra  // by key
	codecs            Codecs

	join, where, unfinished string // without comments
	visible                 sqltext.Fragment

	keys    []string // from selectKeys
	indexes []*index
	paths   []*path
	seeks   []*path // which end with their last key
}

// A column is one of the host's table, or an expression that stands for one.
type column = catalog.Column

// readMapping checks t against the database, but neither its rows nor its indexes.
func readMapping(ctx context.Context, in Querier, t *Table) (m *mapping, err error) {
	m = &mapping{Table: t}
	if m.table, err = catalog.Read(ctx, in, t.Dialect.sql(), dialect.Table{Schema: t.Schema, Name: t.Name}); err != nil {
		return nil, err
	}
	m.table.View, m.dialect, m.traits = t.View, m.table.Dialect, m.table.Dialect.Traits()
	for _, step := range []func() error{m.setConditions, m.setNames, m.setOrder, m.setStatuses} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	for _, step := range []func(context.Context, Querier) error{
		m.setFinish, m.setExtras, m.setLabels, m.checkStatuses, m.checkRowSecurity,
	} {
		if err := step(ctx, in); err != nil {
			return nil, err
		}
	}
	m.keys = m.selectKeys()
	m.setPaths()
	return m, m.trySQL(ctx, in)
}

// fragment checks SQL without arguments from a field of Table.
func (m *mapping) fragment(field, text string) (string, error) {
	f, err := m.traits.Syntax.Parse(text)
	if err == nil && len(f.Args) > 0 {
		err = errors.New("only Table.Visible can have arguments")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", field, err)
	}
	return f.Texts[0], nil
}

func (m *mapping) setConditions() (err error) {
	if m.join, err = m.fragment("Table.Join", m.Join); err != nil {
		return err
	}
	if m.where, err = m.fragment("Table.Where", m.Where); err != nil {
		return err
	}
	if m.unfinished, err = m.fragment("Table.Unfinished", m.Unfinished); err != nil {
		return err
	}
	if m.visible, err = m.traits.Syntax.Parse(m.Visible); err != nil {
		return fmt.Errorf("Table.Visible: %w", err)
	}
	return nil
}

func (m *mapping) noColumn(field, name string) error {
	var names []string
	for _, c := range m.table.Columns {
		names = append(names, c.Name)
	}
	return fmt.Errorf("%s is %q, which is none of the columns %s", field, name, strings.Join(names, ", "))
}

// key returns the column for a field of Table that holds names.
func (m *mapping) key(field, name string) (*column, error) {
	c := m.table.Column(name)
	if c == nil {
		return nil, m.noColumn(field, name)
	}
	if !c.IsKey() {
		return nil, fmt.Errorf("%s: column %s has the type %q, not one of text, integers, UUIDs or an enum", field, name, c.Type)
	}
	return c, nil
}

// filterKey is key for a field that lists select by. Where no index is demanded,
// it takes an expression too.
func (m *mapping) filterKey(field, name string, demanded bool) (*column, error) {
	c, err := m.key(field, name)
	if err == nil {
		return c, nil
	} else if demanded && !slices.Contains(m.Unindexed, name) {
		return nil, fmt.Errorf("%w; anything else must also be in Table.Unindexed", err)
	}
	text, err := m.expression(field, name)
	return m.textColumn(m.dialect.AsText(text)), err
}

func (m *mapping) textColumn(sql string) *column {
	return &column{Column: dialect.Column{SQL: sql, Kind: dialect.Text, Type: "text", Nullable: true}, Dialect: m.dialect}
}

// expression returns the SQL for a column's name or an expression.
func (m *mapping) expression(field, text string) (string, error) {
	if c := m.table.Column(text); c != nil {
		return c.SQL, nil
	}
	text, err := m.fragment(field, m.dialect.Expression(text))
	return "(" + text + ")", err
}

// describe returns a column, or an expression with the type that the database gives it.
func (m *mapping) describe(ctx context.Context, in Querier, field, text string) (*column, error) {
	if c := m.table.Column(text); c != nil {
		return c, nil
	}
	sql, err := m.expression(field, text)
	if err != nil {
		return nil, err
	}
	// If it fails, trySQL says why. With Within, the database may be read only from there.
	c := &column{Column: m.dialect.Described(sql, typeName(ctx, in, sql, m.from(""))), Dialect: m.dialect, Normal: m.table.Normal(sql)}
	if c.Kind == dialect.Timestamp {
		// A time that is computed from others is on the same clock.
		names := func(sessionZone bool) bool {
			return slices.ContainsFunc(m.table.Columns, func(of dialect.Column) bool {
				return of.Kind == dialect.Timestamp && of.SessionZone == sessionZone && sqltext.Mentions(c.Normal, of.Name)
			})
		}
		c.SessionZone = c.SessionZone || names(true) && !names(false)
	}
	return c, nil
}

// typeName returns the driver's name for the type of an expression, if it has one.
func typeName(ctx context.Context, in Querier, expression, from string) string {
	rows, err := in.QueryContext(ctx, "SELECT "+expression+" FROM "+from+" WHERE 1 = 0")
	if err != nil {
		return ""
	}
	defer rows.Close()
	types, err := rows.ColumnTypes()
	if err != nil || rows.Err() != nil || len(types) != 1 {
		return ""
	}
	return types[0].DatabaseTypeName()
}

func (m *mapping) setNames() (err error) {
	for _, name := range m.Tenant {
		c, err := m.filterKey("Table.Tenant", name, m.Indexes != NoIndex)
		if err != nil {
			return err
		}
		m.tenants = append(m.tenants, c)
	}
	if m.workflow, err = m.filterKey("Table.Workflow", m.Workflow, m.demanded()&filter.ByWorkflow != 0); err != nil {
		return err
	}
	if m.id, err = m.key("Table.ID", m.ID); err != nil {
		return err
	}
	m.codecs = Codecs{codec.Tenant(), codec.ID(), codec.Workflow()}
	if len(m.tenants) > 1 {
		m.codecs.Tenant = codec.TenantParts()
	}
	if m.id.Kind == dialect.Integer {
		m.codecs.ID = codec.IntegerID()
	}
	m.codecs = Codecs{
		cmp.Or(m.Codecs.Tenant, m.codecs.Tenant), cmp.Or(m.Codecs.ID, m.codecs.ID), cmp.Or(m.Codecs.Workflow, m.codecs.Workflow),
	}
	return nil
}

// times returns what the host says of them.
func (t *Table) times() clock.Spec {
	spec := clock.Spec{Unit: t.TimeUnit, Layout: t.TimeLayout, Zone: t.Zone}
	if spec.Zone != nil && spec.Zone.String() == "UTC" {
		spec.Zone = nil
	}
	return spec
}

func (m *mapping) setOrder() (err error) {
	c := m.table.Column(m.CreatedAt)
	if c == nil {
		return m.noColumn("Table.CreatedAt", m.CreatedAt)
	} else if c.OnUpdate {
		return fmt.Errorf("column %s has ON UPDATE CURRENT_TIMESTAMP, so a run would move in the list and a walk miss it; "+
			"name a column that never changes, or drop the clause, as in: ALTER TABLE %s MODIFY %s %s(%d) NOT NULL DEFAULT CURRENT_TIMESTAMP(%[5]d)",
			c.Name, m.table.Qualify(m.Name), m.traits.Quote(c.Name), c.Type, c.Decimals)
	}
	if m.created, err = clock.New(m.table, c, m.times()); err != nil {
		return err
	}
	return m.setTie()
}

func (m *mapping) setFinish(ctx context.Context, in Querier) error {
	if m.FinishedAt == "" {
		return nil
	}
	c, err := m.describe(ctx, in, "Table.FinishedAt", m.FinishedAt)
	if err != nil {
		return err
	} else if c.Name == "" && c.Type == "" && !c.Loose { // the database would not say
		like := m.created.Source.As(c.SQL)
		like.Name, like.Nullable, like.Normal = "", true, c.Normal
		c = like
	}
	// It need not be stored as the creation time is.
	if m.finished, err = clock.New(m.table, c, m.times()); err != nil {
		m.finished, err = clock.New(m.table, c, clock.Spec{Zone: m.times().Zone})
	}
	if err != nil {
		return fmt.Errorf("Table.FinishedAt: %w", err)
	}
	if afterZero := time.Unix(0, 1).UTC(); m.finished.First.Before(afterZero) {
		m.finished.First = afterZero
	}
	return nil
}

// from returns what follows FROM, with a hint for an index where that is possible.
func (m *mapping) from(index string) string {
	return strings.TrimSpace(m.table.From(index) + " " + m.join)
}
