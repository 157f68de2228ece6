// Package calendar says where the minutes, hours and days of a time zone begin, also
// when its clocks change. Filters, buckets, the page and the tool all ask it, so that
// they mean the same by a day.
//
// A wall time is what a clock shows, held as that time in UTC.
package calendar

import "time"

// Day is the longest unit. Every other unit divides it.
const Day = 24 * time.Hour

// Wall returns what the clock of t's zone shows at t.
func Wall(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// Instant returns when the clock of a zone first reaches a wall time. If it jumps over
// that time, that is the jump. [time.Date] may take either side of a change.
func Instant(wall time.Time, zone *time.Location) time.Time {
	t := wall.Add(-Day).In(zone) // no zone is a day ahead
	for Wall(t).Before(wall) {
		t = advance(t, wall.Sub(Wall(t)))
	}
	return t
}

// advance returns t+d, or the next change of the clocks if that comes first.
func advance(t time.Time, d time.Duration) time.Time {
	_, change := t.ZoneBounds()
	if change.After(t) && change.Sub(t) < d {
		return change
	}
	return t.Add(d)
}

// AddDays returns the start of the nth day after that of t, in t's zone.
func AddDays(t time.Time, n int) time.Time {
	return Instant(Wall(t).Truncate(Day).AddDate(0, 0, n), t.Location())
}

// Next returns the first start of a unit after t, in t's zone. A day may have 23 or 25
// hours, and an hour that the clocks repeat counts twice.
func Next(t time.Time, unit time.Duration) time.Time {
	start := Wall(t).Truncate(unit)
	for {
		t = advance(t, start.Add(unit).Sub(Wall(t)))
		inAnother := !Wall(t).Truncate(unit).Equal(start)
		startsOver := unit != Day && Wall(t).Equal(start)
		if inAnother || startsOver {
			return t
		}
	}
}

// Floor returns the start of the unit that holds t, in t's zone.
func Floor(t time.Time, unit time.Duration) time.Time {
	start := Next(t.Add(-3*unit), unit)
	for next := Next(start, unit); !next.After(t); next = Next(next, unit) {
		start = next
	}
	return start
}

// Repeated reports whether the clock of t's zone shows the time of t twice.
func Repeated(t time.Time) bool {
	for _, near := range []time.Time{t.Add(-Day), t.Add(Day)} {
		_, offset := near.Zone()
		other := Wall(t).Add(-time.Duration(offset) * time.Second).In(t.Location())
		if !other.Equal(t) && Wall(other).Equal(Wall(t)) {
			return true
		}
	}
	return false
}
