package operations_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/hosttest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/storage/sqlstore"
)

func TestMain(m *testing.M) { dbtest.Main(m) }

// The tests share a server of their own, since they need its tools and logical replication.
var sharedPostgres = sync.OnceValues(func() (*server.Postgres, error) {
	p, err := server.StartPostgres("fsync=off", "wal_level=logical", "wal_retrieve_retry_interval=50ms", "max_logical_replication_workers=8",
		"max_worker_processes=16", "max_replication_slots=20")
	if err == nil {
		dbtest.AtExit(p.Close)
	}
	return p, err
})

// A database is a SQLite file or a PostgreSQL database that holds a bundled store, or will.
type database struct {
	dsn    string // a path or a URL
	driver string
	config sqlstore.Config
}

func newSQLite(t testing.TB) database {
	b := dbtest.SQLiteBackends()[0]
	return database{dsn: b.NewDSN(t), driver: b.Driver, config: b.Config()}
}

func newPostgres(t testing.TB) database {
	p, err := sharedPostgres()
	dbtest.Need(t, err)
	dsn, drop, err := server.CreateDatabase(p.DSN())
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, drop()) })
	return postgresAt(dsn)
}

func postgresAt(dsn string) database {
	return database{dsn: dsn, driver: dbtest.PostgresBackend.Driver, config: dbtest.PostgresBackend.Config()}
}

var newDatabase = map[string]func(testing.TB) database{"sqlite": newSQLite, "postgres": newPostgres}

func (d database) isPostgres() bool { return d.config.Dialect == sqlstore.PostgreSQL }

// table returns the name of one of the store's tables, for SQL.
func (d database) table(name string) string {
	if d.config.Schema == "" {
		return name
	}
	return `"` + d.config.Schema + `".` + name
}

// host returns the database as the reference host names it.
func (d database) host() hosttest.Store {
	if d.isPostgres() {
		return hosttest.Store(d.dsn)
	}
	return hosttest.Store("sqlite:" + d.dsn)
}

// exec runs statements as an operator does, in a session that then ends.
func (d database) exec(t testing.TB, statements ...string) {
	t.Helper()
	db := dbtest.Open(t, d.driver, d.dsn)
	defer db.Close()
	dbtest.Exec(t, db, statements...)
}

// number returns the result of a query.
func (d database) number(t testing.TB, query string) (n int) {
	t.Helper()
	db := dbtest.Open(t, d.driver, d.dsn)
	defer db.Close()
	require.NoError(t, db.QueryRowContext(t.Context(), query).Scan(&n), query)
	return n
}

func (d database) migrate(t testing.TB) {
	t.Helper()
	db := dbtest.Open(t, d.driver, d.dsn)
	defer db.Close()
	require.NoError(t, sqlstore.Migrate(t.Context(), db, d.config))
}

// shell runs a script in dir, with the tools for d's kind of database on PATH, and
// with more variables. Every command of it must succeed.
func (d database) shell(t testing.TB, dir, script string, env ...string) string {
	t.Helper()
	path := []string{os.Getenv("PATH")}
	if d.isPostgres() {
		p, err := sharedPostgres()
		dbtest.Need(t, err)
		path = []string{p.Bin, os.Getenv("PATH")}
	} else if _, err := exec.LookPath("sqlite3"); err != nil {
		dbtest.Missing(t, "SQLite's shell is not installed: %v", err)
	}
	cmd := exec.CommandContext(t.Context(), "bash", "-e", "-u", "-o", "pipefail", "-c", script)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "PATH="+strings.Join(path, string(filepath.ListSeparator)))
	cmd.Env = append(cmd.Env, env...)
	return must(t, cmd)
}

// must runs a command that has to succeed, and returns its output.
func must(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	result := hosttest.Run(t, cmd)
	require.Zero(t, result.Exit, "%s\n%s", cmd, result.Stderr)
	return result.Stdout
}
