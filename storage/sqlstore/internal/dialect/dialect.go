// Package dialect holds what differs between databases in the SQL that reads a
// table. Each database has one file. It knows nothing of a table's indexes, which
// are package catalog's business.
//
// A database needs a [Dialect] and its [Traits]. Its [Extras] may stay empty.
package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// All holds the dialects in the order of the constants of package sqlstore.
var All = []Dialect{SQLite, PostgreSQL, MySQL}

// A Dialect is a family of databases.
type Dialect interface {
	Traits() *Traits
	Extras() *Extras

	// At returns the dialect of a server that answers Traits.Version so, or an
	// error if that is too old.
	At(version string) (Dialect, error)
	// Session returns the dialect under the character sets of in's connections.
	Session(ctx context.Context, in fetch.Querier) (Dialect, error)

	// Placeholder returns that of argument n, which counts from 1.
	Placeholder(n int) string
	// Describe returns the column for an expression, given the driver's name for its
	// type, which may be empty. The caller sets Column.Dialect.
	Describe(sql, typeName string) Column

	// Read returns the expression that selects c's value so that no driver converts
	// it to something else. A time comes as a [time.Time], or as text like
	// 2026-01-02 15:04:05.000000.
	Read(c *Column) string
	// Bytes returns c's value as text in UTF-8, in a form that is read as it is, and
	// that is equal to another only if their bytes are.
	Bytes(c *Column) string
	// Size returns the number of bytes of c's text.
	Size(c *Column) string

	// Holds reports whether a statement can compare c with a text. The database
	// refuses any other, and no row has it.
	Holds(c *Column, text string) bool
	// Arg returns a value, or a [sqltext.Cond] around it, as the right side of a
	// comparison with c. A column of kind Bytes stands for the result of Bytes, too.
	Arg(c *Column, value any) any
	// Literal is Arg for a constant of the mapping, which has no backslash.
	Literal(c *Column, text string) string
	// Begins returns a condition that all values which begin with prefix meet, and few others.
	// c.Present() is right, but no index serves it.
	Begins(c *Column, prefix string) sqltext.Cond

	// Elements returns what follows FROM for one row for each value in an array, in a
	// JSON array or, if key is not empty, under that key of a JSON object. It also returns
	// that row's text, which is NULL for what is no scalar. A scalar counts as an array
	// of one, and what is not JSON as none. The key has no quote or backslash. If it
	// reports false, Go finds the values.
	Elements(c *Column, key string) (from, text string, ok bool)
	// Entries is Elements for all the keys of a JSON object, and also returns that row's key. If it
	// reports false, a mapping cannot take all the keys of c as labels.
	Entries(c *Column) (from, key, text string, ok bool)
}

// Traits are the facts about a dialect that need no function. Each text is required, unless it
// says otherwise.
type Traits struct {
	Name    string
	Version string // the query for it; if other databases refuse that, an error can say which one answered

	Syntax     sqltext.Syntax
	NameQuote  string
	Schemas    bool // a table's name can be qualified
	FoldsNames bool // a column's name ignores case
	Untyped    bool // a column's type does not vouch for its values
	Arrays     bool // a slice can be one argument

	// Bytewise is the COLLATE clause that orders text by its bytes, if an index can
	// have that. Compare follows every column that is compared, and is mostly empty.
	Bytewise, Compare string

	// These are SQL with %s for each operand.
	Text     string // a value as text
	Length   string // the number of characters of a text
	Lower    string // a text with the letters of ASCII, and perhaps others, in lower case
	Concat   string // two results of Dialect.Bytes as one
	Contains string // whether the first text holds the bytes of the second
	Matches  string // whether a text is all of a pattern of characters and classes, such as [0-9]:[0-5]
	Collect  string // the JSON array of a text, over the rows that follow FROM

	// These are for package conn, and may stay zero.
	Prepare   bool          // prepared statements are worth keeping
	OneWriter bool          // a writer locks the whole database
	Locked    []string      // words of the errors for a lock that is worth waiting for
	Conflicts []string      // the SQLSTATEs after which a transaction can be run again
	Snapshot  sql.TxOptions // give a transaction that only reads one snapshot

	// Fileless, if set, asks whether the database ends with its connections.
	Fileless string
	// Bound, if set, asks with one argument whether the driver ties arguments to
	// their statement even if a pooler changes the server between round trips.
	Bound string
}

// Quote returns name as a quoted identifier.
func (t *Traits) Quote(name string) string {
	return t.NameQuote + strings.ReplaceAll(name, t.NameQuote, t.NameQuote+t.NameQuote) + t.NameQuote
}

// A Table is the name of one, as the catalogue spells it.
type Table struct{ Schema, Name string }

// Qualify returns a table's name for SQL.
func (t *Traits) Qualify(table Table) string {
	if table.Schema == "" {
		return t.Quote(table.Name)
	}
	return t.Quote(table.Schema) + "." + t.Quote(table.Name)
}

// Require returns an error if a product's version is below least.
func Require(product, version, least string) error {
	if slices.Compare(numbers(version), numbers(least)) < 0 {
		return fmt.Errorf("the database is %s %s, and the oldest that works is %s", product, version, least)
	}
	return nil
}

func numbers(version string) []int {
	n := make([]int, 3)
	_, _ = fmt.Sscanf(version, "%d.%d.%d", &n[0], &n[1], &n[2]) // what is missing counts as 0
	return n
}
