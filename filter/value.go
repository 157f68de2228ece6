package filter

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/calendar"
	"github.com/listruns/listruns/internal/rfc3339"
)

// The errors in this file say what was expected.
var (
	errMoment   = errors.New("a date such as 2026-01-02, a time such as 2026-01-02T15:04:05Z, or a time ago such as -90m")
	errDuration = errors.New("a duration such as 90s, 1h30m or 2d")
)

const day = 24 * time.Hour

// A time in a test lies between these, so that it can be written in any zone and is not the zero time.
var (
	earliest = time.Time{}.Add(time.Nanosecond)
	latest   = time.Date(9999, 12, 31, 23, 59, 59, 999_999_999, time.UTC)
)

func isDate(s string) bool { return len(s) == len(time.DateOnly) && s[0] != '-' }

// parseMoment returns the times [first, next) that s stands for: a day, or one nanosecond.
func parseMoment(s string, now func() time.Time, zone *time.Location) (first, next time.Time, err error) {
	if text, isAgo := strings.CutPrefix(s, "-"); isAgo {
		ago, err := parseDuration(text)
		if err != nil {
			return first, next, errMoment
		}
		first = now().Add(-ago)
		return first, first.Add(time.Nanosecond), nil
	}
	first, _, err = rfc3339.ParseOrDate(s)
	switch {
	case err != nil:
		return first, next, errMoment
	case isDate(s):
		return calendar.Instant(first, zone), calendar.Instant(first.Add(day), zone), nil
	}
	return first, first.Add(time.Nanosecond), nil
}

// normalMoment returns the one spelling of a valid time.
func normalMoment(s string) string {
	if text, isAgo := strings.CutPrefix(s, "-"); isAgo {
		ago, _ := parseDuration(text)
		return "-" + formatDuration(ago)
	}
	if isDate(s) {
		return s
	}
	at, _, _ := rfc3339.Parse(s)
	return formatTime(at)
}

func formatTime(t time.Time) string {
	switch {
	case t.Before(earliest):
		t = earliest
	case t.After(latest):
		t = latest
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// parseDuration reads what time.ParseDuration does, without a sign, and with days of 24 hours in front.
func parseDuration(s string) (time.Duration, error) {
	days, rest, hasDays := strings.Cut(s, "d")
	if !hasDays {
		days, rest = "0", s
	} else if rest == "" {
		rest = "0"
	}
	hours, daysErr := time.ParseDuration(days + "h")
	d, restErr := time.ParseDuration(rest)
	switch {
	case daysErr != nil, restErr != nil, strings.ContainsAny(s, "+-"), strings.Trim(days, "0123456789.") != "":
		return 0, errDuration
	case hours > (math.MaxInt64-d)/24:
		return 0, errors.New("a duration of at most 106751d")
	}
	return 24*hours + d, nil
}

// formatDuration leaves out the units that are zero.
func formatDuration(d time.Duration) string {
	var s string
	for _, unit := range []struct {
		size time.Duration
		name string
	}{{day, "d"}, {time.Hour, "h"}, {time.Minute, "m"}} {
		if d >= unit.size {
			s += strconv.FormatInt(int64(d/unit.size), 10) + unit.name
			d %= unit.size
		}
	}
	if d != 0 || s == "" {
		s += strings.Replace(d.String(), "µ", "u", 1)
	}
	return s
}

// A decimal is the number sign × 0.digits × 10^exponent. It is exact at any length, as
// a float64 is not for ids and amounts.
type decimal struct {
	sign     int
	digits   string // with no zero at either end
	exponent int64
}

// parseDecimal reads digits, with a sign, a fraction and an exponent if it has them: 7, 007, -0.5, 1e3.
func parseDecimal(s string) (d decimal, ok bool) {
	d.sign = 1
	if strings.HasPrefix(s, "-") {
		d.sign, s = -1, s[1:]
	} else {
		s = strings.TrimPrefix(s, "+")
	}
	if i := strings.IndexAny(s, "eE"); i > 0 && isDigits(s[i-1:i]) {
		exponent, err := strconv.ParseInt(s[i+1:], 10, 32)
		if err != nil {
			return decimal{}, false
		}
		s, d.exponent = s[:i], exponent
	}
	whole, fraction, hasPoint := strings.Cut(s, ".")
	if !isDigits(whole) || hasPoint && !isDigits(fraction) {
		return decimal{}, false
	}
	significant := strings.TrimLeft(whole+fraction, "0")
	if significant == "" {
		return decimal{}, true
	}
	d.digits = strings.TrimRight(significant, "0")
	d.exponent += int64(len(significant) - len(fraction))
	return d, true
}

func isDigits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func (d decimal) compare(other decimal) int {
	if d.sign != other.sign {
		return cmp.Compare(d.sign, other.sign)
	}
	return d.sign * cmp.Or(cmp.Compare(d.exponent, other.exponent), cmp.Compare(d.digits, other.digits))
}
