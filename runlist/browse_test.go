package runlist_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

func TestBrowseParameters(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	for query, want := range map[string]string{
		"status=+FAILED+,paused&status=failed":                   "fdb",
		"status=failed,completed&order=oldest":                   "abcdef",
		"since=2026-01-01T00:00:02Z&until=2026-01-01T00:00:05Z":  "dcb",
		"since=2026-01-01T02:00:02%2B02:00&order=oldest":         "bcdef",
		"until=2026-01-01T00:00:02.000000001Z":                   "ba",
		"until=2026-01-01T00:00:03Z&order=oldest":                "ab",
		"since=2026-01-01T00:00:02Z&until=2026-01-01T00:00:02Z":  "",
		"since=0000-01-01&until=9999-12-31T23:59:59-23:59":       "fedcba",
		"since=0000-01-01&until=9999-12-31&order=oldest":         "abcdef",
		"since=2026-01-01T02:00:05+02:00":                        "fe",
		"workflowId=deploy,+x&workflowId=deploy":                 "fe",
		"workflowId=x&workflowName=deploy&q=":                    "fe",
		"q=+DEPL+":                                               "fe",
		"label=subject:legacy&label=!parent&label=!x&label=x":    "fedcba",
		"until=0001-01-01":                                       "",
		"since=9999-01-01&order=oldest":                          "",
		"since=2026-01-01&until=2026-01-02&workflowId=deploy":    "fe",
		"since=2026-01-01T00:00:03Z&status=failed&order=oldest&": "df",
	} {
		a := h.browse(query + "&count=true")
		require.Equal(t, 200, a.Code, a.Message)
		assert.Equal(t, []any{want, len(want), false}, []any{a.names(), *a.Total, *a.TotalCapped}, query)
	}
	assert.Nil(t, h.browse("count=false").Total)
	assert.Equal(t, epoch.Add(6*time.Second), h.browse("").Runs[0].CreatedAt)

	for query, want := range map[string][2]string{
		"zzz=1&staus=failed":                                {"staus", `"staus" is not one of limit, cursor`},
		"status=failed,":                                    {"status", "not one of pending"},
		"since=2026-03-10&until=2026-03-10":                 {"until", "exclusive"},
		"finishedSince=2026-03-10&finishedUntil=2026-03-10": {"finishedUntil", "exclusive"},
		"finishedSince=2026-03-11&finishedUntil=2026-03-10": {"finishedSince", "after finishedUntil"},
		"workflowId=build,":                                 {"workflowId", "1 to 128"},
		"workflowName=":                                     {"workflowName", "1 to 1024"},
		"label=":                                            {"label", "1 to 63"},
		"label=a:":                                          {"label", "1 to 256"},
		"label=!a:b":                                        {"label", "not NAME:VALUE"},
		"label=a:%ff":                                       {"label", "UTF-8"},
		"q=" + strings.Repeat("x", 257):                     {"q", "1 to 256"},
		"q=a&q=b":                                           {"q", "twice"},
		"sort=started":                                      {"sort", "created, finished or duration"},
		"skip=1000000001":                                   {"skip", "0 to 1000000000"},
		"skip=-1":                                           {"skip", "0 to 1000000000"},
		"by=status":                                         {"by", "not one of"},
		"until=soon":                                        {"until", "not a time like"},
		"since=2026-01-02&until=2026-01-01":                 {"since", "after until"},
		"order=asc":                                         {"order", "newest or oldest"},
		"order=oldest&order=newest":                         {"order", "twice"},
		"fields=tags,input":                                 {"fields", `"input" is not one of`},
		"count=1":                                           {"count", "true or false"},
	} {
		requireInvalid(t, h.browse(query), want[0], want[1])
	}
}

func TestFields(t *testing.T) {
	r := run("a", 1)
	r.Tags, r.Inputs, r.CurrentNodeID, r.Metadata = []string{"t"}, []byte(`{}`), "n", []byte(`{}`)
	h := newHost(t, stored(t, r, run("z", 0)), runlist.Config{})
	const before, after = `"eventLogSchemaVersion":3,`, `"createdAt":"2026-01-01T00:00:01Z"}`
	for fields, want := range map[string]string{
		"runId":                            ``,
		"inputs":                           `"inputs":{},`,
		"metadata,+tags,error":             `"tags":["t"],"metadata":{},`,
		"currentNodeId&fields=inputs":      `"currentNodeId":"n","inputs":{},`,
		"currentNodeId,tags,tags,metadata": `"currentNodeId":"n","tags":["t"],"metadata":{},`,
	} {
		assert.Contains(t, h.browse("fields="+fields).Body.String(), before+want+after)
	}
	next := h.browse("order=oldest&limit=1&fields=runId").NextCursor
	assert.NotNil(t, h.browse("cursor=" + next).Runs[0].Tags, "the cursor does not carry fields")
}

func TestGoingBack(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	a := h.browse("limit=2")
	step := func(cursor, want string, hasPrev, hasNext bool) {
		t.Helper()
		a = h.browse("limit=2&cursor=" + cursor)
		assert.Equal(t, []any{want, hasPrev, hasNext}, []any{a.names(), a.PrevCursor != "", a.NextCursor != ""})
	}
	assert.Empty(t, a.PrevCursor)
	step(a.NextCursor, "dc", true, true)
	step(a.NextCursor, "ba", true, false)
	step(a.PrevCursor, "dc", true, true)
	step(a.PrevCursor, "fe", false, true)
	step(a.NextCursor, "dc", true, true)
}

func TestTheWayBackFromAnEmptyPageSkipsNothing(t *testing.T) {
	runs := letters()[:4]
	store := stored(t, runs...)
	h := newHost(t, store, runlist.Config{})
	next := h.browse("limit=3").NextCursor
	require.NoError(t, store.Delete(t.Context(), runs[0].ID))
	empty := h.browse("cursor=" + next)
	assert.Equal(t, []string{"", ""}, []string{empty.names(), empty.NextCursor})
	last := h.browse("limit=2&cursor=" + empty.PrevCursor)
	assert.Equal(t, "cb", last.names())

	require.NoError(t, store.Delete(t.Context(), runs[3].ID))
	empty = h.browse("cursor=" + last.PrevCursor)
	assert.Equal(t, []string{"", ""}, []string{empty.names(), empty.PrevCursor})
	assert.Equal(t, "cb", h.browse("cursor="+empty.NextCursor).names())
}

func TestBrowseCursorBinding(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	cursor := "cursor=" + h.browse("status=failed,running&limit=2&order=oldest&since=2026-01-01").NextCursor
	for _, same := range []string{"", "&status=running,failed,failed&limit=5", "&order=oldest", "&since=2026-01-01T01:00:00%2B01:00"} {
		assert.Equal(t, "f", h.browse(cursor+same).names(), same)
	}
	for _, other := range []string{"status=failed", "order=newest", "since=2025-01-01", "until=2027-01-01"} {
		requireInvalid(t, h.browse(cursor+"&"+other), "cursor", "different "+other[:5])
	}
}

func TestCountIsCapped(t *testing.T) {
	var runs []storage.Run
	for i := range 1001 {
		runs = append(runs, run(fmt.Sprint(i), float64(i)))
	}
	h := newHost(t, stored(t, runs...), runlist.Config{})
	a := h.browse("count=true&cursor=" + h.browse("").NextCursor)
	assert.Equal(t, []any{1000, true}, []any{*a.Total, *a.TotalCapped})
	a = h.browse("count=true&since=2026-01-01T00:00:01Z")
	assert.Equal(t, []any{1000, false}, []any{*a.Total, *a.TotalCapped})
}

func TestBrowseOnAPlainStore(t *testing.T) {
	runs := letters()
	for i := range 600 {
		runs = append(runs, run(fmt.Sprint(i), 3.5+float64(i)/10000))
	}
	store := stored(t, runs...)
	h := newHost(t, storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		if q.After != nil && q.After.TieKey == "" {
			assert.Zero(t, q.After.CreatedAt.Nanosecond(), "a store of unknown precision gets whole seconds")
		}
		return store.ListRuns(ctx, q, page)
	}), runlist.Config{})

	a := h.browse("until=2026-01-01T00:00:03.25Z&limit=2")
	assert.Equal(t, "cb", a.names(), "the 600 runs between the bound and the next second are passed over")
	a = h.browse("cursor=" + a.NextCursor)
	assert.Equal(t, []string{"a", ""}, []string{a.names(), a.PrevCursor})
	a = h.browse("status=failed,paused&count=true")
	assert.Equal(t, []any{"fdb", 3, false}, []any{a.names(), *a.Total, *a.TotalCapped})
	requireInvalid(t, h.browse("order=oldest"), "order", "does not support")
	requireInvalid(t, h.browse("sort=finished"), "sort", "does not support")
}

func TestGoAPI(t *testing.T) {
	store := stored(t, letters()...)
	h := newHost(t, store, runlist.Config{})
	page, err := h.List(t.Context(), runlist.Request{Tenant: "acme", Limit: 4, Count: true})
	require.NoError(t, err)
	assert.Equal(t, []any{"fedc", 6}, []any{names(page.Runs), page.Total})
	assert.Equal(t, "ba", h.browse("cursor="+page.NextCursor).names())

	all := h.All(t.Context(), runlist.Request{Tenant: "acme", Limit: 2})
	for range all {
		break
	}
	var walked []storage.Run
	for r, err := range all { // a sequence can be used again, and its loop can write
		require.NoError(t, err)
		require.NoError(t, store.Delete(t.Context(), r.ID))
		walked = append(walked, r)
	}
	assert.Equal(t, "fedcba", names(walked))

	for field, req := range map[string]runlist.Request{
		"tenant":     {},
		"status":     {Tenant: "acme", Filter: filter.Filter{Statuses: filter.Statuses("faild")}},
		"workflowId": {Tenant: "acme", Filter: filter.Filter{WorkflowID: "a b"}},
		"order":      {Tenant: "acme", Order: "up"},
		"limit":      {Tenant: "acme", Limit: -1},
	} {
		var errs []error
		for _, err := range h.All(t.Context(), req) {
			errs = append(errs, err)
		}
		require.Len(t, errs, 1)
		re, ok := errors.AsType[*runlist.RequestError](errs[0])
		require.True(t, ok)
		assert.Equal(t, field, re.Field)
	}
}
