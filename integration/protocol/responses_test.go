package protocol_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/apitest"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/tenant"
)

// moody is a store that does what the tenant's name says.
type moody struct{ storage.Storage }

func (moody) Features() storage.Features { return storage.Features{Ascending: true, ByFinish: true} }

func (m moody) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	run := storage.Run{ID: dataset.Run(0, 0).ID, CreatedAt: dataset.Epoch, WorkflowID: "w", Status: filter.Failed}
	switch q.Tenant {
	case "down":
		return errors.New("down")
	case "spoiled":
		run.ID.Tenant, run.Inputs = q.Tenant, []byte("{")
		page.Add(&run)
	case "damaged":
		page.Warn(storage.ErrSkipped)
		run.ID.Tenant, run.Damaged = q.Tenant, true
		page.Add(&run)
	case "leaky":
		page.Add(&run)
	}
	return m.Storage.ListRuns(ctx, q, page)
}

func authenticateByName(r *http.Request) (runlist.Caller, error) {
	caller := runlist.Caller{Scopes: []string{runlist.ScopeRead}}
	switch name := runlist.BearerToken(r); name {
	case "":
		return caller, runlist.ErrUnauthenticated
	case "hasty":
		return caller, &runlist.RateLimit{}
	case "unscoped":
		return runlist.Caller{Tenant: "acme"}, nil
	case "acme", "empty", "down", "spoiled", "damaged", "leaky":
		return caller, caller.Tenant.UnmarshalText([]byte(name))
	default:
		return caller, runlist.Refusal(name)
	}
}

// everyAnswer returns answers of each status that a handler can give.
func everyAnswer(t *testing.T, handler func(*runlist.Engine) http.Handler, queries ...string) (answers []*httptest.ResponseRecorder) {
	var full storage.Run
	require.NoError(t, full.UnmarshalJSON(fullItem(t)))
	plain := dataset.Run(0, 600)
	plain.ID.Tenant, plain.WorkflowName, plain.Labels = "acme", "Ночная сборка", filter.Labels{"branch": {"main"}}
	store := memory.New()
	require.NoError(t, store.Put(t.Context(), full, plain))
	h := handler(apitest.Engine(t, moody{store}, runlist.Config{Authenticate: authenticateByName}))

	for _, name := range []string{
		"acme", "empty", "down", "spoiled", "damaged", "leaky", "", "hasty", "unscoped", "forbidden", "audience_mismatch",
		"credential_lifetime_exceeded", "credential_revoked", "delegation_expired", "identity_unresolvable",
		"identity_unverified", "key_revoked", "sender_constraint_missing", "made_up",
	} {
		answers = append(answers, apitest.Get(t, h, tenant.ID(name), ""))
	}
	first := apitest.Get(t, h, "acme", "limit=1")
	answers = append(answers, first)
	next, _ := parse(t, first.Body.Bytes()).(object)["nextCursor"].(string) // the summary has none
	for _, query := range append(queries, "cursor="+next, "limit=0", "cursor=x", "status=%ff", "workflowId=", "%zz") {
		answers = append(answers, apitest.Get(t, h, "acme", query))
	}
	for _, c := range [][2]string{{"POST", "2"}, {"GET", "3"}, {"GET", "x"}} {
		r, w := httptest.NewRequest(c[0], "/runs", nil), httptest.NewRecorder()
		r.Header.Set("OpenWOP-Version", c[1])
		r.Header.Set("Authorization", "Bearer acme")
		h.ServeHTTP(w, r)
		answers = append(answers, w)
	}
	seen := map[int]bool{}
	for _, a := range answers {
		seen[a.Code] = true
	}
	_, isRunList := h.(*runlist.Engine)
	require.Equal(t, isRunList, seen[http.StatusNotAcceptable], "a vendor's path ignores the version")
	delete(seen, http.StatusNotAcceptable)
	require.Len(t, seen, 8)
	return answers
}

func runList(e *runlist.Engine) http.Handler { return e }

func TestEveryAnswerFitsThePublishedSchemas(t *testing.T) {
	page, envelope := published(t, "run-list-response"), published(t, "error-envelope")
	for _, a := range everyAnswer(t, runList) {
		schema := envelope
		if a.Code == http.StatusOK {
			schema = page
		}
		assert.NoError(t, schema.Validate(parse(t, a.Body.Bytes())), "%s", a.Body)
	}
}

func TestTheCapabilityFitsThePublishedSchemas(t *testing.T) {
	record, facet := published(t, "runList.record"), published(t, "runList.facet")
	for _, config := range []runlist.Config{
		{},
		{DisableFilters: filter.ByStatus | filter.ByWorkflow, MaxPageSize: 1000},
		{Maturity: runlist.Maturity{Status: "experimental", Since: "2.1", Until: "2030-01-01"}},
		{Maturity: runlist.Maturity{Status: "deprecated", Until: "3.0"}},
	} {
		capability := parse(t, marshal(t, apitest.Engine(t, memory.New(), config).Capability()))
		assert.NoError(t, record.Validate(capability))
		assert.NoError(t, facet.Validate(capability))
	}
}

func TestTheHostFitsThePublishedSchemas(t *testing.T) {
	envelope := published(t, "error-envelope")
	store := hosttest.SQLite(t)
	store.Must(t, "migrate")
	store.Import(t, string(fullItem(t)))
	token, host := store.Key(t, "acme"), store.Serve(t)
	require.Equal(t, http.StatusCreated, host.Do(t, "POST", "/runs", token, `{"workflowId":"w"}`).Status)

	assert.NoError(t, published(t, "run-list-response").Validate(parse(t, host.Get(t, "/runs", token).Body)))
	assert.NoError(t, published(t, "run-snapshot").Validate(parse(t, host.Get(t, "/runs/acme~2F0123456789abcdef", token).Body)))
	assert.NoError(t, published(t, "runList.record").Validate(parse(t, host.Get(t, "/.well-known/openwop", "").Body).(object)["runList"]))
	for _, path := range []string{"/nowhere", "/runs/42", "/runs/other~2F0123456789abcdef", "/runs/acme~2F0000000000000000"} {
		assert.NoError(t, envelope.Validate(parse(t, host.Get(t, path, token).Body)))
	}
	assert.NoError(t, envelope.Validate(parse(t, host.Do(t, "POST", "/runs", token, `{`).Body)))
}
