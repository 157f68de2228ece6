package stored

import (
	"time"

	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// A Sort is the time that orders a list.
type Sort uint8

// The sorts.
const (
	ByCreation Sort = iota
	ByFinish
)

// SortOf returns that of a query.
func SortOf(q *storage.Query) Sort {
	if q.ByFinish {
		return ByFinish
	}
	return ByCreation
}

// Time returns a run's time in that order.
func (s Sort) Time(rec *record.Record) time.Time {
	if s == ByFinish {
		return rec.CompletedAt()
	}
	return rec.CreatedAt
}
