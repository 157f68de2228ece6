package paging

import (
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

var fields = record.FieldsOf[storage.Run]()

// Field returns a pointer to the field of an optional member of r, given its id
// in package record.
func Field(r *storage.Run, id int) any { return fields.Pointer(r, id) }

// Filled returns the optional members whose fields in r are not zero, even if they are empty.
func Filled(r *storage.Run) storage.Members { return storage.Members(fields.Filled(r, record.All)) }

// Decode returns the run of a record, without the members in drop.
func Decode(rec *record.Record, drop uint32) (storage.Run, error) {
	if (rec.Present()|rec.Omitted())&drop == 0 {
		return storage.Decode(rec.Bytes())
	}
	return storage.Decode(rec.Trim(nil, drop, 0))
}
