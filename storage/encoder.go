package storage

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/rfc3339"
)

// An encoder writes the members of JSON objects and keeps the first error.
// It writes nothing for an empty string, object, number or time.
type encoder struct {
	record.Builder
	depth int // objects open inside the snapshot
	err   error
}

func (e *encoder) fail(name string, err error) {
	if e.err != nil {
		return
	}
	e.err = err
	if e.depth > 0 { // InvalidMemberError names the members of the snapshot itself
		e.err = fmt.Errorf("%s: %w", name, err)
	}
}

func (e *encoder) failf(name, format string, args ...any) {
	e.fail(name, fmt.Errorf(format, args...))
}

var errMissing = errors.New("is missing")

func isLonger(s string, maxChars int) bool {
	return len(s) > maxChars && utf8.RuneCountInString(s) > maxChars
}

func errLonger(maxChars int) error { return fmt.Errorf("is longer than %d characters", maxChars) }

func errNotOneOf(s string, values []string) error {
	return fmt.Errorf("%s is not one of %s", ident.Quote(s), strings.Join(values, ", "))
}

func (e *encoder) require(name, s string) {
	if s == "" {
		e.fail(name, errMissing)
	}
}

func (e *encoder) key(name string) { e.Buf = appendKey(e.Buf, name) }

func appendKey(b []byte, name string) []byte {
	if b[len(b)-1] != '{' {
		b = append(b, ',')
	}
	return append(append(append(b, '"'), name...), '"', ':')
}

func (e *encoder) open(name string) {
	e.key(name)
	e.Buf = append(e.Buf, '{')
	e.depth++
}

func (e *encoder) close() {
	e.Buf = append(e.Buf, '}')
	e.depth--
}

// repaired returns s with U+FFFD for each run of bytes that are not UTF-8.
func repaired(s string) string {
	if utf8.ValidString(s) { // much quicker than ToValidUTF8 on long text
		return s
	}
	return strings.ToValidUTF8(s, "\uFFFD")
}

// quote writes text. Refusing a message that was cut inside a character would
// leave its run unfinished for good, so broken text is repaired.
func (e *encoder) quote(s string, maxChars int) error {
	if len(s) > MaxRunSize {
		return errTooLarge
	}
	s = repaired(s)
	if isLonger(s, maxChars) {
		return errLonger(maxChars)
	}
	e.Buf = jsonscan.AppendString(e.Buf, s)
	return nil
}

func (e *encoder) text(name, s string, maxChars int) {
	if s == "" {
		return
	}
	e.key(name)
	if err := e.quote(s, maxChars); err != nil {
		e.fail(name, err)
	}
}

// word writes a member that is known to need no escape.
func (e *encoder) word(name, s string) {
	e.Buf = append(append(append(appendKey(e.Buf, name), '"'), s...), '"')
}

func (e *encoder) enum(name, s string, values ...string) {
	if slices.Contains(values, s) {
		e.word(name, s)
	} else if s != "" {
		e.fail(name, errNotOneOf(s, values))
	}
}

func (e *encoder) id(name, s string, class ident.Class, rule string) {
	if ident.Valid(s, class) {
		e.word(name, s)
	} else if s != "" {
		e.failf(name, "%s is not %s", ident.Quote(s), rule)
	}
}

var errYear = errors.New("lies outside the years 0000 to 9999")

func (e *encoder) time(name string, t time.Time) {
	if t.IsZero() {
		return
	}
	if !rfc3339.Writable(t) {
		e.fail(name, errYear)
		return
	}
	e.key(name)
	e.Buf = append(rfc3339.Append(append(e.Buf, '"'), t), '"')
}

// count writes an integer that must not be negative.
func (e *encoder) count(name string, n *int64) {
	if n == nil {
		return
	}
	if *n < 0 {
		e.failf(name, "is negative")
	}
	e.key(name)
	e.Buf = strconv.AppendInt(e.Buf, *n, 10)
}

// amount writes, as it is spelled, a number that must not be negative.
func (e *encoder) amount(name, number string) {
	if number == "" {
		return
	}
	value := e.raw(name, []byte(number))
	if len(value) == 0 || value[0] < '0' || value[0] > '9' {
		e.failf(name, "is not a number of zero or more")
	}
}

// object writes a free-form object and returns it as written, or nil.
func (e *encoder) object(name string, raw []byte) []byte {
	if len(raw) == 0 {
		return nil
	}
	from := len(e.Buf)
	switch value := e.raw(name, raw); {
	case value == nil:
	case value[0] == '{':
		return value
	case value[0] == 'n':
		e.Buf = e.Buf[:from]
	default:
		e.failf(name, "is not a JSON object")
	}
	return nil
}

// raw writes any JSON value and returns it as written, or nil if it is invalid.
func (e *encoder) raw(name string, raw []byte) []byte {
	if len(raw) > MaxRunSize {
		e.fail(name, errTooLarge)
		return nil
	}
	e.key(name)
	from := len(e.Buf)
	var err error
	e.Buf, err = jsonscan.Compact(e.Buf, raw, MaxRunDepth-1-e.depth)
	if err != nil {
		e.fail(name, err)
		return nil
	}
	return e.Buf[from:]
}
