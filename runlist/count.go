package runlist

import (
	"context"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

// countCap is where a total stops, so that it costs no more than a large page.
const countCap = 1000

// total gives a page that has been read the size of its whole list. It counts the
// list's own rows, without their members, so the two cannot differ.
func (e *Engine) total(ctx context.Context, p *page, req *Request, state token.State, deadline time.Time) (err error) {
	state.OldestFirst, state.Backward = false, false
	plan := e.plan(req.Tenant, &state)
	counter, isCounter := e.store.(storage.Counter)
	query, countable := plan.CountQuery(countCap + 1)

	n, end := 0, scan.Exhausted
	switch {
	case state.Rank != nil:
		n, end = p.matches, p.end
	case req.Cursor == "" && p.end == scan.Exhausted && (p.lookedUp || !isCounter): // the page has met the whole list
		n = p.matches
	case isCounter && countable:
		n, err = counter.CountRuns(ctx, query)
	default:
		var r scan.Reader
		r.Begin(plan, paging.Place{})
		n, end, err = passOver(ctx, &r, countCap+1, deadline, nil)
	}
	p.result.Total = min(n, countCap)
	p.result.TotalCapped = n > countCap || end != scan.Exhausted
	return err
}

// passOver reads past at most so many matches, and returns how many it met.
func passOver(ctx context.Context, r *scan.Reader, most int, deadline time.Time, warn func(error)) (n int, end scan.End, err error) {
	count := func(*scan.Row) bool {
		n++
		return n < most
	}
	end, err = r.Read(ctx, scan.Options{Take: count, Warn: warn, Rows: most, Drop: record.All, Deadline: deadline})
	return n, end, err
}
