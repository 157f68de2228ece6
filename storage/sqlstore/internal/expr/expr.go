// Package expr puts an expression of the filter language into SQL, given a store's SQL for
// each of its tests.
package expr

import (
	"math"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// SQL is a condition that every run meets which matches an expression. It may be NULL where
// it does not hold.
type SQL struct {
	Cond  sqltext.Cond
	Exact bool // no other run meets it

	// Sure, unless it is nil, settles nearly all the runs that meet an inexact Cond: those
	// that meet Sure do match.
	Sure *sqltext.Cond
}

// sure returns a condition that only matching runs meet, or nil.
func (s SQL) sure() *sqltext.Cond {
	if s.Exact {
		return &s.Cond
	}
	return s.Sure
}

// Unknown is the SQL for what only Go can tell.
var Unknown = SQL{Cond: sqltext.And()}

// Compile returns the SQL for e.
func Compile(e filter.Expr, test func(filter.Test) SQL) SQL {
	switch e := e.(type) {
	case filter.Test:
		return test(e)
	case filter.And:
		return join(e, test, sqltext.And)
	case filter.Or:
		return join(e, test, sqltext.Or)
	case filter.Not:
		// The opposite of a condition that lets too many through would let too few.
		s := Compile(e.Expr, test)
		if s.sure() != nil {
			return SQL{Cond: sqltext.Not(*s.sure()), Exact: s.Exact, Sure: new(sqltext.Not(s.Cond))}
		}
	}
	return Unknown
}

func join(parts []filter.Expr, test func(filter.Test) SQL, with func(...sqltext.Cond) sqltext.Cond) SQL {
	var conds, sure []sqltext.Cond
	exact := true
	for _, part := range parts {
		s := Compile(part, test)
		conds, exact = append(conds, s.Cond), exact && s.Exact
		if s.sure() != nil {
			sure = append(sure, *s.sure())
		}
	}
	joined := SQL{Cond: with(conds...), Exact: exact}
	if !exact && len(sure) == len(parts) {
		joined.Sure = new(with(sure...))
	}
	return joined
}

// Operator returns SQL's for =, <, <=, > or >=, and "" for any other.
func Operator(op filter.Op) string {
	return map[filter.Op]string{filter.Equal: "=", filter.Less: "<", filter.LessOrEqual: "<=", filter.Greater: ">", filter.GreaterOrEqual: ">="}[op]
}

// Milliseconds returns the bounds of the durations that meet a test, each moved outward by a
// margin, or inward by one that is negative.
func Milliseconds(t filter.Test, margin int64) (bounds []Bound) {
	ms := t.Duration().Milliseconds()
	if t.Op == filter.Equal || t.Op == filter.Greater || t.Op == filter.GreaterOrEqual {
		bounds = append(bounds, Bound{">=", ms - margin})
	}
	endless := t.Duration() == math.MaxInt64 // which stands for any longer one too
	if !endless && (t.Op == filter.Equal || t.Op == filter.Less || t.Op == filter.LessOrEqual) {
		bounds = append(bounds, Bound{"<=", ms + margin})
	}
	return bounds
}

// A Bound is one side of a range of numbers.
type Bound struct {
	Operator string
	Value    int64
}
