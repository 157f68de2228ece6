// Package dbtest gives tests real databases: SQLite files, and servers that it
// starts on loopback and throws away.
//
// A package that uses it calls [Main] from TestMain.
package dbtest

import (
	"database/sql"
	"errors"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage/sqlstore"
)

var atExit struct {
	sync.Mutex
	funcs []func()
}

// AtExit has [Main] call f after the last test.
func AtExit(f func()) {
	atExit.Lock()
	defer atExit.Unlock()
	atExit.funcs = append(atExit.funcs, f)
}

// Main runs the tests, then stops the servers that they shared.
func Main(m *testing.M) {
	m.Run()
	for _, f := range slices.Backward(atExit.funcs) {
		f()
	}
}

// Missing skips a test that lacks a program or file, except in CI, where it fails.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Size returns quick, or long if LISTRUNS_LONG is set.
func Size(quick, long int) int {
	if os.Getenv("LISTRUNS_LONG") != "" {
		return long
	}
	return quick
}

// Open opens a pool that is closed when the test ends.
func Open(t testing.TB, driver, dsn string) *sql.DB {
	t.Helper()
	db, err := sql.Open(driver, dsn)
	require.NoError(t, err)
	db.SetMaxOpenConns(20)
	db.SetMaxIdleConns(20)
	t.Cleanup(func() { db.Close() })
	return db
}

// Exec runs statements one by one.
func Exec(t testing.TB, db *sql.DB, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		_, err := db.ExecContext(t.Context(), statement)
		require.NoError(t, err, statement)
	}
}

// A Backend is a driver for a database that can hold the bundled tables.
type Backend struct {
	Name, Driver string
	Dialect      sqlstore.Dialect
	NewDSN       func(testing.TB) string // of a new, empty database
}

// Backends returns the SQLite drivers that are linked in, and PostgreSQL through pgx.
func Backends() []Backend { return append(SQLiteBackends(), PostgresBackend) }

// AllBackends is [Backends] with lib/pq, for tests whose outcome may rest on the driver.
func AllBackends() []Backend { return append(Backends(), PQBackend) }

// Open returns a new, empty database.
func (b Backend) Open(t testing.TB) *sql.DB { return Open(t, b.Driver, b.NewDSN(t)) }

// Config returns the default configuration of the bundled tables.
func (b Backend) Config() sqlstore.Config { return sqlstore.Config{Dialect: b.Dialect} }

// Translate puts SQL that is written with "quotes" and ? in b's dialect.
func (b Backend) Translate(statement string) string {
	if b.Dialect == sqlstore.MySQL {
		return strings.ReplaceAll(statement, `"`, "`")
	}
	for n := 1; b.Dialect == sqlstore.PostgreSQL && strings.Contains(statement, "?"); n++ {
		statement = strings.Replace(statement, "?", "$"+strconv.Itoa(n), 1)
	}
	return statement
}

// Store migrates db and opens the bundled store in it.
func Store(t testing.TB, db *sql.DB, c sqlstore.Config) *sqlstore.Store {
	t.Helper()
	require.NoError(t, sqlstore.Migrate(t.Context(), db, c))
	store, err := sqlstore.Open(t.Context(), db, c)
	require.NoError(t, err)
	return store
}

// Table opens a host's table, after running the statements that the first attempt prints.
func Table(t testing.TB, db *sql.DB, table sqlstore.Table) *sqlstore.TableStore {
	t.Helper()
	store, err := sqlstore.OpenTable(t.Context(), db, table)
	if missing, ok := errors.AsType[*sqlstore.IndexError](err); ok {
		Exec(t, db, missing.Statements...)
		store, err = sqlstore.OpenTable(t.Context(), db, table)
	}
	require.NoError(t, err)
	return store
}

// Each runs a subtest for each backend.
func Each(t *testing.T, backends []Backend, test func(*testing.T, Backend)) {
	for _, b := range backends {
		t.Run(b.Name, func(t *testing.T) { test(t, b) })
	}
}
