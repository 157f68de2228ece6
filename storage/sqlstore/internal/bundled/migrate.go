package bundled

import (
	"cmp"
	"context"
	"errors"

	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/schema"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/tenant"
)

// A ProgressFunc is sqlstore.Config.Progress.
type ProgressFunc = func(step string, done, total int)

// A migrating is one call of [Tables.Migrate].
type migrating struct {
	tables   *Tables
	in       conn.Session
	schema   *schema.Migration
	progress ProgressFunc
}

// Migrate brings the tables to today's schema in one transaction, and mends whatever
// [Tables.Ready] would refuse. progress may be nil.
//
// The frozen migrations only reshape the tables. What is derived from the runs is then
// built by today's code, on today's schema.
func (t *Tables) Migrate(ctx context.Context, progress ProgressFunc) error {
	if progress == nil {
		progress = func(string, int, int) {}
	}
	if t.schema.IsSQLite() {
		err := t.db.Setup(ctx, func(in conn.Session) error { return t.schema.SetUp(ctx, in) })
		if err != nil {
			return err
		}
	}
	// Under READ COMMITTED, whoever waited for the lock sees the winner's work. A count takes
	// the tables in another order than a write, so locking them can meet a deadlock.
	err := t.db.WriteDespiteConflicts(ctx, func(in conn.Session) error {
		migration, err := t.schema.Begin(ctx, in, t.db.Version)
		if err != nil {
			return err
		}
		m := migrating{tables: t, in: in, schema: migration, progress: progress}
		return m.run(ctx)
	})
	t.db.TruncateLog(ctx) // an upgrade leaves it as large as the tables, even if it failed
	return err
}

func (m *migrating) run(ctx context.Context) error {
	if err := m.findFault(ctx); !isMendable(err) {
		return err
	}
	m.progress("changing tables", 0, 1)
	if err := m.schema.Upgrade(ctx); err != nil {
		return err
	}
	rebuild, err := m.mustRebuild(ctx)
	if err != nil {
		return err
	}
	if err := m.tables.useIndexes(ctx, m.in); err != nil {
		return err
	}
	if rebuild {
		if err := m.schema.UpdateRuns(ctx, func() error { return m.deriveRuns(ctx) }); err != nil {
			return err
		}
	}
	err = m.schema.CreateIndexes(ctx, func(done, total int) { m.progress("building indexes", done, total) })
	if err != nil {
		return err
	}
	if err := m.useCreatedIndexes(ctx); err != nil {
		return err
	}
	if err := m.countRuns(ctx); err != nil {
		return err
	}
	if err := m.tables.seal(ctx, m.in); err != nil {
		return err
	}
	return m.schema.Finish(ctx)
}

// errUnsealed is a fault that only a migration minds.
var errUnsealed = schema.NeedsMigration("the seal is broken")

// findFault returns an error that [isMendable] if anything is amiss. It locks no table of PostgreSQL.
func (m *migrating) findFault(ctx context.Context) error {
	t, facts := m.tables, m.schema.Before
	if err := cmp.Or(facts.CheckRuns(), facts.CheckHistory()); err != nil {
		return err
	}
	if _, err := t.schema.AdmissionsSource(ctx, m.in); err != nil {
		return err
	}
	if err := m.useCreatedIndexes(ctx); err != nil {
		return err
	}
	if err := t.schema.CheckAuditSequence(ctx, m.in, facts); err != nil {
		return err
	}
	if facts.IsReplica() || facts.IsRestricted() {
		return nil // the rows are the publisher's to mend, or cannot be seen
	}
	if !t.flavor.server {
		if err := t.breakSealAfterRestore(ctx, m.in); err != nil {
			return err
		}
	}
	found, err := t.readSeals(ctx, m.in, facts)
	if err != nil {
		return err
	}
	if !found.intact {
		return errUnsealed
	}
	// This is no snapshot, so a write that comes in between can make the check fail in vain.
	for range 5 {
		err = t.checkLastRun(ctx, m.in)
		if !isMendable(err) {
			break
		}
	}
	return err
}

func isMendable(err error) bool {
	_, lacksIndex := errors.AsType[*catalog.Missing](err)
	return lacksIndex || errors.Is(err, schema.ErrNeedsMigration)
}

func (m *migrating) useCreatedIndexes(ctx context.Context) error {
	indexes, err := m.tables.schema.RunIndexes(ctx, m.in)
	if err == nil {
		m.tables.indexes.Store(&indexes)
	}
	return err
}

// mustRebuild reports whether the labels and the counts must be made anew.
func (m *migrating) mustRebuild(ctx context.Context) (bool, error) {
	if !m.schema.Before.InStep() || m.schema.Before.Predates(4) {
		return true, nil
	}
	m.progress("checking labels and counts", 0, 1)
	err := m.tables.verify(ctx, m.in)
	if isMendable(err) {
		return true, nil
	}
	return false, err
}

// deriveRuns gives all the runs their columns and labels anew.
func (m *migrating) deriveRuns(ctx context.Context) error {
	t := m.tables
	if err := m.schema.EmptySideTables(ctx); err != nil {
		return err
	}
	var done, total int
	if _, err := t.one(ctx, m.in, t.statement("SELECT count(*) FROM {runs}"), &total); err != nil {
		return err
	}
	var stale uint32
	if m.schema.Before.Predates(4) { // until then, a run that Update reopened kept its finish time
		stale = 1 << record.CompletedAt
	}
	return t.eachBatch(ctx, m.in, func(keys [][]any) error {
		d, err := t.derive(ctx, m.in, keys, stale)
		if err != nil {
			return err
		}
		if _, err := t.save(ctx, m.in, d); err != nil {
			return err
		}
		done += len(keys)
		m.progress("indexing runs", done, total)
		return nil
	})
}

// countRuns builds the tree of each tenant that has enough runs for one, and has none.
func (m *migrating) countRuns(ctx context.Context) error {
	t := m.tables
	var owner tenant.ID
	var uncounted []tenant.ID
	b := t.statement(`SELECT tenant FROM (SELECT tenant FROM {runs} GROUP BY tenant HAVING count(*) > %s) AS pending
		WHERE `+hasNoRoot+` ORDER BY tenant`, int64(rollup.Few))
	if err := t.each(ctx, m.in, b, []any{&owner}, func() { uncounted = append(uncounted, owner) }); err != nil {
		return err
	}
	for i, owner := range uncounted {
		if err := t.tree(m.in, owner).rebuild(ctx); err != nil {
			return err
		}
		m.progress("counting the runs of tenants", i+1, len(uncounted))
	}
	return nil
}
