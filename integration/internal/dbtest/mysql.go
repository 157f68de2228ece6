package dbtest

import (
	"crypto/rand"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/storage/sqlstore"
)

// These cannot hold the bundled tables. Their databases have the server's
// default collation, which ignores case.
var (
	MariaDBBackend = Backend{"mariadb", "mysql", sqlstore.MySQL, mysqlDSN(server.StartMariaDB)}
	MySQLBackend   = Backend{"mysql", "mysql", sqlstore.MySQL, mysqlDSN(server.StartMySQL)}
)

// mysqlDSN returns the NewDSN for a server that the package's tests share.
func mysqlDSN(start func() (*server.MySQL, error)) func(testing.TB) string {
	shared := sync.OnceValues(func() (*server.MySQL, error) {
		m, err := start()
		if err == nil {
			AtExit(m.Close)
		}
		return m, err
	})
	return func(t testing.TB) string {
		t.Helper()
		m, err := shared()
		Need(t, err)
		name := "listruns_" + strings.ToLower(rand.Text())
		require.NoError(t, m.Exec("CREATE DATABASE "+name))
		t.Cleanup(func() { assert.NoError(t, m.Exec("DROP DATABASE "+name)) })
		return m.DSN(name)
	}
}
