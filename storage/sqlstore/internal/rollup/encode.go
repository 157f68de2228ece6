package rollup

import (
	"encoding/binary"
	"errors"
	"maps"
	"math/bits"
	"slices"

	"github.com/listruns/listruns/filter"
)

// ErrDamaged says that a node cannot be read. [Rebuild] mends that.
var ErrDamaged = errors.New("the stored counts are damaged")

// counts are by status, in the order of the bits of a [filter.StatusSet]. They
// are stored as the set of those that are not zero, then each of them, as varints.
type counts [10]int64

// slot returns the place of a status in counts, if it has one.
func slot(s filter.Status) (int, bool) {
	set := filter.Statuses(s)
	return bits.TrailingZeros16(uint16(set)), set&filter.AllStatuses != 0
}

func (c *counts) total() (n int64) {
	for _, of := range c {
		n += of
	}
	return n
}

func (c *counts) add(other *counts) {
	for i, n := range other {
		c[i] += n
	}
}

func (c *counts) appendTo(dst []byte) []byte {
	var set uint64
	for i, n := range c {
		if n != 0 {
			set |= 1 << i
		}
	}
	dst = binary.AppendUvarint(dst, set)
	for _, n := range c {
		if n != 0 {
			dst = binary.AppendVarint(dst, n)
		}
	}
	return dst
}

// read adds those of the counts at the start of b that are of some statuses, and
// returns the rest of b.
func (c *counts) read(b []byte, statuses filter.StatusSet) ([]byte, error) {
	set, size := binary.Uvarint(b)
	if size <= 0 || set > uint64(filter.AllStatuses) {
		return nil, ErrDamaged
	}
	for b = b[size:]; set != 0; set &= set - 1 {
		n, size := binary.Varint(b)
		if size <= 0 {
			return nil, ErrDamaged
		}
		if b = b[size:]; set&-set&uint64(statuses) != 0 {
			c[bits.TrailingZeros64(set)] += n
		}
	}
	return b, nil
}

// A table holds the counts of each kind of run. A kind is a workflow's id, then a
// space and the error code if there is one. A table is stored in the order of its
// kinds, each as its length in a varint, its text and its counts.
type table map[string]*counts

func (t table) of(kind []byte) *counts {
	c := t[string(kind)]
	if c == nil {
		c = new(counts)
		t[string(kind)] = c
	}
	return c
}

// add adds a usable change.
func (t table) add(c *Change) {
	kind := append(make([]byte, 0, 128), c.Workflow...)
	if c.Error != "" {
		kind = append(append(kind, ' '), c.Error...)
	}
	i, _ := slot(c.Status)
	t.of(kind)[i] += c.N
}

// readTable is [counts.read] for each kind in a stored table. It passes over
// those for which into returns nil.
func readTable(b []byte, statuses filter.StatusSet, into func(kind []byte) *counts) (err error) {
	var unwanted counts
	for len(b) > 0 && err == nil {
		length, size := binary.Uvarint(b)
		if size <= 0 || length > uint64(len(b)-size) {
			return ErrDamaged
		}
		end := size + int(length)
		c := into(b[size:end])
		if c == nil {
			c = &unwanted
		}
		b, err = c.read(b[end:], statuses)
	}
	return err
}

// node returns t in its stored form, which has no Workflows if it has no runs,
// and how many it has.
func (t table) node(p period) (n Node, total int64) {
	var all counts
	for _, kind := range slices.Sorted(maps.Keys(t)) {
		if c := t[kind]; *c != (counts{}) {
			n.Workflows = c.appendTo(append(binary.AppendUvarint(n.Workflows, uint64(len(kind))), kind...))
			all.add(c)
		}
	}
	n.Key, n.Statuses = int64(p), all.appendTo(nil)
	return n, all.total()
}

// split reports whether a node has children.
func (n *Node) split() (bool, error) {
	var c counts
	_, err := c.read(n.Statuses, filter.AllStatuses)
	return c.total() > Few && period(n.Key).divisible(), err
}
