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

// A Cell is the runs that a node does not tell apart, but for their status.
type Cell struct {
	// Kind is a workflow's id, then a space and the error code if there is one, then a NUL
	// and the workflow's name if it has one.
	Kind  string
	Marks Marks
}

// Cell returns that of the runs of a change.
func (l *Legend) Cell(c *Change) Cell {
	kind := c.Workflow
	if c.Error != "" {
		kind += " " + c.Error
	}
	if c.Name != "" {
		kind += "\x00" + c.Name
	}
	return Cell{kind, l.marks(c)}
}

func (c Cell) compare(other Cell) int {
	return cmp.Or(strings.Compare(c.Kind, other.Kind), cmp.Compare(c.Marks, other.Marks))
}

// An entry is a change as the nodes take it.
type entry struct {
	Cell
	created int64
	slot    int
	n       int64
}

// entries returns those of the changes that are usable, in their order.
func (l *Legend) entries(changes []Change) []entry {
	entries := make([]entry, 0, len(changes))
	for i := range changes {
		if c := &changes[i]; c.Usable() {
			place, _ := slot(c.Status)
			entries = append(entries, entry{l.Cell(c), c.Created, place, c.N})
		}
	}
	return entries
}

// A table holds the counts of each cell. It is stored in the order of its kinds, each as two
// fields: its text, and its cells. A field is a length in a varint, and so many bytes. The cells
// are in the order of their marks, each as those in a varint, and its counts.
type table map[Cell]*counts

func (t table) of(cell Cell) *counts {
	c := t[cell]
	if c == nil {
		c = new(counts)
		t[cell] = c
	}
	return c
}

// splitKind returns the parts of a kind.
func splitKind(kind string) (workflow, code, name string) {
	rest, name, _ := strings.Cut(kind, "\x00")
	workflow, code, _ = strings.Cut(rest, " ")
	return workflow, code, name
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field))), field...)
}

// cutField returns the field at the start of b, and what follows it.
func cutField(b []byte) (field, rest []byte, ok bool) {
	length, size := binary.Uvarint(b)
	if size <= 0 || length > uint64(len(b)-size) {
		return nil, nil, false
	}
	end := size + int(length)
	return b[size:end], b[end:], true
}

// eachKind visits the kinds of a stored table.
func eachKind(b []byte, visit func(kind, cells []byte) error) error {
	for len(b) > 0 {
		kind, rest, hasKind := cutField(b)
		cells, rest, hasCells := cutField(rest)
		if !hasKind || !hasCells {
			return ErrDamaged
		}
		if err := visit(kind, cells); err != nil {
			return err
		}
		b = rest
	}
	return nil
}

// readCells adds each of a kind's stored cells to the counts that into returns for it, as far as
// it is of the statuses that into returns.
func readCells(cells []byte, into func(Marks) (*counts, filter.StatusSet)) (err error) {
	for len(cells) > 0 && err == nil {
		marks, size := binary.Uvarint(cells)
		if size <= 0 {
			return ErrDamaged
		}
		sum, statuses := into(Marks(marks))
		cells, err = sum.read(cells[size:], statuses)
	}
	return err
}

// addTo returns a node with t added, and its number of runs. The node has no Workflows if it
// has no runs. It decodes only the kinds that t has, however many others there are.
func (t table) addTo(old Node) (n Node, total int64, err error) {
	var all counts
	if old.Statuses != nil {
		if _, err := all.read(old.Statuses, filter.AllStatuses); err != nil {
			return Node{}, 0, err
		}
	}
	for _, c := range t {
		all.add(c)
	}
	added := slices.SortedFunc(maps.Keys(t), Cell.compare)
	merged := make([]byte, 0, len(old.Workflows)+32*len(t))

	// mergeNext merges the first kind that is left of added with its stored cells.
	mergeNext := func(stored []byte) error {
		end := 1
		for end < len(added) && added[end].Kind == added[0].Kind {
			end++
		}
		cells, err := t.mergeCells(added[:end], stored)
		if len(cells) > 0 {
			merged = appendField(appendField(merged, []byte(added[0].Kind)), cells)
		}
		added = added[end:]
		return err
	}
	err = eachKind(old.Workflows, func(kind, cells []byte) error {
		for len(added) > 0 && added[0].Kind < string(kind) {
			_ = mergeNext(nil) // only stored cells can be damaged
		}
		if len(added) > 0 && added[0].Kind == string(kind) {
			return mergeNext(cells)
		}
		merged = appendField(appendField(merged, kind), cells)
		return nil
	})
	for len(added) > 0 {
		_ = mergeNext(nil)
	}
	n = Node{Key: old.Key, Statuses: all.appendTo(nil)}
	if len(merged) > 0 {
		n.Workflows = merged
	}
	return n, all.total(), err
}

// mergeCells returns the stored cells of a kind, with some of t's added. It uses t up.
func (t table) mergeCells(added []Cell, stored []byte) (merged []byte, err error) {
	all := slices.Clip(added)
	err = readCells(stored, func(marks Marks) (*counts, filter.StatusSet) {
		cell := Cell{added[0].Kind, marks}
		if t[cell] == nil {
			all = append(all, cell)
		}
		return t.of(cell), filter.AllStatuses
	})
	slices.SortFunc(all, Cell.compare)
	for _, cell := range all {
		if c := t[cell]; *c != (counts{}) {
			merged = c.appendTo(binary.AppendUvarint(merged, uint64(cell.Marks)))
		}
	}
	return merged, err
}

// EachCell visits the number of a node's runs in each cell and status.
func (n *Node) EachCell(visit func(Cell, filter.Status, int64)) error {
	all := table{}
	err := eachKind(n.Workflows, func(kind, cells []byte) error {
		return readCells(cells, func(marks Marks) (*counts, filter.StatusSet) {
			return all.of(Cell{string(kind), marks}), filter.AllStatuses
		})
	})
	for cell, counts := range all {
		for status := range filter.AllStatuses.All() {
			i, _ := slot(status)
			visit(cell, status, counts[i])
		}
	}
	return err
}

// split reports whether a node has children.
func (n *Node) split() (bool, error) {
	var c counts
	_, err := c.read(n.Statuses, filter.AllStatuses)
	return c.total() > Few && period(n.Key).divisible(), err
}
