package history_test

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
)

func codeOf(err error) string {
	if e, ok := errors.AsType[*history.Error](err); ok {
		return e.Code
	}
	return "no *history.Error"
}

func edited(i int, edit func(*storage.Admission)) *storage.Admission {
	a := admission(i)
	edit(a)
	return a
}

func TestEngineTrustsNoStore(t *testing.T) {
	type rows = []*storage.Admission
	for name, c := range map[string]struct {
		rule storage.Rule
		rows rows
	}{
		"project":         {storage.RuleTarget, rows{admission(5), edited(4, func(a *storage.Admission) { a.ProjectID = "Acme" })}},
		"package":         {storage.RuleTarget, rows{edited(4, func(a *storage.Admission) { a.PackageName = "other" })}},
		"workflow":        {storage.RuleTarget, rows{edited(4, func(a *storage.Admission) { a.WorkflowID = "" })}},
		"field":           {storage.RuleValid, rows{edited(4, func(a *storage.Admission) { a.Status = `","inputs":"` })}},
		"row past a page": {storage.RuleValid, rows{admission(5), admission(4), edited(3, func(a *storage.Admission) { a.Version = 0 })}},
		"at the cursor":   {storage.RuleOrder, rows{admission(6)}},
		"ascending ties":  {storage.RuleOrder, rows{admission(4), admission(5)}},
		"ascending":       {storage.RuleOrder, rows{admission(1), admission(2)}},
		"id twice":        {storage.RuleUnique, rows{admission(5), edited(5, func(a *storage.Admission) { a.AdmittedAtMs-- })}},
		"too many":        {storage.RuleLimit, rows{admission(5), admission(4), admission(3), admission(2)}},
		"panic":           {storage.RuleNoPanic, rows{nil}},
	} {
		f := newFixture(t, 0)
		// This store takes no notice of a refusal, and tries to cover it up.
		f.list = func(_ context.Context, _ storage.HistoryQuery, page storage.HistoryPage) error {
			for i, a := range c.rows {
				assert.Equal(t, i == len(c.rows)-1, page.Add(a) != nil, name)
			}
			page.Reset()
			return nil
		}
		w := f.get(dailyPath + "?limit=2&after_admitted_at_ms=1003&after_run_id=run-006")
		assert.Equal(t, errorBody("workflow_run_list_unavailable"), w.Body.String(), name)
		if breach, ok := errors.AsType[*storage.Breach](f.events[0].Err); assert.True(t, ok, name) {
			assert.Equal(t, c.rule, breach.Rule, name)
		}
	}
}

func TestPageKeepsNothingOfTheStores(t *testing.T) {
	f := newFixture(t, 0)
	f.list = func(_ context.Context, _ storage.HistoryQuery, page storage.HistoryPage) error {
		a := edited(9, func(a *storage.Admission) { a.QueuedAtMs = new(int64(1)) })
		first := page.Add(a)
		page.Reset()
		second := page.Add(a)
		a.RunID, *a.QueuedAtMs = "run-008", 2
		return errors.Join(first, second, page.Add(a))
	}
	page, err := f.List(t.Context(), alice, history.Request{Target: daily})
	require.NoError(t, err)
	require.Len(t, page.Runs, 2)
	assert.Equal(t, []int64{1, 2}, []int64{*page.Runs[0].QueuedAtMs, *page.Runs[1].QueuedAtMs})
}

func TestStoreThatOutlivesItsDeadline(t *testing.T) {
	f := newFixture(t, 0, func(c *history.Config) { c.Timeout = 50 * time.Millisecond })
	f.list = func(ctx context.Context, _ storage.HistoryQuery, _ storage.HistoryPage) error {
		<-ctx.Done()
		return nil
	}
	_, err := f.List(t.Context(), alice, history.Request{Target: daily})
	assert.ErrorIs(t, err, context.DeadlineExceeded)
}

const eventA, eventB = "aaaaaaaa-aaaa-4aaa-8aaa-aaaaaaaaaaaa", "bbbbbbbb-bbbb-4bbb-bbbb-bbbbbbbbbbbb"

func TestListRefusesBadInput(t *testing.T) {
	const query = "invalid_workflow_run_query"
	for i, c := range []struct {
		code string
		edit func(*fixture, *history.Request)
	}{
		{"invalid_route_path", func(_ *fixture, r *history.Request) { r.Target.WorkflowID = "" }},
		{query, func(_ *fixture, r *history.Request) { r.Limit = -1 }},
		{query, func(_ *fixture, r *history.Request) { r.Limit = 65 }},
		{query, func(_ *fixture, r *history.Request) { r.After = new(storage.EntryPosition) }},
		{query, func(_ *fixture, r *history.Request) { r.RequestID = "a b" }},
		{query, func(_ *fixture, r *history.Request) { r.EventID = strings.ToUpper(eventA) }},
		{query, func(_ *fixture, r *history.Request) { r.DenialEventID = eventA + "\n" }},
		{query, func(_ *fixture, r *history.Request) { r.EventID, r.DenialEventID = eventA, eventA }},
		{"authentication_unavailable", func(f *fixture, _ *history.Request) { f.caller.Subject.Type = "" }},
		{"authentication_unavailable", func(f *fixture, _ *history.Request) { f.caller.Subject.ID = "a\x00" }},
		{"authentication_unavailable", func(f *fixture, _ *history.Request) { f.caller.CredentialID = "\xff" }},
		{"authentication_unavailable", func(f *fixture, _ *history.Request) { f.caller.CredentialVersion = 0 }},
		{"authorization_unavailable", func(f *fixture, _ *history.Request) { f.grant = history.Grant{} }},
		{"authorization_unavailable", func(f *fixture, _ *history.Request) { f.grant.Reasons = []string{"two words"} }},
	} {
		f, req := newFixture(t, 0), history.Request{Target: daily}
		c.edit(f, &req)
		_, err := f.List(t.Context(), f.caller, req)
		assert.Equal(t, c.code, codeOf(err), i)
		assert.Empty(t, f.queries, i)
		assert.Empty(t, f.log.String(), "the caller has the error")
	}
}

func TestReplay(t *testing.T) {
	f := newFixture(t, 3)
	f.grant.Reasons = []string{"owner"}
	req := history.Request{Target: daily, RequestID: "r", EventID: eventA, DenialEventID: eventB}
	first, err := f.List(t.Context(), alice, req)
	require.NoError(t, err)
	req.Limit = 32 // what the default means
	again, err := f.List(t.Context(), alice, req)
	require.NoError(t, err)
	assert.Equal(t, first, again)

	req.Limit = 31
	_, err = f.List(t.Context(), alice, req)
	assert.Equal(t, "workflow_run_list_unavailable", codeOf(err))
	assert.ErrorIs(t, err, storage.ErrAuditConflict)

	f.authorizeErr = runlist.ErrForbidden
	_, err = f.List(t.Context(), alice, req)
	assert.Equal(t, "forbidden", codeOf(err))
	log := f.audits()
	require.Len(t, log, 2)
	assert.Equal(t, []string{eventA, "owner", eventB}, []string{log[0].EventID, log[0].Reasons[0], log[1].EventID})
}

func TestNewNamesTheBadSetting(t *testing.T) {
	var good history.Config
	f := newFixture(t, 0, func(c *history.Config) { good = *c })
	for want, edit := range map[string]func(*history.Config){
		"Authenticate": func(c *history.Config) { c.Authenticate = nil },
		"Authorize":    func(c *history.Config) { c.Authorize = nil },
		"Timeout":      func(c *history.Config) { c.Timeout = -1 },
	} {
		config := good
		edit(&config)
		_, err := history.New(f, config)
		assert.ErrorContains(t, err, want)
	}
	_, err := history.New(nil, good)
	assert.ErrorContains(t, err, "store")
}

// BenchmarkHandler is the engine's own share of a page of 32: the store keeps no log.
func BenchmarkHandler(b *testing.B) {
	f := newFixture(b, 0, func(c *history.Config) { c.Observe = nil })
	var rows []*storage.Admission
	for i := range 33 {
		rows = append(rows, admission(33-i))
	}
	f.list = func(_ context.Context, _ storage.HistoryQuery, page storage.HistoryPage) (err error) {
		for i := 0; i < len(rows) && err == nil; i++ {
			err = page.Add(rows[i])
		}
		f.queries = f.queries[:0]
		return err
	}
	r, err := http.NewRequestWithContext(b.Context(), http.MethodGet, dailyPath, nil)
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		if w := serve(f, r); w.Code != http.StatusOK {
			b.Fatal(w.Body)
		}
	}
}
