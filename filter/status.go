package filter

import (
	"fmt"
	"iter"
	"math/bits"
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

// index returns the place of s in statuses, or else their number. It runs for
// every row of a page, where a switch is faster than a search.
func (s Status) index() int {
	switch s {
	case Pending:
		return 0
	case Running:
		return 1
	case Paused:
		return 2
	case WaitingApproval:
		return 3
	case WaitingInput:
		return 4
	case WaitingExternal:
		return 5
	case Completed:
		return 6
	case Failed:
		return 7
	case Cancelling:
		return 8
	case Cancelled:
		return 9
	}
	return len(statuses)
}

// ParseStatuses reads statuses as people type them: separated by commas, in
// any order and letter case, with spaces around them.
func ParseStatuses(s string) (StatusSet, error) {
	var set StatusSet
	for name := range strings.SplitSeq(s, ",") {
		status, err := ParseStatus(strings.ToLower(strings.TrimSpace(name)))
		if err != nil {
			return 0, err
		}
		set |= Statuses(status)
	}
	return set, nil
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

func (set StatusSet) normalize() (Term, bool) { return nil, set == 0 || set == AllStatuses }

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

// String returns the statuses in a form that [ParseStatuses] reads.
func (set StatusSet) String() string {
	names := make([]string, 0, len(statuses))
	for s := range set.All() {
		names = append(names, string(s))
	}
	return strings.Join(names, ", ")
}
