package storage

import (
	"context"
	"reflect"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/tenant"
)

// Features says what a store does by itself. The zero value is a store that
// applies one workflow and one status, newest first. The engine applies any other
// filter to the runs that it reads, and counts by reading; that is right, but
// slower. Only another order needs the store.
type Features struct {
	// MissingFilters are those of ByWorkflow and ByStatus that the store cannot
	// apply in bounded time. GET /runs does not advertise them, and they never
	// reach the store unless they are in Terms too.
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

	// Terms are the further kinds of term that the store applies, exactly as
	// their Match does. They arrive in Query.Terms. With ByID, a search for a whole
	// run id is one look-up.
	Terms filter.Fields

	// Expressions, if it is the store itself, says that Query.Terms may hold one
	// [filter.Expr], whose times are all instants. The store may apply any part of it:
	// it must add every run that matches, and the engine passes over those that do not.
	// It may add counts to a tally only if it applies the whole exactly, to each run as it
	// is listed: what is left out as unusable meets no test. Its tally may also ask for
	// counts by cause.
	//
	// This names the store so that a wrapper which passes on another's Features does
	// not declare it by accident. [filter.ByExpr] in Terms has no effect.
	Expressions Storage

	// Labels, if it is not nil, names all the labels that the store has. A filter
	// by another is refused, unless that is derived, when the engine applies it.
	Labels []string

	// Lacks are members that no run of the store has. The engine answers a filter by
	// the finish time, or by a label that comes from one, without reading every run in vain.
	// It says nothing of own labels, for which there is Labels, or of the workflow's name.
	Lacks Members

	// ByFinish says that the store obeys Query.ByFinish.
	ByFinish bool

	// Tallies says that the store can count a query's runs; see [TallyOf].
	Tallies bool

	// ObeysDrop says that the store loads less when Query.Drop lets it. A search
	// then reads only the members that it looks at, and asks again for its matches.
	ObeysDrop bool

	// ReusesIDs says that runs with different creation times may have one id, as in
	// a list that is made of several stores. Without it, that fails their page.
	ReusesIDs bool
}

// A Describer is a [Storage] that declares its features.
type Describer interface {
	// Features must always return the same value.
	Features() Features
}

// FeaturesOf returns what s declares, or the zero value if it is no
// [Describer]. A wrapper uses it to pass on the features of what it wraps.
func FeaturesOf(s Storage) Features {
	d, ok := s.(Describer)
	if !ok {
		return Features{}
	}
	f := d.Features()
	f.Lacks &= Members(record.Snapshot)
	if baseType(f.Expressions) != baseType(s) {
		f.Expressions = nil
	}
	return f
}

// baseType returns the type of a store, or of what it points to.
func baseType(s Storage) reflect.Type {
	t := reflect.TypeOf(s)
	if t != nil && t.Kind() == reflect.Pointer {
		return t.Elem()
	}
	return t
}

// A Counter is a [Storage] that gives browse its capped total, under no other terms
// than these. Few stores need this: without it, the engine lists up to 1,001 runs
// with all their members in Query.Drop. For the summary's counts, see [TallyOf].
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
