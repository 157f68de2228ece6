package runlist

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// No store sorts by duration. For each page, the engine reads the list newest first, with only
// the times of each run, and keeps the best. It then fetches those that the page shows.

const (
	// maxRanked is where a ranking ends.
	maxRanked = 1000

	// rankBatch is the fewest runs that are read between two sortings.
	rankBatch = 100
)

// A ranked is a run in a ranking.
type ranked struct {
	duration time.Duration
	position storage.Position
	id       filter.ID
	from     paging.Place // from where the store lists it first
}

// A ranking finds the longest or shortest runs of a list.
type ranking struct {
	engine   *Engine
	tenant   tenant.ID
	terms    filter.Terms
	shortest bool
	size     int // the most runs that it keeps
	warn     func(error)

	reader scan.Reader
	runs   []ranked  // the best first, once sorted
	since  time.Time // if not zero, no run that was created earlier takes part
}

// compare returns -1 if a is shown before b.
func (r *ranking) compare(a, b ranked) int {
	order := cmp.Or(cmp.Compare(a.duration, b.duration), a.position.Compare(b.position))
	if r.shortest {
		return order
	}
	return -order
}

// begin points the reader at a place in the list of the runs that also meet more terms.
func (r *ranking) begin(from paging.Place, more ...filter.Term) {
	if !r.since.IsZero() {
		more = append(more, filter.Compare(filter.FieldCreated, filter.GreaterOrEqual, r.since))
	}
	terms := with(r.terms, more...)
	if r.engine.features.Expressions != nil {
		from.Hint = "" // it belongs to another filter
	}
	r.reader.Begin(r.engine.plan(r.tenant, &token.State{Terms: terms}), from)
}

// contenders returns what a run must meet to enter the ranking as it stands.
func (r *ranking) contenders() filter.Expr {
	if len(r.runs) < r.size {
		return filter.Has(filter.FieldDuration)
	}
	// The runs to come are older, and so win a tie only among the shortest.
	op := filter.Greater
	if r.shortest {
		op = filter.LessOrEqual
	}
	return filter.Compare(filter.FieldDuration, op, r.runs[r.size-1].duration)
}

// scan ranks the runs beyond a place, and reports false if the deadline came before their end.
// It asks anew after each batch, so a store that takes expressions returns ever fewer rows. The
// batches grow for the lists in which that does not help, such as one whose older runs are slower.
func (r *ranking) scan(ctx context.Context, from paging.Place, deadline time.Time) (whole bool, err error) {
	batch := max(r.size, rankBatch)
	o := scan.Options{Warn: r.warn, Rows: scan.MaxLimit, Drop: record.All, Deadline: deadline}
	o.Pass = func() bool {
		from = r.reader.Place()
		return !paging.Overdue(deadline)
	}
	o.Take = func(row *scan.Row) bool {
		duration, _ := row.Record.Duration()
		r.runs = append(r.runs, ranked{duration, row.Position(), filter.ID(row.Record.Opaque), from})
		return o.Pass() && len(r.runs) < r.size+batch
	}
	for {
		if r.engine.features.Expressions != nil {
			o.Rows = r.size + batch - len(r.runs)
		}
		r.begin(from, r.contenders())
		end, err := r.reader.Read(ctx, o)
		slices.SortFunc(r.runs, r.compare)
		r.runs = r.runs[:min(len(r.runs), r.size)]
		if err != nil || end == scan.Exhausted || paging.Overdue(deadline) {
			return end == scan.Exhausted, err
		}
		batch = min(batch+batch/4, scan.MaxLimit)
	}
}

// rank ranks the runs as far back as the time allows. If that is not all of them, it goes on
// to the end of the instant that it has come to, for at most grace.
func (r *ranking) rank(ctx context.Context, deadline time.Time, grace time.Duration) error {
	whole, err := r.scan(ctx, paging.Place{}, deadline)
	if whole || err != nil {
		return err
	}
	r.since = r.reader.SearchedTo()
	reached := r.reader.Place()
	if r.engine.features.Terms&filter.ByCreated != 0 { // the store's filter changes, and its hints were for the old one
		reached.Hint = ""
		for i := range r.runs {
			r.runs[i].from.Hint = ""
		}
	}
	_, err = r.scan(ctx, reached, time.Now().Add(grace))
	return err
}

// window returns the indexes [first, end) of the runs that the walk in state shows next, at most limit.
func (r *ranking) window(state *token.State, limit int) (first, end int) {
	n := min(len(r.runs), maxRanked)
	at, found := slices.BinarySearchFunc(r.runs[:n], ranked{duration: state.Rank.Duration, position: state.Place.After}, r.compare)
	switch {
	case state.Place.After == (storage.Position{}) && state.Backward:
		at = n
	case state.Place.After == (storage.Position{}):
		at = 0
	case found && !state.Backward:
		at++
	}
	if state.Backward {
		end = max(0, at-state.Skip)
		return max(0, end-limit), end
	}
	first = min(n, at+state.Skip)
	return first, min(n, first+limit)
}

// load puts a run on the page, unless it has gone or changed since it was ranked.
func (r *ranking) load(ctx context.Context, p *page, run ranked) error {
	o := scan.Options{Rows: 1, Drop: p.view.Drop &^ record.FieldMembers(filter.FieldDuration), Last: &run.position}
	o.Warn = func(err error) {
		if !errors.Is(err, storage.ErrSkipped) { // those are known already
			r.warn(err)
		}
	}
	o.Take = func(row *scan.Row) bool {
		duration, ok := row.Record.Duration()
		same := ok && duration == run.duration && row.Position().Compare(run.position) == 0
		return !same || p.take(row)
	}
	if r.engine.offer.Lookup && !r.engine.features.ReusesIDs && r.terms.Fields()&filter.ByID == 0 {
		r.begin(paging.Place{}, run.id)
	} else {
		r.begin(run.from, filter.Compare(filter.FieldDuration, filter.Equal, run.duration))
	}
	_, err := r.reader.Read(ctx, o)
	return cmp.Or(p.breach, err)
}

// readRanking fills the page with the runs of a walk by duration.
func (e *Engine) readRanking(ctx context.Context, p *page, req *Request, state *token.State, deadline time.Time) error {
	p.clear()
	r := &ranking{engine: e, tenant: req.Tenant, terms: state.Terms, shortest: state.OldestFirst, since: state.Rank.Since, warn: p.problems.add}
	r.size = maxRanked + 1 // one more shows that the total is capped
	if req.Cursor == "" && !req.Count {
		r.size = min(r.size, state.Skip+p.limit+1)
	}
	grace := (e.config.Timeout - e.config.Budget) / 4
	if req.Cursor != "" { // a further page must get as far as the first did
		deadline = deadline.Add(grace)
	}
	if err := r.rank(ctx, deadline, grace); err != nil {
		return err
	}

	first, end := r.window(state, p.limit)
	runs, beyond := r.runs[first:end], end < min(len(r.runs), maxRanked)
	if state.Backward {
		slices.Reverse(runs)
		beyond = first > 0
	}
	giveUp, tried := time.Now().Add(grace), 0
	for _, run := range runs {
		if tried > 0 && paging.Overdue(giveUp) {
			break
		}
		if err := r.load(ctx, p, run); err != nil || p.share.wanted > 0 {
			return err
		}
		if p.more { // the page has no room for it
			break
		}
		tried++
	}

	p.matches, p.more = len(r.runs), beyond || tried < len(runs)
	p.rankedSince = r.since
	if tried > 0 {
		p.firstRanked, p.lastRanked = runs[0], runs[tried-1]
	}
	if !r.since.IsZero() {
		p.end = scan.Late
	}
	return nil
}

// mintRankCursors is [Engine.mintCursors] for a ranking.
func (e *Engine) mintRankCursors(p *page, scope token.Scope, state token.State, wayBack bool) {
	p.result.Short, p.result.SearchedTo = p.end == scan.Late, p.rankedSince
	mint := func(at ranked, backward bool) {
		state.Place, state.Backward, state.Skip = paging.Place{After: at.position}, backward, 0
		state.Rank = &token.Rank{Duration: at.duration, Since: p.rankedSince}
		if backward {
			p.result.PrevCursor = e.keys.Mint(scope, state)
		} else {
			p.result.NextCursor = e.keys.Mint(scope, state)
		}
	}
	onward := state.Backward
	if p.more {
		mint(p.lastRanked, onward)
	}
	if wayBack {
		mint(p.firstRanked, !onward) // from an empty page, that starts at the end
	}
}
