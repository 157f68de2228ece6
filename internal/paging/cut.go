package paging

import (
	"cmp"
	"slices"
)

// A Part is one optional member of one run of a page.
type Part struct {
	Run    int // its index in the page
	Member int // its id in package record
	Size   int
}

// Cut returns the parts that a page leaves out so that the others take at most
// room bytes. The largest go first and, of equal ones, those of later runs. It
// reorders parts, and the result begins with the smallest that is left out.
//
// The engine cuts its pages by this rule, and a store that obeys Query.MaxBytes
// uses it to know what it need not load.
func Cut(parts []Part, room int) (leftOut []Part) {
	slices.SortFunc(parts, func(a, b Part) int {
		return cmp.Or(cmp.Compare(a.Size, b.Size), cmp.Compare(a.Run, b.Run), cmp.Compare(a.Member, b.Member))
	})
	for i, part := range parts {
		room -= part.Size
		if room < 0 {
			return parts[i:]
		}
	}
	return nil
}
