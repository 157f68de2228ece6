package runlist

import (
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/calendar"
	"github.com/listruns/listruns/internal/rfc3339"
)

// A Bucket is the step in which a summary counts runs over time.
type Bucket string

// The buckets. They follow the clock of the request's zone, so a day may have 23
// or 25 hours.
const (
	Minute Bucket = "minute"
	Hour   Bucket = "hour"
	Day    Bucket = "day"
)

const maxBuckets = 1500

func (b Bucket) length() time.Duration {
	switch b {
	case Minute:
		return time.Minute
	case Hour:
		return time.Hour
	}
	return calendar.Day
}

// edges returns, in UTC, the edges of the buckets that cover r.
func (b Bucket) edges(r filter.Range, zone *time.Location) ([]time.Time, error) {
	edge := calendar.Floor(r.Since.In(zone), b.length())
	edges := []time.Time{edge.UTC()}
	for r.Since.Before(r.Until) && edge.Before(r.Until) {
		if len(edges) > maxBuckets {
			return nil, &RequestError{paramBucket, fmt.Sprintf(
				"bucket %s gives more than %d buckets from since to until; take a longer bucket or a shorter range", b, maxBuckets)}
		} else if !rfc3339.Writable(edge) {
			return nil, &RequestError{paramBucket, "bucket edges must lie in the years 0000 to 9999"}
		}
		edge = calendar.Next(edge, b.length())
		edges = append(edges, edge.UTC())
	}
	return edges, nil
}
