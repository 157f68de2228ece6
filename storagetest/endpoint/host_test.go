package endpoint_test

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/storagetest/endpoint"
)

type object = map[string]any

// A host is a correct OpenWOP host that shares no code with the library. It is
// made of parts, each of which a test can replace. Its tokens are its tenants'
// names, and its clock keeps whole seconds.
type host struct {
	config  endpoint.Config
	runs    []run
	minted  map[string]request
	record  object // nil to advertise nothing
	mounted bool
	ceiling int
	posts   int

	intercept func(http.ResponseWriter, *http.Request) (answered bool)
	identify  func(*http.Request) (tenant string)
	adjust    func(*request)
	resume    func(q *request, cursor string) (ok bool)
	where     func(run, *request) bool
	order     func(a, b run) int // newest first
	beyond    func(run, *request) bool
	cut       func(*request, []run) (page []run, last *run)
	mint      func(request) string
	snapshot  func(run) object
	finish    func(body object)
}

type run struct {
	tenant, id, workflow, status string
	created                      int64
}

type request struct {
	params                   url.Values
	tenant, workflow, status string
	limit                    int
	after                    *run
}

func newHost() *host {
	h := &host{minted: map[string]request{}, mounted: true, ceiling: 10}
	h.config = endpoint.Config{Handler: h, Token: "acme", OtherToken: "globex", Create: []string{"build", "deploy"}}
	h.record = object{"maxPageSize": h.ceiling, "filters": []string{"workflowId", "status"}}
	for i := range 40 {
		h.add([]string{"acme", "acme", "acme", "globex"}[i%4], []string{"build", "deploy", "build-2"}[i%3],
			[]string{"completed", "failed", "waiting-input", "completed", "pending"}[i%5], time.Now().Unix()-100+int64(i/6))
	}
	h.intercept = func(http.ResponseWriter, *http.Request) bool { return false }
	h.identify = func(r *http.Request) string {
		if token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "); token == "acme" || token == "globex" {
			return token
		}
		return ""
	}
	h.adjust = func(*request) {}
	h.resume = func(q *request, cursor string) bool {
		was, ok := h.minted[cursor]
		q.after = was.after
		return ok && was.tenant == q.tenant
	}
	h.where = func(r run, q *request) bool { return r.tenant == q.tenant && r.matches(q) }
	h.order = func(a, b run) int { return cmp.Or(cmp.Compare(b.created, a.created), strings.Compare(b.id, a.id)) }
	h.beyond = func(r run, q *request) bool { return h.order(r, *q.after) > 0 }
	h.cut = func(q *request, runs []run) ([]run, *run) {
		if len(runs) <= q.limit {
			return runs, nil
		}
		return runs[:q.limit], &runs[q.limit-1]
	}
	h.mint = func(q request) string {
		cursor := scatter(len(h.minted))
		h.minted[cursor] = q
		return cursor
	}
	h.snapshot = func(r run) object {
		return object{"runId": r.tenant + "/" + r.id, "workflowId": r.workflow, "status": r.status, "eventLogSchemaVersion": 3,
			"owner": object{"tenant": r.tenant, "subject": object{"subjectId": "someone"}}, "inputs": object{"password": "hunter2"}}
	}
	h.finish = func(object) {}
	return h
}

// scatter returns an id whose order says nothing of n.
func scatter(n int) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(strconv.Itoa(n))))[:24] }

func (r run) matches(q *request) bool {
	return cmp.Or(q.workflow, r.workflow) == r.workflow && cmp.Or(q.status, r.status) == r.status
}

func (h *host) add(tenant, workflow, status string, created int64) run {
	h.posts++
	h.runs = append(h.runs, run{tenant, scatter(-h.posts), workflow, status, created})
	return h.runs[len(h.runs)-1]
}

func send(w http.ResponseWriter, status int, body object) {
	if w.Header().Get("Content-Type") == "" {
		w.Header().Set("Content-Type", "application/json; charset=utf-8")
	}
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

func refuse(w http.ResponseWriter, status int, code string) {
	send(w, status, object{"error": code, "message": "refused"})
}

func (h *host) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch tenant := h.identify(r); {
	case h.intercept(w, r):
	case r.URL.Path == "/.well-known/openwop" && h.record == nil:
		send(w, http.StatusOK, object{})
	case r.URL.Path == "/.well-known/openwop":
		send(w, http.StatusOK, object{"runList": h.record})
	case r.URL.Path != "/runs" || !h.mounted:
		refuse(w, http.StatusNotFound, "not_found")
	case tenant == "":
		refuse(w, http.StatusUnauthorized, "unauthenticated")
	case r.Method == http.MethodPost:
		var body map[string]string
		_ = json.NewDecoder(r.Body).Decode(&body)
		created := h.add(tenant, body["workflowId"], "pending", time.Now().Unix())
		send(w, http.StatusCreated, object{"runId": h.snapshot(created)["runId"]})
	default:
		h.list(w, &request{params: r.URL.Query(), tenant: tenant})
	}
}

func (h *host) list(w http.ResponseWriter, q *request) {
	q.workflow, q.status = q.params.Get("workflowId"), q.params.Get("status")
	q.limit, _ = strconv.Atoi(q.params.Get("limit"))
	q.limit = min(cmp.Or(q.limit, 5), h.ceiling)
	if q.params.Has("cursor") && !h.resume(q, q.params.Get("cursor")) {
		refuse(w, http.StatusBadRequest, "validation_error")
		return
	}
	h.adjust(q)
	runs := slices.DeleteFunc(slices.Clone(h.runs), func(r run) bool { return !h.where(r, q) || q.after != nil && !h.beyond(r, q) })
	slices.SortFunc(runs, h.order)
	runs, q.after = h.cut(q, runs)
	snapshots := []object{}
	for _, r := range runs {
		snapshots = append(snapshots, h.snapshot(r))
	}
	body := object{"runs": snapshots}
	if q.after != nil {
		body["nextCursor"] = h.mint(*q)
	}
	h.finish(body)
	send(w, http.StatusOK, body)
}

func (h *host) onSnapshot(change func(object)) {
	snapshot := h.snapshot
	h.snapshot = func(r run) object { s := snapshot(r); change(s); return s }
}

// answer makes the host give one answer to the requests that match.
func (h *host) answer(status int, code string, match func(*http.Request) bool) {
	h.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		matched := match(r)
		if matched {
			refuse(w, status, code)
		}
		return matched
	}
}
