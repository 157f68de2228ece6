package rollup

import (
	"cmp"
	"context"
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
}

// A counting is one call of [Count].
type counting struct {
	selection     *stored.Selection
	statuses      filter.StatusSet
	byKind        bool
	someWorkflows bool // only some are selected
	times         Span
	edges         []int64 // of the buckets

	nodes    map[period]Node
	children map[period][]period // of those whose children have been loaded
	later    []period            // those whose children are needed, and are not
	leaves   []period            // those that an edge divides, so that their runs are read

	buckets []counts // before the first edge, then from each
	kinds   table
}

// Count adds the runs of a countable selection to t, and of their labels
// [filter.LabelError]. If it fails, it has added nothing.
func Count(ctx context.Context, from Snapshot, s *stored.Selection, t *storage.Tally) error {
	c := counting{
		selection: s, statuses: cmp.Or(s.Statuses, filter.AllStatuses), times: Times(s.Created),
		byKind:        t.ByWorkflow || slices.Contains(t.Labels, filter.LabelError),
		someWorkflows: s.Workflows != nil || s.Named != nil,
		nodes:         map[period]Node{}, children: map[period][]period{}, buckets: make([]counts, len(t.Edges)+1), kinds: table{},
	}
	if c.times.First > c.times.Last || s.Empty() {
		return nil
	}
	for _, edge := range t.Edges {
		c.edges = append(c.edges, stored.Nanos(edge))
	}
	if err := c.descend(ctx, from); err != nil {
		return err
	}
	if err := c.readRuns(ctx, from); err != nil {
		return err
	}
	c.report(t)
	return nil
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
	wanted := want(nil, Root, Root, c.someWorkflows || c.byKind && c.inside(Root))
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
			wanted = want(wanted, first, last, c.someWorkflows || c.byKind && !c.inside(p))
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

// visit counts a node. grouped says that an ancestor has given its kinds.
func (c *counting) visit(p period, grouped bool) error {
	node, ok := c.nodes[p]
	if !ok {
		return nil
	}
	if c.byKind && !grouped && c.inside(p) {
		if err := c.readTable(&node, c.kinds.of); err != nil {
			return err
		}
	}
	if !c.divided(p) {
		bucket := &c.buckets[c.bucket(p.span().First)]
		if c.someWorkflows {
			return c.readTable(&node, func([]byte) *counts { return bucket })
		}
		_, err := bucket.read(node.Statuses, c.statuses)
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

// readTable reads the selected workflows of a node.
func (c *counting) readTable(n *Node, into func(kind []byte) *counts) error {
	return readTable(n.Workflows, c.statuses, func(kind []byte) *counts {
		if c.someWorkflows {
			if workflow, _, name := splitKind(string(kind)); !c.selection.HasWorkflow(workflow, name) {
				return nil
			}
		}
		return into(kind)
	})
}

// readRuns counts the runs of the leaves, and elsewhere the pending changes.
func (c *counting) readRuns(ctx context.Context, from Snapshot) error {
	slices.SortFunc(c.leaves, func(a, b period) int { return cmp.Compare(a.span().First, b.span().First) })
	_, rooted := c.nodes[Root]
	var read, ungrouped []Span // the second are those of the first that no node has given the kinds of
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
		if !c.times.has(change.Created) || !c.statuses.Has(change.Status) || !c.selection.HasWorkflow(change.Workflow, change.Name) || !change.Usable() {
			return
		}
		i, _ := slot(change.Status)
		if !pending || !holds(read, change.Created) {
			c.buckets[c.bucket(change.Created)][i] += change.N
		}
		if c.byKind && pending != holds(ungrouped, change.Created) {
			c.kinds.add(change)
		}
	})
}

// holds reports whether one of some ascending spans holds a time.
func holds(spans []Span, t int64) bool {
	i, _ := slices.BinarySearchFunc(spans, t, func(s Span, t int64) int { return cmp.Compare(s.Last, t) })
	return i < len(spans) && spans[i].has(t)
}

func (c *counting) report(t *storage.Tally) {
	for status := range c.statuses.All() {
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
	for _, kind := range slices.Sorted(maps.Keys(c.kinds)) { // so that of several names, the same is kept
		workflow, code, name := splitKind(kind)
		runs := int(c.kinds[kind].total())
		if t.ByWorkflow && runs != 0 {
			t.AddWorkflow(workflow, name, runs)
		}
		if code != "" && slices.Contains(t.Labels, filter.LabelError) {
			t.AddLabel(filter.LabelError, code, runs)
		}
	}
}
