package conn

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"reflect"
	"time"
)

// lib/pq obeys a context only by asking the server to cancel, so a server that
// has gone silent holds a call for good. This file gives it a deadline.

// cancelTime is how long lib/pq may take to cancel in its own way, which also
// stops the query on the server.
const cancelTime = 200 * time.Millisecond

// withConn lends fn a connection. If the driver may be lib/pq, it sees to it that
// fn's calls end soon after ctx does.
func withConn(ctx context.Context, pool *sql.DB, maybePQ bool, fn func(*sql.Conn) error) error {
	connect := pool.Conn
	if maybePQ {
		connect = func(ctx context.Context) (*sql.Conn, error) { return connectOrLeave(ctx, pool) }
	}
	c, err := connect(ctx)
	if err != nil {
		return err
	}
	defer c.Close()
	if socket := pqConn(c); socket != nil {
		ended := make(chan struct{})
		stop := context.AfterFunc(ctx, func() {
			select {
			case <-ended:
			case <-time.After(cancelTime):
				_ = socket.Close() // fn's call reports it
			}
		})
		defer func() {
			if !stop() {
				discard(c) // so that it is nobody else's when it is closed
			}
			close(ended)
		}()
	}
	return fn(c)
}

// transactionContext returns the context with which to begin a transaction on a
// connection that withConn has lent. When that ends, database/sql closes the connection
// from another goroutine, and a call of discard at the same moment would panic.
func transactionContext(ctx context.Context, c *sql.Conn) context.Context {
	if pqConn(c) != nil {
		return context.WithoutCancel(ctx) // withConn ends it in time
	}
	return ctx
}

// connectOrLeave does not wait beyond ctx for a handshake. Nothing can interrupt
// that, so it goes on until the server answers or the network gives up.
func connectOrLeave(ctx context.Context, pool *sql.DB) (*sql.Conn, error) {
	var c *sql.Conn
	connected := make(chan error)
	go func() {
		var err error
		c, err = pool.Conn(ctx)
		select {
		case connected <- err:
		case <-ctx.Done():
			if err == nil {
				c.Close()
			}
		}
	}()
	select {
	case err := <-connected:
		return c, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// pqConn returns c's connection if it is lib/pq's, which can be closed during a
// call: that package's own listener does so. Other drivers' cannot.
func pqConn(c *sql.Conn) (found driver.Conn) {
	_ = c.Raw(func(raw any) error {
		if traced, ok := raw.(interface{ Raw() driver.Conn }); ok { // otelsql's
			raw = traced.Raw()
		}
		if t := reflect.TypeOf(raw); t.Kind() == reflect.Pointer && t.Elem().PkgPath() == "github.com/lib/pq" {
			found = raw.(driver.Conn)
		}
		return nil
	})
	return found
}

// discard closes c, and keeps it out of the pool.
func discard(c *sql.Conn) { _ = c.Raw(func(any) error { return driver.ErrBadConn }) }
