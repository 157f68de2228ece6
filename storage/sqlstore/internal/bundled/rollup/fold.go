package rollup

import (
	"cmp"
	"context"
	"errors"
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
}

// ErrNoRoot says that a tree that was to be folded into has no root.
var ErrNoRoot = errors.New("the stored counts have no root")

// Fold adds changes that have just ceased to be pending to a tree that has a root. They
// may be any of those that were pending, even a run's end without its beginning.
func Fold(ctx context.Context, tree Tree, changes []Change) error {
	f := newFolding(tree, Always.Last)
	f.needsRoot = true
	return f.apply(ctx, changes)
}

// Rebuild makes the tree anew from the runs, a part at a time.
func Rebuild(ctx context.Context, tree Tree) error {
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
		if err := newFolding(tree, last).apply(ctx, runs); err != nil {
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
	f := newFolding(tree, Always.Last)
	if err := f.load(ctx, []visit{{period: Root, changes: []Change{{Created: created}}}}); err != nil {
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
	for _, c := range usable(runs) {
		i, _ := slot(c.Status)
		settled[i] += c.N
	}
	return settled == stored, nil
}

// A folding is one pass of changes through a tree.
type folding struct {
	tree      Tree
	horizon   int64 // the tree holds no later run
	needsRoot bool
	stored    map[period]Node // those that have been looked for; without Statuses if there is none
	gone      []Span
	changed   []Node
}

func newFolding(tree Tree, horizon int64) *folding {
	return &folding{tree: tree, horizon: horizon, stored: map[period]Node{}}
}

// A visit brings changes to a node.
type visit struct {
	period
	changes []Change // by time
	whole   bool     // they are all that the node is to hold
}

// apply goes down the tree a level at a time, and then saves it.
func (f *folding) apply(ctx context.Context, changes []Change) error {
	level := []visit{{period: Root, changes: usable(changes)}}
	for len(level) > 0 {
		if err := f.load(ctx, level); err != nil {
			return err
		}
		if f.needsRoot && f.stored[Root].Statuses == nil {
			return ErrNoRoot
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
	return f.tree.Save(ctx, f.gone, f.changed)
}

// usable returns changes by time, without those of rows that cannot be listed.
func usable(changes []Change) []Change {
	changes = slices.DeleteFunc(changes, func(c Change) bool { return !c.Usable() })
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Created, b.Created) })
	return changes
}

// Usable reports whether a change is about runs that can be listed. No other is counted.
func (c *Change) Usable() bool {
	_, ok := slot(c.Status)
	return ok && filter.ValidateWorkflowID(c.Workflow) == nil
}

// load fetches the nodes of some visits. Since changes mostly lie close together,
// it also fetches those on the way down to the first and the last.
func (f *folding) load(ctx context.Context, visits []visit) error {
	var wanted []Wanted
	ask := func(p period) {
		if _, asked := f.stored[p]; !asked {
			f.stored[p], wanted = Node{}, want(wanted, p, p, true)
		}
	}
	for _, v := range visits {
		ask(v.period)
	}
	if wanted == nil {
		return nil
	}
	if root := visits[0]; root.period == Root && len(root.changes) > 0 {
		for level := 1; level < len(lengths); level++ {
			ask(at(level, root.changes[0].Created))
			ask(at(level, root.changes[len(root.changes)-1].Created))
		}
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
	for i := range v.changes {
		added.add(&v.changes[i])
	}
	node, total, err := added.addTo(v.period, old.Workflows)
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
	if !v.whole && (f.needsRoot || f.stored[v.period].Statuses != nil) {
		runs, err := f.tree.Settled(ctx, v.span().intersect(Span{Always.First, f.horizon}))
		if err != nil {
			return nil, err
		}
		v.changes = usable(runs)
	}
	below := v.divide()
	for i := range below {
		below[i].whole = true
		f.stored[below[i].period] = Node{}
	}
	return below, nil
}

// divide hands the changes on to the children that they concern.
func (v visit) divide() (children []visit) {
	for rest := v.changes; len(rest) > 0; {
		child := at(v.level()+1, rest[0].Created)
		last := child.span().Last
		n := sort.Search(len(rest), func(i int) bool { return rest[i].Created > last })
		children, rest = append(children, visit{period: child, changes: rest[:n]}), rest[n:]
	}
	return children
}
