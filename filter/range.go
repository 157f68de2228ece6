package filter

import (
	"errors"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/rfc3339"
)

// A Range is the times in [Since, Until). A zero time leaves that side open.
type Range struct {
	Since, Until time.Time
}

// Contains reports whether t lies in r.
func (r Range) Contains(t time.Time) bool {
	return (r.Since.IsZero() || !t.Before(r.Since)) && (r.Until.IsZero() || t.Before(r.Until))
}

// Validate returns an error if r ends before it begins.
func (r Range) Validate() error {
	if !r.Since.IsZero() && !r.Until.IsZero() && r.Since.After(r.Until) {
		return errors.New("since is after until")
	}
	return nil
}

// isOpen reports whether r holds all times.
func (r Range) isOpen() bool { return r.Since.IsZero() && r.Until.IsZero() }

// Created selects the runs that were created in a range.
type Created Range

// Fields implements [Term].
func (Created) Fields() Fields { return ByCreated }

// Match implements [Term].
func (c Created) Match(run *Facts) bool { return Range(c).Contains(run.CreatedAt) }

// Validate implements [Term].
func (c Created) Validate() error { return Range(c).Validate() }

func (c Created) normalize() Term {
	if Range(c).isOpen() {
		return nil
	}
	return Created{c.Since.UTC(), c.Until.UTC()}
}

// Finished selects the runs that have a finish time, completedAt, in a range.
// With both sides open it selects all runs.
type Finished Range

// Fields implements [Term].
func (Finished) Fields() Fields { return ByFinished }

// Match implements [Term].
func (f Finished) Match(run *Facts) bool {
	if run.CompletedAt.IsZero() {
		return Range(f).isOpen()
	}
	return Range(f).Contains(run.CompletedAt)
}

// Validate implements [Term].
func (f Finished) Validate() error {
	if Range(f).Validate() != nil {
		return errors.New("finishedSince is after finishedUntil")
	}
	return nil
}

func (f Finished) normalize() Term {
	if Range(f).isOpen() {
		return nil
	}
	return Finished{f.Since.UTC(), f.Until.UTC()}
}

// ParseTime reads a bound of a [Range]: an RFC 3339 time, or a date, which
// means midnight UTC. A space in place of the offset's sign is the + of a URL
// that was not escaped. It never returns the zero time without an error.
func ParseTime(s string) (time.Time, error) {
	if i := strings.LastIndexByte(s, ' '); i >= len(time.DateTime) {
		s = s[:i] + "+" + s[i+1:]
	}
	t, finer, err := rfc3339.ParseOrDate(s)
	if err != nil {
		return time.Time{}, err
	}
	// No run is created between two nanoseconds or at the zero time, so the
	// next nanosecond bounds the same runs.
	if finer || t.IsZero() {
		t = t.Add(time.Nanosecond)
	}
	return t, nil
}
