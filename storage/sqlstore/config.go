// Package sqlstore lists runs from a SQL database, over the host's own [sql.DB].
//
// A [Store] keeps runs in tables of its own, on SQLite or PostgreSQL. Call
// [Migrate] when deploying, then [Open].
//
// A [TableStore] lists the runs in a table that the host already has, on those
// or on MariaDB or MySQL. Describe it in a [Table] and call [OpenTable].
//
// The package imports no driver, so it never moves a host's driver versions. A
// page reads about limit+1 rows at any depth and under any filter; without the
// indexes for that, opening fails with the statements that create them.
package sqlstore

import (
	"errors"
	"fmt"
	"strings"

	"github.com/listruns/listruns/internal/keyset"
)

// A Dialect is a family of databases.
type Dialect uint8

// The dialects.
const (
	SQLite     = Dialect(keyset.SQLite)
	PostgreSQL = Dialect(keyset.PostgreSQL)
	MySQL      = Dialect(keyset.MySQL) // also MariaDB; for a [Table] only
)

// Config says where the bundled tables are. Their names begin with listruns_.
type Config struct {
	Dialect Dialect // SQLite or PostgreSQL

	// Schema is the PostgreSQL schema, exactly as the catalogue spells it.
	// [Migrate] creates it if need be. The default is to go by search_path.
	Schema string
}

func (c Config) validate() error {
	const maxName = 63 // PostgreSQL cuts longer names without a word
	switch {
	case c.Dialect != SQLite && c.Dialect != PostgreSQL:
		return errors.New("sqlstore: Config.Dialect must be SQLite or PostgreSQL")
	case c.Schema != "" && c.Dialect != PostgreSQL:
		return errors.New("sqlstore: Config.Schema is for PostgreSQL only")
	case len(c.Schema) > maxName || strings.ContainsRune(c.Schema, 0):
		return fmt.Errorf("sqlstore: Config.Schema %q is not a name of at most %d bytes", c.Schema, maxName)
	}
	return nil
}

// qualify returns the name of one of the bundled tables or indexes, for SQL.
func (c Config) qualify(name string) string {
	if c.Schema == "" {
		return name
	}
	return keyset.PostgreSQL.Quote(c.Schema) + "." + name
}
