package endpoint_test

import (
	"cmp"
	"context"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storagetest/endpoint"
	"github.com/listruns/listruns/storagetest/report"
)

// check runs on a simulated clock, so that waiting costs nothing.
func check(t *testing.T, setup func(*host)) (results report.Report) {
	synctest.Test(t, func(t *testing.T) {
		h := newHost()
		setup(h)
		var err error
		results, err = endpoint.Check(t.Context(), h.config)
		require.NoError(t, err)
	})
	return results
}

// Each host here differs from this library where the protocol lets it.
func TestOtherChoicesPass(t *testing.T) {
	for name, setup := range map[string]func(*host){
		"whole seconds, random ids and cursors without filters": func(*host) {},
		"a cursor on a full last page": func(h *host) {
			h.cut = func(q *request, runs []run) ([]run, *run) {
				if len(runs) < q.limit {
					return runs, nil
				}
				return runs[:q.limit], &runs[q.limit-1]
			}
		},
		"a limit above the ceiling is refused": func(h *host) {
			h.answer(400, "validation_error", func(r *http.Request) bool {
				limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
				return limit > h.ceiling
			})
		},
		"a cursor is bound to its limit and filters": func(h *host) {
			resume := h.resume
			h.resume = func(q *request, cursor string) bool {
				was := h.minted[cursor]
				return resume(q, cursor) && was.limit == q.limit && was.workflow == q.workflow && was.status == q.status
			}
		},
		"another tenant's cursor is a place in one's own list": func(h *host) {
			h.resume = func(q *request, cursor string) bool {
				was, ok := h.minted[cursor]
				q.after = was.after
				return ok
			}
		},
		"strangers are anonymous tenants": func(h *host) {
			identify := h.identify
			h.identify = func(r *http.Request) string { return cmp.Or(identify(r), "anon:guest") }
			h.add("anon:guest", "build", "failed", 1)
		},
		"a foreign tenantId is refused": func(h *host) {
			h.answer(403, "forbidden", func(r *http.Request) bool { return r.URL.Query().Has("tenantId") })
		},
		"a snapshot has a newer member": func(h *host) { h.onSnapshot(func(s object) { s["priority"] = 1 }) },
		"new runs take two seconds to appear": func(h *host) {
			h.where = func(r run, q *request) bool {
				return r.tenant == q.tenant && r.matches(q) && r.created <= time.Now().Unix()-2
			}
		},
		"every seventh request is told to slow down": func(h *host) {
			n := 0
			h.answer(429, "rate_limited", func(*http.Request) bool { n++; return n%7 == 0 })
		},
		"runs come, go and finish meanwhile": func(h *host) {
			n := 0
			h.intercept = func(http.ResponseWriter, *http.Request) bool {
				switch n++; n % 12 {
				case 0:
					time.Sleep(time.Second)
					h.add("acme", "build", "pending", time.Now().Unix())
				case 4:
					h.runs = h.runs[1:]
				case 8:
					if i := slices.IndexFunc(h.runs, func(r run) bool { return r.status == "pending" }); i >= 0 {
						h.runs[i].status = "completed"
					}
				}
				return false
			}
		},
		"the API lies under a prefix": func(h *host) {
			h.config.URL, h.config.Handler = "/api/v2/", http.StripPrefix("/api/v2", h)
		},
		"only the discovery document lies at the top": func(h *host) {
			mux := http.NewServeMux()
			mux.Handle("/.well-known/", h)
			mux.Handle("example.com/api/runs", http.StripPrefix("/api", h))
			h.config.URL, h.config.Handler = "https://example.com/api", mux
		},
	} {
		t.Run(name, func(t *testing.T) {
			results := check(t, setup)
			require.NoError(t, results.Err())
			assert.Equal(t, []string{"discovery/not_advertised", "filter/unadvertised"}, results.Rules(report.Skip))
		})
	}
}

func TestSkipsSayWhy(t *testing.T) {
	for _, c := range []struct {
		line  string
		setup func(*host)
	}{
		{"SKIP list/answers: the host does not advertise runList", func(h *host) { h.record, h.mounted = nil, false }},
		{"SKIP list/created: the check may not create runs", func(h *host) { h.config.Create = nil }},
		{"SKIP tenant/other: there is no token of another tenant", func(h *host) { h.config.OtherToken = "" }},
		{"SKIP paging/no_gaps: the caller has 0 runs, and the rule needs 2", func(h *host) { h.runs, h.config.Create = nil, nil }},
		{"SKIP paging/no_gaps: maxPageSize is 1", func(h *host) { h.ceiling, h.record["maxPageSize"] = 1, 1 }},
		{"SKIP limit/ceiling: the caller has no more runs than maxPageSize", func(h *host) { h.runs = nil }},
		{"SKIP filter/status: the host does not advertise the filter status", func(h *host) {
			delete(h.record, "filters")
			h.adjust = func(q *request) { q.workflow, q.status = "", "" }
		}},
	} {
		results := check(t, c.setup)
		assert.NoError(t, results.Err())
		assert.Contains(t, strings.Split(results.String(), "\n"), c.line)
	}
}

func TestCreatesOnlyWhenAsked(t *testing.T) {
	for workflows, most := range map[string]int{"": 0, "build": 10} {
		writes := 0
		check(t, func(h *host) {
			h.config.Create = strings.Fields(workflows)
			h.intercept = func(_ http.ResponseWriter, r *http.Request) bool {
				if r.Method != http.MethodGet {
					writes++
				}
				return false
			}
		})
		assert.Equal(t, most, writes)
	}
}

func TestLoadDoesNotGrowWithTheList(t *testing.T) {
	requests := 0
	results := check(t, func(h *host) {
		for i := range 2000 {
			h.add("acme", "build", "completed", int64(i))
		}
		h.intercept = func(http.ResponseWriter, *http.Request) bool { requests++; return false }
	})
	require.NoError(t, results.Err())
	assert.Less(t, requests, 400)
}

func TestRefusedTokenFailsOnce(t *testing.T) {
	results := check(t, func(h *host) { h.config.Token = "s3cret" })
	assert.EqualError(t, results.Err(), `FAIL list/answers
    rule:  GET /runs answers 200 with a list of runs
    query: GET /runs
    got:   401 unauthenticated: "refused"
    want:  200
    likely cause: the token is wrong, or lacks the scope runs:read`)
	results = check(t, func(h *host) { h.config.OtherToken = "s3cret" })
	assert.Contains(t, results.Rules(report.Fail), "tenant/other")
	assert.NotContains(t, results.String(), "s3cret")
}

func TestEchoedTokenIsNotPrinted(t *testing.T) {
	results := check(t, func(h *host) {
		h.config.Token = "s3cret"
		h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if isList(r) {
				send(w, 401, object{"error": "unauthenticated", "message": "unknown: " + r.Header.Get("Authorization")})
			}
			return isList(r)
		}
	})
	assert.ErrorContains(t, results.Err(), `"unknown: Bearer (the token)"`)
}

func TestHostsTextCannotControlTheTerminal(t *testing.T) {
	results := check(t, func(h *host) { h.onSnapshot(func(s object) { s["runId"] = "\x1b[2J\nPASS" }) })
	require.Error(t, results.Err())
	assert.NotContains(t, results.String(), "\x1b")
}

func TestOverTheNetwork(t *testing.T) {
	h := newHost()
	server := httptest.NewServer(h)
	defer server.Close()
	c := endpoint.Config{URL: server.URL, Token: "acme"}
	results, err := endpoint.Check(t.Context(), c)
	require.NoError(t, err)
	require.NoError(t, results.Err())
	assert.Contains(t, results.Rules(report.Pass), "paging/no_gaps")

	redirector := httptest.NewServer(http.RedirectHandler(server.URL+"/.well-known/openwop", http.StatusFound))
	c.URL = redirector.URL
	results, _ = endpoint.Check(t.Context(), c)
	assert.ErrorContains(t, results.Err(), "302 to")

	redirector.Close()
	results, _ = endpoint.Check(t.Context(), c)
	assert.Equal(t, []string{"discovery/record"}, results.Rules(report.Fail))
	assert.ErrorContains(t, results.Err(), "the host is down")
}

func TestCancelledCheckFails(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	results, err := endpoint.Check(ctx, newHost().config)
	require.NoError(t, err)
	assert.ErrorContains(t, results.Err(), "context canceled")
}

func TestBadConfig(t *testing.T) {
	for want, change := range map[string]func(*endpoint.Config){
		"must start with http":     func(c *endpoint.Config) { c.Handler, c.URL = nil, "localhost:8080" },
		"no user, query":           func(c *endpoint.Config) { c.URL = "/runs?limit=1" },
		"not both":                 func(c *endpoint.Config) { c.Transport = http.DefaultTransport },
		"a token is required":      func(c *endpoint.Config) { c.Token = "" },
		"of another tenant":        func(c *endpoint.Config) { c.OtherToken = c.Token },
		`without "Bearer"`:         func(c *endpoint.Config) { c.Token = "Bearer acme" },
		"is negative":              func(c *endpoint.Config) { c.Wait = -1 },
		`workflowId "a b" is not `: func(c *endpoint.Config) { c.Create = []string{"a b"} },
	} {
		c := newHost().config
		change(&c)
		_, err := endpoint.Check(t.Context(), c)
		assert.ErrorContains(t, err, want)
	}
}
