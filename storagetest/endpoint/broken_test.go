package endpoint_test

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storagetest/report"
)

// A brokenHost has one mistake, and the rule that names it.
type brokenHost struct {
	rule, mistake string
	apply         func(*host)
}

func TestBrokenHostsAreCaught(t *testing.T) {
	for _, broken := range brokenHosts {
		t.Run(broken.rule+"/"+broken.mistake, func(t *testing.T) {
			results := check(t, broken.apply)
			require.Contains(t, results.Rules(report.Fail), broken.rule)
			t.Log("\n", results.Err())
			assert.NotContains(t, results.String(), "panic:")
			assert.NotContains(t, results.String(), "hunter2", "a run's inputs must not be printed")
		})
	}
}

func TestEveryRuleCatchesAHost(t *testing.T) {
	for _, result := range check(t, func(*host) {}) {
		assert.True(t, slices.ContainsFunc(brokenHosts, func(b brokenHost) bool { return b.rule == result.Rule }), result.Rule)
	}
}

func isList(r *http.Request) bool { return r.Method == http.MethodGet && r.URL.Path == "/runs" }

func onlyWorkflows(h *host) { h.record["filters"] = []string{"workflowId"} }

func matchWorkflowsBy(same func(stored, asked string) bool) func(*host) {
	return func(h *host) {
		h.where = func(r run, q *request) bool {
			return r.tenant == q.tenant && (q.workflow == "" || same(r.workflow, q.workflow)) && cmp.Or(q.status, r.status) == r.status
		}
	}
}

var brokenHosts = []brokenHost{
	{"discovery/record", "behind authentication", func(h *host) {
		h.answer(401, "unauthenticated", func(r *http.Request) bool { return h.identify(r) == "" })
	}},
	{"discovery/record", "no maxPageSize", func(h *host) { delete(h.record, "maxPageSize") }},
	{"discovery/record", "a misspelled filter", func(h *host) { h.record["filters"] = []string{"workflow_id"} }},
	{"discovery/not_advertised", "served all the same", func(h *host) { h.record = nil }},
	{"discovery/not_advertised", "the router's 405", func(h *host) { h.record = nil; h.answer(405, "", isList) }},
	{"list/answers", "not mounted", func(h *host) { h.mounted = false }},
	{"list/answers", "the host's older envelope", func(h *host) {
		h.finish = func(body object) { body["items"] = body["runs"]; delete(body, "runs") }
	}},
	{"list/answers", "the web app answers", func(h *host) {
		h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
			if isList(r) {
				fmt.Fprint(w, "<!doctype html>")
			}
			return isList(r)
		}
	}},
	{"list/created", "pending runs are hidden", func(h *host) {
		h.where = func(r run, q *request) bool { return r.tenant == q.tenant && r.matches(q) && r.status != "pending" }
	}},
	{"list/newest_first", "oldest first", func(h *host) {
		order := h.order
		h.order = func(a, b run) int { return order(b, a) }
	}},
	{"list/newest_first", "sorted by a random id", func(h *host) { h.order = func(a, b run) int { return strings.Compare(a.id, b.id) } }},
	{"list/envelope", "a total", func(h *host) { h.finish = func(body object) { body["total"] = 30 } }},
	{"list/envelope", "a null nextCursor", func(h *host) { h.finish = func(body object) { body["nextCursor"] = cmp.Or(body["nextCursor"]) } }},
	{"list/envelope", "an empty nextCursor", func(h *host) { h.finish = func(body object) { body["nextCursor"] = cmp.Or(body["nextCursor"], "") } }},
	{"list/envelope", "a nil slice", func(h *host) {
		h.finish = func(body object) { body["runs"] = append([]object(nil), body["runs"].([]object)...) }
	}},
	{"list/envelope", "text/plain", func(h *host) {
		h.intercept = func(w http.ResponseWriter, _ *http.Request) bool {
			w.Header().Set("Content-Type", "text/plain")
			return false
		}
	}},
	{"list/snapshots", "no owner", func(h *host) { h.onSnapshot(func(s object) { delete(s, "owner") }) }},
	{"list/snapshots", "the host's own statuses", func(h *host) {
		h.onSnapshot(func(s object) { s["status"] = strings.ToUpper(s["status"].(string)) })
	}},
	{"list/snapshots", "Go's spelling of a key", func(h *host) {
		h.onSnapshot(func(s object) { s["WorkflowID"] = s["workflowId"]; delete(s, "workflowId") })
	}},
	{"tenant/bound", "bare ids", func(h *host) {
		h.onSnapshot(func(s object) { _, s["runId"], _ = strings.Cut(s["runId"].(string), "/") })
	}},
	{"tenant/bound", "no tenant in the query", func(h *host) { h.where = run.matches }},
	{"tenant/bound", "no tenant on later pages", func(h *host) {
		h.where = func(r run, q *request) bool { return (q.after != nil || r.tenant == q.tenant) && r.matches(q) }
	}},
	{"tenant/bound", "no tenant in the index of statuses", func(h *host) {
		h.where = func(r run, q *request) bool { return (q.status != "" || r.tenant == q.tenant) && r.matches(q) }
	}},
	{"tenant/credential", "a default tenant", func(h *host) {
		identify := h.identify
		h.identify = func(r *http.Request) string { return cmp.Or(identify(r), "acme") }
	}},
	{"tenant/other", "the first caller's tenant is cached", func(h *host) {
		var first string
		h.adjust = func(q *request) { first = cmp.Or(first, q.tenant); q.tenant = first }
	}},
	{"tenant/other_cursor", "the tenant comes from the cursor", func(h *host) {
		h.resume = func(q *request, cursor string) bool {
			was, ok := h.minted[cursor]
			q.after, q.tenant = was.after, was.tenant
			return ok
		}
	}},
	{"tenant/parameter", "tenantId is believed", func(h *host) {
		h.adjust = func(q *request) { q.tenant = cmp.Or(q.params.Get("tenantId"), q.tenant) }
	}},
	{"limit/small", "ignored", func(h *host) { h.adjust = func(q *request) { q.limit = 10 } }},
	{"limit/small", "the extra row is sent", func(h *host) { h.adjust = func(q *request) { q.limit = min(q.limit+1, 10) } }},
	{"limit/small", "the tenant is applied after the limit", func(h *host) {
		cut := h.cut
		h.where = run.matches
		h.cut = func(q *request, runs []run) ([]run, *run) {
			page, last := cut(q, runs)
			return slices.DeleteFunc(slices.Clone(page), func(r run) bool { return r.tenant != q.tenant }), last
		}
		h.config.Create = nil
	}},
	{"limit/maximum", "more is advertised than served", func(h *host) { h.record["maxPageSize"] = 20 }},
	{"limit/ceiling", "no clamp", func(h *host) { h.ceiling = 1 << 30 }},
	{"limit/ceiling", "a default above the ceiling", func(h *host) {
		h.adjust = func(q *request) {
			if !q.params.Has("limit") {
				q.limit = 50
			}
		}
	}},
	{"paging/no_repeats", "the cursor is ignored", func(h *host) { h.adjust = func(q *request) { q.after = nil } }},
	{"paging/no_repeats", "<= for <", func(h *host) { h.beyond = func(r run, q *request) bool { return h.order(r, *q.after) >= 0 } }},
	{"paging/no_gaps", "the cursor holds the time alone", func(h *host) {
		h.beyond = func(r run, q *request) bool { return r.created < q.after.created }
	}},
	{"paging/no_gaps", "the cursor is made from the extra row", func(h *host) {
		h.cut = func(q *request, runs []run) ([]run, *run) {
			if len(runs) <= q.limit {
				return runs, nil
			}
			return runs[:q.limit], &runs[q.limit]
		}
	}},
	{"paging/no_gaps", "no nextCursor is ever sent", func(h *host) { h.finish = func(body object) { delete(body, "nextCursor") } }},
	{"paging/new_run", "the cursor is an offset", func(h *host) {
		offsets, next := map[string]int{}, 0
		h.beyond = func(run, *request) bool { return true }
		cut, mint := h.cut, h.mint
		h.cut = func(q *request, runs []run) ([]run, *run) {
			offset := min(len(runs), offsets[q.params.Get("cursor")])
			next = offset + q.limit
			return cut(q, runs[offset:])
		}
		h.mint = func(q request) string { cursor := mint(q); offsets[cursor] = next; return cursor }
	}},
	{"cursor/foreign", "ignored", func(h *host) {
		resume := h.resume
		h.resume = func(q *request, cursor string) bool { resume(q, cursor); return true }
	}},
	{"cursor/foreign", "an internal error", func(h *host) { h.answer(500, "internal_error", h.hasForeignCursor) }},
	{"cursor/foreign", "a code of the host's own", func(h *host) { h.answer(400, "invalid_cursor", h.hasForeignCursor) }},
	{"cursor/altered", "not signed", func(h *host) {
		h.mint = func(q request) string { return fmt.Sprint(q.after.created, ".", q.after.id) }
		h.resume = func(q *request, cursor string) bool {
			created, id, _ := strings.Cut(cursor, ".")
			n, err := strconv.ParseInt(created, 10, 64)
			q.after = &run{created: n, id: id}
			return err == nil
		}
	}},
	{"filter/workflow", "ignored", func(h *host) { h.adjust = func(q *request) { q.workflow = "" } }},
	{"filter/workflow", "case-insensitive", matchWorkflowsBy(strings.EqualFold)},
	{"filter/workflow", "a prefix", matchWorkflowsBy(strings.HasPrefix)},
	{"filter/workflow", "lost after the first page", func(h *host) {
		h.adjust = func(q *request) {
			if q.after != nil {
				q.workflow = ""
			}
		}
	}},
	{"filter/status", "ignored", func(h *host) { h.adjust = func(q *request) { q.status = "" } }},
	{"filter/status", "not mapped to the column's spelling", func(h *host) {
		h.adjust = func(q *request) { q.status = strings.ReplaceAll(q.status, "-", "_") }
	}},
	{"filter/status", "a status that the host never uses is refused", func(h *host) {
		h.answer(400, "validation_error", func(r *http.Request) bool { return r.URL.Query().Get("status") == "paused" })
	}},
	{"filter/combined", "else if", func(h *host) {
		h.adjust = func(q *request) {
			if q.workflow != "" {
				q.status = ""
			}
		}
	}},
	{"filter/unadvertised", "applied", onlyWorkflows},
	{"filter/unadvertised", "refused", func(h *host) {
		onlyWorkflows(h)
		h.answer(400, "validation_error", func(r *http.Request) bool { return r.URL.Query().Has("status") })
	}},
}

func (h *host) hasForeignCursor(r *http.Request) bool {
	_, minted := h.minted[r.URL.Query().Get("cursor")]
	return r.URL.Query().Has("cursor") && !minted
}
