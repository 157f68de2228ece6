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

	// Opaque hides the values from the planner, so that one plan serves them all.
	// Otherwise PostgreSQL may plan each execution anew, and so does SQLite once
	// it has statistics. The values must be strings and int64s that are compared
	// with text and bigint.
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
	if b.Dialect != PostgreSQL {
		if b.Opaque {
			b.Write("+")
		}
		b.Write("?")
		return
	}
	n := strconv.Itoa(len(b.args))
	if _, isText := value.(string); !b.Opaque {
		b.Write("$", n)
	} else if isText {
		b.Write("(SELECT $", n, "::text)")
	} else {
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
