package cursor

import (
	"encoding/binary"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
)

// State is how far a walk has come and what it lists. The page size is no part
// of it.
type State struct {
	// After is the position that the next page lies beyond. If it is zero, the
	// page begins at the end of the list from which it travels.
	After storage.Position

	Filter      filter.Filter
	Created     filter.Range
	OldestFirst bool // the order in which the list is shown
	Backward    bool // the page lies before After in that order
}

// The sealed form, in little-endian order: the flags (1 byte), the statuses
// (2), the lengths of the workflow and the tie key (2 each), the times of
// minting and of the position, Since and Until if flagged, the workflow, the
// tie key, and zeros up to a multiple of padding. A time is Unix seconds (8)
// and nanoseconds (4).
const (
	flagOldestFirst = 1 << iota
	flagBackward
	flagRange

	timeSize = 12
	padding  = 32 // blurs the lengths of the workflow and the tie key
)

var le = binary.LittleEndian

func (s *State) appendTo(b []byte, minted time.Time) []byte {
	var flags byte
	if s.OldestFirst {
		flags |= flagOldestFirst
	}
	if s.Backward {
		flags |= flagBackward
	}
	if !s.Created.Since.IsZero() || !s.Created.Until.IsZero() {
		flags |= flagRange
	}
	b = le.AppendUint16(append(b, flags), uint16(s.Filter.Statuses))
	b = le.AppendUint16(b, uint16(len(s.Filter.WorkflowID)))
	b = le.AppendUint16(b, uint16(len(s.After.TieKey)))
	b = appendTime(appendTime(b, minted), s.After.CreatedAt)
	if flags&flagRange != 0 {
		b = appendTime(appendTime(b, s.Created.Since), s.Created.Until)
	}
	b = append(append(b, s.Filter.WorkflowID...), s.After.TieKey...)
	return append(b, make([]byte, -len(b)&(padding-1))...)
}

func parseState(b []byte) (s State, minted time.Time, ok bool) {
	if len(b) < 7+2*timeSize {
		return s, minted, false
	}
	flags, workflowLen, tieLen := b[0], int(le.Uint16(b[3:])), int(le.Uint16(b[5:]))
	s.OldestFirst, s.Backward = flags&flagOldestFirst != 0, flags&flagBackward != 0
	s.Filter.Statuses = filter.StatusSet(le.Uint16(b[1:]))
	minted, b = cutTime(b[7:])
	s.After.CreatedAt, b = cutTime(b)
	if flags&flagRange != 0 {
		if len(b) < 2*timeSize {
			return s, minted, false
		}
		s.Created.Since, b = cutTime(b)
		s.Created.Until, b = cutTime(b)
	}
	if len(b) < workflowLen+tieLen {
		return s, minted, false
	}
	text := string(b[:workflowLen+tieLen])
	s.Filter.WorkflowID, s.After.TieKey = text[:workflowLen], text[workflowLen:]
	return s, minted, true
}

func appendTime(b []byte, t time.Time) []byte {
	return le.AppendUint32(le.AppendUint64(b, uint64(t.Unix())), uint32(t.Nanosecond()))
}

func cutTime(b []byte) (time.Time, []byte) {
	return time.Unix(int64(le.Uint64(b)), int64(le.Uint32(b[8:]))).UTC(), b[timeSize:]
}
