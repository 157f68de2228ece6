package terminal

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// Progress is a line that says how far a long job has come. It is only ever
// shown on a terminal.
type Progress struct {
	out   io.Writer
	start time.Time
	last  time.Time
	shown bool
}

// NewProgress returns the progress of a job that starts now.
func NewProgress(out io.Writer) *Progress {
	if !IsTerminal(out) {
		out = io.Discard
	}
	return &Progress{out: out, start: time.Now()}
}

// IsTerminal reports whether w is a terminal.
func IsTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Show replaces the line, unless the job is young or the line is fresh.
func (p *Progress) Show(format string, args ...any) {
	if time.Since(p.start) > time.Second/2 && (!p.shown || time.Since(p.last) > time.Second/10) {
		fmt.Fprint(p.out, "\r"+Line(fmt.Sprintf(format, args...))+"\x1b[K")
		p.last, p.shown = time.Now(), true
	}
}

// Clear removes the line.
func (p *Progress) Clear() {
	if p.shown {
		fmt.Fprint(p.out, "\r\x1b[K")
		p.shown = false
	}
}
