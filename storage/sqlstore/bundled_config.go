package sqlstore

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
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
	case c.flavor() == nil:
		return errors.New("sqlstore: Config.Dialect must be SQLite or PostgreSQL")
	case c.Schema != "" && !c.Dialect.sql().Traits().Schemas:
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
	return c.Dialect.sql().Traits().Quote(c.Schema) + "." + name
}

// A flavor is the SQL of the bundled tables that differs between databases.
type flavor struct {
	types *strings.Replacer // fills in {key}, {int}, {bytes}, {serial} and {clustered} in a definition

	// The collations of an index's columns, as the catalogue names them. That
	// of the owner, its first column, is spelled out unless it is that of text.
	ownerCollation, textCollation, otherCollation string

	setUp func(context.Context, conn.Session) error // if set, makes the settings that no transaction can

	// beginMigration keeps other migrations out, and returns the first statements.
	beginMigration func(context.Context, *conn.DB, conn.Session, Config) ([]string, error)
	// countTables is the query for how many tables have a name.
	countTables func(c Config, name string) (string, []any)

	runColumns   string // further ones of runsTable
	labelColumns string // further ones of labelsTable
	changesKey   string // follows the columns of changesTable

	// The indexes of runsTable are those of package stored and moreIndexes. They carry
	// further columns, which spare a look at the table; one carries words.
	moreIndexes []filter.Fields
	carried     map[filter.Fields][]string
	tagsIndexes bool // each has a predicate of its own; see bundledPostgres

	// widenRuns returns the statements that give runsTable the derivedColumns, given
	// those that add them.
	widenRuns func(ctx context.Context, in conn.Session, c Config, add []string) ([]string, error)
	// guardRuns returns those that follow once the columns are filled. From then on a
	// run cannot be written without them, and takes its labels and counts with it.
	guardRuns func(context.Context, conn.Session, Config) ([]string, error)

	runs *runs.Flavor
}

var flavors = map[Dialect]*flavor{SQLite: &bundledSQLite, PostgreSQL: &bundledPostgres}

func (c Config) flavor() *flavor { return flavors[c.Dialect] }

// owner returns the column that says whose a row is, as only a list's index holds it.
func (f *flavor) owner(column string) string {
	if f.ownerCollation == f.textCollation {
		return column
	}
	return column + ` COLLATE "` + f.ownerCollation + `"`
}
