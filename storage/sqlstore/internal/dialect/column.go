package dialect

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A Kind is what a column's type means to a list.
type Kind uint8

// The kinds.
const (
	Other Kind = iota
	Text
	Bytes
	Integer
	UUID
	Enum
	Timestamp
	Float
	Decimal
)

// A Column is a column as the database describes it, or an expression that
// stands for one.
type Column struct {
	Dialect  Dialect
	Name     string // empty for an expression
	SQL      string // how a statement refers to it
	Kind     Kind
	Type     string // its family, in lower case, such as varchar or enum
	Nullable bool

	Collation string // under which it is compared, if that is known
	Exact     bool   // two of its texts are equal only if their bytes are
	Bytewise  bool   // it sorts as a list's tie keys do, with no COLLATE

	// The rest is for some databases or types.

	Cast        string   // the name to cast to
	NeedsCast   bool     // even to be compared, as a domain over an enum does
	Charset     string   // of MySQL
	Encoding    string   // it is read and compared as the bytes of its text in this encoding
	MaxSize     int64    // in bytes, or 0 if that is not known
	Labels      []string // the values of an enum
	Default     string   // its expression
	Decimals    int      // of a timestamp's seconds
	OnUpdate    bool     // each update of the row sets it
	IgnoresCase bool     // or accents, when it is compared
	Loose       bool     // it holds whatever is put in
	SessionZone bool     // a timestamp that is shown in the session's zone
	Zoned       bool     // a timestamp whose literal needs an offset
	RowID       bool     // it is SQLite's INTEGER PRIMARY KEY
	Unsigned    bool     // it can be compared with a uint64
}

// TextOf returns the column for an expression's value as text.
func TextOf(d Dialect, sql string) *Column {
	return &Column{Dialect: d, SQL: fmt.Sprintf(d.Traits().Text, sql), Kind: Text, Type: "text", Nullable: true}
}

// As returns c under another name, as when a subquery has selected it.
func (c *Column) As(sql string) *Column {
	renamed := *c
	renamed.SQL = sql
	return &renamed
}

// Same reports whether two columns are one.
func (c *Column) Same(other *Column) bool { return c.SQL == other.SQL }

// IsKey reports whether c is of a kind that holds ids and names.
func (c *Column) IsKey() bool {
	return slices.Contains([]Kind{Text, Bytes, Integer, UUID, Enum}, c.Kind)
}

// Read is [Dialect.Read].
func (c *Column) Read() string { return c.Dialect.Read(c) }

// Bytes is [Dialect.Bytes].
func (c *Column) Bytes() string { return c.Dialect.Bytes(c) }

// Size is [Dialect.Size].
func (c *Column) Size() string { return c.Dialect.Size(c) }

// Arg is [Dialect.Arg].
func (c *Column) Arg(value any) any { return c.Dialect.Arg(c, value) }

// Text returns c's value as text, for the functions of [Traits].
func (c *Column) Text() string { return fmt.Sprintf(c.Dialect.Traits().Text, c.SQL) }

// Compared returns c as the left side of a comparison that an index can serve.
func (c *Column) Compared() string { return c.SQL + c.Dialect.Traits().Compare }

// Present returns the condition that c is not NULL.
func (c *Column) Present() sqltext.Cond { return sqltext.Text(c.SQL + " IS NOT NULL") }

// SameBytes returns the condition that c's text is this one, under any collation.
func (c *Column) SameBytes(text string) sqltext.Cond {
	return sqltext.Compare(c.Bytes(), "=", c.Dialect.Arg(&Column{Kind: Bytes}, text))
}

// Parse returns the value for Arg that a text spells, or false if c cannot hold
// exactly that. A database would fail on it, or take '07' for 7.
func (c *Column) Parse(text string) (any, bool) {
	switch c.Kind {
	case Integer:
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			return n, strconv.FormatInt(n, 10) == text
		}
		n, err := strconv.ParseUint(text, 10, 64)
		return n, err == nil && strconv.FormatUint(n, 10) == text && c.Unsigned
	case UUID:
		return text, isUUID(text)
	case Bytes:
		return text, true
	}
	return text, c.Dialect.Holds(c, text)
}

func isUUID(s string) bool {
	const pattern = "00000000-0000-0000-0000-000000000000"
	if len(s) != len(pattern) {
		return false
	}
	for i := range len(s) {
		isHex := '0' <= s[i] && s[i] <= '9' || 'a' <= s[i] && s[i] <= 'f'
		if pattern[i] == '0' && !isHex || pattern[i] == '-' && s[i] != '-' {
			return false
		}
	}
	return true
}

// Find returns the column of that name, as one of a table that statements know as source, or nil.
func Find(columns []Column, source, name string) *Column {
	for _, c := range columns {
		traits := c.Dialect.Traits()
		if c.Name == name || traits.FoldsNames && strings.EqualFold(c.Name, name) {
			sql := traits.Quote(source) + "." + traits.Quote(c.Name)
			if c.NeedsCast {
				sql = "CAST(" + sql + " AS " + c.Cast + ")"
			}
			return c.As(sql)
		}
	}
	return nil
}
