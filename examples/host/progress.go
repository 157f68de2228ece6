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
	p.count += n
	if !p.quiet && time.Since(p.last) > 250*time.Millisecond {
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

// A stepProgress shows the steps of a migration on standard error, once that has taken a while.
// It writes whole lines, which suit a deployment's log as they do a terminal.
type stepProgress struct {
	began, last time.Time
	step        string // the last that was shown
}

// report is a sqlstore.Config.Progress.
func (p *stepProgress) report(step string, done, total int) {
	const quietStart, interval = 500 * time.Millisecond, 2 * time.Second
	if p.began.IsZero() {
		p.began = time.Now()
	}
	if time.Since(p.began) < quietStart || step == p.step && time.Since(p.last) < interval {
		return
	}
	p.step, p.last = step, time.Now()
	if total > 1 {
		step += fmt.Sprintf(": %d of %d", done, total)
	}
	fmt.Fprintln(os.Stderr, step)
}

func (p *stepProgress) done() {
	if p.step != "" {
		fmt.Fprintln(os.Stderr, "ended after", time.Since(p.began).Round(100*time.Millisecond))
	}
}

// plural returns a number with its noun.
func plural(n int, one, many string) string {
	if n == 1 {
		return "1 " + one
	}
	return fmt.Sprint(n, " ", many)
}
