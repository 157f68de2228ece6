package catalog

import (
	"strconv"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// A Column is a column of a table, or an expression that stands for one. Its
// methods are explained at [dialect.Values].
type Column struct {
	dialect.Column
	Dialect dialect.Dialect
}

// Text returns the expression for c's value as text.
func (c *Column) Text() string { return c.Dialect.Text(&c.Column) }

// Selected returns the cheapest expression to read c by.
func (c *Column) Selected() string { return c.Dialect.Selected(&c.Column) }

// Compared returns c as the left side of a comparison that an index can serve.
func (c *Column) Compared() string { return c.Dialect.Compared(&c.Column) }

// Typed gives v the type of c.
func (c *Column) Typed(v any) any { return c.Dialect.Typed(&c.Column, v) }

// Is reports whether part of an index is c as lists compare it.
func (c *Column) Is(part dialect.IndexColumn) bool {
	return part.Name == c.Name && c.Dialect.Serves(&c.Column, part.Collation)
}

// Value returns the right side of a comparison with a value in the form of
// text, or false if c cannot hold exactly that. A database would fail on it, or
// take '07' for 7.
func (c *Column) Value(text string) (any, bool) {
	switch c.Kind {
	case dialect.Integer:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil && strconv.FormatInt(n, 10) == text {
			return c.Typed(n), true
		}
		n, err := strconv.ParseUint(text, 10, 64)
		return c.Typed(n), err == nil && strconv.FormatUint(n, 10) == text && c.Dialect.Holds(&c.Column, n)
	case dialect.Bytes:
		return c.Typed([]byte(text)), true
	case dialect.UUID:
		return c.Typed(text), isUUID(text)
	}
	return c.Typed(text), c.Dialect.Holds(&c.Column, text)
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
