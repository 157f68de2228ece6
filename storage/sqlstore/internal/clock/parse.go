package clock

import (
	"cmp"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/rfc3339"
)

// Parse reads a time that no list is ordered by, in any spelling that a Clock takes.
// A value that means "not yet" gives the zero time. absolute says that a [time.Time] from
// the driver is an instant, and not what a wall clock showed.
func (spec Spec) Parse(src any, absolute bool) (t time.Time, ok bool) {
	if isPlaceholder(src) {
		return time.Time{}, true
	}
	s := asText(src)
	switch v, isTime := src.(time.Time); {
	case isTime && absolute:
		t, ok = v, true
	case isTime:
		wall := time.Date(v.Year(), v.Month(), v.Day(), v.Hour(), v.Minute(), v.Second(), v.Nanosecond(), time.UTC)
		t, ok = Instant(wall, spec.Zone), true
	case isText(src) && (len(s) >= len(time.DateTime) && s[4] == '-' || spec.Layout != ""):
		t, ok = spec.parseText(s)
	default:
		return spec.parseNumber(s)
	}
	if ok && (t.Before(firstDate) || !t.Before(lastYear)) {
		return time.Time{}, true
	}
	return t, ok
}

func (spec Spec) parseNumber(s string) (time.Time, bool) {
	unit := cmp.Or(spec.Unit, time.Second)
	t, ok := fromDecimal(s, unit)
	n, err := strconv.ParseInt(s, 10, 64)
	if err == nil {
		t, ok = fromCount(n, unit), true
	}
	switch {
	case ok && !t.After(epoch):
		return time.Time{}, true
	case err == nil && spec.Unit != 0:
		return t, true
	}
	// Less may be a Julian day, and more be in another unit.
	return t, ok && 1e7 < t.Unix() && t.Unix() < 1e10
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
