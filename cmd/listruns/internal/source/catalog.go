package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore"
)

// A Table is a table or a view as the catalogue describes it.
type Table struct {
	Dialect      sqlstore.Dialect
	Schema, Name string // Schema is empty where the connection finds Name alone
	View         bool
	Rows         int64 // estimated; negative if unknown
	Columns      []*Column

	// The rest is set by [DB.Table] alone.

	Key    []*Column   // the primary key
	Unique [][]*Column // the other unique keys
	Links  []Link      // the foreign keys from and to this table
	Others []*Table    // the other tables of its schema

	db     *DB
	schema string // even where it can be left out
	rowID  bool   // SQLite keeps its rows in the order in which they came
}

// A Link is a foreign key of one column.
type Link struct {
	From, To             *Table
	FromColumn, ToColumn *Column
}

// A Column is a column, or with only SQL an expression.
type Column struct {
	Name     string
	SQL      string // the name in quotes
	Type     string // its family in lower case, such as varchar, _text or enum
	Kind     Kind
	Nullable bool
	OnUpdate bool // each update of the row sets it
	Default  string
	Comment  string

	definition string
}

// A Kind is a family of types.
type Kind uint16

// The kinds, which can be combined into sets.
const (
	Text Kind = 1 << iota // enums too
	Integer
	Float
	Bool
	UUID
	Timestamp // on SQLite, a column so declared may hold text or numbers
	JSON
	Array
	Bytes
	Other
)

// The first that matches decides, as in SQLite's own reading of a type.
var kinds = []struct {
	types *regexp.Regexp
	kind  Kind
}{
	{regexp.MustCompile(`^_`), Array},
	{regexp.MustCompile(`^bool|^tinyint\(1\)`), Bool},
	{regexp.MustCompile(`^timestamp|^datetime`), Timestamp},
	{regexp.MustCompile(`^json`), JSON},
	{regexp.MustCompile(`^uuid`), UUID},
	{regexp.MustCompile(`interval|point`), Other},
	{regexp.MustCompile(`int`), Integer},
	{regexp.MustCompile(`char|text|clob|string|^enum$|^$`), Text},
	{regexp.MustCompile(`real|floa|doub|numeric|decimal`), Float},
	{regexp.MustCompile(`blob|binary|bytea`), Bytes},
}

func kindOf(typ string) Kind {
	for _, k := range kinds {
		if k.types.MatchString(typ) {
			return k.kind
		}
	}
	return Other
}

// Tables returns every table and view, with the columns that this user may read.
func (db *DB) Tables(ctx context.Context) (tables []*Table, err error) {
	tables, err = db.readColumns(ctx, db.dialect.columns)
	var views []string
	if err == nil && db.dialect.views != "" {
		var name string
		err = db.query(ctx, db.dialect.views, nil, []any{&name}, func() { views = append(views, name) })
	}
	if err != nil {
		return nil, fmt.Errorf("read the catalogue: %w", err)
	}
	for _, name := range views {
		// SQLite keeps a view whose tables have gone, and fails only when it is read.
		if view, err := db.readColumns(ctx, db.dialect.viewColumns, name); err == nil {
			tables = append(tables, view...)
		}
	}
	return tables, nil
}

func (db *DB) readColumns(ctx context.Context, query string, args ...any) (tables []*Table, err error) {
	var c Column
	var visible bool
	t := Table{Dialect: db.dialect.Dialect, db: db}
	dest := []any{&t.schema, &visible, &t.Name, &t.View, &t.Rows, &c.Name, &c.Type, &c.Nullable, &c.OnUpdate, &c.Default, &c.Comment, &c.definition}
	err = db.query(ctx, query, args, dest, func() {
		t.Schema = t.schema
		if visible {
			t.Schema = ""
		}
		if len(tables) == 0 || tables[len(tables)-1].String() != t.String() {
			tables = append(tables, new(t))
		}
		c.Kind, c.SQL = kindOf(c.Type), t.quote(c.Name)
		last := tables[len(tables)-1]
		last.Columns = append(last.Columns, new(c))
	})
	return tables, err
}

var literal = regexp.MustCompile(`'((?:[^']|'')*)'`)

// Choices returns the values that an enum or a CHECK allows. It finds them in
// "enum('a', 'b')", in "column IN ('a', 'b')", or in the form that PostgreSQL
// gives the latter.
func (c *Column) Choices() (values []string) {
	list := regexp.MustCompile(`(?i)(?:^enum|\b` + regexp.QuoteMeta(strings.ToValidUTF8(c.Name, "")) +
		`\W?\)?(?:::text)?\s*(?:IN|= ANY))\s*\(((?:'[^']*'|[^')])*)\)`)
	if found := list.FindStringSubmatch(c.definition); found != nil {
		for _, value := range literal.FindAllStringSubmatch(found[1], -1) {
			values = append(values, strings.ReplaceAll(value[1], "''", "'"))
		}
	}
	return values
}

// ErrNoTable is the error for a name that no table has.
var ErrNoTable = errors.New("there is no table")

// Table returns all that is known of one of tables, which are those of
// [DB.Tables]. On PostgreSQL the name may start with a schema and a dot.
func (db *DB) Table(ctx context.Context, tables []*Table, name string) (*Table, error) {
	var found []*Table
	for _, matches := range []func(*Table) bool{
		func(t *Table) bool { return db.schema != "" && t.schema == db.schema && t.Name == name },
		func(t *Table) bool { return t.String() == name || t.schema+"."+t.Name == name },
		func(t *Table) bool { return strings.EqualFold(t.String(), name) || strings.EqualFold(t.Name, name) },
	} {
		if found == nil {
			found = where(tables, matches)
		}
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%w %q", ErrNoTable, name)
	} else if len(found) > 1 {
		return nil, fmt.Errorf("%q could be any of the tables %s; give one exactly", name, found)
	}
	t := found[0]
	t.Others = where(tables, func(other *Table) bool { return other != t && other.schema == t.schema })
	if err := cmp.Or(t.readKeys(ctx), t.readLinks(ctx)); err != nil {
		return nil, fmt.Errorf("read the keys of table %s: %w", t, err)
	}
	t.rowID = t.Dialect == sqlstore.SQLite && !t.View && t.Try(ctx, "_rowid_") == nil
	return t, nil
}

func where(tables []*Table, keep func(*Table) bool) (kept []*Table) {
	for _, t := range tables {
		if keep(t) {
			kept = append(kept, t)
		}
	}
	return kept
}

func (t *Table) readKeys(ctx context.Context) error {
	var index, previous, name string
	var primary bool
	err := t.db.query(ctx, t.db.dialect.keys, []any{t.Schema, t.Name}, []any{&index, &primary, &name}, func() {
		switch last := len(t.Unique) - 1; {
		case primary:
			t.Key = append(t.Key, t.Column(name))
		case index == previous:
			t.Unique[last] = append(t.Unique[last], t.Column(name))
		default:
			t.Unique = append(t.Unique, []*Column{t.Column(name)})
		}
		previous = index
	})
	hasExpression := func(key []*Column) bool { return slices.Contains(key, nil) }
	if t.Unique = slices.DeleteFunc(t.Unique, hasExpression); hasExpression(t.Key) { // or a column that this user may not see
		t.Key = nil
	}
	return err
}

func (t *Table) readLinks(ctx context.Context) error {
	byName := map[string]*Table{t.Name: t}
	for _, other := range t.Others {
		byName[other.Name] = other
	}
	var from, fromColumn, to, toColumn string
	return t.db.query(ctx, t.db.dialect.links, []any{t.Schema, t.Name}, []any{&from, &fromColumn, &to, &toColumn}, func() {
		// SQLite lets a foreign key name what does not exist.
		if from, to := byName[from], byName[to]; from != nil && to != nil && from.Column(fromColumn) != nil && to.Column(toColumn) != nil {
			t.Links = append(t.Links, Link{from, to, from.Column(fromColumn), to.Column(toColumn)})
		}
	})
}

// String returns the name that [DB.Table] takes.
func (t *Table) String() string {
	if t.Schema != "" {
		return t.Schema + "." + t.Name
	}
	return t.Name
}

// Column returns the column of a name, in any letter case, or nil.
func (t *Table) Column(name string) *Column {
	i := slices.IndexFunc(t.Columns, func(c *Column) bool { return c.Name == name })
	if i < 0 {
		i = slices.IndexFunc(t.Columns, func(c *Column) bool { return strings.EqualFold(c.Name, name) })
	}
	if i < 0 {
		return nil
	}
	return t.Columns[i]
}

func (t *Table) quote(name string) string {
	quote := `"`
	if t.Dialect == sqlstore.MySQL {
		quote = "`"
	}
	return quote + strings.ReplaceAll(name, quote, quote+quote) + quote
}

// SQL returns the table's name as SQL.
func (t *Table) SQL() string { return t.Sibling(t.Name) }

// Sibling returns, as SQL, the name of a table in the same schema.
func (t *Table) Sibling(name string) string {
	if t.Schema != "" {
		return t.quote(t.Schema) + "." + t.quote(name)
	}
	return t.quote(name)
}

// Literal returns text as SQL. The text must hold no backslash, which MySQL
// reads according to a setting.
func Literal(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
