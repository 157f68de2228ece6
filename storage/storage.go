// Package storage is the contract between the list engines and a store, and
// the records that pass between them. It has two halves, and few readers need both.
//
// # Runs
//
// A host with its own database implements [Storage], which has one method, and
// proves it with package storagetest. A store adds each row to the [Page]
// either as a typed [Run] or, much faster, as the bytes that [Encode] gave it
// when the run was written. The engine does whatever the store does not: a
// store that can filter, sort or count by itself says so in its [Features].
//
// # The history
//
// [History], [Admission], [Entry], [Fence], [Authority], [Audit] and the names
// that they use serve only package runlist/history, the audited list. They are
// in the files history*.go.
package storage

import (
	"context"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/tenant"
)

// Storage lists runs. Test an implementation with storagetest.Run.
type Storage interface {
	// ListRuns adds to page, in order, the first q.Limit runs of q.Tenant that
	// match q.Filter and q.Terms and lie strictly beyond q.After. It stops early,
	// and returns nil, when page says so.
	//
	// The order is that of [Position], descending unless q.Ascending. Adding
	// fewer runs than q.Limit means that there are no more, so a failure must
	// be returned as an error.
	//
	// The engine promises a valid query that needs no undeclared [Features],
	// and a ctx that has a deadline and the request's values. It checks every
	// run and fails the whole page with a [Breach] if one is another tenant's, out
	// of order or outside the filter. It calls ListRuns from many goroutines at once.
	ListRuns(ctx context.Context, q Query, page Page) error
}

// A Query asks a store for consecutive runs of one tenant.
type Query struct {
	Tenant tenant.ID
	Filter filter.Filter // in normal form
	After  *Position     // nil to start at the beginning
	Limit  int           // from 1 to 1001

	// These stay zero unless the store's [Features] declare them.

	Ascending bool         // oldest first
	Terms     filter.Terms // the rest of the filter, in normal form
	ByFinish  bool         // order by CompletedAt, and list only the runs that have one

	// These let a store do less work. It may ignore them.

	// Drop are the members that the page has no use for. The workflow's name is never one.
	Drop Members

	// MaxBytes, unless it is zero, is the size past which the page leaves its
	// largest members out. A store that knows their sizes need not load those,
	// and names them in Run.Omitted.
	MaxBytes int

	// Deadline, unless it is zero, is when the engine would rather have what has
	// been found than wait for more. See [Reach] and [Tally.Stop].
	Deadline time.Time

	// Hint is what the store gave [SetHint] for q.After, or empty.
	Hint string
}

// Match reports whether q lists r, whatever q.After and q.Limit are. It is for
// stores that filter in Go.
func (q *Query) Match(r *Run) bool {
	if r.ID.Tenant != q.Tenant || q.ByFinish && r.CompletedAt.IsZero() || !q.Filter.Match(r.WorkflowID, r.Status) {
		return false
	}
	return len(q.Terms) == 0 || q.Terms.Match(r.facts(q.Terms.Fields(), record.Needs(q.Terms)))
}

// Position returns r's place in q's order.
func (q *Query) Position(r *Run) Position {
	p := r.Position()
	if q.ByFinish {
		p.CreatedAt = r.CompletedAt.UTC()
	}
	return p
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
	CreatedAt time.Time // in UTC; the finish time under Query.ByFinish
	TieKey    string
}

// Compare returns -1, 0 or +1 as p is older than, the same as or newer than q.
func (p Position) Compare(q Position) int {
	if c := p.CreatedAt.Compare(q.CreatedAt); c != 0 {
		return c
	}
	return strings.Compare(p.TieKey, q.TieKey)
}
