package runlist

import (
	"context"

	"github.com/listruns/listruns/internal/gate"
)

const (
	// freeBytes is the size up to which a page needs no share, so that small
	// pages never wait behind large ones.
	freeBytes = 256 << 10

	// maxShare is what the largest page needs: each byte is held twice while the
	// page grows or is put together.
	maxShare = 2 * maxPageBytes
)

// A share is one request's part of Config.MaxBytes.
type share struct {
	gate   *gate.Gate
	tenant string
	held   int
	wanted int // if not zero, the page has stopped for lack of that much
}

// room returns the size to which the page may grow.
func (s *share) room() int { return max(freeBytes, s.held/2) }

// keep gives back all that is held beyond n bytes.
func (s *share) keep(n int) {
	if s.held > n {
		s.gate.Give(s.tenant, s.held-n)
		s.held = n
	}
}

// reserve makes room for a run of some size. It cannot wait while the store has a
// query open, so the page then stops, waits in [share.await] and starts again.
func (p *page) reserve(size int) bool {
	s := &p.share
	size += len(p.buf) + p.size
	if size <= s.room() || s.held == maxShare {
		return true
	}
	// The runs to come are likely to be as large as those so far.
	want := min(max(2*(size/(len(p.ends)+1)*p.limit+size/4), 2*s.held), maxShare)
	if !s.gate.Try(s.tenant, want-s.held) {
		s.wanted = want
		return false
	}
	s.held = want
	return true
}

// await waits for what was wanted. It holds nothing meanwhile, so that no two
// requests wait for each other.
func (s *share) await(ctx context.Context) error {
	s.keep(0)
	if err := s.gate.Take(ctx, s.tenant, s.wanted); err != nil {
		return err
	}
	s.held, s.wanted = s.wanted, 0
	return nil
}
