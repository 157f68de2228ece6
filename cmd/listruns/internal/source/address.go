package source

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore"
)

// schemes are those by which drivers and frameworks name each database.
var schemes = map[string]sqlstore.Dialect{
	"sqlite": sqlstore.SQLite, "sqlite3": sqlstore.SQLite, "file": sqlstore.SQLite,
	"postgres": sqlstore.PostgreSQL, "postgresql": sqlstore.PostgreSQL, "postgis": sqlstore.PostgreSQL,
	"pgsql": sqlstore.PostgreSQL, "ecto": sqlstore.PostgreSQL,
	"mysql": sqlstore.MySQL, "mysql2": sqlstore.MySQL, "trilogy": sqlstore.MySQL, "mariadb": sqlstore.MySQL,
}

// splitAddress returns an address's dialect, and what follows its scheme and the colon. It takes
// off what settings put around a scheme: quotes, JDBC's jdbc:, Celery's db+ and SQLAlchemy's +driver.
func splitAddress(address string) (dialect sqlstore.Dialect, rest string, err error) {
	for _, quote := range []string{`"`, `'`} {
		if strings.HasPrefix(address, quote) && strings.HasSuffix(address[1:], quote) {
			address = address[1 : len(address)-1]
		}
	}
	if isFile(address) {
		return sqlstore.SQLite, address, nil
	}
	scheme, rest, _ := strings.Cut(strings.TrimPrefix(address, "jdbc:"), ":")
	scheme, _, _ = strings.Cut(strings.TrimPrefix(scheme, "db+"), "+")
	dialect, known := schemes[strings.ToLower(scheme)]
	if !known {
		return dialect, "", ErrScheme
	}
	return dialect, rest, nil
}

// sqlitePaths returns the files that may be meant by what follows sqlite:, the likeliest first.
// After three slashes a path is absolute in a URL, and relative for SQLAlchemy and Django.
func sqlitePaths(rest string) (paths []string) {
	withoutOptions, _, _ := strings.Cut(rest, "?")
	for _, path := range []string{rest, withoutOptions} {
		for _, slashes := range []string{"//", "///"} {
			paths = append(paths, expandHome(strings.TrimPrefix(path, slashes)))
		}
	}
	return paths
}

// expandHome does what no shell does after a scheme.
func expandHome(path string) string {
	home, err := os.UserHomeDir()
	if err != nil || !strings.HasPrefix(path, "~/") {
		return path
	}
	return filepath.Join(home, path[1:])
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}
