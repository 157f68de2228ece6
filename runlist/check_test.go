package runlist_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

func with(r storage.Run, change func(*storage.Run)) storage.Run {
	change(&r)
	return r
}

// encoded returns a store that adds these runs as bytes, whatever it is asked.
func encoded(t *testing.T, damage func([]byte) []byte, runs ...storage.Run) storeFunc {
	return func(_ context.Context, _ storage.Query, page storage.Page) error {
		for i := range runs {
			b, err := storage.Encode(&runs[i])
			require.NoError(t, err)
			page.AddEncoded(damage(b), runs[i].TieKey)
		}
		return nil
	}
}

func requireBreach(t *testing.T, h *host, a answer, rule storage.Rule, runID string) {
	t.Helper()
	require.Equal(t, []any{500, "internal_error"}, []any{a.Code, a.Error})
	assert.NotContains(t, a.Body.String(), idPrefix)
	breach, ok := errors.AsType[*storage.Breach](h.lastEvent().Err)
	require.True(t, ok)
	assert.Equal(t, []any{rule, runID}, []any{breach.Rule, breach.RunID})
	assert.Contains(t, h.log.String(), string(rule))
}

func TestABadRowFailsThePage(t *testing.T) {
	good, older := run("m", 5), run("x", 4)
	for name, c := range map[string]struct {
		rule storage.Rule
		bad  storage.Run
	}{
		"foreign":          {storage.RuleTenant, with(older, func(r *storage.Run) { r.ID.Tenant = "globex" })},
		"foreign by case":  {storage.RuleTenant, with(older, func(r *storage.Run) { r.ID.Tenant = "Acme" })},
		"foreign by tail":  {storage.RuleTenant, with(older, func(r *storage.Run) { r.ID.Tenant = "acme2" })},
		"newer":            {storage.RuleOrder, run("a", 6)},
		"tie out of order": {storage.RuleOrder, run("z", 5)},
		"own tie key":      {storage.RuleOrder, with(run("a", 5), func(r *storage.Run) { r.TieKey = "1" })},
		"same row":         {storage.RuleOrder, good},
		"same id":          {storage.RuleUnique, run("m", 4)},
		"other workflow":   {storage.RuleFilter, with(older, func(r *storage.Run) { r.WorkflowID = "Build" })},
		"other status":     {storage.RuleFilter, with(older, func(r *storage.Run) { r.Status = filter.Failed })},
	} {
		for form, store := range map[string]storeFunc{"typed": typed(good, c.bad), "encoded": encoded(t, bytes.Clone, good, c.bad)} {
			t.Run(name+"/"+form, func(t *testing.T) {
				h := newHost(t, store, runlist.Config{})
				// With limit=1 the bad row only says that there is more, and is checked too.
				for _, limit := range []string{"1", "2"} {
					requireBreach(t, h, h.get("workflowId=build&status=completed&limit="+limit), c.rule, c.bad.ID.String())
				}
			})
		}
	}
}

func TestAnOwnerOfAnotherTenantFailsThePage(t *testing.T) {
	for _, spoil := range []func(*storage.Run){
		func(r *storage.Run) { r.Owner.Tenant = "globex" },
		func(r *storage.Run) { r.ID.Tenant, r.Status = "globex", "archived" },
	} {
		bad := with(run("a", 1), spoil)
		h := newHost(t, typed(run("b", 2), bad), runlist.Config{})
		requireBreach(t, h, h.get(""), storage.RuleTenant, bad.ID.String())
	}
}

func TestABadRowCostsThatRowAlone(t *testing.T) {
	for name, spoil := range map[string]func(*storage.Run){
		"id":       func(r *storage.Run) { r.ID.Opaque = "42" },
		"no id":    func(r *storage.Run) { r.ID = tenant.RunID{} },
		"time":     func(r *storage.Run) { r.CreatedAt = time.Time{} },
		"status":   func(r *storage.Run) { r.Status = "archived" },
		"workflow": func(r *storage.Run) { r.WorkflowID = "" },
		"tie key":  func(r *storage.Run) { r.TieKey = strings.Repeat("x", storage.MaxTieKeyLen+1) },
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, rewritten(stored(t, letters()...), func(r *storage.Run) {
				if strings.ContainsAny(r.ID.Opaque, "fcb") {
					spoil(r)
				}
			}), runlist.Config{})
			all := h.get("")
			assert.Equal(t, []string{"eda", "3"}, []string{all.names(), all.Header().Get("Listruns-Skipped")})
			assert.Len(t, h.lastEvent().Warnings, 3)
			assert.ErrorIs(t, h.lastEvent().Warnings[0], storage.ErrSkipped)
			first := h.get("limit=1")
			assert.Equal(t, []string{"e", "1"}, []string{first.names(), first.Header().Get("Listruns-Skipped")})
			assert.Equal(t, "eda", h.walk("limit=1"))
			assert.Equal(t, 3, h.summary("").Total)
		})
	}

	h := newHost(t, typed(with(run("b", 2), func(r *storage.Run) { r.Owner.Subject.ID = "Ann Lee" }), run("a", 1)), runlist.Config{})
	a := h.get("")
	assert.Equal(t, []any{"ba", true, ""}, []any{a.names(), a.Runs[0].Damaged, a.Header().Get("Listruns-Skipped")})

	flip := func(b []byte) []byte { return bytes.Replace(b, []byte(idPrefix+"b"), []byte(idPrefix+"B"), 1) }
	h = newHost(t, encoded(t, flip, run("b", 2), run("a", 1)), runlist.Config{})
	assert.Equal(t, "a", h.get("").names())
	assert.Contains(t, h.log.String(), "checksum")
}

func TestEndlessBadRowsFailThePage(t *testing.T) {
	h := newHost(t, storeFunc(func(_ context.Context, q storage.Query, page storage.Page) error {
		for range q.Limit {
			page.AddEncoded(nil, "")
		}
		return nil
	}), runlist.Config{})
	requireBreach(t, h, h.get(""), storage.RuleValid, "")
}

func TestAStoreThatIgnoresTheCursorFailsThePage(t *testing.T) {
	h := newHost(t, typed(run("b", 2), run("a", 1)), runlist.Config{})
	requireBreach(t, h, h.get("cursor="+h.get("limit=1").NextCursor), storage.RuleOrder, run("b", 2).ID.String())
}

func TestAPanicFailsThePage(t *testing.T) {
	h := newHost(t, storeFunc(func(ctx context.Context, q storage.Query, page storage.Page) error {
		_ = typed(run("a", 1))(ctx, q, page)
		panic("oops")
	}), runlist.Config{})
	requireBreach(t, h, h.get(""), storage.RuleNoPanic, "")
	assert.Contains(t, h.log.String(), "TestAPanicFailsThePage", "the log has the stack")
}

func TestAKeptPageIsDead(t *testing.T) {
	var kept storage.Page
	h := newHost(t, storeFunc(func(_ context.Context, _ storage.Query, page storage.Page) error {
		if r := run("a", 1); kept != nil {
			assert.False(t, kept.Add(&r))
		}
		kept = page
		return nil
	}), runlist.Config{})
	h.get("")
	assert.Empty(t, h.get("").Runs)
}

func TestABadPayloadDoesNotTakeTheListDown(t *testing.T) {
	const secret = "hunter2"
	for extensions, want := range map[string]string{
		``:           `"extensions":{"listruns.omitted":{"members":["parentRunId","inputs"]}}}`,
		`{}`:         `"extensions":{"listruns.omitted":{"members":["parentRunId","inputs"]}}}`,
		`{"a.b":{}}`: `"extensions":{"a.b":{},"listruns.omitted":{"members":["parentRunId","inputs"]}}}`,
		`[]`:         `"extensions":{"listruns.omitted":{"members":["parentRunId","inputs","extensions"]}}}`,
	} {
		bad := run("b", 2)
		bad.Inputs, bad.Extensions, bad.Tags = []byte(`{"`+secret), []byte(extensions), []string{"kept"}
		bad.ParentRunID.Tenant, bad.ParentRunID.Opaque = "globex", idPrefix
		h := newHost(t, typed(bad, run("a", 1)), runlist.Config{})
		a := h.get("")
		assert.Equal(t, "ba", a.names())
		assert.Contains(t, a.Body.String(), `"tags":["kept"],`+want)
		assert.NotContains(t, a.Body.String(), "globex")
		assert.ErrorContains(t, h.lastEvent().Warnings[1], idPrefix+`b": inputs: not JSON`)
		assert.Equal(t, 1, strings.Count(h.log.String(), "level=WARN"))
		assert.NotContains(t, fmt.Sprint(a.Body, h.log.String(), h.lastEvent().Warnings), secret)
	}
}

func TestDroppedMembersNeverShow(t *testing.T) {
	const secret = "hunter2"
	r := run("a", 1)
	r.Inputs, r.Metadata, r.Extensions = []byte(`{"k":"`+secret+`"}`), []byte(`{"k":1}`), []byte(`{"a.b":{"k":"`+secret+`"}}`)
	r.Error = &storage.RunError{Code: "c", Message: secret}
	config := runlist.Config{Drop: storage.MemberInputs | storage.MemberError | storage.MemberExtensions}
	for _, store := range []storage.Storage{stored(t, r), typed(r)} {
		h := newHost(t, store, config)
		page, err := h.List(t.Context(), runlist.Request{Tenant: "acme"})
		require.NoError(t, err)
		assert.ErrorContains(t, stored(t).Put(t.Context(), page.Runs...), "would erase them")
		whole := r
		whole.Dropped = config.Drop
		fromGo, err := json.Marshal(append(page.Runs, whole))
		require.NoError(t, err)
		for _, body := range []string{h.get("").Body.String(), h.browse("fields=inputs,error,metadata").Body.String(), string(fromGo)} {
			assert.Contains(t, body, `"metadata":{"k":1}`)
			assert.NotContains(t, body, secret)
			assert.NotContains(t, body, "omitted")
		}
	}

	r.Inputs, r.Variables = []byte("bad"), []byte("bad")
	assert.Contains(t, newHost(t, typed(r), config).get("").Body.String(),
		`"extensions":{"listruns.omitted":{"members":["variables"]}}`, "the mark outlives extensions, and names nothing dropped")
}

func TestHugeRuns(t *testing.T) {
	message := strings.Repeat("x", 1<<20)
	var runs []storage.Run
	for i := range 100 {
		runs = append(runs, with(run(fmt.Sprint(i), float64(i)), func(r *storage.Run) {
			r.Error = &storage.RunError{Code: "c", Message: message}
		}))
	}
	runs[0].Error.Message, runs[1].Error.Message = "small", message[:300_000] // these come last, but are not the largest
	h := newHost(t, stored(t, runs...), runlist.Config{})

	w := httptest.NewRecorder()
	h.ServeHTTP(w, request("limit=100"))
	require.Equal(t, http.StatusOK, w.Code)
	assert.LessOrEqual(t, w.Body.Len(), 32<<20)
	assert.Equal(t, 100, h.lastEvent().Rows)
	assert.Equal(t, 33, bytes.Count(w.Body.Bytes(), []byte(`"error":{`)))
	assert.Equal(t, 67, bytes.Count(w.Body.Bytes(), []byte(`3,"extensions":{"listruns.omitted":{"members":["error"]}}}`)))

	whole := 0
	for r, err := range h.All(t.Context(), runlist.Request{Tenant: "acme"}) {
		require.NoError(t, err)
		require.True(t, r.Omitted == 0 && r.Error.Message == runs[99-whole].Error.Message)
		require.LessOrEqual(t, h.lastEvent().Bytes, 32<<20)
		whole++
	}
	assert.Equal(t, 100, whole)
}
