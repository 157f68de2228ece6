package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The errors for an answer of 200 that cannot be used. They come wrapped.
var (
	ErrMalformed      = errors.New("the answer is malformed")
	ErrTooLarge       = errors.New("the answer is too large")
	ErrRepeatedCursor = errors.New("the host repeated a cursor, so the walk would never end")
)

// An Error is an answer other than 200.
type Error struct {
	Status int // such as 401

	// Code, Message and Field are as the host sent them, and empty if the answer
	// is not OpenWOP's, as that of a proxy is not.
	Code    string // such as "validation_error"
	Message string
	Field   string // the parameter at fault, if the host names one

	RetryAfter time.Duration // how long the host asks to be left alone, if it says
	Location   string        // the origin of a redirect that was not followed
}

// Error returns one line that is safe to print.
func (e *Error) Error() string {
	text := fmt.Sprint("the host answered ", e.Status)
	switch {
	case e.Location != "":
		text += ", a redirect to " + e.Location + " that is not followed"
	case e.Code != "":
		text += " " + e.Code + ": " + e.Message
	default:
		text += " " + http.StatusText(e.Status)
	}
	if e.RetryAfter > time.Second {
		text += fmt.Sprintf(" (retry after %s)", e.RetryAfter.Round(time.Second))
	}
	quoted := strconv.QuoteToGraphic(fmt.Sprintf("%.1000s", text))
	return strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`)
}

// retriable reports whether the same request may succeed later.
func (e *Error) retriable() bool {
	switch e.Status {
	case http.StatusTooManyRequests, http.StatusInternalServerError, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true
	}
	return false
}

func newError(resp *http.Response, body []byte) *Error {
	var envelope struct {
		Error, Message string
		Details        struct{ Field string }
	}
	_ = json.Unmarshal(body, &envelope) // any other body leaves the status to speak
	e := &Error{
		Status: resp.StatusCode, Code: envelope.Error, Message: envelope.Message, Field: envelope.Details.Field,
		RetryAfter: retryAfter(resp.Header),
	}
	if to, err := resp.Location(); err == nil && resp.StatusCode/100 == 3 {
		e.Location = origin(to)
	}
	return e
}

// retryAfter reads that header's seconds, or its date by the host's own clock.
func retryAfter(h http.Header) time.Duration {
	value := h.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return time.Duration(seconds) * time.Second
	}
	then, err := http.ParseTime(value)
	if err != nil {
		return 0
	}
	now, err := http.ParseTime(h.Get("Date"))
	if err != nil {
		now = time.Now()
	}
	return max(then.Sub(now), 0)
}
