package faults_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgconn/ctxwatch"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/integration/internal/server"
)

// Only processes are killed, so nothing needs to reach the disk.
const noSync = "fsync=off"

// A pair is a primary and its streaming standby.
type pair struct {
	t                *testing.T
	primary, standby *server.Postgres
	state            string // the standby's sync_state
}

func newPair(t *testing.T, state string) *pair {
	p := &pair{t: t, primary: dbtest.StartPostgres(t, noSync), state: state}
	// These go in a file, so that the standby and pg_rewind have them too.
	db := hosttest.Store(p.primary.DSN()).Connect(t)
	dbtest.Exec(t, db, "ALTER SYSTEM SET wal_keep_size = '1GB'", "ALTER SYSTEM SET wal_retrieve_retry_interval = '100ms'")
	if state == "sync" {
		dbtest.Exec(t, db, "ALTER SYSTEM SET synchronous_standby_names = '*'")
	}
	dbtest.Exec(t, db, "SELECT pg_reload_conf()")
	var err error
	p.standby, err = p.primary.Standby(noSync)
	require.NoError(t, err)
	t.Cleanup(p.standby.Close)
	p.awaitStandby()
	return p
}

// store names both servers, the standby first.
func (p *pair) store() hosttest.Store {
	return hosttest.Store(fmt.Sprintf("postgres://postgres@127.0.0.1:%d,127.0.0.1:%d/postgres?sslmode=disable&target_session_attrs=read-write",
		p.standby.Port, p.primary.Port))
}

func (p *pair) awaitStandby() {
	db := hosttest.Store(p.primary.DSN()).Connect(p.t)
	defer db.Close()
	var now string
	require.NoError(p.t, db.QueryRowContext(p.t.Context(), "SELECT pg_current_wal_flush_lsn()::text").Scan(&now))
	awaitTrue(p.t, db, fmt.Sprintf("SELECT sync_state = '%s' AND replay_lsn >= '%s' FROM pg_stat_replication", p.state, now))
}

// swap promotes the standby of a primary that has crashed, which then rejoins.
func (p *pair) swap() {
	p.primary, p.standby = p.standby, p.primary
	require.NoError(p.t, p.primary.Promote())
	require.NoError(p.t, p.standby.Rejoin(p.primary, noSync))
	p.awaitStandby()
}

func TestFailover(t *testing.T) {
	t.Parallel()
	p := newPair(t, "sync")
	s := newSite(t, p.store())
	host := s.Serve(t)
	l := startLoad(t, s, host, http.StatusServiceUnavailable)
	l.refusedMayVanish = true
	for round := range dbtest.Size(2, 6) {
		// In every other round the primary first commits what its standby never gets.
		cutOff := round%2 == 1
		if cutOff {
			p.standby.Crash()
			l.await(http.StatusServiceUnavailable, 1, writer, history)
			l.await(http.StatusOK, 3, plain)
		}
		p.primary.Crash()
		l.await(http.StatusServiceUnavailable, 2, clients...)
		assert.Equal(t, http.StatusServiceUnavailable, host.Get(t, "/readyz", "").Status)
		if cutOff {
			require.NoError(t, p.standby.Start(noSync))
		}
		p.swap()
		l.awaitService()
	}
	l.verify()
	assert.Positive(t, l.resumed)

	// The server that has just been rewound is a read-only standby.
	p.awaitStandby()
	standby := hosttest.Store(p.standby.DSN())
	assert.Equal(t, export(t, s.Store, "acme"), export(t, standby, "acme"))
	reader := standby.Serve(t)
	next := plain + "&cursor=" + host.Get(t, plain, s.token).JSON(t)["nextCursor"].(string)
	page := reader.Get(t, next, s.token)
	require.Equal(t, http.StatusOK, page.Status)
	assert.Equal(t, host.Get(t, next, s.token).JSON(t)["runs"], page.JSON(t)["runs"])
	assert.Equal(t, http.StatusServiceUnavailable, reader.Get(t, "/readyz", "").Status)
	assert.Contains(t, reader.Log(), "the database is read-only")
	assert.JSONEq(t, `{"code":"workflow_run_list_unavailable"}`, string(reader.Get(t, history, s.token).Body))
}

// This shows both why the standby must be synchronous and that the checks can fail.
func TestFailoverToAnAsynchronousStandbyLosesData(t *testing.T) {
	t.Parallel()
	p := newPair(t, "async")
	s := newSite(t, p.store())
	l := startLoad(t, s, s.Serve(t), http.StatusServiceUnavailable)
	p.awaitStandby()
	p.standby.Crash()
	l.awaitService()
	p.primary.Crash()
	require.NoError(t, p.standby.Start(noSync))
	p.swap()
	found := strings.Join(l.finish(), "\n")
	assert.Contains(t, found, "lost write")
	assert.Contains(t, found, "unaudited page")
}

// PostgreSQL reports success for a commit whose wait for the standby is
// cancelled. A driver that cancels and then reads the answer passes that on.
func TestCancelledWaitForTheStandbyIsNoSuccess(t *testing.T) {
	t.Parallel()
	p := newPair(t, "sync")
	config, err := pgx.ParseConfig(p.primary.DSN())
	require.NoError(t, err)
	config.BuildContextWatcherHandler = func(conn *pgconn.PgConn) ctxwatch.Handler {
		return &pgconn.CancelRequestContextWatcherHandler{Conn: conn, DeadlineDelay: time.Minute}
	}
	db := stdlib.OpenDB(*config)
	defer db.Close()
	store := dbtest.Store(t, db, dbtest.PostgresBackend.Config())
	p.standby.Crash()

	for name, write := range map[string]func(context.Context) error{
		"one run": func(ctx context.Context) error { return store.Put(ctx, dataset.Run(0, 0)) },
		"a batch": func(ctx context.Context) error { return store.Put(ctx, dataset.Run(1, 0), dataset.Run(2, 0)) },
	} {
		ctx, cancel := context.WithCancel(t.Context())
		result := make(chan error, 1)
		go func() { result <- write(ctx) }()
		awaitTrue(t, db, "SELECT count(*) > 0 FROM pg_stat_activity WHERE wait_event = 'SyncRep'")
		cancel()
		assert.ErrorIs(t, <-result, context.Canceled, name)
	}
}
