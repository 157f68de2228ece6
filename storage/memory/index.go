package memory

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A key is a position in a list.
type key struct {
	time  int64 // for runs, in Unix seconds
	nanos int32
	id    string
}

func keyAt(t time.Time, id string) key { return key{t.Unix(), int32(t.Nanosecond()), id} }

func (k key) compare(other key) int {
	switch {
	case k.time != other.time:
		return cmp.Compare(k.time, other.time)
	case k.nanos != other.nanos:
		return cmp.Compare(k.nanos, other.nanos)
	}
	return strings.Compare(k.id, other.id)
}

type item[V any] struct {
	key
	value V
}

// An index keeps items in key order. It is a B-tree whose nodes know their
// sizes, so it finds the rank of a key, and so counts a range, without reading
// the items. A nil index is empty.
type index[V any] struct {
	size  int
	items []item[V]         // of a leaf
	below []item[*index[V]] // of any other node, each under a key that none of its own is below
}

const maxWidth = 128

func (x *index[V]) len() int {
	if x == nil {
		return 0
	}
	return x.size
}

// child returns which node below x would hold k.
func (x *index[V]) child(k key) int {
	i, found := slices.BinarySearchFunc(x.below[1:], k, item[*index[V]].compare)
	if found {
		i++
	}
	return i
}

// rank returns how many items lie below k, and whether k is there.
func (x *index[V]) rank(k key) (n int, found bool) {
	if x == nil {
		return 0, false
	}
	for len(x.below) > 0 {
		i := x.child(k)
		for _, c := range x.below[:i] {
			n += c.value.size
		}
		x = x.below[i].value
	}
	i, found := slices.BinarySearchFunc(x.items, k, item[V].compare)
	return n + i, found
}

// leaf returns the leaf that holds the item of a rank, and its place there.
func (x *index[V]) leaf(rank int) ([]item[V], int) {
	for len(x.below) > 0 {
		i := 0
		for ; rank >= x.below[i].value.size; i++ {
			rank -= x.below[i].value.size
		}
		x = x.below[i].value
	}
	return x.items, rank
}

// set adds an item, or replaces the one with its key.
func (x *index[V]) set(k key, value V) {
	if _, right := x.insert(item[V]{k, value}); right.value != nil {
		left := new(*x)
		*x = index[V]{size: left.size + right.value.size, below: []item[*index[V]]{{value: left}, right}}
	}
}

// insert returns how many items it added, and the node that it split off x, if any.
func (x *index[V]) insert(it item[V]) (added int, right item[*index[V]]) {
	var split index[V]
	if len(x.below) == 0 {
		i, found := slices.BinarySearchFunc(x.items, it.key, item[V].compare)
		if found {
			x.items[i] = it
			return 0, right
		}
		added = 1
		if insertOrSplit(&x.items, &split.items, i, it) {
			right.key, split.size = split.items[0].key, len(split.items)
		}
	} else {
		i := x.child(it.key)
		var sibling item[*index[V]]
		added, sibling = x.below[i].value.insert(it)
		if sibling.value != nil && insertOrSplit(&x.below, &split.below, i+1, sibling) {
			right.key = split.below[0].key
			for _, c := range split.below {
				split.size += c.value.size
			}
		}
	}
	x.size += added - split.size
	if split.size > 0 {
		right.value = new(split)
	}
	return added, right
}

// insertOrSplit inserts it into *s at i. If *s is full, its end moves to *rest.
func insertOrSplit[T any](s, rest *[]T, i int, it T) (split bool) {
	switch {
	case len(*s) < maxWidth:
		*s = slices.Insert(*s, i, it)
		return false
	case i == maxWidth: // the newest item, as most are: leave the node full
		*rest = []T{it}
	default:
		all := slices.Insert(*s, i, it)
		*s, *rest = slices.Clone(all[:maxWidth/2]), slices.Clone(all[maxWidth/2:])
	}
	return true
}

// delete removes k, which the index holds. A node goes when it is empty.
func (x *index[V]) delete(k key) {
	x.size--
	if len(x.below) == 0 {
		i, _ := slices.BinarySearchFunc(x.items, k, item[V].compare)
		x.items = slices.Delete(x.items, i, i+1)
		return
	}
	i := x.child(k)
	x.below[i].value.delete(k)
	if x.below[i].value.size == 0 {
		x.below = slices.Delete(x.below, i, i+1)
	}
}

// A span is the items of the ranks [from, to) in an index that does not change
// meanwhile. It is consumed from one end.
type span[V any] struct {
	index     *index[V]
	from, to  int
	ascending bool

	leaf []item[V] // that holds the next item, if it has been looked up
	i    int
}

// all returns the span of the whole index.
func (x *index[V]) all(ascending bool) span[V] {
	return span[V]{index: x, to: x.len(), ascending: ascending}
}

func (s *span[V]) len() int { return max(0, s.to-s.from) }

// beyond narrows an untouched span to the items that come after k in its order.
func (s *span[V]) beyond(k key) {
	n, found := s.index.rank(k)
	switch {
	case !s.ascending:
		s.to = min(s.to, n)
	case found:
		s.from = max(s.from, n+1)
	default:
		s.from = max(s.from, n)
	}
}

// item returns the next item, or nil after the last.
func (s *span[V]) item() *item[V] {
	switch {
	case s.from >= s.to:
		return nil
	case uint(s.i) < uint(len(s.leaf)):
	case s.ascending:
		s.leaf, s.i = s.index.leaf(s.from)
	default:
		s.leaf, s.i = s.index.leaf(s.to - 1)
	}
	return &s.leaf[s.i]
}

// next passes the item that item returned.
func (s *span[V]) next() {
	if s.ascending {
		s.from, s.i = s.from+1, s.i+1
	} else {
		s.to, s.i = s.to-1, s.i-1
	}
}

// indexes holds one index for each list that has items.
type indexes[L comparable, V any] map[L]*index[V]

func (m indexes[L, V]) set(list L, k key, value V) {
	x := m[list]
	if x == nil {
		x = new(index[V])
		m[list] = x
	}
	x.set(k, value)
}

func (m indexes[L, V]) delete(list L, k key) {
	x := m[list]
	x.delete(k)
	if x.size == 0 {
		delete(m, list)
	}
}
