package record

import "github.com/listruns/listruns/internal/rfc3339"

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
	for id := range Each(r.present & drop) {
		size -= len(r.spelled(id))
	}
	return size
}

// Slack is the most that [Record.AppendJSON] adds to [Record.Size]: the mark and
// the creation time.
const Slack = 20 * NumMembers

// AppendJSON appends the record as v shows it. It only copies: nothing is parsed.
func (r *Record) AppendJSON(dst []byte, v View) []byte {
	if !v.Item {
		v.Drop |= All &^ Snapshot
	}
	keep, omitted := r.present&^v.Drop, r.omitted&^v.Drop
	dst = append(dst, r.json[:r.end(0)]...)
	dst = r.appendMembers(dst, keep&Snapshot&^(1<<Extensions))
	dst = r.appendMembers(dst, keep&(1<<Extensions)) // last, so that the mark can join them
	if omitted != 0 {
		dst = appendMark(dst, omitted, keep&(1<<Extensions) != 0)
	}
	if v.Item {
		dst = append(dst, `,"createdAt":"`...)
		dst = append(rfc3339.Append(dst, r.CreatedAt), '"')
		dst = r.appendMembers(dst, keep&^Snapshot)
	}
	return append(dst, '}')
}

func (r *Record) appendMembers(dst []byte, members uint32) []byte {
	for id := range Each(members) {
		dst = append(dst, r.spelled(id)...)
	}
	return dst
}

// appendMark adds the mark to the extensions that dst ends with, if it does,
// or else to new ones.
func appendMark(dst []byte, omitted uint32, hasExtensions bool) []byte {
	if hasExtensions {
		dst = dst[:len(dst)-len("}")]
	} else {
		dst = append(dst, `,"extensions":{`...)
	}
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	dst = append(dst, `"`+Mark+`":{"members":[`...)
	for id := range Each(omitted) {
		if dst[len(dst)-1] != '[' {
			dst = append(dst, ',')
		}
		dst = append(append(append(dst, '"'), Names[id]...), '"')
	}
	if omitted&Damaged != 0 {
		return append(dst, `],"damaged":true}}`...)
	}
	return append(dst, "]}}"...)
}
