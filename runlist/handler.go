package runlist

import (
	"context"
	"net/http"
	"net/url"
	"strconv"

	"github.com/listruns/listruns/internal/reply"
)

// The operations. The first two also name kinds of cursor, so cannot change.
const (
	opList   = "list"
	opBrowse = "browse"
	opAPI    = "api"
)

// ServeHTTP answers OpenWOP's GET /runs. It does not look at the path, so it
// can be mounted under any prefix and in any router.
func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.serve(w, r, opList, e.parseList)
}

// Browse returns the handler for a host's own UI and scripts, to be mounted at
// a vendor path such as /host/example/runs. Beyond GET /runs it offers several
// statuses, a time range, either order, the previous page, a choice of members
// and a total, and it refuses parameters that it does not know.
func (e *Engine) Browse() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e.serve(w, r, opBrowse, parseBrowse)
	})
}

func (e *Engine) serve(w http.ResponseWriter, r *http.Request, op string, parse func(url.Values) (Request, error)) {
	ev := newEvent(op)
	ctx, err := e.answer(w, r, parse, &ev)
	if ev.Err = err; err != nil {
		e.refuse(w, r, &ev)
	}
	e.observe(ctx, &ev)
}

// answer sends a page, or sends nothing and returns the reason.
func (e *Engine) answer(w http.ResponseWriter, r *http.Request, parse func(url.Values) (Request, error), ev *Event) (context.Context, error) {
	if e.config.Disabled || (r.Method != http.MethodGet && r.Method != http.MethodHead) {
		return r.Context(), errNotFound
	}
	caller, err := e.admit(r, ScopeRead)
	ctx := caller.Context
	if ev.Tenant = caller.Tenant; err != nil {
		return ctx, err
	}
	query, err := reply.Query(r)
	if err != nil {
		return ctx, &RequestError{Message: err.Error()}
	}
	req, err := parse(query)
	if err != nil {
		return ctx, err
	}
	req.Tenant = caller.Tenant
	p, err := e.fetch(ctx, &req, ev, e.config.MaxPageSize)
	if err != nil {
		return ctx, err
	}
	defer p.release()
	body := p.body(req.Count)
	ev.Bytes = len(body)
	e.write(w, r, http.StatusOK, body)
	return ctx, nil
}

// body closes the JSON that p.buf holds the beginning of.
func (p *page) body(withTotal bool) []byte {
	b := append(p.buf, ']')
	if p.result.NextCursor != "" {
		b = append(append(append(b, `,"nextCursor":"`...), p.result.NextCursor...), '"')
	}
	if p.result.PrevCursor != "" {
		b = append(append(append(b, `,"prevCursor":"`...), p.result.PrevCursor...), '"')
	}
	if withTotal {
		b = strconv.AppendInt(append(b, `,"total":`...), int64(p.result.Total), 10)
		b = strconv.AppendBool(append(b, `,"totalCapped":`...), p.result.TotalCapped)
	}
	p.buf = append(b, '}')
	return p.buf
}

func (e *Engine) write(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	reply.Write(w, r, status, "application/json", reply.Header{Key: versionHeader, Value: e.config.Version}, body)
}
