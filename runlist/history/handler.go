package history

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/reply"
	"github.com/listruns/listruns/internal/uuid"
	"github.com/listruns/listruns/runlist"
)

// Pattern is where QingLong's clients look for the history, as a pattern of
// [http.ServeMux].
const Pattern = "/api/v3/projects/{projectId}/packages/{packageName}/workflows/{workflowId}/runs"

const requestIDHeader = "X-Request-Id"

// ServeHTTP answers a GET of [Pattern]. It reads the target from the end of the
// path, so it can be mounted under any prefix and in any router.
func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c := call{Engine: e, event: newEvent()}
	c.req.RequestID = r.Header.Get(requestIDHeader)
	if !ident.IsIdentifier(c.req.RequestID) {
		c.req.RequestID = uuid.New()
	}
	page, failure := c.answer(r)
	status, body := http.StatusOK, []byte(nil)
	if failure == nil {
		const usualEntry = 288
		body = page.appendBody(make([]byte, 0, usualEntry*(len(page.Runs)+2)))
	} else {
		status, body = failure.Status, []byte(`{"code":"`+failure.Code+`"}`)
		advise(w, failure)
	}
	reply.Write(w, r, status, "application/json; charset=utf-8", reply.Header{Key: requestIDHeader, Value: c.req.RequestID}, body)

	ctx := c.context(r)
	c.event.Bytes = len(body)
	e.observe(ctx, &c.event, failure)
	if status == http.StatusServiceUnavailable && c.event.Outcome != "canceled" {
		cmp.Or(e.config.Logger, slog.Default()).LogAttrs(ctx, slog.LevelError, "history: request failed",
			slog.String("request", c.req.RequestID), slog.String("project", c.req.Target.ProjectID),
			slog.String("outcome", failure.Code), slog.Any("error", failure.Err))
	}
}

// answer makes the checks in the order of the contract: a caller learns what is
// wrong with the values of a request only once authorized.
func (c *call) answer(r *http.Request) (Page, *Error) {
	target, query, failure := parseRoute(r)
	if failure != nil {
		return Page{}, failure
	}
	c.req.Target = target
	if failure := c.authenticate(r); failure != nil {
		return Page{}, failure
	}
	ctx := c.context(r)
	invalid := c.req.parsePaging(query)
	if failure := c.authorize(ctx, invalid == nil); failure != nil {
		return Page{}, failure
	}
	if hasBody(r) {
		return Page{}, invalidBody.because(errors.New("the request has a body"))
	}
	if invalid != nil {
		return Page{}, invalidQuery.because(invalid)
	}
	return c.read(ctx)
}

func (c *call) authenticate(r *http.Request) *Error {
	caller, err := c.config.Authenticate(r)
	if err == nil {
		c.caller = caller
		return nil
	}
	if _, ok := errors.AsType[*runlist.RateLimit](err); ok {
		return rateLimited.because(err)
	}
	if _, ok := errors.AsType[runlist.Refusal](err); ok {
		return unauthenticated.because(err)
	}
	return authenticationUnavailable.because(err)
}

func (c *call) context(r *http.Request) context.Context {
	if c.caller.Context != nil {
		return c.caller.Context
	}
	return r.Context()
}

// advise sets the header that tells a client how to get past a failure.
func advise(w http.ResponseWriter, failure *Error) {
	switch failure.Status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusTooManyRequests:
		limit, _ := errors.AsType[*runlist.RateLimit](failure.Err)
		reply.RetryAfter(w, limit.RetryAfter)
	case http.StatusServiceUnavailable:
		reply.RetryAfter(w, 0)
	}
}
