package conn

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// maxShared is the most callers in one transaction. It bounds how long the
// first waits for its commit, and other writers for the lock.
const maxShared = 64

// sharing is the state of the transactions on SQLite that several callers share.
type sharing struct {
	turns chan turn // from the holder of the writer's token to those who wait for it

	// The rest belongs to the holder of the token.
	owed     time.Duration // how long the lock should stay free; see giveWay
	released time.Time     // when it became free
}

// A turn lets a caller run its statements in another's transaction.
type turn struct {
	tx   *sharedTx
	done chan<- bool // the caller says whether they succeeded
}

// share is writeAlone, except that callers who are waiting for the lock run in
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
func (d *DB) share(ctx context.Context, fn func(Session) error) error {
	var again bool
	var err error
	select {
	case d.writers <- struct{}{}:
		again, err = d.lead(ctx, fn)
	case t := <-d.turns:
		again, err = t.follow(ctx, fn)
	case <-ctx.Done():
		return ctx.Err()
	}
	if again {
		return d.writeAlone(ctx, func(in *sql.Tx) error { return d.newShared(in).run(ctx, fn) })
	}
	return err
}

var errTurnFailed = errors.New("another caller in the transaction failed")

// lead is for the holder of d.writers, which it releases.
func (d *DB) lead(ctx context.Context, fn func(Session) error) (again bool, err error) {
	var tx *sharedTx
	defer func() {
		<-d.writers
		if tx != nil {
			close(tx.ended)
		}
	}()
	d.giveWay()
	followers, locked := 0, time.Time{}
	err = d.immediate(ctx, func(in *sql.Tx) error {
		tx, locked = d.newShared(in), time.Now()
		if err := tx.run(ctx, fn); err != nil {
			return err
		}
		done := make(chan bool)
		for followers < maxShared-1 && ctx.Err() == nil {
			select {
			case d.turns <- turn{tx, done}:
				followers++
				if !<-done {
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
	d.released = time.Now()
	if followers > 0 {
		d.owed += d.released.Sub(locked) / 8
	}
	return err != nil && followers > 0, err
}

// giveWay leaves the lock free for a ninth of the time while callers are queueing
// for it. Other connections can only poll for the lock, by default as seldom as
// every 100 ms, and readers who never paused would keep a revocation out for
// seconds. Under less than full load it never sleeps.
func (d *DB) giveWay() {
	const least, most = 2 * time.Millisecond, 10 * time.Millisecond
	d.owed = max(d.owed-time.Since(d.released), 0)
	if d.owed >= least {
		time.Sleep(min(d.owed, most))
		d.owed = 0
	}
}

func (t turn) follow(ctx context.Context, fn func(Session) error) (again bool, err error) {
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

// A sharedTx is a transaction that callers use in turn. It closes the results
// that they leave open.
type sharedTx struct {
	*keptTx
	closers []func()

	ended     chan struct{}
	committed bool // valid once ended is closed
}

func (d *DB) newShared(tx *sql.Tx) *sharedTx {
	return &sharedTx{keptTx: d.session(tx), ended: make(chan struct{})}
}

// run is one caller's turn.
func (tx *sharedTx) run(ctx context.Context, fn func(Session) error) error {
	defer func() {
		for _, closeResult := range tx.closers {
			closeResult()
		}
		tx.used, tx.closers = tx.used[:0], tx.closers[:0]
	}()
	if err := fn(tx); err != nil {
		return err
	}
	// The host's code may have overlooked that a statement was interrupted.
	return ctx.Err()
}

func (tx *sharedTx) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	rows, err := tx.keptTx.QueryContext(ctx, query, args...)
	if err == nil {
		tx.closers = append(tx.closers, func() { rows.Close() })
	}
	return rows, err
}

func (tx *sharedTx) QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row {
	row := tx.keptTx.QueryRowContext(ctx, query, args...)
	tx.closers = append(tx.closers, func() { _ = row.Scan() }) // nothing else closes a Row
	return row
}
