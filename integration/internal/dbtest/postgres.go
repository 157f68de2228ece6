package dbtest

import (
	"errors"
	"os"
	"sync"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib" // registers "pgx"
	_ "github.com/lib/pq"              // registers "postgres"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/storage/sqlstore"
)

// PostgreSQL through pgx, and through lib/pq.
var (
	PostgresBackend = Backend{"postgres", "pgx", sqlstore.PostgreSQL, PostgresDSN}
	PQBackend       = Backend{"pq", "postgres", sqlstore.PostgreSQL, PostgresDSN}
)

// PostgresBackends returns both drivers for PostgreSQL.
func PostgresBackends() []Backend { return []Backend{PostgresBackend, PQBackend} }

var sharedPostgres = sync.OnceValues(func() (string, error) {
	if dsn := os.Getenv("LISTRUNS_POSTGRES_DSN"); dsn != "" {
		return dsn, nil
	}
	p, err := server.StartPostgres("fsync=off")
	if err != nil {
		return "", err
	}
	AtExit(p.Close)
	return p.DSN(), nil
})

// PostgresDSN returns the URL of a new database with a linguistic collation. It
// is on the server at LISTRUNS_POSTGRES_DSN, which is a superuser's URL, or else
// on one that the package's tests share.
func PostgresDSN(t testing.TB) string {
	t.Helper()
	admin, err := sharedPostgres()
	Need(t, err)
	dsn, drop, err := server.CreateDatabase(admin)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, drop()) })
	return dsn
}

// StartPostgres returns a server of the test's own, which it may crash.
func StartPostgres(t testing.TB, settings ...string) *server.Postgres {
	t.Helper()
	p, err := server.StartPostgres(settings...)
	Need(t, err)
	t.Cleanup(p.Close)
	return p
}

// Need ends the test if a server did not start, as [Missing] does if that is
// because it is not installed.
func Need(t testing.TB, err error) {
	t.Helper()
	if errors.Is(err, server.ErrNotInstalled) {
		Missing(t, "%v", err)
	}
	require.NoError(t, err)
}
