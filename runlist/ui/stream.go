package ui

import (
	"io"
	"net/http"
	"time"
)

// A stream is an answer of unknown length. It sends its headers with its first
// bytes, so that a failure before those can still be explained on a page.
type stream struct {
	w                     http.ResponseWriter
	contentType, preamble string
	fileName              string // if it is to be saved
	begun                 bool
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

// Write gives the client a minute for each piece. A server's WriteTimeout is
// meant for one answer, not for millions of runs.
func (s *stream) Write(p []byte) (int, error) {
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(time.Minute))
	s.begin()
	return s.w.Write(p)
}
