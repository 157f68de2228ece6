package storage

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/internal/record"
)

var errTooLarge = errors.New("the run is over the limit of 8 MiB")

// Encode checks r against the snapshot schema and the limits, and returns the
// form in which to store it: the snapshot's JSON, its creation time and a
// checksum. A store that hands these bytes to [Page.AddEncoded] is listed
// without any parsing. Every later release reads them.
//
// The list is ordered by the time in the bytes. A store that sorts by a coarser
// column truncates r.CreatedAt first.
//
// An error is an [*InvalidMemberError].
func Encode(r *Run) ([]byte, error) {
	if r.Owner.Subject == (Subject{}) {
		return nil, r.invalid("owner", fmt.Errorf("subject is missing; name who started the run, or use the legacy subject, {%s}",
			legacySubjectJSON[len(","):]))
	}
	if r.Omitted != 0 {
		return nil, r.invalid("extensions", fmt.Errorf("%s marks this as a partial copy, without %s", record.Mark, r.Omitted))
	}
	if r.Dropped != 0 {
		return nil, r.invalid(r.Dropped.String(), errors.New("dropped from this copy, which would erase them; update the stored run instead"))
	}
	scratch := scratchPool.Get().(*[]byte)
	defer scratchPool.Put(scratch)
	encoded, unusable, err := Salvage((*scratch)[:0], r, 0)
	if cap(encoded) <= 1<<20 {
		*scratch = encoded
	}
	if err != nil {
		return nil, err
	}
	if len(unusable) > 0 {
		return nil, unusable[0]
	}
	return slices.Clone(encoded), nil
}

var scratchPool = sync.Pool{New: func() any { return new([]byte) }}

// Salvage is [Encode] for a run that already exists and must be listed as it
// is; [Page.Add] uses it. It appends to dst, passes over the members in drop,
// and gives a run without a subject the legacy one.
//
// An optional member that Encode would refuse is left out, marked (see
// Run.Omitted) and explained in unusable. If the run is too large, so are its
// largest members. Only a bad required member is an error.
func Salvage(dst []byte, r *Run, drop Members) (encoded []byte, unusable []error, err error) {
	var e encoder
	e.Begin(dst, r.CreatedAt)
	if member, err := e.required(r); err != nil {
		return dst, nil, r.invalid(member, err)
	}
	e.EndRequired()
	drop |= r.Dropped
	e.Omitted = uint32(r.Omitted & AllMembers &^ drop)
	for rest := r.members() &^ (drop | r.Omitted); rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros32(uint32(rest))
		name, from := record.Names[i], len(e.Buf)
		if e.optional(r, 1<<i, name); e.err != nil {
			unusable = append(unusable, r.invalid(name, e.err))
			e.Buf, e.err = e.Buf[:from], nil
			e.Omitted |= 1 << i
		} else if len(e.Buf) > from {
			e.EndMember(i, from)
		}
	}
	for e.Size() > MaxRunSize {
		unusable = append(unusable, r.invalid(record.Names[e.OmitLargest()], errTooLarge))
	}
	return e.Finish(), unusable, nil
}

// Decode returns the run that [Encode] encoded, or an error if the bytes are
// damaged. The run does not share their memory.
func Decode(encoded []byte) (Run, error) {
	item, err := appendJSON(nil, encoded, record.View{CreatedAt: true})
	if err != nil {
		return Run{}, err
	}
	var r Run
	err = r.UnmarshalJSON(item)
	return r, err
}

// MarshalJSON returns the snapshot that GET /runs would show, for a host's
// getRun. It has no creation time; see [Run.AppendItem].
func (r Run) MarshalJSON() ([]byte, error) {
	r.CreatedAt = time.Unix(0, 0) // not shown, so not required
	return r.appendJSON(nil, record.View{})
}

// AppendItem appends the item that browse would show: the snapshot and
// createdAt, on one line. [Run.UnmarshalJSON] reads it back.
func (r *Run) AppendItem(dst []byte) ([]byte, error) {
	return r.appendJSON(dst, record.View{CreatedAt: true})
}

func (r *Run) appendJSON(dst []byte, v record.View) ([]byte, error) {
	encoded, _, err := Salvage(make([]byte, 0, 1024), r, 0)
	if err != nil {
		return dst, err
	}
	return appendJSON(dst, encoded, v)
}

func appendJSON(dst, encoded []byte, v record.View) ([]byte, error) {
	var rec record.Record
	if err := rec.Parse(encoded); err != nil {
		return dst, err
	}
	return rec.AppendJSON(slices.Grow(dst, len(encoded)+32), v), nil
}

func (r *Run) invalid(member string, err error) error {
	return &InvalidMemberError{r.ID, member, err}
}
