package history_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/internal/uuid"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
)

func TestAnswerAndRecord(t *testing.T) {
	f := newFixture(t, 3)
	full := admission(1)
	full.Entry = storage.Entry{
		RunID: "run-001", Status: "cancelled", Version: 1<<53 - 1, EventSequence: 2, StepCount: 128, AdmittedAtMs: 1000,
		QueuedAtMs: new(int64(0)), StartedAtMs: new(int64(5)), FinishedAtMs: new(int64(4)), CancelRequestedAtMs: new(int64(3)), CancelReason: "user",
	}
	require.NoError(t, f.memory.Put(t.Context(), *full))
	r := httptest.NewRequest(http.MethodGet, dailyPath+"?limit=1&after_admitted_at_ms=1001&after_run_id=a%3Ab", nil)
	r.Header.Set("X-Request-Id", "req:1")
	before := time.Now().UnixMilli()
	w := serve(f, r)

	assert.Equal(t, `{"schema":"qinglong/plugin-package-workflow-run-list@v1","projectId":"acme","packageName":"reports","workflowId":"daily",`+
		`"after":{"admittedAtMs":1001,"runId":"a:b"},"runs":[{"runId":"run-001","status":"cancelled","version":9007199254740991,`+
		`"eventSequence":2,"stepCount":128,"admittedAtMs":1000,"queuedAtMs":0,"startedAtMs":5,"finishedAtMs":4,"cancelRequestedAtMs":3,`+
		`"cancelReason":"user"}],"truncated":true,"next":{"admittedAtMs":1000,"runId":"run-001"}}`, w.Body.String())
	assert.Equal(t, http.Header{
		"Content-Type": {"application/json; charset=utf-8"}, "Content-Length": {strconv.Itoa(w.Body.Len())},
		"Cache-Control": {"no-store"}, "X-Content-Type-Options": {"nosniff"}, "X-Request-Id": {"req:1"},
	}, w.Header())

	require.Len(t, f.audits(), 1)
	a := f.audits()[0]
	assert.True(t, uuid.Valid(a.EventID))
	assert.True(t, before <= a.OccurredAtMs && a.OccurredAtMs <= time.Now().UnixMilli())
	assert.Equal(t, storage.Audit{
		EventID: a.EventID, RequestID: "req:1", OperationID: "workflow.run.list", Target: daily, Subject: alice.Subject,
		AuthenticationID: "key:2", Outcome: storage.Allowed, Reasons: []string{"role_grant"},
		Fence: &storage.AuditFence{ProjectVersion: 3, BindingVersion: 4}, OccurredAtMs: a.OccurredAtMs,
		Limit: 1, After: storage.EntryPosition{AdmittedAtMs: 1001, RunID: "a:b"},
	}, a)
	ev := f.events[0]
	assert.Equal(t, runlist.Event{
		Operation: "workflow.run.list", Outcome: "ok", Status: 200, Tenant: "acme", Rows: 1, Bytes: w.Body.Len(), Start: ev.Start, Duration: ev.Duration,
	}, ev)

	// The same request id is still a new event.
	assert.Equal(t, w.Body.String(), serve(f, r).Body.String())
	assert.Len(t, f.audits(), 2)
}

func TestWalk(t *testing.T) {
	for _, c := range []struct{ runs, limit, pages int }{{0, 1, 1}, {4, 2, 2}, {5, 2, 3}, {32, 0, 1}, {33, 0, 2}, {129, 64, 3}} {
		f := newFixture(t, c.runs)
		req, seen := history.Request{Target: daily, Limit: c.limit}, 0
		for {
			page, err := f.List(t.Context(), alice, req)
			require.NoError(t, err)
			query := "?"
			if c.limit != 0 {
				query += fmt.Sprint("limit=", c.limit, "&")
			}
			if req.After != nil {
				query += fmt.Sprint("after_admitted_at_ms=", req.After.AdmittedAtMs, "&after_run_id=", req.After.RunID)
			}
			marshalled, err := json.Marshal(page)
			require.NoError(t, err)
			assert.Equal(t, `{"schema":"qinglong/plugin-package-workflow-run-list@v1",`+string(marshalled[1:]), f.get(dailyPath+query).Body.String())
			for _, e := range page.Runs {
				seen++
				assert.Equal(t, admission(c.runs-seen).Entry, e)
			}
			if req.After = page.Next; !page.Truncated {
				break
			}
		}
		assert.Nil(t, req.After)
		assert.Equal(t, c.runs, seen)
		assert.Len(t, f.queries, 2*c.pages, "one call of the store for each page")
		assert.Equal(t, map[bool]int{true: 33, false: c.limit + 1}[c.limit == 0], f.queries[0].Limit)
	}
}

// The request starts with every fault, and loses one at each step.
func TestOrderOfChecks(t *testing.T) {
	f := newFixture(t, 3)
	secret := errors.New("secret cause")
	method, path, query, body := http.MethodHead, strings.Replace(dailyPath, "daily", "Daily", 1), "?limit=0&x=1", "null"
	f.authenticateErr, f.authorizeErr, f.denialErr = fmt.Errorf("%w: %w", secret, runlist.ErrCredentialRevoked), runlist.ErrForbidden, secret
	f.authority.IdentityActive = false
	for _, step := range []struct {
		status int
		code   string
		header string
		mend   func()
	}{
		{404, "route_not_found", "", func() { method = http.MethodGet }},
		{400, "invalid_route_path", "", func() { path = dailyPath }},
		{400, "invalid_route_query", "", func() { query = "?limit=0" }},
		{401, "authentication_required", "WWW-Authenticate: Bearer", func() { f.authenticateErr = &runlist.RateLimit{RetryAfter: time.Minute} }},
		{429, "authentication_rate_limited", "Retry-After: 60", func() { f.authenticateErr = secret }},
		{503, "authentication_unavailable", "Retry-After: 1", func() { f.authenticateErr = nil }},
		{503, "security_audit_unavailable", "Retry-After: 1", func() { f.denialErr = nil }},
		{403, "forbidden", "", func() { f.authorizeErr = secret }},
		{503, "authorization_unavailable", "Retry-After: 1", func() { f.authorizeErr = nil }},
		{400, "invalid_request_body", "", func() { body = "" }},
		{400, "invalid_workflow_run_query", "", func() { query = ""; assert.Empty(t, f.queries) }},
		{409, "authorization_fence_changed", "", func() { f.denialErr = secret }},
		{503, "security_audit_unavailable", "Retry-After: 1", func() {
			f.list = func(context.Context, storage.HistoryQuery, storage.HistoryPage) error { return secret }
		}},
		{503, "workflow_run_list_unavailable", "Retry-After: 1", func() {}},
	} {
		f.log.Reset()
		w := serve(f, httptest.NewRequest(method, path+query, strings.NewReader(body)))
		assert.Equal(t, step.status, w.Code, step.code)
		if method == http.MethodGet {
			assert.Equal(t, errorBody(step.code), w.Body.String())
		}
		if key, value, ok := strings.Cut(step.header, ": "); ok {
			assert.Equal(t, value, w.Header().Get(key), step.code)
		}
		assert.True(t, uuid.Valid(w.Header().Get("X-Request-Id")))
		assert.Equal(t, step.code, f.events[len(f.events)-1].Outcome)
		assert.Equal(t, step.status == 503, strings.Contains(f.log.String(), "secret cause"), "%s: %s", step.code, &f.log)
		step.mend()
	}
	var denials []string
	for _, a := range f.audits() {
		denials = append(denials, fmt.Sprint(a.Outcome, a.Reasons, a.Fence, a.Target == daily))
	}
	assert.Equal(t, []string{"denied[forbidden] <nil> true", "denied[authorization_fence_changed] &{3 4} true"}, denials)
}

func TestBadInputNeverReachesTheStore(t *testing.T) {
	at := func(project, pkg, workflow string) string {
		return "/api/v3/projects/" + project + "/packages/" + pkg + "/workflows/" + workflow + "/runs"
	}
	cursor := func(ms, id string) string { return dailyPath + "?after_admitted_at_ms=" + ms + "&after_run_id=" + id }
	long := strings.Repeat("a", 129)
	for code, targets := range map[string][]string{
		"route_not_found": {"/", "/runs", dailyPath + "/", dailyPath + "/x", at("a/b", "p", "w"), strings.Replace(dailyPath, "packages", "Packages", 1)},
		"invalid_route_path": {
			at("", "p", "w"), at("-a", "p", "w"), at("a~", "p", "w"), at("a%2Fb", "p", "w"), at("a%00", "p", "w"), at("%C3%A9", "p", "w"),
			at("a%253A", "p", "w"), at(long, "p", "w"), at("a", "", "w"), at("a", "P", "w"), at("a", "p-", "w"), at("a", "-p", "w"),
			at("a", "p_q", "w"), at("a", long[:64], "w"), at("a", "p", "1w"), at("a", "p", "-w"), at("a", "p", "w.x"), at("a", "p", long[:64]),
		},
		"invalid_route_query": {
			dailyPath + "?cursor=x", dailyPath + "?Limit=1", dailyPath + "?=1", dailyPath + "?limit=%zz", dailyPath + "?limit=1;a=b",
			dailyPath + "?limit=" + strings.Repeat("1", 8<<10),
		},
		"invalid_workflow_run_query": {
			dailyPath + "?limit", dailyPath + "?limit=0", dailyPath + "?limit=65", dailyPath + "?limit=01", dailyPath + "?limit=%2B1",
			dailyPath + "?limit=-1", dailyPath + "?limit=1.0", dailyPath + "?limit=4294967297", dailyPath + "?limit=1&limit=1",
			dailyPath + "?after_run_id=a", dailyPath + "?after_admitted_at_ms=1",
			cursor("", "a"), cursor("00", "a"), cursor("-0", "a"), cursor("-1", "a"), cursor("1e3", "a"), cursor("9007199254740992", "a"),
			cursor("1", ""), cursor("1", ".a"), cursor("1", "a%22"), cursor("1", long), cursor("1", "a&after_run_id=a"),
		},
	} {
		for _, target := range targets {
			f := newFixture(t, 0)
			assert.Equal(t, errorBody(code), f.get(target).Body.String(), target)
			assert.Empty(t, f.queries, target)
			assert.Empty(t, f.audits(), target)
			assert.Equal(t, code == "invalid_workflow_run_query", f.authentications+f.authorizations > 0, target)
		}
	}
	f := newFixture(t, 0)
	for _, target := range []string{
		at(long[:128], long[:63], long[:63]), at("0A._:-", "0", "w-"), at("a%3Ab", "p-q", "w"), dailyPath + "?",
		cursor("0", "0"), cursor("9007199254740991", long[:128]), dailyPath + "?limit=64",
	} {
		assert.Equal(t, http.StatusOK, f.get(target).Code, target)
	}
}

func TestBodyOfUnknownLength(t *testing.T) {
	f := newFixture(t, 0)
	long := strings.NewReader("a long body")
	for body, status := range map[io.Reader]int{long: 400, iotest.ErrReader(io.ErrUnexpectedEOF): 400, strings.NewReader(""): 200} {
		assert.Equal(t, status, serve(f, httptest.NewRequest(http.MethodGet, dailyPath, struct{ io.Reader }{body})).Code)
	}
	assert.Equal(t, len("a long body")-1, long.Len())
}

func TestUnfitRequestIDIsReplaced(t *testing.T) {
	for _, id := range []string{"", "a b", `"`, "-a", strings.Repeat("a", 129)} {
		f, r := newFixture(t, 0), httptest.NewRequest(http.MethodGet, dailyPath, nil)
		r.Header.Set("X-Request-Id", id)
		sent := serve(f, r).Header().Get("X-Request-Id")
		assert.True(t, uuid.Valid(sent))
		assert.Equal(t, sent, f.audits()[0].RequestID)
	}
}

func TestAnyPrefixAndRouter(t *testing.T) {
	f := newFixture(t, 1)
	mux := http.NewServeMux()
	mux.Handle(history.Pattern, f)
	mux.Handle("/projects/packages/", f)
	mux.Handle("/stripped/", http.StripPrefix("/stripped/", f))
	mux.Handle("/v9/projects/", http.StripPrefix("/v9/projects", f))
	want := f.get(dailyPath).Body.String()
	require.Contains(t, want, "run-000")
	for _, prefix := range []string{"/api/v3/projects", "/projects/packages/projects", "/stripped/projects", "/stripped", "/v9/projects"} {
		w := serve(mux, httptest.NewRequest(http.MethodGet, prefix+"/acme/packages/reports/workflows/daily/runs", nil))
		assert.Equal(t, want, w.Body.String(), prefix)
	}
}

func TestCallersContextReachesEverything(t *testing.T) {
	type key struct{}
	var seen []any
	f := newFixture(t, 0, func(c *history.Config) {
		c.Authorize = func(ctx context.Context, _ history.Caller, _ string) (history.Grant, error) {
			seen = append(seen, ctx.Value(key{}))
			return history.Grant{ProjectVersion: 1, BindingVersion: 1}, nil
		}
		c.Observe = func(ctx context.Context, _ runlist.Event) { seen = append(seen, ctx.Value(key{})) }
	})
	f.caller.Context = context.WithValue(t.Context(), key{}, "v")
	f.list = func(ctx context.Context, _ storage.HistoryQuery, _ storage.HistoryPage) error {
		seen = append(seen, ctx.Value(key{}))
		return nil
	}
	f.get(dailyPath)
	assert.Equal(t, []any{"v", "v", "v"}, seen)
}

func TestHangingUp(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	f := newFixture(t, 1)
	serve(f, httptest.NewRequestWithContext(ctx, http.MethodGet, dailyPath, nil))
	assert.Equal(t, "canceled", f.events[0].Outcome)
	assert.Empty(t, f.log.String())

	f.authorizeErr = runlist.ErrForbidden
	serve(f, httptest.NewRequestWithContext(ctx, http.MethodGet, dailyPath, nil))
	assert.Len(t, f.audits(), 1, "a denial is recorded all the same")
}

func FuzzRequest(f *testing.F) {
	f.Add(dailyPath, "limit=2&after_admitted_at_ms=1002&after_run_id=run-004")
	f.Add("/projects/a:b/packages/p/workflows/w/runs", "limit=064")
	f.Add("acme/packages/reports/workflows/daily/runs", "after_run_id=%22&after_admitted_at_ms=-0")
	f.Add("//packages//workflows//runs", "limit=1;%zz")
	f.Fuzz(func(t *testing.T, path, query string) {
		fx, r := newFixture(t, 6), httptest.NewRequest(http.MethodGet, "/", nil)
		r.URL.Path, r.URL.RawQuery = path, query
		w := serve(fx, r)
		require.True(t, json.Valid(w.Body.Bytes()), w.Body)
		if w.Code != http.StatusOK {
			require.Contains(t, []int{400, 404}, w.Code)
			require.Empty(t, fx.queries)
			return
		}
		// Whatever was accepted is the one spelling of what the store was asked.
		q, sent := fx.queries[0], r.URL.Query()
		require.NoError(t, q.Target.Validate())
		require.True(t, strings.HasSuffix(path, fmt.Sprintf("%s/packages/%s/workflows/%s/runs", q.Target.ProjectID, q.Target.PackageName, q.Target.WorkflowID)))
		want := map[string][]string{}
		if sent.Has("limit") {
			want["limit"] = []string{strconv.Itoa(q.Limit - 1)}
		}
		if q.After != nil {
			want["after_admitted_at_ms"], want["after_run_id"] = []string{fmt.Sprint(q.After.AdmittedAtMs)}, []string{q.After.RunID}
		}
		require.EqualValues(t, want, sent)
		require.True(t, q.Limit >= 2 && q.Limit <= 65)
	})
}
