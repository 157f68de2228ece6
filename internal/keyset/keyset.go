// Package keyset writes the SQL for one page of a list that is ordered by
// (time, tie key), in the form that each database can answer with a seek.
package keyset

import (
	"strconv"
	"strings"
)

// A Query selects consecutive rows of a list.
type Query struct {
	Columns []string
	From    string // with any index hint
	Where   []Cond // joined by AND, so one that holds an OR needs parentheses

	// Branches, if any, are alternatives that no row meets two of, such as one
	// for each status. An IN list would make the database sort all that match;
	// each branch is a seek of its own, and one statement merges them, so they
	// all see the same snapshot.
	Branches []Cond

	Time, Tie string // the expressions that order the list
	After     *Position
	Ascending bool
	Limit     int
}

// A Position holds the values of Query.Time and Query.Tie to go beyond. A nil
// Tie sorts below every row of that time.
type Position struct {
	Time, Tie any
}

// Select writes the statement that returns q's rows in order.
func (b *Builder) Select(q *Query) {
	if len(q.Branches) <= 1 {
		b.seek(q, strings.Join(q.Columns, ", "), q.Branches)
		b.order(q, q.Time, q.Tie)
		return
	}
	var inner, outer []string
	for i, column := range q.Columns {
		alias := "c" + strconv.Itoa(i)
		inner, outer = append(inner, column+" AS "+alias), append(outer, alias)
	}
	columns := strings.Join(append(inner, q.Time+" AS k1", q.Tie+" AS k2"), ", ")
	b.Write("SELECT ", strings.Join(outer, ", "), " FROM (")
	for i := range q.Branches {
		if i > 0 {
			b.Write(" UNION ALL ")
		}
		// SQLite merges plain branches row by row. The others need each one limited.
		if b.Dialect == SQLite {
			b.seek(q, columns, q.Branches[i:i+1])
			continue
		}
		b.Write("(")
		b.seek(q, columns, q.Branches[i:i+1])
		b.order(q, q.Time, q.Tie)
		b.Write(")")
	}
	if b.Dialect == SQLite {
		b.order(q, "k1", "k2")
	}
	b.Write(") AS merged")
	b.order(q, "k1", "k2")
}

// Count writes the statement that counts q's rows and stops reading at q.Limit.
func (b *Builder) Count(q *Query) {
	b.Write("SELECT count(*) FROM (")
	for i := range max(1, len(q.Branches)) {
		if i > 0 {
			b.Write(" UNION ALL ")
		}
		// The order is not needed, but it keeps the planner on the index.
		b.Write("SELECT 1 FROM (")
		b.seek(q, "1 AS one", q.Branches[i:min(i+1, len(q.Branches))])
		b.order(q, q.Time, q.Tie)
		b.Write(") AS branch")
	}
	b.limit(q.Limit)
	b.Write(") AS counted")
}

func (b *Builder) seek(q *Query, columns string, branch []Cond) {
	b.Write("SELECT ", columns, " FROM ", q.From)
	keyword := " WHERE "
	for _, conds := range [...][]Cond{q.Where, branch} {
		for _, c := range conds {
			b.Write(keyword)
			b.Cond(c)
			keyword = " AND "
		}
	}
	if q.After != nil {
		b.Write(keyword)
		b.beyond(q)
	}
}

func (b *Builder) beyond(q *Query) {
	op := "<"
	if q.Ascending {
		op = ">"
	}
	switch {
	case q.After.Tie == nil && q.Ascending:
		b.Cond(Compare(q.Time, ">=", q.After.Time))
	case q.After.Tie == nil:
		b.Cond(Compare(q.Time, "<", q.After.Time))
	default:
		// Spelled with OR, this would read every row that it skips.
		b.Write("(", q.Time, ", ", q.Tie, ") ", op, " (")
		b.Bind(q.After.Time)
		b.Write(", ")
		b.Bind(q.After.Tie)
		b.Write(")")
	}
}

func (b *Builder) order(q *Query, time, tie string) {
	direction := " DESC"
	if q.Ascending {
		direction = ""
	}
	b.Write(" ORDER BY ", time, direction, ", ", tie, direction)
	b.limit(q.Limit)
}

func (b *Builder) limit(n int) {
	b.Write(" LIMIT ")
	switch {
	case b.Dialect == SQLite:
		// SQLite compiles a statement again whenever a bare LIMIT ? is bound anew.
		b.Write("+")
		b.Bind(int64(n))
	case b.Dialect == PostgreSQL && !b.Opaque:
		// When PostgreSQL expects fewer rows than a limit that it can see, it
		// fetches them all and sorts, however many there turn out to be.
		b.Write("(SELECT ")
		b.Bind(int64(n))
		b.Write("::bigint)")
	default:
		b.Bind(int64(n))
	}
}
