package token

import (
	"encoding/binary"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
)

// State is how far a walk has come and what it lists. The page size is no part
// of it.
type State struct {
	Place       paging.Place
	Terms       filter.Terms
	Sort        paging.Sort
	OldestFirst bool // the order in which the list is shown
	Backward    bool // the page lies before After in that order
	Skip        int  // what was left of a skip when its time ran out

	Now  time.Time // from when the times ago of an expression count
	Rank *Rank     // set if the walk is by duration
}

// A Rank is the further state of a walk by duration.
type Rank struct {
	Duration time.Duration // of the run at Place
	Since    time.Time     // if not zero, only the runs created since then are ranked
}

// The sealed form is a head, any number of tagged values, and zeros up to a
// multiple of padding.
//
// The head, in little-endian order: the flags (1 byte), the statuses (2), the
// lengths of the one workflow and the tie key (2 each), the times of minting and
// of the position, Since and Until if flagged, the workflow, the tie key. A time is
// Unix seconds (8) and nanoseconds (4). A tagged value is its tag (1), its length
// (2) and its bytes.
//
// A state with tagged values has its own version, so that a replica which would
// overlook them refuses it.
const (
	versionPlain  = 1
	versionTagged = 2

	padding = 32 // blurs the lengths of the filter and the tie key
)

const (
	flagOldestFirst = 1 << iota
	flagBackward
	flagRange
)

var le = binary.LittleEndian

func (s *State) appendTo(b []byte, minted time.Time) (_ []byte, version byte) {
	statuses, _ := filter.Find[filter.StatusSet](s.Terms)
	created, ranged := filter.Find[filter.Created](s.Terms)
	var workflow string
	if w, _ := filter.Find[filter.Workflows](s.Terms); w.Fields() == filter.ByWorkflow {
		workflow = w.IDs[0]
	}
	var flags byte
	for i, set := range [...]bool{s.OldestFirst, s.Backward, ranged} {
		if set {
			flags |= 1 << i
		}
	}
	b = le.AppendUint16(append(b, flags), uint16(statuses))
	b = le.AppendUint16(b, uint16(len(workflow)))
	b = le.AppendUint16(b, uint16(len(s.Place.After.TieKey)))
	b = appendTimes(b, minted, s.Place.After.CreatedAt)
	if ranged {
		b = appendTimes(b, created.Since, created.Until)
	}
	b = append(append(b, workflow...), s.Place.After.TieKey...)

	head := len(b)
	b = appendTerms(b, s.Terms)
	if s.Sort == paging.ByFinish {
		b = appendTagged(b, tagByFinish, "")
	}
	if s.Terms.Fields()&filter.ByExpr != 0 {
		b = appendTagged(b, tagNow, string(appendTimes(nil, s.Now)))
	}
	if s.Rank != nil {
		b = appendTagged(b, tagRank, string(appendTimes(le.AppendUint64(nil, uint64(s.Rank.Duration)), s.Rank.Since)))
	}
	if s.Skip > 0 {
		b = appendTagged(b, tagSkip, string(le.AppendUint32(nil, uint32(s.Skip))))
	}
	if s.Place.Hidden {
		b = appendTagged(b, tagHidden, string(appendTimes(nil, s.Place.Shown)))
	}
	if s.Place.Hint != "" {
		b = appendTagged(b, tagHint, s.Place.Hint)
	}
	version = versionPlain
	if len(b) > head {
		version = versionTagged
	}
	return append(b, make([]byte, -len(b)&(padding-1))...), version
}

func appendTagged(b []byte, tag byte, values ...string) []byte {
	for _, v := range values {
		b = append(le.AppendUint16(append(b, tag), uint16(len(v))), v...)
	}
	return b
}

func appendTimes(b []byte, times ...time.Time) []byte {
	for _, t := range times {
		b = le.AppendUint32(le.AppendUint64(b, uint64(t.Unix())), uint32(t.Nanosecond()))
	}
	return b
}
