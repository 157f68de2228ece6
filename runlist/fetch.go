package runlist

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/tenant"
)

// fetch returns the checked page that req asks for, in the order to show it,
// with its cursors. The caller releases it.
func (e *Engine) fetch(ctx context.Context, req *Request, ev *Event, maxLimit int, to shelf) (*page, error) {
	// The Go API shares browse's abilities, and so its cursors.
	scope := token.Scope{Tenant: req.Tenant, Kind: opBrowse, Name: e.config.Name}
	if ev.Operation == opList {
		scope.Kind = opList
	}
	state, err := e.resolve(req, scope)
	if err != nil {
		return nil, err
	}

	p := pages.Get().(*page)
	p.limit, p.shelf, p.backward = min(cmp.Or(req.Limit, e.config.DefaultPageSize), maxLimit), to, state.Backward
	p.view = record.View{Drop: uint32((e.config.Drop | req.Drop) & optional), Item: ev.Operation != opList}
	if !p.view.Item {
		p.view.Drop |= record.All &^ record.Snapshot
	}
	p.share = e.newShare(ctx, req.Tenant)
	var next token.State
	var byID bool
	for err == nil {
		err = e.call(ctx, req.Tenant, func(ctx context.Context) (err error) {
			next, byID, err = e.fill(ctx, p, req, state)
			return err
		})
		if err != nil || p.share.wanted == 0 {
			break
		}
		// Those who wait hold no memory.
		if p.buf, p.large, p.scratch = nil, nil, nil; to != nil {
			to.free()
		}
		err = p.share.await(ctx)
	}
	if ev.Warnings, ev.Skipped = p.warnings, p.skipped; p.breach != nil {
		err = p.breach
	}
	if err != nil {
		// The page is not released: a store that has failed may still be using it.
		p.share.keep(0)
		return nil, fmt.Errorf("runlist: %w", err)
	}

	ev.Rows, p.result.Skipped = len(p.ends), p.skipped
	p.finish()
	if !byID {
		e.mintCursors(p, scope, next, p.view.Item && e.offer.Oldest && (req.Cursor != "" || req.Skip > 0))
	}
	return p, nil
}

// call runs the store's code when it is the tenant's turn.
func (e *Engine) call(ctx context.Context, t tenant.ID, call func(context.Context) error) error {
	return paging.CallInTurn(ctx, e.calls, string(t), e.config.Timeout, call)
}

// fill reads the page and its total. It returns the state with what is left of
// its skip, and whether the page is that of a run that was looked up by its id.
func (e *Engine) fill(ctx context.Context, p *page, req *Request, state token.State) (_ token.State, byID bool, err error) {
	var deadline time.Time
	if p.view.Item { // GET /runs may not give a short page
		deadline = time.Now().Add(e.config.Budget)
	}
	byID, err = e.byIDOrText(req, &state, deadline, func(deadline time.Time) (bool, error) {
		err := e.read(ctx, p, req.Tenant, &state, deadline)
		return p.matched, err
	})
	if err == nil && req.Count && p.share.wanted == 0 {
		p.result.Total, p.result.TotalCapped, err = e.count(ctx, &p.scan, state)
	}
	return state, byID, err
}

func (e *Engine) read(ctx context.Context, p *page, t tenant.ID, state *token.State, deadline time.Time) (err error) {
	p.clear()
	p.begin(e, e.plan(t, state), state.Place, deadline)
	if skip := state.Skip; skip > 0 {
		state.Skip, err = p.pass(ctx, skip)
		if p.matched = state.Skip < skip; err != nil || p.end != satisfied {
			return err
		}
	}
	if p.shelf == nil {
		p.maxBytes = maxPageBytes
	}
	if e.features.ObeysDrop && p.residual != nil && bulky&^p.view.Drop&^p.needs != 0 && !deadline.IsZero() {
		return p.search(ctx, (e.config.Timeout-e.config.Budget)/4)
	}
	return p.read(ctx, p, p.limit+1, p.view.Drop)
}

// mintCursors sets the ways on from a page, and how far a short one has come.
func (e *Engine) mintCursors(p *page, scope token.Scope, state token.State, wayBack bool) {
	onward, back := &p.result.NextCursor, &p.result.PrevCursor
	if state.Backward {
		onward, back = back, onward
	}
	switch {
	case p.more:
		state.Place = p.last.place()
		state.Hint = p.lastHint
		*onward = e.keys.Mint(scope, state)
	case p.end == late:
		state.Place = p.place()
		*onward = e.keys.Mint(scope, state)
		p.result.Short, p.result.SearchedTo = true, p.searchedTo()
	default:
		// An empty page that is not short lies past the end of the list. Its way
		// back starts at that end, and so skips nothing.
		state.Place = token.Place{}
	}
	if wayBack {
		if len(p.ends) > 0 {
			state.Place = p.first.place()
		}
		state.Backward, state.Skip, state.Hint = !state.Backward, 0, ""
		*back = e.keys.Mint(scope, state)
	}
}

// searchedTo returns the sort time that the scan is known to have reached. If it
// has met only hidden rows, that is where it began.
func (s *scan) searchedTo() time.Time {
	switch {
	case !s.known().IsZero():
		return s.known()
	case s.query.Ascending:
		return s.span.Since
	}
	return cmp.Or(s.span.Until, time.Now().UTC())
}
