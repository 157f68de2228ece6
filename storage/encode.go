package storage

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/tenant"
)

var (
	errTooLarge  = errors.New("the run is over the limit of 8 MiB")
	errNoSubject = errors.New("subject is missing; name who started the run, or use the legacy subject: storage.LegacySubject(), " +
		`in JSON {"issuer":"urn:openwop:legacy","subjectId":"legacy","lane":"api-key","kind":"user"}`)
)

// Encode checks r against the snapshot schema and the limits, and returns the
// form in which to store it: the snapshot's JSON, its creation time and a
// checksum. A store that hands these bytes to [Page.AddEncoded] is listed
// without any parsing. Every later release reads them.
//
// The list is ordered by the time in the bytes. A store that sorts by a coarser
// column truncates r.CreatedAt first.
//
// Broken text in a message, a tag, a label or free-form JSON is repaired with
// U+FFFD, and an error without a message gets its code as one. Ids are never altered.
// An error is an [*InvalidMemberError].
func Encode(r *Run) ([]byte, error) {
	if r.Owner.Subject == (Subject{}) {
		return nil, r.invalid("owner", errNoSubject)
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
	encoded, unusable, err := Salvage(make([]byte, 0, 1024), r, 0)
	if err != nil {
		return nil, err
	}
	if len(unusable) > 0 {
		return nil, unusable[0]
	}
	return slices.Clone(encoded), nil // a store may keep it, so it has no room to spare
}

// Salvage is [Encode] for a run that already exists and must be listed as it is,
// as [Page.Add] lists it. It appends to dst, passes over the members in drop, and
// gives a run without a subject the legacy one.
//
// An optional member that Encode would refuse is left out, marked and explained
// in unusable. If the run is too large, so are its largest members. An unusable
// owner gives way to the legacy subject, and marks the run as damaged. Any other
// bad required member is an error, and so is an owner of another tenant, which
// wraps [tenant.ErrMismatch].
func Salvage(dst []byte, r *Run, drop Members) (encoded []byte, unusable []error, err error) {
	var e encoder
	e.Begin(dst, r.CreatedAt)
	member, err := e.required(r)
	if member == "owner" && !errors.Is(err, tenant.ErrMismatch) {
		ownerless := *r
		ownerless.Owner, ownerless.Damaged = Owner{}, true
		encoded, unusable, failure := Salvage(dst, &ownerless, drop)
		return encoded, slices.Insert(unusable, 0, r.invalid(member, err)), failure
	}
	if err != nil {
		return dst, nil, r.invalid(member, err)
	}
	e.EndRequired()

	drop |= r.Dropped
	e.Omitted = uint32(r.Omitted & AllMembers &^ drop)
	if r.Damaged {
		e.Omitted |= record.Damaged
	}
	absent := drop | r.Omitted&^(MemberLabels|MemberTags) // of those, a part may be left
	for id := range record.Each(memberFields.Filled(r, uint32(AllMembers&^absent))) {
		from := len(e.Buf)
		e.optional(r, id)
		if e.err != nil {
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
	encoded = e.Finish()
	record.Seal(encoded[len(dst):])
	return encoded, unusable, nil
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
	encoded, _, err := Salvage(make([]byte, 0, 1024), r, 0)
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
		CreatedAt: r.CreatedAt, StartedAt: r.StartedAt, CompletedAt: r.CompletedAt,
	}
	if kinds&(filter.ByLabel|filter.ByText|filter.ByExpr) != 0 {
		var rec record.Record
		encoded, _, err := Salvage(make([]byte, 0, 512), r, ^Members(members|1<<record.WorkflowName))
		if err == nil && rec.ParseBuilt(encoded) == nil {
			rec.Facts(f, kinds&^filter.ByFinished, 0)
		}
	}
	return f
}

func (r *Run) invalid(member string, err error) error {
	return &InvalidMemberError{r.ID, member, err}
}
