// Package paging holds the rules of a page that the engines, the stores and the
// kit share: the order of rows, their uniqueness, the cutting of a large page, and
// how a call may end.
package paging

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
)

// A Place is where a page begins.
type Place struct {
	// After is the position that the page lies beyond. If it is zero, the page
	// begins at the end of the list from which it travels.
	After storage.Position

	// Hidden says that the caller must not learn the time of After. Shown is then
	// the last time that it may know, if there is one.
	Hidden bool
	Shown  time.Time

	Hint string // the store's own
}

// A Sequence checks that rows come in order.
type Sequence struct {
	ascending bool
	started   bool
	time      time.Time // of the last row, or of the cursor before the first
	tie       []byte
}

// Seek starts the sequence beyond after. The zero position is the start of the list.
func (s *Sequence) Seek(after storage.Position, ascending bool) {
	s.ascending = ascending
	s.started = after != storage.Position{}
	s.time = after.CreatedAt
	s.tie = append(s.tie[:0], after.TieKey...)
}

// Advance moves to a row's position. It fails, with the rule
// [storage.RuleOrder], unless that lies strictly beyond the position before.
func (s *Sequence) Advance(at time.Time, tie []byte) error {
	if s.started {
		c := at.Compare(s.time)
		if c == 0 {
			c = bytes.Compare(tie, s.tie)
		}
		if c == 0 || (c > 0) != s.ascending {
			return fmt.Errorf("its position (%s, %s) does not lie beyond (%s, %s)",
				at.Format(time.RFC3339Nano), ident.Quote(tie), s.time.Format(time.RFC3339Nano), ident.Quote(s.tie))
		}
	}
	s.started = true
	s.time = at
	s.tie = append(s.tie[:0], tie...)
	return nil
}

// Time returns the time of [Sequence.Position].
func (s *Sequence) Time() time.Time { return s.time }

// Position returns the position that was last moved to, or the zero one.
func (s *Sequence) Position() storage.Position {
	return storage.Position{CreatedAt: s.time, TieKey: string(s.tie)}
}

// IDs checks that no id comes twice in a page. It keeps hashes, so that a row
// costs no allocation. Two ids of a page share one less than once in 10^13 pages,
// which would fail that one request.
type IDs struct {
	seed maphash.Seed
	seen map[uint64]bool
}

// Reset starts a page.
func (ids *IDs) Reset() {
	if ids.seen == nil {
		ids.seen = map[uint64]bool{}
	}
	ids.seed = maphash.MakeSeed()
	clear(ids.seen)
}

// Claim notes that the page holds id. It fails, with the rule
// [storage.RuleUnique], if the page did already.
func (ids *IDs) Claim(id []byte) error {
	hash := maphash.Bytes(ids.seed, id)
	if ids.seen[hash] {
		return errors.New("it is in the page twice")
	}
	ids.seen[hash] = true
	return nil
}
