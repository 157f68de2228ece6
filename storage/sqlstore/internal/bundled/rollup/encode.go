package rollup

import (
	"cmp"
	"encoding/binary"
	"errors"
	"maps"
	"math/bits"
	"slices"
	"strings"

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
		b = b[size:]
		if set&-set&uint64(statuses) != 0 {
			c[bits.TrailingZeros64(set)] += n
		}
	}
	return b, nil
}

// A table holds the counts of each kind of run. A kind is a workflow's id, then a
// space and the error code if there is one, then a NUL and the workflow's name if it has
// one. A table is stored in the order of its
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
	if c.Name != "" {
		kind = append(append(kind, 0), c.Name...)
	}
	i, _ := slot(c.Status)
	t.of(kind)[i] += c.N
}

// splitKind returns the parts of a kind.
func splitKind(kind string) (workflow, code, name string) {
	rest, name, _ := strings.Cut(kind, "\x00")
	workflow, code, _ = strings.Cut(rest, " ")
	return workflow, code, name
}

// cutKind returns the first kind of a stored table, and what follows it.
func cutKind(b []byte) (kind, rest []byte, err error) {
	length, size := binary.Uvarint(b)
	if size <= 0 || length > uint64(len(b)-size) {
		return nil, nil, ErrDamaged
	}
	end := size + int(length)
	return b[size:end], b[end:], nil
}

// readTable is [counts.read] for each kind in a stored table. It passes over
// those for which into returns nil.
func readTable(b []byte, statuses filter.StatusSet, into func(kind []byte) *counts) error {
	var unwanted counts
	for len(b) > 0 {
		kind, rest, err := cutKind(b)
		if err != nil {
			return err
		}
		b, err = cmp.Or(into(kind), &unwanted).read(rest, statuses)
		if err != nil {
			return err
		}
	}
	return nil
}

// addTo returns the node of a period whose stored table was old, with t added, and its
// number of runs. The node has no Workflows if it has no runs.
//
// Both are in the order of their kinds, so one pass merges them, however many there are.
func (t table) addTo(p period, old []byte) (n Node, total int64, err error) {
	var all counts
	merged := make([]byte, 0, len(old)+32*len(t))
	write := func(kind []byte, c *counts) {
		if *c != (counts{}) {
			merged = append(binary.AppendUvarint(merged, uint64(len(kind))), kind...)
			merged = c.appendTo(merged)
			all.add(c)
		}
	}
	added := slices.Sorted(maps.Keys(t))
	for len(old) > 0 {
		kind, rest, err := cutKind(old)
		if err != nil {
			return Node{}, 0, err
		}
		var c counts
		old, err = c.read(rest, filter.AllStatuses)
		if err != nil {
			return Node{}, 0, err
		}
		for ; len(added) > 0 && added[0] < string(kind); added = added[1:] {
			write([]byte(added[0]), t[added[0]])
		}
		if len(added) > 0 && added[0] == string(kind) {
			c.add(t[added[0]])
			added = added[1:]
		}
		write(kind, &c)
	}
	for _, kind := range added {
		write([]byte(kind), t[kind])
	}
	n = Node{Key: int64(p), Statuses: all.appendTo(nil)}
	if len(merged) > 0 {
		n.Workflows = merged
	}
	return n, all.total(), nil
}

// EachKind visits a node's runs, as a change without a time for each kind and status.
func (n *Node) EachKind(visit func(Change)) error {
	kinds := table{}
	if err := readTable(n.Workflows, filter.AllStatuses, kinds.of); err != nil {
		return err
	}
	for kind, counts := range kinds {
		var c Change
		c.Workflow, c.Error, c.Name = splitKind(kind)
		for c.Status = range filter.AllStatuses.All() {
			i, _ := slot(c.Status)
			c.N = counts[i]
			visit(c)
		}
	}
	return nil
}

// split reports whether a node has children.
func (n *Node) split() (bool, error) {
	var c counts
	_, err := c.read(n.Statuses, filter.AllStatuses)
	return c.total() > Few && period(n.Key).divisible(), err
}
