package rollup

import (
	"cmp"
	"context"
	"slices"
	"sort"

	"github.com/listruns/listruns/filter"
)

// A Tree is a tenant's nodes, in a transaction that keeps other writers of nodes out.
type Tree interface {
	Loader

	// Save deletes the nodes whose keys are in gone, then adds or replaces others.
	Save(ctx context.Context, gone []Span, nodes []Node) error

	// Settled returns the runs of some times less the changes that are pending,
	// which is what the nodes of those times must hold. No write of a run alters it.
	Settled(ctx context.Context, times Span) ([]Change, error)

	// Ahead returns the time of the n'th run since a time, or the last of all times.
	Ahead(ctx context.Context, since int64, n int) (int64, error)

	// Sample looks at no more than among runs, and returns the labels of one in so many, by chance.
	Sample(ctx context.Context, among, oneIn int64) ([][]filter.Pair, error)
}

// Fold adds changes that have just ceased to be pending to a tree that has a root. They
// may be any of those that were pending, even a run's end without its beginning.
//
// It also keeps the legend up to date. While that is changing, it marks about batch runs
// anew, and reports whether more are left.
func Fold(ctx context.Context, tree Tree, changes []Change, batch int) (more bool, err error) {
	f := newFolding(tree, nil, Always.Last)
	f.isFold = true
	runs, err := f.loadTop(ctx, changes)
	if err != nil {
		return false, err
	}
	legend := f.legend
	entries := legend.entries(changes)
	for _, e := range entries {
		runs += e.n
	}
	legend.ReviewIn -= int64(len(changes))
	if legend.ReviewIn <= 0 && !legend.isChanging() {
		if err := legend.review(ctx, tree, runs); err != nil {
			return false, err
		}
	}
	if legend.isChanging() {
		moves, err := legend.advance(ctx, tree, batch)
		if err != nil {
			return false, err
		}
		entries = append(entries, moves...)
	}
	return legend.isChanging(), f.apply(ctx, entries)
}

// Rebuild makes the tree anew from the runs, a part at a time.
func Rebuild(ctx context.Context, tree Tree, legend *Legend) error {
	const part = 8192
	if err := tree.Save(ctx, []Span{Always}, nil); err != nil {
		return err
	}
	for first := Always.First; ; {
		last, err := tree.Ahead(ctx, first, part)
		if err != nil {
			return err
		}
		runs, err := tree.Settled(ctx, Span{first, last})
		if err != nil {
			return err
		}
		if err := newFolding(tree, legend, last).apply(ctx, legend.entries(runs)); err != nil {
			return err
		}
		if last == Always.Last {
			return nil
		}
		first = last + 1
	}
}

// Holds reports whether the tree is right about the runs that were created around a time.
// It reads a node of each level and the runs of one leaf. A damaged node counts for right,
// since [Count] does not rely on it.
func Holds(ctx context.Context, tree Tree, created int64) (bool, error) {
	f := newFolding(tree, nil, Always.Last)
	if err := f.load(ctx, pathsTo(created)); err != nil {
		return false, err
	}
	if f.stored[Root].Statuses == nil {
		return true, nil
	}
	leaf := period(Root)
	var stored counts
	for f.stored[leaf].Statuses != nil {
		var c counts
		if _, err := c.read(f.stored[leaf].Statuses, filter.AllStatuses); err != nil {
			return true, nil
		}
		if c.total() <= Few || !leaf.divisible() {
			stored = c
			break
		}
		leaf = at(leaf.level()+1, created)
	}
	runs, err := tree.Settled(ctx, leaf.span())
	if err != nil {
		return false, err
	}
	var settled counts
	for _, e := range new(Legend).entries(runs) {
		settled[e.slot] += e.n
	}
	return settled == stored, nil
}

// A folding is one pass of entries through a tree.
type folding struct {
	tree    Tree
	legend  *Legend
	horizon int64 // the tree holds no later run
	isFold  bool  // and not a part of a rebuild

	stored  map[period]Node // those that have been looked for; without Statuses if there is none
	gone    []Span
	changed []Node
}

func newFolding(tree Tree, legend *Legend, horizon int64) *folding {
	return &folding{tree: tree, legend: legend, horizon: horizon, stored: map[period]Node{}}
}

// loadTop loads the legend and the root, and returns the root's number of runs. Since changes
// mostly lie close together, it also fetches the nodes on the way down to the first and the last.
func (f *folding) loadTop(ctx context.Context, changes []Change) (runs int64, err error) {
	periods := []period{LegendKey, Root}
	if len(changes) > 0 {
		byTime := func(a, b Change) int { return cmp.Compare(a.Created, b.Created) }
		periods = append(periods, pathsTo(slices.MinFunc(changes, byTime).Created, slices.MaxFunc(changes, byTime).Created)...)
	}
	if err := f.load(ctx, periods); err != nil {
		return 0, err
	}
	stored := f.stored[LegendKey]
	f.legend, err = stored.Legend()
	if err != nil {
		return 0, err
	}
	var root counts
	_, err = root.read(f.stored[Root].Statuses, filter.AllStatuses)
	return root.total(), err
}

// pathsTo returns the periods of every level that hold some times.
func pathsTo(times ...int64) (periods []period) {
	for level := range lengths {
		for _, t := range times {
			periods = append(periods, at(level, t))
		}
	}
	return periods
}

// A visit brings entries to a node.
type visit struct {
	period
	entries []entry // by time
	whole   bool    // they are all that the node is to hold
}

// apply goes down the tree a level at a time, and then saves it.
func (f *folding) apply(ctx context.Context, entries []entry) error {
	level := []visit{{period: Root, entries: sortByTime(entries)}}
	for len(level) > 0 {
		periods := make([]period, len(level))
		for i, v := range level {
			periods[i] = v.period
		}
		if err := f.load(ctx, periods); err != nil {
			return err
		}
		var below []visit
		for _, v := range level {
			visits, err := f.visit(ctx, v)
			if err != nil {
				return err
			}
			below = append(below, visits...)
		}
		level = below
	}
	if len(f.changed) > 0 && f.changed[0].Key == Root { // the legend comes and goes with the root
		f.changed = append(f.changed, f.legend.node())
	} else if f.stored[Root].Statuses != nil {
		f.gone = append(f.gone, Span{LegendKey, LegendKey})
	}
	return f.tree.Save(ctx, f.gone, f.changed)
}

func sortByTime(entries []entry) []entry {
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.created, b.created) })
	return entries
}

// Usable reports whether a change is about runs that can be listed. No other is counted.
func (c *Change) Usable() bool {
	_, ok := slot(c.Status)
	return ok && filter.ValidateWorkflowID(c.Workflow) == nil
}

// load fetches those of some nodes that have not been looked for.
func (f *folding) load(ctx context.Context, periods []period) error {
	var wanted []Wanted
	for _, p := range periods {
		if _, asked := f.stored[p]; !asked {
			f.stored[p], wanted = Node{}, want(wanted, p, p, true)
		}
	}
	if wanted == nil {
		return nil
	}
	nodes, err := f.tree.Load(ctx, wanted)
	for _, n := range nodes {
		f.stored[period(n.Key)] = n
	}
	return err
}

// visit changes one node, and returns the visits that its children need.
func (f *folding) visit(ctx context.Context, v visit) (below []visit, err error) {
	old := f.stored[v.period]
	existed, wasSplit := old.Statuses != nil, false
	if existed {
		wasSplit, err = old.split()
		if err != nil {
			return nil, err
		}
	}
	added := table{}
	for _, e := range v.entries {
		added.of(e.Cell)[e.slot] += e.n
	}
	old.Key = int64(v.period)
	node, total, err := added.addTo(old)
	if err != nil {
		return nil, err
	}
	isSplit := total > Few && v.divisible()

	// A tenant with few runs has no root, unless more are about to follow.
	needless := node.Workflows == nil || v.period == Root && !isSplit && f.horizon == Always.Last
	switch {
	case !needless:
		f.changed = append(f.changed, node)
	case existed:
		f.gone = append(f.gone, Span{node.Key, node.Key})
	}

	switch {
	case wasSplit && isSplit:
		return v.divide(), nil
	case wasSplit:
		f.gone = append(f.gone, v.descendants()...)
	case isSplit:
		return f.split(ctx, v)
	}
	return nil, nil
}

// split returns the visits that give a leaf its children.
func (f *folding) split(ctx context.Context, v visit) ([]visit, error) {
	// In a fold, even a node that did not exist may have had changes, which cancelled out.
	if !v.whole && (f.isFold || f.stored[v.period].Statuses != nil) {
		runs, err := f.tree.Settled(ctx, v.span().intersect(Span{Always.First, f.horizon}))
		if err != nil {
			return nil, err
		}
		v.entries = sortByTime(f.legend.entries(runs))
	}
	below := v.divide()
	for i := range below {
		below[i].whole = true
		f.stored[below[i].period] = Node{}
	}
	return below, nil
}

// divide hands the entries on to the children that they concern.
func (v visit) divide() (children []visit) {
	for rest := v.entries; len(rest) > 0; {
		child := at(v.level()+1, rest[0].created)
		last := child.span().Last
		n := sort.Search(len(rest), func(i int) bool { return rest[i].created > last })
		children, rest = append(children, visit{period: child, entries: rest[:n]}), rest[n:]
	}
	return children
}
