package filter

import (
	"cmp"
	"fmt"
	"slices"
)

// A Term is one condition on a run. It is a [StatusSet], [Workflows], [Label],
// [Text], [ID], [Created], [Finished] or [Expr], and not a pointer to one.
type Term interface {
	// Fields returns the kind of the term.
	Fields() Fields

	// Match reports whether a run meets the condition.
	Match(run *Facts) bool

	// Validate returns an error that says why the term is impossible, if it is.
	Validate() error

	// normalize returns the one spelling of the term, or nil if every run meets it.
	normalize() Term
}

// Fields is a set of kinds of [Term].
type Fields uint16

// The kinds, to be combined with |.
const (
	ByWorkflow  Fields = 1 << iota // [Workflows] that are one id
	ByStatus                       // [StatusSet]
	ByWorkflows                    // any other [Workflows]
	ByLabel                        // [Label]
	ByText                         // [Text]
	ByID                           // [ID]
	ByCreated                      // [Created]
	ByFinished                     // [Finished]
	ByExpr                         // [Expr]
)

// Terms select the runs that meet all of them. They hold at most one term of
// each type, but for one [Label] of each name and any number of [Expr].
type Terms []Term

// Match reports whether a run meets every term.
func (terms Terms) Match(run *Facts) bool {
	for _, t := range terms {
		if !t.Match(run) {
			return false
		}
	}
	return true
}

// Fields returns the kinds of the terms.
func (terms Terms) Fields() (fields Fields) {
	for _, t := range terms {
		fields |= t.Fields()
	}
	return fields
}

// Validate returns an error if a term is impossible or comes twice.
func (terms Terms) Validate() error {
	for i, t := range terms {
		switch t.(type) {
		case StatusSet, Workflows, Label, Text, ID, Created, Finished, Test, And, Or, Not:
		default: // Go lets a pointer to a term, or a struct that embeds one, pass for a Term
			return fmt.Errorf("term %d is a %T; give a term of package filter itself, not nil or a pointer", i, t)
		}
		if err := t.Validate(); err != nil {
			return err
		}
		if t.Fields() == ByExpr || terms[:i].Like(t) == nil {
			continue
		}
		if l, ok := t.(Label); ok {
			return fmt.Errorf("label %q is in two terms; one term matches any of its values, and an And of tests asks for all of them", l.Name)
		}
		return fmt.Errorf("two terms are a %T; give one", t)
	}
	return nil
}

// Normalize returns the normal form of valid terms: in a fixed order, with
// sorted values, with at most one [Expr], and without any that every run meets.
// It does not change terms.
func (terms Terms) Normalize() Terms {
	var normal Terms
	var exprs And
	for _, t := range terms {
		switch t := t.normalize().(type) {
		case nil:
		case Expr:
			exprs = append(exprs, t)
		default:
			normal = append(normal, t)
		}
	}
	if exprs != nil {
		normal = append(normal, exprs.normal())
	}
	slices.SortStableFunc(normal, compare)
	return normal
}

// Like returns the term of t's type, and for a [Label] of its name, or nil.
func (terms Terms) Like(t Term) Term {
	for _, other := range terms {
		if compare(t, other) == 0 {
			return other
		}
	}
	return nil
}

// Find returns the first term of type T, if there is one.
func Find[T Term](terms Terms) (term T, ok bool) {
	for _, t := range terms {
		if term, ok := t.(T); ok {
			return term, true
		}
	}
	return term, false
}

func compare(a, b Term) int {
	rank := func(t Term) (Fields, string) {
		switch t := t.(type) {
		case Workflows:
			return ByWorkflow, ""
		case Label:
			return ByLabel, t.Name
		}
		return t.Fields(), ""
	}
	aKind, aName := rank(a)
	bKind, bName := rank(b)
	return cmp.Or(cmp.Compare(aKind, bKind), cmp.Compare(aName, bName))
}

// distinct returns values sorted and without repeats.
func distinct(values []string) []string { return slices.Compact(slices.Sorted(slices.Values(values))) }
