package conn

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/binary"
	"os"
	"strconv"
	"sync/atomic"
	"time"
)

// SQLite starts its write-ahead log anew only at a moment when nobody reads from it. Readers
// that overlap leave no such moment, and the log grows without end. So readers look at the log
// between their statements, and when it is long they all pause until it has started anew.
// Writers need do nothing, in whatever process or transaction they are.

// A writeAheadLog is that of a SQLite file. The zero value is none.
type writeAheadLog struct {
	path string

	// usual is a little more than the number of frames at which SQLite tries to start anew.
	usual int64

	// tolerated is the length below which no reader pauses. It rises above usual when a pause
	// has not helped, as while a backup is being made.
	tolerated atomic.Int64
}

// A Reading says how long a reader is about to use the log.
type Reading int64

// The kinds of reading. One statement is soon over, so it pauses only for a log twice as long.
const (
	ManyStatements Reading = 1
	OneStatement   Reading = 2
)

func (d *DB) inspectLog(ctx context.Context) error {
	var file string
	var frames int64
	if err := d.ask(ctx, &file, "SELECT file FROM pragma_database_list WHERE name = 'main'"); err != nil {
		return err
	}
	if err := d.ask(ctx, &frames, "PRAGMA wal_autocheckpoint"); err != nil {
		return err
	}
	if file != "" && frames > 0 { // or else the host sees to its checkpoints
		log := &d.sqlite.log
		log.path, log.usual = file+"-wal", max(frames, 1000)*11/10
		log.tolerated.Store(log.usual)
	}
	return nil
}

// exceeds reports whether the log has more than some frames. The file keeps its size when the log
// starts anew, but each frame repeats the salt that the header had when it was written; see
// "The Write-Ahead Log" in SQLite's file format. SQLite takes no locks on this file, so closing
// it releases none.
func (l *writeAheadLog) exceeds(frames int64) bool {
	const headerSize, frameHeaderSize = 32, 24
	if l.path == "" {
		return false
	}
	file, err := os.Open(l.path)
	if err != nil {
		return false
	}
	defer file.Close()
	var header [headerSize]byte
	var frame [frameHeaderSize]byte
	if _, err := file.ReadAt(header[:], 0); err != nil {
		return false
	}
	pageSize := int64(binary.BigEndian.Uint32(header[8:]))
	if _, err := file.ReadAt(frame[:], headerSize+frames*(frameHeaderSize+pageSize)); err != nil {
		return false
	}
	return bytes.Equal(header[16:24], frame[8:16])
}

// LogIsLong reports whether a reader should end its snapshot, and call [DB.YieldToLog].
func (d *DB) LogIsLong() bool { return d.sqlite.log.exceeds(d.sqlite.log.tolerated.Load()) }

// YieldToLog pauses while SQLite's log is long, for less than a second. The caller must
// hold no connection.
func (d *DB) YieldToLog(ctx context.Context, reading Reading) {
	log := &d.sqlite.log
	tolerated := log.tolerated.Load()
	if tolerated > log.usual && !log.exceeds(log.usual) {
		tolerated = log.usual
		log.tolerated.Store(tolerated)
	}
	if !log.exceeds(tolerated * int64(reading)) {
		return
	}
	const patience, interval, lockWait = 750 * time.Millisecond, time.Millisecond, 100 * time.Millisecond
	var refused error
	for start := time.Now(); time.Since(start) < patience; {
		// Writers that follow each other without a gap leave no moment either, so this queues for
		// the write lock. It holds that until the other readers have paused, or for lockWait.
		// A connection that cannot write would only be in the way of the writers' own checkpoints.
		if refused == nil {
			refused = d.truncateLog(ctx, lockWait)
		}
		if !log.exceeds(log.usual) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(interval):
		}
	}
	for log.exceeds(tolerated) {
		tolerated += tolerated / 2
	}
	log.tolerated.Store(tolerated)
}

// TruncateLog copies SQLite's log to the database as far as it can, and empties it if nobody is
// using it. It waits for nobody. A failure is of no consequence, so it reports none.
func (d *DB) TruncateLog(ctx context.Context) { _ = d.truncateLog(ctx, 0) }

// truncateLog waits so long for a lock. It is no error if that is in vain.
func (d *DB) truncateLog(ctx context.Context, wait time.Duration) error {
	if d.sqlite.log.path == "" {
		return nil
	}
	return withConn(ctx, d.pool, false, func(c *sql.Conn) error {
		return withLockWait(ctx, c, wait, func() error {
			_, err := c.ExecContext(context.WithoutCancel(ctx), "PRAGMA main.wal_checkpoint(TRUNCATE)")
			return err
		})
	})
}

// withLockWait calls fn while c waits only so long for a lock.
func withLockWait(ctx context.Context, c *sql.Conn, wait time.Duration, fn func() error) error {
	ctx = context.WithoutCancel(ctx) // no pragma here waits
	set := func(milliseconds int64) error {
		_, err := c.ExecContext(ctx, "PRAGMA busy_timeout = "+strconv.FormatInt(milliseconds, 10))
		return err
	}
	var before int64
	if err := c.QueryRowContext(ctx, "PRAGMA busy_timeout").Scan(&before); err != nil {
		return err
	}
	if before == wait.Milliseconds() {
		return fn()
	}
	if err := set(wait.Milliseconds()); err != nil {
		return err
	}
	defer func() {
		if set(before) != nil {
			discard(c)
		}
	}()
	return fn()
}

// WriteIfFree is [DB.Write] on SQLite for a reader, which must not wait for the lock. If
// another holds that, it fails at once.
func (d *DB) WriteIfFree(ctx context.Context, fn func(Session) error) error {
	return withConn(ctx, d.pool, false, func(c *sql.Conn) error {
		steady := context.WithoutCancel(ctx)
		err := withLockWait(ctx, c, 0, func() error {
			_, err := c.ExecContext(steady, "BEGIN IMMEDIATE")
			return err
		})
		if err != nil {
			return err
		}
		defer rollBack(ctx, c)
		if err := fn(c); err != nil {
			return err
		}
		_, err = c.ExecContext(steady, "COMMIT")
		return err
	})
}
