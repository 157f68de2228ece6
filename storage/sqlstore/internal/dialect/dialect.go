// Package dialect holds all that differs between databases when a table is
// read. Each has one file, and shares no SQL with another.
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
	// At returns the dialect of a server that answers Traits.Version so, or an
	// error if that is too old.
	At(version string) (Dialect, error)
	// Bounded returns a SELECT that the server stops at ctx's deadline. inUTC
	// says that it reads a column with SessionZone.
	Bounded(ctx context.Context, statement string, inUTC bool) string

	Catalog
	Values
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

	// IndexPart returns c as it stands in CREATE INDEX; a tie is ordered bytewise.
	IndexPart(c *Column, isTie bool) string
	// Shadow returns a column of c's bytes and the statement that adds it to t,
	// or nil if an index can order c itself bytewise.
	Shadow(t Table, c *Column, name string) (*Column, string)
}

// Values reads and compares the values of a column.
type Values interface {
	// Expression returns a host's expression as the database is to read it.
	Expression(sql string) string
	// AsText returns an expression as a column of text.
	AsText(sql string) string
	// Text returns c's value as text, which no driver converts to anything else.
	Text(c *Column) string
	// Selected returns the cheapest expression to read a key or a time by.
	Selected(c *Column) string
	// Member is Selected for a column that the host's own function reads.
	Member(c *Column) string
	// Marked returns what choose makes of the expression for mark followed by
	// c's text, in a form that drivers hand over as it is.
	Marked(c *Column, mark string, choose func(marked string) string) string

	// Compared returns c as the left side of a comparison that an index can serve.
	Compared(c *Column) string
	// Holds reports whether c can hold v, which is a string or a large uint64.
	Holds(c *Column, v any) bool
	// Typed returns v, which may be a Cond, as the right side of that comparison.
	Typed(c *Column, v any) any
	// Literal is Typed for a constant in SQL that c is known to take.
	Literal(c *Column, literal string) string
	// Exactly returns what must be added to an equality so that no other value
	// than text meets it, if anything.
	Exactly(c *Column, text string) (sqltext.Cond, bool)
	// Serves reports whether an index under a collation serves Compared.
	Serves(c *Column, collation string) bool
	// Bytewise reports whether a collation orders c as its tie keys sort.
	Bytewise(c *Column, collation string) bool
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
	Partitioned   bool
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
	MaxKey int64  // the most bytes of an index's columns, or 0

	Merge      Merge
	Ballast    string    // ends an ORDER BY that must come from an index, where no Hint can say so
	Sifted     [2]string // surround a statement whose next row may be far off
	Skips      bool      // a recursive query seeks from one value of a key to the next
	EnumRanges bool      // a range of an enum can be sought

	Prepare   bool          // prepared statements are worth keeping
	OneWriter bool          // a writer locks the whole database
	Locked    []string      // words of the errors for a lock that is worth waiting for
	Conflicts []string      // the SQLSTATEs after which a transaction can be run again
	Snapshot  sql.TxOptions // give a read-only transaction one snapshot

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
