package record

import (
	"math/bits"

	"github.com/listruns/listruns/internal/rfc3339"
)

// Mark is the extension that names the members left out of a snapshot.
const Mark = "listruns.omitted"

// A View says what to show of a record.
type View struct {
	Drop uint32 // members to leave out silently
	Item bool   // add the creation time, labels and workflow's name, as browse does
}

// Size returns the length of the record's JSON without the members in drop.
func (r *Record) Size(drop uint32) int {
	size := len(r.json)
	for rest := r.present & drop; rest != 0; rest &= rest - 1 {
		size -= len(r.spelled(bits.TrailingZeros32(rest)))
	}
	return size
}

// Slack is the most that [Record.AppendJSON] adds to [Record.Size]: the mark and
// the creation time.
const Slack = 400

// AppendJSON appends the record as v shows it. It only copies: nothing is parsed.
func (r *Record) AppendJSON(dst []byte, v View) []byte {
	if !v.Item {
		v.Drop |= All &^ Snapshot
	}
	keep, omitted := r.present&^v.Drop, r.omitted&^v.Drop
	// Members that are kept side by side are copied together.
	from, i := 0, 0
	for rest := r.present; rest&^(keep&Snapshot) != 0; rest &= rest - 1 {
		if keep&Snapshot&rest&-rest == 0 {
			dst = append(dst, r.json[from:r.end(i)]...)
			from = r.end(i + 1)
		}
		i++
	}
	dst = append(dst, r.json[from:len(r.json)-1]...)
	if omitted != 0 {
		dst = appendMark(dst, omitted, keep&(1<<Extensions) != 0)
	}
	if v.Item {
		dst = append(dst, `,"createdAt":"`...)
		dst = append(rfc3339.Append(dst, r.CreatedAt), '"')
		for rest := keep &^ Snapshot; rest != 0; rest &= rest - 1 {
			dst = append(dst, r.spelled(bits.TrailingZeros32(rest))...)
		}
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
	for rest := omitted & All; rest != 0; rest &= rest - 1 {
		if dst[len(dst)-1] != '[' {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, '"'), Names[bits.TrailingZeros32(rest)]...), '"')
	}
	if omitted&Damaged != 0 {
		return append(dst, `],"damaged":true}}`...)
	}
	return append(dst, "]}}"...)
}
