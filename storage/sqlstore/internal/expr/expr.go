// Package expr puts an expression of the filter language into SQL, given a store's SQL for
// each of its tests.
package expr

import (
	"math"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// SQL is a condition that every run meets which matches an expression. It may be NULL where
// it does not hold.
type SQL struct {
	Cond  sqltext.Cond
	Exact bool // no other run meets it
}

// Unknown is the SQL for what only Go can tell.
var Unknown = SQL{Cond: sqltext.And()}

// Compile returns the SQL for e.
func Compile(e filter.Expr, test func(filter.Test) SQL) SQL {
	join := func(parts []filter.Expr, with func(...sqltext.Cond) sqltext.Cond) SQL {
		conds, exact := make([]sqltext.Cond, len(parts)), true
		for i, part := range parts {
			s := Compile(part, test)
			conds[i], exact = s.Cond, exact && s.Exact
		}
		return SQL{with(conds...), exact}
	}
	switch e := e.(type) {
	case filter.Test:
		return test(e)
	case filter.And:
		return join(e, sqltext.And)
	case filter.Or:
		return join(e, sqltext.Or)
	case filter.Not:
		// The opposite of a condition that lets too many through would let too few.
		if s := Compile(e.Expr, test); s.Exact {
			return SQL{sqltext.Not(s.Cond), true}
		}
	}
	return Unknown
}

// Operator returns SQL's for =, <, <=, > or >=, and "" for any other.
func Operator(op filter.Op) string {
	return map[filter.Op]string{filter.Equal: "=", filter.Less: "<", filter.LessOrEqual: "<=", filter.Greater: ">", filter.GreaterOrEqual: ">="}[op]
}

// Milliseconds returns the bounds within which a number of milliseconds lies if
// it is off by less than slack from a duration that meets a test.
func Milliseconds(t filter.Test, slack time.Duration) (bounds []Bound) {
	ms, margin := t.Duration().Milliseconds(), slack.Milliseconds()+1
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
