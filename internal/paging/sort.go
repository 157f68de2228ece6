package paging

import (
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// A Sort is the time by which a store orders a list. This file is all that the
// engine and package compose know of each.
type Sort uint8

// The sorts.
const (
	ByCreation Sort = iota
	ByFinish        // lists only the runs that have a finish time
)

// SortOf returns the sort that q asks for.
func SortOf(q *storage.Query) Sort {
	if q.ByFinish {
		return ByFinish
	}
	return ByCreation
}

// Ask makes q ask for s.
func (s Sort) Ask(q *storage.Query) { q.ByFinish = s == ByFinish }

// Time returns the time by which a run is sorted, or the zero time if it has none.
func (s Sort) Time(rec *record.Record) time.Time {
	if s == ByFinish {
		return rec.CompletedAt()
	}
	return rec.CreatedAt
}

// Needs returns the optional members that [Sort.Time] reads.
func (s Sort) Needs() uint32 {
	if s == ByFinish {
		return 1 << record.CompletedAt
	}
	return 0
}

// Precision returns the unit of that time in a store, or 0 if it is not known.
func (s Sort) Precision(f *storage.Features) time.Duration {
	if s == ByCreation {
		return f.Precision
	}
	return 0
}

// Range returns the range of a term, if the term is about that time.
func (s Sort) Range(term filter.Term) (r filter.Range, ok bool) {
	switch term := term.(type) {
	case filter.Created:
		return filter.Range(term), s == ByCreation
	case filter.Finished:
		return filter.Range(term), s == ByFinish
	}
	return filter.Range{}, false
}
