package storage

import (
	"context"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/tenant"
)

// Features says where a store differs from the plain contract. The zero value
// is a store that serves GET /runs with both filters; browse answers 400 to
// what a store has not declared.
type Features struct {
	// MissingFilters are the filters that the store cannot apply. They are not
	// advertised and never reach it.
	MissingFilters filter.Fields

	// SeveralStatuses says that Query.Filter may hold more than one status.
	// The store must read them all from one snapshot, or a run that changes
	// status meanwhile is missed or repeated.
	SeveralStatuses bool

	// Ascending says that the store obeys Query.Ascending.
	Ascending bool

	// Precision is the unit of the store's creation times, such as
	// time.Microsecond. It lets a time range start exactly at its bound.
	// Without it, a range starts at a whole second and the engine reads past
	// the runs in between.
	Precision time.Duration
}

// A Describer is a [Storage] that declares its features.
type Describer interface {
	// Features must always return the same value.
	Features() Features
}

// FeaturesOf returns what s declares, or the zero value if it is no
// [Describer]. A wrapper uses it to pass on the features of what it wraps.
func FeaturesOf(s Storage) Features {
	if d, ok := s.(Describer); ok {
		return d.Features()
	}
	return Features{}
}

// A Counter is a [Storage] that can give browse a total.
type Counter interface {
	// CountRuns returns how many runs match q, and stops counting at q.Limit.
	CountRuns(ctx context.Context, q CountQuery) (int, error)
}

// A CountQuery asks a [Counter] for the size of a list.
type CountQuery struct {
	Tenant  tenant.ID
	Filter  filter.Filter // in normal form
	Created filter.Range  // in UTC, of any year, rounded to Features.Precision
	Limit   int           // at least 1
}
