package runlist

import (
	"context"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

// countCap is where a total stops, so that it costs no more than a large page.
const countCap = 1000

// A countdown is the sink that passes over some rows.
type countdown int

func (*countdown) lean() bool { return true }

func (c *countdown) take(*record.Record, time.Time, []byte) bool {
	*c--
	return *c > 0
}

// pass reads past n matches, and returns how many of them it did not come to.
func (s *scan) pass(ctx context.Context, n int) (left int, err error) {
	c := countdown(n)
	err = s.read(ctx, &c, n, record.All)
	return int(c), err
}

// count returns the size of the whole list up to countCap, and whether there may be more.
func (e *Engine) count(ctx context.Context, from *scan, state token.State) (total int, capped bool, err error) {
	state.OldestFirst, state.Backward = false, false
	p := e.plan(from.query.Tenant, &state)
	counter, ok := e.store.(storage.Counter)
	bounded := filter.ByCreated | (filter.ByWorkflow|filter.ByStatus)&^e.features.MissingFilters
	if ok && !state.ByFinish && p.residual == nil && state.Terms.Fields()&^bounded == 0 {
		n, err := counter.CountRuns(ctx, storage.CountQuery{
			Tenant: p.query.Tenant, Filter: p.query.Filter, Created: roundRange(p.span, e.features.Precision), Limit: countCap + 1,
		})
		return min(n, countCap), n > countCap, err
	}
	s := new(scan)
	s.begin(e, p, token.Place{}, from.deadline)
	left, err := s.pass(ctx, countCap+1)
	return min(countCap+1-left, countCap), s.end != exhausted, err
}
