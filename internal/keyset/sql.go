package keyset

import (
	"strconv"
	"strings"
)

// A Dialect is a family of databases.
type Dialect uint8

// The dialects.
const (
	SQLite Dialect = iota + 1
	PostgreSQL
	MySQL
)

// Quote returns name as a quoted identifier.
func (d Dialect) Quote(name string) string {
	q := `"`
	if d == MySQL {
		q = "`"
	}
	return q + strings.ReplaceAll(name, q, q+q) + q
}

// A Cond is a piece of SQL with values bound between its texts. It has one
// more text than values. A value never becomes part of the SQL.
type Cond struct {
	Texts  []string
	Values []any
}

// Text returns a Cond without values.
func Text(sql string) Cond { return Cond{Texts: []string{sql}} }

// Compare returns "expr op value".
func Compare(expr, op string, value any) Cond {
	return Cond{[]string{expr + " " + op + " ", ""}, []any{value}}
}

// And returns "a AND b".
func And(a, b Cond) Cond { return Cond{[]string{"", " AND ", ""}, []any{a, b}} }

// Wrap returns value between two texts.
func Wrap(before string, value any, after string) Cond {
	return Cond{[]string{before, after}, []any{value}}
}

// A Builder writes a statement and collects its arguments.
type Builder struct {
	Dialect Dialect

	// Opaque hides the values from PostgreSQL's planner, which may otherwise plan
	// each execution anew. They must be strings and int64s that are compared with
	// text and bigint.
	Opaque bool

	text strings.Builder
	args []any
}

// Write appends SQL text.
func (b *Builder) Write(texts ...string) {
	if b.text.Cap() == 0 {
		b.text.Grow(320)
	}
	for _, text := range texts {
		b.text.WriteString(text)
	}
}

// Bind appends a placeholder for value or, if that is a [Cond], the Cond.
func (b *Builder) Bind(value any) {
	if c, ok := value.(Cond); ok {
		b.Cond(c)
		return
	}
	b.args = append(b.args, value)
	n := strconv.Itoa(len(b.args))
	switch _, isText := value.(string); {
	case b.Dialect == MySQL:
		b.Write("?")
	case b.Dialect == SQLite:
		// Whenever a bare ? is bound anew, SQLite compiles the statement again if
		// that is its limit, or if it has statistics.
		b.Write("+?")
	case !b.Opaque:
		b.Write("$", n)
	case isText:
		b.Write("(SELECT $", n, "::text)")
	default:
		b.Write("(SELECT $", n, "::bigint)")
	}
}

// Cond appends c.
func (b *Builder) Cond(c Cond) {
	for i, value := range c.Values {
		b.Write(c.Texts[i])
		b.Bind(value)
	}
	b.Write(c.Texts[len(c.Values)])
}

// Statement returns what has been written.
func (b *Builder) Statement() (sql string, args []any) { return b.text.String(), b.args }
