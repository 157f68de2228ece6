package faults_test

import (
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
)

func TestKilledHost(t *testing.T) {
	t.Parallel()
	s := newSite(t, hosttest.SQLite(t))
	host := s.Serve(t)
	l := startLoad(t, s, host, broken)
	random := rand.New(rand.NewPCG(9, 1))
	for range dbtest.Size(10, 100) {
		l.await(http.StatusOK, 1, writer, history)
		time.Sleep(time.Duration(random.Int64N(int64(50 * time.Millisecond))))
		l.route()
		host.Stop(os.Kill)
		host = s.Serve(t)
		l.route(host)
	}
	l.verify()
	assert.Positive(t, l.resumed)

	var verdict string
	require.NoError(t, s.Connect(t).QueryRowContext(t.Context(), "PRAGMA integrity_check").Scan(&verdict))
	assert.Equal(t, "ok", verdict)
}

// A migration is two steps, the library's and the host's. Each must be whole or absent.
func TestKilledMigration(t *testing.T) {
	t.Parallel()
	type state struct {
		library, host int // objects in the schema
		wal           bool
	}
	inspect := func(store hosttest.Store) (s state) {
		db := store.Connect(t)
		defer db.Close()
		require.NoError(t, db.QueryRowContext(t.Context(), `SELECT count(*) FILTER (WHERE tbl_name GLOB 'listruns_*'),
			count(*) FILTER (WHERE tbl_name GLOB 'host_*'), (SELECT journal_mode = 'wal' FROM pragma_journal_mode) FROM sqlite_master`).
			Scan(&s.library, &s.host, &s.wal))
		return s
	}
	// migrate returns how long the command lived after it had made the file.
	migrate := func(store hosttest.Store, killAfter time.Duration) time.Duration {
		cmd := store.Command(t, "migrate")
		require.NoError(t, cmd.Start())
		require.Eventually(t, func() bool {
			_, err := os.Stat(strings.TrimPrefix(string(store), "sqlite:"))
			return err == nil
		}, patience, 100*time.Microsecond)
		start := time.Now()
		defer time.AfterFunc(killAfter, func() { _ = cmd.Process.Kill() }).Stop() // it may have exited
		_ = cmd.Wait()                                                            // the state is what counts
		return time.Since(start)
	}
	store := hosttest.SQLite(t)
	span := migrate(store, patience)
	whole := inspect(store)
	require.Positive(t, whole.host)

	random := rand.New(rand.NewPCG(9, 2))
	// Only a kill that finds the migration begun and not yet ended tests anything.
	for round, inLibrary, inHost := 0, 0, 0; inLibrary < dbtest.Size(3, 30) || inHost < dbtest.Size(0, 3); round++ {
		require.Less(t, round, 500, "too few kills landed in a migration: %d in the library's, %d in the host's", inLibrary, inHost)
		store := hosttest.SQLite(t)
		migrate(store, time.Duration(random.Int64N(int64(span))))
		left := inspect(store)
		assert.Contains(t, []state{{}, {wal: true}, {library: whole.library, wal: true}, whole}, left)
		if left.wal && left.library == 0 {
			inLibrary++
		} else if left.wal && left != whole {
			inHost++
		}
		if left != whole {
			assert.Contains(t, store.Try(t, nil, "key", "--tenant", "acme").Stderr, `run "host migrate"`)
		}
		span = migrate(store, patience)/2 + span/2 + time.Millisecond
		require.Equal(t, whole, inspect(store))
		store.Key(t, "acme")
	}
}

func TestKilledImport(t *testing.T) {
	t.Parallel()
	const size = 12_000 // three batches
	s := newSite(t, hosttest.SQLite(t))
	host := s.Serve(t)
	l := startLoad(t, s, host, http.StatusServiceUnavailable)
	random := rand.New(rand.NewPCG(9, 3))
	// A loaded machine may let an import finish before it is killed.
	for round, partial := 0, 0; partial < dbtest.Size(1, 10); round++ {
		require.Less(t, round, 100, "no import was killed part way")
		tenant := "import" + strconv.Itoa(round)
		text, file, token := lines(runLine, tenant, size), filepath.Join(t.TempDir(), "runs.jsonl"), s.Key(t, tenant)
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		want := decodeLines[item](t, text)

		cmd := s.Command(t, "import", file)
		require.NoError(t, cmd.Start())
		for start := time.Now(); string(host.Get(t, "/runs?limit=1", token).Body) == `{"runs":[]}`; time.Sleep(tick) {
			require.Less(t, time.Since(start), patience)
		}
		time.Sleep(time.Duration(random.Int64N(int64(50 * time.Millisecond))))
		_ = cmd.Process.Kill() // it may have exited
		_ = cmd.Wait()

		left := export(t, s.Store, tenant)
		require.Equal(t, want[:len(left)], left)
		if len(left) < size {
			partial++
		}
		s.Must(t, "import", file)
		require.Equal(t, want, export(t, s.Store, tenant))
	}
	l.verify()
}
