package sqlstore

import (
	"context"
	"errors"
)

// maxShared is the most callers in one transaction. It bounds how long the
// first waits for its commit, and other writers for the lock.
const maxShared = 64

// A turn lets a caller run its statements in another's transaction.
type turn struct {
	tx   *sharedTx
	done chan<- bool // the caller says whether they succeeded
}

// share is writeSQLite, except that callers who are waiting for the lock run in
// the same transaction, and so pay for one flush to disk between them. Nobody
// waits for others to come.
//
// The caller who gets the lock leads: after its own fn it gives each waiting
// caller a turn, then commits. Every fn runs on its own caller's goroutine, so
// its panic stays there and it never runs after its caller has left.
//
// Savepoints would not keep callers apart, since an interrupted write rolls
// back everything. So a failed turn ends the transaction: that caller has its
// error, and those before it run again, each in a transaction of its own. So
// they do if the commit fails, which may be the fault of just one.
func (d *database) share(ctx context.Context, fn func(session) error) error {
	var again bool
	var err error
	select {
	case d.writer <- struct{}{}:
		again, err = d.lead(ctx, fn)
	case t := <-d.turns:
		again, err = t.follow(ctx, fn)
	case <-ctx.Done():
		return ctx.Err()
	}
	if again {
		return d.writeSQLite(ctx, func(in session) error {
			tx := newSharedTx(in)
			defer tx.close()
			return tx.run(ctx, fn)
		})
	}
	return err
}

var errTurnFailed = errors.New("another caller in the transaction failed")

// lead is for the holder of d.writer, which it releases.
func (d *database) lead(ctx context.Context, fn func(session) error) (again bool, err error) {
	var tx *sharedTx
	defer func() {
		if <-d.writer; tx != nil {
			close(tx.ended)
		}
	}()
	followers := 0
	err = d.immediate(ctx, func(in session) error {
		tx = newSharedTx(in)
		defer tx.close()
		if err := tx.run(ctx, fn); err != nil {
			return err
		}
		done := make(chan bool)
		for followers < maxShared-1 && ctx.Err() == nil {
			select {
			case d.turns <- turn{tx, done}:
				if followers++; !<-done {
					return errTurnFailed
				}
			default:
				return nil
			}
		}
		return nil
	})
	if err == nil {
		tx.committed = true
	}
	return err != nil && followers > 0, err
}

func (t turn) follow(ctx context.Context, fn func(session) error) (again bool, err error) {
	func() {
		ok := false
		defer func() { t.done <- ok }()
		err = t.tx.run(ctx, fn)
		ok = err == nil
	}()
	if err != nil {
		return false, err
	}
	select {
	case <-t.tx.ended:
		return !t.tx.committed, nil
	case <-ctx.Done():
		return false, ctx.Err()
	}
}
