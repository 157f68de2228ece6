package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"time"
)

// maxShared is the most callers in one transaction. It bounds how long the
// first waits for its commit, and other writers for the lock.
const maxShared = 64

// A sharer runs transactions on SQLite that several callers may share.
type sharer struct {
	*database
	turns chan turn // from the holder of the writer's token to those who wait for it

	// The rest belongs to the holder of the token.
	seen       map[string]bool // the texts of statements that are worth keeping
	unprepared []string        // those of them that are still to be prepared
	owed       time.Duration   // how long the lock should stay free; see giveWay
	released   time.Time       // when it became free
}

func newSharer(d *database) *sharer {
	return &sharer{database: d, turns: make(chan turn), seen: map[string]bool{}}
}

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
func (s *sharer) share(ctx context.Context, fn func(session) error) error {
	var again bool
	var err error
	select {
	case s.writer <- struct{}{}:
		again, err = s.lead(ctx, fn)
	case t := <-s.turns:
		again, err = t.follow(ctx, fn)
	case <-ctx.Done():
		return ctx.Err()
	}
	if again {
		return s.writeSQLite(ctx, func(in *sql.Tx) error { return s.newTx(in).run(ctx, fn) })
	}
	return err
}

var errTurnFailed = errors.New("another caller in the transaction failed")

// lead is for the holder of s.writer, which it releases.
func (s *sharer) lead(ctx context.Context, fn func(session) error) (again bool, err error) {
	var tx *sharedTx
	defer func() {
		if <-s.writer; tx != nil {
			close(tx.ended)
		}
	}()
	s.prepareSeen(ctx)
	s.giveWay()
	followers, locked := 0, time.Time{}
	err = s.immediate(ctx, func(in *sql.Tx) error {
		tx, locked = s.newTx(in), time.Now()
		if err := tx.run(ctx, fn); err != nil {
			return err
		}
		done := make(chan bool)
		for followers < maxShared-1 && ctx.Err() == nil {
			select {
			case s.turns <- turn{tx, done}:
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
	if s.released = time.Now(); followers > 0 {
		s.owed += s.released.Sub(locked) / 8
	}
	return err != nil && followers > 0, err
}

// giveWay leaves the lock free for a ninth of the time while callers are queueing
// for it. Other connections can only poll for the lock, by default as seldom as
// every 100 ms, and readers who never paused would keep a revocation out for
// seconds. Under less than full load it never sleeps.
func (s *sharer) giveWay() {
	const least, most = 2 * time.Millisecond, 10 * time.Millisecond
	if s.owed = max(s.owed-time.Since(s.released), 0); s.owed >= least {
		time.Sleep(min(s.owed, most))
		s.owed = 0
	}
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
