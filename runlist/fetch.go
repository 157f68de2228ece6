package runlist

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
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
	p.limit = min(cmp.Or(req.Limit, e.config.DefaultPageSize), maxLimit)
	p.shelf = to
	p.backward = state.Backward
	p.reusedIDs = e.features.ReusesIDs
	p.share = e.newShare(ctx, req.Tenant)
	p.view = record.View{Drop: uint32((e.config.Drop | req.Drop) & droppable), Item: ev.Operation != opList}
	if !p.view.Item {
		p.view.Drop |= record.All &^ record.Snapshot
	}
	for err == nil {
		err = e.call(ctx, req.Tenant, func(ctx context.Context) error { return e.fill(ctx, p, req, state) })
		if err != nil || p.share.wanted == 0 {
			break
		}
		p.free() // those who wait hold no memory
		err = p.share.await(ctx)
	}
	ev.Warnings, ev.Skipped = p.problems.warnings, p.problems.skipped
	if err != nil {
		// The page is not released: a store that has failed may still be using it.
		p.share.keep(0)
		return nil, fmt.Errorf("runlist: %w", err)
	}

	ev.Rows = len(p.ends)
	p.result.Skipped = p.problems.skipped
	p.finish()
	wayBack := p.view.Item && (req.Cursor != "" || req.Skip > 0)
	switch {
	case p.lookedUp:
	case state.Rank != nil:
		e.mintRankCursors(p, scope, state, wayBack)
	default:
		e.mintCursors(p, scope, state, wayBack && e.offer.Oldest)
	}
	return p, nil
}

// call runs the store's code when it is the tenant's turn.
func (e *Engine) call(ctx context.Context, t tenant.ID, call func(context.Context) error) error {
	return paging.CallInTurn(ctx, e.calls, string(t), e.config.Timeout, call)
}

// plan divides the walk in state between the store and the engine.
func (e *Engine) plan(t tenant.ID, state *token.State) scan.Plan {
	list := scan.List{Tenant: t, Terms: state.Terms, Sort: state.Sort, Ascending: state.OldestFirst != state.Backward, Secret: e.config.Drop}
	return scan.Split(list, e.store, &e.features)
}

// fill reads the page and its total.
func (e *Engine) fill(ctx context.Context, p *page, req *Request, state token.State) (err error) {
	var deadline time.Time
	if p.view.Item { // GET /runs may not give a short page
		deadline = time.Now().Add(e.config.Budget)
	}
	p.clear()
	state.Terms = concreteTerms(&state, req.Tenant)
	p.lookedUp, err = e.lookUpOrList(ctx, req, &state, deadline, func(deadline time.Time) (found bool, err error) {
		if state.Rank != nil {
			err = e.readRanking(ctx, p, req, &state, deadline)
		} else {
			err = e.read(ctx, p, req.Tenant, &state, deadline)
		}
		return p.matches > 0, err
	})
	if err != nil || !req.Count || p.share.wanted > 0 {
		return err
	}
	return e.total(ctx, p, req, state, deadline)
}

// read fills the page with the runs of the walk in state.
func (e *Engine) read(ctx context.Context, p *page, t tenant.ID, state *token.State, deadline time.Time) (err error) {
	plan := e.plan(t, state)
	p.clear()
	p.reader.Begin(plan, state.Place)
	if state.Skip > 0 {
		p.matches, p.end, err = passOver(ctx, &p.reader, state.Skip, deadline, p.problems.add)
		p.skipLeft = state.Skip - p.matches
		if err != nil || p.end != scan.Satisfied {
			return err
		}
	}
	o := scan.Options{Take: p.take, Warn: p.problems.add, Rows: p.limit + 1, Drop: p.view.Drop, Deadline: deadline}
	if p.shelf == nil {
		o.MaxBytes = maxPageBytes
	}
	if plan.LoadsInVain(record.Bulky&^p.view.Drop) && !deadline.IsZero() {
		grace := (e.config.Timeout - e.config.Budget) / 4
		err = p.search(ctx, o, grace)
	} else {
		p.end, err = p.reader.Read(ctx, o)
	}
	return cmp.Or(p.breach, err)
}

// mintCursors sets the ways on from a page, and how far a short one has come.
func (e *Engine) mintCursors(p *page, scope token.Scope, state token.State, wayBack bool) {
	onward, back := &p.result.NextCursor, &p.result.PrevCursor
	if state.Backward {
		onward, back = back, onward
	}
	state.Skip = p.skipLeft
	switch {
	case p.more:
		state.Place = p.last
		*onward = e.keys.Mint(scope, state)
	case p.end == scan.Late:
		state.Place = p.reader.Place()
		*onward = e.keys.Mint(scope, state)
		p.result.Short = true
		p.result.SearchedTo = p.reader.SearchedTo()
	default:
		// An empty page that is not short lies past the end of the list. Its way
		// back starts at that end, and so skips nothing.
		state.Place = paging.Place{}
	}
	if !wayBack {
		return
	}
	if len(p.ends) > 0 {
		state.Place = p.first
	}
	state.Backward = !state.Backward
	state.Skip, state.Place.Hint = 0, ""
	*back = e.keys.Mint(scope, state)
}
