package scan

import (
	"cmp"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// A store that has not declared a range sees only a position to start at; the reader passes
// over rows before the range and stops at the first one after it. So the start
// may be early but never late, which lets it stay within these times, where
// time.Time.UnixNano and every database's timestamps work.
var (
	earliestStart = time.Date(1678, 1, 1, 0, 0, 0, 0, time.UTC)
	latestStart   = time.Date(2262, 1, 1, 0, 0, 0, 0, time.UTC)
)

// rangeStart returns the position at which a walk through r begins, or the
// zero one. Its time is a whole unit of the store, which would otherwise round
// it one way or the other and lose runs.
func rangeStart(r filter.Range, ascending bool, precision time.Duration) storage.Position {
	r = roundRange(r, precision)
	unit := cmp.Or(precision, time.Second)
	var start time.Time
	switch {
	case ascending && r.Since.After(latestStart):
		start = latestStart
	case ascending && r.Since.After(earliestStart):
		start = r.Since.Truncate(unit)
	case ascending, r.Until.IsZero():
	case r.Until.Before(earliestStart):
		start = earliestStart
	case r.Until.Before(latestStart):
		start = roundUp(r.Until, unit)
	}
	return storage.Position{CreatedAt: start}
}

// roundRange returns the range of whole units that holds the same runs as r.
func roundRange(r filter.Range, unit time.Duration) filter.Range {
	return filter.Range{Since: roundUp(r.Since, unit), Until: roundUp(r.Until, unit)}
}

func roundUp(t time.Time, unit time.Duration) time.Time {
	if down := t.Truncate(unit); down.Before(t) {
		t = down.Add(unit)
	}
	return t.UTC()
}
