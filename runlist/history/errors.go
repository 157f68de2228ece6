package history

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/listruns/listruns/runlist"
)

// An Error is why a request got no page.
type Error struct {
	Status int    // the HTTP status
	Code   string // such as "forbidden"; all that an HTTP caller is told
	Err    error  // the cause: a [*storage.Breach] if the store broke its contract
}

func (e *Error) Error() string { return "history: " + e.Code + ": " + e.Err.Error() }
func (e *Error) Unwrap() error { return e.Err }

// An answer is an [Error] without its cause.
type answer struct {
	status int
	code   string
}

// The answers, in the order in which a request can meet them.
var (
	routeNotFound             = answer{http.StatusNotFound, "route_not_found"}
	invalidPath               = answer{http.StatusBadRequest, "invalid_route_path"}
	invalidRouteQuery         = answer{http.StatusBadRequest, "invalid_route_query"}
	unauthenticated           = answer{http.StatusUnauthorized, "authentication_required"}
	rateLimited               = answer{http.StatusTooManyRequests, "authentication_rate_limited"}
	authenticationUnavailable = answer{http.StatusServiceUnavailable, "authentication_unavailable"}
	forbidden                 = answer{http.StatusForbidden, "forbidden"}
	authorizationUnavailable  = answer{http.StatusServiceUnavailable, "authorization_unavailable"}
	invalidBody               = answer{http.StatusBadRequest, "invalid_request_body"}
	invalidQuery              = answer{http.StatusBadRequest, "invalid_workflow_run_query"}
	fenceChanged              = answer{http.StatusConflict, "authorization_fence_changed"}
	listUnavailable           = answer{http.StatusServiceUnavailable, "workflow_run_list_unavailable"}
	auditUnavailable          = answer{http.StatusServiceUnavailable, "security_audit_unavailable"}
)

func (a answer) because(err error) *Error { return &Error{a.status, a.code, err} }

func newEvent() runlist.Event {
	return runlist.Event{Operation: Operation, Outcome: "ok", Status: http.StatusOK, Start: time.Now()}
}

// observe completes ev with the request's failure, if any, and reports it.
func (e *Engine) observe(ctx context.Context, ev *runlist.Event, failure *Error) {
	ev.Duration = time.Since(ev.Start)
	if failure != nil {
		ev.Status, ev.Outcome, ev.Err = failure.Status, failure.Code, failure
		// A denial is recorded even for a caller who has left, so that one's
		// failure is never the caller's doing.
		if failure.Status == http.StatusServiceUnavailable && failure.Code != auditUnavailable.code &&
			errors.Is(ctx.Err(), context.Canceled) {
			ev.Outcome = "canceled"
		}
	}
	if e.config.Observe != nil {
		e.config.Observe(ctx, *ev)
	}
}
