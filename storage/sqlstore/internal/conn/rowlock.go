package conn

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// LimitLockWait is an expression that makes the rest of a transaction on PostgreSQL give up
// soon when it waits for a lock. That is well before the server looks for a deadlock, so a
// host's transaction is never the one that it ends.
const LimitLockWait = "set_config('lock_timeout', '50ms', true)"

// WhileRowIsLocked repeats a write on PostgreSQL until no row that it needs is locked. If
// write is told to be impatient, it must begin with [LimitLockWait].
//
// A write that waited in the database would hold a connection, and enough of them would leave
// none for the writers of other rows. So they wait here. But then they lose their turn, and a
// row that is always in demand would starve them. So one at a time may queue in the database,
// if it has only one row to lock.
func (d *DB) WhileRowIsLocked(ctx context.Context, oneRow bool, write func(impatient bool) error) error {
	const longestPause = time.Second
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, longestPause) {
		err := write(true)
		if !hasState(err, "55P03") { // lock_not_available
			return err
		}
		if oneRow && d.pool.Stats().MaxOpenConnections != 1 && d.queueing.TryLock() {
			defer d.queueing.Unlock()
			return write(false)
		}
		select {
		case <-ctx.Done():
			return errors.Join(err, ctx.Err())
		case <-time.After(pause/2 + rand.N(pause/2)):
		}
	}
}

// hasState reports whether an error has a SQLSTATE.
func hasState(err error, state string) bool {
	var coded interface{ SQLState() string }
	return errors.As(err, &coded) && coded.SQLState() == state
}
