package sqlstore

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/internal/keyset"
)

// An IndexError says that a list lacks an index that it needs to read no more
// than a page.
type IndexError struct {
	Problems []string

	// Statements mend the problems. Run them in order, one at a time and outside
	// a transaction: where the database can, they do not block writes.
	Statements []string
}

func (e *IndexError) Error() string {
	return fmt.Sprintf("%s. To mend it, run:\n%s;", strings.Join(e.Problems, "; "), strings.Join(e.Statements, ";\n"))
}

// blameDialect explains err if the database is of another dialect, which would
// otherwise show only as a syntax error.
func (d *database) blameDialect(ctx context.Context, err error) error {
	for dialect, probe := range map[Dialect]string{
		SQLite:     "SELECT 'SQLite' WHERE sqlite_version() <> ''",
		PostgreSQL: "SELECT 'PostgreSQL' WHERE pg_backend_pid() > 0",
		MySQL:      "SELECT 'MySQL or MariaDB' FROM DUAL WHERE connection_id() > 0",
	} {
		var name string
		if dialect != d.dialect && d.db.QueryRowContext(ctx, probe).Scan(&name) == nil {
			return fmt.Errorf("%w: the database is %s, but Dialect names another", err, name)
		}
	}
	return err
}

// checkBundled verifies the schema's version and that each wanted index
// exists, under any name. It returns the names.
func (d *database) checkBundled(ctx context.Context, c Config, wanted []bundledIndex) (names []string, err error) {
	err = d.whileLocked(ctx, func() (bool, error) {
		version, err := schemaVersion(ctx, d.db, c)
		if err == nil && version < len(migrations) {
			err = fmt.Errorf("%w: it has version %d, and this release needs %d", ErrNeedsMigration, version, len(migrations))
		}
		if err == nil {
			names, err = d.findIndexes(ctx, c, wanted)
		}
		return true, err
	})
	return names, err
}

func (d *database) findIndexes(ctx context.Context, c Config, wanted []bundledIndex) ([]string, error) {
	how := ""
	if c.Dialect == PostgreSQL {
		how = "CONCURRENTLY "
	}
	var names []string
	var e IndexError
	var have []catalogIndex
	for i, want := range wanted {
		if i == 0 || want.table != wanted[i-1].table {
			var err error
			if have, err = d.readIndexes(ctx, c.qualify(want.table)); err != nil {
				return nil, err
			}
		}
		if i := slices.IndexFunc(have, want.is); i >= 0 {
			names = append(names, have[i].name)
			continue
		}
		problem := "is missing"
		if slices.ContainsFunc(have, func(x catalogIndex) bool { return x.name == want.name }) {
			problem = "is invalid or has another definition"
			e.Statements = append(e.Statements, "DROP INDEX "+how+c.qualify(want.name))
		}
		e.Problems = append(e.Problems, "index "+want.name+" "+problem)
		e.Statements = append(e.Statements, want.create(c, how))
	}
	if e.Problems != nil {
		return nil, &e
	}
	return names, nil
}

// indexedBy returns what makes SQLite use an index, and fail if that is dropped
// instead of scanning. It follows a table's name.
func (d *database) indexedBy(name string) string {
	if d.dialect != SQLite {
		return ""
	}
	return " INDEXED BY " + keyset.SQLite.Quote(name)
}

func (x *bundledIndex) is(other catalogIndex) bool {
	return other.usable && other.predicate == x.predicate && slices.Equal(other.columns, x.columns)
}
