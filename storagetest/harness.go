package storagetest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A Harness is a store, a way to write to it, and what it can hold. Only Store
// and Insert are required. What the store can list is read from its own
// [storage.Features], and its tie keys from the runs that it lists.
//
// The writes are visible to Store when they return. They are called while
// other goroutines list, but never two at once.
type Harness struct {
	Store storage.Storage

	// Insert adds new runs, in order and with their creation times. A store that
	// assigns ids writes each to runs[i].ID.Opaque. One that keeps only part of
	// a member, such as an error without its details, clears the rest likewise.
	Insert func(ctx context.Context, runs ...storage.Run) error

	// Update replaces stored runs. Only their status, optional members and labels
	// differ, and a finished run never becomes unfinished. If it is nil, the
	// rules that need it are skipped.
	Update func(ctx context.Context, runs ...storage.Run) error

	// Delete removes a run. If it is nil, the rules that need it are skipped.
	Delete func(ctx context.Context, id tenant.RunID) error

	// Context, if it is not nil, adds to the context of each list what the host's
	// authenticator would, such as the user.
	Context func(ctx context.Context) context.Context

	// InsertHidden is Insert for runs that this caller must not learn of, although
	// they are of its tenant. Set it if the store shows a user only some runs.
	InsertHidden func(ctx context.Context, runs ...storage.Run) error

	// AssignsTimes says that the store stamps a new run with its own clock. Insert
	// then writes each stamp to runs[i].CreatedAt.
	AssignsTimes bool

	// Precision is the unit of the times that the store keeps. Zero means the
	// store's Features.Precision or, without that, a nanosecond.
	Precision time.Duration

	// The values that the store can hold as opaque run ids, tenants and
	// workflows. The kit writes no others, but it does ask for them.
	IDs, Tenants, Workflows Shape

	// Statuses are those that the store can hold. Zero means all.
	Statuses filter.StatusSet

	// Members are the optional members that the store keeps. Zero means none.
	// With storage.MemberLabels it keeps any values of the labels that its
	// Features.Labels names or, if that is nil, of any label.
	// storage.AllMembers says that only of a store whose Features name labels or filter by them.
	Members storage.Members

	// Labels takes the place of storage.MemberLabels for a store that can hold
	// less. The kit writes only the labels that it names.
	Labels map[string]Label

	// KeepsOwner says that the store keeps a run's workspace and subject.
	KeepsOwner bool

	// NormalizesJSON says that the store keeps the values of free-form JSON but
	// not the spelling of its numbers, as PostgreSQL's jsonb does.
	NormalizesJSON bool

	// Step is the most rows that the store reads at a time: between two looks at
	// Query.Deadline, or under one hint. The rules on those then write over twice as
	// many. Without it they may be skipped, since the store takes them in one step.
	Step int

	// Seed repeats the random comparison that printed it. Zero draws a new one.
	Seed uint64
}

// A Label says what a store can hold under one name. The zero value is a column
// with one value of any text.
type Label struct {
	Values  Shape
	Several bool // a run may have more than one
}

func (h *Harness) validate() error {
	switch {
	case h.Store == nil:
		return errors.New("Harness.Store is nil")
	case h.Insert == nil:
		return errors.New("Harness.Insert is nil")
	case h.Precision < 0:
		return errors.New("Harness.Precision is negative")
	case h.Statuses&^filter.AllStatuses != 0:
		return fmt.Errorf("Harness.Statuses holds one that is not among %s", filter.AllStatuses)
	}
	for name, label := range h.Labels {
		if _, derived := record.Derived[name]; derived {
			return fmt.Errorf("Harness.Labels names %q, which is derived; declare its member in Harness.Members", name)
		}
		if err := cmp.Or(ident.CheckLabelName(name), label.Values.validate("Labels")); err != nil {
			return err
		}
	}
	return errors.Join(h.IDs.validate("IDs"), h.Tenants.validate("Tenants"), h.Workflows.validate("Workflows"))
}
