package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/keyset"
	"github.com/listruns/listruns/internal/sqltext"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
)

// A mapping is a Table as it fits the catalogue. It does not change once read.
type mapping struct {
	*Table
	catalog    []catalogColumn
	partitions []partition
	version    int // PostgreSQL's major one
	mariaDB    bool
	inUTC      bool // MySQL shows a TIMESTAMP that is read in the session's zone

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

	paths [4]path // by filter.Fields
}

func (s *TableStore) readMapping(ctx context.Context) (m *mapping, err error) {
	m = &mapping{Table: &s.table}
	if m.catalog, err = m.readColumns(ctx, s.db); err != nil {
		return nil, err
	}
	if m.partitions, err = m.readPartitions(ctx, s.db); err != nil {
		return nil, err
	}
	switch m.Dialect {
	case SQLite:
		var encoding string
		if err = s.db.QueryRowContext(ctx, "PRAGMA encoding").Scan(&encoding); err == nil && encoding != "UTF-8" {
			err = errors.New("the database is not in UTF-8, so its text does not sort as a list does")
		}
	case PostgreSQL:
		err = s.db.QueryRowContext(ctx, "SELECT current_setting('server_version_num')::int / 10000").Scan(&m.version)
	case MySQL:
		err = s.db.QueryRowContext(ctx, "SELECT version() LIKE '%MariaDB%'").Scan(&m.mariaDB)
	}
	if err != nil {
		return nil, err
	}
	for _, step := range []func() error{m.setConditions, m.setNames, m.setOrder, m.setStatuses, m.setSelected} {
		if err := step(); err != nil {
			return nil, err
		}
	}
	if err := m.checkLabels(ctx, s.db); err != nil {
		return nil, err
	}
	if err := m.checkRowSecurity(ctx, s.db); err != nil {
		return nil, err
	}
	// With Within, the database may be read only from there.
	if m.Within == nil {
		if err := m.try(ctx, s.db); err != nil {
			return nil, err
		}
	}
	return m, m.findPaths(ctx, s.database)
}

// fragment checks SQL without arguments from a field of Table.
func (m *mapping) fragment(field, text string) (string, error) {
	f, err := sqltext.Parse(keyset.Dialect(m.Dialect), text)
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
	if m.visible, err = sqltext.Parse(keyset.Dialect(m.Dialect), m.Visible); err != nil {
		return fmt.Errorf("Table.Visible: %w", err)
	}
	return nil
}

// find returns a column of the table, or nil.
func (m *mapping) find(name string) *column {
	for _, entry := range m.catalog {
		if entry.name == name || m.Dialect != PostgreSQL && strings.EqualFold(entry.name, name) {
			c := &column{catalogColumn: entry, dialect: m.Dialect, sql: m.quote(cmp.Or(m.View, m.Name)) + "." + m.quote(entry.name)}
			c.setKind()
			m.inUTC = m.inUTC || m.Dialect == MySQL && c.typ == "timestamp"
			return c
		}
	}
	return nil
}

func (m *mapping) noColumn(field, name string) error {
	var names []string
	for _, c := range m.catalog {
		names = append(names, c.name)
	}
	return fmt.Errorf("%s is %q, which is none of the columns %s", field, name, strings.Join(names, ", "))
}

// key returns the column for a field of Table that holds names.
func (m *mapping) key(field, name string) (*column, error) {
	c := m.find(name)
	if c == nil {
		return nil, m.noColumn(field, name)
	}
	if c.kind == kindOther || c.kind == kindTimestamp {
		return nil, fmt.Errorf("%s: column %s has the type %q, not one of text, integers, UUIDs or an enum", field, name, c.typ)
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
		c.indexed = indexed
		return c, nil
	case indexed:
		return nil, fmt.Errorf("%w; anything else must also be in Table.Unindexed", err)
	}
	text, err := m.expression(field, name)
	c = &column{catalogColumn: catalogColumn{typ: "text", fullType: "text", nullable: true}, dialect: m.Dialect, kind: kindText}
	switch m.Dialect {
	case SQLite:
		c.sql = "CAST(" + text + " AS TEXT)"
	case PostgreSQL:
		c.sql = "(" + text + `::text COLLATE "C")`
	case MySQL:
		c.sql = "CONVERT(" + text + " USING utf8mb4)"
	}
	return c, err
}

var quotedName = regexp.MustCompile("^\"[^\"`]+\"$")

// expression returns the SQL for a column's name or an expression.
func (m *mapping) expression(field, text string) (string, error) {
	if c := m.find(text); c != nil {
		return c.sql, nil
	}
	if m.Dialect != PostgreSQL && quotedName.MatchString(text) {
		// SQLite takes a name in double quotes for a text if no column has it, and MySQL always.
		text = strings.ReplaceAll(text, `"`, "`")
	}
	text, err := m.fragment(field, text)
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
	if m.id.kind == kindInteger {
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
	if m.tie.kind == kindEnum || m.tie.typ == "citext" {
		return fmt.Errorf("column %s cannot be ordered bytewise; name another in Table.Tie", m.tie.name)
	}
	for _, c := range []*column{created, m.id, m.tie} {
		if notNull := m.quote(c.name) + " IS NOT NULL"; c.nullable && !m.implied(notNull) {
			return fmt.Errorf("column %s can be NULL, and such a row has no place in a list; "+
				"make it NOT NULL, or leave those rows out by adding %s to Table.Where", c.name, notNull)
		}
	}
	if m.Dialect == MySQL && !m.tie.bytewise(m.tie.collation) {
		return m.shadowTie()
	}
	return nil
}

// implied reports whether every listed row is known to meet a condition.
func (m *mapping) implied(condition string) bool {
	return sqltext.Implies(keyset.Dialect(m.Dialect), cmp.Or(m.View, m.Name), m.where, condition)
}

// shadowTie replaces the tie with a virtual column of its bytes, since an index
// of MySQL cannot have a collation of its own.
func (m *mapping) shadowTie() error {
	const maxName = 64
	source, name := m.tie, shorten("listruns_"+m.tie.name, maxName)
	if m.tie = m.find(name); m.tie == nil {
		bytes := m.quote(source.name)
		switch source.typ {
		case "char":
			bytes = "RTRIM(" + bytes + ")" // or its padding would depend on sql_mode
		case "uuid":
			bytes = "CAST(" + bytes + " AS CHAR CHARACTER SET ascii)"
		}
		m.addTie = fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s VARBINARY(%d) AS (%s) VIRTUAL INVISIBLE",
			m.qualify(m.Name), m.quote(name), source.size, bytes)
		m.tie = &column{catalogColumn: catalogColumn{name: name, size: source.size}, dialect: MySQL, kind: kindBytes, sql: source.sql}
	} else if m.tie.kind != kindBytes || !strings.Contains(m.tie.generated, m.quote(source.name)) {
		return fmt.Errorf("column %s is not the bytes of %s; rename or drop it", name, source.name)
	}
	return nil
}

func (m *mapping) setSelected() error {
	m.selected = []string{m.status.selected(), m.clock.selected(), m.id.selected(), m.workflow.selected()}
	for _, c := range m.tenants {
		m.selected = append(m.selected, c.selected())
	}
	if m.tie != m.id {
		m.selected = append(m.selected, m.tie.selected())
	}
	m.extras = slices.Sorted(maps.Keys(m.Columns))
	for _, key := range m.extras {
		text, err := m.expression("Table.Columns", key)
		if err != nil {
			return err
		}
		switch c := m.find(key); {
		case c == nil:
		case c.kind == kindTimestamp && m.Dialect == MySQL:
			text = (&clock{column: c}).selected()
		case c.kind == kindText && m.Dialect != MySQL:
			text = c.selected()
		}
		m.selected, m.fills = append(m.selected, text), append(m.fills, m.Columns[key])
	}
	return nil
}

// from returns what follows FROM, with a hint for an index where that is possible.
func (m *mapping) from(index string) string {
	from := m.qualify(cmp.Or(m.View, m.Name))
	switch {
	case index == "" || m.View != "":
	case m.Dialect == SQLite:
		from += " INDEXED BY " + m.quote(index)
	case m.Dialect == MySQL:
		from += " FORCE INDEX (" + m.quote(index) + ")"
	}
	return strings.TrimSpace(from + " " + m.join)
}
