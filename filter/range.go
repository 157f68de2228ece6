package filter

import (
	"errors"
	"time"

	"github.com/listruns/listruns/internal/rfc3339"
)

// A Range selects the runs created in [Since, Until). A zero time leaves that
// side open.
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

// ParseTime reads a bound of a [Range]: an RFC 3339 time, or a date, which
// means midnight UTC. It never returns the zero time without an error.
func ParseTime(s string) (time.Time, error) {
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
