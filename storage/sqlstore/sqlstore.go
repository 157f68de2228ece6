// Package sqlstore lists runs from a SQL database, over the host's own [sql.DB].
// It holds three products, and a host needs only those that it uses:
//
//   - A [Store] keeps runs in tables of its own, on SQLite or PostgreSQL. Call
//     [Migrate] when deploying, then [Open].
//   - A [TableStore] lists the runs in a table that the host already has, on those
//     or on MariaDB or MySQL. Describe it in a [Table] and call [OpenTable].
//   - A [History] or a [TableHistory] serves the audited history of one workflow,
//     from our tables or the host's.
//
// The package imports no driver, so it never moves a host's driver versions. A
// page reads about limit+1 rows at any depth and under any filter; without the
// indexes for that, opening fails with the statements that create them.
package sqlstore

import (
	"errors"
	"fmt"

	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// A Dialect is a family of databases.
type Dialect uint8

// The dialects.
const (
	SQLite Dialect = iota + 1
	PostgreSQL
	MySQL // also MariaDB; for a [Table] only
)

// sql returns nil if d is none of the constants.
func (d Dialect) sql() dialect.Dialect {
	if d == 0 || int(d) > len(dialect.All) {
		return nil
	}
	return dialect.All[d-1]
}

// An IndexError says that a list lacks an index that it needs to read no more
// than a page.
type IndexError struct {
	Problems []string

	// Statements mend the problems. Run them in order, one at a time and outside
	// a transaction: where the database can, they do not block writes.
	Statements []string
}

func (e *IndexError) Error() string { return (*catalog.Missing)(e).Error() }

// wrap says what was being done, and gives an error of the packages below the type that hosts know.
func wrap(doing string, err error) error {
	if err == nil {
		return nil
	}
	if missing, ok := errors.AsType[*catalog.Missing](err); ok {
		err = (*IndexError)(missing)
	}
	return fmt.Errorf("sqlstore: %s: %w", doing, err)
}
