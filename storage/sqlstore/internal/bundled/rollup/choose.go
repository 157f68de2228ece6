package rollup

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
)

// The choice of a legend's labels decides only how fast a count is, never its result.
const (
	// minRuns is the fewest runs of a tenant whose labels are worth summing.
	minRuns = 1024

	// sampleSize is about how many runs the choice rests on.
	sampleSize = 2048

	// maxSampled is the most runs from which a sample is drawn. A write waits for that.
	maxSampled = 1 << 20

	// A value is common if one run in so many has it, and likewise a name.
	commonValue, commonName = 32, 256

	// A label that is listed stays until it is so many times rarer than that, since a
	// change has every run marked anew.
	inertia = 4

	// maxCombinations is the most different marks among the sample. It bounds the size of a node.
	maxCombinations = 64
)

// NewLegend returns the legend for a tree that is yet to be built, of about so many runs.
func NewLegend(ctx context.Context, tree Tree, runs int64) (*Legend, error) {
	l := new(Legend)
	err := l.review(ctx, tree, runs)
	l.Old = l.New
	return l, err
}

// review chooses the labels for a tree of so many runs. Those that stay keep their bits.
func (l *Legend) review(ctx context.Context, tree Tree, runs int64) error {
	l.ReviewIn, l.Boundary = max(runs/4, minRuns), Always.First
	var chosen []filter.Pair
	if runs >= minRuns {
		among := min(runs, maxSampled) // behind a backlog, the tenant has many more than its tree
		sample, err := tree.Sample(ctx, among, max(among/sampleSize, 1))
		if err != nil {
			return err
		}
		chosen = choose(sample, l.Old)
	}
	l.New = make([]filter.Pair, len(l.Old))
	for i, label := range l.Old {
		if slices.Contains(chosen, label) {
			l.New[i] = label
		}
	}
	for _, label := range chosen {
		if slices.Contains(l.New, label) {
			continue
		}
		if unused := slices.Index(l.New, filter.Pair{}); unused >= 0 {
			l.New[unused] = label
		} else {
			l.Old, l.New = append(l.Old, filter.Pair{}), append(l.New, label)
		}
	}
	return nil
}

// choose returns as many of the common labels of some runs as keep the nodes small.
func choose(sample [][]filter.Pair, listed []filter.Pair) (chosen []filter.Pair) {
	for _, label := range commonLabels(sample, listed) {
		if label.Value != "" && !slices.Contains(chosen, filter.Pair{Name: label.Name}) {
			continue // a value is never listed without its name
		}
		with := append(chosen, label)
		combinations := map[Marks]bool{}
		for _, labels := range sample {
			combinations[marksOf(labels, with)] = true
		}
		if len(combinations) <= maxCombinations {
			chosen = with
		}
		if len(chosen) == maxLabels {
			break
		}
	}
	return chosen
}

// commonLabels returns the common names and values of some runs, the most deserving first.
// A name comes before its values. Error codes are left out, since a kind holds them all, and so
// are hidden labels, which must not crowd out the host's.
func commonLabels(sample [][]filter.Pair, listed []filter.Pair) []filter.Pair {
	scores := map[filter.Pair]int{}
	for _, labels := range sample {
		for _, label := range labels {
			leftOut := label.Name == filter.LabelError || stored.IsHidden(label.Name)
			if !leftOut && label.Value != "" && utf8.ValidString(label.Name+":"+label.Value) {
				scores[label] += commonValue
				scores[filter.Pair{Name: label.Name}] += commonName
			}
		}
	}
	for _, label := range listed {
		scores[label] *= inertia
	}
	maps.DeleteFunc(scores, func(_ filter.Pair, score int) bool { return score == 0 || score < len(sample) })
	return slices.SortedFunc(maps.Keys(scores), func(a, b filter.Pair) int {
		return cmp.Or(cmp.Compare(scores[b], scores[a]), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Value, b.Value))
	})
}
