package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A mapping is a Table as it fits the catalogue. It does not change once read.
type mapping struct {
	*Table
	table   *catalog.Table
	dialect dialect.Dialect
	traits  *dialect.Traits
	inUTC   bool // some column that is read has SessionZone

	tenants           []*column
	id, tie, workflow *column
	addTie            string // the statement that adds tie, if it is missing
	clock             clock
	status            statusMap
	codecs            Codecs

	join, where string // without comments
	visible     sqltext.Fragment

	// Each row is selected as the status, the time, the id, the workflow, the
	// tenants, the tie unless that is the id, and then the extras.
	selected []string
	extras   []string // the keys of Columns
	fills    []func(*storage.Run, *Value)

	indexed map[*column]bool // lists seek on these
	paths   []path
}

// A column is one of the host's table, or an expression that stands for one.
type column = catalog.Column

func readMapping(ctx context.Context, in Querier, t *Table) (m *mapping, err error) {
	m = &mapping{Table: t, indexed: map[*column]bool{}}
	if m.table, err = catalog.Read(ctx, in, t.Dialect.sql(), dialect.Table{Schema: t.Schema, Name: t.Name}); err != nil {
		return nil, err
	}
	m.table.View, m.dialect, m.traits = t.View, m.table.Dialect, m.table.Dialect.Traits()
	for _, step := range []func() error{m.setConditions, m.setNames, m.setOrder, m.setStatuses, m.setSelected} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if err := m.checkLabels(ctx, in); err != nil {
		return nil, err
	}
	if err := m.checkRowSecurity(ctx, in); err != nil {
		return nil, err
	}
	// With Within, the database may be read only from there.
	if m.Within == nil {
		if err := m.try(ctx, in); err != nil {
			return nil, err
		}
	}
	return m, m.findPaths(ctx, in)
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
	if m.visible, err = m.traits.Syntax.Parse(m.Visible); err != nil {
		return fmt.Errorf("Table.Visible: %w", err)
	}
	return nil
}

// find returns a column of the table, or nil.
func (m *mapping) find(name string) *column {
	c := m.table.Column(name)
	m.inUTC = m.inUTC || c != nil && c.SessionZone
	return c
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
	c := m.find(name)
	if c == nil {
		return nil, m.noColumn(field, name)
	}
	if c.Kind == dialect.Other || c.Kind == dialect.Timestamp {
		return nil, fmt.Errorf("%s: column %s has the type %q, not one of text, integers, UUIDs or an enum", field, name, c.Type)
	}
	return c, nil
}

// filterKey is key for a field that lists select by. Where no index is needed,
// it takes an expression too.
func (m *mapping) filterKey(field, name string, offered bool) (*column, error) {
	indexed := offered && !slices.Contains(m.Unindexed, name)
	c, err := m.key(field, name)
	switch {
	case err == nil:
		m.indexed[c] = indexed
		return c, nil
	case indexed:
		return nil, fmt.Errorf("%w; anything else must also be in Table.Unindexed", err)
	}
	text, err := m.expression(field, name)
	return &column{Column: dialect.Column{SQL: m.dialect.AsText(text), Kind: dialect.Text, Type: "text", Nullable: true}, Dialect: m.dialect}, err
}

// expression returns the SQL for a column's name or an expression.
func (m *mapping) expression(field, text string) (string, error) {
	if c := m.find(text); c != nil {
		return c.SQL, nil
	}
	text, err := m.fragment(field, m.dialect.Expression(text))
	return "(" + text + ")", err
}

func (m *mapping) setNames() (err error) {
	for _, name := range m.Tenant {
		c, err := m.filterKey("Table.Tenant", name, true)
		if err != nil {
			return err
		}
		m.tenants = append(m.tenants, c)
	}
	if m.workflow, err = m.filterKey("Table.Workflow", m.Workflow, m.MissingFilters&filter.ByWorkflow == 0); err != nil {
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

func (m *mapping) setOrder() (err error) {
	created := m.find(m.CreatedAt)
	if created == nil {
		return m.noColumn("Table.CreatedAt", m.CreatedAt)
	}
	if m.clock, err = newClock(created, m.Table); err != nil {
		return err
	}
	if m.tie = m.id; m.Tie != "" {
		if m.tie, err = m.key("Table.Tie", m.Tie); err != nil {
			return err
		}
	}
	if m.tie.Kind == dialect.Enum || m.tie.Type == "citext" {
		return fmt.Errorf("column %s cannot be ordered bytewise; name another in Table.Tie", m.tie.Name)
	}
	for _, c := range []*column{created, m.id, m.tie} {
		if notNull := m.traits.Quote(c.Name) + " IS NOT NULL"; c.Nullable && !m.implied(notNull) {
			return fmt.Errorf("column %s can be NULL, and such a row has no place in a list; "+
				"make it NOT NULL, or leave those rows out by adding %s to Table.Where", c.Name, notNull)
		}
	}
	return m.shadowTie()
}

// implied reports whether every listed row is known to meet a condition.
func (m *mapping) implied(condition string) bool {
	return m.traits.Syntax.Implies(m.table.Source(), m.where, condition)
}

// shadowTie replaces the tie with a column of its bytes, where no index can
// order it bytewise.
func (m *mapping) shadowTie() error {
	const maxName = 64
	source, name := m.tie, catalog.Shorten("listruns_"+m.tie.Name, maxName)
	shadow, add := m.dialect.Shadow(m.table.Table, &source.Column, name)
	if shadow == nil {
		return nil
	}
	if m.tie = m.find(name); m.tie == nil {
		m.tie, m.addTie = &column{Column: *shadow, Dialect: m.dialect}, add
	} else if m.tie.Kind != dialect.Bytes || !strings.Contains(m.tie.Generated, m.traits.Quote(source.Name)) {
		return fmt.Errorf("column %s is not the bytes of %s; rename or drop it", name, source.Name)
	}
	return nil
}

func (m *mapping) setSelected() error {
	m.selected = []string{m.status.Selected(), m.clock.Selected(), m.id.Selected(), m.workflow.Selected()}
	for _, c := range m.tenants {
		m.selected = append(m.selected, c.Selected())
	}
	if m.tie != m.id {
		m.selected = append(m.selected, m.tie.Selected())
	}
	m.extras = slices.Sorted(maps.Keys(m.Columns))
	for _, key := range m.extras {
		text, err := m.expression("Table.Columns", key)
		if err != nil {
			return err
		}
		if c := m.find(key); c != nil {
			text = m.dialect.Member(&c.Column)
		}
		m.selected, m.fills = append(m.selected, text), append(m.fills, m.Columns[key])
	}
	return nil
}

// from returns what follows FROM, with a hint for an index where that is possible.
func (m *mapping) from(index string) string {
	return strings.TrimSpace(m.table.From(index) + " " + m.join)
}
