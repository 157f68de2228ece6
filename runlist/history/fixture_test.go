package history_test

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/memory"
)

var (
	daily = storage.Target{ProjectID: "acme", PackageName: "reports", WorkflowID: "daily"}
	alice = history.Caller{Subject: storage.Principal{Type: "user", ID: "alice"}, CredentialID: "key", CredentialVersion: 2}
)

const dailyPath = "/api/v3/projects/acme/packages/reports/workflows/daily/runs"

// A fixture is an engine over a memory store. Its fields steer what the host's
// callbacks and the store do, and record what they were asked.
type fixture struct {
	*history.Engine
	memory *memory.History

	caller                          history.Caller
	grant                           history.Grant
	authority                       storage.Authority
	authenticateErr, authorizeErr   error
	list                            func(context.Context, storage.HistoryQuery, storage.HistoryPage) error
	denialErr                       error
	authentications, authorizations int
	queries                         []storage.HistoryQuery
	events                          []runlist.Event
	log                             bytes.Buffer
}

// newFixture admits n runs, two to a millisecond.
func newFixture(t testing.TB, n int, configure ...func(*history.Config)) *fixture {
	f := &fixture{caller: alice, grant: history.Grant{ProjectVersion: 3, BindingVersion: 4}, authority: storage.Authority{
		Credential: storage.Versioned{Version: 2, Active: true}, CredentialSubject: alice.Subject, IdentityActive: true,
		Project: storage.Versioned{Version: 3, Active: true}, Binding: storage.Versioned{Version: 4, Active: true},
	}}
	var err error
	f.memory, err = memory.NewHistory(func(context.Context, storage.Fence) (storage.Authority, error) { return f.authority, nil })
	require.NoError(t, err)
	f.list = f.memory.ListHistory
	for i := range n {
		require.NoError(t, f.memory.Put(t.Context(), *admission(i)))
	}
	config := history.Config{
		Authenticate: func(*http.Request) (history.Caller, error) {
			f.authentications++
			return f.caller, f.authenticateErr
		},
		Authorize: func(context.Context, history.Caller, string) (history.Grant, error) {
			f.authorizations++
			return f.grant, f.authorizeErr
		},
		Observe: func(_ context.Context, ev runlist.Event) { f.events = append(f.events, ev) },
		Logger:  slog.New(slog.NewTextHandler(&f.log, nil)),
	}
	for _, c := range configure {
		c(&config)
	}
	f.Engine, err = history.New(f, config)
	require.NoError(t, err)
	return f
}

func admission(i int) *storage.Admission {
	return &storage.Admission{Target: daily, Entry: storage.Entry{
		RunID: fmt.Sprintf("run-%03d", i), Status: "created", Version: 1, StepCount: 1, AdmittedAtMs: int64(1000 + i/2),
	}}
}

func (f *fixture) ListHistory(ctx context.Context, q storage.HistoryQuery, page storage.HistoryPage) error {
	f.queries = append(f.queries, q)
	return f.list(ctx, q, page)
}

func (f *fixture) RecordDenial(ctx context.Context, a storage.Audit) error {
	if f.denialErr != nil {
		return f.denialErr
	}
	return f.memory.RecordDenial(ctx, a)
}

func (f *fixture) audits() (log []storage.Audit) {
	for a := range f.memory.Audits(context.Background(), "acme") {
		log = append(log, a)
	}
	return log
}

func serve(h http.Handler, r *http.Request) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, r)
	return w
}

func (f *fixture) get(target string) *httptest.ResponseRecorder {
	return serve(f, httptest.NewRequest(http.MethodGet, target, nil))
}

func errorBody(code string) string { return `{"code":"` + code + `"}` }
