package tenant

import (
	"crypto/rand"
	"sync"
	"time"

	"github.com/oklog/ulid/v2"
)

// NewRun mints the id and the creation time of a new run of t. The opaque part
// is a ULID.
//
// Within a process, both increase with every call, even inside one millisecond
// or when the clock steps back. Runs therefore list in the order in which they
// were minted, at whatever precision a store keeps the time.
func (t ID) NewRun() (RunID, time.Time) {
	id, created := process.next(time.Now())
	return RunID{t, id.String()}, created
}

var process minter

type minter struct {
	mu      sync.Mutex
	entropy ulid.MonotonicReader
	last    time.Time
}

func (m *minter) next(now time.Time) (ulid.ULID, time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.entropy == nil {
		m.entropy = ulid.Monotonic(rand.Reader, 0)
		m.last = time.Unix(0, 0).UTC() // a ULID holds no earlier time
	}
	// UTC drops the monotonic reading, which would hide a step of the wall clock.
	if now = now.UTC(); !now.After(m.last) {
		now = m.last.Add(time.Nanosecond)
	}
	for {
		id, err := ulid.New(ulid.Timestamp(now), m.entropy)
		if err == nil {
			m.last = now
			return id, now
		}
		// The random part has overflowed; the next millisecond draws a new one.
		now = now.Add(time.Millisecond)
	}
}
