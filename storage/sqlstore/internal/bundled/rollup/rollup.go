// Package rollup keeps the counts of a tenant's runs by workflow, status, error code,
// common labels and creation time, so that counting any range reads a few stored sums.
//
// The sums form a tree of periods. The root covers all time, and a period with
// more than [Few] runs has a node for each shorter period within it: days, hours
// and so on. A range is counted from the largest nodes that fit in it, and at its
// edges from the few runs of a leaf. So the tree grows only where the runs are,
// and a tenant with few runs has none.
//
// A node has a sum for each [Cell]. The tree's [Legend] lists the few labels that cells
// tell apart, which are the common ones. Any other label has few runs, so a count
// that asks about it reads those, and corrects the sums.
//
// A write does not touch the tree, where writers would queue. It appends a pending
// [Change], and now and then one writer moves those into the tree with [Fold]. In
// every snapshot of the database, a node and the changes that are pending in its
// period add up to the runs.
package rollup

import (
	"context"
	"math"

	"github.com/listruns/listruns/filter"
)

// Few is the most runs of a node that has no children.
const Few = 32

// A Change says that there are N more runs of a kind, or fewer.
type Change struct {
	Created  int64 // Unix nanoseconds
	Workflow string
	Name     string // the workflow's, or empty
	Status   filter.Status
	Error    string // the label of that name, or empty
	Labels   []filter.Pair
	Finished bool // the runs have a finish time
	N        int64
}

// A Span is the numbers from First to Last, both included: times, or keys of nodes.
type Span struct {
	First, Last int64
}

// Always holds every time.
var Always = Span{math.MinInt64, math.MaxInt64}

func (s Span) has(n int64) bool      { return s.First <= n && n <= s.Last }
func (s Span) within(o Span) bool    { return o.First <= s.First && s.Last <= o.Last }
func (s Span) intersect(o Span) Span { return Span{max(s.First, o.First), min(s.Last, o.Last)} }

// A Node is the stored counts of a period.
type Node struct {
	Key       int64
	Statuses  []byte // the runs of each status
	Workflows []byte // the same for each cell; see [table]
}

// Wanted are some nodes, by their keys.
type Wanted struct {
	Span
	Workflows bool // or else Statuses are enough
}

// A Loader returns those of a tenant's nodes that are wanted and exist.
type Loader interface {
	Load(ctx context.Context, wanted []Wanted) ([]Node, error)
}
