package runs

import (
	"context"
	"database/sql"
	"encoding/json"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// sqlOf joins parts. A string is SQL, and anything else a value to bind, or a Cond.
func sqlOf(parts ...any) sqltext.Cond {
	c := sqltext.Cond{Texts: make([]string, 1, len(parts)), Values: make([]any, 0, len(parts))}
	for _, part := range parts {
		switch part := part.(type) {
		case string:
			c.Texts[len(c.Texts)-1] += part
		case text:
			c.Texts, c.Values = append(c.Texts, ""), append(c.Values, string(part))
		default:
			c.Texts, c.Values = append(c.Texts, ""), append(c.Values, part)
		}
	}
	return c
}

// A text is a string that [sqlOf] binds as a value.
type text string

// statement returns the one that parts make. Its plan serves all values.
func (t *Tables) statement(parts ...any) *keyset.Builder {
	b := &keyset.Builder{Dialect: t.DB.Dialect, Opaque: true}
	if len(parts) > 0 {
		b.Cond(sqlOf(parts...))
	}
	return b
}

// each runs a query, and calls row after it has scanned each into dest. in may be nil.
func (t *Tables) each(ctx context.Context, in conn.Session, b *keyset.Builder, dest []any, row func()) error {
	query, args := b.Statement()
	return t.DB.Query(ctx, in, query, args, func(rows *sql.Rows) (bool, error) {
		err := rows.Scan(dest...)
		if err == nil {
			row()
		}
		return true, err
	})
}

// one runs a query that has at most one row, and reports whether it had one.
func (t *Tables) one(ctx context.Context, in conn.Session, b *keyset.Builder, dest ...any) (found bool, err error) {
	err = t.each(ctx, in, b, dest, func() { found = true })
	return found, err
}

// exec returns how many rows a statement changed.
func (t *Tables) exec(ctx context.Context, in conn.Session, b *keyset.Builder) (int, error) {
	query, args := b.Statement()
	return bulk.Affected(t.DB.Exec(ctx, in, query, args...))
}

// steady prepares a transaction for statements that no planner could be trusted with.
func (t *Tables) steady(ctx context.Context, in conn.Session) (err error) {
	if t.Flavor.steady != "" {
		_, err = in.ExecContext(ctx, t.Flavor.steady)
	}
	return err
}

// list returns a table for FROM that has a row for each of some tuples. They hold
// numbers and texts in ASCII. [Tables.field] reads them.
func (t *Tables) list(tuples [][]any) sqltext.Cond {
	if tuples == nil {
		tuples = [][]any{}
	}
	list, _ := json.Marshal(tuples) // it takes any number or text
	return sqltext.Wrap(t.Flavor.elements[0], string(list), t.Flavor.elements[1])
}

// field returns the i'th value of a tuple of [Tables.list], as a type of SQL.
func (t *Tables) field(i byte, as string) string {
	return "CAST(" + strings.Replace(t.Flavor.field, "#", string('0'+i), 1) + " AS " + as + ")"
}

// lookUp joins a table, for each row before it, on a condition that an index serves.
func (t *Tables) lookUp(table string, on ...any) sqltext.Cond {
	join := &t.Flavor.join
	return sqlOf(join[0], table, join[1], sqlOf(on...), join[2])
}
