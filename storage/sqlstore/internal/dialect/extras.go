package dialect

import (
	"context"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// Extras are what only some databases have or need. With the zero value, statements
// are standard SQL and the database plans them alone.
type Extras struct {
	// What its planner can do.

	RowValues      bool // it seeks on (a, b) < (x, y)
	MergesUnions   bool // it merges the branches of an ordered UNION ALL row by row, with no LIMIT in each
	LimitsBranches bool // a branch of a union may have its own LIMIT, in parentheses
	SortsTies      bool // given an index for the first terms of an ORDER BY, it sorts only the rows that are equal in those
	Recursive      bool // a recursive query seeks from one value of a key to the next
	CountsRanges   bool // counting many ranges of an index is much faster than one GROUP BY

	// How to hold its planner to an index.

	Hint      string    // follows a table's name, with %s for that of an index
	Steering  *Steering // for a database that takes no hints
	Selective string    // around a condition, as %s, it says that few rows meet that

	// Faster SQL than the standard.

	// Bucket returns how many of edges, which ascend and come from Arg, c is not below.
	Bucket func(c *Column, edges []any) sqltext.Cond
	// Once returns what an expression makes of a value, which is worked out only once.
	Once func(value string, expression func(value string) string) string
	// Overlaps returns a condition that an inverted index serves, and that each row meets
	// whose Dialect.Elements include one of values. It reports false if there is none.
	Overlaps func(c *Column, key string, values []string) (sqltext.Cond, bool)

	// Times in types of its own.

	// Nanos returns the nanoseconds since 1970 of a time that the expression holds in any
	// usual spelling, or NULL. If zoneless is set, only spellings without an offset count.
	Nanos func(sql string, zoneless bool) string
	// Milliseconds is about those since 1970 of a timestamp, as %s, on whatever clock it shows. In an
	// untyped database that is a text like 2026-01-02 15:04:05.000.
	Milliseconds string
	// IsDate is the condition that a timestamp, as %s, is in the calendar, if it need not be.
	IsDate string
	// Seconds is the seconds since 1970 of a column with SessionZone, as %s.
	Seconds string
	// Near returns a condition that an index of such a column serves, and that all
	// its values up to t meet, or all from t on.
	Near func(c *Column, t time.Time, upTo bool) sqltext.Cond

	// Character sets.

	// Encoding is that of the database, unless it is UTF-8.
	Encoding string
	// CanEncode reports whether that encoding has all of text. It may run a query with
	// the text as its argument.
	CanEncode func(text string, run func(query string) error) (bool, error)

	// Stopping a statement, for drivers that do not when its context ends.

	// Eager surrounds a statement, so that it does all its work before its first row.
	Eager [2]string
	// WithTimeout returns a SELECT that the server stops at ctx's deadline.
	WithTimeout func(ctx context.Context, statement string) string
	// Running asks for the ids of the other statements whose text holds its argument,
	// and Kill, with an id after it, stops one.
	Running, Kill string
}

// Steering writes a seek so that only the index which it is meant for can serve it.
type Steering struct {
	// Opaque hides a value, as %s, from the planner, so that one plan serves all values.
	Opaque string
	// NoSort ends an ORDER BY, and makes sorting look ruinous.
	NoSort string
	// Requires is a condition that makes a statement fail, as a hint does, if there is no index
	// of the name in the literal %s. Without its index, a steered statement is far worse than a plain one.
	Requires string
	// Equal returns the condition that keys[i] is value, in a list of that direction.
	Equal func(keys []Key, i int, value any, ascending bool) sqltext.Cond
	// EndsInRange reports whether Equal gives the last of so many keys a range, after
	// which a bound on the time does not end the scan.
	EndsInRange func(keys int) bool
}

// A Key is a column that a seek holds to one value.
type Key struct {
	Column   string
	Reversed bool // its direction is not that of the time
}
