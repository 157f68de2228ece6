package filter

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"
)

// An Expr is a term that is a tree of tests: a [Test], [And], [Or] or [Not], and not a
// pointer to one. [Parse] reads one from text.
type Expr interface {
	Term

	// String returns the expression in the language that [Parse] reads.
	String() string

	// normal returns the one spelling of a valid expression: without a group in a group of
	// its kind, a group of one, a repeat or a double negation, and with each group sorted.
	normal() Expr
}

// And holds if all its parts do. An empty one selects all runs, and can be no part of another.
type And []Expr

// Or holds if any of its parts does. It needs at least one.
type Or []Expr

// Not holds if its expression does not, as for a run that lacks a field.
type Not struct{ Expr Expr }

// Fields implements [Term].
func (And) Fields() Fields { return ByExpr }

// Fields implements [Term].
func (Or) Fields() Fields { return ByExpr }

// Fields implements [Term].
func (Not) Fields() Fields { return ByExpr }

// Match implements [Term].
func (a And) Match(run *Facts) bool {
	return !slices.ContainsFunc(a, func(e Expr) bool { return !e.Match(run) })
}

// Match implements [Term].
func (o Or) Match(run *Facts) bool {
	return slices.ContainsFunc(o, func(e Expr) bool { return e.Match(run) })
}

// Match implements [Term].
func (n Not) Match(run *Facts) bool { return !n.Expr.Match(run) }

// Validate implements [Term].
func (a And) Validate() error { return validateParts(a...) }

// Validate implements [Term].
func (o Or) Validate() error {
	if len(o) == 0 {
		return errors.New("filter has an empty Or")
	}
	return validateParts(o...)
}

// Validate implements [Term].
func (n Not) Validate() error { return validateParts(n.Expr) }

func validateParts(parts ...Expr) error {
	for _, part := range parts {
		switch part := part.(type) {
		case Test, Or, Not:
		case And:
			if len(part) == 0 {
				return errors.New("filter has an empty And inside another expression")
			}
		default:
			return fmt.Errorf("filter has a %T; give an expression of package filter itself, not nil or a pointer", part)
		}
		if err := part.Validate(); err != nil {
			return err
		}
	}
	return nil
}

func (a And) normalize() Term {
	if len(a) == 0 {
		return nil
	}
	return a.normal()
}

func (o Or) normalize() Term  { return o.normal() }
func (n Not) normalize() Term { return n.normal() }

func (a And) normal() Expr { return normalGroup(a) }
func (o Or) normal() Expr  { return normalGroup(o) }

func (n Not) normal() Expr {
	inner := n.Expr.normal()
	if twice, ok := inner.(Not); ok {
		return twice.Expr
	}
	return Not{inner}
}

func normalGroup[G interface {
	And | Or
	Expr
}](group G) Expr {
	var parts []Expr
	for _, part := range group {
		part = part.normal()
		if same, ok := part.(G); ok {
			parts = append(parts, same...)
		} else {
			parts = append(parts, part)
		}
	}
	slices.SortFunc(parts, compareExprs)
	parts = slices.CompactFunc(parts, func(a, b Expr) bool { return compareExprs(a, b) == 0 })
	if len(parts) == 1 {
		return parts[0]
	}
	return G(parts)
}

// compareExprs orders by the first test, so that a part which is negated keeps its place.
func compareExprs(a, b Expr) int {
	first := func(e Expr) (row int, t Test) {
		for t = range Tests(e) {
			break
		}
		row, _ = t.Field.row()
		return row, t
	}
	aRow, aTest := first(a)
	bRow, bTest := first(b)
	order := cmp.Or(cmp.Compare(aRow, bRow), cmp.Compare(aTest.Field, bTest.Field), cmp.Compare(aTest.Value, bTest.Value))
	if order != 0 {
		return order
	}
	return cmp.Compare(a.String(), b.String())
}

// Conjuncts returns the parts of e that must all hold: those of an [And], or else e itself.
func Conjuncts(e Expr) []Expr {
	if all, ok := e.(And); ok {
		return all
	}
	return []Expr{e}
}

// Tests yields the leaves of e, from left to right.
func Tests(e Expr) iter.Seq[Test] {
	return func(yield func(Test) bool) { walk(e, yield) }
}

func walk(e Expr, yield func(Test) bool) (more bool) {
	var parts []Expr
	switch e := e.(type) {
	case Test:
		return yield(e)
	case Not:
		return walk(e.Expr, yield)
	case And:
		parts = e
	case Or:
		parts = e
	}
	return !slices.ContainsFunc(parts, func(part Expr) bool { return !walk(part, yield) })
}

// Rewrite returns a valid e in normal form, with what replace gives in place of each test.
func Rewrite(e Expr, replace func(Test) Expr) Expr { return rewrite(e, replace).normal() }

func rewrite(e Expr, replace func(Test) Expr) Expr {
	each := func(parts []Expr) []Expr {
		parts = slices.Clone(parts)
		for i := range parts {
			parts[i] = rewrite(parts[i], replace)
		}
		return parts
	}
	switch e := e.(type) {
	case And:
		return And(each(e))
	case Or:
		return Or(each(e))
	case Not:
		return Not{rewrite(e.Expr, replace)}
	}
	return replace(e.(Test))
}

// Resolve returns a valid e with instants in place of its times ago, which count from now,
// and of its dates, which are days in zone. If now is zero, the times ago stay. The engine
// resolves what is left, in UTC and from the moment of the first page.
func Resolve(e Expr, now time.Time, zone *time.Location) Expr {
	return Rewrite(e, func(t Test) Expr {
		info, _ := t.Field.Info()
		if info.Type != TypeTime || t.Op == Present || now.IsZero() && strings.HasPrefix(t.Value, "-") {
			return t
		}
		first, next, _ := parseMoment(t.Value, func() time.Time { return now }, zone) // t is valid
		switch {
		case !isDate(t.Value), t.Op == Less, t.Op == GreaterOrEqual:
			return Compare(t.Field, t.Op, first)
		case t.Op == LessOrEqual:
			return Compare(t.Field, Less, next)
		case t.Op == Greater:
			return Compare(t.Field, GreaterOrEqual, next)
		}
		return And{Compare(t.Field, GreaterOrEqual, first), Compare(t.Field, Less, next)}
	})
}
