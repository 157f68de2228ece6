package reply

import (
	"net/http"
	"slices"
	"time"
)

const (
	chunk = 64 << 10

	// maxCredit is the longest that a write may block. A steady reader can need all of
	// it: Linux takes 4 MiB into a socket's buffer at once, and wakes the writer only
	// when a third of that has gone, which takes 107 s at a chunk in 5 s.
	maxCredit = 2 * time.Minute
)

// A Pacer writes a large answer, and drops a client that reads too slowly, since
// that keeps the answer in memory. Each 64 KiB earns the client some time, and it
// may save up what it does not use. Only the time spent in writes counts.
type Pacer struct {
	w        http.ResponseWriter
	control  *http.ResponseController // nil once it is known that w has no deadlines
	perChunk time.Duration
	credit   time.Duration
	latest   time.Time // the deadline of the whole answer, or zero
}

// NewPacer returns a Pacer that allows perChunk for each 64 KiB.
func NewPacer(w http.ResponseWriter, perChunk time.Duration) *Pacer {
	return &Pacer{w: w, control: http.NewResponseController(w), perChunk: perChunk}
}

// Write leaves its last deadline in force, for what the server still has to flush.
func (p *Pacer) Write(body []byte) (written int, err error) {
	for part := range slices.Chunk(body, chunk) {
		start := time.Now()
		p.Resume()
		n, err := p.w.Write(part)
		written += n
		if err != nil {
			return written, err
		}
		p.credit -= time.Since(start)
	}
	return written, nil
}

// Pause lifts the deadline, the server's WriteTimeout included, while there is nothing
// to write. Over HTTP/2 a deadline that passes resets the answer even then.
func (p *Pacer) Pause() { p.setDeadline(time.Time{}) }

// Resume sets the deadline for one more chunk.
func (p *Pacer) Resume() {
	p.credit = min(p.credit+p.perChunk, maxCredit)
	deadline := time.Now().Add(p.credit)
	if !p.latest.IsZero() && p.latest.Before(deadline) {
		deadline = p.latest
	}
	p.setDeadline(deadline)
}

func (p *Pacer) setDeadline(deadline time.Time) {
	if p.control == nil {
		return
	}
	if err := p.control.SetWriteDeadline(deadline); err != nil {
		p.control = nil
	}
}
