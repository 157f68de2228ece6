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

// MaxQuery is the length of the longest query string.
const MaxQuery = 8 << 10

// Query parses the query string of r. Unlike r.URL.Query, it does not pass
// over the parts that it cannot read, which could widen a list.
func Query(r *http.Request) (url.Values, error) {
	if len(r.URL.RawQuery) > MaxQuery {
		return nil, errors.New("the query string is longer than 8 KiB")
	}
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return nil, fmt.Errorf("the query string does not parse: %w", err)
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
	if r.Method != http.MethodHead {
		_, _ = w.Write(body) // a client that has gone cannot be told
	}
}

// RetryAfter sets that header to d, rounded up to at least one second.
func RetryAfter(w http.ResponseWriter, d time.Duration) {
	w.Header().Set("Retry-After", strconv.FormatInt(int64(max(d-1, 0)/time.Second)+1, 10))
}
