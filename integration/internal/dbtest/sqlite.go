package dbtest

import (
	"path/filepath"
	"testing"

	"github.com/listruns/listruns/storage/sqlstore"
)

// SQLiteBackends returns ncruces and modernc, or mattn under the build tag
// mattn: that one and ncruces both register "sqlite3", so no program can link
// both. Each DSN is a bare path, with no options.
func SQLiteBackends() (backends []Backend) {
	for _, d := range sqliteDrivers {
		backends = append(backends, Backend{d.name, d.driver, sqlstore.SQLite, func(t testing.TB) string {
			return filepath.Join(t.TempDir(), "test.db")
		}})
	}
	return backends
}

type sqliteDriver struct{ name, driver string }
