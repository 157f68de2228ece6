package cli_test

import (
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/runlist"
)

// closedFile returns the path of a database in WAL mode that nobody has open, in a
// directory that every user may read.
func closedFile(t *testing.T) string {
	dir, err := os.MkdirTemp("", "listruns-closed-") //nolint:usetesting // only its owner may enter t.TempDir
	require.NoError(t, err)
	t.Cleanup(func() {
		assert.NoError(t, os.Chmod(dir, 0o755))
		assert.NoError(t, os.RemoveAll(dir))
	})
	require.NoError(t, os.Chmod(dir, 0o755))
	path := filepath.Join(dir, "app.db")
	host := dbtest.Open(t, sqlite.Driver, path)
	dbtest.Exec(t, host, append([]string{"pragma journal_mode = wal"}, jobs...)...)
	require.NoError(t, host.Close())
	return path
}

// traces returns when the directory of path, and each file in it, last changed in any way.
func traces(t *testing.T, path string) map[string]syscall.Timespec {
	changed := map[string]syscall.Timespec{}
	require.NoError(t, filepath.Walk(filepath.Dir(path), func(name string, info fs.FileInfo, err error) error {
		if err == nil {
			changed[name] = info.Sys().(*syscall.Stat_t).Ctim
		}
		return err
	}))
	return changed
}

func TestLookingLeavesNoTraceAndFollowsTheHost(t *testing.T) {
	path := closedFile(t)
	before := traces(t, path)
	assert.Zero(t, listruns(t, "map", "--db", "sqlite:"+path, "--table", "jobs").Exit)
	p := startPeek(t, "--db", "sqlite:"+path)
	assert.Len(t, p.runs(t, "acme", runlist.Request{}), 2)
	assert.Equal(t, before, traces(t, path))

	backends := dbtest.SQLiteBackends()
	host := dbtest.Open(t, backends[len(backends)-1].Driver, path) // which locks as SQLite's own code does
	dbtest.Exec(t, host, `insert into jobs values (4, 'acme', 'build', 'done', 1772323203)`)
	assert.Len(t, p.runs(t, "acme", runlist.Request{}), 3)
	dbtest.Exec(t, host, `delete from jobs where id < 4`)
	require.NoError(t, host.Close())
	assert.Len(t, p.runs(t, "acme", runlist.Request{}), 1)
	assert.Len(t, traces(t, path), len(before), "the host has removed its log")
}

func TestLookingNeedsNoRightToWrite(t *testing.T) {
	tool, err := installed()
	require.NoError(t, err)
	require.NoError(t, os.Chmod(tool, 0o755))
	for name, prepare := range map[string]func(path string){
		"closed": func(string) {},
		"in use": func(path string) {
			dbtest.Exec(t, dbtest.Open(t, sqlite.Driver, path), `update jobs set state = 'running'`)
		},
		"left by a crash": func(path string) {
			live := closedFile(t)
			dbtest.Exec(t, dbtest.Open(t, sqlite.Driver, live), `update jobs set state = 'running'`)
			for _, suffix := range []string{"", "-wal", "-shm"} {
				content, err := os.ReadFile(live + suffix)
				require.NoError(t, err)
				require.NoError(t, os.WriteFile(path+suffix, content, 0o444))
			}
		},
	} {
		path := closedFile(t)
		prepare(path)
		require.NoError(t, os.Chmod(filepath.Dir(path), 0o555))
		cmd := command(t, "map", "--db", "sqlite:"+path, "--table", "jobs")
		if os.Getuid() == 0 { // whom no permission stops
			const nobody = 65534
			cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
		}
		result := hosttest.Run(t, cmd)
		assert.Zero(t, result.Exit, "%s: %s", name, result.Stderr)
		if name != "closed" {
			assert.Contains(t, result.Stdout, `"running":`, "%s: what is only in the log", name)
		}
	}
}

const oneJob = `insert into jobs values (1, 'acme', 'build', 'done', 1772323200)`

// A slowQuery is SQL that keeps a server busy for minutes, and a query that counts
// the sessions that are at it.
type slowQuery struct{ sql, sessions string }

var slowQueries = map[string]slowQuery{
	postgres.Name: {"pg_sleep(300 + id)::text", `select count(*) from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()`},
	mariadb.Name:  {"benchmark(1e8, md5(id))", `select count(*) from information_schema.processlist where info like '%benchmark(%' and id <> connection_id() and db = database() and time_ms > 50`},
}

func awaitSessions(t *testing.T, db database, query string, want int) {
	t.Helper()
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		var n int
		require.NoError(c, db.QueryRow(query).Scan(&n))
		assert.Equal(c, want, n)
	}, 20*time.Second, 20*time.Millisecond)
}

func TestAnInterruptStopsTheSample(t *testing.T) {
	dbtest.Each(t, []dbtest.Backend{postgres, mariadb}, func(t *testing.T, b dbtest.Backend) {
		db, slow := newDatabase(t, b, jobs[0], oneJob), slowQueries[b.Name]
		cmd := command(t, "map", "--db", db.url, "--table", "jobs", "--status", slow.sql)
		require.NoError(t, cmd.Start())
		awaitSessions(t, db, slow.sessions, 1)
		require.NoError(t, cmd.Process.Signal(os.Interrupt))
		assert.ErrorContains(t, cmd.Wait(), "exit status 130")
		awaitSessions(t, db, slow.sessions, 0)
	})
}

func TestStoppingPeekStopsItsQueries(t *testing.T) {
	dbtest.Each(t, []dbtest.Backend{postgres, mariadb}, func(t *testing.T, b dbtest.Backend) {
		db, slow := newDatabase(t, b, jobs[0], oneJob), slowQueries[b.Name]
		t.Run("peek", func(t *testing.T) {
			p := startPeek(t, "--db", db.url, "--timeout", "5m", "--where", slow.sql+" <> '1'")
			go func() {
				if response, err := http.Get(p.root + "/runs?token=" + p.token); err == nil {
					response.Body.Close()
				}
			}()
			awaitSessions(t, db, slow.sessions, 1)
		})
		awaitSessions(t, db, slow.sessions, 0)
	})
}
