// Package history_test tests the history on real databases, through the library
// and through the reference host.
package history_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

var (
	daily = storage.Target{ProjectID: "acme", PackageName: "reports", WorkflowID: "daily"}
	alice = history.Caller{Subject: storage.Principal{Type: "user", ID: "alice"}, CredentialID: "key", CredentialVersion: 1}

	aliceFence = storage.Fence{
		Subject: alice.Subject, CredentialID: "key", CredentialVersion: 1, ProjectID: "acme", ProjectVersion: 1, BindingVersion: 1,
	}
	first      = storage.Versioned{Version: 1, Active: true}
	aliceHolds = storage.Authority{Credential: first, CredentialSubject: alice.Subject, IdentityActive: true, Project: first, Binding: first}
)

const dailyPath = "/api/v3/projects/acme/packages/reports/workflows/daily/runs"

// A world is a migrated database with a host's tables of authority, in which
// alice may read the project acme.
type world struct {
	dbtest.Backend
	dsn, runtimeDSN string
	owner           *sql.DB
	runtime         *sql.DB           // on PostgreSQL, as a role with only the documented grants
	role            string            // that role
	admin           *sqlstore.History // the owner's
	store           *sqlstore.History // the runtime's
}

func eachWorld(t *testing.T, backends []dbtest.Backend, test func(*testing.T, *world)) {
	dbtest.Each(t, backends, func(t *testing.T, b dbtest.Backend) { test(t, newWorld(t, b, b.NewDSN(t))) })
}

func newWorld(t testing.TB, b dbtest.Backend, dsn string) *world {
	w := &world{Backend: b, dsn: dsn, owner: dbtest.Open(t, b.Driver, dsn)}
	require.NoError(t, sqlstore.Migrate(t.Context(), w.owner, b.Config()))
	dbtest.Exec(t, w.owner,
		`CREATE TABLE credentials (id TEXT, version BIGINT, active BOOLEAN, subject TEXT, not_before BIGINT, expires BIGINT, PRIMARY KEY (id, version))`,
		`CREATE TABLE identities (subject TEXT PRIMARY KEY, active BOOLEAN)`,
		`CREATE TABLE projects (id TEXT PRIMARY KEY, version BIGINT, active BOOLEAN)`,
		`CREATE TABLE role_bindings (project TEXT, subject TEXT, version BIGINT, active BOOLEAN, PRIMARY KEY (project, subject, version))`)
	if w.isPostgres() {
		w.role, dsn = newRole(t, dsn)
		dbtest.Exec(t, w.owner, documentedGrants(t, "history.md", w.role))
	} else {
		// The runtime's pool keeps the driver's defaults; the test's own writes must wait for the lock.
		w.owner = dbtest.Open(t, b.Driver, "file:"+dsn+"?_txlock=immediate&_busy_timeout=30000&_pragma=busy_timeout(30000)")
	}
	w.runtimeDSN, w.runtime = dsn, dbtest.Open(t, b.Driver, dsn)
	w.admin, w.store = w.open(t, w.owner, readAuthority), w.open(t, w.runtime, readAuthority)
	require.NoError(t, w.setAuthority(t.Context(), aliceFence, aliceHolds))
	return w
}

func (w *world) isPostgres() bool { return w.Dialect == sqlstore.PostgreSQL }

func (w *world) open(t testing.TB, db *sql.DB, authority sqlstore.AuthorityFunc) *sqlstore.History {
	store, err := sqlstore.OpenHistory(t.Context(), db, w.Config(), authority)
	require.NoError(t, err)
	return store
}

// newRole creates a role that holds nothing, and returns it with its URL.
func newRole(t testing.TB, ownerDSN string) (role, dsn string) {
	role, password := "runtime_"+strings.ToLower(rand.Text()), rand.Text()
	require.NoError(t, server.ExecPostgres(ownerDSN, "CREATE ROLE "+role+" LOGIN PASSWORD '"+password+"'"))
	t.Cleanup(func() { assert.NoError(t, server.ExecPostgres(ownerDSN, "DROP OWNED BY "+role+"; DROP ROLE "+role)) })
	u, err := url.Parse(ownerDSN)
	require.NoError(t, err)
	u.User = url.UserPassword(role, password)
	return role, u.String()
}

// documentedGrants returns the grants on a page of the manual, for a role.
func documentedGrants(t testing.TB, page, role string) string {
	manual, err := os.ReadFile("../../docs/" + page)
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)```sql\r?\n(GRANT .*?)```").FindSubmatch(manual)
	require.NotNil(t, block)
	return strings.ReplaceAll(string(block[1]), "TO runtime", "TO "+role)
}

func readAuthority(ctx context.Context, tx sqlstore.HistoryTx, f storage.Fence) (a storage.Authority, err error) {
	var notBefore, expires int64
	err = tx.QueryRowContext(ctx, `
		SELECT c.version, c.active, c.subject, c.not_before, c.expires, i.active, p.version, p.active, b.version, b.active
		FROM (SELECT * FROM credentials WHERE id = $1 ORDER BY version DESC LIMIT 1) c,
			(SELECT * FROM role_bindings WHERE project = $2 AND subject = $3 ORDER BY version DESC LIMIT 1) b,
			identities i, projects p
		WHERE p.id = $2 AND i.subject = $3`, f.CredentialID, f.ProjectID, f.Subject.ID).
		Scan(&a.Credential.Version, &a.Credential.Active, &a.CredentialSubject.ID, &notBefore, &expires,
			&a.IdentityActive, &a.Project.Version, &a.Project.Active, &a.Binding.Version, &a.Binding.Active)
	if errors.Is(err, sql.ErrNoRows) {
		return storage.Authority{}, nil
	}
	// The zero time goes through Unix seconds unchanged.
	a.CredentialSubject.Type, a.NotBefore, a.ExpiresAt = "user", time.Unix(notBefore, 0), time.Unix(expires, 0)
	return a, err
}

// A statement is SQL with its arguments.
type statement struct {
	text string
	args []any
}

func stmt(text string, args ...any) statement { return statement{text, args} }

func (w *world) transact(ctx context.Context, statements ...statement) error {
	tx, err := w.owner.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	for _, s := range statements {
		if _, err := tx.ExecContext(ctx, s.text, s.args...); err != nil {
			return errors.Join(err, tx.Rollback())
		}
	}
	return tx.Commit()
}

func (w *world) setAuthority(ctx context.Context, f storage.Fence, a storage.Authority) error {
	return w.transact(ctx,
		stmt(`INSERT INTO credentials VALUES ($1, $2, $3, $4, $5, $6) ON CONFLICT (id, version) DO UPDATE
			SET active = excluded.active, subject = excluded.subject, not_before = excluded.not_before, expires = excluded.expires`,
			f.CredentialID, a.Credential.Version, a.Credential.Active, a.CredentialSubject.ID, a.NotBefore.Unix(), a.ExpiresAt.Unix()),
		stmt(`INSERT INTO identities VALUES ($1, $2) ON CONFLICT (subject) DO UPDATE SET active = excluded.active`,
			f.Subject.ID, a.IdentityActive),
		stmt(`INSERT INTO projects VALUES ($1, $2, $3) ON CONFLICT (id) DO UPDATE SET version = excluded.version, active = excluded.active`,
			f.ProjectID, a.Project.Version, a.Project.Active),
		stmt(`INSERT INTO role_bindings VALUES ($1, $2, $3, $4) ON CONFLICT (project, subject, version) DO UPDATE SET active = excluded.active`,
			f.ProjectID, f.Subject.ID, a.Binding.Version, a.Binding.Active))
}

// admissions returns n runs of a target, oldest first, three to a millisecond.
func admissions(target storage.Target, n int) []storage.Admission {
	all := make([]storage.Admission, n)
	for i := range all {
		ms := admittedAt(i)
		all[i] = storage.Admission{Target: target, Entry: storage.Entry{
			RunID: runID(target, i), Status: "succeeded", Version: 4, EventSequence: 9, StepCount: 3,
			AdmittedAtMs: ms, QueuedAtMs: new(ms + 5), StartedAtMs: new(ms + 800), FinishedAtMs: new(ms + 90_000),
		}}
	}
	return all
}

func admittedAt(i int) int64 { return 1_700_000_000_000 + int64(i/3) }
func runID(target storage.Target, i int) string {
	return fmt.Sprintf("%s-0000-4000-8000-%012d", target.WorkflowID, i)
}

func (w *world) admit(t testing.TB, n int) {
	require.NoError(t, w.admin.Put(t.Context(), admissions(daily, n)...))
}

// newEngine lets everybody in as alice, at the first versions, so that only the
// fence stands between a request and the rows.
func newEngine(t testing.TB, store storage.History) *history.Engine {
	engine, err := history.New(store, history.Config{
		Authenticate: func(*http.Request) (history.Caller, error) { return alice, nil },
		Authorize: func(context.Context, history.Caller, string) (history.Grant, error) {
			return history.Grant{ProjectVersion: 1, BindingVersion: 1}, nil
		},
		Timeout:  time.Minute, // the machine may be busy
		MaxCalls: 256,         // so that callers queue in the store
		Logger:   slog.New(slog.DiscardHandler),
	})
	require.NoError(t, err)
	return engine
}

func get(ctx context.Context, h http.Handler, path string) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	h.ServeHTTP(w, httptest.NewRequestWithContext(ctx, http.MethodGet, path, nil))
	return w
}

func assertError(t testing.TB, w *httptest.ResponseRecorder, status int, code string) {
	t.Helper()
	assert.Equal(t, status, w.Code)
	assert.Equal(t, `{"code":"`+code+`"}`, w.Body.String())
}

// recorded returns the request ids of acme's audit records that have an outcome.
func (w *world) recorded(t testing.TB, outcome storage.Outcome) (requestIDs []string) {
	for a, err := range w.admin.Audits(t.Context(), "acme") {
		require.NoError(t, err)
		if a.Outcome == outcome {
			requestIDs = append(requestIDs, a.RequestID)
		}
	}
	return requestIDs
}

func requestID(w *httptest.ResponseRecorder) string { return w.Header().Get("X-Request-Id") }

func assertSameSet(t testing.TB, want, got []string) {
	t.Helper()
	assert.Equal(t, slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got)))
}
