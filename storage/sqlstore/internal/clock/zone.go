package clock

import "time"

// Instant returns when a zone's clocks showed wall, which is given as if in UTC.
// A later wall never gives an earlier instant: a time that comes twice is the
// first, and one that is skipped is the nanosecond before the change.
func Instant(wall time.Time, zone *time.Location) time.Time {
	if zone == nil || wall.IsZero() {
		return wall
	}
	const day = 24 * time.Hour
	before := offset(wall.Add(-day), zone)
	early := wall.Add(-before)
	if offset(early, zone) == before {
		return early
	}
	after := offset(early, zone)
	if late := wall.Add(-after); offset(late, zone) == after {
		return late
	}
	change, _ := early.In(zone).ZoneBounds()
	return change.UTC().Add(-time.Nanosecond)
}

// wallAt returns the first wall whose Instant is not before t.
func wallAt(t time.Time, zone *time.Location) time.Time {
	if t = t.UTC(); zone == nil {
		return t
	}
	wall := t.Add(offset(t, zone))
	if Instant(wall, zone).Before(t) { // t lies in an hour that comes for the second time
		change, _ := t.In(zone).ZoneBounds()
		return change.UTC().Add(offset(change.Add(-time.Nanosecond), zone))
	}
	return wall
}

// inGap reports whether t is the Instant of the times that are skipped.
func (k *Clock) inGap(t time.Time) bool {
	return k.zone != nil && t.Nanosecond() == 999_999_999 && offset(t, k.zone) < offset(t.Add(time.Nanosecond), k.zone)
}

func offset(t time.Time, zone *time.Location) time.Duration {
	_, seconds := t.In(zone).Zone()
	return time.Duration(seconds) * time.Second
}
