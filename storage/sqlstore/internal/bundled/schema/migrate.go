package schema

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

// addedColumns holds, for each version that has a migration, a column that it gave the runs alone.
// That tells the version of a table that was restored without listruns_migrations.
// The first release had version 2.
var addedColumns = map[int]string{3: "words", 4: "tie_key"}

func (f *Facts) hasColumnsOf(version int) bool {
	return slices.Contains(f.columns, addedColumns[version])
}

// Predates reports whether there is a table of runs from before a version.
func (f *Facts) Predates(version int) bool {
	return slices.Contains(f.tables, Runs) && !f.hasColumnsOf(version)
}

// hasLaterChanges reports whether an earlier release's runs were restored beside today's changes.
func (f *Facts) hasLaterChanges() bool {
	return f.Predates(4) && slices.Contains(f.columns, "delta")
}

// SetUp makes the settings of a SQLite file that no transaction can.
func (s Schema) SetUp(ctx context.Context, in conn.Session) error {
	if _, err := s.Inspect(ctx, in); err != nil {
		return err
	}
	var cache int
	if err := in.QueryRowContext(ctx, "PRAGMA cache_size").Scan(&cache); err != nil {
		return err
	}
	// The page size takes effect only if this connection is the first to write. Its cache
	// would then keep as many pages as before, and so outgrow a limit in bytes.
	return execAll(ctx, in, "PRAGMA page_size = 16384", "PRAGMA journal_mode = WAL", "PRAGMA cache_size = "+strconv.Itoa(cache))
}

// A Migration is the transaction that changes the schema. The order of calls is [Schema.Begin],
// [Migration.Upgrade], [Migration.CreateIndexes] and [Migration.Finish]. In between, the
// tables have no triggers, and nobody else reads or writes the runs.
type Migration struct {
	Before *Facts

	schema Schema
	in     conn.Session
	resume []string // bring back what was put aside
}

// Begin keeps other migrations out until the transaction ends. It changes nothing.
func (s Schema) Begin(ctx context.Context, in conn.Session, serverVersion string) (*Migration, error) {
	if !s.IsSQLite() {
		if err := dialect.Require("PostgreSQL", serverVersion, "14"); err != nil {
			return nil, err
		}
		// The key is "listruns" in ASCII.
		if err := execAll(ctx, in, "SELECT pg_advisory_xact_lock(x'6c69737472756e73'::bigint)"); err != nil {
			return nil, err
		}
	}
	facts, err := s.Inspect(ctx, in)
	if err != nil {
		return nil, err
	}
	return &Migration{Before: facts, schema: s, in: in}, nil
}

// Upgrade runs the migrations that are due, creates the tables and keys that are missing, and
// records the version.
func (m *Migration) Upgrade(ctx context.Context) error {
	if !m.schema.IsSQLite() {
		if err := m.enterSchema(ctx); err != nil {
			return err
		}
	}
	if err := m.suspend(ctx); err != nil {
		return err
	}
	if m.Before.hasLaterChanges() {
		if err := execAll(ctx, m.in, "DROP TABLE "+Changes); err != nil {
			return err
		}
	}
	for version := 3; version <= Version; version++ {
		if m.Before.Predates(version) {
			if err := m.runMigration(ctx, version); err != nil {
				return err
			}
		}
	}
	if err := m.schema.run(ctx, m.in, "tables.sql"); err != nil {
		return err
	}
	if err := m.schema.run(ctx, m.in, "keys.sql"); err != nil {
		return err
	}
	record := fmt.Sprintf("INSERT INTO %[1]s SELECT %[2]d WHERE NOT EXISTS (SELECT 1 FROM %[1]s WHERE version = %[2]d)", migrations, Version)
	return execAll(ctx, m.in, record)
}

// enterSchema lets the files name tables without a schema, which it creates if need be.
func (m *Migration) enterSchema(ctx context.Context) error {
	name := m.Before.schema
	if name == "" && m.schema.Name == "" {
		return errors.New("search_path names no schema that exists")
	}
	quote := m.schema.Dialect.Traits().Quote
	if name == "" {
		// IF NOT EXISTS would need the right to create schemas even where this one exists.
		name = m.schema.Name
		if err := execAll(ctx, m.in, "CREATE SCHEMA "+quote(name)); err != nil {
			return err
		}
	}
	created := slices.DeleteFunc(slices.Clone(runTables), func(table string) bool {
		return slices.Contains(m.Before.tables, table) && (table != Changes || !m.Before.hasLaterChanges())
	})

	// Without row_security, a role from which runs are hidden fails, and does not take them
	// for all there is. access.sql reads listruns.new_tables.
	_, err := m.in.ExecContext(ctx, `SELECT set_config('search_path', $1, true), set_config('row_security', 'off', true),
		set_config('listruns.new_tables', $2, true)`, quote(name), strings.Join(created, " "))
	return err
}

func (m *Migration) suspend(ctx context.Context) error {
	type pair struct{ suspend, resume string }
	scan := func(rows *sql.Rows, p *pair) error { return rows.Scan(&p.suspend, &p.resume) }
	pairs, err := fetch.All(ctx, m.in, scan, m.schema.script("suspend.sql"))
	if err != nil {
		return err
	}
	if m.schema.IsSQLite() && !slices.Contains(m.Before.tables, Runs) {
		// No table will be altered, so the host's views and triggers can stay.
		return nil
	}
	for _, p := range pairs {
		if err := execAll(ctx, m.in, p.suspend); err != nil {
			return err
		}
		if p.resume != "" {
			m.resume = append(m.resume, p.resume)
		}
	}
	slices.Reverse(m.resume)
	return nil
}

func (m *Migration) runMigration(ctx context.Context, version int) (err error) {
	if m.schema.IsSQLite() && version == 3 {
		// With this, ALTER TABLE passes over a host's table or index that it cannot compile.
		if err := execAll(ctx, m.in, "PRAGMA writable_schema = ON"); err != nil {
			return err
		}
		defer func() {
			if off := execAll(context.WithoutCancel(ctx), m.in, "PRAGMA writable_schema = OFF"); err == nil {
				err = off
			}
		}()
	}
	return m.schema.run(ctx, m.in, fmt.Sprintf("migration%d.sql", version))
}

// EmptySideTables deletes all labels, counts and changes.
func (m *Migration) EmptySideTables(ctx context.Context) error {
	if m.schema.IsSQLite() {
		return execAll(ctx, m.in, "DELETE FROM "+Labels, "DELETE FROM "+Counts, "DELETE FROM "+Changes)
	}
	return execAll(ctx, m.in, "TRUNCATE "+Labels+", "+Counts+", "+Changes)
}

// UpdateRuns calls update, which changes the labels, finish times, durations or headlines of runs, so that the
// indexes that are built afterwards can serve this transaction.
//
// If PostgreSQL can put a row's new version beside the old without a new index entry, it
// keeps a later index from every transaction that is already open, this one too. Any
// index of a column that changes rules that out, even an empty one.
func (m *Migration) UpdateRuns(ctx context.Context, update func() error) error {
	if m.schema.IsSQLite() {
		return update()
	}
	err := execAll(ctx, m.in, "CREATE INDEX listruns_runs_migrating ON "+Runs+" (labels, finished_at, duration, headline) WHERE false")
	if err != nil {
		return err
	}
	if err := update(); err != nil {
		return err
	}
	return execAll(ctx, m.in, "DROP INDEX listruns_runs_migrating")
}

// Finish creates the triggers and the rights.
func (m *Migration) Finish(ctx context.Context) error {
	if err := execAll(ctx, m.in, m.resume...); err != nil {
		return err
	}
	if err := m.schema.run(ctx, m.in, "triggers.sql"); err != nil {
		return err
	}
	return m.schema.run(ctx, m.in, "access.sql")
}
