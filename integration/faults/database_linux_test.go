package faults_test

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/integration/internal/server"
)

// suffer has writes and history pages fail for as long as a fault lasts,
// while the run list goes on.
func suffer(t *testing.T, store hosttest.Store, logged string, fault func(*hosttest.Server) (lift func())) {
	s := newSite(t, store)
	host := s.Serve(t)
	l := startLoad(t, s, host, http.StatusServiceUnavailable)
	for range dbtest.Size(1, 3) {
		lift := fault(host)
		l.await(http.StatusServiceUnavailable, 1, writer, history)
		l.await(http.StatusOK, 20, plain, filtered, ascending)
		lift()
		l.awaitService()
	}
	l.verify()
	assert.Regexp(t, logged, host.Log())
	verifyNoLeak(t, s, host)
}

func TestFileSizeLimit(t *testing.T) {
	t.Parallel()
	suffer(t, hosttest.SQLite(t), "disk I/O error", func(host *hosttest.Server) func() {
		return setLimit(t, host.Cmd.Process, unix.RLIMIT_FSIZE, 64<<10) // leaves the log some room
	})
}

// smallDisk returns a file system's directory, and the fault of filling it.
func smallDisk(t *testing.T) (dir string, fill func(*hosttest.Server) (lift func())) {
	disk := dbtest.NewDisk(t)
	return disk.Dir, func(*hosttest.Server) func() { return disk.Fill(t, 0) }
}

func TestFullDisk(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		dir, fill := smallDisk(t)
		suffer(t, hosttest.Store("sqlite:"+filepath.Join(dir, "host.db")), "disk is full", fill)
	})
	// Only the tables are on it: without room for its WAL, PostgreSQL stops.
	t.Run("postgres", func(t *testing.T) {
		dir, fill := smallDisk(t)
		dsn := dbtest.StartPostgres(t, noSync).DSN()
		require.NoError(t, server.ExecPostgres(dsn, "CREATE TABLESPACE small LOCATION '"+dir+"'"))
		suffer(t, hosttest.Store(dsn+"&default_tablespace=small"), "SQLSTATE 53100", fill)
	})
}

// hold runs a statement on a connection of its own, in a transaction that it has begun.
func hold(t *testing.T, store hosttest.Store, statement string) (release func()) {
	db := store.Connect(t)
	conn, err := db.Conn(t.Context())
	require.NoError(t, err)
	_, err = conn.ExecContext(t.Context(), statement)
	require.NoError(t, err)
	release = sync.OnceFunc(func() {
		conn.Close()
		db.Close()
	})
	t.Cleanup(release)
	return release
}

func TestLockedSQLite(t *testing.T) {
	t.Parallel()
	store := hosttest.SQLite(t)
	suffer(t, store, "database is locked", func(*hosttest.Server) func() {
		return hold(t, store, "BEGIN EXCLUSIVE")
	})
}

// Requests that wait for a lock take the tenant's whole share of the pool, and more
// queue behind them.
func TestLockedPostgresExhaustsAShare(t *testing.T) {
	t.Parallel()
	const share = 5
	s := newSite(t, hosttest.Postgres(t))
	host := s.Serve(t)
	l := startLoad(t, s, host, http.StatusServiceUnavailable)
	db := s.Connect(t)
	const waiting = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock'"

	release := hold(t, s.Store, "BEGIN; LOCK TABLE listruns_runs")
	crowd := make([]*client, dbtest.Size(1, 12)*share)
	for i := range crowd {
		crowd[i] = dial(t, host, request(plain, s.token))
	}
	awaitTrue(t, db, fmt.Sprintf("SELECT count(*) >= %d %s", share, waiting))
	assert.Equal(t, http.StatusOK, host.Do(t, "GET", "/livez", "", "", "Connection", "close").Status)
	var blockedAt string
	require.NoError(t, db.QueryRowContext(t.Context(), "SELECT now()::text").Scan(&blockedAt))
	for _, c := range crowd {
		assert.Equal(t, http.StatusServiceUnavailable, c.status(t))
	}
	// The queries that timed out were cancelled, not left to wait on the server.
	awaitTrue(t, db, fmt.Sprintf("SELECT count(*) = 0 %s AND query_start < '%s'", waiting, blockedAt))
	release()
	db.Close()

	l.verify()
	assert.Contains(t, host.Log(), "deadline exceeded")
	verifyNoLeak(t, s, host)
}

func TestFlippedByte(t *testing.T) {
	t.Parallel()
	hosttest.Each(t, func(t *testing.T, store hosttest.Store) {
		const victim, mark = 101, `"damaged":true`
		s := newSite(t, store)
		host, other, db := s.Serve(t), s.Key(t, "globex"), store.Connect(t)
		l := startLoad(t, s, host)
		l.locked(func() { l.damaged = decodeLines[item](t, runLine("acme", victim))[0] })
		get := func(path, token string) string {
			r := host.Do(t, "GET", path, token, "", "Connection", "close")
			require.Equal(t, http.StatusOK, r.Status, path)
			return string(r.Body)
		}
		const row = " WHERE tenant = 'acme' AND id = 'seed000000000101'"
		var sound []byte
		require.NoError(t, db.QueryRowContext(t.Context(), "SELECT run FROM listruns_runs"+row).Scan(&sound))
		flip := func(i int) {
			damaged := slices.Clone(sound)
			damaged[i] ^= 1 << (i % 8)
			_, err := db.ExecContext(t.Context(), "UPDATE listruns_runs SET run = $1"+row, damaged)
			require.NoError(t, err)
		}
		for i := 0; i < len(sound); i += dbtest.Size(11, 1) {
			flip(i)
			page := get("/runs?status=failed&limit=100", s.token)
			require.Equal(t, []int{seeded / 2, 1}, []int{strings.Count(page, `"runId"`), strings.Count(page, mark)}, "byte %d", i)
		}
		flip(len(sound) / 2)
		l.awaitService()
		assert.NotContains(t, get("/runs?status=failed&limit=100", other), mark)
		assert.Contains(t, get("/runs/acme~2F"+opaque(victim), s.token), mark)
		assert.Regexp(t, opaque(victim)+".*checksum does not match", host.Log())
		assert.LessOrEqual(t, strings.Count(host.Log(), "\n"), 20, "the log does not grow with each request")

		s.Import(t, runLine("acme", victim))
		assert.NotContains(t, get("/runs?status=failed&limit=100", s.token), mark)
		db.Close()
		l.verify()
		verifyNoLeak(t, s, host)
	})
}
