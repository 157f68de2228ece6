package gate

import "context"

// A Lease keeps units taken after the call that took them has returned. The runs
// page puts one in its context, so that the runs which the engine hands it count
// against the engine's memory until they have been sent.
//
// A lease holds the units of one call. The next call under it gives them back
// before it waits for its own, so that no two requests wait for each other.
//
// It is for one goroutine. Its zero value is ready.
type Lease struct {
	// Download says that the runs go to a client that may be slow, and that an error
	// would waste all that has been sent. Its pages are small, and wait their turn
	// for as long as the client does.
	Download bool

	gate   *Gate
	tenant string
	held   int
}

// A leaseKey has the engine that a lease is for, since a store may pass its
// context on to another engine.
type leaseKey struct{ engine any }

// WithLease returns a context in which calls of an engine leave their units to l.
func WithLease(ctx context.Context, engine any, l *Lease) context.Context {
	return context.WithValue(ctx, leaseKey{engine}, l)
}

// LeaseOf returns the context's lease for an engine, or nil.
func LeaseOf(ctx context.Context, engine any) *Lease {
	l, _ := ctx.Value(leaseKey{engine}).(*Lease)
	return l
}

// Adopt makes l answer for n units that a tenant has taken from g, in place of any that it held.
func (l *Lease) Adopt(g *Gate, tenant string, n int) {
	l.Keep(0)
	l.gate, l.tenant, l.held = g, tenant, n
}

// Keep gives back all that l holds beyond n units.
func (l *Lease) Keep(n int) {
	if l.held > n {
		l.gate.Give(l.tenant, l.held-n)
		l.held = n
	}
}
