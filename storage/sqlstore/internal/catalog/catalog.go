// Package catalog reads what a database says of a table, and finds the index
// for a list or the statements that create it. A query's plan would not do: it
// may show an index search that reads the whole tenant.
package catalog

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A Table is one as it was read.
type Table struct {
	dialect.Table
	Dialect    dialect.Dialect // at the server's present version
	Columns    []dialect.Column
	Indexes    []dialect.Index
	Partitions []dialect.Table
	Limits     dialect.KeyLimits

	// View, if set, is read in place of the table.
	View string
}

// Read returns the table of that name.
func Read(ctx context.Context, in fetch.Querier, d dialect.Dialect, name dialect.Table) (*Table, error) {
	t := &Table{Table: name}
	version, err := fetch.Texts(ctx, in, d.Traits().Version)
	if err == nil {
		t.Dialect, err = d.At(strings.Join(version, ""))
	}
	if err == nil {
		t.Dialect, err = t.Dialect.Session(ctx, in)
	}
	if err == nil {
		t.Columns, err = t.Dialect.Columns(ctx, in, name)
	}
	if err == nil && len(t.Columns) == 0 {
		err = fmt.Errorf("the database has no table %s; spell it as the catalogue does, with any schema in Table.Schema", t.Qualify(t.Name))
	}
	if err == nil {
		t.Indexes, err = t.Dialect.Indexes(ctx, in, name)
	}
	if err == nil {
		t.Partitions, err = t.Dialect.Partitions(ctx, in, name)
	}
	if err == nil {
		t.Limits, err = t.Dialect.KeyLimits(ctx, in, name)
	}
	for _, x := range t.Indexes {
		for i, part := range x.Columns {
			if part.Expression != "" {
				x.Columns[i].Expression = t.Normal(part.Expression)
			}
		}
	}
	return t, err
}

// Normal returns the spelling of an expression that t.Indexes have.
func (t *Table) Normal(expression string) string {
	return t.Dialect.Traits().Syntax.Normal(t.Source(), expression)
}

// Terms splits a condition about t.
func (t *Table) Terms(condition string) []sqltext.Term {
	return t.Dialect.Traits().Syntax.Terms(t.Source(), condition)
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
	if index == "" || t.View != "" {
		return t.Qualify(t.Source())
	}
	return t.Qualify(t.Name) + t.Dialect.Hint(index)
}

// Column returns the column of that name, or nil.
func (t *Table) Column(name string) *Column {
	for _, c := range t.Columns {
		if c.Name == name || t.Dialect.Traits().FoldsNames && strings.EqualFold(c.Name, name) {
			c.SQL = t.Quote(t.Source()) + "." + t.Quote(c.Name)
			return &Column{Column: c, Dialect: t.Dialect}
		}
	}
	return nil
}

// Qualified returns a term of an index's predicate with t's name before each of
// its columns, which a table that is joined may have too.
func (t *Table) Qualified(term sqltext.Term) string {
	return term.Rename(func(name string) string {
		if c := t.Column(name); c != nil {
			return c.SQL
		}
		return ""
	})
}
