package storage

import (
	"bytes"
	"math/bits"
	"time"

	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/tenant"
)

// Decode returns the run that [Encode] encoded, or an error if the bytes are
// damaged. The run does not share their memory.
func Decode(encoded []byte) (r Run, err error) {
	var rec record.Record
	if err = rec.Parse(encoded); err == nil {
		err = r.decode(&rec, 0, new(Run))
	}
	return r, err
}

// decode is paging.Decode.
func (r *Run) decode(rec *record.Record, drop uint32, like *Run) error {
	t, s := tenant.ID(share(string(like.ID.Tenant), rec.Tenant)), &like.Owner.Subject
	*r = Run{
		ID: tenant.RunID{Tenant: t, Opaque: string(rec.Opaque)}, CreatedAt: rec.CreatedAt,
		WorkflowID: share(like.WorkflowID, rec.Workflow), Status: rec.KnownStatus(),
		// Every record overwrites these, which costs nothing where they are the same.
		Owner:   Owner{Tenant: t, Subject: Subject{Issuer: s.Issuer, ID: s.ID, Tenant: t, Lane: s.Lane, Kind: s.Kind}},
		Omitted: Members(rec.Omitted() & record.All &^ drop), Damaged: rec.Omitted()&record.Damaged != 0,
	}
	owner, version := rec.Required()
	if quoted, plain := rec.PlainOwner(); plain {
		s := &r.Owner.Subject
		for i, field := range [...]*string{&s.Issuer, &s.ID, &s.Lane, &s.Kind} {
			*field = share(*field, quoted[i][1:len(quoted[i])-1])
		}
	} else if err := (value{json: owner}).members(r.Owner.decodeMember); err != nil {
		return r.invalid("owner", err)
	}
	if err := (value{json: version}).integer(&r.EventLogSchemaVersion); err != nil {
		return r.invalid("eventLogSchemaVersion", err)
	}
	for rest := rec.Present() &^ drop; rest != 0; rest &= rest - 1 {
		id := bits.TrailingZeros32(rest)
		json := rec.Member(id)
		var err error
		switch field := r.field(id).(type) {
		case *time.Time:
			err = field.UnmarshalJSON(json)
		case *string, *[]string, *tenant.RunID:
			err = r.decodeOptional(id, field, value{json: json})
		default: // it may keep free-form JSON
			json = bytes.Clone(json)
			jsonscan.MendPairs(json)
			err = r.decodeOptional(id, field, value{json: json})
		}
		if err != nil {
			return r.invalid(record.Names[id], err)
		}
	}
	return nil
}

// share returns text as a string, which is s if they are equal.
func share(s string, text []byte) string { return record.Share(s, text) }
