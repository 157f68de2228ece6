package runlist

import (
	"context"
	"encoding/json"
	"net/http"
	"net/url"
	"strconv"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/reply"
	"github.com/listruns/listruns/internal/rfc3339"
	"github.com/listruns/listruns/internal/token"
)

// The operations. The first two also name kinds of cursor, so cannot change.
const (
	opList    = "list"
	opBrowse  = "browse"
	opSummary = "summary"
	opAPI     = "api"
)

// ServeHTTP answers OpenWOP's GET /runs. It does not look at the path, so it
// can be mounted under any prefix and in any router.
func (e *Engine) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	e.serve(w, r, opList, (*Engine).answerPage)
}

// Browse returns the handler for a host's own UI and scripts, to be mounted at
// a vendor path such as /host/example/runs. It takes all that a [Request] holds,
// and refuses parameters that it does not know.
func (e *Engine) Browse() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { e.serve(w, r, opBrowse, (*Engine).answerPage) })
}

// Summary returns the handler for counts, to be mounted beside [Engine.Browse].
// It takes a [SummaryRequest] as parameters, and answers with a [Summary].
func (e *Engine) Summary() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { e.serve(w, r, opSummary, (*Engine).answerSummary) })
}

// An exchange is a request that has been admitted.
type exchange struct {
	w      http.ResponseWriter
	r      *http.Request
	values url.Values
	Event
}

// serve calls answer, which sends a body, or sends nothing and returns the reason.
func (e *Engine) serve(w http.ResponseWriter, r *http.Request, op string, answer func(*Engine, context.Context, *exchange) error) {
	x := &exchange{w: w, r: r, Event: newEvent(op)}
	ctx, err := e.receive(x)
	if err == nil {
		err = answer(e, ctx, x)
	}
	if x.Err = err; err != nil {
		e.refuse(w, r, &x.Event)
	}
	e.observe(ctx, &x.Event)
}

func (e *Engine) receive(x *exchange) (context.Context, error) {
	if e.config.Disabled || (x.r.Method != http.MethodGet && x.r.Method != http.MethodHead) {
		return x.r.Context(), errNotFound
	}
	admit := e.authenticate // a vendor's path has no OpenWOP version
	if x.Operation == opList {
		admit = e.admit
	}
	caller, err := admit(x.r, ScopeRead)
	if x.Tenant = caller.Tenant; err != nil {
		return caller.Context, err
	}
	if x.values, err = reply.Query(x.r, token.MaxLen); err != nil {
		err = &RequestError{Message: err.Error()}
	}
	return caller.Context, err
}

func (e *Engine) answerPage(ctx context.Context, x *exchange) error {
	in := inBrowse
	if x.Operation == opList { // which must ignore what the host does not advertise
		if in = inList; e.advertised&filter.ByWorkflow == 0 {
			delete(x.values, paramWorkflow)
		}
		if e.advertised&filter.ByStatus == 0 {
			delete(x.values, paramStatus)
		}
	}
	q, err := parse(x.values, in)
	if err != nil {
		return err
	}
	q.Tenant = x.Tenant
	p, err := e.fetch(ctx, &q.Request, &x.Event, e.config.MaxPageSize, nil)
	if err != nil {
		return err
	}
	defer p.release()
	e.send(x, p.body(q.Count))
	return nil
}

// body closes the JSON that p.buf holds the beginning of.
func (p *page) body(withTotal bool) []byte {
	b := append(p.buf[:len(p.buf)-min(len(p.ends), len(","))], ']')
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
	if p.result.Short {
		b = append(rfc3339.Append(append(b, `,"searchedTo":"`...), p.result.SearchedTo), '"')
	}
	p.buf = append(b, '}')
	return p.buf
}

func (e *Engine) answerSummary(ctx context.Context, x *exchange) error {
	req, err := ParseSummaryRequest(x.values)
	if err != nil {
		return err
	}
	req.Tenant = x.Tenant
	summary, err := e.summarize(ctx, &req, &x.Event)
	if err != nil {
		return err
	}
	body, err := json.Marshal(summary)
	if err == nil {
		e.send(x, body)
	}
	return err
}

func (e *Engine) send(x *exchange, body []byte) {
	if x.Bytes = len(body); x.Skipped > 0 {
		x.w.Header().Set("Listruns-Skipped", strconv.Itoa(x.Skipped))
	}
	e.write(x.w, x.r, http.StatusOK, body)
}

func (e *Engine) write(w http.ResponseWriter, r *http.Request, status int, body []byte) {
	reply.Write(w, r, status, "application/json", reply.Header{Key: versionHeader, Value: e.config.Version}, body)
}
