// Package bundled keeps runs in the library's own tables, on SQLite or PostgreSQL.
//
// A run is one row, which holds it encoded. All else is derived from that: the row's other
// columns, a row for each label, and the counts of package rollup. Package schema defines
// the tables.
//
//   - A page is list.go, over the steps of walk.go and the statements of seek.go.
//   - A count is tally.go, over the sums of tree.go or else the same steps.
//   - A write is write.go and put.go, and then fold.go.
//   - What is derived is checked by seal.go and verify.go, and mended by migrate.go and repair.go.
package bundled

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/schema"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// Tables are the runs, their labels and their counts in one database. They are safe for
// concurrent use.
type Tables struct {
	db     *conn.DB
	schema schema.Schema
	flavor *flavor
	names  *strings.Replacer // see [Tables.sql]

	// These are what the last call of Ready found.
	indexes  atomic.Pointer[schema.Indexes]
	replica  atomic.Bool            // logical replication writes the tables, so nothing else may
	verified atomic.Pointer[string] // the seals under which all was last verified

	folds foldState
}

// New returns the tables in a schema, which may be empty for the default. Call
// [Tables.Ready] or [Tables.Migrate] before anything else.
func New(db *conn.DB, schemaName string) *Tables {
	t := &Tables{db: db, schema: schema.Schema{Dialect: db.Dialect, Name: schemaName}, flavor: postgres}
	if t.schema.IsSQLite() {
		t.flavor = sqlite
	}
	t.names = strings.NewReplacer(
		"{runs}", t.schema.Qualify(schema.Runs),
		"{labels}", t.schema.Qualify(schema.Labels),
		"{counts}", t.schema.Qualify(schema.Counts),
		"{changes}", t.schema.Qualify(schema.Changes),
	)
	t.indexes.Store(new(t.schema.DefaultIndexes()))
	return t
}

// Ready returns nil if lists and counts can be trusted. It changes nothing in the database.
func (t *Tables) Ready(ctx context.Context) error {
	var facts *schema.Facts
	var indexes schema.Indexes
	err := t.db.Read(ctx, func(in conn.Session) (err error) {
		facts, err = t.schema.Inspect(ctx, in)
		if err != nil {
			return err
		}
		if err := facts.CheckRuns(); err != nil {
			return err
		}
		if err := facts.CheckSubscription(); err != nil {
			return err
		}
		indexes, err = t.schema.RunIndexes(ctx, in)
		return err
	})
	if err != nil {
		return err
	}
	t.indexes.Store(&indexes)
	t.replica.Store(facts.IsReplica())
	if facts.IsRestricted() {
		return nil
	}
	return t.db.Snapshot(ctx, func(in conn.Session) error { return t.checkRows(ctx, in, facts) })
}

// CheckHistory returns the table of admissions for FROM, with any hint, if the history's
// tables and indexes are today's.
func (t *Tables) CheckHistory(ctx context.Context) (from string, err error) {
	err = t.db.Read(ctx, func(in conn.Session) error {
		facts, err := t.schema.Inspect(ctx, in)
		if err != nil {
			return err
		}
		if err := facts.CheckHistory(); err != nil {
			return err
		}
		if err := t.schema.CheckAuditSequence(ctx, in, facts); err != nil {
			return err
		}
		from, err = t.schema.AdmissionsSource(ctx, in)
		return err
	})
	return from, err
}

// index returns the one with some keys, as in stored.Indexes.
func (t *Tables) index(keys filter.Fields) schema.Index {
	if keys == filter.ByLabel {
		return schema.Index{From: t.schema.Qualify(schema.Labels), Tenant: "run_tenant"}
	}
	return (*t.indexes.Load())[keys]
}

func damagedColumn(name string) error { return fmt.Errorf("a run's %s is damaged", name) }
