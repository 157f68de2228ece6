package paging

import (
	"reflect"

	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// A Page is one of the library's own. A host's wrapper around it hides the
// further methods, and so makes a store list every run whole, which is always right.
type Page interface {
	storage.Page

	// These are behind the functions Reach, SetHint and TallyOf of package storage.
	Reach(p storage.Position, hidden bool) (more bool)
	SetHint(hint string)
	Tally() *storage.Tally

	// AddRecord is AddEncoded for a record that has passed Parse or ParseBuilt.
	AddRecord(rec *record.Record, tieKey string) (more bool)
}

// Salvage is [storage.Encode] for a run that already exists and must be listed
// as it is. It appends to dst, passes over the members in drop, and gives a run
// without a subject the legacy one. The record has no checksum before [record.Seal].
//
// An optional member that Encode would refuse is left out, marked and explained
// in unusable. If the run is too large, so are its largest members. An unusable
// owner gives way to the legacy subject, and marks the run as damaged. Any other
// bad required member is an error, and so is an owner of another tenant, which
// wraps tenant.ErrMismatch.
func Salvage(dst []byte, r *storage.Run, drop storage.Members) (encoded []byte, unusable []error, err error) {
	return record.Runs.Salvage(dst, r, uint32(drop))
}

// Field returns a pointer to the field of an optional member of r, given its id
// in package record.
func Field(r *storage.Run, id int) any { return record.Runs.Field(r, id) }

// Filled returns the optional members whose fields in r are not zero, even if they are empty.
func Filled(r *storage.Run) (filled storage.Members) {
	for id := range record.NumMembers {
		if !reflect.ValueOf(Field(r, id)).Elem().IsZero() {
			filled |= 1 << id
		}
	}
	return filled
}

// Decode sets dst to a record without the members in drop. Like is a neighbour,
// which may be empty, and whose strings are shared where they are equal.
func Decode(dst *storage.Run, rec *record.Record, drop uint32, like *storage.Run) error {
	return record.Runs.Decode(dst, rec, drop, like)
}
