// Package scan reads a list from any store. [Split] divides a filter into the
// terms that the store applies and the rest. A [Reader] then calls the store, checks
// each row, applies the rest, and asks again until its caller has enough.
//
// The engine makes its pages, totals and summaries this way, and package compose
// reads the stores beneath it this way.
package scan

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A List says which runs are wanted, and in which order.
type List struct {
	Tenant    tenant.ID
	Terms     filter.Terms // the whole filter, in normal form
	Sort      paging.Sort
	Ascending bool
	Secret    storage.Members // what no term or count may look at
}

// ListOf returns the list that a query asks for.
func ListOf(q *storage.Query) List {
	return List{Tenant: q.Tenant, Terms: append(q.Filter.Terms(), q.Terms...), Sort: paging.SortOf(q), Ascending: q.Ascending}
}

// A Plan says how to read a list from one store.
type Plan struct {
	list     List
	store    storage.Storage
	features *storage.Features

	query    storage.Query    // what every call asks for
	checked  filter.Terms     // those of query.Terms that each row is held to
	residual filter.Terms     // the terms that the reader applies
	span     filter.Range     // of the sort time; the reader stops at its far end
	start    storage.Position // near the span, if the store does not apply that

	empty    bool          // no run can match
	complete bool          // the store applies the whole filter
	kinds    filter.Fields // of the terms in checked and residual
	needs    uint32        // the members that the terms and the sort look at
}

// Split gives a store those terms of a list that its features declare.
func Split(list List, store storage.Storage, features *storage.Features) Plan {
	p := Plan{list: list, store: store, features: features, complete: true}
	p.query = storage.Query{Tenant: list.Tenant, Ascending: list.Ascending}
	list.Sort.Ask(&p.query)
	p.list.Terms = Lower(list.Terms)
	for _, term := range p.list.Terms {
		expr, isExpr := term.(filter.Expr)
		holds, known := p.foregone(term)
		switch {
		case isExpr:
			p.share(expr)
		case known:
			p.empty = p.empty || !holds
		case p.applies(term):
			p.give(term)
		default:
			p.keep(term)
		}
	}
	p.kinds = p.checked.Fields() | p.residual.Fields()
	p.needs = list.Sort.Needs() | record.Needs(p.list.Terms)&^uint32(list.Secret)
	return p
}

// foregone reports whether a term is known to hold for all runs or for none,
// because it looks at a member that the store lacks.
func (p *Plan) foregone(term filter.Term) (holds, known bool) {
	switch term := term.(type) {
	case filter.Label:
		return term.None, record.LabelMember(term.Name)&uint32(p.features.Lacks) != 0
	case filter.Finished:
		return false, p.features.Lacks&storage.MemberCompletedAt != 0
	case filter.Expr:
		for test := range filter.Tests(term) {
			if !Lacks(p.features.Lacks, test.Field) {
				return false, term.String() == Nothing.String()
			}
		}
		return term.Match(&filter.Facts{}), true
	}
	return false, false
}

// Lacks reports whether no run has a field, given the members that none has.
func Lacks(lacking storage.Members, field filter.Field) bool {
	members := record.FieldMembers(field)
	if field == filter.FieldDuration {
		members = 1 << record.CompletedAt // it may count from the creation
	}
	return field != filter.FieldText && members != 0 && members&^uint32(lacking) == 0
}

// share gives the store the conjuncts of an expression that it can take. The reader keeps
// them all, since the store need only narrow the rows by them.
func (p *Plan) share(expr filter.Expr) {
	var given, kept filter.And
	for _, part := range filter.Conjuncts(expr) {
		holds, known := p.foregone(part)
		if known {
			p.empty = p.empty || !holds
			continue
		}
		kept = append(kept, part)
		if p.applies(part) {
			given = append(given, part)
		}
	}
	p.query.Terms = append(p.query.Terms, filter.Terms{given}.Normalize()...)
	p.residual = append(p.residual, filter.Terms{kept}.Normalize()...)
	p.complete = p.complete && len(given) == len(kept)
}

// applies reports whether the store has declared a term, and would answer it as the reader does.
func (p *Plan) applies(term filter.Term) bool {
	if record.Needs(filter.Terms{term})&uint32(p.list.Secret) != 0 {
		return false // the store would look in those members too
	}
	return Declares(p.features, term) && !hasRepairedText(term)
}

// Declares reports whether a store with features f has declared a term.
func Declares(f *storage.Features, term filter.Term) bool {
	if expr, ok := term.(filter.Expr); ok {
		return declaresExpr(f, expr)
	}
	kinds := f.Terms | (filter.ByWorkflow|filter.ByStatus)&^f.MissingFilters
	if term.Fields()&kinds == 0 {
		return false
	}
	switch term := term.(type) {
	case filter.StatusSet:
		return term.Len() == 1 || f.SeveralStatuses
	case filter.Label:
		return f.Labels == nil || slices.Contains(f.Labels, term.Name)
	}
	return true
}

func declaresExpr(f *storage.Features, expr filter.Expr) bool {
	for test := range filter.Tests(expr) {
		info, name := test.Field.Info()
		if info.Name == filter.FieldLabel && f.Labels != nil && !slices.Contains(f.Labels, name) {
			return false
		}
	}
	return f.Expressions != nil
}

// hasRepairedText reports whether a term holds U+FFFD. A list shows that for bytes
// which are not UTF-8, so a store would look for other bytes than it has.
func hasRepairedText(term filter.Term) bool {
	var texts []string
	switch term := term.(type) {
	case filter.Label:
		texts = term.Values
	case filter.Workflows:
		texts = term.Names
	case filter.Text:
		texts = []string{string(term)}
	case filter.Expr:
		texts = []string{term.String()}
	}
	return slices.ContainsFunc(texts, func(text string) bool { return strings.ContainsRune(text, utf8.RuneError) })
}

// give makes a term the store's.
func (p *Plan) give(term filter.Term) {
	switch term.Fields() {
	case filter.ByWorkflow:
		p.query.Filter.WorkflowID = term.(filter.Workflows).IDs[0]
	case filter.ByStatus:
		p.query.Filter.Statuses = term.(filter.StatusSet)
	case filter.ByID: // not checked: a store may know a run by an earlier spelling of its id
		p.query.Terms = append(p.query.Terms, term)
	default:
		p.query.Terms = append(p.query.Terms, term)
		if span, ok := p.list.Sort.Range(term); ok {
			p.span = span
		} else {
			p.checked = append(p.checked, term)
		}
	}
}

// keep makes a term the reader's.
func (p *Plan) keep(term filter.Term) {
	p.complete = false
	if span, ok := p.list.Sort.Range(term); ok {
		p.span = span
		p.start = rangeStart(span, p.list.Ascending, p.list.Sort.Precision(p.features))
	} else {
		p.residual = append(p.residual, term)
	}
}

// LoadsInVain reports whether the store would load some of these members for rows
// that the reader then passes over, although it could leave them out.
func (p *Plan) LoadsInVain(members uint32) bool {
	return p.features.ObeysDrop && p.residual != nil && members&^p.needs != 0
}

// StoreCounts reports whether the store can count the list in all the ways of t.
func (p *Plan) StoreCounts(t *storage.Tally) bool {
	if !p.features.Tallies || !p.complete || p.query.Terms.Fields()&filter.ByID != 0 {
		return false
	}
	if t.ByCause && !p.applies(filter.Has(filter.FieldCause)) {
		return false
	}
	for _, name := range t.Labels {
		if !p.applies(filter.Label{Name: name}) {
			return false
		}
	}
	return true
}

// CountQuery returns the list as a [storage.Counter] takes it, if it does.
func (p *Plan) CountQuery(limit int) (q storage.CountQuery, ok bool) {
	takes := filter.ByCreated | (filter.ByWorkflow|filter.ByStatus)&^p.features.MissingFilters
	q = storage.CountQuery{Tenant: p.list.Tenant, Filter: p.query.Filter, Created: roundRange(p.span, p.features.Precision), Limit: limit}
	return q, p.list.Sort == paging.ByCreation && p.residual == nil && p.list.Terms.Fields()&^takes == 0
}
