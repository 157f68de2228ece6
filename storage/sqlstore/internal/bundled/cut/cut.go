// Package cut makes shorter copies of a large run, so that a list which leaves its
// large members out need not load them.
//
// A copy is an encoded run without some of the largest members. They are marked
// as left out, which a page that drops them does not show.
package cut

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
)

const (
	// Small is the size up to which a run has no copies.
	Small = 2048

	largeMember = 1024 // is the size past which a copy may lack one
)

// Lacks describes a copy in one number that SQL can test: the members that it
// lacks, and above those 32 bits, the size of the smallest of them.
type Lacks int64

// Above returns the least Lacks of a copy that lacks only members of more than a size.
func Above(size int) Lacks { return Lacks(min(size, math.MaxInt32-1)+1) << 32 }

// A Copy is a run without its largest members. The zero value is none.
type Copy struct {
	Lacks   Lacks
	Encoded []byte
}

// Copies are those of one run. Each is at most half as long as the next.
type Copies struct {
	Head Copy // without any large member
	Body Copy // between that and the whole run

	// Sizes holds the id of each large member in a byte, then its size in four.
	Sizes []byte
}

type member struct{ id, size int }

// Of returns the copies of a run.
func Of(rec *record.Record) (c Copies) {
	whole := len(rec.Bytes())
	if whole <= Small {
		return c
	}
	var large []member
	head := whole
	for rest := rec.Present(); rest != 0; rest &= rest - 1 {
		id := bits.TrailingZeros32(rest)
		if size := len(rec.Member(id)); size > largeMember {
			large, head = append(large, member{id, size}), head-size
			c.Sizes = binary.LittleEndian.AppendUint32(append(c.Sizes, byte(id)), uint32(size))
		}
	}
	if 2*head > whole {
		return Copies{}
	}
	slices.SortStableFunc(large, func(a, b member) int { return b.size - a.size })
	c.Head = without(rec, large)

	// The body goes where the next member to leave out is the widest step.
	best, widest, size := 0, 0.0, whole
	for i, m := range large[:len(large)-1] {
		size -= m.size
		if step := float64(size+m.size) / float64(size); 2*size <= whole && 2*head <= size && step > widest {
			best, widest = i+1, step
		}
	}
	if best > 0 {
		c.Body = without(rec, large[:best])
	}
	return c
}

func without(rec *record.Record, largestFirst []member) Copy {
	var set uint32
	for _, m := range largestFirst {
		set |= 1 << m.id
	}
	return Copy{Lacks(largestFirst[len(largestFirst)-1].size)<<32 | Lacks(set), rec.Trim(nil, 0, set)}
}

// Limit says which members a page is sure to leave out, if it leaves out the
// largest, and of equal ones the later, until it has at most maxBytes. sizes holds
// [Copies.Sizes] for each of its runs, of which the wanted members count.
//
// The first n runs lose their members of more than size bytes, and the others also
// those of just that size. Both are 0 if it leaves out none.
func Limit(sizes [][]byte, wanted uint32, maxBytes int) (size, n int) {
	var parts []paging.Part
	for run, s := range sizes {
		for entry := range slices.Chunk(s, 5) {
			if len(entry) == 5 && wanted&(1<<entry[0]) != 0 {
				parts = append(parts, paging.Part{Run: run, Member: int(entry[0]), Size: int(binary.LittleEndian.Uint32(entry[1:]))})
			}
		}
	}
	leftOut := paging.Cut(parts, maxBytes)
	if len(leftOut) == 0 {
		return 0, 0
	}
	return leftOut[0].Size, leftOut[0].Run + 1
}
