package record

import (
	"math/bits"

	"github.com/listruns/listruns/internal/rfc3339"
)

// Mark is the extension that names the members left out of a snapshot.
const Mark = "listruns.omitted"

// A View says what to show of a record.
type View struct {
	Drop      uint32 // members to leave out silently
	Cut       bool   // leave out every other optional member too, and mark it
	CreatedAt bool   // add the creation time, which makes a browse item
}

// Size returns the length of the snapshot without the members in drop.
func (r *Record) Size(drop uint32) int {
	size := len(r.json)
	for rest := r.present & drop; rest != 0; rest &= rest - 1 {
		i := bits.OnesCount32(r.present & (rest&-rest - 1))
		size -= r.end(i+1) - r.end(i)
	}
	return size
}

// AppendJSON appends the record's snapshot as v shows it. It only copies:
// nothing is parsed.
func (r *Record) AppendJSON(dst []byte, v View) []byte {
	keep, omitted := r.present&^v.Drop, r.omitted&^v.Drop
	if v.Cut {
		keep, omitted = 0, omitted|keep
	}
	// Members that are kept side by side are copied together.
	from, i := 0, 0
	for rest := r.present; rest&^keep != 0; rest &= rest - 1 {
		if keep&rest&-rest == 0 {
			dst = append(dst, r.json[from:r.end(i)]...)
			from = r.end(i + 1)
		}
		i++
	}
	dst = append(dst, r.json[from:len(r.json)-1]...)
	if omitted != 0 {
		dst = appendMark(dst, omitted, keep&extensions != 0)
	}
	if v.CreatedAt {
		dst = append(dst, `,"createdAt":"`...)
		dst = append(rfc3339.Append(dst, r.CreatedAt), '"')
	}
	return append(dst, '}')
}

// appendMark adds the mark to the extensions that dst ends with, if it does,
// or else to new ones.
func appendMark(dst []byte, omitted uint32, hasExtensions bool) []byte {
	if !hasExtensions {
		dst = append(dst, `,"extensions":{`...)
	} else if dst = dst[:len(dst)-1]; dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	dst = append(dst, `"`+Mark+`":{"members":[`...)
	for ; omitted != 0; omitted &= omitted - 1 {
		dst = append(append(append(dst, '"'), Names[bits.TrailingZeros32(omitted)]...), `",`...)
	}
	return append(dst[:len(dst)-1], "]}}"...)
}
