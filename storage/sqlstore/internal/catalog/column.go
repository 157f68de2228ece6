package catalog

import (
	"strconv"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A Column is a column of a table, or an expression that stands for one. Its
// methods are explained at [dialect.Values].
type Column struct {
	dialect.Column
	Dialect dialect.Dialect

	// An expression has its SQL in the form of [Table.Normal] and, if an index is
	// known to take it, as it stands in CREATE INDEX.
	Normal, Indexed string
}

// Text returns the expression for c's value as text.
func (c *Column) Text() string { return c.Dialect.Text(&c.Column) }

// Selected returns the cheapest expression to read c by.
func (c *Column) Selected() string { return c.Dialect.Selected(&c.Column) }

// Compared returns c as the left side of a comparison that an index can serve.
func (c *Column) Compared() string { return c.Dialect.Compared(&c.Column) }

// Cast gives v the type of c.
func (c *Column) Cast(v any) any { return c.Dialect.Cast(&c.Column, v) }

// Typed is Cast for a statement that is held to an index, whatever v is.
func (c *Column) Typed(v any) any { return c.Dialect.Opaque(c.Cast(v)) }

// Grouped returns the expression to group by c's values, byte for byte.
func (c *Column) Grouped() string { return c.Dialect.Grouped(&c.Column) }

// As returns c under another name, as when a subquery has selected it.
func (c *Column) As(sql string) *Column {
	renamed := *c
	renamed.SQL = sql
	return &renamed
}

// Same reports whether two columns are one.
func (c *Column) Same(other *Column) bool { return c.SQL == other.SQL }

// Present returns the condition that c has a value.
func (c *Column) Present() sqltext.Cond { return sqltext.Text(c.SQL + " IS NOT NULL") }

// Exact returns what must be added to an equality with text so that it holds
// byte for byte under any collation, if anything.
func (c *Column) Exact(text string) (sqltext.Cond, bool) {
	if c.Kind == dialect.Integer || c.Kind == dialect.UUID || c.Kind == dialect.Bytes {
		return sqltext.Cond{}, false
	}
	return c.Dialect.Exactly(&c.Column, text)
}

// Is reports whether part of an index is c as lists compare it.
func (c *Column) Is(part dialect.IndexColumn) bool {
	if c.Name == "" {
		return c.Normal != "" && part.Expression == c.Normal && c.Dialect.Serves(&c.Column, part.Collation)
	}
	return part.Name == c.Name && c.Dialect.Serves(&c.Column, part.Collation)
}

// Value is Parse for the right side of a comparison, as Typed.
func (c *Column) Value(text string) (any, bool) {
	v, ok := c.Parse(text)
	return c.Typed(v), ok
}

// Parse returns the argument for a value in the form of text, or false if c
// cannot hold exactly that. A database would fail on it, or take '07' for 7.
func (c *Column) Parse(text string) (any, bool) {
	switch c.Kind {
	case dialect.Integer:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
			return n, true
		}
		n, err := strconv.ParseUint(text, 10, 64)
		return n, err == nil && strconv.FormatUint(n, 10) == text && c.Dialect.Holds(&c.Column, n)
	case dialect.Bytes:
		return []byte(text), true
	case dialect.UUID:
		return text, isUUID(text)
	}
	return text, c.Dialect.Holds(&c.Column, text)
}

func isUUID(s string) bool {
	const pattern = "00000000-0000-0000-0000-000000000000"
	for i := range min(len(s), len(pattern)) {
		if isHex := '0' <= s[i] && s[i] <= '9' || 'a' <= s[i] && s[i] <= 'f'; pattern[i] == '0' && !isHex || pattern[i] == '-' && s[i] != '-' {
			return false
		}
	}
	return len(s) == len(pattern)
}
