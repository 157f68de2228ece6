package filter

import "time"

// DurationOf returns how long a run took, from its start to its finish. A zero time
// is one that the run lacks. Only a completed, failed or cancelled run has a duration,
// whatever times it has kept from an earlier try.
//
// Many hosts record no start, so without one a completed or failed run counts from
// its creation. A cancelled one may never have left the queue, and has no duration.
// Nor has a run that finished before it began.
func DurationOf(status Status, created, started, finished time.Time) (d time.Duration, ok bool) {
	from := started
	if from.IsZero() && status != Cancelled {
		from = created
	}
	if !status.Finished() || from.IsZero() || finished.IsZero() || finished.Before(from) {
		return 0, false
	}
	return finished.Sub(from), true
}
