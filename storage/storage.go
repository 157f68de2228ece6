// Package storage is the contract between the list engines and a store, and
// the records that pass between them.
//
// A host with its own database implements [Storage], which has one method, and
// proves it with package storagetest. A store adds each row to the [Page]
// either as a typed [Run] or, much faster, as the bytes that [Encode] gave it
// when the run was written.
package storage

import (
	"context"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/tenant"
)

// Storage lists runs. Test an implementation with storagetest.Run.
type Storage interface {
	// ListRuns adds to page, in order, the first q.Limit runs of q.Tenant that
	// match q.Filter and lie strictly beyond q.After. It stops early, and
	// returns nil, when page says so.
	//
	// The order is that of [Position], descending unless q.Ascending. Adding
	// fewer runs than q.Limit means that there are no more, so a failure must
	// be returned as an error.
	//
	// The engine promises a valid query that needs no undeclared [Features],
	// and a ctx that has a deadline and the request's values. It checks every
	// run and fails the whole page with a [Breach] if one is wrong. It calls
	// ListRuns from many goroutines at once.
	ListRuns(ctx context.Context, q Query, page Page) error
}

// A Query asks a store for consecutive runs of one tenant.
type Query struct {
	Tenant    tenant.ID
	Filter    filter.Filter // in normal form
	After     *Position     // nil to start at the beginning
	Limit     int           // at least 1
	Ascending bool          // oldest first; see Features.Ascending
}

// A Page receives the runs of one ListRuns call. It is for one goroutine, and
// only until that call returns. Its methods keep nothing that they are given,
// so a store can reuse one Run or buffer for every row.
type Page interface {
	// Add adds a run and reports whether the page wants more. A run's id,
	// creation time, workflow and status are enough. Its tenant must be read
	// from the row: copying it from the query would defeat the engine's check.
	// An unusable optional member is left out and reported, as by [Salvage].
	Add(run *Run) (more bool)

	// AddEncoded is Add for the bytes that [Encode] returned. tieKey has the
	// meaning of Run.TieKey, so it is usually empty.
	AddEncoded(encoded []byte, tieKey string) (more bool)

	// Warn tells the host of a problem that does not stop the list.
	Warn(err error)
}

// A Position is a place in a list: runs are ordered by creation time, then by
// tie key, compared bytewise.
//
// A position is made of a run's two values exactly as its store returned them.
// It stays valid after that run is deleted, so a store compares with it and
// never looks it up. Neither value may ever change for a run.
//
// A time range starts at a position with an empty TieKey, which sorts below
// every run of that instant.
type Position struct {
	CreatedAt time.Time // in UTC
	TieKey    string
}

// Compare returns -1, 0 or +1 as p is older than, the same as or newer than q.
func (p Position) Compare(q Position) int {
	if c := p.CreatedAt.Compare(q.CreatedAt); c != 0 {
		return c
	}
	return strings.Compare(p.TieKey, q.TieKey)
}
