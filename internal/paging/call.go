package paging

import (
	"context"
	"fmt"
	"runtime/debug"
	"time"

	"github.com/listruns/listruns/storage"
)

const (
	// DefaultTimeout is how long a store may take unless the host says otherwise.
	DefaultTimeout = 5 * time.Second

	// DefaultMaxCalls is how many requests may use a store at once. It leaves a host
	// most of the 100 connections that PostgreSQL allows by default.
	DefaultMaxCalls = 32

	// Patience is how many timeouts a request may wait for its turn.
	Patience = 4
)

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
