package rollup

import (
	"cmp"
	"context"
	"math"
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

// Fold adds changes that have just ceased to be pending to a tree that has a root.
// They are all that were pending for their times.
func Fold(ctx context.Context, tree Tree, changes []Change) error {
	return apply(ctx, tree, changes, math.MaxInt64)
}

// Rebuild makes the tree anew from the runs, a part at a time.
func Rebuild(ctx context.Context, tree Tree) error {
	const part = 8192
	err := tree.Save(ctx, []Span{Always}, nil)
	for times := Always; err == nil; times.First = times.Last + 1 {
		if times.Last, err = tree.Ahead(ctx, times.First, part); err != nil {
			break
		}
		var runs []Change
		if runs, err = tree.Settled(ctx, times); err == nil {
			err = apply(ctx, tree, runs, times.Last)
		}
		if times.Last == Always.Last {
			break
		}
	}
	return err
}

// A folding is one pass of changes through a tree.
type folding struct {
	tree    Tree
	horizon int64           // the tree holds no later run
	stored  map[period]Node // those that have been looked for; without Statuses if there is none
	gone    []Span
	changed []Node
}

// A visit brings changes to a node.
type visit struct {
	period
	changes []Change // by time
	orphan  bool     // an ancestor no longer has children
}

func apply(ctx context.Context, tree Tree, changes []Change, horizon int64) error {
	f := folding{tree: tree, horizon: horizon, stored: map[period]Node{}}
	for level := []visit{{period: Root, changes: usable(changes)}}; len(level) > 0; {
		if err := f.load(ctx, level); err != nil {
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
	return tree.Save(ctx, f.gone, f.changed)
}

// usable returns changes by time, without those of rows that cannot be listed.
func usable(changes []Change) []Change {
	changes = slices.DeleteFunc(changes, func(c Change) bool { return !c.usable() })
	slices.SortFunc(changes, func(a, b Change) int { return cmp.Compare(a.Created, b.Created) })
	return changes
}

func (c *Change) usable() bool {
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
	old, sums := f.stored[v.period], table{}
	existed, wasSplit := old.Key == int64(v.period) && old.Statuses != nil, false
	if existed {
		if wasSplit, err = old.split(); err == nil {
			err = readTable(old.Workflows, filter.AllStatuses, sums.of)
		}
		if err != nil {
			return nil, err
		}
	}
	for i := range v.changes {
		sums.add(&v.changes[i])
	}
	node, total := sums.node(v.period)
	isSplit := !v.orphan && total > Few && v.divisible()
	switch needless := node.Workflows == nil || v.period == Root && !isSplit && f.horizon == Always.Last; {
	case v.orphan:
	case !needless:
		f.changed = append(f.changed, node)
	case existed:
		f.gone = append(f.gone, Span{node.Key, node.Key})
	}
	switch {
	case wasSplit:
		if !isSplit {
			first, last := v.children(Always)
			f.gone = append(f.gone, Span{int64(first), int64(last)})
		}
		for _, child := range v.divide() {
			child.orphan = !isSplit
			below = append(below, child)
		}
	case isSplit:
		if existed {
			if v.changes, err = f.tree.Settled(ctx, v.span().intersect(Span{Always.First, f.horizon})); err != nil {
				return nil, err
			}
			v.changes = usable(v.changes)
		}
		below = v.divide()
		for _, child := range below {
			f.stored[child.period] = Node{} // a leaf had none
		}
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
