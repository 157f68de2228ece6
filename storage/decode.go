package storage

import (
	"bytes"
	"time"

	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/tenant"
)

// Decode returns the run that [Encode] encoded, or an error if the bytes are
// damaged. The run does not share their memory.
func Decode(encoded []byte) (Run, error) {
	var rec record.Record
	if err := rec.Parse(encoded); err != nil {
		return Run{}, err
	}
	r := Run{
		ID:         tenant.RunID{Tenant: tenant.ID(rec.Tenant), Opaque: string(rec.Opaque)},
		CreatedAt:  rec.CreatedAt,
		WorkflowID: string(rec.Workflow),
		Status:     rec.KnownStatus(),
		Omitted:    Members(rec.Omitted()) & AllMembers,
		Damaged:    rec.Omitted()&record.Damaged != 0,
	}
	err := r.decodeMembers(&rec)
	return r, err
}

// decodeMembers reads all of a record that is not among its keys.
func (r *Run) decodeMembers(rec *record.Record) error {
	owner, version := rec.Required()
	if err := r.decodeOwner(rec, owner); err != nil {
		return r.invalid("owner", err)
	}
	if err := (value{json: version}).integer(&r.EventLogSchemaVersion); err != nil {
		return r.invalid("eventLogSchemaVersion", err)
	}
	for id := range record.Each(rec.Present()) {
		json := rec.Member(id)
		var err error
		if t, ok := memberFields.Pointer(r, id).(*time.Time); ok {
			err = t.UnmarshalJSON(json)
		} else {
			json = bytes.Clone(json) // the run keeps free-form JSON as it is
			jsonscan.MendPairs(json)
			err = r.decodeOptional(id, value{json: json})
		}
		if err != nil {
			return r.invalid(record.Names[id], err)
		}
	}
	return nil
}

func (r *Run) decodeOwner(rec *record.Record, owner []byte) error {
	quoted, plain := rec.PlainOwner()
	if !plain {
		return value{json: owner}.members(r.Owner.decodeMember)
	}
	text := func(i int) string { return string(quoted[i][1 : len(quoted[i])-1]) }
	r.Owner.Tenant = r.ID.Tenant
	r.Owner.Subject = Subject{Tenant: r.ID.Tenant, Issuer: text(0), ID: text(1), Lane: text(2), Kind: text(3)}
	return nil
}
