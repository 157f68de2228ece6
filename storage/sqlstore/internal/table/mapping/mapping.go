// Package mapping fits a host's description of its table to that table's columns. It
// says which SQL holds each part of a run, and what a stored value is listed as. It
// knows nothing of indexes.
package mapping

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// A Spec is what a host says of its rows. The fields are explained at sqlstore.Table.
type Spec struct {
	Schema, Name, View string

	Tenant                           []string
	OnlyTenant                       tenant.ID
	ID, Tie, Workflow                string
	OtherWorkflow                    string
	CreatedAt, FinishedAt            string
	Times                            clock.Spec
	Status                           string
	Statuses                         map[string]filter.Status
	StatusRules                      []StatusRule
	OtherStatus                      filter.Status
	Labels                           map[string]LabelSpec
	Members                          map[string]storage.Members
	Functions                        map[string]func(*storage.Run, *Value) // Table.Columns
	Codecs                           Codecs
	Join, Where, Visible, Unfinished string
}

// Codecs translate stored names.
type Codecs struct {
	Tenant, ID, Workflow codec.Codec
}

// A Database answers what [New] has to ask.
type Database interface {
	// Columns returns those of a table in Spec.Schema.
	Columns(table string) ([]dialect.Column, error)
	// TypeOf returns the driver's name for the type of an expression, which may be empty, and
	// whether the database takes that expression.
	TypeOf(expression, from string) (name string, ok bool)
}

// A Mapping is a Spec as it fits a table. It never changes.
type Mapping struct {
	Spec    *Spec
	Dialect dialect.Dialect

	Tenants           []*dialect.Column
	ID, Workflow      *dialect.Column
	Tie               Tie
	Created, Finished *clock.Clock // the latter may be nil
	Status            Statuses
	Labels            []*Label  // by name
	Invented          *Label    // stands for all others, if the mapping takes any name
	Members           []*Member // by key
	Codecs            Codecs    // with the defaults

	// These are the host's SQL without its comments.
	Join, Where, Unfinished string
	Visible                 sqltext.Fragment

	db      Database
	columns []dialect.Column
}

// New returns the mapping of a table that has these columns.
func New(spec *Spec, columns []dialect.Column, db Database) (*Mapping, error) {
	m := &Mapping{Spec: spec, Dialect: columns[0].Dialect, db: db, columns: columns}
	steps := []func() error{m.setConditions, m.setNames, m.setCreated, m.setTie, m.setStatuses, m.setFinished, m.setMembers, m.setLabels}
	for _, step := range steps {
		if err := step(); err != nil {
			return nil, err
		}
	}
	m.db = nil
	return m, nil
}

// source returns the name that statements know the table by.
func (m *Mapping) source() string { return cmp.Or(m.Spec.View, m.Spec.Name) }

func (m *Mapping) qualify(table string) string {
	return m.Dialect.Traits().Qualify(dialect.Table{Schema: m.Spec.Schema, Name: table})
}

// From returns what follows FROM.
func (m *Mapping) From() string { return strings.TrimSpace(m.qualify(m.source()) + " " + m.Join) }

// fragment checks SQL without arguments from a field of sqlstore.Table.
func (m *Mapping) fragment(field, text string) (string, error) {
	f, err := m.Dialect.Traits().Syntax.Parse(text)
	if err == nil && len(f.Args) > 0 {
		err = errors.New("only Table.Visible can have arguments")
	}
	if err != nil {
		return "", fmt.Errorf("%s: %w", field, err)
	}
	return f.Texts[0], nil
}

func (m *Mapping) setConditions() (err error) {
	if m.Join, err = m.fragment("Table.Join", m.Spec.Join); err != nil {
		return err
	}
	if m.Where, err = m.fragment("Table.Where", m.Spec.Where); err != nil {
		return err
	}
	if m.Unfinished, err = m.fragment("Table.Unfinished", m.Spec.Unfinished); err != nil {
		return err
	}
	if m.Visible, err = m.Dialect.Traits().Syntax.Parse(m.Spec.Visible); err != nil {
		return fmt.Errorf("Table.Visible: %w", err)
	}
	return nil
}

// column returns the table's column of that name, or nil.
func (m *Mapping) column(name string) *dialect.Column {
	return dialect.Find(m.columns, m.source(), name)
}

func (m *Mapping) noColumn(field, name string) error {
	var names []string
	for _, c := range m.columns {
		names = append(names, c.Name)
	}
	return fmt.Errorf("%s is %q, which is none of the columns %s", field, name, strings.Join(names, ", "))
}

// KeyColumn returns the column for a field that must name one which holds ids or names.
func (m *Mapping) KeyColumn(field, name string) (*dialect.Column, error) {
	c := m.column(name)
	if c == nil {
		return nil, m.noColumn(field, name)
	}
	if !c.IsKey() {
		return nil, fmt.Errorf("%s: column %s has the type %q, not one of text, integers, UUIDs or an enum", field, name, c.Type)
	}
	return c, nil
}

// keyOrText is KeyColumn, or else the text of any column or expression.
func (m *Mapping) keyOrText(field, text string) (*dialect.Column, error) {
	if c := m.column(text); c != nil && c.IsKey() {
		return c, nil
	}
	sql, err := m.expression(field, text)
	return dialect.TextOf(m.Dialect, sql), err
}

var quotedName = regexp.MustCompile("^\"([^\"`]+)\"$")

// parenthesized returns a host's expression as an operand.
func (m *Mapping) parenthesized(field, text string) (string, error) {
	if m.Dialect.Traits().FoldsNames {
		// These databases would take a name in double quotes for a text, if no column has it.
		text = quotedName.ReplaceAllString(text, "`$1`")
	}
	text, err := m.fragment(field, text)
	return "(" + text + ")", err
}

// expression returns the SQL for a column's name or an expression.
func (m *Mapping) expression(field, text string) (string, error) {
	if c := m.column(text); c != nil {
		return c.SQL, nil
	}
	return m.parenthesized(field, text)
}

// describe returns a column, or an expression with the type that the database gives it.
func (m *Mapping) describe(field, text string) (*dialect.Column, error) {
	if c := m.column(text); c != nil {
		return c, nil
	}
	sql, err := m.parenthesized(field, text)
	if err != nil {
		return nil, err
	}
	c := m.typed(sql, m.From())
	if c.Kind == dialect.Timestamp {
		// A time that is computed from others is on the same clock.
		normal := m.Dialect.Traits().Syntax.Normal(m.source(), sql)
		names := func(sessionZone bool) bool {
			return slices.ContainsFunc(m.columns, func(of dialect.Column) bool {
				return of.Kind == dialect.Timestamp && of.SessionZone == sessionZone && sqltext.Mentions(normal, of.Name)
			})
		}
		c.SessionZone = c.SessionZone || names(true) && !names(false)
	}
	return c, nil
}

// typed returns the column for an expression over some tables.
func (m *Mapping) typed(sql, from string) *dialect.Column {
	name, _ := m.db.TypeOf(sql, from) // the store says later what is wrong
	c := m.Dialect.Describe(sql, name)
	c.Dialect = m.Dialect
	return &c
}

func (m *Mapping) setCreated() (err error) {
	if name := m.Spec.CreatedAt; m.column(name) == nil && !strings.Contains(name, "(") {
		return m.noColumn("Table.CreatedAt", name)
	}
	c, err := m.describe("Table.CreatedAt", m.Spec.CreatedAt)
	if err != nil {
		return err
	}
	if c.OnUpdate {
		return fmt.Errorf("column %s has ON UPDATE CURRENT_TIMESTAMP, so a run would move in the list and a walk miss it; "+
			"name a column that never changes, or drop the clause, as in: ALTER TABLE %s MODIFY %s %s(%d) NOT NULL DEFAULT CURRENT_TIMESTAMP(%[5]d)",
			c.Name, m.qualify(m.Spec.Name), m.Dialect.Traits().Quote(c.Name), c.Type, c.Decimals)
	}
	m.Created, err = clock.New(c, m.times())
	return err
}

// times returns what the host says of them, with no zone for UTC.
func (m *Mapping) times() clock.Spec {
	spec := m.Spec.Times
	if spec.Zone != nil && spec.Zone.String() == "UTC" {
		spec.Zone = nil
	}
	return spec
}

func (m *Mapping) setFinished() error {
	if m.Spec.FinishedAt == "" {
		return nil
	}
	c, err := m.describe("Table.FinishedAt", m.Spec.FinishedAt)
	if err != nil {
		return err
	}
	if c.Name == "" && c.Type == "" && !c.Loose { // the database would not say
		c = m.Created.Source.As(c.SQL)
		c.Name, c.Nullable = "", true
	}
	if m.Finished, err = m.optionalClock(c); err != nil {
		return fmt.Errorf("Table.FinishedAt: %w", err)
	}
	return nil
}

// optionalClock returns that of a time which a run may not have yet.
func (m *Mapping) optionalClock(c *dialect.Column) (*clock.Clock, error) {
	k, err := clock.New(c, m.times())
	if err != nil { // it need not be stored as the creation time is
		k, err = clock.New(c, clock.Spec{Zone: m.times().Zone})
	}
	if err != nil {
		return nil, err
	}
	k.Optional()
	return k, nil
}
