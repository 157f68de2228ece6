package source

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"time"
)

// stopTimeout is how long a server has to stop a query that was abandoned.
const stopTimeout = 3 * time.Second

// newMark returns a comment to begin a query with, by which [DB.killMySQL] finds it.
func newMark() string { return "/* listruns " + rand.Text() + " */ " }

// killMySQL stops the query that begins with mark, if it is still running. The driver
// only hangs up, which the server does not notice while it scans.
//
// It looks the query up on the connection that kills it. A connection id that was
// asked for earlier could, behind a load balancer, be a stranger's on another server.
func (db *DB) killMySQL(ctx context.Context, mark string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopTimeout)
	defer cancel()
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	var id uint64
	err = conn.QueryRowContext(ctx, "SELECT id FROM information_schema.processlist WHERE info LIKE ?", mark+"%").Scan(&id)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = conn.ExecContext(ctx, fmt.Sprint("KILL QUERY ", id))
	return err
}
