package runlist

import (
	"cmp"
	"errors"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// An Order is the order of a list by creation time.
type Order string

// The orders.
const (
	Newest Order = "newest"
	Oldest Order = "oldest"
)

// A Request asks the Go API for runs. Only Tenant is required, and the caller
// answers for its right to that tenant.
type Request struct {
	Tenant tenant.ID

	// Cursor, from an earlier [Result] or from browse, continues that walk. It
	// remembers Filter, Created and Order: each may be left out or repeated,
	// but not changed.
	Cursor  string
	Filter  filter.Filter
	Created filter.Range
	Order   Order // the default is Newest

	Limit int             // runs in a page; zero for the default; clamped to the maximum
	Drop  storage.Members // left out, along with Config.Drop
	Count bool            // fill in Result.Total
}

// resolve returns the state of the walk that req starts or continues.
func (e *Engine) resolve(req *Request, scope cursor.Scope) (cursor.State, error) {
	if err := req.validate(); err != nil {
		return cursor.State{}, err
	}
	state := cursor.State{Filter: req.Filter.Normalize(), Created: req.Created, OldestFirst: req.Order == Oldest}
	if req.Cursor == "" {
		if field, problem := e.unsupported(&state); field != "" {
			return state, &RequestError{field, problem}
		}
		return state, nil
	}
	minted, err := e.config.Keys.Verify(scope, req.Cursor, e.config.CursorLifetime)
	if err != nil {
		return state, invalid(paramCursor, errCursor)
	}
	changed := ""
	switch {
	case req.Filter.WorkflowID != "" && state.Filter.WorkflowID != minted.Filter.WorkflowID:
		changed = paramWorkflow
	case req.Filter.Statuses != 0 && state.Filter.Statuses != minted.Filter.Statuses:
		changed = paramStatus
	case !req.Created.Since.IsZero() && !req.Created.Since.Equal(minted.Created.Since):
		changed = paramSince
	case !req.Created.Until.IsZero() && !req.Created.Until.Equal(minted.Created.Until):
		changed = paramUntil
	case req.Order != "" && state.OldestFirst != minted.OldestFirst:
		changed = paramOrder
	}
	if changed != "" {
		return state, &RequestError{paramCursor,
			"cursor belongs to a walk with a different " + changed + "; send the cursor alone, or leave it out to start again"}
	}
	if field, problem := e.unsupported(&minted); field != "" {
		return state, &RequestError{paramCursor, "cursor can no longer be used, as " + problem + "; start again"}
	}
	return minted, nil
}

// validate checks what only the Go API can get wrong, and the range.
func (req *Request) validate() error {
	if _, err := tenant.Parse(string(req.Tenant)); err != nil {
		return &RequestError{"tenant", err.Error()}
	}
	if err := (filter.Filter{WorkflowID: req.Filter.WorkflowID}).Validate(); err != nil {
		return invalid(paramWorkflow, err)
	}
	if err := req.Filter.Validate(); err != nil {
		return &RequestError{paramStatus, err.Error()}
	}
	if err := req.Created.Validate(); err != nil {
		return invalid(paramSince, err)
	}
	if _, err := parseOrder(string(cmp.Or(req.Order, Newest))); err != nil {
		return invalid(paramOrder, err)
	}
	if req.Limit < 0 {
		return invalid(paramLimit, errors.New("is negative"))
	}
	return nil
}

// unsupported returns the parameter that asks for more than e offers, if any.
func (e *Engine) unsupported(s *cursor.State) (field, problem string) {
	switch missing := s.Filter.Fields() &^ e.filters; {
	case missing&filter.ByWorkflow != 0:
		return paramWorkflow, "this list does not support filtering by workflowId"
	case missing&filter.ByStatus != 0:
		return paramStatus, "this list does not support filtering by status"
	case s.Filter.Statuses.Len() > 1 && !e.features.SeveralStatuses:
		return paramStatus, "this list does not support more than one status at a time"
	case (s.OldestFirst || s.Backward) && !e.features.Ascending:
		return paramOrder, "this list does not support the order oldest"
	}
	return "", ""
}
