package clock

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/ident"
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
	if err != nil && isPlaceholder(src) {
		return t, "", fmt.Errorf("%s: %w", quote(src), ErrUnset)
	} else if err != nil {
		return t, "", err
	}
	t = Instant(wall, k.zone)
	outside := t.Before(k.first) || !t.Before(k.end)
	switch {
	case wall.IsZero() || k.form == spelled && wall.Year() < 1678:
		return t, "", fmt.Errorf("%s is Go's zero time: %w", quote(src), ErrUnset)
	case outside && (t.Before(firstDate) && k.first.After(epoch) || isPlaceholder(src)):
		return t, "", fmt.Errorf("%s: %w", quote(src), ErrUnset)
	case outside:
		return t, "", fmt.Errorf("%s lies outside the years %d to %d", quote(src), k.first.Year(), k.end.Add(-1).Year())
	case k.inGap(t):
		return t, wall.Format(skippedLayout), nil
	}
	return t, "", nil
}

// Tables say "not yet" by the start of 1970, on any zone's clock, and by the last
// time that their type holds.
var (
	firstDate = epoch.AddDate(0, 0, 1)
	lastYear  = time.Date(9998, 12, 31, 0, 0, 0, 0, time.UTC)
)

// isPlaceholder reports whether a value is one by which a table says that there is no
// time, other than a time up to the start of 1970.
func isPlaceholder(src any) bool {
	if f, ok := src.(float64); ok {
		return math.Abs(f) >= math.MaxInt64
	}
	s := strings.ToLower(asText(src))
	const maxInt64 = "9223372036854775807"
	return slices.Contains([]string{"", "0", "-1", "null", "none", "infinity", "-infinity", maxInt64}, s) ||
		strings.HasPrefix(s, "0000-00-00") || strings.HasPrefix(s, "9999-") || strings.HasPrefix(s, "253402") && len(s)%3 == 0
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
			return fromCount(v, k.unit), nil
		}
	case float64:
		switch {
		case k.form == spelled && v < 0: // too early for a count of nanoseconds
			return t, nil
		case v != math.Round(v) && math.Abs(v) < float64(leastWithFraction/k.scale()):
			return t, fmt.Errorf("%s is not a time since 1970", quote(src))
		case k.form == count: // an untyped column has kept a fraction
			return k.readNumber(asText(v), src)
		}
	}
	s := asText(src)
	switch {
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
		return fromCount(n, k.unit), nil
	}
	// Only one spelling of a time sorts rightly.
	var buf [64]byte
	t, err = time.Parse(k.layout, s)
	if err != nil && k.form == timestamp {
		return t, fmt.Errorf("%s is no date of the years 1 to 9999", quote(src))
	}
	t = t.UTC()
	if err != nil || string(t.AppendFormat(buf[:0], k.layout)) != s {
		return t, fmt.Errorf("%s is not a time in UTC in the layout %q", quote(src), k.layout)
	}
	return t, nil
}

func (k *Clock) readNumber(s string, src any) (time.Time, error) {
	t, ok := fromDecimal(s, k.scale())
	_, fraction, _ := strings.Cut(s, ".")
	if len(strings.TrimRight(fraction, "0")) > 9 { // which is more digits than a position has
		ok = false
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

// bound returns the value for the first value that is not before t, and
// whether that is t itself. t is held between first and end.
func (k *Clock) bound(t time.Time) (v any, exact bool) {
	held := t
	if t.Before(k.first) {
		held = k.first
	} else if t.After(k.end) {
		held = k.end
	}
	v, exact = k.value(wallAt(held, k.zone))
	return v, exact && held.Equal(t) && Instant(wallAt(t, k.zone), k.zone).Equal(t)
}

// At is Arg for a position. It also reports whether the column can hold that very time, and
// returns what remains of the tie key.
func (k *Clock) At(t time.Time, tieKey string) (arg any, exact bool, tie string) {
	v, exact := k.bound(t)
	if n := len(skippedLayout); k.inGap(t) && len(tieKey) > n {
		if wall, err := time.Parse(skippedLayout, tieKey[:n]); err == nil {
			v, exact = k.value(wall)
			tieKey = tieKey[n:]
		}
	}
	return k.Key.Arg(v), exact, tieKey
}

func (k *Clock) value(wall time.Time) (v any, exact bool) {
	up := wall.Truncate(k.unit)
	exact = up.Equal(wall)
	if !exact {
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

// fromCount returns the time some units after 1970.
func fromCount(n int64, unit time.Duration) time.Time {
	perSecond := int64(time.Second / unit)
	return time.Unix(n/perSecond, n%perSecond*int64(unit)).UTC()
}

func toCount(t time.Time, unit time.Duration) int64 {
	return t.Unix()*int64(time.Second/unit) + int64(t.Nanosecond())/int64(unit)
}

// fromDecimal is fromCount for a number that may have a fraction.
func fromDecimal(s string, unit time.Duration) (time.Time, bool) {
	whole, fraction, _ := strings.Cut(s, ".")
	n, err := strconv.ParseInt(whole, 10, 56)
	billionths, fractionErr := strconv.ParseUint((fraction + "000000000")[:9], 10, 32)
	rest := time.Duration(billionths) / (time.Second / unit)
	if strings.HasPrefix(whole, "-") {
		rest = -rest
	}
	return fromCount(n, unit).Add(rest), err == nil && fractionErr == nil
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
	case int64:
		return strconv.FormatInt(v, 10)
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64)
	case time.Time:
		return v.UTC().Format(time.RFC3339Nano)
	}
	return fmt.Sprint(src)
}

func quote(src any) string { return ident.Quote(asText(src)) }
