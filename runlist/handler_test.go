package runlist_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// untouched returns a store that fails the test if it is called.
func untouched(t testing.TB) storeFunc {
	return func(context.Context, storage.Query, storage.Page) error {
		t.Error("the store was called")
		return nil
	}
}

func TestWalk(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	var pages []string
	for a := h.get("limit=2"); ; a = h.get("limit=2&cursor=" + a.NextCursor) {
		assert.NotContains(t, a.Body.String(), "createdAt")
		assert.NotContains(t, a.Body.String(), "prevCursor")
		if pages = append(pages, a.names()); a.NextCursor == "" {
			assert.NotContains(t, a.Body.String(), "nextCursor")
			break
		}
	}
	assert.Equal(t, []string{"fe", "dc", "ba"}, pages, "an exactly full last page has no cursor")
	assert.Equal(t, `{"runs":[]}`, h.get("", "Authorization", "Bearer Acme").Body.String())
	assert.Empty(t, h.log.String())
}

func TestCursorKeepsFullPrecision(t *testing.T) {
	h := newHost(t, stored(t, run("z", .1231), run("m", .123456), run("a", .1239), run("b", .123900001)), runlist.Config{})
	a := h.get("limit=1")
	got := a.names()
	for a.NextCursor != "" {
		a = h.get("limit=1&cursor=" + a.NextCursor)
		got += a.names()
	}
	assert.Equal(t, "bamz", got)
}

func TestMethods(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	for _, method := range []string{"POST", "PUT", "DELETE", "OPTIONS"} {
		r := request("", "OpenWOP-Version", "9", "Authorization", "")
		r.Method = method
		a := h.send(h.Engine, r)
		assert.Equal(t, []any{404, "not_found"}, []any{a.Code, a.Error})
	}
	r, head := request(""), httptest.NewRecorder()
	r.Method = http.MethodHead
	h.ServeHTTP(head, r)
	assert.Equal(t, h.get("").Header(), head.Header())
	assert.Zero(t, head.Body.Len())
}

func TestVersionHeader(t *testing.T) {
	h := newHost(t, stored(t), runlist.Config{Version: "2.3"})
	for version, status := range map[string]int{
		"2": 200, "2.0": 200, "2.17": 200,
		"1": 406, "1.9": 406, "3.0": 406, "0": 406, "20": 406, strings.Repeat("9", 30): 406,
		"": 400, "two": 400, "2.": 400, ".2": 400, "2.0.0": 400, "v2": 400, "02": 400, "-2": 400, "2, 3": 400,
	} {
		a := h.get("", "OpenWOP-Version", version, "OpenWOP-Client-Version", "nonsense")
		assert.Equal(t, status, a.Code, version)
		assert.Equal(t, "2.3", a.Header().Get("OpenWOP-Version"))
	}
	a := newHost(t, untouched(t), runlist.Config{}).get("", "OpenWOP-Version", "3", "Authorization", "")
	assert.Equal(t, "protocol_version_unsupported", a.Error, "the version is checked before the credential")
	assert.Equal(t, map[string]any{"protocolVersions": []any{"2.0"}}, a.Details)
	a = newHost(t, untouched(t), runlist.Config{OtherVersions: []string{"1.1"}}).get("", "OpenWOP-Version", "3")
	assert.Equal(t, map[string]any{"protocolVersions": []any{"1.1", "2.0"}}, a.Details)
}

func TestAuthentication(t *testing.T) {
	const secret = "hunter2"
	for name, c := range map[string]struct {
		caller                runlist.Caller
		err                   error
		authorization         string
		status                int
		code                  string
		challenge, retryAfter string
	}{
		"no credential": {err: runlist.ErrUnauthenticated, status: 401, code: "unauthenticated", challenge: "Bearer"},
		"another scheme": {err: runlist.ErrUnauthenticated, authorization: "Basic eA==",
			status: 401, code: "unauthenticated", challenge: "Bearer"},
		"bad token": {err: fmt.Errorf("%s: %w", secret, runlist.ErrUnauthenticated), authorization: "bearer x",
			status: 401, code: "unauthenticated", challenge: `Bearer error="invalid_token"`},
		"revoked": {err: runlist.ErrCredentialRevoked, authorization: "Bearer x",
			status: 401, code: "credential_revoked", challenge: `Bearer error="invalid_token"`},
		"invented code": {err: runlist.Refusal(secret), status: 401, code: "unauthenticated", challenge: "Bearer"},
		"forbidden":     {err: runlist.ErrForbidden, status: 403, code: "forbidden"},
		"slow down":     {err: &runlist.RateLimit{RetryAfter: 2500 * time.Millisecond}, status: 429, code: "rate_limited", retryAfter: "3"},
		"down":          {err: errors.New(secret), status: 503, code: "service_unavailable", retryAfter: "1"},
		"no scope": {caller: runlist.Caller{Tenant: "acme", Scopes: []string{"runs:create", "runs:reader"}},
			status: 403, code: "forbidden", challenge: `Bearer error="insufficient_scope", scope="runs:read"`},
		"no tenant": {caller: runlist.Caller{Scopes: readScope}, status: 500, code: "internal_error"},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, untouched(t), runlist.Config{
				Authenticate: func(*http.Request) (runlist.Caller, error) { return c.caller, c.err },
			})
			a := h.get("limit=%zz", "Authorization", c.authorization) // the query is checked later
			assert.Equal(t, []any{c.status, c.code, c.challenge, c.retryAfter},
				[]any{a.Code, a.Error, a.Header().Get("WWW-Authenticate"), a.Header().Get("Retry-After")})
			assert.NotContains(t, a.Body.String(), secret)
			assert.Equal(t, c.code, h.lastEvent().Outcome)
			assert.Equal(t, c.status >= 500, h.log.Len() > 0, "only failures are logged")
		})
	}
}

func TestResourceMetadata(t *testing.T) {
	h := newHost(t, untouched(t), runlist.Config{ResourceMetadata: "https://host.example/meta"})
	assert.Equal(t, `Bearer resource_metadata="https://host.example/meta"`, h.get("", "Authorization", "").Header().Get("WWW-Authenticate"))
}

func TestContextReachesTheStore(t *testing.T) {
	type key string
	var seen []any
	h := newHost(t, storeFunc(func(ctx context.Context, _ storage.Query, _ storage.Page) error {
		seen = []any{ctx.Value(key("middleware")), ctx.Value(key("user"))}
		return nil
	}), runlist.Config{Authenticate: func(r *http.Request) (runlist.Caller, error) {
		return runlist.Caller{Tenant: "acme", Scopes: readScope, Context: context.WithValue(r.Context(), key("user"), 2)}, nil
	}})
	h.send(h.Engine, request("").WithContext(context.WithValue(t.Context(), key("middleware"), 1)))
	assert.Equal(t, []any{1, 2}, seen)
}

func TestQueryString(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	longest := "x=" + strings.Repeat("y", 8<<10-2)
	for _, query := range []string{longest + "y", "limit=%zz", "x=%", "status=failed;limit=1"} {
		a := h.get(query)
		assert.Equal(t, []any{400, "validation_error"}, []any{a.Code, a.Error})
	}
	for query, want := range map[string]string{
		longest:                             "fedcba",
		"tenantId=globex&x=%00&x=%ff&&=&y":  "fedcba",
		"Status=failed&order=oldest&since=": "fedcba",
		"status=failed&status=failed":       "fdb",
		"workflowId=build":                  "dcba",
		"workflowId=Build":                  "",
		"workflowId=deploy&status=failed":   "f",
	} {
		a := h.get(query)
		assert.Equal(t, []any{200, want}, []any{a.Code, a.names()})
	}
}

func TestLimit(t *testing.T) {
	var asked []int
	h := newHost(t, storeFunc(func(_ context.Context, q storage.Query, page storage.Page) error {
		asked = append(asked, q.Limit)
		for i := 0; ; i++ { // a store that goes on until it is told to stop
			if r := run(strconv.Itoa(i), float64(-i)); !page.Add(&r) {
				return nil
			}
		}
	}), runlist.Config{})
	for query, want := range map[string]int{
		"": 50, "limit=1": 1, "limit=007": 7, "limit=100": 100, "limit=101": 100, "limit=" + strings.Repeat("9", 500): 100,
	} {
		asked = nil
		assert.Len(t, h.get(query).Runs, want, query)
		assert.Equal(t, []int{want + 1}, asked, "one call, for one row more")
	}
}

func TestInvalidParameters(t *testing.T) {
	h := newHost(t, untouched(t), runlist.Config{})
	for field, c := range map[string]struct {
		valid  string
		values []string
	}{
		"limit":      {"1 or more", []string{"", "0", "000", "-1", "%2B1", "1.0", "1e2", "+1", "1_0", "%D9%A1"}},
		"cursor":     {"from an earlier page", []string{"", "x", strings.Repeat("A", 5000)}},
		"workflowId": {"1 to 128 of", []string{"", "a+b", "a/b", "%ff", "%00", strings.Repeat("w", 129)}},
		"status":     {"one of pending, running", []string{"", "FAILED", "failed,running", "+failed", "done"}},
	} {
		for _, value := range c.values {
			requireInvalid(t, h.get(field+"="+value), field, c.valid)
		}
		requireInvalid(t, h.get(field+"=1&"+field+"=2"), field, "twice")
	}
}

func TestForeignCursorsGetOneAnswer(t *testing.T) {
	minter := newHost(t, stored(t, letters()...), runlist.Config{})
	token := minter.get("limit=1").NextCursor
	h := newHost(t, untouched(t), runlist.Config{})
	garbage := h.get("cursor=garbage")
	requireInvalid(t, garbage, "cursor", "not valid")
	otherKeys, err := cursor.ParseKeys(cursor.GenerateKey())
	require.NoError(t, err)
	for name, a := range map[string]answer{
		"empty":          h.get("cursor="),
		"another tenant": h.get("cursor="+token, "Authorization", "Bearer globex"),
		"another list":   newHost(t, untouched(t), runlist.Config{Name: "archive"}).get("cursor=" + token),
		"another key":    h.get("cursor=" + newHost(t, stored(t, letters()...), runlist.Config{Keys: otherKeys}).get("limit=1").NextCursor),
		"browse's":       h.get("cursor=" + minter.browse("limit=1").NextCursor),
		"at browse":      h.browse("cursor=" + token),
		"padded":         h.get("cursor=" + token + "%3D"),
	} {
		assert.Equal(t, garbage.Body.String(), a.Body.String(), name)
	}
}

func TestCursorCarriesItsFilters(t *testing.T) {
	store := stored(t, letters()...)
	h := newHost(t, store, runlist.Config{})
	both := "cursor=" + h.get("workflowId=build&status=failed&limit=1").NextCursor
	for _, own := range []string{"", "&status=failed", "&workflowId=build", "&workflowId=build&status=failed&limit=9"} {
		assert.Equal(t, "b", h.get(both+own).names(), own)
	}
	requireInvalid(t, h.get(both+"&status=completed"), "cursor", "different status")
	requireInvalid(t, h.get(both+"&workflowId=deploy"), "cursor", "different workflowId")
	requireInvalid(t, h.get("status=failed&cursor="+h.get("limit=1").NextCursor), "cursor", "different status")
	requireInvalid(t, newHost(t, store, runlist.Config{DisableFilters: filter.ByStatus}).get(both), "cursor", "no longer")
}

func TestEachPageRestartsTheLifetime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, stored(t, letters()...), runlist.Config{CursorLifetime: time.Hour})
		first := h.get("limit=1")
		a := first
		for a.NextCursor != "" {
			time.Sleep(50 * time.Minute)
			a = h.get("limit=1&cursor=" + a.NextCursor)
		}
		assert.Equal(t, "a", a.names())
		requireInvalid(t, h.get("cursor="+first.NextCursor), "cursor", "not valid")
	})
}

type lacking struct {
	storage.Storage
	filter.Fields
}

func (l lacking) Features() storage.Features { return storage.Features{MissingFilters: l.Fields} }

func TestAdvertisesWhatItEnforces(t *testing.T) {
	store := stored(t, letters()...)
	for _, c := range []struct {
		store          storage.Storage
		disable        filter.Fields
		filters, query string
		want           string
	}{
		{store, filter.ByStatus, `["workflowId"]`, "workflowId=deploy&status=NONSENSE&status=x", "fe"},
		{lacking{store, filter.ByWorkflow}, 0, `["status"]`, "workflowId=a+b&status=failed", "fdb"},
		{lacking{store, filter.ByWorkflow}, filter.ByStatus, `[]`, "workflowId=x&status=failed&limit=99", "fedc"},
	} {
		h := newHost(t, c.store, runlist.Config{DisableFilters: c.disable, MaxPageSize: 4})
		record, err := json.Marshal(h.Capability())
		require.NoError(t, err)
		assert.JSONEq(t, `{"status":"stable","since":"2.0","witness":"witnessable-gated","maxPageSize":4,"filters":`+c.filters+`}`, string(record))
		assert.Equal(t, c.want, h.get(c.query).names())
		if a := h.browse("status=failed&workflowId=deploy"); c.disable != 0 {
			requireInvalid(t, a, "status", "does not support")
		} else {
			assert.Equal(t, "f", a.names(), "the engine applies what the store lacks")
		}
	}
	h := newHost(t, untouched(t), runlist.Config{Disabled: true})
	assert.Nil(t, h.Capability())
	assert.Equal(t, "not_found", h.get("").Error)
	assert.Equal(t, "not_found", h.browse("").Error)
}

func TestStoreFailures(t *testing.T) {
	for name, rest := range map[string]func(context.Context) error{
		"fails":                func(context.Context) error { return errors.New("hunter2") },
		"times out":            func(ctx context.Context) error { <-ctx.Done(); return ctx.Err() },
		"swallows its timeout": func(ctx context.Context) error { <-ctx.Done(); return nil },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				h := newHost(t, storeFunc(func(ctx context.Context, _ storage.Query, page storage.Page) error {
					r := run("a", 1)
					page.Add(&r)
					return rest(ctx)
				}), runlist.Config{})
				a := h.get("")
				assert.Equal(t, []any{503, "service_unavailable", "1"}, []any{a.Code, a.Error, a.Header().Get("Retry-After")})
				assert.NotContains(t, a.Body.String(), "hunter2")
				assert.Contains(t, h.log.String(), "level=ERROR")
				assert.Contains(t, []time.Duration{0, 5 * time.Second}, h.lastEvent().Duration)
			})
		})
	}
}

func TestACallerWhoLeavesIsNoFailure(t *testing.T) {
	h := newHost(t, stored(t, letters()...), runlist.Config{})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	h.send(h.Engine, request("").WithContext(ctx))
	assert.Equal(t, "canceled", h.lastEvent().Outcome)
	assert.Empty(t, h.log.String())
}

func TestBadConfig(t *testing.T) {
	for field, spoil := range map[string]func(*runlist.Config){
		"Keys":             func(c *runlist.Config) { c.Keys = new(cursor.Keys) },
		"Authenticate":     func(c *runlist.Config) { c.Authenticate = nil },
		"MaxPageSize":      func(c *runlist.Config) { c.MaxPageSize = 1001 },
		"DefaultPageSize":  func(c *runlist.Config) { c.DefaultPageSize = 101 },
		"Timeout":          func(c *runlist.Config) { c.Timeout = -1 },
		"Budget":           func(c *runlist.Config) { c.Budget, c.Timeout = time.Second, time.Second },
		"MaxCalls":         func(c *runlist.Config) { c.MaxCalls = -1 },
		"MaxBytes":         func(c *runlist.Config) { c.MaxBytes = 1 << 20 },
		"OtherVersions":    func(c *runlist.Config) { c.OtherVersions = []string{`1"`} },
		"CursorLifetime":   func(c *runlist.Config) { c.CursorLifetime = -1 },
		"Version":          func(c *runlist.Config) { c.Version = "1.0" },
		"ResourceMetadata": func(c *runlist.Config) { c.ResourceMetadata = `https://host.example/",error="x` },
		"Maturity.Status":  func(c *runlist.Config) { c.Maturity.Status = "beta" },
		"Maturity.Since":   func(c *runlist.Config) { c.Maturity.Since = "2" },
		"Maturity.Until":   func(c *runlist.Config) { c.Maturity.Status = "deprecated" },
	} {
		config := runlist.Config{Keys: keys, Authenticate: byToken}
		spoil(&config)
		_, err := runlist.New(untouched(t), config)
		assert.ErrorContains(t, err, "Config."+field+" ")
	}
}

func FuzzQuery(f *testing.F) {
	for _, query := range []string{"limit=2&status=failed&workflowId=build", "since=2026-01-01&until=2026-01-01T00:00:03%2B00:00&order=oldest", "fields=tags&count=true", "%ff=1", "label=tag:a&label=!parent&q=x&sort=finished&skip=1", "cursor=AQ"} {
		f.Add(query, "2.0")
	}
	store := stored(f, letters()...)
	f.Fuzz(func(t *testing.T, query, version string) {
		h := newHost(t, store, runlist.Config{})
		require.Contains(t, []int{200, 400, 406}, h.get(query, "OpenWOP-Version", version).Code)
		require.Contains(t, []int{200, 400}, h.browse(query).Code)
	})
}
