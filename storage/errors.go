package storage

import (
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/tenant"
)

// Errors of the bundled stores, which suit any other. Test for them with [errors.Is].
var (
	ErrNotFound         = errors.New("no such run")
	ErrCreatedAtChanged = errors.New("a run's creation time cannot change")

	// ErrStale is a write that comes too late: it would make a finished run
	// unfinished again, or lower the version of an admission.
	ErrStale = errors.New("a later state is stored already")
)

// ErrSkipped marks the warning for a row that cannot be listed; see [Page].
var ErrSkipped = errors.New("a row was skipped")

// A BatchError says which element made a bundled store refuse a write.
type BatchError struct {
	Index int // among the arguments of the call
	Err   error

	// Stale, if Err wraps [ErrStale], holds the index of every element that is
	// stale, in ascending order. The batch has no other fault.
	Stale []int
}

func (e *BatchError) Error() string { return e.Err.Error() }
func (e *BatchError) Unwrap() error { return e.Err }

// An InvalidMemberError says why a member of a run is unusable. It never quotes
// free-form JSON or an error message, which may hold secrets.
type InvalidMemberError struct {
	Run    tenant.RunID
	Member string // as spelled in JSON
	Err    error
}

func (e *InvalidMemberError) Error() string {
	return fmt.Sprintf("run %s: %s: %v", ident.Quote(e.Run.String()), e.Member, e.Err)
}
func (e *InvalidMemberError) Unwrap() error { return e.Err }

// A Breach is a store's violation of its contract. An engine that finds one
// sends no row of the page.
type Breach struct {
	Rule  Rule
	RunID string // as the store gave it; empty if unknown
	Err   error
}

func (b *Breach) Error() string {
	if b.RunID == "" {
		return fmt.Sprintf("store broke the rule %q: %v", b.Rule, b.Err)
	}
	return fmt.Sprintf("store broke the rule %q with run %s: %v", b.Rule, ident.Quote(b.RunID), b.Err)
}
func (b *Breach) Unwrap() error { return b.Err }

// A Rule is a part of the contract that the engines enforce.
type Rule string

// The rules.
const (
	RuleValid   Rule = "valid"    // a row of the history is well formed, and a list goes on past those that it skips
	RuleTenant  Rule = "tenant"   // a row belongs to the tenant that was asked for
	RuleFilter  Rule = "filter"   // a row matches the filter
	RuleOrder   Rule = "order"    // a row lies strictly beyond the cursor and the row before
	RuleUnique  Rule = "unique"   // no id comes twice in a page
	RuleNoPanic Rule = "no-panic" // the store does not panic
)
