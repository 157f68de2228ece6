package rollup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sort"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
)

// A Snapshot is one state of a tenant's nodes, runs and pending changes.
type Snapshot interface {
	Loader

	// Read visits each run of some times, as a change of one, and each change that
	// is pending at any time. Unless the tree is rooted, the changes may be left out.
	Read(ctx context.Context, times []Span, rooted bool, visit func(c *Change, pending bool)) error

	// Labelled visits each run of some times that has any of some labels, once. A label without
	// a value stands for all the values of its name. It may give [ErrNotSummed] if they are many.
	Labelled(ctx context.Context, labels []filter.Pair, times Span, visit func(*Change)) error
}

// ErrNotSummed says that the sums are of no help with a selection.
var ErrNotSummed = errors.New("the stored counts do not know the labels")

// ErrNotYetSummed is [ErrNotSummed] for a label that will be summed once [Fold] has marked all runs anew.
var ErrNotYetSummed = fmt.Errorf("%w yet", ErrNotSummed)

// A counting is one call of [Count].
type counting struct {
	selector *selector
	legend   *Legend // empty unless labels matter
	times    Span
	edges    []int64 // of the buckets

	grouping  bool // more is asked than statuses and buckets
	someCells bool // only some are selected

	nodes    map[period]Node
	children map[period][]period // of those whose children have been loaded
	later    []period            // those whose children are needed, and are not
	leaves   []period            // those that an edge divides, so that their runs are read

	buckets []counts // before the first edge, then from each
	groups  map[group]*counts
}

// A group is the selected runs of a cell.
type group struct {
	kind  *kind
	marks Marks
}

// Count adds to t the runs of a selection that it [CanCount]. It returns the labels of t
// that it could not count by. If it fails, it has added nothing.
func Count(ctx context.Context, from Snapshot, s *stored.Selection, t *storage.Tally) (labelsLeft []string, err error) {
	c := counting{
		selector: newSelector(s), legend: new(Legend), times: Times(s.Created),
		nodes: map[period]Node{}, children: map[period][]period{},
		buckets: make([]counts, len(t.Edges)+1), groups: map[group]*counts{},
	}
	if c.times.First > c.times.Last || s.Empty() {
		return nil, nil
	}
	for _, edge := range t.Edges {
		c.edges = append(c.edges, stored.Nanos(edge))
	}
	if c.selector.asked != nil || slices.ContainsFunc(t.Labels, func(name string) bool { return name != filter.LabelError }) {
		if err := c.loadLegend(ctx, from); err != nil {
			return nil, err
		}
	}
	if c.selector.needsUnlisted() {
		return nil, c.notSummed()
	}
	c.grouping = t.ByWorkflow || slices.ContainsFunc(t.Labels, c.knowsName)
	c.someCells = !c.selector.takesAllCells()
	for _, step := range []func(context.Context, Snapshot) error{c.descend, c.readRuns, c.correct} {
		err := step(ctx, from)
		if errors.Is(err, ErrNotSummed) {
			return nil, c.notSummed()
		}
		if err != nil {
			return nil, err
		}
	}
	c.reportStatuses(t)
	c.reportKinds(t)
	return c.reportLabels(t), nil
}

// loadLegend leaves it empty if there is none. All labels are then unlisted.
func (c *counting) loadLegend(ctx context.Context, from Snapshot) error {
	legend, err := LoadLegend(ctx, from)
	if legend != nil {
		c.legend, c.selector.listed = legend, legend.reliable()
	}
	return err
}

// notSummed returns the error for a selection whose unlisted labels have too many runs.
func (c *counting) notSummed() error {
	chosen := func(label filter.Pair) bool { return slices.Contains(c.legend.New, label) }
	if slices.ContainsFunc(c.selector.unlisted(), chosen) {
		return ErrNotYetSummed
	}
	return ErrNotSummed
}

// knowsName reports whether the cells tell which runs have a label.
func (c *counting) knowsName(name string) bool {
	return name == filter.LabelError || slices.Contains(c.selector.listed, filter.Pair{Name: name})
}

// correct makes up for the runs that their cells misjudge, since they have unlisted labels.
func (c *counting) correct(ctx context.Context, from Snapshot) error {
	unlisted := c.selector.unlisted()
	if len(unlisted) == 0 {
		return nil
	}
	return from.Labelled(ctx, unlisted, c.times, func(run *Change) {
		g, byCell := c.judge(run)
		truly := run.Usable() && c.selector.admits(g.kind, g.marks) && c.selector.ofRuns(g.kind, run.Labels).Has(run.Status)
		if truly == byCell {
			return
		}
		n := int64(1)
		if byCell {
			n = -1
		}
		i, _ := slot(run.Status)
		c.buckets[c.bucket(run.Created)][i] += n
		c.sumOf(g)[i] += n
	})
}

// judge returns the group of a change, and whether the sums count it as selected.
func (c *counting) judge(change *Change) (g group, selected bool) {
	cell := c.legend.Cell(change)
	g = group{c.selector.kind([]byte(cell.Kind)), cell.Marks}
	return g, change.Usable() && c.selector.ofCell(g.kind, g.marks).Has(change.Status)
}

func (c *counting) sumOf(g group) *counts {
	if c.selector.listed == nil { // the marks are of no interest
		g.marks = 0
	}
	sum := c.groups[g]
	if sum == nil {
		sum = new(counts)
		c.groups[g] = sum
	}
	return sum
}

// Times returns the creation times in a range.
func Times(r filter.Range) Span {
	times := Always
	if !r.Since.IsZero() {
		times.First = stored.Nanos(r.Since)
	}
	if !r.Until.IsZero() {
		times.Last = max(stored.Nanos(r.Until), Always.First+1) - 1
	}
	return times
}

// descend counts all that the nodes can tell.
func (c *counting) descend(ctx context.Context, from Snapshot) error {
	wanted := want(nil, Root, Root, c.someCells || c.grouping && c.inside(Root))
	if err := c.load(ctx, from, wanted, []period{Root}); err != nil {
		return err
	}
	if _, ok := c.nodes[Root]; !ok {
		c.leaves = []period{Root}
		return nil
	}
	err := c.visit(Root, false)
	for err == nil && len(c.later) > 0 {
		parents := c.later
		c.later = nil
		err = c.load(ctx, from, nil, parents)
		for _, p := range parents {
			err = cmp.Or(err, c.visitChildren(p))
		}
	}
	return err
}

// load fetches the children of parents. To save round trips, it also fetches
// what may be needed below them, as long as that is little.
func (c *counting) load(ctx context.Context, from Snapshot, wanted []Wanted, parents []period) error {
	const maxAhead = 128
	parents = slices.DeleteFunc(slices.Clone(parents), func(p period) bool { return !c.divided(p) })
	for left := maxAhead; len(parents) > 0 && left >= 0; left -= len(parents) {
		var below []period
		for _, p := range parents {
			first, last := p.children(c.times)
			c.children[p] = []period{}
			wanted = want(wanted, first, last, c.someCells || c.grouping && !c.inside(p))
			for _, t := range c.cutsIn(p) {
				if child := at(p.level()+1, t); child.divisible() && c.divided(child) && (below == nil || below[len(below)-1] != child) {
					below = append(below, child)
				}
			}
		}
		parents = below
	}
	nodes, err := from.Load(ctx, wanted)
	for _, n := range nodes {
		p := period(n.Key)
		c.nodes[p] = n
		if p != Root {
			parent := at(p.level()-1, p.span().First)
			c.children[parent] = append(c.children[parent], p)
		}
	}
	return err
}

// cutsIn returns the times in p, and among those counted, at which it may be divided.
func (c *counting) cutsIn(p period) []int64 {
	s := p.span().intersect(c.times)
	return slices.Concat([]int64{s.First}, c.edges[c.bucket(s.First):c.bucket(s.Last)], []int64{s.Last})
}

// inside reports whether all the times of p are counted.
func (c *counting) inside(p period) bool { return p.span().within(c.times) }

// divided reports whether the runs of p do not all go to the same bucket.
func (c *counting) divided(p period) bool {
	s := p.span()
	return !s.within(c.times) || c.bucket(s.First) != c.bucket(s.Last)
}

func (c *counting) bucket(t int64) int {
	return sort.Search(len(c.edges), func(i int) bool { return c.edges[i] > t })
}

// visit counts a node. grouped says that an ancestor has given its groups.
func (c *counting) visit(p period, grouped bool) error {
	node, ok := c.nodes[p]
	if !ok {
		return nil
	}
	if c.grouping && !grouped && c.inside(p) {
		if err := c.readTable(&node, c.sumOf); err != nil {
			return err
		}
	}
	if !c.divided(p) {
		bucket := &c.buckets[c.bucket(p.span().First)]
		if c.someCells {
			return c.readTable(&node, func(group) *counts { return bucket })
		}
		_, err := bucket.read(node.Statuses, c.selector.statuses)
		return err
	}
	switch split, err := node.split(); {
	case err != nil:
		return err
	case !split:
		c.leaves = append(c.leaves, p)
	case c.children[p] == nil:
		c.later = append(c.later, p)
	default:
		return c.visitChildren(p)
	}
	return nil
}

func (c *counting) visitChildren(p period) error {
	grouped := c.inside(p)
	for _, child := range c.children[p] {
		if err := c.visit(child, grouped); err != nil {
			return err
		}
	}
	return nil
}

// readTable adds the selected runs of each of a node's cells to some counts.
func (c *counting) readTable(n *Node, into func(group) *counts) error {
	return eachKind(n.Workflows, func(text, cells []byte) error {
		k := c.selector.kind(text)
		if k == nil {
			return nil
		}
		return readCells(cells, func(marks Marks) (*counts, filter.StatusSet) {
			return into(group{k, marks}), c.selector.ofCell(k, marks)
		})
	})
}

// readRuns counts the runs of the leaves, and elsewhere the pending changes.
func (c *counting) readRuns(ctx context.Context, from Snapshot) error {
	slices.SortFunc(c.leaves, func(a, b period) int { return cmp.Compare(a.span().First, b.span().First) })
	_, rooted := c.nodes[Root]
	var read, ungrouped []Span // the second are those of the first that no node has given the groups of
	for _, p := range c.leaves {
		s := p.span().intersect(c.times)
		if !rooted || !c.inside(p) {
			ungrouped = append(ungrouped, s)
		}
		if n := len(read) - 1; n >= 0 && read[n].Last+1 == s.First {
			read[n].Last = s.Last
		} else {
			read = append(read, s)
		}
	}
	return from.Read(ctx, read, rooted, func(change *Change, pending bool) {
		g, selected := c.judge(change)
		if !selected || !c.times.has(change.Created) {
			return
		}
		i, _ := slot(change.Status)
		if !pending || !holds(read, change.Created) {
			c.buckets[c.bucket(change.Created)][i] += change.N
		}
		if c.grouping && pending != holds(ungrouped, change.Created) {
			c.sumOf(g)[i] += change.N
		}
	})
}

// holds reports whether one of some ascending spans holds a time.
func holds(spans []Span, t int64) bool {
	i, _ := slices.BinarySearchFunc(spans, t, func(s Span, t int64) int { return cmp.Compare(s.Last, t) })
	return i < len(spans) && spans[i].has(t)
}

func (c *counting) reportStatuses(t *storage.Tally) {
	for status := range c.selector.statuses.All() {
		i, _ := slot(status)
		var total int64
		for b := range c.buckets {
			n := c.buckets[b][i]
			total += n
			if b > 0 && n != 0 {
				t.AddBucket(t.Edges[b-1], status, int(n))
			}
		}
		t.AddStatus(status, int(total))
	}
}

// reportKinds counts by workflow and by error code.
func (c *counting) reportKinds(t *storage.Tally) {
	runs := map[*kind]int{}
	for g, sum := range c.groups {
		runs[g.kind] += int(sum.total())
	}
	byName := func(a, b *kind) int { return cmp.Compare(a.name, b.name) } // so that of several, the same is kept
	for _, k := range slices.SortedFunc(maps.Keys(runs), byName) {
		if t.ByWorkflow && runs[k] != 0 {
			t.AddWorkflow(k.workflow, k.name, runs[k])
		}
		if k.code != "" && slices.Contains(t.Labels, filter.LabelError) {
			t.AddLabel(filter.LabelError, k.code, runs[k])
		}
	}
}

// reportLabels counts by each name of which the selected runs have only listed values, and
// returns the other names.
func (c *counting) reportLabels(t *storage.Tally) (left []string) {
	runs := map[filter.Pair]int{}
	for i, label := range c.selector.listed {
		if !slices.Contains(t.Labels, label.Name) {
			continue
		}
		for g, sum := range c.groups {
			if g.marks&labelMark(i) != 0 {
				runs[label] += int(sum.total())
			}
		}
	}
	for _, name := range t.Labels {
		if !c.knowsName(name) || runs[filter.Pair{Name: name}] != 0 {
			left = append(left, name)
		}
	}
	for label, n := range runs {
		if !slices.Contains(left, label.Name) && n != 0 {
			t.AddLabel(label.Name, label.Value, n)
		}
	}
	return left
}
