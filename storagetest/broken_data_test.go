package storagetest_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// readFor is read for a mistake that depends on the query.
func (t *table) readFor(read func(q query, run *storage.Run)) {
	find := t.find
	t.find = func(q query) []*row {
		rows := find(q)
		for i := range rows {
			rows[i] = new(*rows[i])
			read(q, &rows[i].Run)
		}
		return rows
	}
}

// capBytes ends an answer at a number of bytes, unless that is zero.
func (t *table) capBytes(most func(query) int) {
	t.find = func(q query) []*row {
		rows, size := first(q.Limit, t.all(q)), 0
		for i, r := range rows {
			if size += len(r.NodeStates); most(q) > 0 && size > most(q) {
				return rows[:i]
			}
		}
		return rows
	}
}

var brokenSizes = []brokenStore{
	{"limit/bytes", "an answer of at most 4 MiB", func(t *table) { t.capBytes(func(query) int { return 4 << 20 }) }},
	{"payload/drop", "one dropped member takes another along", func(t *table) {
		t.readFor(func(q query, r *storage.Run) {
			if q.Drop&storage.MemberInputs != 0 {
				r.Inputs, r.Variables = nil, nil
			}
		})
	}},
	{"payload/drop", "a member is dropped from the stored run", func(t *table) {
		t.readFor(func(q query, r *storage.Run) {
			if q.Drop&storage.MemberError != 0 {
				t.change(r.ID, func(r *row) { r.Error = nil })
			}
		})
	}},
	{"payload/drop", "a run is cached as it was first read", func(t *table) {
		var lacks sync.Map
		t.readFor(func(q query, r *storage.Run) {
			drop, _ := lacks.LoadOrStore(r.ID, q.Drop)
			r.Dropped = drop.(storage.Members)
		})
	}},
	{"filter/skewed", "each status gets a share of the limit", func(t *table) {
		t.find = func(q query) (rows []*row) {
			if q.Filter.Statuses.Len() < 2 {
				return first(q.Limit, t.all(q))
			}
			one := q
			for status := range q.Filter.Statuses.All() {
				one.Filter.Statuses = filter.Statuses(status)
				rows = append(rows, first(max(32, q.Limit/2+1), t.all(one))...)
			}
			return first(q.Limit, t.sorted(q, rows))
		}
	}},
	{"payload/max_bytes", "the list ends there", func(t *table) { t.capBytes(func(q query) int { return q.MaxBytes }) }},
	{"payload/max_bytes", "a member is left out without a mark", func(t *table) {
		t.readFor(func(q query, r *storage.Run) {
			if q.MaxBytes > 0 && len(r.NodeStates) > q.MaxBytes {
				r.NodeStates = nil
			}
		})
	}},
}

// endAtGap ends a list where two runs lie further apart than a distance.
func endAtGap(distance time.Duration) func(*table) {
	return func(t *table) {
		t.find = func(q query) []*row {
			rows := first(q.Limit, t.all(q))
			for i := 1; i < len(rows); i++ {
				if rows[i].CreatedAt.Sub(rows[i-1].CreatedAt).Abs() > distance {
					return rows[:i]
				}
			}
			return rows
		}
	}
}

var brokenTimes = []brokenStore{
	{"time/gaps", "an empty day ends the list", endAtGap(48 * time.Hour)},
	{"time/gaps", "an empty year ends the list", endAtGap(2 * 365 * 24 * time.Hour)},
	{"time/gaps", "the first page looks back 30 days", func(t *table) {
		where := t.where
		t.where = func(r *row, q query) bool {
			return where(r, q) && (q.After != nil || time.Since(r.CreatedAt) < 30*24*time.Hour)
		}
	}},
	{"time/future", "a list starts at the present", func(t *table) {
		t.onQuery(func(q *query) {
			if q.After == nil && !q.Ascending {
				q.After = &storage.Position{CreatedAt: time.Now()}
			}
		})
	}},
	{"time/finer", "the encoded run is finer than its column", func(t *table) {
		t.features.Precision, t.Precision = 0, time.Millisecond
		t.orderByKey(func(a, b storage.Position) int {
			a.CreatedAt, b.CreatedAt = a.CreatedAt.Truncate(time.Millisecond), b.CreatedAt.Truncate(time.Millisecond)
			return a.Compare(b)
		})
	}},
	{"time/finer", "Features.Precision is coarser than the column", func(t *table) { t.features.Precision = time.Second }},
}

// joinKeys finds the runs of a workflow under one key.
func joinKeys(separator string) func(*table) {
	return func(t *table) {
		where := t.where
		t.where = func(r *row, q query) bool {
			if string(r.ID.Tenant)+separator+r.WorkflowID == string(q.Tenant)+separator+q.Filter.WorkflowID {
				q.Tenant, q.Filter.WorkflowID = r.ID.Tenant, ""
			}
			return where(r, q)
		}
	}
}

var brokenKeys = []brokenStore{
	{"key/same_id", "a write replaces another tenant's run", func(t *table) {
		t.Insert = func(ctx context.Context, runs ...storage.Run) error {
			for _, r := range t.snapshot() {
				if r.ID.Opaque == runs[0].ID.Opaque {
					_ = t.delete(ctx, r.ID)
				}
			}
			return t.insert(ctx, runs...)
		}
	}},
	{"key/same_id", "payloads are keyed by the id alone", func(t *table) {
		var tags sync.Map
		t.Update = nil
		t.write = func(r *row) error { tags.Store(r.ID.Opaque, r.Tags); return nil }
		t.read = func(r *storage.Run) { v, _ := tags.Load(r.ID.Opaque); r.Tags = v.([]string) }
	}},
	{"key/separators", "a key of tenant.workflow", joinKeys(".")},
	{"key/separators", "a key of tenant:workflow", joinKeys(":")},
	{"key/separators", "a key prefix of workflow:", func(t *table) {
		t.sameWorkflow = func(stored, asked string) bool { return strings.HasPrefix(stored+":", asked+":") }
	}},
	{"key/separators", "- stands for any workflow", func(t *table) {
		t.sameWorkflow = func(stored, asked string) bool { return stored == asked || asked == "-" }
	}},
}

// cacheCounts keeps each count until a write that forgets it.
func (t *table) cacheCounts(onInsert, onUpdate, onDelete bool) {
	var cache sync.Map
	count := t.count
	t.count = func(q storage.CountQuery) int { n, _ := cache.LoadOrStore(q, count(q)); return n.(int) }
	forget := func(now bool, err error) error {
		if now {
			cache.Clear()
		}
		return err
	}
	t.Insert = func(ctx context.Context, runs ...storage.Run) error { return forget(onInsert, t.insert(ctx, runs...)) }
	t.Update = func(ctx context.Context, runs ...storage.Run) error { return forget(onUpdate, t.update(ctx, runs...)) }
	t.Delete = func(ctx context.Context, id tenant.RunID) error { return forget(onDelete, t.delete(ctx, id)) }
}

var brokenCaches = []brokenStore{
	{"change/members", "runs are cached by id and status", func(t *table) {
		var cache sync.Map
		t.read = func(r *storage.Run) {
			cached, _ := cache.LoadOrStore(fmt.Sprint(r.ID, r.Status), *r)
			*r = cached.(storage.Run)
		}
	}},
	{"change/after_insert", "a count outlives an insert", func(t *table) { t.cacheCounts(false, true, true) }},
	{"change/after_update", "a count outlives an update", func(t *table) { t.cacheCounts(true, false, true) }},
	{"change/after_delete", "a count outlives a delete", func(t *table) { t.cacheCounts(true, true, false) }},
}

type userKey struct{}

// hide gives the table runs that its caller must not see, and shows it only the
// others. It returns what tells them apart.
func (t *table) hide() (hidden func(*row) bool) {
	var ids sync.Map
	t.Context = func(ctx context.Context) context.Context { return context.WithValue(ctx, userKey{}, "ann") }
	t.InsertHidden = func(ctx context.Context, runs ...storage.Run) error {
		for _, run := range runs {
			ids.Store(run.ID, true)
		}
		return t.insert(ctx, runs...)
	}
	hidden = func(r *row) bool { _, ok := ids.Load(r.ID); return ok }
	matches, list := t.matches, t.list
	t.matches = func(r *row, q query) bool { return matches(r, q) && !hidden(r) }
	t.list = func(ctx context.Context, q query, page storage.Page) error {
		if ctx.Value(userKey{}) == nil {
			return fmt.Errorf("the context of %s has no user", q.Tenant)
		}
		return list(ctx, q, page)
	}
	return hidden
}

// hideUnless is hide, but for the queries that go around it.
func hideUnless(around func(query) bool) func(*table) {
	return func(t *table) {
		matches := t.matches
		hidden := t.hide()
		t.matches = func(r *row, q query) bool { return matches(r, q) && (around(q) || !hidden(r)) }
	}
}

var brokenWrappers = []brokenStore{
	{"hidden/list", "the index of statuses is not narrowed", hideUnless(func(q query) bool { return q.Filter.Statuses != 0 })},
	{"hidden/full_pages", "runs are hidden after the limit", func(t *table) {
		matches := t.matches
		hidden := t.hide()
		t.matches = matches
		t.find = func(q query) []*row { return first(q.Limit, slices.DeleteFunc(first(4*q.Limit, t.all(q)), hidden)) }
	}},
	{"hidden/counts", "CountRuns is passed on", hideUnless(func(q query) bool { return q.Limit == 0 })},
	{"hidden/counts", "a look-up by id is passed on", func(t *table) {
		t.able()
		hideUnless(func(q query) bool { return q.Terms.Fields()&filter.ByID != 0 })(t)
	}},
	{"hidden/drop", "the member that decides is dropped", hideUnless(func(q query) bool { return q.Drop&storage.MemberMetadata != 0 })},
	{"hidden/reach", "a hidden run's position is told", func(t *table) { t.searchInSteps(reachLast); t.hide() }},
}
