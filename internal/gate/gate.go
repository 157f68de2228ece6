// Package gate shares something scarce, such as memory or connections, fairly
// between tenants.
package gate

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// ErrBusy is a wait that took too long.
var ErrBusy = errors.New("too many requests are in flight; this one waited its turn for too long")

// A Gate hands out units. A tenant that holds some gets more only while as many
// stay free as it held, so one takes at most half, and there is always room for
// the next. Of those that wait, the tenant that holds least goes first.
type Gate struct {
	patience time.Duration

	mu      sync.Mutex
	free    int
	held    map[string]int
	waiting []*waiter // in order of arrival
}

type waiter struct {
	tenant  string
	n       int
	granted chan struct{}
}

// New returns a gate of some units, at which nobody waits longer than patience.
func New(units int, patience time.Duration) *Gate {
	return &Gate{patience: patience, free: units, held: map[string]int{}}
}

// Try takes n units if that needs no waiting.
func (g *Gate) Try(tenant string, n int) bool {
	w := g.join(tenant, n)
	return w == nil || g.leave(w)
}

// Take waits for n units, which are no more than the gate has.
func (g *Gate) Take(ctx context.Context, tenant string, n int) error {
	w := g.join(tenant, n)
	if w == nil {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, g.patience, ErrBusy)
	defer cancel()
	return g.await(ctx, w)
}

// Wait is [Gate.Take] for as long as ctx lasts.
func (g *Gate) Wait(ctx context.Context, tenant string, n int) error {
	w := g.join(tenant, n)
	if w == nil {
		return nil
	}
	return g.await(ctx, w)
}

func (g *Gate) await(ctx context.Context, w *waiter) error {
	select {
	case <-w.granted:
	case <-ctx.Done():
		if !g.leave(w) {
			return context.Cause(ctx)
		}
	}
	return nil
}

// Give returns n units.
func (g *Gate) Give(tenant string, n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.free += n
	if held := g.held[tenant] - n; held > 0 {
		g.held[tenant] = held
	} else {
		delete(g.held, tenant)
	}
	g.dispatch()
}

// join returns nil if it has taken the units.
func (g *Gate) join(tenant string, n int) *waiter {
	g.mu.Lock()
	defer g.mu.Unlock()
	if len(g.waiting) == 0 && g.grant(tenant, n) {
		return nil
	}
	w := &waiter{tenant, n, make(chan struct{})}
	g.waiting = append(g.waiting, w)
	g.dispatch()
	return w
}

// leave ends a wait, and reports whether the units were granted after all.
func (g *Gate) leave(w *waiter) (granted bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	i := slices.Index(g.waiting, w)
	if i >= 0 {
		g.waiting = slices.Delete(g.waiting, i, i+1)
		g.dispatch()
	}
	return i < 0
}

func (g *Gate) grant(tenant string, n int) bool {
	held := g.held[tenant]
	if held+n > g.free {
		return false
	}
	g.free, g.held[tenant] = g.free-n, held+n
	return true
}

// dispatch lets nobody overtake the waiter whose turn it is, or a large request
// would never be served among small ones.
func (g *Gate) dispatch() {
	for len(g.waiting) > 0 {
		w := slices.MinFunc(g.waiting, func(a, b *waiter) int { return g.held[a.tenant] - g.held[b.tenant] })
		if !g.grant(w.tenant, w.n) {
			return
		}
		close(w.granted)
		g.waiting = slices.DeleteFunc(g.waiting, func(other *waiter) bool { return other == w })
	}
}
