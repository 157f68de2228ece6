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
)

// takeExpressions makes the table apply each expression as another that rewrite gives for it.
func (t *table) takeExpressions(rewrite func(filter.Expr) filter.Expr) {
	t.features.Expressions = t
	onTerm(t, func(r *row, e filter.Expr) bool { return rewrite(e).Match(r.facts) })
}

// onTests is takeExpressions with a change to each test.
func (t *table) onTests(change func(filter.Test) filter.Expr) {
	t.takeExpressions(func(e filter.Expr) filter.Expr { return filter.Rewrite(e, change) })
}

// narrowOnly makes the table apply only the tests of labels that must all hold, and count only without an expression.
func (t *table) narrowOnly() {
	t.takeExpressions(func(e filter.Expr) filter.Expr {
		return filter.And(slices.DeleteFunc(slices.Clone(filter.Conjuncts(e)), func(part filter.Expr) bool {
			test, _ := part.(filter.Test)
			info, _ := test.Field.Info()
			return info.Name != filter.FieldLabel
		}))
	})
	list := t.list
	t.list = func(ctx context.Context, q query, page storage.Page) error {
		if q.Terms.Fields()&filter.ByExpr != 0 {
			page = struct{ storage.Page }{page}
		}
		return list(ctx, q, page)
	}
}

func same(e filter.Expr) filter.Expr { return e }

var brokenExprs = []brokenStore{
	{"expr/tests", "only a label's first value is tried", func(t *table) {
		t.features.Expressions = t
		onTerm(t, func(r *row, e filter.Expr) bool {
			facts := *r.facts
			facts.Labels = slices.CompactFunc(slices.Clone(facts.Labels), func(a, b filter.Pair) bool { return a.Name == b.Name })
			return e.Match(&facts)
		})
	}},
	{"expr/tests", "a backslash escapes", func(t *table) {
		t.onTests(func(test filter.Test) filter.Expr {
			if test.Op == filter.Prefix {
				test.Value = strings.ReplaceAll(test.Value, `a\`, "a\\\\")
			}
			return test
		})
	}},
	{"expr/tests", "numbers are floats", func(t *table) {
		t.features.Expressions = t
		onTerm(t, func(r *row, e filter.Expr) bool {
			facts := *r.facts
			facts.Inputs = throughAny(facts.Inputs)
			return e.Match(&facts)
		})
	}},
	{"expr/tests", "a bound is cut to milliseconds", func(t *table) {
		t.onTests(func(test filter.Test) filter.Expr {
			if test.Field == filter.FieldDuration && test.Op != filter.Present {
				return filter.Compare(test.Field, test.Op, test.Duration().Truncate(time.Millisecond))
			}
			return test
		})
	}},
	{"expr/negation", "NOT of NULL", func(t *table) {
		t.takeExpressions(func(e filter.Expr) filter.Expr {
			not, _ := e.(filter.Not)
			if test, ok := not.Expr.(filter.Test); ok && test.Field != filter.FieldText && test.Op != filter.Present {
				return filter.And{e, filter.Has(test.Field)}
			}
			return e
		})
	}},
	{"expr/negation", "a test that ignores case is negated", func(t *table) {
		t.onTests(func(test filter.Test) filter.Expr {
			if test.Op == filter.Equal && test.Value == "main" {
				return filter.Is(test.Field, "main", "Main")
			}
			return test
		})
	}},
	{"expr/groups", "a test of the inputs is left out of an Or", func(t *table) {
		t.takeExpressions(func(e filter.Expr) filter.Expr {
			anyOf, ok := e.(filter.Or)
			if !ok {
				return e
			}
			return slices.DeleteFunc(slices.Clone(anyOf), func(part filter.Expr) bool { return strings.HasPrefix(part.String(), "inputs.") })
		})
	}},
	{"expr/members", "the inputs are loaded only for a whole run", func(t *table) {
		t.takeExpressions(same)
		t.list = func(ctx context.Context, q query, page storage.Page) error {
			rows := t.find(q)
			for i := range rows {
				if q.Drop != 0 && q.Terms != nil {
					rows[i] = new(*rows[i])
					rows[i].Inputs = nil
				}
			}
			return t.emit(ctx, rows, page)
		}
	}},
	{"tally/groups", "causes are not counted", func(t *table) {
		t.takeExpressions(same)
		onTally(t, func(_ *query, tally *storage.Tally) { tally.ByCause = false })
	}},
	{"tally/expressions", "it counts the runs that it has narrowed the list to", func(t *table) {
		t.takeExpressions(func(e filter.Expr) filter.Expr {
			if strings.Contains(e.String(), "inputs.") {
				return filter.And{}
			}
			return e
		})
	}},
}

// readOnInBatches makes the table a wrapper that reads some rows at a time, and goes on from a run's own Position.
func (t *table) readOnInBatches(size int) {
	t.find = func(q query) (rows []*row) {
		for len(rows) < q.Limit {
			batch := first(size, t.all(q))
			rows = append(rows, batch...)
			if len(batch) < size {
				break
			}
			q.After = new(batch[size-1].Position())
		}
		return first(q.Limit, rows)
	}
}

// inLargeSteps makes the table search 1,500 rows at a time, and tells the kit so.
func (t *table) inLargeSteps(reach func(query, storage.Page, []*row) bool) {
	t.Step = 1500
	t.searchInStepsOf(t.Step, reach)
}

// These show only in a large fixture, in one order, or for one sequence of calls.
var brokenSubtly = []brokenStore{
	{"finish/long_page", "a wrapper reads on from run.Position", func(t *table) { t.readOnInBatches(100) }},
	{"reach/by_finish", "Reach is given a creation time after large steps", func(t *table) {
		t.inLargeSteps(func(q query, page storage.Page, step []*row) bool {
			return len(step) < t.Step || reachLast(q, page, step)
		})
	}},
	{"hidden/reach", "a hidden run's position is told after large steps", func(t *table) { t.inLargeSteps(reachInOrder); t.hide() }},
	{"hint/stale", "an offset is trusted when ascending", func(t *table) {
		t.features.Tallies = false
		t.pageByOffset(func(q query, rows []*row) (int, error) {
			if q.Ascending {
				return trustedOffset(q, rows)
			}
			return t.checkedOffset(q, rows)
		}, thisBatch)
	}},
	{"change/same_query", "the last search by label is cached", func(t *table) {
		t.cacheLast(func(q query) bool { return q.Terms.Fields() == filter.ByLabel })
	}},
	{"change/same_query", "the last page with a deadline is cached", func(t *table) {
		t.cacheLast(func(q query) bool { return !q.Deadline.IsZero() })
	}},
}

// cacheLast makes the table answer some queries from memory, if the one before was the same.
func (t *table) cacheLast(cached func(query) bool) {
	var lastKey string
	var last []*row
	var mu sync.Mutex
	find := t.find
	t.find = func(q query) []*row {
		mu.Lock()
		defer mu.Unlock()
		key := fmt.Sprint(q.Tenant, q.Filter, q.Terms, q.After, q.Limit, q.Ascending, q.ByFinish)
		if key != lastKey || !cached(q) {
			lastKey, last = key, find(q)
		}
		return last
	}
}
