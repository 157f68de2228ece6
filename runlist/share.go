package runlist

import (
	"context"

	"github.com/listruns/listruns/internal/gate"
	"github.com/listruns/listruns/tenant"
)

const (
	// freeBytes is the size up to which a page needs no share, so that small
	// pages never wait behind large ones.
	freeBytes = 256 << 10

	// maxShare is what the largest page needs: each byte is held twice while the
	// page grows or is put together.
	maxShare = 2 * maxPageBytes

	// downloadPageBytes is the size of a download's pages. They stay in memory for as
	// long as a slow client takes, so they must leave room for other requests.
	downloadPageBytes = 4 << 20
)

// A share is one request's part of Config.MaxBytes.
type share struct {
	gate   *gate.Gate
	lease  *gate.Lease // if not nil, it takes the share over when the page is done
	tenant string
	held   int
	wanted int // if not zero, the page has stopped for lack of that much
}

// newShare returns an empty share. It empties the context's lease too, whose runs
// the caller has let go of by asking for more.
func (e *Engine) newShare(ctx context.Context, t tenant.ID) share {
	s := share{gate: e.bytes, lease: gate.LeaseOf(ctx, e), tenant: string(t)}
	if s.lease != nil {
		s.lease.Keep(0)
	}
	return s
}

// pageBytes returns the size at which a page of the Go API ends, unless it is empty.
func (e *Engine) pageBytes(ctx context.Context) int { return pageBytesUnder(gate.LeaseOf(ctx, e)) }

func pageBytesUnder(l *gate.Lease) int {
	if l != nil && l.Download {
		return downloadPageBytes
	}
	return maxPageBytes
}

// overflows reports whether a page of the Go API must end before a run of some size.
func (p *page) overflows(size int) bool {
	return p.size > 0 && p.size+size > pageBytesUnder(p.share.lease)
}

// settle gives back what a finished page does not need. A lease gets twice the size
// of the runs, since its holder encodes them to send them.
func (p *page) settle() {
	s := &p.share
	if s.lease == nil {
		s.keep(cap(p.buf))
		return
	}
	s.keep(2 * p.size)
	s.lease.Adopt(s.gate, s.tenant, s.held)
	s.held = 0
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
	likely := size/(len(p.ends)+1)*p.limit + size/4
	most := max(size, pageBytesUnder(s.lease))
	want := min(2*max(likely, s.held), 2*most, maxShare)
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
	take := s.gate.Take
	if s.lease != nil && s.lease.Download {
		take = s.gate.Wait
	}
	if err := take(ctx, s.tenant, s.wanted); err != nil {
		return err
	}
	s.held, s.wanted = s.wanted, 0
	return nil
}
