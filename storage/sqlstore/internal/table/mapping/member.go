package mapping

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// A Member is a key of Table.Members or Table.Columns.
type Member struct {
	Key    string
	Column *dialect.Column
	Fill   func(*storage.Run, *Value)

	ByHost   bool            // Fill is a function of Table.Columns
	Declared bool            // or else Fill may set any member
	Fills    storage.Members // if Declared, all that Fill sets beside the subject
	IsJSON   bool            // the value is that one member, as it is

	// Clock, if set, is that of a start time. Fill also takes some values that it cannot read.
	Clock *clock.Clock

	times    clock.Spec
	absolute bool // a time.Time from the driver is an instant
}

func (m *Mapping) setMembers() (err error) {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(m.Spec.Members)), maps.Keys(m.Spec.Functions))
	slices.Sort(keys)
	for _, key := range slices.Compact(keys) {
		x := &Member{Key: key, Fill: m.Spec.Functions[key], times: m.times()}
		x.ByHost = x.Fill != nil
		x.Fills, x.Declared = m.Spec.Members[key]
		if !x.ByHost && !x.setFill() {
			return fmt.Errorf("Table.Members: %q cannot be %q by itself; give it a function in Table.Columns too", key, x.Fills)
		}
		if x.Column, err = m.describe(x.Field(), key); err != nil {
			return err
		}
		x.absolute = x.Column.Kind != dialect.Timestamp || x.Column.Zoned
		if x.Column.SessionZone {
			x.times.Zone = nil // it is read in UTC
		}
		if x.Fills == storage.MemberStartedAt && !x.ByHost {
			x.Clock, _ = m.optionalClock(x.Column) // without one, Go compares the times
		}
		m.Members = append(m.Members, x)
	}
	return nil
}

// Field returns the field of sqlstore.Table that x comes from.
func (x *Member) Field() string {
	if x.ByHost {
		return "Table.Columns"
	}
	return "Table.Members"
}

// IsMessage reports whether x's value is an error's message as it is.
func (x *Member) IsMessage() bool { return x.Fills == storage.MemberError && !x.ByHost }

// setFill sets the function for a member that needs none of the host's, if it is one.
func (x *Member) setFill() bool {
	switch x.Fills {
	case storage.MemberStartedAt:
		x.Fill = x.fillStart
	case storage.MemberCurrentNodeID:
		x.Fill = func(r *storage.Run, v *Value) { r.CurrentNodeID = v.Text() }
	case storage.MemberError:
		x.Fill = func(r *storage.Run, v *Value) {
			if message := v.Text(); message != "" {
				r.Error = &storage.RunError{Code: record.NoCode, Message: message}
			}
		}
	case storage.MemberNodeStates, storage.MemberVariables, storage.MemberChannels, storage.MemberMetadata,
		storage.MemberConfigurable, storage.MemberInputs, storage.MemberExtensions:
		x.IsJSON, x.Fill = true, x.fillJSON
	}
	return x.Fill != nil
}

// fillStart reads a start time as SQL does, where that can, so that filters agree with the list.
func (x *Member) fillStart(r *storage.Run, v *Value) {
	if x.Clock == nil {
		r.StartedAt = v.Time()
		return
	}
	at, _, err := x.Clock.Read(v.Src)
	switch {
	case err == nil:
		r.StartedAt = at
	case !errors.Is(err, clock.ErrUnset):
		r.StartedAt = v.Time()
	}
}

func (x *Member) fillJSON(r *storage.Run, v *Value) {
	if _, heldBack := v.Size(); heldBack {
		r.Omitted |= x.Fills
		return
	}
	*paging.Field(r, bits.TrailingZeros32(uint32(x.Fills))).(*json.RawMessage) = v.Bytes()
}

// Selected returns the expression to read x by. Unless maxSize is 0, JSON of more bytes
// than that is held back, and its size comes in its place.
func (x *Member) Selected(maxSize int) string {
	c := x.Column
	if x.Clock != nil {
		return x.Clock.SelectedUnordered()
	}
	if !x.IsJSON || maxSize == 0 {
		return c.Read()
	}
	capped := func(c *dialect.Column) string {
		size := dialect.Column{Dialect: c.Dialect, SQL: c.Size(), Kind: dialect.Integer}
		mark := fmt.Sprintf(c.Dialect.Traits().Concat, "'#'", size.Bytes())
		return fmt.Sprintf("CASE WHEN %s > %d THEN %s ELSE %s END", size.SQL, maxSize, mark, c.Bytes())
	}
	if once := c.Dialect.Extras().Once; once != nil && c.Kind != dialect.Text { // making its text takes time
		return once(c.Bytes(), func(text string) string { return capped(c.As(text)) })
	}
	return capped(c)
}

// Size returns the size of a value that [Member.Selected] may have held back, and whether it has.
func (v *Value) Size() (n int, heldBack bool) {
	var start string
	switch src := v.Src.(type) {
	case []byte:
		n, start = len(src), string(src[:min(len(src), 1)])
	case string:
		n, start = len(src), src[:min(len(src), 1)]
	}
	if start == "#" { // with which no JSON begins
		if size, err := strconv.Atoi(v.Text()[1:]); err == nil && size >= LeastCap {
			return size, true
		}
	}
	return n, false
}

// LeastCap is the size below which no value is held back.
const LeastCap = 1 << 10

// Sources returns the keys that may fill in a member.
func (m *Mapping) Sources(member storage.Members) []*Member {
	return slices.DeleteFunc(slices.Clone(m.Members), func(x *Member) bool { return x.Declared && x.Fills&member == 0 })
}
