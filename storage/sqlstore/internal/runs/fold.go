package runs

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/rollup"
	"github.com/listruns/listruns/tenant"
)

const (
	// foldEvery is how many runs of a tenant are written, on average, between two
	// folds. Chance decides, so that no process needs to remember anything.
	foldEvery = 256

	// narrowRoot is the size of a root node up to which that holds. With more
	// workflows a fold costs more, and comes as much more seldom.
	narrowRoot = 16 << 10

	maxFold = 16384 // about the most changes that one fold takes
	backlog = 4096  // are more pending changes than a reader leaves as they are
)

// A due is a tenant whose pending changes are to be folded.
type due struct {
	tenant tenant.ID
	urge   float64 // at least 1
}

func (w *Writer) wrote(t tenant.ID, runs int) {
	if urge := float64(runs) / (foldEvery * rand.Float64()); urge >= 1 {
		w.due = append(w.due, due{t, urge})
	}
}

// foldApart folds in transactions of its own, unless another is folding. A failure
// is nobody's: the changes stay pending, where they count all the same.
func (t *Tables) foldApart(ctx context.Context, dues []due) {
	for more := true; more && len(dues) > 0; {
		err := t.DB.Write(ctx, func(in conn.Session) (err error) {
			if more, err = t.lockCounts(ctx, in, t.Flavor.tryLock); !more {
				return err
			}
			for ; len(dues) > 0; dues = dues[1:] {
				if left, err := t.fold(ctx, in, dues[0]); left || err != nil {
					return err
				}
			}
			return nil
		})
		more = more && err == nil
	}
}

// foldBeside is foldApart for a caller who should not be kept waiting. Inside a
// host's transaction, a fold could make it conflict with another.
func (t *Tables) foldBeside(ctx context.Context, dues []due) {
	if len(dues) > 0 && t.DB.Spare() {
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		t.foldApart(ctx, dues)
	}
}

// lockCounts runs the flavor's lock or tryLock, and reports whether in may now write counts.
func (t *Tables) lockCounts(ctx context.Context, in conn.Session, statement string) (locked bool, err error) {
	if statement == "" {
		return true, nil
	}
	if err = in.QueryRowContext(ctx, statement, t.Counts).Scan(&locked); err == nil && locked {
		err = t.steady(ctx, in)
	}
	return locked && err == nil, err
}

func (t *Tables) foldAll(ctx context.Context, in conn.Session, d due) (err error) {
	for more := true; more && err == nil; {
		more, err = t.fold(ctx, in, d)
	}
	return err
}

// fold moves a tenant's oldest pending changes into its tree, and reports whether
// there are more.
func (t *Tables) fold(ctx context.Context, in conn.Session, d due) (more bool, err error) {
	counts := &tree{Tables: t, in: in, tenant: d.tenant}
	size, err := counts.rootSize(ctx)
	if err != nil || float64(size) > d.urge*narrowRoot {
		return false, err
	}
	changes, more, err := counts.take(ctx)
	if err == nil && size > 0 {
		err = rollup.Fold(ctx, counts, changes)
	}
	if err == nil && size == 0 || errors.Is(err, rollup.ErrDamaged) {
		if err = rollup.Rebuild(ctx, counts); err == nil && !more {
			err = counts.sweep(ctx)
		}
	}
	return more, err
}

// rootSize returns 0 if there is no root.
func (t *tree) rootSize(ctx context.Context) (size int, err error) {
	_, err = t.one(ctx, t.in, t.statement("SELECT length(workflows) FROM ", t.Counts, " WHERE ", t.owns(), " AND node = ", int64(rollup.Root)), &size)
	return size, err
}

// take deletes all the pending changes up to some time, and returns their sums.
func (t *tree) take(ctx context.Context) (changes []rollup.Change, more bool, err error) {
	b := t.statement("DELETE FROM ", t.Changes, " WHERE ", t.owns(), " AND created_at <= coalesce((SELECT created_at FROM ", t.Changes,
		" WHERE ", t.owns(), " ORDER BY created_at LIMIT 1 OFFSET ", int64(maxFold), "), ", rollup.Always.Last, ") RETURNING "+changeColumns+", n")
	sums, taken := map[rollup.Change]int64{}, 0
	var c rollup.Change
	var n int64
	err = t.each(ctx, t.in, b, changeDest(&c, &n), func() { sums[c], taken = sums[c]+n, taken+1 })
	for c, n := range sums {
		if c.N = n; n != 0 {
			changes = append(changes, c)
		}
	}
	return changes, taken > maxFold, err
}

// sweep deletes the changes of the next tenants that have no tree, and so no use
// for them. A quiet tenant would otherwise keep one for each of its runs.
func (t *tree) sweep(ctx context.Context) error {
	_, err := t.exec(ctx, t.in, t.statement("DELETE FROM ", t.Changes, " AS pending WHERE tenant > ", text(t.tenant),
		" AND tenant <= (SELECT max(tenant) FROM (SELECT tenant FROM ", t.Changes, " WHERE tenant > ", text(t.tenant), " ORDER BY tenant LIMIT 1024) AS next)",
		" AND (SELECT node FROM ", t.Counts, " WHERE tenant = pending.tenant AND node = ", int64(rollup.Root), ") IS NULL"))
	return err
}
