package history

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/reply"
	"github.com/listruns/listruns/storage"
)

const (
	paramLimit     = "limit"
	paramAfterTime = "after_admitted_at_ms"
	paramAfterRun  = "after_run_id"
)

// parseRoute makes the checks that come before authentication.
func parseRoute(r *http.Request) (storage.Target, url.Values, *Error) {
	target, ok := parsePath(r.URL.EscapedPath())
	if !ok || r.Method != http.MethodGet {
		return target, nil, routeNotFound.because(errors.New("no such operation"))
	}
	if err := target.Validate(); err != nil {
		return target, nil, invalidPath.because(err)
	}
	query, err := reply.Query(r, 0)
	if err != nil {
		return target, nil, invalidRouteQuery.because(err)
	}
	for name := range query {
		if name != paramLimit && name != paramAfterTime && name != paramAfterRun {
			return target, nil, invalidRouteQuery.because(fmt.Errorf("unknown parameter %s", ident.Quote(name)))
		}
	}
	return target, query, nil
}

// parsePath reads the target from the end of an escaped path. A router may have
// stripped all that comes before the project.
func parsePath(path string) (t storage.Target, ok bool) {
	var s [7]string
	for i := len(s) - 1; i >= 0 && path != ""; i-- {
		slash := strings.LastIndexByte(path, '/')
		s[i], _ = url.PathUnescape(path[slash+1:]) // EscapedPath is well formed
		path = path[:max(slash, 0)]
	}
	t = storage.Target{ProjectID: s[1], PackageName: s[3], WorkflowID: s[5]}
	return t, (s[0] == "projects" || s[0] == "" && path == "") && s[2] == "packages" && s[4] == "workflows" && s[6] == "runs"
}

// parsePaging sets the limit and the cursor from a query of known parameters.
func (r *Request) parsePaging(query url.Values) error {
	for name, values := range query {
		if len(values) > 1 {
			return errors.New(name + " is given more than once")
		}
	}
	if query.Has(paramLimit) {
		limit := parseNumber(query.Get(paramLimit))
		if limit < 1 || limit > maxLimit {
			return errLimit
		}
		r.Limit = int(limit)
	}
	if query.Has(paramAfterTime) || query.Has(paramAfterRun) {
		r.After = &storage.EntryPosition{AdmittedAtMs: parseNumber(query.Get(paramAfterTime)), RunID: query.Get(paramAfterRun)}
	}
	return r.validatePaging()
}

// parseNumber returns a negative number unless s is one in its only spelling.
func parseNumber(s string) int64 {
	if n, err := strconv.ParseInt(s, 10, 64); err == nil && strconv.FormatInt(n, 10) == s {
		return n
	}
	return -1
}

// hasBody reads at most one byte. A body that breaks off counts as one.
func hasBody(r *http.Request) bool {
	if r.ContentLength > 0 {
		return true
	}
	if r.Body == nil || r.Body == http.NoBody {
		return false
	}
	_, err := io.ReadFull(r.Body, make([]byte, 1))
	return !errors.Is(err, io.EOF)
}
