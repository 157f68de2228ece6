package runlist

import (
	"context"
	"time"

	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

// bulky are the members that have no limit but that of a whole run.
const bulky = uint32(storage.MemberNodeStates | storage.MemberVariables | storage.MemberChannels | storage.MemberError |
	storage.MemberMetadata | storage.MemberConfigurable | storage.MemberInputs | storage.MemberExtensions)

// A finder is the sink that notes where the matches are.
type finder struct {
	left      int
	gap       token.Place // the last row that did not match
	inStretch bool
	stretches []stretch
}

// A stretch is some rows that match, with none between them that does not.
type stretch struct {
	from token.Place
	last storage.Position
	rows int
}

func (*finder) lean() bool { return true }

func (f *finder) take(_ *record.Record, at time.Time, tie []byte) bool {
	if !f.inStretch {
		f.inStretch, f.stretches = true, append(f.stretches, stretch{from: f.gap})
	}
	s := &f.stretches[len(f.stretches)-1]
	s.last, s.rows = storage.Position{CreatedAt: at, TieKey: string(tie)}, s.rows+1
	f.left--
	return f.left > 0
}

// search fills the page without loading the bulky members of runs that do not
// match: it finds the matches first, and then reads each stretch of them whole.
func (p *page) search(ctx context.Context, grace time.Duration) error {
	f := &finder{left: p.limit + 1, gap: p.place()}
	p.passed = func() { f.gap, f.inStretch = p.place(), false }
	err := p.read(ctx, f, f.left, record.All)
	if p.passed = nil; err != nil {
		return err
	}
	reached, end, skipped, deadline := p.place(), p.end, p.skipped, p.deadline
	defer func() { p.until, p.skipped, p.deadline = nil, skipped, deadline }()
	p.deadline = time.Time{}
	for i, s := range f.stretches {
		if i > 0 && time.Since(deadline) > grace {
			reached, end = s.from, late
			break
		}
		p.seek(s.from)
		p.until = &s.last
		if err := p.read(ctx, p, s.rows, p.view.Drop); err != nil || p.more || p.share.wanted > 0 {
			return err
		}
	}
	if p.seek(reached); end == satisfied {
		end = late // some of the matches have gone meanwhile
	}
	p.end = end
	return nil
}
