// Package schema creates, upgrades and inspects the bundled tables. It knows their
// definitions, and nothing of what their rows hold.
//
// The SQL is in a folder for each database. A file migrationN.sql is frozen: it takes the
// tables of version N-1 to version N, and never changes once it is released. The other files
// describe today's schema. They run after the migrations, and supply whatever is missing.
package schema

import (
	"context"
	"embed"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// Version is that of today's schema.
const Version = 4

// The tables.
const (
	Runs       = "listruns_runs"
	Labels     = "listruns_labels"
	Counts     = "listruns_counts"
	Changes    = "listruns_changes"
	admissions = "listruns_admissions"
	audit      = "listruns_audit"
	migrations = "listruns_migrations"
)

// WriteMark must stand in each statement that inserts runs. By it, the trigger in
// postgres/triggers.sql tells a write from a restore.
const WriteMark = "/* listruns writes runs */"

// Package sqlstore exports these.
var (
	ErrNeedsMigration = errors.New("the schema needs migration")
	ErrNewerSchema    = errors.New("the schema is from a newer release")
)

// A Schema is the place of the bundled tables in a database.
type Schema struct {
	Dialect dialect.Dialect // SQLite or PostgreSQL
	Name    string          // empty for the default
}

// IsSQLite reports whether the database is SQLite, and not PostgreSQL.
func (s Schema) IsSQLite() bool { return s.Dialect.Traits().Name == dialect.SQLite.Traits().Name }

// Qualify returns the name of one of the tables, for SQL.
func (s Schema) Qualify(table string) string {
	if s.Name == "" {
		return table
	}
	return s.Dialect.Traits().Quote(s.Name) + "." + table
}

//go:embed sqlite postgres
var scripts embed.FS

// script returns the text of one of the database's files, or "" if it needs no such file.
func (s Schema) script(name string) string {
	folder := "postgres"
	if s.IsSQLite() {
		folder = "sqlite"
	}
	text, _ := scripts.ReadFile(path.Join(folder, name))
	return strings.TrimSpace(string(text))
}

// run runs one of the database's files, if it has that.
func (s Schema) run(ctx context.Context, in conn.Session, name string) error {
	text := s.script(name)
	if text == "" {
		return nil
	}
	if _, err := in.ExecContext(ctx, text); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

func execAll(ctx context.Context, in conn.Session, statements ...string) error {
	for _, statement := range statements {
		if _, err := in.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
