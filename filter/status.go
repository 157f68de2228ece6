package filter

import (
	"fmt"
	"iter"
	"math/bits"
	"slices"
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// A Status is the state of a run.
type Status string

// The statuses of OpenWOP 2.
const (
	Pending         Status = "pending"
	Running         Status = "running"
	Paused          Status = "paused"
	WaitingApproval Status = "waiting-approval"
	WaitingInput    Status = "waiting-input"
	WaitingExternal Status = "waiting-external"
	Completed       Status = "completed"
	Failed          Status = "failed"
	Cancelling      Status = "cancelling"
	Cancelled       Status = "cancelled"
)

// Cursors store a StatusSet, so this order is fixed.
var statuses = [...]Status{
	Pending, Running, Paused, WaitingApproval, WaitingInput, WaitingExternal,
	Completed, Failed, Cancelling, Cancelled,
}

// ParseStatus returns the status that is spelled exactly s.
func ParseStatus(s string) (Status, error) {
	i := Status(s).index()
	if i == len(statuses) {
		return "", fmt.Errorf("status %s is not one of %s", ident.Quote(s), AllStatuses)
	}
	return statuses[i], nil
}

// Finished reports whether s is completed, failed or cancelled.
func (s Status) Finished() bool { return s == Completed || s == Failed || s == Cancelled }

// A StatusSet is a set of statuses. Equal sets compare equal, and the zero
// value is empty. As a [Term] it selects the runs that have one of them, or all
// runs if it is empty.
type StatusSet uint16

const (
	// AllStatuses holds every status.
	AllStatuses StatusSet = unknownStatus - 1

	unknownStatus StatusSet = 1 << len(statuses)
)

// Statuses returns the set of its arguments. If one of them is no status,
// [Filter.Validate] refuses the set, so a typo never widens a list.
func Statuses(list ...Status) StatusSet {
	var set StatusSet
	for _, s := range list {
		set |= 1 << s.index()
	}
	return set
}

// index returns the place of s in statuses, or else their number.
func (s Status) index() int {
	if i := slices.Index(statuses[:], s); i >= 0 {
		return i
	}
	return len(statuses)
}

// Has reports whether s is in the set.
func (set StatusSet) Has(s Status) bool { return set&AllStatuses&Statuses(s) != 0 }

// Fields implements [Term].
func (StatusSet) Fields() Fields { return ByStatus }

// Match implements [Term].
func (set StatusSet) Match(run *Facts) bool { return set == 0 || set.Has(run.Status) }

// Validate implements [Term].
func (set StatusSet) Validate() error {
	if set&^AllStatuses != 0 {
		return fmt.Errorf("status is not one of %s", AllStatuses)
	}
	return nil
}

func (set StatusSet) normalize() Term {
	if set == 0 || set == AllStatuses {
		return nil
	}
	return set
}

// Len returns the number of statuses in the set.
func (set StatusSet) Len() int { return bits.OnesCount16(uint16(set & AllStatuses)) }

// All yields the statuses in the set, in the order of their declaration.
func (set StatusSet) All() iter.Seq[Status] {
	return func(yield func(Status) bool) {
		for i, s := range statuses {
			if set&(1<<i) != 0 && !yield(s) {
				return
			}
		}
	}
}

// String returns the statuses separated by commas.
func (set StatusSet) String() string {
	names := make([]string, 0, len(statuses))
	for s := range set.All() {
		names = append(names, string(s))
	}
	return strings.Join(names, ", ")
}
