package client_test

import (
	"compress/gzip"
	"context"
	"fmt"
	"log/slog"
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
	"github.com/listruns/listruns/runlist/client"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

var start = time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)

// newHost serves n runs of acme, an hour apart, to the token "secret".
func newHost(n int, disable filter.Fields) (*httptest.Server, *runlist.Engine) {
	store := memory.New()
	for i := range n {
		check(store.Put(context.Background(), storage.Run{
			ID: tenant.RunID{Tenant: "acme", Opaque: fmt.Sprintf("%016d", i)}, CreatedAt: start.Add(time.Duration(i) * time.Hour),
			WorkflowID: []string{"build", "deploy"}[i%2], Status: []filter.Status{filter.Failed, filter.Completed, filter.Running}[i%3],
			Owner: storage.Owner{Subject: storage.LegacySubject()}, Tags: []string{fmt.Sprint("ночь, ", i%5)},
		}))
	}
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	check(err)
	engine, err := runlist.New(store, runlist.Config{
		Keys: keys, MaxPageSize: 7, DisableFilters: disable, Logger: slog.New(slog.DiscardHandler),
		Authenticate: func(r *http.Request) (runlist.Caller, error) {
			if runlist.BearerToken(r) != "secret" {
				return runlist.Caller{}, runlist.ErrUnauthenticated
			}
			return runlist.Caller{Tenant: "acme", Scopes: []string{runlist.ScopeRead}}, nil
		},
	})
	check(err)
	mux := http.NewServeMux()
	mux.Handle("/api/runs", engine)
	mux.Handle("/host/example/runs", engine.Browse())
	mux.Handle("/host/example/runs/summary", engine.Summary())
	return httptest.NewServer(mux), engine
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newClient(t testing.TB, c client.Config) *client.Client {
	t.Helper()
	c.Token = "secret"
	made, err := client.New(c)
	require.NoError(t, err)
	return made
}

// A foreign host is one that is not built on the engine. It needs no socket, so
// it also works on synctest's clock.
type foreign http.HandlerFunc

func (f foreign) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	f(w, r)
	resp := w.Result()
	resp.Request = r
	return resp, nil
}

func (f foreign) client(t testing.TB) *client.Client {
	return newClient(t, client.Config{URL: "http://localhost", Transport: f})
}

func answering(body string) foreign {
	return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, body) }
}

const aRun = `{"runId":"acme/0000000000000001","workflowId":"build","status":"failed"}`

func ids(runs func(func(storage.Run, error) bool)) (list []string, err error) {
	for run, err := range runs {
		if err != nil {
			return list, err
		}
		list = append(list, run.ID.Opaque)
	}
	return list, nil
}

func TestWalksAsTheEngineDoes(t *testing.T) {
	host, engine := newHost(60, 0)
	defer host.Close()
	ignoring, _ := newHost(60, filter.ByStatus|filter.ByWorkflow)
	defer ignoring.Close()
	browse := newClient(t, client.Config{URL: host.URL + "/api", Browse: "/host/example/runs"})
	plain := []*client.Client{newClient(t, client.Config{URL: host.URL + "/api/"}), newClient(t, client.Config{URL: ignoring.URL + "/api/runs"})}
	for _, c := range []struct {
		req   runlist.Request
		needs string // the parameter that GET /runs lacks
	}{
		{runlist.Request{}, ""},
		{runlist.Request{Limit: 1, Order: runlist.Newest, Filter: filter.Filter{WorkflowID: "build", Statuses: filter.Statuses(filter.Failed)}}, ""},
		{runlist.Request{Terms: filter.Terms{filter.Statuses(filter.Failed, filter.Running), filter.Workflows{IDs: []string{"deploy", "none"}}}}, ""},
		{runlist.Request{Order: runlist.Oldest}, "order"},
		{runlist.Request{Created: filter.Range{Since: start.Add(30 * time.Hour)}}, "since"},
		{runlist.Request{Terms: filter.Terms{filter.Label{Name: "tag", Values: []string{"ночь, 3"}}}}, "label"},
		{runlist.Request{Terms: filter.Terms{filter.Text("НОЧЬ, 2")}}, "q"},
		{runlist.Request{Skip: 11}, "skip"},
	} {
		c.req.Tenant = "acme"
		want, err := ids(engine.All(t.Context(), c.req))
		require.NoError(t, err)
		require.NotEmpty(t, want)
		got, err := ids(browse.All(t.Context(), c.req))
		require.NoError(t, err)
		assert.Equal(t, want, got)
		for _, p := range plain {
			if got, err = ids(p.All(t.Context(), c.req)); c.needs == "" {
				require.NoError(t, err)
				assert.Equal(t, want, got)
			} else if refusal := new(runlist.RequestError); assert.ErrorAs(t, err, &refusal) {
				assert.Equal(t, c.needs, refusal.Field)
			}
		}
	}

	req := runlist.Request{Tenant: "acme", Skip: 3, Count: true, Drop: storage.MemberTags}
	want, err := engine.List(t.Context(), req)
	require.NoError(t, err)
	page, err := browse.List(t.Context(), req)
	require.NoError(t, err)
	assert.Equal(t, want.Runs, page.Runs)
	assert.Equal(t, 60, page.Total)
	assert.NotEmpty(t, page.PrevCursor)

	counts := runlist.SummaryRequest{
		Tenant: "acme", By: []string{"status", "label:tag"}, Bucket: runlist.Day, Created: filter.Range{Since: start, Until: start.AddDate(0, 0, 4)},
	}
	wantSummary, err := engine.Summarize(t.Context(), counts)
	require.NoError(t, err)
	summary, err := browse.Summarize(t.Context(), counts)
	require.NoError(t, err)
	assert.Equal(t, wantSummary, summary.Summary)
}

func TestMistakes(t *testing.T) {
	host, _ := newHost(3, 0)
	defer host.Close()
	c := newClient(t, client.Config{Browse: host.URL + "/host/example/runs"})

	_, err := c.List(t.Context(), runlist.Request{Cursor: "stale"})
	var refusal *client.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, client.Error{Status: 400, Code: "validation_error", Field: "cursor", Message: refusal.Message}, *refusal)

	_, err = c.List(t.Context(), runlist.Request{Tenant: "other"})
	assert.ErrorIs(t, err, tenant.ErrMismatch)
	_, err = c.List(t.Context(), runlist.Request{Filter: filter.Filter{Statuses: filter.Statuses("faild")}})
	assert.ErrorAs(t, err, new(*runlist.RequestError))

	for _, req := range []runlist.SummaryRequest{
		{Zone: time.FixedZone("", 3*3600)}, {Zone: time.FixedZone("CET", 3600)}, {Zone: time.Local}, {Top: 5}, {Stride: 7}, {Span: filter.Range{Since: start}},
	} {
		_, err = c.Summarize(t.Context(), req)
		assert.ErrorAs(t, err, new(*runlist.RequestError))
	}

	wrong := newClient(t, client.Config{URL: host.URL, Browse: "/api/runs", Summary: "/api/runs"})
	_, err = wrong.List(t.Context(), runlist.Request{Order: runlist.Oldest})
	assert.ErrorContains(t, err, "not the address of browse")
	_, err = wrong.Summarize(t.Context(), runlist.SummaryRequest{})
	assert.ErrorContains(t, err, "not the address of a summary")

	for want, config := range map[string]client.Config{
		"is required":     {},
		"http://":         {URL: "localhost:8080"},
		"no user":         {URL: "http://ann:hunter2@localhost"},
		"different hosts": {URL: "http://localhost:1", Browse: "//localhost:2/runs"},
		"Bearer":          {URL: "http://localhost", Token: "Bearer hunter2"},
	} {
		_, err := client.New(config)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "hunter2")
	}
}

func TestOtherHostsAnswers(t *testing.T) {
	page, err := answering("{\"extra\": [1],\n\"nextCursor\": null, \"runs\": [{\"runId\": \"acme/0000000000000001\", \"status\": \"new\", "+
		`"error": null, "owner": {"team": 1}, "later": {}}]}`).client(t).List(t.Context(), runlist.Request{})
	require.NoError(t, err)
	assert.Equal(t, filter.Status("new"), page.Runs[0].Status)
	assert.Equal(t, `{"runId":"acme/0000000000000001","status":"new","error":null,"owner":{"team":1},"later":{}}`, string(page.JSON[0]))

	page, err = answering(`{"runs":null}`).client(t).List(t.Context(), runlist.Request{})
	require.NoError(t, err)
	assert.Empty(t, page.Runs)

	for body, want := range map[string]string{
		"":                           "ends early",
		"\n<!doctype html>":          "web page",
		`["runs",[]]`:                "no array of runs",
		`"runs"`:                     "no array of runs",
		`123456`:                     "no array of runs",
		`{"items":[]}`:               "no array of runs",
		`{"runs":[],"nextCursor":7}`: "nextCursor has the wrong type",
		`{"runs":[` + aRun + `,{}]}`: "run 2 has no runId",
		`{"runs":[{"tags":"a"}]}`:    "run 1: tags",
	} {
		_, err := answering(body).client(t).List(t.Context(), runlist.Request{})
		assert.ErrorIs(t, err, client.ErrMalformed, body)
		assert.ErrorContains(t, err, want, body)
	}

	_, err = foreign(func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(http.StatusForbidden)
		fmt.Fprint(w, `{"error":"forbidden","message":"\u001b[2J\"нет\"\n"}`)
	}).client(t).List(t.Context(), runlist.Request{})
	assert.EqualError(t, err, `GET http://localhost/runs: the host answered 403 forbidden: \x1b[2J"нет"\n`)
}

func TestWalkGoesOnThroughEmptyPagesAndARefusedLimit(t *testing.T) {
	got, err := ids(foreign(func(w http.ResponseWriter, r *http.Request) {
		if r.FormValue("limit") != "" {
			w.WriteHeader(http.StatusBadRequest)
		}
		fmt.Fprint(w, map[string]string{
			"": `{"runs":[],"nextCursor":"a+/="}`, "a+/=": `{"runs":[],"nextCursor":"b"}`, "b": `{"runs":[` + aRun + `]}`,
		}[r.FormValue("cursor")])
	}).client(t).All(t.Context(), runlist.Request{}))
	require.NoError(t, err)
	assert.Len(t, got, 1)
}

func TestWalkStopsInALoop(t *testing.T) {
	for _, length := range []int{1, 3, 17_000} {
		got, err := ids(foreign(func(w http.ResponseWriter, r *http.Request) {
			at, _ := strconv.Atoi(r.FormValue("cursor"))
			fmt.Fprintf(w, `{"runs":[%s],"nextCursor":"%d"}`, aRun, at%length+1)
		}).client(t).All(t.Context(), runlist.Request{}))
		assert.ErrorIs(t, err, client.ErrRepeatedCursor)
		assert.Len(t, got, length)
	}
}

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		status, refusals int
		header           http.Header
		deadline         time.Duration
		wantCalls        int
		wantWait         time.Duration
	}{
		"seconds":           {429, 2, http.Header{"Retry-After": {"7"}}, time.Hour, 3, 14 * time.Second},
		"date":              {503, 1, http.Header{"Retry-After": {"Sun, 01 Mar 2026 00:05:00 GMT"}, "Date": {"Sun, 01 Mar 2026 00:00:00 GMT"}}, time.Hour, 2, 5 * time.Minute},
		"unsaid":            {503, 3, nil, time.Hour, 4, 700 * time.Millisecond},
		"past the deadline": {429, 9, http.Header{"Retry-After": {"7"}}, 10 * time.Second, 2, 7 * time.Second},
		"absurd":            {429, 9, http.Header{"Retry-After": {"99999999999999999999"}}, time.Hour, 1, 0},
		"for ever":          {503, 99, http.Header{"Retry-After": {"1"}}, time.Hour, 10, 9 * time.Second},
		"failing":           {500, 3, nil, time.Hour, 4, 700 * time.Millisecond},
		"bad gateway":       {502, 3, nil, time.Hour, 4, 700 * time.Millisecond},
		"not busy":          {501, 9, http.Header{"Retry-After": {"1"}}, time.Hour, 1, 0},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), c.deadline)
				defer cancel()
				calls, began := 0, time.Now()
				_, err := foreign(func(w http.ResponseWriter, _ *http.Request) {
					if calls++; calls <= c.refusals {
						for name, values := range c.header {
							w.Header()[name] = values
						}
						w.WriteHeader(c.status)
					}
					fmt.Fprint(w, `{"runs":[]}`)
				}).client(t).List(ctx, runlist.Request{})
				assert.Equal(t, c.wantCalls, calls)
				assert.WithinRange(t, time.Now(), began.Add(c.wantWait), began.Add(c.wantWait+time.Duration(calls-1)*50*time.Millisecond))
				if refusal := new(client.Error); calls > c.refusals {
					assert.NoError(t, err)
				} else if assert.ErrorAs(t, err, &refusal) {
					assert.Equal(t, c.status, refusal.Status)
				}
			})
		})
	}
}

func TestTokenStaysWithItsOrigin(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
	defer other.Close()
	mux := http.NewServeMux()
	mux.Handle("/away/runs", http.RedirectHandler(other.URL+"/runs", http.StatusFound))
	mux.Handle("/moved/runs", http.RedirectHandler("/runs", http.StatusPermanentRedirect))
	mux.HandleFunc("/runs", func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "secret", runlist.BearerToken(r))
		assert.Equal(t, "2.0", r.Header.Get("OpenWOP-Client-Version"))
		fmt.Fprint(w, `{"runs":[]}`)
	})
	host := httptest.NewServer(mux)
	defer host.Close()

	_, err := newClient(t, client.Config{URL: host.URL + "/moved"}).List(t.Context(), runlist.Request{})
	require.NoError(t, err)
	_, err = newClient(t, client.Config{URL: host.URL + "/away"}).List(t.Context(), runlist.Request{})
	var refusal *client.Error
	require.ErrorAs(t, err, &refusal)
	assert.Equal(t, other.URL, refusal.Location)
}

func TestBounds(t *testing.T) {
	host := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/silent/runs" {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Content-Encoding", "gzip")
		for z := gzip.NewWriter(w); r.Context().Err() == nil; z.Flush() {
			fmt.Fprint(z, strings.Repeat(" ", 1<<16))
		}
	}))
	defer host.Close()
	_, err := newClient(t, client.Config{URL: host.URL, MaxBytes: 1 << 20}).List(t.Context(), runlist.Request{})
	assert.ErrorIs(t, err, client.ErrTooLarge)
	_, err = newClient(t, client.Config{URL: host.URL + "/silent", Timeout: 20 * time.Millisecond}).List(t.Context(), runlist.Request{})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
	_, err = answering(`{"runs":[`+strings.Repeat("{},", 100_000)+`{}]}`).client(t).List(t.Context(), runlist.Request{})
	assert.ErrorIs(t, err, client.ErrTooLarge)
}
