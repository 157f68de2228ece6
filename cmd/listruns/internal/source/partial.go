package source

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"

	"github.com/listruns/listruns/cmd/listruns/internal/condition"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A PartialIndex holds only the rows that meet its predicate.
type PartialIndex struct{ Name, Predicate string }

// PartialIndexes returns those of t, by name.
func (t *Table) PartialIndexes(ctx context.Context) (indexes []PartialIndex, err error) {
	if t.db.dialect.partial == "" {
		return nil, nil
	}
	var name, definition string
	err = t.db.query(ctx, t.db.dialect.partial, []any{t.Schema, t.Name}, []any{&name, &definition}, func() {
		indexes = append(indexes, PartialIndex{name, condition.OfIndex(definition)})
	})
	if err != nil {
		return nil, fmt.Errorf("read the indexes of table %s: %w", t, err)
	}
	return indexes, nil
}

// A Domain is what the catalogue says of the values of a column.
type Domain struct {
	// Exact says that the column holds text, integers or the labels of an enum, and
	// that two of its values are equal only if they are spelled the same.
	Exact bool

	Checks []string // conditions that are false for no row
}

var (
	exactOnSQLite   = regexp.MustCompile(`int|char|text|clob`)
	exactOnPostgres = regexp.MustCompile(`^(text|varchar|enum|int[248])$`)
)

// Domain returns that of a column on SQLite or PostgreSQL.
func (t *Table) Domain(ctx context.Context, c *Column) (d Domain, err error) {
	if t.Dialect == sqlstore.SQLite {
		exact := c.Kind&(Text|Integer) != 0 && exactOnSQLite.MatchString(c.Type) && !condition.HasCollation(c.definition)
		return Domain{Exact: exact, Checks: condition.Checks(c.definition)}, nil
	}
	var deterministic bool
	var check sql.NullString
	err = t.db.query(ctx, postgresDomain, []any{t.Schema, t.Name, c.Name}, []any{&deterministic, &check}, func() {
		d.Exact = deterministic && exactOnPostgres.MatchString(c.Type)
		if check.Valid {
			d.Checks = append(d.Checks, check.String)
		}
	})
	if err != nil {
		return Domain{}, fmt.Errorf("read the constraints of table %s: %w", t, err)
	}
	return d, nil
}

// Evaluate asks the database what a condition gives for a row in which a column with an
// exact [Domain] has some value. It is an error if the condition reads another column.
func (t *Table) Evaluate(ctx context.Context, condition string, c *Column, value sql.NullString) (result sql.NullBool, err error) {
	typed := "CAST(? AS TEXT)"
	switch {
	case t.Dialect == sqlstore.PostgreSQL:
		typed = fmt.Sprintf("coalesce((SELECT %s FROM %s WHERE false), $1)", c.SQL, t.SQL())
	case c.Kind == Integer:
		typed = "CAST(? AS INTEGER)"
	}
	query := fmt.Sprintf("SELECT (%s) AND true FROM (SELECT %s AS %s) AS %s", condition, typed, c.SQL, t.quote(t.Name))
	err = t.db.query(ctx, query, []any{value}, []any{&result}, func() {})
	return result, err
}
