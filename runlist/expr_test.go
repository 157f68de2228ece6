package runlist_test

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
)

func where(text string) string { return "filter=" + url.QueryEscape(text) }

// A recorder passes on the features of its store, as any wrapper may, and keeps the queries.
type recorder struct {
	storage.Storage
	queries []storage.Query
}

func (r *recorder) Features() storage.Features { return storage.FeaturesOf(r.Storage) }

func (r *recorder) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	q.Deadline = time.Time{}
	r.queries = append(r.queries, q)
	return r.Storage.ListRuns(ctx, q, page)
}

// A narrowing store takes expressions, and applies them to the runs of one that does not.
type narrowing struct {
	storage.Storage
	exprs []string
	added int
}

func (n *narrowing) Features() storage.Features { return storage.Features{Expressions: n} }

func (n *narrowing) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	if expr, ok := filter.Find[filter.Expr](q.Terms); ok {
		n.exprs = append(n.exprs, expr.String())
	}
	all, left := q, q.Limit
	all.Terms, all.Limit = nil, 1<<30
	return n.Storage.ListRuns(ctx, all, visitor{page, func(r *storage.Run) bool {
		if !q.Match(r) {
			return true
		}
		n.added++
		left--
		return page.Add(r) && left > 0
	}})
}

type visitor struct {
	storage.Page
	visit func(*storage.Run) bool
}

func (v visitor) AddEncoded(encoded []byte, _ string) bool {
	r, err := storage.Decode(encoded)
	return err == nil && v.visit(&r)
}

func TestAFilterAsksTheStoreWhatItsParametersWould(t *testing.T) {
	for text, params := range map[string]string{
		"status:failed":                             "status=failed",
		"status:*ed -status:c* -status:p*":          "status=failed",
		"workflow:build":                            "workflowId=build&workflowName=build",
		"(tag:a,b OR -tag:*) region:*":              "label=tag:a&label=tag:b&label=!tag&label=region",
		"parent:" + idPrefix + "a":                  "label=parent:" + idPrefix + "a",
		"Timeout":                                   "q=timeout",
		"created:2026-01-01 finished:<=2026-01-02":  "since=2026-01-01&until=2026-01-02&finishedUntil=2026-01-03",
		"-created:<2026-01-01 created:>=2020-01-01": "since=2026-01-01",
	} {
		var asked [2][]storage.Query
		for i, query := range []string{where(text), params} {
			store := &recorder{Storage: stored(t, letters()...)}
			h := newHost(t, store, runlist.Config{})
			require.Equal(t, http.StatusOK, h.browse(query).Code, query)
			h.summary(query)
			asked[i] = store.queries
		}
		assert.Equal(t, asked[1], asked[0], text)
	}
}

func TestAFilterThatNoRunCanMeetReadsNothing(t *testing.T) {
	h := newHost(t, described{untouched(t), storage.Features{Lacks: storage.MemberTags | storage.MemberCompletedAt}}, runlist.Config{})
	for _, query := range []string{
		where("status:failed") + "&status=running", where("created:>2026-01-02 created:<2026-01-01"), where("tag:a* OR duration:>1s"), "sort=duration",
	} {
		assert.Empty(t, h.walk(query), query)
	}
}

func TestOnlyAStoreThatNamesItselfGetsAnExpression(t *testing.T) {
	around := func(ctx context.Context, _ compose.Call, next func(context.Context) error) error { return next(ctx) }
	for name, c := range map[string]struct {
		wrap func(storage.Storage) storage.Storage
		gets bool
	}{
		"itself": {func(s storage.Storage) storage.Storage { return s }, true},
		"Wrap":   {func(s storage.Storage) storage.Storage { return compose.Wrap(s, around) }, true},
		"Merge":  {func(s storage.Storage) storage.Storage { return compose.Merge(s, stored(t)) }, true},
		"Narrow": {func(s storage.Storage) storage.Storage {
			return compose.Narrow(s, func(context.Context, *storage.Run) bool { return true })
		}, true},
		"a wrapper that passes on its features": {func(s storage.Storage) storage.Storage { return &recorder{Storage: s} }, false},
		"every kind of term": {func(s storage.Storage) storage.Storage {
			return described{s, storage.Features{Terms: ^filter.Fields(0)}}
		}, false},
	} {
		store := &narrowing{Storage: stored(t, letters()...)}
		assert.Equal(t, "db", newHost(t, c.wrap(store), runlist.Config{}).walk(where("status:failed -workflow:dep*")), name)
		assert.Equal(t, c.gets, slices.Contains(store.exprs, "-workflow:dep*"), name)
	}
}

func TestTheCursorCarriesTheFilter(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	cursor := "&cursor=" + h.browse("limit=1&"+where("status:failed OR workflow:dep*")).NextCursor
	assert.Equal(t, "edb", h.browse(cursor[1:]).names())
	assert.Equal(t, "edb", h.browse(where("(workflow:dep*) OR status:FAILED")+cursor).names())
	assert.Equal(t, "edb", h.browse("filter="+cursor).names())
	requireInvalid(t, h.browse(where("status:failed")+cursor), "cursor", "a different filter")

	longest := where("-a:" + strings.Repeat("é", 510))
	assert.Equal(t, "fedcba", h.walk("limit=1&"+longest))
	requireInvalid(t, h.browse(longest+"&q="+url.QueryEscape(strings.Repeat("é", 200))), "filter", "too long to go into a cursor")
}

func TestATimeAgoCountsFromTheFirstPage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		time.Sleep(time.Until(epoch.Add(10 * time.Second)))
		h := newHost(t, stored(t, letters()...), runlist.Config{})
		query := "limit=1&" + where("created:>-7s")
		first := h.browse(query)
		assert.Len(t, h.summary(where("created:>-7s")+"&bucket=minute").Buckets, 1)
		time.Sleep(time.Hour)
		assert.Equal(t, "fed", h.walkOn(query, first))
		assert.Empty(t, h.walk(query))
	})
}

func TestRefusedFilters(t *testing.T) {
	store := described{untouched(t), storage.Features{Labels: []string{"branch"}}}
	h := newHost(t, store, runlist.Config{Drop: storage.MemberInputs | storage.MemberStartedAt | storage.MemberError, DisableFilters: filter.ByStatus})
	for text, message := range map[string]string{
		"a OR (b":         "filter ends too early: expected a closing )",
		"-inputs.card:4*": "filtering by inputs",
		"a OR message:*":  "filtering by message",
		"duration:>1s":    "filtering by duration",
		"error:timeout":   `the label "error"`,
		"status:failed":   "filtering by status",
		"brnach:main":     "it has branch, parent",
	} {
		requireInvalid(t, h.browse(where(text)), "filter", message)
	}
	requireInvalid(t, h.browse("sort=duration"), "sort", "duration")
	assert.Equal(t, []bool{true, false, false}, []bool{h.Offer().HasField("metadata.a"), h.Offer().HasField("inputs.a"), h.Offer().ByDuration})

	many := filter.Is("branch", "a", strings.Split("b c d e f g h i j k l m n o p q r s t u v w x y z 1 2 3 4 5 6 7", " ")...)
	for message, expr := range map[string]filter.Expr{"at most 32 values": many, "empty Or": filter.Or{}} {
		req := runlist.Request{Tenant: "acme", Terms: filter.Terms{expr}}
		_, err := h.List(t.Context(), req)
		assert.ErrorContains(t, err, message)
		assert.Equal(t, http.StatusBadRequest, h.browse(req.Query().Encode()).Code)
	}
}

func TestAWordIsNotLookedForInDroppedMembers(t *testing.T) {
	runs := letters()
	runs[1].Error = &storage.RunError{Code: "failed", Message: "secret"}
	store := &narrowing{Storage: stored(t, runs...)}
	assert.Equal(t, "fedca", newHost(t, store, runlist.Config{}).walk(where("-secret")))
	assert.Equal(t, "fedcba", newHost(t, store, runlist.Config{Drop: storage.MemberError}).walk(where("-secret")))
}

func TestIDsAreLookedUp(t *testing.T) {
	runs := letters()
	runs[0].ID.Opaque, runs[1].ID.Opaque = "0000000000000042", "order_3A7731.---"
	store := &recorder{Storage: stored(t, runs...)}
	h := newHost(t, store, runlist.Config{})
	for query, want := range map[string]string{
		where("id:42"): "0000000000000042", where("id:order:7731"): "order_3A7731.---", "q=order:7731": "order_3A7731.---",
		where("id:acme/" + idPrefix + "c"): "c", where("id:43"): "", where("id:42 status:failed"): "",
		where("id:order:7731," + idPrefix + "d"): "dorder_3A7731.---",
	} {
		store.queries = nil
		assert.Equal(t, want, h.walk(query), query)
		for _, q := range store.queries {
			assert.NotZero(t, q.Terms.Fields()&(filter.ByID|filter.ByCreated), query)
		}
	}
}

func TestSeveralExpressionsAreOneParameter(t *testing.T) {
	req := runlist.Request{Terms: filter.Terms{filter.Or{filter.Word("b"), filter.Word("a")}, filter.And{}, filter.Has("tag")}}
	assert.Equal(t, url.Values{"filter": {"tag:* (a OR b)"}}, req.Query())
}

// timed returns n runs, one a second, whose durations are 0 to n-1 seconds in a mixed order.
func timed(n int) (runs []storage.Run) {
	for i := range n {
		r := run(fmt.Sprintf("%05d", i), float64(i))
		r.CompletedAt = r.CreatedAt.Add(time.Duration(i*7919%n) * time.Second)
		runs = append(runs, r)
	}
	return runs
}

func seconds(runs []storage.Run) (all []int) {
	for _, r := range runs {
		all = append(all, int(r.CompletedAt.Sub(r.CreatedAt)/time.Second))
	}
	return all
}

func TestARankingEndsAfterAThousandRuns(t *testing.T) {
	h := newHost(t, storeFunc(stored(t, timed(1100)...).ListRuns), runlist.Config{Budget: time.Minute})
	last := h.browse("sort=duration&skip=995&limit=3&count=true")
	assert.Equal(t, []any{[]int{104, 103, 102}, 1000, true}, []any{seconds(last.Runs), *last.Total, *last.TotalCapped})
	last = h.browse("cursor=" + last.NextCursor)
	assert.Equal(t, []any{[]int{101, 100}, ""}, []any{seconds(last.Runs), last.NextCursor})
	assert.Equal(t, []int{103, 102}, seconds(h.browse("limit=2&cursor="+last.PrevCursor).Runs))

	beyond := h.browse("sort=duration&order=oldest&skip=5000")
	assert.Empty(t, beyond.Runs)
	assert.Equal(t, []int{998, 999}, seconds(h.browse("limit=2&cursor="+beyond.PrevCursor).Runs))
	requireInvalid(t, h.browse("sort=created&cursor="+beyond.PrevCursor), "cursor", "a different sort")
}

func TestANewSlowRunDoesNotShiftARanking(t *testing.T) {
	store := stored(t, timed(6)...)
	h := newHost(t, store, runlist.Config{})
	first := h.browse("sort=duration&limit=2")
	slow := run("slow", 100)
	slow.CompletedAt = slow.CreatedAt.Add(time.Hour)
	require.NoError(t, store.Put(t.Context(), slow))
	require.NoError(t, store.Delete(t.Context(), first.Runs[1].ID))
	assert.Equal(t, []int{3, 2, 1, 0}, seconds(h.browse("cursor="+first.NextCursor).Runs))
}

func TestARankingAsksOnlyForLongerRuns(t *testing.T) {
	store := &narrowing{Storage: stored(t, timed(3000)...)}
	a := newHost(t, store, runlist.Config{Budget: time.Minute}).browse("sort=duration&limit=3")
	assert.Equal(t, []int{2999, 2998, 2997}, seconds(a.Runs))
	assert.Less(t, store.added, 400)
}

func TestARankingOfEqualDurationsTakesFewCalls(t *testing.T) {
	runs := timed(5000)
	for i := range runs {
		runs[i].CompletedAt = runs[i].CreatedAt.Add(time.Second)
	}
	store := &narrowing{Storage: stored(t, runs...)}
	a := newHost(t, store, runlist.Config{Budget: time.Minute}).browse("sort=duration&order=oldest&limit=1")
	assert.Equal(t, "00000", strings.TrimSpace(a.names()))
	assert.Less(t, len(store.exprs), 20, "each run beats those before it")
}

// slowly returns a store without features that takes a millisecond for each run.
func slowly(store storage.Storage) storeFunc {
	return rewritten(store, func(*storage.Run) { time.Sleep(time.Millisecond) })
}

func TestARankingThatRunsOutOfTimeIsOfTheNewestRuns(t *testing.T) {
	runs := timed(2000)
	for i := range runs { // seven share each instant
		runs[i].CreatedAt, runs[i].StartedAt = runs[i/7*7].CreatedAt, runs[i].CreatedAt
	}
	store := stored(t, runs...)
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, slowly(store), runlist.Config{Budget: 100 * time.Millisecond})
		first := h.browse("sort=duration&limit=40")
		require.NotNil(t, first.SearchedTo)
		want := newHost(t, store, runlist.Config{}).walk("sort=duration&since=" + first.SearchedTo.Format(time.RFC3339))
		assert.InDelta(t, 100, len(want)/len("00000"), 7)
		assert.Equal(t, want, h.walkOn("limit=40", first))
		assert.Equal(t, first.SearchedTo, h.browse("cursor="+first.NextCursor).SearchedTo)

		for _, err := range h.All(t.Context(), runlist.Request{Tenant: "acme", Sort: runlist.ByDuration}) {
			require.ErrorContains(t, err, "too many runs to rank")
		}
	})
}

func TestAHighPageNumberIsReachedUnderTheBudget(t *testing.T) {
	store := stored(t, timed(12_000)...)
	assert.Equal(t, "00499", newHost(t, store, runlist.Config{Budget: time.Minute}).browse("skip=11500&limit=1").names())

	withoutReach := rewritten(store, func(*storage.Run) {})
	h := newHost(t, withoutReach, runlist.Config{Budget: time.Nanosecond, Timeout: time.Minute})
	a := h.browse("skip=11500&limit=1")
	require.Empty(t, a.Runs)
	for len(a.Runs) == 0 {
		require.NotNil(t, a.SearchedTo)
		a = h.browse("limit=1&cursor=" + a.NextCursor)
	}
	assert.Equal(t, "00499", a.names())
}

func TestAVendorPathIgnoresTheProtocolsVersion(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	for _, version := range []string{"1", "x"} {
		assert.Equal(t, "fedcba", h.send(h.Browse(), request("", "OpenWOP-Version", version)).names())
	}
}

func TestRunsThatShareAnID(t *testing.T) {
	runs := []storage.Run{run("a", 0), run("b", 100), run("a", 200), run("b", 300)}
	for i := range runs {
		runs[i].CompletedAt = runs[i].CreatedAt.Add(time.Second)
	}
	h := newHost(t, compose.Merge(stored(t, runs[2:]...), stored(t, runs[:2]...)), runlist.Config{})
	assert.Equal(t, "baba", h.walk("sort=duration"))
	assert.Equal(t, "aa", h.walk(where("id:"+idPrefix+"a")))
	assert.Equal(t, "baba", h.walk(where("id:"+idPrefix+"a,"+idPrefix+"b")))
}

func TestAParentIsFoundWithOrWithoutItsTenant(t *testing.T) {
	runs := letters()
	runs[1].ParentRunID = runs[0].ID
	h := newHost(t, stored(t, runs...), runlist.Config{})
	for _, value := range []string{idPrefix + "a", "acme/" + idPrefix + "a", idPrefix + "*", "acme*"} {
		assert.Equal(t, "b", h.walk(where("parent:"+value)), value)
	}
}

func TestARankingGivesAHintBackOnlyUnderItsOwnFilter(t *testing.T) {
	inner, hinted := slowly(stored(t, timed(500)...)), 0
	store := storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		own := fmt.Sprint("for ", q.Terms)
		if q.Hint != "" {
			hinted++
			assert.Equal(t, own, q.Hint)
		}
		storage.SetHint(page, own)
		return inner(ctx, q, page)
	})
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, described{store, storage.Features{Terms: filter.ByCreated}}, runlist.Config{Budget: 50 * time.Millisecond})
		first := h.browse("sort=duration&limit=30")
		require.NotNil(t, first.SearchedTo)
		assert.NotEmpty(t, h.browse("cursor="+first.NextCursor).Runs)
	})
	assert.Positive(t, hinted)
}
