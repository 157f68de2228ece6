package rollup

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/listruns/listruns/filter"
)

// LegendKey is the key under which a tree's [Legend] is stored, as if it were a node.
const LegendKey = -1

// Marks say whether a run has a finish time, and which labels of a [Legend] it has.
type Marks uint64

// finishMark is the bit for a finish time.
const finishMark Marks = 1

// maxLabels is how many bits that leaves.
const maxLabels = 63

// labelMark returns the bit for the i'th label of a legend.
func labelMark(i int) Marks { return 2 << i }

// A Legend lists the labels that a tree counts runs by. A label without a value stands for
// all the other values of its name, and one without a name for an unused bit.
//
// When the list changes, each fold marks some more runs anew, from the oldest. Meanwhile the
// runs that were created before Boundary are marked by New, and the others by Old. At all
// other times the two lists are equal. They always have the same length.
type Legend struct {
	Old, New []filter.Pair
	Boundary int64

	// ReviewIn is how many more changes are folded before the labels are chosen again.
	ReviewIn int64
}

// LoadLegend returns a tree's legend, or nil if it has none.
func LoadLegend(ctx context.Context, from Loader) (*Legend, error) {
	nodes, err := from.Load(ctx, []Wanted{{Span{LegendKey, LegendKey}, true}})
	if err != nil || len(nodes) == 0 {
		return nil, err
	}
	return nodes[0].Legend()
}

// Legend reads the node that has [LegendKey].
func (n *Node) Legend() (*Legend, error) {
	l := new(Legend)
	if json.Unmarshal(n.Workflows, l) != nil || len(l.Old) != len(l.New) || len(l.New) > maxLabels {
		return nil, ErrDamaged
	}
	return l, nil
}

func (l *Legend) node() Node {
	text, _ := json.Marshal(l) // it holds only numbers and valid text
	return Node{Key: LegendKey, Statuses: []byte{0}, Workflows: text}
}

func (l *Legend) isChanging() bool { return !slices.Equal(l.Old, l.New) }

// marks returns those of the runs of a change.
func (l *Legend) marks(c *Change) Marks {
	listed := l.Old
	if c.Created < l.Boundary {
		listed = l.New
	}
	marks := marksOf(c.Labels, listed)
	if c.Finished {
		marks |= finishMark
	}
	return marks
}

func marksOf(labels, listed []filter.Pair) (marks Marks) {
	for _, label := range labels {
		i := slices.Index(listed, label)
		if i < 0 {
			i = slices.Index(listed, filter.Pair{Name: label.Name})
		}
		if i >= 0 {
			marks |= labelMark(i)
		}
	}
	return marks
}

// reliable returns the labels whose bits mean the same for every run, and a blank for each of
// the others. A name is there with all its listed values, or not at all.
func (l *Legend) reliable() []filter.Pair {
	changing := map[string]bool{}
	for i := range l.New {
		if l.Old[i] != l.New[i] {
			changing[l.Old[i].Name], changing[l.New[i].Name] = true, true
		}
	}
	labels := slices.Clone(l.New)
	for i := range labels {
		if changing[labels[i].Name] {
			labels[i] = filter.Pair{}
		}
	}
	return labels
}

// advance moves the boundary past about n more runs, and returns the entries that take
// them from their old cells to their new ones.
func (l *Legend) advance(ctx context.Context, tree Tree, n int) ([]entry, error) {
	last, err := tree.Ahead(ctx, l.Boundary, n)
	if err != nil {
		return nil, err
	}
	runs, err := tree.Settled(ctx, Span{l.Boundary, last})
	if err != nil {
		return nil, err
	}
	before := l.entries(runs)
	if last == Always.Last {
		l.Old, l.Boundary = l.New, 0
	} else {
		l.Boundary = last + 1
	}
	var moves []entry
	for i, after := range l.entries(runs) {
		if leaving := before[i]; leaving.Cell != after.Cell {
			leaving.n = -leaving.n
			moves = append(moves, leaving, after)
		}
	}
	return moves, nil
}
