package table

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/condition"
)

// A call is the work on one query: its condition, and the way to the database.
type call struct {
	db     *conn.DB
	layout *layout
	cond   *condition.Condition

	in  fetch.Querier // from Table.Within, or nil for the pool
	tag string        // in the text of its statements, if they may have to be found and stopped
}

// begin compiles a query. It returns nil if no row can match.
func (s *Store) begin(ctx context.Context, q *storage.Query) (c *call, err error) {
	l, req := s.layout.Load(), condition.Request{Query: q}
	if _, ok := condition.StoredTenant(l.mapping, q.Tenant); !ok {
		return nil, nil // before the host's code is asked about it
	}
	if s.config.VisibleArgs != nil {
		if req.VisibleArgs, err = s.config.VisibleArgs(ctx, q.Tenant); err != nil {
			return nil, fmt.Errorf("Table.VisibleArgs: %w", err)
		}
	}
	var unanswered error
	if canEncode := l.mapping.Dialect.Extras().CanEncode; canEncode != nil {
		// This asks the pool, since the answer may be an error that would end a transaction.
		req.CanEncode = func(text string) bool {
			ok, err := canEncode(text, func(query string) error {
				return s.db.Query(ctx, nil, query, []any{text}, func(*sql.Rows) (bool, error) { return true, nil })
			})
			unanswered = cmp.Or(unanswered, err)
			return ok
		}
	}
	cond, err := condition.Compile(l.mapping, req)
	if err := cmp.Or(unanswered, err); err != nil || cond == nil {
		return nil, err
	}
	c = &call{db: s.db, layout: l, cond: cond}
	if l.mapping.Dialect.Extras().Kill != "" {
		c.tag = "listruns " + strconv.FormatUint(rand.Uint64(), 36)
	}
	return c, nil
}

func (c *call) builder() *keyset.Builder { return &keyset.Builder{Dialect: c.layout.mapping.Dialect} }

// query runs a statement and calls scan for each row, until that returns false or an error.
// Unless the statement is known to be quick, it can be interrupted at any point.
func (c *call) query(ctx context.Context, b *keyset.Builder, quick bool, scan func(*sql.Rows) (bool, error)) error {
	text, args := b.Statement()
	extras := b.Dialect.Extras()
	if !quick {
		text = extras.Eager[0] + text + extras.Eager[1]
	}
	if extras.WithTimeout != nil {
		text = extras.WithTimeout(ctx, text)
	}
	if c.tag != "" {
		text = "/* " + c.tag + " */ " + text
	}
	return c.db.Query(ctx, c.in, text, args, scan)
}

// scanOne runs a statement, and reports whether it has a row.
func (c *call) scanOne(ctx context.Context, b *keyset.Builder, dest ...any) (found bool, err error) {
	err = c.query(ctx, b, true, func(rows *sql.Rows) (bool, error) {
		found = true
		return false, rows.Scan(dest...)
	})
	return found, err
}

// errSlow says that some statements were stopped so as to leave time for another way.
var errSlow = errors.New("the time that was set aside has passed")

// leastTime is the least that is worth setting aside. With less, stopping a statement
// costs more than it can save.
const leastTime = 10 * time.Millisecond

// afterShare returns the time at which a part of what is left until deadline has passed, or zero if that is.
func afterShare(deadline time.Time, part float64) time.Time {
	if deadline.IsZero() {
		return deadline
	}
	return time.Now().Add(time.Duration(part * float64(time.Until(deadline))))
}

// withTimeLimit calls read, whose statements then go where Table.Within says. Unless limit is
// zero, they are stopped at that time, and the error is errSlow.
func (c *call) withTimeLimit(ctx context.Context, limit time.Time, read func(context.Context) error) error {
	limited := ctx
	if !limit.IsZero() {
		if time.Until(limit) < leastTime {
			return errSlow
		}
		var cancel context.CancelFunc
		limited, cancel = context.WithDeadline(ctx, limit)
		defer cancel()
	}
	err := c.onHostsQuerier(ctx, func() error { return read(limited) })
	switch {
	case err == nil:
	case errors.Is(ctx.Err(), context.Canceled) && c.tag != "":
		c.kill(ctx)
	case limited.Err() != nil && ctx.Err() == nil:
		return errSlow
	}
	return err
}

// onHostsQuerier does not let Table.Within make a failed or missing read look like the
// end of the list.
func (c *call) onHostsQuerier(ctx context.Context, read func() error) error {
	within := c.layout.config.Within
	if within == nil {
		return read()
	}
	var called bool
	var readErr error
	err := within(ctx, c.cond.Tenant, func(in fetch.Querier) error {
		if called {
			readErr = errors.Join(readErr, errors.New("Table.Within called read twice"))
			return readErr
		}
		called, c.in = true, in
		readErr = read()
		return readErr
	})
	c.in = nil
	if !called && err == nil {
		return errors.New("Table.Within returned without calling read")
	}
	return cmp.Or(readErr, err) // what the host has made of a failure may not say its kind
}

// kill stops the statement of a call that was cancelled, where the driver has only
// closed its connection. If that fails, the statement still ends at its deadline.
func (c *call) kill(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	extras := c.layout.mapping.Dialect.Extras()
	_ = c.onHostsQuerier(ctx, func() error {
		var id string
		err := c.db.Query(ctx, c.in, extras.Running, []any{c.tag}, func(rows *sql.Rows) (bool, error) { return false, rows.Scan(&id) })
		if err != nil || id == "" {
			return err
		}
		return c.db.Query(ctx, c.in, extras.Kill+id, nil, func(*sql.Rows) (bool, error) { return false, nil })
	})
}
