package sqlstore

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// A Value is one column of the row being listed, for Table.Columns. If it cannot
// be read as asked, it fails: see [Value.Fail].
type Value struct {
	src   any // as the driver gave it
	arena *arena
	err   error
	of    *extra // whose function gets it
}

// A valueScanner keeps Scan out of Value's methods.
type valueScanner Value

func (v *valueScanner) Scan(src any) error {
	v.src = src
	return nil
}

// Bytes returns the value without copying it, as for a JSON column. The bytes
// may be put in the run, but are not valid beyond this row.
func (v *Value) Bytes() []byte {
	if b, ok := v.src.([]byte); ok {
		return b
	}
	return v.arena.bytes(v.Text())
}

// Text returns the value as text.
func (v *Value) Text() string {
	switch src := v.src.(type) {
	case string:
		return src
	case []byte:
		return v.arena.text(src)
	case int64:
		var buf [20]byte
		return v.arena.text(strconv.AppendInt(buf[:0], src, 10))
	case time.Time:
		return src.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(v.src)
}

// is reports whether Text would return s.
func (v *Value) is(s string) bool {
	switch src := v.src.(type) {
	case []byte:
		return string(src) == s
	case string:
		return src == s
	}
	return v.src != nil && s != "" && v.Text() == s
}

// Int returns the value as an integer. Anything else fails, and gives 0.
func (v *Value) Int() int64 {
	n, ok := v.integer()
	if !ok {
		v.Fail(errors.New("it is not a 64-bit integer"))
	}
	return n
}

func (v *Value) integer() (int64, bool) {
	if n, ok := v.src.(int64); ok {
		return n, true
	}
	if n, err := strconv.ParseInt(v.Text(), 10, 64); err == nil {
		return n, true
	}
	return 0, false
}

// Time returns a timestamp, text as RFC 3339 or a driver spells it, seconds with a
// fraction, or an integer in Table.TimeUnit, of which 0 gives the zero time. One
// without a zone is in Table.Zone. Anything else fails, and gives the start of 1970.
func (v *Value) Time() time.Time {
	t, ok := v.of.times.Parse(v.src, v.of.absolute)
	if !ok {
		v.Fail(errors.New("it is not a time"))
		return time.Unix(0, 0).UTC()
	}
	return t
}

// Fail reports that the value is unusable, as when the host cannot decode it.
// The run is still listed, but each member that the function changes is left out
// and marked, and a subject gives way to the legacy one. A nil err does nothing.
func (v *Value) Fail(err error) {
	if v.err == nil {
		v.err = err
	}
}

// An arena copies the small values of many rows in few allocations.
type arena struct {
	texts strings.Builder // never overwritten, since a string may be kept
	row   []byte          // reused for each row
}

func (a *arena) text(b []byte) string {
	const chunk = 2048
	if len(b) > a.texts.Cap()-a.texts.Len() {
		a.texts.Reset()
		a.texts.Grow(max(chunk, len(b)))
	}
	a.texts.Write(b)
	return a.texts.String()[a.texts.Len()-len(b):]
}

func (a *arena) bytes(s string) []byte {
	a.row = append(a.row, s...)
	return a.row[len(a.row)-len(s) : len(a.row) : len(a.row)]
}
