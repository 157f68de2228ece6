package paging

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/listruns/listruns/internal/gate"
	"github.com/listruns/listruns/storage"
)

const (
	// DefaultTimeout is how long a store may take unless the host says otherwise.
	DefaultTimeout = 5 * time.Second

	// Patience is how many timeouts a request may wait for its turn.
	Patience = 4
)

// CallInTurn is [Call] once the gate lets the tenant through.
func CallInTurn(ctx context.Context, calls *gate.Gate, tenant string, timeout time.Duration, call func(context.Context) error) error {
	if err := calls.Take(ctx, tenant, 1); err != nil {
		return err
	}
	defer calls.Give(tenant, 1)
	return Call(ctx, timeout, call)
}

// Call runs a store's code under a deadline, and turns its panic into a
// [*storage.Breach].
//
// A call that outlives its context has failed even if it returns nil: a store
// that overlooks rows.Err would otherwise end a walk early without a word.
func Call(ctx context.Context, timeout time.Duration, call func(context.Context) error) (err error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	defer func() {
		if v := recover(); v != nil {
			err = &storage.Breach{Rule: storage.RuleNoPanic, Err: fmt.Errorf("panic: %v\n%s", v, debug.Stack())}
		}
	}()
	if err := call(ctx); err != nil {
		return err
	}
	return ctx.Err()
}

// Overdue reports whether a time budget has ended. A zero deadline never does.
func Overdue(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }
