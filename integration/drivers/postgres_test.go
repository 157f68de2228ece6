package drivers_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// The pooler has three servers and takes them in turn, so two round trips outside
// a transaction seldom reach the same one.
func TestNoStatementGetsAnothersArguments(t *testing.T) {
	for name, c := range map[string]struct {
		dbtest.Backend
		options string
	}{
		"pq":                {dbtest.PQBackend, ""},
		"pgx describe_exec": {dbtest.PostgresBackend, "&default_query_exec_mode=describe_exec"},
		"pgx exec":          {dbtest.PostgresBackend, "&default_query_exec_mode=exec"},
	} {
		t.Run(name, func(t *testing.T) {
			dsn, stop, err := server.StartPgBouncer(c.NewDSN(t))
			dbtest.Need(t, err)
			t.Cleanup(stop)
			s := newSite(t, c.Backend, openDefault(t, c.Backend, dsn+c.options))

			within := s.within(t, openDefault(t, c.Backend, dsn+c.options))
			together(t, 10, s.reads(), s.writes(), within)

			// The host's own statements are as exposed as ever, but cannot become ours.
			for range 20 {
				require.NoError(t, s.store.Delete(t.Context(), run(rows).ID))
				require.NoError(t, s.history.Delete(t.Context(), "acme", admission(rows).RunID))
				_, _ = s.db.ExecContext(t.Context(), "SELECT $1::text, $2::text", "acme", run(1).ID.Opaque)
				_, _ = s.db.ExecContext(t.Context(), "SELECT $1::text, $2::text", "acme", admission(1).RunID)
			}
			together(t, 1, s.reads(), s.writes())
		})
	}
}

// within returns a call for each kind of Querier that Table.Within can pass.
func (s *site) within(t *testing.T, replica *sql.DB) map[string]call {
	type reader = func(sqlstore.Querier) error
	onConn := func(before, after string) func(context.Context, reader) error {
		return func(ctx context.Context, read reader) error {
			c, err := replica.Conn(ctx)
			if err != nil {
				return err
			}
			defer c.Close()
			_, errBefore := c.ExecContext(ctx, before)
			err = read(c)
			_, errAfter := c.ExecContext(ctx, after)
			return errors.Join(errBefore, err, errAfter)
		}
	}
	calls := map[string]call{}
	for name, lend := range map[string]func(context.Context, reader) error{
		"another pool":            func(_ context.Context, read reader) error { return read(replica) },
		"a connection":            onConn("SELECT", "SELECT"),
		"a connection with BEGIN": onConn("BEGIN; SAVEPOINT ours", "RELEASE ours; COMMIT"),
	} {
		mapping := s.mapping()
		mapping.Within = func(ctx context.Context, _ tenant.ID, read reader) error { return lend(ctx, read) }
		calls[name] = listing(newEngine(t, dbtest.Table(t, s.db, mapping)))
	}
	return calls
}

// Only the transaction that is put around a read is read-only.
func TestOnlyUnnamedStatementsPayForATransaction(t *testing.T) {
	for options, want := range map[string]string{
		"": "off", "&default_query_exec_mode=simple_protocol": "off", "&default_query_exec_mode=describe_exec": "on",
	} {
		s := &site{Backend: dbtest.PostgresBackend}
		db, mapping := dbtest.Open(t, s.Driver, s.NewDSN(t)+options), s.mapping()
		dbtest.Exec(t, db, "CREATE TABLE jobs AS SELECT 1 AS id, 'acme' AS org, 1 AS created, 'daily' AS flow, 'done' AS state",
			"ALTER TABLE jobs ALTER id SET NOT NULL, ALTER created SET NOT NULL")
		var readOnly string
		mapping.Columns = sqlstore.Columns{
			"current_setting('transaction_read_only')": func(_ *storage.Run, v *sqlstore.Value) { readOnly = v.Text() },
		}
		_, err := dbtest.Table(t, db, mapping).Verify(t.Context(), "acme", func(*sqlstore.RowError) {})
		require.NoError(t, err)
		assert.Equal(t, want, readOnly, options)
	}
}

func TestPQNamesTheFieldThatTheDatabaseRefuses(t *testing.T) {
	s := newSite(t, dbtest.PQBackend, dbtest.PQBackend.Open(t))
	mapping := s.mapping()
	mapping.Where = "deleted_at IS NULL"
	_, err := sqlstore.OpenTable(t.Context(), s.db, mapping)
	assert.ErrorContains(t, err, "Table.Where")
	assert.ErrorContains(t, err, "deleted_at")
}

func TestStricterDefaultIsolation(t *testing.T) {
	dbtest.Each(t, dbtest.PostgresBackends(), func(t *testing.T, b dbtest.Backend) {
		for _, level := range []string{"repeatable%20read", "serializable"} {
			s := newSite(t, b, openDefault(t, b, b.NewDSN(t)+"&default_transaction_isolation="+level))
			together(t, 10, s.reads(), s.writes(), s.writes())
		}
	})
}

func TestADefaultPoolLeavesConnectionsForOthers(t *testing.T) {
	b := dbtest.PostgresBackend
	dsn := b.NewDSN(t)
	s := newSite(t, b, openDefault(t, b, dsn))
	lock, err := dbtest.Open(t, b.Driver, dsn).BeginTx(t.Context(), nil)
	require.NoError(t, err)
	_, err = lock.ExecContext(t.Context(), "LOCK listruns_runs")
	require.NoError(t, err)

	var wg sync.WaitGroup
	for range 150 {
		for _, call := range []call{s.reads()["get"], s.writes()["put"]} {
			wg.Go(func() { assert.NoError(t, call(t.Context())) })
		}
	}
	const most = 40 + 16
	assert.Eventually(t, func() bool { return s.db.Stats().InUse >= most }, time.Minute, 10*time.Millisecond)
	assert.Never(t, func() bool { return s.db.Stats().OpenConnections > most+2 }, 200*time.Millisecond, 10*time.Millisecond)
	require.NoError(t, lock.Rollback())
	wg.Wait()
}

func TestASilentServerCostsOnlyTheDeadline(t *testing.T) {
	dbtest.Each(t, dbtest.PostgresBackends(), func(t *testing.T, b dbtest.Backend) {
		u, err := url.Parse(b.NewDSN(t))
		require.NoError(t, err)
		relay, err := server.StartRelay(u.Host)
		require.NoError(t, err)
		u.Host = relay.Addr()
		s := newSite(t, b, dbtest.Open(t, b.Driver, u.String()))
		defer relay.Close()
		fill(t, s.db, 7) // so that half of the calls find a connection, and half must make one

		relay.Silence()
		ctx, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		defer cancel()
		ended, n := make(chan error, 20), 0
		for _, calls := range []map[string]call{s.reads(), s.writes()} {
			for name, call := range calls {
				n++
				go func() { ended <- fmt.Errorf("%s: %w", name, call(ctx)) }()
			}
		}
		for range n {
			select {
			case err := <-ended:
				assert.ErrorIs(t, err, context.DeadlineExceeded)
			case <-time.After(10 * time.Second):
				t.Fatal("a call is still waiting")
			}
		}
		relay.Resume()
		together(t, 1, s.reads(), s.writes())
	})
}

func TestPQStopsAnAbandonedQueryOnTheServer(t *testing.T) {
	s := newSite(t, dbtest.PQBackend, dbtest.PQBackend.Open(t))
	lock, err := s.db.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	defer lock.Rollback() //nolint:errcheck // it wrote nothing
	_, err = lock.ExecContext(t.Context(), "LOCK listruns_runs")
	require.NoError(t, err)
	waiting := func(want int) func() bool {
		return func() bool {
			var n int
			const query = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"
			return s.db.QueryRowContext(t.Context(), query).Scan(&n) == nil && n == want
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- s.reads()["get"](ctx) }()
	assert.Eventually(t, waiting(1), time.Minute, 5*time.Millisecond)
	cancel()
	assert.ErrorIs(t, <-ended, context.Canceled)
	assert.Eventually(t, waiting(0), 20*time.Second, 5*time.Millisecond)
}

func TestIdleConnectionsThatTheServerHasEnded(t *testing.T) {
	b := dbtest.PQBackend
	dsn := b.NewDSN(t)
	s := newSite(t, b, dbtest.Open(t, b.Driver, dsn))
	fill(t, s.db, 5)
	require.NoError(t, server.ExecPostgres(dsn,
		"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"))
	assert.NoError(t, s.reads()["get"](t.Context()))
}

// fill leaves at least n idle connections in a pool.
func fill(t *testing.T, db *sql.DB, n int) {
	for range n {
		c, err := db.Conn(t.Context())
		require.NoError(t, err)
		defer c.Close()
	}
}

// A function on the search path stands in for an old server's answer.
func TestAnOldServerIsRefused(t *testing.T) {
	b := dbtest.PostgresBackend
	db := dbtest.Open(t, b.Driver, b.NewDSN(t)+"&search_path=public,pg_catalog")
	dbtest.Exec(t, db, "CREATE FUNCTION current_setting(text) RETURNS text RETURN '11.22 (Debian)'")
	_, err := sqlstore.OpenTable(t.Context(), db, (&site{Backend: b}).mapping())
	assert.ErrorContains(t, err, "PostgreSQL 11.22 (Debian), and the oldest that works is 12")
}
