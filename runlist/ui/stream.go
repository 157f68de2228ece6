package ui

import (
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/internal/reply"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/tenant"
)

// Each stream holds a page of runs for as long as its client takes to read that,
// so their number is limited.
const maxStreams, maxStreamsOfTenant = 16, 4

// streams counts the streams under way.
type streams struct {
	mu      sync.Mutex
	tenants []tenant.ID // one for each
}

// admit counts a stream until done is called, or refuses it.
func (s *streams) admit(t tenant.ID) (done func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	own := 0
	for _, other := range s.tenants {
		if other == t {
			own++
		}
	}
	if len(s.tenants) == maxStreams || own == maxStreamsOfTenant {
		return nil, &runlist.RateLimit{RetryAfter: 5 * time.Second}
	}
	s.tenants = append(s.tenants, t)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		i := slices.Index(s.tenants, t)
		s.tenants = slices.Delete(s.tenants, i, i+1)
	}, nil
}

// A stream is an answer of unknown length. It sends its headers with its first
// bytes, so that a failure before those can still be explained on a page.
type stream struct {
	w                     http.ResponseWriter
	contentType, preamble string
	fileName              string // if it is to be saved
	begun                 bool
	pacer                 *reply.Pacer
}

// newStream gives the client a minute for each piece, and the store all the time that it
// takes to find one. A server's WriteTimeout is meant for one answer, not for
// millions of runs. The caller calls end.
func newStream(w http.ResponseWriter) *stream {
	s := &stream{w: w, pacer: reply.NewPacer(w, time.Minute)}
	s.pacer.Pause()
	return s
}

// end limits the time for whatever is sent last.
func (s *stream) end() { s.pacer.Resume() }

// flush sends on what has been written.
func (s *stream) flush() {
	s.pacer.Resume()
	defer s.pacer.Pause()
	_ = http.NewResponseController(s.w).Flush() // without it, the answer only comes later
}

func (s *stream) begin() {
	if s.begun {
		return
	}
	s.begun = true
	h := s.w.Header()
	h.Set("Content-Type", s.contentType)
	h.Set("Cache-Control", "no-store")
	h.Set("X-Content-Type-Options", "nosniff")
	if s.fileName != "" {
		h.Set("Content-Disposition", `attachment; filename="`+s.fileName+`"`)
	}
	_, _ = io.WriteString(s.w, s.preamble)
}

func (s *stream) Write(p []byte) (int, error) {
	defer s.pacer.Pause()
	s.begin()
	return s.pacer.Write(p)
}
