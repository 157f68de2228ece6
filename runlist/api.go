package runlist

import (
	"cmp"
	"context"
	"fmt"
	"iter"

	"github.com/listruns/listruns/storage"
)

// A Result is one page of the Go API.
type Result struct {
	Runs []storage.Run

	// NextCursor and PrevCursor lead to the pages after and before this one. The
	// one that leads onward, in the direction just travelled, is empty when
	// nothing lies that way. The one that leads back is set whenever the
	// request had a cursor and the store can ascend.
	NextCursor, PrevCursor string

	// Total, if Request.Count asked for it, is the number of runs in the whole
	// list, up to 1,000. TotalCapped says that there are more.
	Total       int
	TotalCapped bool
}

// List returns one page. It has the abilities and the checks of browse, but it
// never cuts runs down to keep a page under 32 MiB: it returns fewer, with a
// cursor.
//
// Its error is a [*RequestError], a [*storage.Breach] or the store's own.
func (e *Engine) List(ctx context.Context, req Request) (Result, error) {
	return e.list(ctx, &req, e.config.MaxPageSize)
}

// All yields every run that req selects, from req.Cursor on if there is one. An
// error ends the sequence. req.Limit only sets how many runs are fetched at a
// time; to stop early, leave the loop. No query is open while the loop's body
// runs, so that may write to the store.
func (e *Engine) All(ctx context.Context, req Request) iter.Seq2[storage.Run, error] {
	const stride = 250
	req.Limit, req.Count = cmp.Or(req.Limit, stride), false
	return func(yield func(storage.Run, error) bool) {
		for req := req; ; {
			result, err := e.list(ctx, &req, maxPageSize)
			if err != nil {
				yield(storage.Run{}, err)
				return
			}
			for i := range result.Runs {
				if !yield(result.Runs[i], nil) {
					return
				}
			}
			if req.Cursor = result.NextCursor; req.Cursor == "" {
				return
			}
		}
	}
}

func (e *Engine) list(ctx context.Context, req *Request, maxLimit int) (result Result, err error) {
	ev := newEvent(opAPI)
	ev.Tenant = req.Tenant
	defer func() {
		if ev.Err = err; err != nil {
			ev.fail(ctx)
		}
		e.observe(ctx, &ev)
	}()
	p, err := e.fetch(ctx, req, &ev, maxLimit)
	if err != nil {
		return Result{}, err
	}
	defer p.release()
	ev.Bytes = len(p.buf) - len(bodyPrefix)
	result = p.result
	result.Runs = make([]storage.Run, len(p.ends))
	for i := range result.Runs {
		if err := result.Runs[i].UnmarshalJSON(p.run(i)); err != nil {
			return Result{}, fmt.Errorf("runlist: %w", &storage.Breach{Rule: storage.RuleValid, Err: err})
		}
		result.Runs[i].Dropped = storage.Members(p.view.Drop)
	}
	return result, nil
}
