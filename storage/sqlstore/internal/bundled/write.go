package bundled

import (
	"context"
	"database/sql"
	"errors"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// A Scope says how much a write does.
type Scope uint8

// The scopes.
const (
	// OneStatement puts or deletes one run, and may be repeated. On PostgreSQL it is atomic by
	// itself, and on SQLite it can share a commit with others.
	OneStatement Scope = iota

	OneRun   // reads one run, and then writes it
	ManyRuns // may hold the locks of some while it waits for another
)

// A Writer changes runs in one transaction.
type Writer struct {
	tables *Tables
	in     conn.Session

	// impatient says that the write's one statement must itself limit its wait for a lock.
	impatient bool

	due []dueFold
}

// Write runs fn atomically, perhaps more than once, and then folds any counts that are due.
func (t *Tables) Write(ctx context.Context, scope Scope, fn func(*Writer) error) error {
	if !t.flavor.server {
		write := t.db.Write
		if scope == OneStatement {
			write = t.db.Serializable // in which waiting writers share a commit
		}
		return write(ctx, func(in conn.Session) error { return t.writeAndFold(ctx, in, fn) })
	}
	var w Writer
	err := t.db.WhileRowIsLocked(ctx, scope != ManyRuns, func(impatient bool) error {
		if scope == OneStatement {
			return t.db.WriteOne(ctx, func(in conn.Session) error {
				w = Writer{tables: t, in: in, impatient: impatient}
				return fn(&w)
			})
		}
		return t.db.Write(ctx, func(in conn.Session) error {
			w = Writer{tables: t, in: in}
			if impatient {
				if _, err := in.ExecContext(ctx, "SELECT "+conn.LimitLockWait); err != nil {
					return err
				}
			}
			return fn(&w)
		})
	})
	if err != nil {
		return err
	}
	for _, due := range w.due {
		_, _ = t.foldApart(ctx, due) // the changes stay pending, where they count all the same
	}
	return nil
}

// writeAndFold is for the one writer of SQLite. Folding in its transaction can keep nobody
// waiting longer, and saves a commit.
func (t *Tables) writeAndFold(ctx context.Context, in conn.Session, fn func(*Writer) error) error {
	w := Writer{tables: t, in: in}
	if err := fn(&w); err != nil {
		return err
	}
	for _, due := range w.due {
		if _, err := t.tree(in, due.tenant).foldAndSweep(ctx, due); err != nil {
			return err
		}
	}
	return nil
}

// WriteIn runs fn in a host's transaction, and folds there too, so that it needs no other
// connection. If fn refuses to write, the transaction is as it was.
func (t *Tables) WriteIn(ctx context.Context, tx *sql.Tx, scope Scope, fn func(*Writer) error) error {
	if !t.flavor.server {
		return Atomically(ctx, tx, func() error {
			// A transaction that reads first could not wait for the lock.
			if _, err := tx.ExecContext(ctx, "UPDATE listruns_runs SET id = id WHERE false"); err != nil {
				return err
			}
			return t.writeAndFold(ctx, tx, fn)
		})
	}
	w := Writer{tables: t, in: tx}
	var err error
	if scope == ManyRuns {
		err = Atomically(ctx, tx, func() error { return fn(&w) })
	} else {
		err = fn(&w)
	}
	if err != nil {
		return err
	}
	for _, due := range w.due {
		if err := t.foldIn(ctx, tx, due); err != nil {
			return err
		}
	}
	return nil
}

// errNotUndone marks a failure after which a host's transaction cannot go on.
var errNotUndone = errors.New("the transaction cannot go on")

// Atomically undoes what write has done in tx, if it fails.
func Atomically(ctx context.Context, tx *sql.Tx, write func() error) error {
	if _, err := tx.ExecContext(ctx, "SAVEPOINT listruns_put"); err != nil {
		return errors.Join(errNotUndone, err)
	}
	failure := write()
	ctx = context.WithoutCancel(ctx)
	if failure != nil {
		if _, err := tx.ExecContext(ctx, "ROLLBACK TO SAVEPOINT listruns_put"); err != nil {
			return errors.Join(failure, errNotUndone, err)
		}
	}
	if _, err := tx.ExecContext(ctx, "RELEASE SAVEPOINT listruns_put"); err != nil {
		return errors.Join(failure, errNotUndone, err)
	}
	return failure
}

// Delete removes a run, if it is there. A trigger sees to its labels and its count.
func (w *Writer) Delete(ctx context.Context, id tenant.RunID) error {
	if id.Validate() != nil {
		return nil // no such run can be there
	}
	t := w.tables
	b := t.statement("DELETE FROM {runs} WHERE tenant = %s AND id = %s", id.Tenant, id.Opaque)
	if w.impatient {
		b.Cond(sqltext.Text(" AND (SELECT " + conn.LimitLockWait + ") IS NOT NULL"))
	}
	deleted, err := t.exec(ctx, w.in, b)
	w.wrote(id.Tenant, deleted)
	return err
}
