package ui

import (
	"context"
	"sync"
	"time"

	"github.com/listruns/listruns/cursor"
	"github.com/listruns/listruns/internal/token"
)

// A Ledger remembers which runs each confirmation has been used on, so that a double
// click, a reload or a repeated request does not act again. It is safe for concurrent use.
type Ledger struct {
	keys  *token.Ring
	claim func(ctx context.Context, key string) (first bool, err error)
}

// MemoryLedger returns a ledger for a host that is one process. A confirmation that it
// has issued is refused by every other ledger, and so after a restart.
func MemoryLedger() *Ledger {
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	if err != nil {
		panic(err)
	}
	return SharedLedger(keys, new(memoryClaims).claim)
}

// SharedLedger returns a ledger for a host of several processes, any of which can go
// on with what another has begun. They all need the same keys; the engine's will do.
//
// claim records a key of 32 ASCII characters where all the processes see it, and reports
// whether it is the first to do so. It must be atomic, like INSERT … ON CONFLICT DO NOTHING.
// A key may be deleted after a day.
//
// SharedLedger panics if either argument is missing.
func SharedLedger(keys *cursor.Keys, claim func(ctx context.Context, key string) (first bool, err error)) *Ledger {
	ring := (*token.Ring)(keys)
	if ring.Empty() || claim == nil {
		panic("runlist/ui: SharedLedger needs keys and a function that claims")
	}
	return &Ledger{keys: ring, claim: claim}
}

// memoryClaims keeps each key for at least batchLifetime.
type memoryClaims struct {
	mu           sync.Mutex
	newer, older map[string]bool
	newerSince   time.Time
}

func (m *memoryClaims) claim(_ context.Context, key string) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.newerSince) > batchLifetime {
		m.newer, m.older, m.newerSince = map[string]bool{}, m.newer, time.Now()
	}
	if m.newer[key] || m.older[key] {
		return false, nil
	}
	m.newer[key] = true
	return true, nil
}
