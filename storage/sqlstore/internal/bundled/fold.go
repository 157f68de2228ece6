package bundled

import (
	"context"
	"database/sql"
	"errors"
	"hash/crc32"
	"math"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/rollup"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/schema"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// A folded is the result of a fold.
type folded struct {
	more    bool  // it has left changes
	marking bool  // it has left runs to mark with other labels; see [rollup.Legend]
	built   bool  // the tenant had no tree
	upTo    int64 // the greatest changeOrder that it took, or 0
}

// foldApart folds in a transaction of its own, unless another is folding that tenant.
func (t *Tables) foldApart(ctx context.Context, due dueFold) (result folded, err error) {
	err = t.db.Write(ctx, func(in conn.Session) error {
		counts := t.tree(in, due.tenant)
		locked, err := counts.tryLock(ctx)
		if err != nil || !locked {
			return err
		}
		if err := t.useIndexes(ctx, in); err != nil {
			return err
		}
		result, err = counts.foldAndSweep(ctx, due)
		return err
	})
	return result, err
}

// foldIn folds in a host's transaction on PostgreSQL, unless another is folding that tenant. It
// waits for nobody. A failure is undone, and is an error only if the transaction cannot go on.
func (t *Tables) foldIn(ctx context.Context, tx *sql.Tx, due dueFold) error {
	counts := t.tree(tx, due.tenant)
	locked, err := counts.tryLock(ctx)
	if err != nil || !locked {
		return err
	}
	key := bookmarkKey{tx, due.tenant}
	due.from = t.folds.bookmark(key)
	err = Atomically(ctx, tx, func() error {
		var seqScan, bitmapScan, jit string
		if err := tx.QueryRowContext(ctx, getPlanner).Scan(&seqScan, &bitmapScan, &jit); err != nil {
			return err
		}
		if err := t.useIndexes(ctx, tx); err != nil {
			return err
		}
		result, err := counts.fold(ctx, due)
		if err != nil {
			return err
		}
		t.folds.setBookmark(key, max(due.from, result.upTo))
		_, err = tx.ExecContext(ctx, setPlanner, seqScan, bitmapScan, jit)
		return err
	})
	if errors.Is(err, errNotUndone) {
		return err
	}
	return nil
}

// catchUp is for a reader that has met a backlog or a changing legend, which no write may come to
// clear. It folds for up to half the time that is left, and gives up if it may not write or
// would have to wait.
func (t *Tables) catchUp(ctx context.Context, owner tenant.ID, deadline time.Time) {
	t.folds.setBehind(owner, true)
	patience := time.Second
	if !deadline.IsZero() {
		patience = min(patience, time.Until(deadline)/2)
	}
	if timeout, ok := ctx.Deadline(); ok { // a fold that is cut off must leave time to count
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Until(timeout)/2)
		defer cancel()
	}
	due := newDueFold(owner, 4*foldBatch)
	due.maxRebuild = 500_000
	for start := time.Now(); !t.replica.Load() && time.Since(start) < patience; {
		result, err := t.foldIfFree(ctx, due)
		if err != nil || !result.more && !result.marking {
			return
		}
	}
}

func (t *Tables) foldIfFree(ctx context.Context, due dueFold) (result folded, err error) {
	if t.flavor.server {
		return t.foldApart(ctx, due)
	}
	err = t.db.WriteIfFree(ctx, func(in conn.Session) error {
		result, err = t.tree(in, due.tenant).foldAndSweep(ctx, due)
		return err
	})
	return result, err
}

// An advisory lock of PostgreSQL keeps other writers of a tenant's counts out until the end of
// the transaction. lockSlot returns the first half of its key. Tenants share 256 locks, so that
// no transaction can fill the server's table of them.
func lockSlot(owner tenant.ID) int64 {
	const base = 0x6c697300 // "lis" in ASCII
	return base + int64(crc32.ChecksumIEEE([]byte(owner))%256)
}

// lockSpace returns the second half, which tells one schema's tables from another's.
func (t *Tables) lockSpace() sqltext.Cond {
	return t.sql("%s::regclass::oid::int", t.schema.Qualify(schema.Counts))
}

// tryLock reports whether the transaction may now write the tenant's counts.
//
// Above READ COMMITTED it may not: its snapshot may lack the last fold, and reading the
// changes would set it in conflict with every other writer.
func (r *tree) tryLock(ctx context.Context) (locked bool, err error) {
	t := r.tables
	b := t.statement(`SELECT CASE
		WHEN current_setting('transaction_isolation') = 'read committed' AND current_setting('transaction_read_only') = 'off'
			AND has_table_privilege(%s, 'UPDATE')
		THEN pg_try_advisory_xact_lock(%s::int, %s) ELSE false END`,
		t.schema.Qualify(schema.Counts), lockSlot(r.tenant), t.lockSpace())
	_, err = t.one(ctx, r.in, b, &locked)
	return locked, err
}

// lock is tryLock for a transaction of our own that can wait.
func (r *tree) lock(ctx context.Context) error {
	if !r.tables.flavor.server {
		return nil
	}
	t := r.tables
	_, err := t.exec(ctx, r.in, t.statement("SELECT pg_advisory_xact_lock(%s::int, %s)", lockSlot(r.tenant), t.lockSpace()))
	return err
}

// fold moves a batch of the tenant's oldest pending changes into its tree.
func (r *tree) fold(ctx context.Context, due dueFold) (result folded, err error) {
	defer func() { r.tables.folds.setBehind(r.tenant, (result.more || result.marking) && err == nil) }()

	size, err := r.rootSize(ctx)
	if err != nil {
		return result, err
	}
	if size == 0 {
		return r.build(ctx, due)
	}
	worth, err := r.isWorthFolding(ctx, due, size)
	if err != nil || !worth {
		return result, err
	}
	changes, result, err := r.take(ctx, due)
	if err != nil {
		return result, err
	}
	result.marking, err = rollup.Fold(ctx, r, changes, due.limit)
	if errors.Is(err, rollup.ErrDamaged) {
		return r.build(ctx, due)
	}
	return result, err
}

// rootSize returns 0 if there is no root.
func (r *tree) rootSize(ctx context.Context) (size int, err error) {
	b := r.tables.statement("SELECT length(workflows) FROM {counts} WHERE tenant = %s AND node = %s", r.tenant, int64(rollup.Root))
	_, err = r.tables.one(ctx, r.in, b, &size)
	return size, err
}

// isWorthFolding reports whether enough changes are pending. A fold rewrites the root, so with
// thousands of workflows it waits for more of them, but not for so many that counting is slow.
func (r *tree) isWorthFolding(ctx context.Context, due dueFold, rootSize int) (bool, error) {
	const bytesPerChange = 64
	least := min(rootSize/bytesPerChange, backlog-foldEvery)
	if least <= foldEvery || r.tables.folds.isBehind(r.tenant) {
		return true, nil
	}
	t := r.tables
	b := t.statement("SELECT 1 FROM {changes} WHERE tenant = %s AND "+t.flavor.changeOrder+" >= %s LIMIT 1 OFFSET %s", r.tenant, due.from, int64(least))
	return t.one(ctx, r.in, b, new(int))
}

// build gives a tenant its tree if it has enough runs for one. If it has more than this
// fold may pay for, its tree is left missing, for a reader or Repair to build.
func (r *tree) build(ctx context.Context, due dueFold) (folded, error) {
	result := folded{built: true}
	last, err := r.Ahead(ctx, rollup.Always.First, due.maxRebuild)
	if err != nil {
		return result, err
	}
	if last != rollup.Always.Last {
		return result, r.Save(ctx, []rollup.Span{rollup.Always}, nil)
	}
	return result, r.rebuild(ctx)
}

// rebuild makes the tree anew, and leaves no change pending.
func (r *tree) rebuild(ctx context.Context) error {
	_, err := r.tables.exec(ctx, r.in, r.tables.statement("DELETE FROM {changes} WHERE tenant = %s", r.tenant))
	if err != nil {
		return err
	}
	var runs int64
	_, err = r.tables.one(ctx, r.in, r.tables.statement("SELECT count(*) FROM {runs} WHERE tenant = %s", r.tenant), &runs)
	if err != nil {
		return err
	}
	legend, err := rollup.NewLegend(ctx, r, runs)
	if err != nil {
		return err
	}
	return rollup.Rebuild(ctx, r, legend)
}

// take deletes a batch of pending changes, and returns them.
func (r *tree) take(ctx context.Context, due dueFold) (changes []rollup.Change, result folded, err error) {
	t, order := r.tables, r.tables.flavor.changeOrder
	pending := t.sql("{changes} WHERE tenant = %s AND "+order+" >= %s", r.tenant, due.from)
	b := t.statement("DELETE FROM %s AND "+order+" <= coalesce((SELECT "+order+" FROM %s ORDER BY "+order+" LIMIT 1 OFFSET %s), %s)"+
		" RETURNING "+countedColumns+", delta, "+order,
		pending, pending, int64(due.limit), int64(math.MaxInt64))
	var c rollup.Change
	var at int64
	err = t.each(ctx, r.in, b, append(changeDest(&c, &c.N), &at), func() {
		changes = append(changes, c)
		result.upTo = max(result.upTo, at)
	})
	result.more = len(changes) > due.limit
	return changes, result, err
}

// foldAndSweep is fold for a transaction that is short, and so can hold many tenants' locks.
func (r *tree) foldAndSweep(ctx context.Context, due dueFold) (folded, error) {
	result, err := r.fold(ctx, due)
	if err != nil || !result.built {
		return result, err
	}
	return result, r.sweep(ctx)
}

// hasNoRoot is the condition that the tenant of a row called pending has no tree.
const hasNoRoot = "(SELECT node FROM {counts} WHERE tenant = pending.tenant AND node = 0) IS NULL"

// sweep deletes the changes of the next tenants that have no tree, and so no use for them.
// A quiet tenant would otherwise keep a change for each of its runs.
func (r *tree) sweep(ctx context.Context) error {
	t := r.tables
	var owner tenant.ID
	var quiet [][]any // each tenant, and its lock
	b := t.statement(`SELECT DISTINCT tenant FROM (SELECT tenant FROM {changes} WHERE tenant > %s ORDER BY tenant LIMIT 1024) AS pending
		WHERE `+hasNoRoot, r.tenant)
	err := t.each(ctx, r.in, b, []any{&owner}, func() { quiet = append(quiet, []any{owner, lockSlot(owner)}) })
	if err != nil || quiet == nil {
		return err
	}
	among := "tenant IN (SELECT %s FROM %s)"
	if t.flavor.server {
		among = "tenant = ANY (ARRAY(SELECT %s FROM %s))"
		var locked [][]any
		b := t.statement("SELECT %s FROM %s WHERE pg_try_advisory_xact_lock(%s, %s)", t.field(0, "text"), t.tuples(quiet), t.field(1, "int"), t.lockSpace())
		err := t.each(ctx, r.in, b, []any{&owner}, func() { locked = append(locked, []any{owner}) })
		if err != nil {
			return err
		}
		quiet = locked
	}
	// Only this statement begins after the locks were taken, so it looks for the root again.
	b = t.statement("DELETE FROM {changes} AS pending WHERE "+among+" AND "+hasNoRoot, t.field(0, "text"), t.tuples(quiet))
	_, err = t.exec(ctx, r.in, b)
	return err
}
