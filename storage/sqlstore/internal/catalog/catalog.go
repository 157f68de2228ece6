// Package catalog reads what a database says of a table, and finds the index
// for a list or the statements that create it. A query's plan would not do: it
// may show an index search that reads the whole tenant.
package catalog

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

// readers holds, by the name of its dialect, the function that reads a database's
// catalogue. It gets a table with its name and dialect. It sets the columns, of which
// a table that does not exist has none; the indexes; and whatever else applies.
var readers = map[string]func(ctx context.Context, in fetch.Querier, t *Table) error{
	dialect.SQLite.Traits().Name:     readSQLite,
	dialect.PostgreSQL.Traits().Name: readPostgres,
	dialect.MySQL.Traits().Name:      readMySQL,
}

// A Table is one as it was read.
type Table struct {
	Schema, Name string
	Dialect      dialect.Dialect // at the server's present version
	Version      string
	Columns      []dialect.Column
	Indexes      []Index

	// View, if the caller sets it, is read in place of the table.
	View string

	// The rest is for some databases.

	Partitions  []*Table // those that hold its rows, each with its indexes
	Limits      KeyLimits
	Online      string // in CREATE and DROP INDEX, it keeps them from blocking writes
	RowSecurity RowSecurity
	RowID       string // the name of SQLite's own key of a row, if the table has that

	// Inverted holds, by a column's name, what follows the table in CREATE INDEX for
	// an index of the elements in that column.
	Inverted map[string]string

	// Offset is how many seconds the session's clock is ahead of UTC, now or half a
	// year on. LocalDefault holds the columns whose default reads that clock.
	Offset       int
	LocalDefault []string
}

// An Index is an index as the database describes it.
type Index struct {
	Name      string
	Usable    bool // valid, and open to the planner
	Unique    bool
	Predicate string // empty unless the index is partial
	Columns   []IndexColumn
}

// An IndexColumn is a key column of an [Index].
type IndexColumn struct {
	Name       string // empty for an expression, or one that is not in its type's plain order
	Collation  string // empty if it is always the column's; else it is compared with dialect.Column.Collation
	Descending bool
	Expression string // if Name is empty; [Read] gives it the form of [Table.Normal]
}

// KeyLimits are the most bytes of an index's columns, together and each, or 0.
type KeyLimits struct {
	All, Each int64
	Raise     string // the statement that raises them, if any does
}

// RowSecurity says to whom a table's row-level security applies.
type RowSecurity uint8

// The kinds of RowSecurity. The zero value is a table without it.
const (
	OtherRoles RowSecurity = iota + 1
	ThisRole
)

// Read returns the table of that name.
func Read(ctx context.Context, in fetch.Querier, d dialect.Dialect, name dialect.Table) (*Table, error) {
	version, err := fetch.Texts(ctx, in, d.Traits().Version)
	if err != nil {
		return nil, err
	}
	t := &Table{Schema: name.Schema, Name: name.Name, Version: strings.Join(version, "")}
	if d, err = d.At(t.Version); err != nil {
		return nil, err
	}
	if t.Dialect, err = d.Session(ctx, in); err != nil {
		return nil, err
	}
	if err := readers[d.Traits().Name](ctx, in, t); err != nil {
		return nil, err
	}
	if len(t.Columns) == 0 {
		return nil, fmt.Errorf("the database has no table %s; spell it as the catalogue does, with any schema in Table.Schema", t.Qualify(t.Name))
	}
	for i := range t.Columns {
		t.Columns[i].Dialect = t.Dialect
	}
	for _, x := range t.Indexes {
		for i, part := range x.Columns {
			if part.Expression != "" {
				x.Columns[i].Expression = t.Normal(part.Expression)
			}
		}
	}
	return t, nil
}

// Normal returns the spelling of an expression that t.Indexes have.
func (t *Table) Normal(expression string) string {
	return t.Dialect.Traits().Syntax.Normal(t.Source(), expression)
}

// Quote returns name as a quoted identifier.
func (t *Table) Quote(name string) string { return t.Dialect.Traits().Quote(name) }

// Qualify returns a name in t's schema, for SQL.
func (t *Table) Qualify(name string) string {
	return t.Dialect.Traits().Qualify(dialect.Table{Schema: t.Schema, Name: name})
}

// Source returns the name that statements know t by.
func (t *Table) Source() string { return cmp.Or(t.View, t.Name) }

// From returns t for FROM, with a hint for an index where that is possible.
func (t *Table) From(index string) string {
	hint := t.Dialect.Extras().Hint
	if index == "" || hint == "" || t.View != "" {
		return t.Qualify(t.Source())
	}
	return t.Qualify(t.Name) + fmt.Sprintf(hint, t.Quote(index))
}

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *dialect.Column {
	return dialect.Find(t.Columns, t.Source(), name)
}

// readIndexes runs a query with one row for each key column of each index, in
// order: the fields of Index, then those of IndexColumn.
func readIndexes(ctx context.Context, in fetch.Querier, query string, args ...any) (indexes []Index, err error) {
	parts, err := fetch.All(ctx, in, func(rows *sql.Rows, x *Index) error {
		var c IndexColumn
		err := rows.Scan(&x.Name, &x.Usable, &x.Unique, &x.Predicate, &c.Name, &c.Collation, &c.Descending, &c.Expression)
		if c.Name != "" {
			c.Expression = ""
		}
		x.Columns = []IndexColumn{c}
		return err
	}, query, args...)
	for _, x := range parts {
		if last := len(indexes) - 1; last >= 0 && indexes[last].Name == x.Name {
			indexes[last].Columns = append(indexes[last].Columns, x.Columns...)
		} else {
			indexes = append(indexes, x)
		}
	}
	return indexes, err
}

// readOffset runs a query for two offsets from UTC, and returns the first that is not 0.
func readOffset(ctx context.Context, in fetch.Querier, query string) (int, error) {
	var now, later int
	_, err := fetch.All(ctx, in, func(rows *sql.Rows, _ *struct{}) error { return rows.Scan(&now, &later) }, query)
	return cmp.Or(now, later), err
}
