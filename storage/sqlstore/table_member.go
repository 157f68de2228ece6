package sqlstore

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"math/bits"
	"slices"
	"strconv"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// An extra is a key of Table.Members or Table.Columns.
type extra struct {
	key, field string
	column     *column
	selected   string
	fill       func(*storage.Run, *Value)
	members    storage.Members // all that fill sets, beside the subject
	declared   bool            // or else members is 0, and fill may set any
	plainJSON  bool            // the value is that one member, as it is

	times    clock.Spec // for Value
	absolute bool
}

// failedCode is that of an error of which a table has only the message.
const failedCode = "failed"

func (m *mapping) setExtras(ctx context.Context, in Querier) (err error) {
	keys := slices.Sorted(maps.Keys(m.Members))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.AppendSeq(keys, maps.Keys(m.Columns))))) {
		x := extra{key: key, field: "Table.Columns", fill: m.Columns[key], members: m.Members[key], times: m.times()}
		if _, x.declared = m.Members[key]; x.fill == nil {
			if x.field = "Table.Members"; !x.setFill() {
				return fmt.Errorf("Table.Members: %q cannot be %q by itself; give it a function in Table.Columns too", key, x.members)
			}
		}
		if x.column, err = m.describe(ctx, in, x.field, key); err != nil {
			return err
		}
		x.selected = m.dialect.Member(&x.column.Column)
		x.absolute = x.column.Kind != dialect.Timestamp || x.column.Zoned
		if x.column.SessionZone {
			x.times.Zone = nil // it is read in UTC
		}
		m.extras = append(m.extras, x)
	}
	return nil
}

// setFill sets the function for a member that needs none of the host's, if it is one.
func (x *extra) setFill() bool {
	id := bits.TrailingZeros32(uint32(x.members))
	switch x.members {
	case storage.MemberStartedAt:
		x.fill = func(r *storage.Run, v *Value) {
			if !v.is("") {
				r.StartedAt = v.Time()
			}
		}
	case storage.MemberCurrentNodeID:
		x.fill = func(r *storage.Run, v *Value) { r.CurrentNodeID = v.Text() }
	case storage.MemberError:
		x.fill = func(r *storage.Run, v *Value) {
			if message := v.Text(); message != "" {
				r.Error = &storage.RunError{Code: failedCode, Message: message}
			}
		}
	case storage.MemberNodeStates, storage.MemberVariables, storage.MemberChannels, storage.MemberMetadata,
		storage.MemberConfigurable, storage.MemberInputs, storage.MemberExtensions:
		member := x.members
		x.plainJSON, x.fill = true, func(r *storage.Run, v *Value) {
			if _, heldBack := v.size(); heldBack {
				r.Omitted |= member
			} else {
				*paging.Field(r, id).(*json.RawMessage) = v.Bytes()
			}
		}
	}
	return x.fill != nil
}

// size returns the size of a value that the dialect has capped, and whether that is all there is.
func (v *Value) size() (n int, heldBack bool) {
	const longest = len("#9223372036854775807")
	switch src := v.src.(type) {
	case []byte:
		n, heldBack = len(src), len(src) > 0 && src[0] == '#'
	case string:
		n, heldBack = len(src), len(src) > 0 && src[0] == '#'
	}
	if heldBack && n <= longest {
		if size, err := strconv.Atoi(v.Text()[1:]); err == nil && size >= leastCap {
			return size, true
		}
	}
	return n, false
}
