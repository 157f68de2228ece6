// Package paging holds the rules that the run list and the history both
// enforce on a store: the order of rows, their uniqueness, and how a call may
// end.
package paging

import (
	"bytes"
	"errors"
	"fmt"
	"hash/maphash"
	"math/bits"
	"slices"
	"time"

	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
)

// A Sequence checks the rows of one page as they come. It can be reused.
type Sequence struct {
	ascending bool
	started   bool
	created   time.Time // of the last row, or of the cursor before the first
	tie       []byte

	// An open-addressed set of id hashes; a map would add a tenth to a page from
	// memory. Two ids of a page share a hash less than once in 10^13 pages, which
	// would fail that one request.
	seed maphash.Seed
	seen []uint64
}

// Reset starts a page of at most rows rows beyond after, which may be nil.
func (s *Sequence) Reset(after *storage.Position, ascending bool, rows int) {
	s.Seek(after, ascending)
	size := 8 << bits.Len(uint(rows)) // sparse, since a collision is a mispredicted branch
	s.seed, s.seen = maphash.MakeSeed(), slices.Grow(s.seen[:0], size)[:size]
	clear(s.seen)
}

// Seek moves to any position within the same page.
func (s *Sequence) Seek(after *storage.Position, ascending bool) {
	s.ascending, s.started, s.created, s.tie = ascending, after != nil, time.Time{}, s.tie[:0]
	if after != nil {
		s.created, s.tie = after.CreatedAt, append(s.tie, after.TieKey...)
	}
}

// Advance moves to a row's position. It fails, with the rule
// [storage.RuleOrder], unless that lies strictly beyond the position before.
func (s *Sequence) Advance(created time.Time, tie []byte) error {
	if s.started {
		c := created.Compare(s.created)
		if c == 0 {
			c = bytes.Compare(tie, s.tie)
		}
		if c == 0 || (c > 0) != s.ascending {
			return fmt.Errorf("its position (%s, %s) does not lie beyond (%s, %s)",
				created.Format(time.RFC3339Nano), ident.Quote(tie), s.created.Format(time.RFC3339Nano), ident.Quote(s.tie))
		}
	}
	s.started, s.created, s.tie = true, created, append(s.tie[:0], tie...)
	return nil
}

// Claim notes that the page holds id. It fails, with the rule
// [storage.RuleUnique], if the page did already.
func (s *Sequence) Claim(id []byte) error {
	hash, mask := maphash.Bytes(s.seed, id)|1<<63, uint64(len(s.seen)-1)
	for i := hash & mask; ; i = (i + 1) & mask {
		switch s.seen[i] {
		case 0:
			s.seen[i] = hash
			return nil
		case hash:
			return errors.New("it is in the page twice")
		}
	}
}

// Position returns the position that was last moved to, or the zero one.
func (s *Sequence) Position() storage.Position {
	return storage.Position{CreatedAt: s.created, TieKey: string(s.tie)}
}
