package storagetest_test

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/tenant"
)

// A table is a correct store made of parts, each of which a test can replace.
// They are named after the clauses of a query.
type table struct {
	storagetest.Harness
	features storage.Features

	mu   sync.Mutex
	rows []*row // in the order of writing; a row is replaced, never changed
	seq  int

	write func(*row) error             // on the way in
	read  func(*storage.Run)           // on the way out
	bind  func(q *storage.Query) error // on a query's way in

	sameTenant, sameWorkflow func(stored, asked string) bool
	matches, beyond, where   func(*row, storage.Query) bool
	orderBy                  func(a, b *row) int // oldest first

	find  func(storage.Query) []*row
	emit  func(context.Context, []*row, storage.Page) error
	count func(storage.CountQuery) int

	// These serve the abilities that able adds.
	term          func(*row, filter.Term) bool
	orderByFinish func(a, b *row) int
	tally         func(storage.Query, *storage.Tally)
	list          func(context.Context, storage.Query, storage.Page) error
}

type row struct {
	storage.Run
	seq    int           // counts writes
	column filter.Status // for a table that keeps the status twice
	facts  *filter.Facts // the index of terms
}

func newTable() *table {
	t := &table{features: storage.Features{SeveralStatuses: true, Ascending: true, Precision: time.Nanosecond}}
	t.Harness = storagetest.Harness{
		Store: t, Insert: t.insert, Update: t.update, Delete: t.delete,
		Members: storage.AllMembers, KeepsOwner: true, Seed: 1,
	}
	t.write = func(*row) error { return nil }
	t.read = func(*storage.Run) {}
	t.bind = func(*storage.Query) error { return nil }
	t.sameTenant = func(stored, asked string) bool { return stored == asked }
	t.sameWorkflow = t.sameTenant
	t.matches = func(r *row, q storage.Query) bool {
		return (q.Filter.WorkflowID == "" || t.sameWorkflow(r.WorkflowID, q.Filter.WorkflowID)) &&
			(q.Filter.Statuses == 0 || q.Filter.Statuses.Has(r.Status)) &&
			(!q.ByFinish || !r.CompletedAt.IsZero()) &&
			!slices.ContainsFunc(q.Terms, func(term filter.Term) bool { return !t.term(r, term) })
	}
	t.beyond = func(r *row, q storage.Query) bool { return direction(q)*q.Position(&r.Run).Compare(*q.After) > 0 }
	t.where = func(r *row, q storage.Query) bool {
		return t.owns(r, q) && t.matches(r, q) && (q.After == nil || t.beyond(r, q))
	}
	t.orderBy = func(a, b *row) int { return a.Position().Compare(b.Position()) }
	t.find = func(q storage.Query) []*row { return first(q.Limit, t.all(q)) }
	t.emit = func(ctx context.Context, rows []*row, page storage.Page) error {
		for _, r := range rows {
			if ctx.Err() != nil || !t.add(page, r) {
				break
			}
		}
		return ctx.Err()
	}
	t.count = func(q storage.CountQuery) int {
		rows := t.all(storage.Query{Tenant: q.Tenant, Filter: q.Filter})
		return min(q.Limit, len(slices.DeleteFunc(rows, func(r *row) bool { return !q.Created.Contains(r.CreatedAt) })))
	}
	t.list = func(ctx context.Context, q storage.Query, page storage.Page) error {
		return t.emit(ctx, t.find(q), page)
	}
	return t
}

// able gives the table labels, and every ability that a store can declare.
func (t *table) able() {
	t.Members |= storage.MemberLabels
	t.features.ByFinish, t.features.Tallies = true, true
	t.features.Terms = filter.ByWorkflows | filter.ByLabel | filter.ByText | filter.ByID | filter.ByCreated | filter.ByFinished
	t.term = func(r *row, term filter.Term) bool { return term.Match(r.facts) }
	t.orderByFinish = func(a, b *row) int {
		return cmp.Or(a.CompletedAt.Compare(b.CompletedAt), cmp.Compare(a.Position().TieKey, b.Position().TieKey))
	}
	t.tally = func(q storage.Query, tally *storage.Tally) {
		for _, r := range t.all(q) {
			tally.AddRun(r.facts)
		}
	}
	list := t.list
	t.list = func(ctx context.Context, q storage.Query, page storage.Page) error {
		if tally := storage.TallyOf(page); tally != nil {
			t.tally(q, tally)
			return ctx.Err()
		}
		return list(ctx, q, page)
	}
}

// searchInSteps makes the table read 50 rows at a time, and call reach after each
// step with the rows that it has read.
func (t *table) searchInSteps(reach func(q storage.Query, page storage.Page, step []*row) (more bool)) {
	t.searchInStepsOf(50, reach)
}

func (t *table) searchInStepsOf(size int, reach func(storage.Query, storage.Page, []*row) bool) {
	t.list = func(ctx context.Context, q storage.Query, page storage.Page) error {
		rows := slices.DeleteFunc(t.snapshot(), func(r *row) bool { return !t.owns(r, q) || q.After != nil && !t.beyond(r, q) })
		left := q.Limit
		for step := range slices.Chunk(t.sorted(q, rows), size) {
			for _, r := range step {
				if t.matches(r, q) {
					if left--; !t.add(page, r) || left == 0 {
						return ctx.Err()
					}
				}
			}
			if !reach(q, page, step) {
				break
			}
		}
		return ctx.Err()
	}
}

func reachLast(_ storage.Query, page storage.Page, step []*row) bool {
	return storage.Reach(page, step[len(step)-1].Position(), false)
}

func reachInOrder(q storage.Query, page storage.Page, step []*row) bool {
	return storage.Reach(page, q.Position(&step[len(step)-1].Run), false)
}

func direction(q storage.Query) int {
	if q.Ascending {
		return +1
	}
	return -1
}

func first(n int, rows []*row) []*row { return rows[:min(n, len(rows))] }

func (t *table) owns(r *row, q storage.Query) bool {
	return t.sameTenant(string(r.ID.Tenant), string(q.Tenant))
}

func (t *table) snapshot() []*row {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.rows)
}

// all is the query without its limit.
func (t *table) all(q storage.Query) []*row {
	return t.sorted(q, slices.DeleteFunc(t.snapshot(), func(r *row) bool { return !t.where(r, q) }))
}

func (t *table) sorted(q storage.Query, rows []*row) []*row {
	orderBy, sign := t.orderBy, direction(q)
	if q.ByFinish {
		orderBy = t.orderByFinish
	}
	slices.SortStableFunc(rows, orderBy) // quick, since rows are mostly written in order
	if sign < 0 {
		slices.Reverse(rows)
	}
	return rows
}

func (t *table) add(page storage.Page, r *row) bool {
	run := r.Run
	t.read(&run)
	return page.Add(&run)
}

func (t *table) Features() storage.Features { return t.features }

func (t *table) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if err := t.bind(&q); err != nil {
		return err
	}
	return t.list(ctx, q, page)
}

func (t *table) CountRuns(ctx context.Context, q storage.CountQuery) (int, error) {
	return t.count(q), ctx.Err()
}

func (t *table) newRow(run storage.Run) (*row, error) {
	t.seq++
	r := &row{Run: run, seq: t.seq, facts: run.Facts()}
	return r, t.write(r)
}

func (t *table) insert(_ context.Context, runs ...storage.Run) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, run := range runs {
		r, err := t.newRow(run)
		if err != nil {
			return err
		}
		t.rows = append(t.rows, r)
	}
	return nil
}

func (t *table) update(_ context.Context, runs ...storage.Run) (err error) {
	for _, run := range runs {
		t.change(run.ID, func(r *row) {
			if r.Status.Finished() && !run.Status.Finished() {
				err = errors.New("a finished run cannot become unfinished")
			}
			run.CreatedAt, run.TieKey = r.CreatedAt, r.TieKey
			r.Run, r.facts = run, run.Facts()
		})
	}
	return err
}

func (t *table) change(id tenant.RunID, change func(*row)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for i, old := range t.rows {
		if old.ID == id {
			t.rows[i] = new(*old)
			change(t.rows[i])
		}
	}
}

func (t *table) delete(_ context.Context, id tenant.RunID) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.rows = slices.DeleteFunc(t.rows, func(r *row) bool { return r.ID == id })
	return nil
}

// plain hides the table's optional interfaces and writes, and drops all but the
// required members.
func (t *table) plain() {
	t.Harness = storagetest.Harness{Store: struct{ storage.Storage }{t}, Insert: t.insert, Seed: 1}
	t.read = func(r *storage.Run) {
		*r = storage.Run{ID: r.ID, CreatedAt: r.CreatedAt, WorkflowID: r.WorkflowID, Status: r.Status, TieKey: r.TieKey}
	}
	t.features = storage.Features{}
}

// coarse makes the time column keep, and round its parameters to, a unit.
func (t *table) coarse(unit time.Duration) {
	t.write = func(r *row) error { r.CreatedAt = r.CreatedAt.Truncate(unit); return nil }
	t.onPosition(func(p *storage.Position) { p.CreatedAt = p.CreatedAt.Truncate(unit) })
}

func (t *table) onQuery(change func(*storage.Query)) {
	t.bind = func(q *storage.Query) error { change(q); return nil }
}

func (t *table) onPosition(change func(*storage.Position)) {
	t.onQuery(func(q *storage.Query) {
		if q.After != nil {
			change(q.After)
		}
	})
}

// orderByKey makes the table both sort and seek by a comparison of positions.
func (t *table) orderByKey(compare func(a, b storage.Position) int) {
	t.orderBy = func(a, b *row) int { return compare(a.Position(), b.Position()) }
	t.beyond = func(r *row, q storage.Query) bool { return direction(q)*compare(r.Position(), *q.After) > 0 }
}

// eachStatus runs a query once for each of its statuses.
func (t *table) eachStatus(q storage.Query, between func()) (rows []*row) {
	if q.Filter.Statuses == 0 {
		return t.all(q)
	}
	for status := range q.Filter.Statuses.All() {
		q.Filter.Statuses = filter.Statuses(status)
		rows = append(rows, t.all(q)...)
		between()
	}
	return rows
}
