//go:build !race

package storagetest_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
)

// The race detector would make these take minutes. It sees the kit in the tests
// of the memory store.

func checkTable(t *testing.T, setup func(*table)) report.Report {
	return storagetest.Check(t.Context(), func(context.Context) (storagetest.Harness, error) {
		store := newTable()
		setup(store)
		return store.Harness, nil
	})
}

// refuse makes the table refuse what its columns could not hold.
func (t *table) refuse(id, tenant, workflow string) {
	write := t.write
	ids, tenants, workflows := regexp.MustCompile("^"+id+"$"), regexp.MustCompile("^"+tenant+"$"), regexp.MustCompile("^"+workflow+"$")
	t.write = func(r *row) error {
		if !ids.MatchString(r.ID.Opaque) || !tenants.MatchString(string(r.ID.Tenant)) || !workflows.MatchString(r.WorkflowID) ||
			t.Statuses != 0 && !t.Statuses.Has(r.Status) {
			return fmt.Errorf("cannot hold %s, %s, %s", r.ID, r.WorkflowID, r.Status)
		}
		return write(r)
	}
}

func TestCorrectStoresPass(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800))
	const uuid = `[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}`
	payload := []string{"run/owner", "payload/members", "payload/absent", "payload/numbers", "payload/large", "payload/drop",
		"payload/max_bytes", "limit/bytes", "change/members"}
	browse := []string{"filter/several_statuses", "ascending/order", "ascending/filters", "range/precision", "count/matches", "count/limit",
		"count/range", "concurrent/several_statuses", "filter/skewed"}
	updates := []string{"change/keeps_place", "change/status", "change/after_update", "change/one_thing"}
	deletes := []string{"change/deleted", "change/deleted_position", "change/after_delete"}
	for _, c := range []struct {
		name    string
		setup   func(*table)
		skipped []string
	}{
		{"no further abilities", func(*table) {}, nil},
		{"one method and no declarations", (*table).plain, slices.Concat(payload, browse, updates, deletes)},
		{"seconds and UUIDs", func(t *table) {
			t.coarse(time.Second)
			t.features.Precision, t.Precision = 0, time.Second
			t.IDs, t.Tenants, t.Workflows = storagetest.UUID(), storagetest.UUID(), storagetest.UUID()
			t.refuse(uuid, uuid, uuid)
		}, []string{"run/longest", "range/precision", "key/separators"}},
		{"integer ids, no payload and three statuses", func(t *table) {
			t.plain()
			t.Update, t.Delete, t.Statuses = t.update, t.delete, threeStatuses
			t.IDs, t.Tenants = storagetest.Integer(19), storagetest.Integer(0)
			t.refuse(`0{9}\d{10}`, `[1-9]\d{0,9}`, ".*")
		}, slices.Concat(payload, browse)},
		{"assigned ids", func(t *table) {
			last := 0
			t.Insert = func(ctx context.Context, runs ...storage.Run) error {
				for i := range runs {
					last++
					runs[i].ID.Opaque = fmt.Sprintf("%019d", last)
				}
				return t.insert(ctx, runs...)
			}
		}, []string{"key/same_id"}},
		{"a tie column", func(t *table) {
			t.write = func(r *row) error { r.TieKey = fmt.Sprintf("%09d", r.seq); return nil }
		}, nil},
		{"one tenant and one workflow", func(t *table) {
			t.Tenants, t.Workflows = storagetest.OneOf("acme"), storagetest.OneOf("build")
			t.refuse(".*", "acme", "build")
		}, []string{"key/same_id", "key/separators"}},
		{"two workflows and one status", func(t *table) {
			t.Workflows, t.Statuses = storagetest.OneOf("build", "deploy"), filter.Statuses(filter.Completed)
			t.refuse(".*", ".*", "(build|deploy)")
		}, append(updates, "concurrent/several_statuses", "change/members", "key/separators")},
		{"a finished status and one that is not", func(t *table) { t.Statuses = filter.Statuses(filter.Failed, filter.Cancelling) }, nil},
		{"narrow columns", func(t *table) {
			t.IDs, t.Tenants, t.Workflows = storagetest.Text(16), storagetest.Text(16), storagetest.Text(16)
			t.refuse(".{16}", ".{1,16}", ".{1,16}")
		}, nil},
		{"a declared precision of a minute", func(t *table) {
			t.coarse(time.Minute)
			t.features.Precision = time.Minute
		}, nil},
		{"jsonb", func(t *table) {
			t.NormalizesJSON = true
			t.read = func(r *storage.Run) { r.Inputs = []byte(strings.ReplaceAll(string(r.Inputs), "0.1", "0.10")) }
		}, []string{"payload/numbers"}},
		{"an error without its details", func(t *table) {
			t.Members = storage.MemberError
			t.Insert = func(ctx context.Context, runs ...storage.Run) error {
				for _, run := range runs {
					if run.Error != nil {
						run.Error.Details = nil
					}
				}
				return t.insert(ctx, runs...)
			}
		}, []string{"payload/numbers", "payload/large", "payload/max_bytes", "limit/bytes"}},
		{"an update of the status alone", func(t *table) {
			t.Update = func(_ context.Context, runs ...storage.Run) error {
				t.change(runs[0].ID, func(r *row) { r.Status = runs[0].Status })
				return nil
			}
		}, []string{"change/members"}},
		{"a primary key of the id, and runs that expire", func(t *table) {
			t.primaryKey()
			where := t.where
			t.where = func(r *row, q query) bool { return where(r, q) && time.Since(r.CreatedAt) < 7*24*time.Hour }
		}, []string{"key/same_id", "time/gaps", "time/ranges"}},
		{"no filter by status", func(t *table) { t.lack(filter.ByStatus) },
			[]string{"filter/status", "filter/combined", "filter/several_statuses", "change/status", "concurrent/several_statuses"}},
		{"no filters", func(t *table) { t.lack(filter.ByStatus | filter.ByWorkflow) }, []string{
			"filter/workflow", "filter/workflow_exact", "filter/status", "filter/no_match", "filter/combined", "filter/every_page",
			"filter/rare", "filter/several_statuses", "change/status", "concurrent/several_statuses"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			results := checkTable(t, func(store *table) {
				c.setup(store)
				store.enforceEnginePromises()
			})
			require.NoError(t, results.Err())
			further := regexp.MustCompile(`^(expr|term|finish|tally|hint|reach|hidden)/|labels|long_runs`)
			assert.ElementsMatch(t, c.skipped, slices.DeleteFunc(results.Rules(report.Skip), further.MatchString))
			for _, result := range results {
				assert.Equal(t, result.Outcome == report.Skip, result.Reason != "", result.Rule)
			}
		})
	}
}

func TestCorrectStoresWithAbilitiesPass(t *testing.T) {
	for _, c := range []struct {
		name    string
		setup   func(*table)
		skipped string // all that are, of the rules that it matches
		count   int
	}{
		{"everything, and hidden runs", func(t *table) { t.able(); t.takeExpressions(same); t.hide() }, ".", 9},
		{"expressions that it only narrows by", func(t *table) { t.able(); t.narrowOnly() }, "expr", 0},
		{"counts in steps", func(t *table) {
			t.able()
			exact := t.tally
			t.tally = func(q query, tally *storage.Tally) {
				if passed(q.Deadline) {
					tally.Stop()
				} else {
					exact(q, tally)
				}
			}
		}, "tally/", 1},
		{"hints", func(t *table) { t.pageByOffset(t.checkedOffset, thisBatch) }, "hint/", 0},
		{"a search in steps", func(t *table) { t.able(); t.searchInSteps(reachInOrder) }, "reach/", 0},
		{"its own clock", func(t *table) {
			t.able()
			t.AssignsTimes, t.features.Precision = true, time.Millisecond
			t.Insert = func(ctx context.Context, runs ...storage.Run) error {
				for i := range runs {
					runs[i].CreatedAt = time.Now().Truncate(time.Millisecond)
				}
				return t.insert(ctx, runs...)
			}
		}, "order/|time/|run/|change/", 7},
		{"labels in columns, and a tally that lists", func(t *table) {
			t.able()
			t.Members, t.features.Labels = storage.MemberCompletedAt, []string{"branch", "shard", "state"}
			t.features.Lacks = storage.MemberParentRunID
			t.Labels = map[string]storagetest.Label{"branch": {Values: storagetest.Text(16)}, "shard": {Values: storagetest.Integer(0)}}
			t.write = func(r *row) error {
				if len(r.Labels["branch"]) > 1 || !regexp.MustCompile(`(?s)^.{0,16} \d*$`).MatchString(
					strings.Join(r.Labels["branch"], "")+" "+strings.Join(r.Labels["shard"], ",")) {
					return fmt.Errorf("cannot hold %q", r.Labels)
				}
				return nil
			}
			t.list = func(ctx context.Context, q query, page storage.Page) error { return t.emit(ctx, t.find(q), page) }
		}, "term/|tally/|labels", 2},
	} {
		t.Run(c.name, func(t *testing.T) {
			results := checkTable(t, func(store *table) {
				c.setup(store)
				store.enforceEnginePromises()
			})
			require.NoError(t, results.Err())
			matches := regexp.MustCompile(c.skipped).MatchString
			assert.Len(t, slices.DeleteFunc(results.Rules(report.Skip), func(name string) bool { return !matches(name) }), c.count)
		})
	}
}

// primaryKey makes the table refuse an id that any tenant has had.
func (t *table) primaryKey() {
	ids := map[string]bool{}
	t.write = func(r *row) error {
		if ids[r.ID.Opaque] {
			return errors.New("duplicate key")
		}
		ids[r.ID.Opaque] = true
		return nil
	}
}

func (t *table) lack(fields filter.Fields) { t.features.MissingFilters = fields }

// enforceEnginePromises makes the table refuse a query that no engine sends.
func (t *table) enforceEnginePromises() {
	bind, emit, f := t.bind, t.emit, t.features
	if f.Expressions != nil {
		f.Terms |= filter.ByExpr
	}
	t.bind = func(q *query) error {
		ok := q.Tenant.Valid() && q.Limit > 0 && q.Filter.Validate() == nil && q.Filter == q.Filter.Normalize() &&
			q.Filter.Fields()&f.MissingFilters == 0 && (f.Ascending || !q.Ascending) && (f.SeveralStatuses || q.Filter.Statuses.Len() < 2)
		ok = ok && q.Limit <= 1001 && (f.ByFinish || !q.ByFinish) && q.Terms.Fields()&^f.Terms == 0 &&
			slices.Concat(q.Terms, q.Filter.Terms()).Validate() == nil && reflect.DeepEqual(q.Terms, q.Terms.Normalize())
		for _, term := range q.Terms {
			l, isLabel := term.(filter.Label)
			ok = ok && (!isLabel || f.Labels == nil || slices.Contains(f.Labels, l.Name))
		}
		if p := q.After; p != nil {
			unit := f.Precision
			if unit == 0 {
				unit = time.Second
			}
			ok = ok && p.CreatedAt.Location() == time.UTC && (p.TieKey != "" || p.CreatedAt.Truncate(unit).Equal(p.CreatedAt))
		}
		if !ok {
			return fmt.Errorf("no engine would send %+v", q)
		}
		return bind(q)
	}
	t.emit = func(ctx context.Context, rows []*row, page storage.Page) error {
		if _, ok := ctx.Deadline(); !ok {
			return errors.New("the context has no deadline")
		}
		return emit(ctx, rows, page)
	}
}

func TestOneSharedStoreTwice(t *testing.T) {
	store := newTable()
	store.Tenants = storagetest.Integer(0)
	store.primaryKey()
	for range 2 {
		storagetest.Run(t, func(testing.TB) storagetest.Harness { return store.Harness })
	}
}

// A store that searches in small steps must not run into the time limit of a rule.
func TestSmallStepsCostFewCalls(t *testing.T) {
	store, calls := newTable(), 0
	store.able()
	store.features = storage.Features{Terms: filter.ByID}
	store.list = func(ctx context.Context, q query, page storage.Page) error {
		calls++
		all := storage.Query{Tenant: q.Tenant, After: q.After}
		for _, r := range store.all(all) {
			if store.matches(r, q) && !store.add(page, r) || !storage.Reach(page, r.Position(), false) {
				break
			}
		}
		return ctx.Err()
	}
	result := storagetest.CheckRule(t.Context(), "reach/short_pages", store.Harness)
	require.Equal(t, report.Pass, result.Outcome, result.Explain())
	assert.Less(t, calls, 1000)
}

func TestARuleThatProvokesNothingSaysSo(t *testing.T) {
	for _, name := range []string{"reach/short_pages", "reach/by_finish", "reach/plain_page", "hidden/reach", "tally/stop"} {
		store := newTable()
		store.able()
		store.searchInStepsOf(5000, func(q query, page storage.Page, step []*row) bool {
			return len(step) < 5000 || reachLast(q, page, step)
		})
		store.hide()
		result := storagetest.CheckRule(t.Context(), name, store.Harness)
		assert.Equal(t, report.Skip, result.Outcome, name)
		assert.Contains(t, result.Reason, "set Harness.Step", name)
	}
}

func TestAPositionOfTheWrongSortIsNamed(t *testing.T) {
	store := newTable()
	store.able()
	store.readOnInBatches(3)
	store.hide()
	result := storagetest.CheckRule(t.Context(), "hidden/full_pages", store.Harness)
	require.Equal(t, report.Fail, result.Outcome)
	assert.Contains(t, result.Cause, "not run.Position()")
}
