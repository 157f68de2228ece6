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

// A table holds the counts of each workflow. It is stored in the order of their
// ids, each as its length in one byte, the id and its counts.
type table map[string]*counts

func (t table) of(workflow string) *counts {
	c := t[workflow]
	if c == nil {
		c = new(counts)
		t[workflow] = c
	}
	return c
}

// readTable is [counts.read] for each workflow of a stored table. It passes over
// those for which into returns nil.
func readTable(b []byte, statuses filter.StatusSet, into func(workflow []byte) *counts) (err error) {
	var unwanted counts
	for len(b) > 0 && err == nil {
		end := 1 + int(b[0])
		if end > len(b) {
			return ErrDamaged
		}
		c := into(b[1:end])
		if c == nil {
			c = &unwanted
		}
		b, err = c.read(b[end:], statuses)
	}
	return err
}

// ofBytes is of without an allocation for a workflow that is there.
func (t table) ofBytes(workflow []byte) *counts {
	if c := t[string(workflow)]; c != nil {
		return c
	}
	return t.of(string(workflow))
}

// node returns t in its stored form, which has no Workflows if it has no runs,
// and how many it has.
func (t table) node(p period) (n Node, total int64) {
	var all counts
	for _, workflow := range slices.Sorted(maps.Keys(t)) {
		if c := t[workflow]; *c != (counts{}) {
			n.Workflows = c.appendTo(append(append(n.Workflows, byte(len(workflow))), workflow...))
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
