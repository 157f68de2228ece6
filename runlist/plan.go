package runlist

import (
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A plan divides a filter between the store and the engine.
type plan struct {
	query    storage.Query // what every call of the walk asks for
	checked  filter.Terms  // of query.Terms, those that each row is held to
	residual filter.Terms  // those that the engine applies
	span     filter.Range  // of the time by which the walk is sorted
	start    storage.Position
	empty    bool          // no run can match
	complete bool          // the store applies the whole filter
	kinds    filter.Fields // of the facts to take from each row
	needs    uint32        // the members that those come from
}

func (e *Engine) plan(t tenant.ID, s *token.State) plan {
	p := plan{query: storage.Query{Tenant: t, Ascending: s.OldestFirst != s.Backward, ByFinish: s.ByFinish}, complete: true}
	sorted, precision := filter.ByCreated, e.features.Precision
	if s.ByFinish {
		sorted, precision, p.needs = filter.ByFinished, 0, 1<<record.CompletedAt
	}
	for _, term := range s.Terms {
		if l, ok := term.(filter.Label); ok && e.offer.noRunHas(l.Name) {
			p.empty = p.empty || !l.None
			continue
		} else if term.Fields() == filter.ByFinished && e.features.Lacks&storage.MemberCompletedAt != 0 {
			p.empty = true
		}
		kind, applies := term.Fields(), e.storeApplies(term)
		switch p.complete = p.complete && applies; {
		case applies && kind == filter.ByWorkflow:
			p.query.Filter.WorkflowID = term.(filter.Workflows).IDs[0]
			continue
		case applies && kind == filter.ByStatus:
			p.query.Filter.Statuses = term.(filter.StatusSet)
			continue
		case applies:
			p.query.Terms = append(p.query.Terms, term)
		}
		switch {
		case kind == sorted:
			if p.span = rangeOf(term); !applies {
				p.start = rangeStart(p.span, p.query.Ascending, precision)
			}
		case !applies:
			p.residual = append(p.residual, term)
		case kind != filter.ByID: // a store may know a run by an earlier spelling of its id
			p.checked = append(p.checked, term)
		}
	}
	p.kinds = p.checked.Fields() | p.residual.Fields()
	p.needs |= record.Needs(s.Terms) &^ uint32(e.config.Drop)
	return p
}

// storeApplies reports whether the store has declared a term, and may be given it.
func (e *Engine) storeApplies(term filter.Term) bool {
	if term.Fields() == filter.ByText && record.Needs(filter.Terms{term})&uint32(e.config.Drop) != 0 {
		return false // the store would look in the dropped members too
	}
	return paging.Applies(&e.features, term)
}
