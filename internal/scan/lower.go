package scan

import (
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
)

// Nothing is the expression that no run meets. A plan that has it reads no store.
var Nothing filter.Expr = filter.Not{Expr: filter.Has(filter.FieldStatus)}

// Lower returns terms that select the same runs, but in which each conjunct of the
// expression has become a plain term if it can, for stores and indexes that know only
// those. The terms are in normal form, with the expression's times resolved.
func Lower(terms filter.Terms) filter.Terms {
	expr, ok := filter.Find[filter.Expr](terms)
	if !ok {
		return terms
	}
	plain := slices.DeleteFunc(slices.Clone(terms), func(t filter.Term) bool { return t.Fields() == filter.ByExpr })
	var rest filter.And
	for _, part := range filter.Conjuncts(expr) {
		term := plainTerm(part)
		if term == nil || term.Validate() != nil {
			rest = append(rest, part)
			continue
		}
		i := slices.IndexFunc(plain, func(other filter.Term) bool { return filter.Terms{other}.Like(term) != nil })
		if i >= 0 {
			term = intersect(plain[i], term)
		}
		switch {
		case term == nil:
			rest = append(rest, part)
		case term == filter.Term(filter.StatusSet(0)), term.Validate() != nil: // no status or no time is left
			rest = append(rest, Nothing)
		case i >= 0:
			plain[i] = term
		default:
			plain = append(plain, term)
		}
	}
	return append(plain, rest).Normalize()
}

// plainTerm returns the term that says the same as e, or nil.
func plainTerm(e filter.Expr) filter.Term {
	var field filter.Field
	for i, test := range slices.Collect(filter.Tests(e)) {
		if i > 0 && test.Field != field {
			return nil
		}
		field = test.Field
	}
	switch info, key := field.Info(); info.Name {
	case filter.FieldStatus:
		return Statuses(e)
	case filter.FieldWorkflow:
		return workflowTerm(e)
	case filter.FieldLabel:
		return labelTerm(key, e)
	case filter.FieldCreated, filter.FieldFinished:
		return rangeTerm(e)
	case filter.FieldText:
		if word, ok := e.(filter.Test); ok {
			return filter.Text(word.Value)
		}
	}
	return nil
}

// Alternatives returns the parts of an Or, or else e itself.
func Alternatives(e filter.Expr) []filter.Expr {
	if anyOf, ok := e.(filter.Or); ok {
		return anyOf
	}
	return []filter.Expr{e}
}

// Statuses returns those that meet an expression which tests nothing else.
func Statuses(e filter.Expr) (set filter.StatusSet) {
	for status := range filter.AllStatuses.All() {
		if e.Match(&filter.Facts{Status: status}) {
			set |= filter.Statuses(status)
		}
	}
	return set
}

// Times returns those that meet a test of one.
func Times(t filter.Test) filter.Range {
	if t.Op == filter.Present {
		return filter.Range{}
	}
	at := t.Time()
	next := at.Add(time.Nanosecond)
	if at.IsZero() { // which would leave a side open, and which no run has
		at = next
	}
	switch t.Op {
	case filter.Less:
		return filter.Range{Until: at}
	case filter.LessOrEqual:
		return filter.Range{Until: next}
	case filter.Greater:
		return filter.Range{Since: next}
	case filter.GreaterOrEqual:
		return filter.Range{Since: at}
	}
	return filter.Range{Since: at, Until: next}
}

func workflowTerm(e filter.Expr) filter.Term {
	var w filter.Workflows
	for _, part := range Alternatives(e) {
		test, ok := part.(filter.Test)
		if !ok || test.Op != filter.Equal {
			return nil
		}
		w.Names = append(w.Names, test.Value)
		if filter.ValidateWorkflowID(test.Value) == nil {
			w.IDs = append(w.IDs, test.Value)
		}
	}
	return w
}

func labelTerm(name string, e filter.Expr) filter.Term {
	label := filter.Label{Name: name}
	for _, part := range Alternatives(e) {
		not, negated := part.(filter.Not)
		if negated {
			part = not.Expr
		}
		test, ok := part.(filter.Test)
		switch {
		case ok && test.Op == filter.Present && negated:
			label.None = true
		case ok && test.Op == filter.Present:
			label.Any = true
		case ok && test.Op == filter.Equal && !negated:
			label.Values = append(label.Values, test.Value)
		default:
			return nil
		}
	}
	return label
}

var opposites = map[filter.Op]filter.Op{
	filter.Less: filter.GreaterOrEqual, filter.LessOrEqual: filter.Greater,
	filter.Greater: filter.LessOrEqual, filter.GreaterOrEqual: filter.Less,
}

func rangeTerm(e filter.Expr) filter.Term {
	test, ok := e.(filter.Test)
	if not, negated := e.(filter.Not); negated {
		test, _ = not.Expr.(filter.Test)
		test.Op, ok = opposites[test.Op]
		ok = ok && test.Field == filter.FieldCreated // a run may lack any other time
	}
	if !ok || test.Op == filter.Present {
		return nil
	}
	span := Times(test)
	if test.Field == filter.FieldCreated {
		return filter.Created(span)
	}
	return filter.Finished(span)
}

// intersect returns the one term that says both of two terms of a type, or nil.
func intersect(a, b filter.Term) filter.Term {
	switch a := a.(type) {
	case filter.StatusSet:
		return a & b.(filter.StatusSet)
	case filter.Created:
		return filter.Created(overlap(filter.Range(a), filter.Range(b.(filter.Created))))
	case filter.Finished:
		return filter.Finished(overlap(filter.Range(a), filter.Range(b.(filter.Finished))))
	}
	return nil
}

// overlap returns the times that are in both ranges. It is invalid if they lie apart.
func overlap(a, b filter.Range) filter.Range {
	if !b.Since.IsZero() && (a.Since.IsZero() || b.Since.After(a.Since)) {
		a.Since = b.Since
	}
	if !b.Until.IsZero() && (a.Until.IsZero() || b.Until.Before(a.Until)) {
		a.Until = b.Until
	}
	return a
}
