package storage

import (
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"sync"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/tenant"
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
// Broken text in a message, a tag, a label or free-form JSON is repaired with
// U+FFFD. Ids are never altered. An error is an [*InvalidMemberError].
func Encode(r *Run) ([]byte, error) {
	if r.Owner.Subject == (Subject{}) {
		return nil, r.invalid("owner", fmt.Errorf("subject is missing; name who started the run, or use the legacy subject: storage.LegacySubject(), in JSON {%s}",
			legacySubjectJSON[len(","):]))
	}
	if r.Damaged {
		return nil, r.invalid("extensions", fmt.Errorf("%s marks this as a damaged copy, which would replace the whole run", record.Mark))
	}
	if r.Omitted != 0 {
		return nil, r.invalid("extensions", fmt.Errorf("%s marks this as a partial copy, without %s", record.Mark, r.Omitted))
	}
	if r.Dropped != 0 {
		return nil, r.invalid(r.Dropped.String(), errors.New("dropped from this copy, which would erase them; update the stored run instead"))
	}
	scratch := scratchPool.Get().(*[]byte)
	defer scratchPool.Put(scratch)
	encoded, unusable, err := salvage((*scratch)[:0], r, 0)
	if cap(encoded) <= 1<<20 {
		*scratch = encoded
	}
	if err != nil {
		return nil, err
	}
	if len(unusable) > 0 {
		return nil, unusable[0]
	}
	return record.Seal(slices.Clone(encoded)), nil
}

var scratchPool = sync.Pool{New: func() any { return new([]byte) }}

func init() { record.Runs = link{} }

type link struct{}

func (link) Field(run any, id int) any { return run.(*Run).field(id) }

func (link) Salvage(dst []byte, run any, drop uint32) ([]byte, []error, error) {
	return salvage(dst, run.(*Run), Members(drop))
}

func (link) Decode(dst any, rec *record.Record, drop uint32, like any) error {
	return dst.(*Run).decode(rec, drop, like.(*Run))
}

// salvage is paging.Salvage.
func salvage(dst []byte, r *Run, drop Members) (encoded []byte, unusable []error, err error) {
	var e encoder
	e.Begin(dst, r.CreatedAt)
	if member, err := e.required(r); member == "owner" && !errors.Is(err, tenant.ErrMismatch) {
		ownerless := *r
		ownerless.Owner, ownerless.Damaged = Owner{}, true
		encoded, unusable, failure := salvage(dst, &ownerless, drop)
		return encoded, slices.Insert(unusable, 0, r.invalid(member, err)), failure
	} else if err != nil {
		return dst, nil, r.invalid(member, err)
	}
	e.EndRequired()
	drop |= r.Dropped
	if e.Omitted = uint32(r.Omitted&^drop) & record.All; r.Damaged {
		e.Omitted |= record.Damaged
	}
	for rest := uint32(r.used() &^ (drop | r.Omitted)); rest != 0; rest &= rest - 1 {
		id, from := bits.TrailingZeros32(rest), len(e.Buf)
		if e.optional(r, id); e.err != nil {
			unusable = append(unusable, r.invalid(record.Names[id], e.err))
			e.Buf, e.err = e.Buf[:from], nil
			e.Omitted |= 1 << id
		} else if len(e.Buf) > from {
			e.EndMember(id, from)
		}
	}
	for e.Size() > MaxRunSize {
		unusable = append(unusable, r.invalid(record.Names[e.OmitLargest()], errTooLarge))
	}
	return e.Finish(), unusable, nil
}

// MarshalJSON returns the snapshot that GET /runs would show, for a host's
// getRun. It has no creation time; see [Run.AppendItem].
func (r Run) MarshalJSON() ([]byte, error) {
	r.CreatedAt = time.Unix(0, 0) // not shown, so not required
	return r.appendJSON(nil, record.View{})
}

// AppendItem appends the item that browse would show: the snapshot, createdAt
// and any labels, on one line. [Run.UnmarshalJSON] reads it back.
func (r *Run) AppendItem(dst []byte) ([]byte, error) {
	return r.appendJSON(dst, record.View{Item: true})
}

func (r *Run) appendJSON(dst []byte, v record.View) ([]byte, error) {
	encoded, _, err := salvage(make([]byte, 0, 1024), r, 0)
	if err != nil {
		return dst, err
	}
	var rec record.Record
	if err := rec.ParseBuilt(encoded); err != nil {
		return dst, err
	}
	return rec.AppendJSON(slices.Grow(dst, len(encoded)+32), v), nil
}

// Facts returns what a filter can ask about r, the derived labels included. A
// store that indexes labels or text takes them from here.
func (r *Run) Facts() *filter.Facts { return r.facts(^filter.Fields(0), record.FactMembers) }

// facts goes by way of the encoded run, so that they are those of what is listed.
func (r *Run) facts(kinds filter.Fields, members uint32) *filter.Facts {
	f := &filter.Facts{
		ID: r.ID.Opaque, WorkflowID: r.WorkflowID, WorkflowName: r.WorkflowName, Status: r.Status,
		CreatedAt: r.CreatedAt, CompletedAt: r.CompletedAt,
	}
	if kinds&(filter.ByLabel|filter.ByText) != 0 {
		var rec record.Record
		encoded, _, err := salvage(make([]byte, 0, 512), r, ^Members(members|1<<record.WorkflowName))
		if err == nil && rec.ParseBuilt(encoded) == nil {
			rec.Facts(f, kinds&^filter.ByFinished, 0)
		}
	}
	return f
}

func (r *Run) invalid(member string, err error) error {
	return &InvalidMemberError{r.ID, member, err}
}
