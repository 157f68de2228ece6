// Package dialect holds all that differs between databases when a table is
// read. Each has one file, and shares no SQL with another.
package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// All holds the dialects in the order of the constants of package sqlstore.
var All = []Dialect{SQLite, PostgreSQL, MySQL}

// A Dialect is a family of databases.
type Dialect interface {
	Traits() *Traits
	// At returns the dialect of a server that answers Traits.Version so, or an
	// error if that is too old.
	At(version string) (Dialect, error)
	// Session returns the dialect under the character sets of in's connections.
	Session(ctx context.Context, in fetch.Querier) (Dialect, error)
	// Bounded returns a SELECT that the server stops at ctx's deadline.
	Bounded(ctx context.Context, statement string) string

	Catalog
	Values
	Times
	Sets
	Seeks
}

// Catalog reads and extends the description of a table.
type Catalog interface {
	// Columns returns none if there is no such table.
	Columns(ctx context.Context, in fetch.Querier, t Table) ([]Column, error)
	Indexes(ctx context.Context, in fetch.Querier, t Table) ([]Index, error)
	// Partitions returns the tables that hold t's rows, if t does not.
	Partitions(ctx context.Context, in fetch.Querier, t Table) ([]Table, error)
	// Labels returns the values that an enum can hold.
	Labels(ctx context.Context, in fetch.Querier, t Table, c *Column) ([]string, error)
	// Secured reports whether row-level security keeps an index from serving c.
	// anyRole says that lists may run under another role than in's.
	Secured(ctx context.Context, in fetch.Querier, t Table, c *Column, anyRole bool) (bool, error)
	// CountsRanges reports whether counting many ranges of t's indexes, each in a
	// subquery, is now faster than one GROUP BY. It needs Traits.Skips.
	CountsRanges(ctx context.Context, in fetch.Querier, t Table) (bool, error)

	// IndexPart returns c as it stands in CREATE INDEX; a tie is ordered bytewise.
	IndexPart(c *Column, isTie bool) string
	// KeyLimits returns how large an index of t may be.
	KeyLimits(ctx context.Context, in fetch.Querier, t Table) (KeyLimits, error)
	// Tie returns c as it orders the runs of an instant, and the clause that makes
	// it do so bytewise. It has no name if no index can order c that way.
	Tie(c *Column) (tie Column, collate string)
	// Shadow returns the statement that adds a column of such a c's bytes to t,
	// unless the table would be the worse for it.
	Shadow(t Table, c *Column, name string) string
}

// Values reads and compares the values of a column.
type Values interface {
	// Expression returns a host's expression as the database is to read it.
	Expression(sql string) string
	// Described returns an expression whose type a driver has named.
	Described(sql, typeName string) Column
	// AsText returns an expression as a column of text.
	AsText(sql string) string
	// Keyed reports whether values can be looked up in c as it is, and not only AsText.
	Keyed(c *Column) bool
	// Text returns c's value as text, which no driver converts to anything else.
	Text(c *Column) string
	// Selected returns the cheapest expression to read a key or a time by.
	Selected(c *Column) string
	// Member is Selected for a column that the host's own function reads.
	Member(c *Column) string
	// Capped is Text, but gives # and the size for a value of more than some bytes.
	Capped(c *Column, bytes int) string
	// Grouped returns an expression to read c by, under which only identical values are equal.
	Grouped(c *Column) string
	// Bytes is Grouped for a value that is only compared with others of its column.
	Bytes(c *Column) string
	// Length returns the number of characters of c's text.
	Length(c *Column) string
	// Size returns the number of bytes of c's text in UTF-8, or more.
	Size(c *Column) string
	// Unusual returns the condition that c's text does not end with a letter or a
	// digit of ASCII, or has other characters than those, "-", "." and "_".
	Unusual(c *Column) string
	// Searched returns c for Finds, and for the functions replace and lower. The latter
	// lowers the letters of ASCII, and perhaps others.
	Searched(c *Column) sqltext.Cond
	// Finds returns the condition that such a text holds the bytes of part.
	Finds(text sqltext.Cond, part any) sqltext.Cond
	// Marked returns what choose makes of the expression for mark followed by
	// c's text, in a form that drivers hand over as it is.
	Marked(c *Column, mark string, choose func(marked string) string) string

	// Compared returns c as the left side of a comparison that an index can serve.
	Compared(c *Column) string
	// Holds reports whether c can hold v, which is a string or a large uint64.
	Holds(c *Column, v any) bool
	// Spells reports whether the database's character set has all of text. It
	// may run a query with that as its argument.
	Spells(text string, run func(query string) error) (bool, error)
	// Cast returns v as the right side of that comparison.
	Cast(c *Column, v any) any
	// Opaque hides such a right side from the planner.
	Opaque(v any) any
	// Literal returns a constant for a text that has no backslash.
	Literal(c *Column, text string) string
	// Begins returns a condition that the values which begin with prefix meet, and few others.
	Begins(c *Column, prefix string) sqltext.Cond
	// Exactly returns what must be added to an equality so that no other value
	// than text meets it, if anything.
	Exactly(c *Column, text string) (sqltext.Cond, bool)
	// Serves reports whether an index under a collation serves Compared.
	Serves(c *Column, collation string) bool
	// Bytewise reports whether a collation orders c as its tie keys sort.
	Bytewise(c *Column, collation string) bool
}

// Times reads creation and finish times.
type Times interface {
	// Nanos returns the nanoseconds since 1970 of a time that the expression holds
	// in any usual spelling, or NULL; an index can hold that. If zoneless is set,
	// only spellings without an offset count. It is empty if there is no such thing.
	Nanos(sql string, zoneless bool) string
	// Seconds returns the seconds since 1970 of a column with SessionZone.
	Seconds(c *Column) string
	// Near returns a condition that an index of such a column serves, and that all
	// its values up to t meet, or all from t on.
	Near(c *Column, t time.Time, upTo bool) sqltext.Cond
	// Offset returns how many seconds the session's clock is ahead of UTC, now or
	// half a year on, and whether c's default reads that clock.
	Offset(ctx context.Context, in fetch.Querier, c *Column) (seconds int, byDefault bool, err error)
	// Bucket returns how many of edges, which ascend and are Cast, c is not below.
	Bucket(c *Column, edges []any) sqltext.Cond
}

// Sets reads the values in an array, in a JSON array, or under a key of a JSON
// object. The key holds no quote or backslash, and is empty for an array.
type Sets interface {
	// Elements returns what follows FROM for one row for each, and that row's text,
	// which is NULL for what is no scalar. A scalar counts as an array of one. It
	// reports false if a value that is not JSON would fail the statement.
	Elements(c *Column, key string) (from, text string, ok bool)
	// Collect returns the JSON array of a text over the rows that follow FROM.
	Collect(text, from string) string
	// Contains returns a condition that a special index of c may serve, and that
	// each row with one of some elements meets.
	Contains(c *Column, key string, values []string) (sqltext.Cond, bool)
	// SetIndex returns what follows the table in CREATE INDEX for such an index, if one is always possible.
	SetIndex(c *Column) string
}

// Seeks writes the parts of a page's statement in the form that the database
// answers with a seek.
type Seeks interface {
	// Placeholder returns that of argument n, from 1. opaque hides the value, a
	// string or an int64, from the planner.
	Placeholder(n int, value any, opaque bool) string
	// Hint follows a table's name and holds the planner to an index, if anything can.
	Hint(index string) string
	// Pin returns the condition that keys[i] equals value, in a list of that direction.
	Pin(keys []Key, i int, value any, ascending bool) sqltext.Cond
	// EndsInRange reports whether Pin gives the last of keys a range, after which
	// a bound on the time does not end a scan.
	EndsInRange(keys []Key) bool
	// Beyond returns the condition that a row lies beyond a position.
	Beyond(b Bound) sqltext.Cond
	// Limit returns what follows LIMIT.
	Limit(n int64, opaque bool) any
}

// A Key is a column of an index that comes before the time.
type Key struct {
	Column   string
	Reversed bool // its direction is not that of the time
}

// A Bound says that (Time, Tie) Op (AtTime, AtTie).
type Bound struct {
	Time, Tie, Op string
	AtTime, AtTie any
	TieCollation  string // such as ` COLLATE "C"`, or empty
	TimeAlone     bool   // the time needs a comparison of its own too, for partitions or an index that has no tie
}

// Traits are the facts about a dialect that need no function.
type Traits struct {
	Name    string
	Version string // the query for it, which every other database refuses

	Syntax     sqltext.Syntax
	NameQuote  string
	Schemas    bool // a table's name can be qualified
	FoldsNames bool // a column's name ignores case
	Untyped    bool // a column's type does not vouch for its values
	Arrays     bool // a slice can be one argument

	Online string // in CREATE and DROP INDEX, it keeps them from blocking writes

	Merge      Merge
	Ballast    string    // ends an ORDER BY that must come from an index, where no Hint can say so
	Sifted     [2]string // surround a statement whose next row may be far off
	Skips      bool      // a recursive query seeks from one value of a key to the next
	EnumRanges bool      // a range of an enum can be sought
	Guesses    bool      // its planner knows too little to choose the index for a count
	Streams    bool      // GROUP BY is many times faster in the order of an index than in any other
	NullsLast  bool      // in ascending order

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

// A Merge is the way to one order from the rows of several seeks.
type Merge uint8

// The ways to merge.
const (
	MergePlain   Merge = iota + 1 // one ORDER BY over bare branches goes row by row
	MergeLimited                  // each branch has its own order and limit
	MergeSteered                  // as MergeLimited, but row by row if ordered by time and tie alone
)

// Quote returns name as a quoted identifier.
func (t *Traits) Quote(name string) string {
	return t.NameQuote + strings.ReplaceAll(name, t.NameQuote, t.NameQuote+t.NameQuote) + t.NameQuote
}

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
