package main

import (
	"fmt"
	"os"
	"time"

	"golang.org/x/term"
)

// A progress counts work on one line of standard error, if that is a terminal
// and the work takes a while.
type progress struct {
	verb         string
	count, total int // total is zero if unknown
	last         time.Time
	quiet, shown bool
}

func newProgress(verb string) *progress {
	return &progress{verb: verb, last: time.Now(), quiet: !isTerminal(os.Stderr)}
}

func isTerminal(f *os.File) bool { return term.IsTerminal(int(f.Fd())) }

func (p *progress) add(n int) {
	if p.count += n; !p.quiet && time.Since(p.last) > 250*time.Millisecond {
		p.last, p.shown = time.Now(), true
		p.show()
	}
}

func (p *progress) show() {
	fmt.Fprintf(os.Stderr, "\r%s %d", p.verb, p.count)
	if p.total > 0 {
		fmt.Fprintf(os.Stderr, " of %d", p.total)
	}
}

func (p *progress) done() {
	if p.shown {
		p.show()
		fmt.Fprintln(os.Stderr)
	}
}
