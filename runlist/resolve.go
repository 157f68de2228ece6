package runlist

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/tenant"
)

// resolve returns the state of the walk that req starts or continues.
func (e *Engine) resolve(req *Request, scope token.Scope) (token.State, error) {
	given := req.terms()
	if err := req.validate(given); err != nil {
		return token.State{}, err
	}
	state := token.State{Terms: bind(given, req.Tenant).Normalize(), Sort: sorts[req.Sort], OldestFirst: req.Order == Oldest}
	if req.Sort == ByDuration {
		state.Rank = new(token.Rank)
	}
	if err := checkSize(state.Terms); err != nil {
		return state, err
	}
	if req.Cursor == "" {
		state.Skip, state.Now = req.Skip, time.Now()
		return state, e.supports(&state, scope.Kind)
	}
	minted, err := e.keys.Verify(scope, req.Cursor, e.config.CursorLifetime)
	if err != nil {
		return state, invalid(paramCursor, errCursor)
	}
	changed := ""
	for _, t := range given {
		if normal, old := state.Terms.Like(t), minted.Terms.Like(t); !reflect.DeepEqual(normal, old) {
			changed = cmp.Or(changed, changedParam(t, normal, old))
		}
	}
	if req.Sort != "" && (state.Sort != minted.Sort || (state.Rank == nil) != (minted.Rank == nil)) {
		changed = paramSort
	} else if req.Order != "" && state.OldestFirst != minted.OldestFirst {
		changed = paramOrder
	}
	if changed != "" {
		return state, &RequestError{paramCursor,
			"cursor belongs to a walk with a different " + changed + "; send the cursor alone, or leave it out to start again"}
	}
	if err := e.supports(&minted, scope.Kind); err != nil {
		return state, &RequestError{paramCursor, "cursor can no longer be used, as " + err.Error() + "; start again"}
	}
	if req.Skip > maxSkip-minted.Skip {
		return state, invalid(paramSkip, errSkip)
	}
	minted.Skip += req.Skip
	return minted, nil
}

// validate checks the terms, and what only the Go API can get wrong.
func (req *Request) validate(terms filter.Terms) error {
	if _, err := tenant.Parse(string(req.Tenant)); err != nil {
		return &RequestError{"tenant", err.Error()}
	}
	if len(terms) > maxTerms {
		return invalid("label", errTooManyValues)
	} else if err := terms.Validate(); err != nil {
		return invalidTerm(err)
	}
	if _, err := parseSort(string(cmp.Or(req.Sort, ByCreation))); err != nil {
		return invalid(paramSort, err)
	}
	if _, err := parseOrder(string(cmp.Or(req.Order, Newest))); err != nil {
		return invalid(paramOrder, err)
	}
	if req.Limit < 0 {
		return invalid(paramLimit, errors.New("is negative"))
	}
	if req.Skip < 0 || req.Skip > maxSkip {
		return invalid(paramSkip, errSkip)
	}
	return nil
}

var errTooManyValues = fmt.Errorf("makes the filter too large: it has at most %d workflows, statuses and label values in all", maxValues)

// checkSize refuses on the first page what a cursor could not carry to the second.
func checkSize(terms filter.Terms) error {
	if terms.Fields()&(filter.ByWorkflows|filter.ByLabel|filter.ByText|filter.ByExpr) == 0 {
		return nil
	}
	values := 0
	for i, term := range terms {
		switch t := term.(type) {
		case filter.Workflows:
			values += len(t.IDs) + len(t.Names)
		case filter.StatusSet:
			values += t.Len()
		case filter.Label:
			values += len(formatLabel(t))
		case filter.Expr: // which may have been put together in Go
			if _, err := filter.Parse(t.String()); err != nil {
				return invalid(paramFilter, err)
			}
		}
		if values > maxValues {
			return invalid(paramOf(term), errTooManyValues)
		} else if !token.Fits(terms[:i+1]) {
			return &RequestError{paramOf(term), fmt.Sprintf(
				"the filter is too long to go into a cursor; its names, values and text may take about %d bytes in all", token.MaxFilter)}
		}
	}
	return nil
}

// bind spells the run ids in terms as they are compared: a parent's with the
// caller's tenant, and one that is searched for without it.
func bind(terms filter.Terms, t tenant.ID) filter.Terms {
	if terms.Fields()&(filter.ByLabel|filter.ByText) == 0 {
		return terms
	}
	terms = slices.Clone(terms)
	for i, term := range terms {
		switch term := term.(type) {
		case filter.Text:
			if id, ok := wholeID(term, t); ok {
				terms[i] = filter.Text(id)
			}
		case filter.Label:
			if term.Name != filter.LabelParent {
				continue
			}
			term.Values = slices.Clone(term.Values)
			for j, v := range term.Values {
				term.Values[j] = bindParent(v, t)
			}
			terms[i] = term
		}
	}
	return terms
}
