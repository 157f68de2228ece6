package clock

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/rfc3339"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// ErrUnset is wrapped by the error for a value that stands for no time at all.
var ErrUnset = errors.New("the time was never set")

// Read returns the time in a value that Selected gave, as the driver has it.
//
// The rows of an hour that the zone skips all get one instant. skipped then
// orders them, and comes before the row's tie key.
func (k *Clock) Read(src any) (t time.Time, skipped string, err error) {
	wall, err := k.wall(src)
	if err != nil {
		return t, "", err
	}
	switch t = Instant(wall, k.zone); {
	case wall.IsZero() || k.form == spelled && wall.Year() < 1678:
		return t, "", fmt.Errorf("%s is Go's zero time: %w", quote(src), ErrUnset)
	case t.Before(k.First) && !t.After(epoch) && k.First.After(epoch):
		return t, "", fmt.Errorf("%s: %w", quote(src), ErrUnset)
	case t.Before(k.First) || !t.Before(k.End):
		return t, "", fmt.Errorf("%s lies outside the years %d to %d", quote(src), k.First.Year(), k.End.Add(-1).Year())
	case k.inGap(t):
		return t, wall.Format(skippedLayout), nil
	}
	return t, "", nil
}

const skippedLayout = "20060102150405.000000000"

// wall returns what the column says, as if that were in UTC.
func (k *Clock) wall(src any) (t time.Time, err error) {
	switch v := src.(type) {
	case nil:
		return t, fmt.Errorf("it is NULL: %w", ErrUnset)
	case time.Time:
		if k.form == timestamp { // or else a driver has read a text so
			return v.UTC(), nil
		}
	case int64:
		if k.form == count || k.form == spelled {
			return FromCount(v, k.unit), nil
		}
	case float64:
		if k.form == spelled && v < 0 { // too early for a count of nanoseconds
			return t, nil
		} else if k.form == count { // an untyped column has kept a fraction
			return k.readNumber(asText(v), src)
		}
	}
	s := asText(src)
	switch {
	case s == "" || s == "0" && k.form != seconds || strings.HasPrefix(s, "0000-00-00"):
		return t, fmt.Errorf("%s: %w", quote(src), ErrUnset)
	case isText(src) && k.form != spelled && k.form != text && k.Key.Dialect.Traits().Untyped: // it sorts after all numbers
		return t, fmt.Errorf("%s is text, and not a number", quote(src))
	case k.form == seconds:
		return k.readNumber(s, src)
	case k.form == spelled:
		return t, fmt.Errorf("%s is not a time like 2026-01-02 15:04:05%s", quote(src), map[bool]string{true: "+01:00"}[k.zone == nil])
	case k.form == count:
		n, err := strconv.ParseInt(s, 10, 64)
		if err != nil {
			return t, fmt.Errorf("%s is not an integer", quote(src))
		}
		return FromCount(n, k.unit), nil
	}
	// Only one spelling of a time sorts rightly.
	var buf [64]byte
	if t, err = time.Parse(k.layout, s); err != nil && k.form == timestamp {
		return t, fmt.Errorf("%s is no date of the years 1 to 9999", quote(src)) // such as infinity
	} else if t = t.UTC(); err != nil || string(t.AppendFormat(buf[:0], k.layout)) != s {
		return t, fmt.Errorf("%s is not a time in UTC in the layout %q", quote(src), k.layout)
	}
	return t, nil
}

func (k *Clock) readNumber(s string, src any) (time.Time, error) {
	t, ok := fromDecimal(s, k.scale())
	if v, isFloat := src.(float64); ok && isFloat && k.float(t) != v {
		ok = false // it has more digits than a position
	}
	if !ok {
		return t, fmt.Errorf("%s is not a time since 1970", quote(src))
	}
	return t, nil
}

// scale returns the time that a stored 1 stands for.
func (k *Clock) scale() time.Duration {
	if k.form == count {
		return k.unit
	}
	return time.Second
}

// Bound returns the argument for the first value that is not before t, and
// whether that is t itself. t is held between First and End.
func (k *Clock) Bound(t time.Time) (v any, exact bool) {
	held := t
	if t.Before(k.First) {
		held = k.First
	} else if t.After(k.End) {
		held = k.End
	}
	v, exact = k.value(wallAt(held, k.zone))
	return v, exact && held.Equal(t) && Instant(wallAt(t, k.zone), k.zone).Equal(t)
}

// At is Bound for a position. It also returns what remains of the tie key.
func (k *Clock) At(t time.Time, tieKey string) (v any, exact bool, tie string) {
	if n := len(skippedLayout); k.inGap(t) && len(tieKey) > n {
		if wall, err := time.Parse(skippedLayout, tieKey[:n]); err == nil {
			v, exact = k.value(wall)
			return v, exact, tieKey[n:]
		}
	}
	v, exact = k.Bound(t)
	return v, exact, tieKey
}

func (k *Clock) value(wall time.Time) (v any, exact bool) {
	up := wall.Truncate(k.unit)
	if exact = up.Equal(wall); !exact {
		up = up.Add(k.unit)
	}
	switch {
	case k.Key.Kind == dialect.Float, k.form == count && !exact && k.Key.Dialect.Traits().Untyped:
		f := k.float(wall)
		back, _ := fromDecimal(asText(f), k.scale())
		if back.Before(wall) {
			f = math.Nextafter(f, math.Inf(1))
		}
		return f, back.Equal(wall)
	case k.form == seconds:
		return toDecimal(up, time.Second), exact
	case k.form == count || k.form == spelled:
		return toCount(up, k.unit), exact
	case k.form == timestamp && k.Key.Zoned:
		return up.Format(k.layout + "+00"), exact
	}
	return up.Format(k.layout), exact
}

func (k *Clock) float(t time.Time) float64 {
	f, _ := strconv.ParseFloat(toDecimal(t, k.scale()), 64) // it is a number
	return f
}

// FromCount returns the time some units after 1970.
func FromCount(n int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC()
}

func toCount(t time.Time, unit time.Duration) int64 {
	return t.Unix()*int64(time.Second/unit) + int64(t.Nanosecond())/int64(unit)
}

// fromDecimal is FromCount for a number that may have a fraction.
func fromDecimal(s string, unit time.Duration) (time.Time, bool) {
	whole, fraction, _ := strings.Cut(s, ".")
	n, err := strconv.ParseInt(whole, 10, 56)
	billionths, fractionErr := strconv.ParseUint((fraction + "000000000")[:9], 10, 32)
	rest := time.Duration(billionths) / (time.Second / unit)
	if strings.HasPrefix(whole, "-") {
		rest = -rest
	}
	return FromCount(n, unit).Add(rest), err == nil && fractionErr == nil
}

func toDecimal(t time.Time, unit time.Duration) string {
	n, billionths := toCount(t, unit), time.Duration(t.Nanosecond())%unit*(time.Second/unit)
	if n < 0 && billionths > 0 {
		return fmt.Sprintf("-%d.%09d", -n-1, time.Second-billionths)
	}
	return fmt.Sprintf("%d.%09d", n, billionths)
}

func isText(src any) bool {
	switch src.(type) {
	case int64, float64:
		return false
	}
	return true
}

func asText(src any) string {
	switch v := src.(type) {
	case string:
		return v
	case []byte:
		return string(v)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(src)
}

func quote(src any) string { return ident.Quote(asText(src)) }

// Parse reads a time that no list is ordered by, in any spelling that a Clock
// takes. A count of 0 gives the zero time. absolute says that a [time.Time] from
// the driver is an instant, and not what a wall clock showed.
func (spec Spec) Parse(src any, absolute bool) (time.Time, bool) {
	n, isCount := src.(int64)
	switch v := src.(type) {
	case time.Time:
		if absolute {
			return v, true
		}
		return Instant(time.Date(v.Year(), v.Month(), v.Day(), v.Hour(), v.Minute(), v.Second(), v.Nanosecond(), time.UTC), spec.Zone), true
	case int64:
	default:
		s := asText(src)
		if len(s) >= len(time.DateTime) && s[4] == '-' || spec.Layout != "" {
			return spec.parseText(s)
		}
		var err error
		n, err = strconv.ParseInt(s, 10, 64)
		_, isFloat := src.(float64)
		if isCount = err == nil && !isFloat; !isCount {
			if t, ok := fromDecimal(s, cmp.Or(spec.Unit, time.Second)); !t.Equal(epoch) || !ok {
				return t, ok && t.Unix() > 1e7 // less may be a Julian day, or no time at all
			}
			return time.Time{}, true
		}
	}
	switch {
	case n == 0:
		return time.Time{}, isCount
	case spec.Unit == 0: // seconds that happen to have no fraction, and can be no other unit
		return FromCount(n, time.Second), 1e7 < n && n < 1e10
	}
	return FromCount(n, spec.Unit), isCount
}

func (spec Spec) parseText(s string) (time.Time, bool) {
	const n = len(time.DateTime)
	if len(s) < n || s[4] != '-' {
		t, err := time.Parse(spec.Layout, s)
		return Instant(t, spec.Zone), err == nil
	}
	// Go's own spelling has a space before the offset, and names after it.
	zone := strings.TrimLeft(s[n:], ".0123456789")
	clock := s[:len(s)-len(zone)]
	zone, _, _ = strings.Cut(strings.TrimPrefix(zone, " "), " ")
	switch zone {
	case "":
		t, _, err := rfc3339.Parse(clock + "Z")
		return Instant(t, spec.Zone), err == nil
	case "UTC":
		zone = "Z"
	}
	if len(clock)+len(zone) < len(s) {
		s = clock + zone
	}
	t, _, err := rfc3339.Parse(s)
	return t, err == nil
}
