package runlist

import (
	"errors"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/reply"
	"github.com/listruns/listruns/storage"
)

// A RequestError is a caller's own mistake. Over HTTP it gives 400.
type RequestError struct {
	Field   string // the query parameter at fault, if one is
	Message string // safe to show to the caller
}

func (e *RequestError) Error() string { return e.Message }

var (
	errNotFound = errors.New("no such operation")
	errVersion  = errors.New("this operation is served under OpenWOP version 2 only")
)

// A failure is what a caller is told of an error.
type failure struct {
	status        int
	code, message string
}

// classify never lets the text of a host's or a store's error through.
func classify(err error) failure {
	if _, ok := errors.AsType[*storage.Breach](err); ok || errors.Is(err, errBadTenant) {
		return failure{http.StatusInternalServerError, "internal_error", "the host could not build a correct answer"}
	}
	if re, ok := err.(*RequestError); ok { //nolint:errorlint // a wrapped one is the store's own, not this caller's
		return failure{http.StatusBadRequest, "validation_error", re.Message}
	}
	if scope, ok := errors.AsType[missingScope](err); ok {
		return failure{http.StatusForbidden, "forbidden", scope.Error()}
	}
	if _, ok := errors.AsType[*RateLimit](err); ok {
		return failure{http.StatusTooManyRequests, "rate_limited", "too many requests; try again later"}
	}
	switch refusal, refused := errors.AsType[Refusal](err); {
	case refusal == ErrForbidden:
		return failure{http.StatusForbidden, "forbidden", "this caller may not do that"}
	case refused:
		return failure{http.StatusUnauthorized, refusal.code(), "a valid credential is required"}
	case errors.Is(err, errNotFound):
		return failure{http.StatusNotFound, "not_found", errNotFound.Error()}
	case errors.Is(err, errVersion):
		return failure{http.StatusNotAcceptable, "protocol_version_unsupported", errVersion.Error()}
	}
	return failure{http.StatusServiceUnavailable, "service_unavailable", "the service is unavailable; try again later"}
}

// refuse answers with the error ev.Err, and completes ev.
func (e *Engine) refuse(w http.ResponseWriter, r *http.Request, ev *Event) {
	f := ev.fail(r.Context())
	body := jsonscan.AppendString([]byte(`{"error":"`+f.code+`","message":`), f.message)
	switch f.status {
	case http.StatusBadRequest:
		if re, _ := errors.AsType[*RequestError](ev.Err); re.Field != "" {
			body = append(jsonscan.AppendString(append(body, `,"details":{"field":`...), re.Field), '}')
		}
	case http.StatusUnauthorized:
		// RFC 6750 gives no error code to a request that brought no token.
		if BearerToken(r) != "" || f.code != string(ErrUnauthenticated) {
			e.challenge(w, `error="invalid_token"`)
		} else {
			e.challenge(w)
		}
	case http.StatusForbidden:
		if scope, ok := errors.AsType[missingScope](ev.Err); ok {
			e.challenge(w, `error="insufficient_scope"`, "scope="+strconv.Quote(string(scope)))
		}
	case http.StatusNotAcceptable:
		body = append(body, `,"details":{"protocolVersions":["`+strings.Join(append(slices.Clip(e.config.OtherVersions), e.config.Version), `","`)+`"]}`...)
	case http.StatusTooManyRequests:
		limit, _ := errors.AsType[*RateLimit](ev.Err)
		reply.RetryAfter(w, limit.RetryAfter)
	case http.StatusServiceUnavailable:
		reply.RetryAfter(w, 0)
	}
	body = append(body, '}')
	ev.Bytes = len(body)
	e.write(w, r, f.status, body)
}
