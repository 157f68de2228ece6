package sqlstore

import (
	"fmt"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// A Value is one column of the row being listed, for Table.Columns. If it cannot
// be read as asked, it fails: see [Value.Fail].
type Value struct {
	value *mapping.Value
}

// Bytes returns the value without copying it, as for a JSON column. The bytes
// may be put in the run, but are not valid beyond this row.
func (v *Value) Bytes() []byte { return v.value.Bytes() }

// Text returns the value as text.
func (v *Value) Text() string { return v.value.Text() }

// Int returns the value as an integer. Anything else fails, and gives 0.
func (v *Value) Int() int64 { return v.value.Int() }

// Time returns a timestamp, text as RFC 3339 or a driver spells it, seconds with a
// fraction, or an integer in Table.TimeUnit. One without a zone is in Table.Zone. A value
// that means "not yet", as for Table.FinishedAt, gives the zero time. Anything else fails,
// and gives the start of 1970.
func (v *Value) Time() time.Time { return v.value.Time() }

// Fail reports that the value is unusable, as when the host cannot decode it.
// The run is still listed, but each member that the function changes is left out
// and marked, and a subject gives way to the legacy one. A nil err does nothing.
func (v *Value) Fail(err error) { v.value.Fail(err) }

// A RowError says why a row of a host's table cannot be listed whole.
type RowError struct {
	ID    string // as stored; empty for NULL
	Cause Cause
	Err   error
}

func (e *RowError) Error() string {
	if e.ID == "" {
		return fmt.Sprintf("a row without an id: %s: %v", e.Cause, e.Err)
	}
	return fmt.Sprintf("row %s: %s: %v", ident.Quote(e.ID), e.Cause, e.Err)
}
func (e *RowError) Unwrap() error { return e.Err }

// A Cause is a kind of [RowError].
type Cause string

// The causes. With the first two a row is skipped, unless only its owner is
// unusable or its zone in doubt; with the others it is listed.
const (
	CauseTime     Cause = "time"     // the creation time is unreadable
	CauseInvalid  Cause = "invalid"  // the id is NULL, the tie or the owner is unusable, or the tie is not unique
	CauseID       Cause = "id"       // listed under a digest, since the host's codec gives it no valid name
	CauseWorkflow Cause = "workflow" // listed under Table.OtherWorkflow
	CauseStatus   Cause = "status"   // listed under Table.OtherStatus, or missed under Table.Unfinished
	CauseColumn   Cause = "column"   // a value could not be read, or a function of Table.Columns changed a mapped field
	CauseMember   Cause = "member"   // listed without an optional member
)
