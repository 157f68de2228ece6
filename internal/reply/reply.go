// Package reply holds what all the handlers do alike with HTTP.
package reply

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	maxQuery = 8 << 10

	// patience is the time that a client has for each chunk of a large body.
	patience = 5 * time.Second
)

var errLongQuery = errors.New("the query string is longer than 8 KiB")

// Query parses the query string of r. Unlike r.URL.Query, it does not pass
// over the parts that it cannot read, which could widen a list. A cursor of up to
// maxCursor bytes does not count towards the limit, so that one can be added to
// any query that was accepted.
func Query(r *http.Request, maxCursor int) (url.Values, error) {
	size := len(r.URL.RawQuery)
	if size > maxQuery+len("&cursor=")+maxCursor {
		return nil, errLongQuery
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("the query string does not parse: %w", err)
	}
	if size > maxQuery && (!query.Has("cursor") || size > maxQuery+len("&cursor=")+len(query.Get("cursor"))) {
		return nil, errLongQuery
	}
	return query, nil
}

// A Header is the one header that marks every answer of a handler. Its key is
// in canonical form.
type Header struct{ Key, Value string }

// Write sends a complete answer that no cache may keep.
func Write(w http.ResponseWriter, r *http.Request, status int, contentType string, mark Header, body []byte) {
	// One allocation serves all the values.
	values := []string{contentType, strconv.Itoa(len(body)), "no-store", "nosniff", mark.Value}
	h := w.Header()
	for i, key := range [...]string{"Content-Type", "Content-Length", "Cache-Control", "X-Content-Type-Options", mark.Key} {
		h[key] = values[i : i+1 : i+1]
	}
	w.WriteHeader(status)
	switch {
	case r.Method == http.MethodHead:
	case len(body) <= 4*chunk:
		_, _ = w.Write(body) // a client that has gone cannot be told
	default:
		writeLarge(w, r, body)
	}
}

// writeLarge drops a client that stops reading, and keeps within the server's
// WriteTimeout. The server clears the deadline after each request.
func writeLarge(w http.ResponseWriter, r *http.Request, body []byte) {
	pacer := NewPacer(w, patience)
	server, _ := r.Context().Value(http.ServerContextKey).(*http.Server)
	if server != nil && server.WriteTimeout > 0 {
		pacer.latest = time.Now().Add(server.WriteTimeout)
	}
	_, _ = pacer.Write(body) // a client that has gone cannot be told
}

// RetryAfter sets that header to d, rounded up to at least one second.
func RetryAfter(w http.ResponseWriter, d time.Duration) {
	w.Header().Set("Retry-After", strconv.FormatInt(int64(max(d-1, 0)/time.Second)+1, 10))
}
