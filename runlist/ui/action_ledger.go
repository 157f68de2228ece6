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
// Make one with [MemoryLedger] or [SharedLedger].
type Ledger struct {
	keys *token.Ring

	// claim records a key of a batch that the viewer was asked about at some time.
	claim func(ctx context.Context, key string, asked time.Time) (first bool, err error)
}

// MemoryLedger returns a ledger for a host that is one process. A confirmation that it
// has issued is refused by every other ledger, and so after a restart. It remembers at
// least the latest 100,000 runs, and refuses a confirmation that is older than those.
func MemoryLedger() *Ledger { return memoryLedger(100_000) }

func memoryLedger(size int) *Ledger {
	keys, err := cursor.ParseKeys(cursor.GenerateKey())
	if err != nil {
		panic(err)
	}
	claims := &memoryClaims{size: size, newer: map[string]bool{}}
	return &Ledger{keys: (*token.Ring)(keys), claim: claims.claim}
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
	return &Ledger{keys: ring, claim: func(ctx context.Context, key string, _ time.Time) (bool, error) {
		return claim(ctx, key)
	}}
}

// memoryClaims keeps two generations of keys. When the newer is full, it forgets the older.
type memoryClaims struct {
	size int // of a generation

	mu           sync.Mutex
	newer, older map[string]bool
	olderUntil   time.Time // no key of older was claimed later
	forgotUntil  time.Time // nor any forgotten key
}

func (m *memoryClaims) claim(_ context.Context, key string, asked time.Time) (bool, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !asked.After(m.forgotUntil) {
		return false, errExpiredBatch
	}
	if m.newer[key] || m.older[key] {
		return false, nil
	}
	m.newer[key] = true
	if len(m.newer) == m.size {
		m.forgotUntil, m.olderUntil = m.olderUntil, time.Now()
		m.older, m.newer = m.newer, map[string]bool{}
	}
	return true, nil
}
