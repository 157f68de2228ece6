package memory

import (
	"cmp"
	"slices"
	"strings"
)

// A key is a position in a list.
type key struct {
	time int64
	id   string
}

func (k key) compare(other key) int {
	if c := cmp.Compare(k.time, other.time); c != 0 {
		return c
	}
	return strings.Compare(k.id, other.id)
}

type item[V any] struct {
	key
	value V
}

// An index keeps items in key order. They lie in chunks, so that a write in
// the middle of a million moves only a few hundred. No chunk is empty.
type index[V any] struct {
	chunks [][]item[V]
}

const maxChunk = 256

// search returns where k is or would be inserted. The index is not empty.
func (x *index[V]) search(k key) (chunk, i int, found bool) {
	chunk, _ = slices.BinarySearchFunc(x.chunks[:len(x.chunks)-1], k, func(c []item[V], k key) int {
		return c[len(c)-1].compare(k)
	})
	i, found = slices.BinarySearchFunc(x.chunks[chunk], k, item[V].compare)
	return chunk, i, found
}

func (x *index[V]) set(k key, value V) {
	it := item[V]{k, value}
	if len(x.chunks) == 0 {
		x.chunks = append(x.chunks, []item[V]{it})
		return
	}
	c, i, found := x.search(k)
	switch chunk := x.chunks[c]; {
	case found:
		chunk[i] = it
	case len(chunk) < maxChunk:
		x.chunks[c] = slices.Insert(chunk, i, it)
	case i == maxChunk: // the newest item, as most are: leave the chunk full
		x.chunks = append(x.chunks, []item[V]{it})
	default:
		x.chunks = slices.Insert(x.chunks, c+1, slices.Clone(chunk[maxChunk/2:]))
		x.chunks[c] = slices.Delete(chunk, maxChunk/2, maxChunk)
		x.set(k, value)
	}
}

// delete removes k, which the index holds.
func (x *index[V]) delete(k key) {
	c, i, _ := x.search(k)
	if x.chunks[c] = slices.Delete(x.chunks[c], i, i+1); len(x.chunks[c]) == 0 {
		x.chunks = slices.Delete(x.chunks, c, c+1)
	}
}

// A walker goes through an index that does not change meanwhile.
type walker[V any] struct {
	chunks   [][]item[V]
	chunk, i int
	step     int // +1 or -1
}

// walk returns a walker at the first item beyond after, or at the very first
// if after is nil. The index may be nil.
func (x *index[V]) walk(after *key, ascending bool) walker[V] {
	if x == nil || len(x.chunks) == 0 {
		return walker[V]{}
	}
	w := walker[V]{chunks: x.chunks, step: -1}
	if ascending {
		w.step = +1
	}
	// Stand one step short of the first item.
	switch {
	case after != nil:
		var found bool
		if w.chunk, w.i, found = x.search(*after); ascending && !found {
			w.i--
		}
	case ascending:
		w.i = -1
	default:
		w.chunk = len(x.chunks) - 1
		w.i = len(x.chunks[w.chunk])
	}
	w.next()
	return w
}

// item returns the current item, or nil after the last.
func (w *walker[V]) item() *item[V] {
	if uint(w.chunk) >= uint(len(w.chunks)) {
		return nil
	}
	return &w.chunks[w.chunk][w.i]
}

func (w *walker[V]) next() {
	if w.i += w.step; w.i >= len(w.chunks[w.chunk]) {
		w.chunk, w.i = w.chunk+1, 0
	} else if w.i < 0 {
		if w.chunk--; w.chunk >= 0 {
			w.i = len(w.chunks[w.chunk]) - 1
		}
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
	if x.delete(k); len(x.chunks) == 0 {
		delete(m, list)
	}
}
