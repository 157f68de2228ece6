// Package drivers_test holds package sqlstore to its guarantees under the
// drivers, DSNs, pools and poolers that hosts really have.
package drivers_test

import (
	"context"
	"crypto/rand"
	"database/sql"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/history"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

var (
	daily = storage.Target{ProjectID: "acme", PackageName: "reports", WorkflowID: "daily"}
	alice = history.Caller{Subject: storage.Principal{Type: "user", ID: "alice"}, CredentialID: "key", CredentialVersion: 1}
	quiet = slog.New(slog.DiscardHandler)
)

// rows is how many runs, jobs and admissions a site starts with.
const rows = 6

// A site has all three products on one pool.
type site struct {
	dbtest.Backend
	db      *sql.DB
	store   *sqlstore.Store
	table   *sqlstore.TableStore
	history *sqlstore.History

	runs, jobs *runlist.Engine
	audited    *history.Engine
}

func newSite(t *testing.T, b dbtest.Backend, db *sql.DB) *site {
	s := &site{Backend: b, db: db, store: dbtest.Store(t, db, b.Config())}
	dbtest.Exec(t, db, "CREATE TABLE jobs (id BIGINT PRIMARY KEY, org TEXT NOT NULL, created BIGINT NOT NULL, flow TEXT NOT NULL, state TEXT NOT NULL)")
	s.table = dbtest.Table(t, db, s.mapping())
	var err error
	s.history, err = sqlstore.OpenHistory(t.Context(), db, b.Config(), allow)
	require.NoError(t, err)
	for i := range rows {
		dbtest.Exec(t, db, fmt.Sprintf("INSERT INTO jobs VALUES (%d, 'acme', %d, 'daily', 'odd')", i+1, 1_700_000_000+i))
		require.NoError(t, s.store.Put(t.Context(), run(i)))
		require.NoError(t, s.history.Put(t.Context(), admission(i)))
	}
	s.runs, s.jobs = newEngine(t, s.store), newEngine(t, s.table)
	s.audited, err = history.New(s.history, history.Config{
		Authenticate: func(*http.Request) (history.Caller, error) { return alice, nil },
		Authorize: func(context.Context, history.Caller, string) (history.Grant, error) {
			return history.Grant{ProjectVersion: 1, BindingVersion: 1}, nil
		},
		Timeout: time.Minute, Logger: quiet,
	})
	require.NoError(t, err)
	return s
}

func (s *site) mapping() sqlstore.Table {
	return sqlstore.Table{
		Dialect: s.Dialect, Name: "jobs", Tenant: []string{"org"}, ID: "id", CreatedAt: "created", TimeUnit: time.Second,
		Workflow: "flow", Status: "state", Statuses: map[string]filter.Status{"done": filter.Completed}, OtherStatus: filter.Running,
	}
}

func newEngine(t *testing.T, store storage.Storage) *runlist.Engine {
	keys, err := cursor.NewKeys([]byte(rand.Text() + rand.Text())[:32])
	require.NoError(t, err)
	engine, err := runlist.New(store, runlist.Config{
		Keys: keys, Timeout: time.Minute, Budget: 30 * time.Second, Logger: quiet, // the machine may be busy
		Authenticate: func(*http.Request) (runlist.Caller, error) { return runlist.Caller{}, nil },
	})
	require.NoError(t, err)
	return engine
}

func allow(context.Context, sqlstore.HistoryTx, storage.Fence) (storage.Authority, error) {
	first := storage.Versioned{Version: 1, Active: true}
	return storage.Authority{Credential: first, CredentialSubject: alice.Subject, IdentityActive: true, Project: first, Binding: first}, nil
}

func run(i int) storage.Run {
	return storage.Run{
		ID: tenant.RunID{Tenant: "acme", Opaque: fmt.Sprintf("run-%016d", i)}, CreatedAt: time.Unix(1_700_000_000+int64(i), 0),
		WorkflowID: "daily", Status: filter.Running, Owner: storage.Owner{Subject: storage.LegacySubject()},
	}
}

func admission(i int) storage.Admission {
	return storage.Admission{Target: daily, Entry: storage.Entry{
		RunID: fmt.Sprint("run-", i), Status: "running", Version: 1, StepCount: 1, AdmittedAtMs: 1_700_000_000_000 + int64(i),
	}}
}

// A call is one use of a product, which fails if its answer is wrong.
type call func(context.Context) error

func listing(e *runlist.Engine, statuses ...filter.Status) call {
	return func(ctx context.Context) error {
		result, err := e.List(ctx, runlist.Request{Tenant: "acme", Filter: filter.Filter{Statuses: filter.Statuses(statuses...)}})
		return expect(len(result.Runs), err)
	}
}

func expect(listed int, err error) error {
	if err == nil && listed != rows {
		return fmt.Errorf("%d runs are listed, not %d", listed, rows)
	}
	return err
}

// reads returns a call for each way to read.
func (s *site) reads() map[string]call {
	return map[string]call{
		"list":           listing(s.runs),
		"table":          listing(s.jobs),
		"table snapshot": listing(s.jobs, filter.Running), // OtherStatus takes two statements
		"ready":          s.store.Ready,
		"table ready":    s.table.Ready,
		"history ready":  s.history.Ready,
		"get": func(ctx context.Context) error {
			_, err := s.store.Get(ctx, run(1).ID)
			return err
		},
	}
}

// writes returns a call for each way to write. None changes what a read expects.
func (s *site) writes() map[string]call {
	return map[string]call{
		"put":              func(ctx context.Context) error { return s.store.Put(ctx, run(0)) },
		"put several":      func(ctx context.Context) error { return s.store.Put(ctx, run(0), run(2)) },
		"delete":           func(ctx context.Context) error { return s.store.Delete(ctx, run(rows).ID) },
		"put admission":    func(ctx context.Context) error { return s.history.Put(ctx, admission(0)) },
		"delete admission": func(ctx context.Context) error { return s.history.Delete(ctx, "acme", admission(rows).RunID) },
		"update": func(ctx context.Context) error {
			return s.store.Update(ctx, run(0).ID, func(*storage.Run) error { return nil })
		},
		"history": func(ctx context.Context) error {
			page, err := s.audited.List(ctx, alice, history.Request{Target: daily})
			return expect(len(page.Runs), err)
		},
	}
}

// together repeats all the calls at once, and expects each to succeed.
func together(t *testing.T, rounds int, sets ...map[string]call) {
	var wg sync.WaitGroup
	for _, calls := range sets {
		for name, call := range calls {
			wg.Go(func() {
				for range rounds {
					if !assert.NoError(t, call(t.Context()), name) {
						return
					}
				}
			})
		}
	}
	wg.Wait()
}

// openDefault returns a pool as sql.Open leaves it.
func openDefault(t *testing.T, b dbtest.Backend, dsn string) *sql.DB {
	db, err := sql.Open(b.Driver, dsn)
	require.NoError(t, err)
	t.Cleanup(func() { db.Close() })
	return db
}
