package runlist

import (
	"cmp"
	"context"
	"fmt"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// countCap is where a total stops, so that it costs no more than a large page.
const countCap = 1000

// fetch returns the checked page that req asks for, in the order to show it,
// with its cursors. The caller releases it.
func (e *Engine) fetch(ctx context.Context, req *Request, ev *Event, maxLimit int) (*page, error) {
	// The Go API shares browse's abilities, and so its cursors.
	scope := cursor.Scope{Tenant: req.Tenant, Kind: opBrowse, Name: e.config.Name}
	if ev.Operation == opList {
		scope.Kind = opList
	}
	state, err := e.resolve(req, scope)
	if err != nil {
		return nil, err
	}
	counter, canCount := e.store.(storage.Counter)
	if req.Count && !canCount {
		return nil, &RequestError{paramCount, "this list does not support count"}
	}

	p := newPage()
	p.query = storage.Query{
		Tenant:    req.Tenant,
		Filter:    state.Filter,
		Limit:     min(cmp.Or(req.Limit, e.config.DefaultPageSize), maxLimit) + 1,
		Ascending: state.OldestFirst != state.Backward,
	}
	p.created = state.Created
	p.view = record.View{Drop: uint32(e.config.Drop | req.Drop), Item: ev.Operation != opList}
	p.mayEndEarly = ev.Operation == opAPI
	p.start(state.After, e.features.Precision)

	err = paging.Call(ctx, e.config.Timeout, func(ctx context.Context) error {
		if err := p.fill(ctx, e.store); err != nil || !req.Count {
			return err
		}
		n, err := counter.CountRuns(ctx, storage.CountQuery{
			Tenant: req.Tenant, Filter: state.Filter, Created: roundRange(state.Created, e.features.Precision), Limit: countCap + 1,
		})
		p.result.Total, p.result.TotalCapped = min(n, countCap), n > countCap
		return err
	})
	if ev.Warnings = p.warnings; p.breach != nil {
		err = p.breach
	}
	if err != nil {
		// The page is not released: a store that has failed may still be using it.
		return nil, fmt.Errorf("runlist: %w", err)
	}

	ev.Rows = len(p.ends)
	onward, back := &p.result.NextCursor, &p.result.PrevCursor
	if state.Backward {
		p.reverse()
		onward, back = back, onward
	}
	if p.more {
		state.After = p.last.position()
		*onward = e.config.Keys.Mint(scope, state)
	}
	if req.Cursor != "" && ev.Operation != opList && e.features.Ascending {
		// An empty page lies past the end of the list and has no first row. Its
		// way back starts at that end, and so skips nothing.
		state.After, state.Backward = p.first.position(), !state.Backward
		*back = e.config.Keys.Mint(scope, state)
	}
	return p, nil
}

// fill asks the store for the page. That is one call, unless a time range had
// to start short of its bound and the rows in between used up the limit.
func (p *page) fill(ctx context.Context, store storage.Storage) error {
	const skipStride = 256
	r := &receiver{p}
	defer func() { r.page = nil }()
	for q := p.query; ; {
		p.offered = 0
		if err := store.ListRuns(ctx, q, r); err != nil || p.stopped || p.offered < q.Limit {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		after := p.sequence.Position()
		q.After, q.Limit = &after, max(q.Limit, skipStride)
	}
}
