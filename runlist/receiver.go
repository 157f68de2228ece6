package runlist

import (
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

const maxHint = 512

// A receiver is the [storage.Page] that a store sees. It is cut off from its
// scan when the store returns, so that a store which keeps it cannot reach the
// next request to use that memory.
type receiver struct {
	scan *scan
}

var _ paging.Page = (*receiver)(nil)

func (r *receiver) open() bool { return r.scan != nil && r.scan.end == reading }

// Add encodes the run, so that typed and stored runs pass the same checks.
func (r *receiver) Add(run *storage.Run) bool {
	if !r.open() {
		return false
	}
	s := r.scan
	s.offered++
	// Its other members are encoded only once the run is known to be wanted.
	drop, unwanted := s.drop, s.sink.lean()
	if unwanted || s.residual != nil {
		drop = uint32(optional) &^ s.needs
	}
	rec := &s.row
	unusable, err := s.encode(rec, run, drop)
	if err != nil {
		s.refuse(run, err)
	} else if at, tie, ok := s.admit(rec, run.TieKey); ok {
		if !unwanted && drop != s.drop {
			unusable, _ = s.encode(rec, run, s.drop) // its required members have just passed
			if run.TieKey == "" {
				tie = rec.Opaque
			}
		}
		if s.deliver(rec, at, tie); !unwanted {
			for _, err := range unusable {
				s.warn(err)
			}
		}
	}
	return r.open()
}

func (s *scan) encode(rec *record.Record, run *storage.Run, drop uint32) (unusable []error, err error) {
	if s.scratch, unusable, err = paging.Salvage(s.scratch[:0], run, storage.Members(drop)); err != nil {
		return nil, err
	}
	return unusable, rec.ParseBuilt(s.scratch)
}

// refuse skips a run that cannot be encoded, unless it is another tenant's.
func (s *scan) refuse(run *storage.Run, err error) {
	if errors.Is(err, tenant.ErrMismatch) || run.ID.Tenant != "" && run.ID.Tenant != s.query.Tenant {
		s.fail(storage.RuleTenant, run.ID.String(), fmt.Errorf("the list is that of %q: %w", s.query.Tenant, err))
		return
	}
	s.skip(err)
	if p := s.query.Position(run); !p.CreatedAt.IsZero() && p.TieKey != "" {
		s.lastBad, s.unplaced = p, 0
	}
}

func (r *receiver) AddEncoded(encoded []byte, tieKey string) bool {
	if !r.open() {
		return false
	}
	s := r.scan
	if err := s.row.Parse(encoded); err != nil {
		s.offered++
		s.skip(fmt.Errorf("run %q: %w", record.GuessID(encoded), err))
		return true
	}
	return r.AddRecord(&s.row, tieKey)
}

func (r *receiver) AddRecord(rec *record.Record, tieKey string) bool {
	if !r.open() {
		return false
	}
	s := r.scan
	s.offered++
	if at, tie, ok := s.admit(rec, tieKey); ok {
		s.deliver(rec, at, tie)
	}
	return s.end == reading
}

func (r *receiver) Warn(err error) {
	if r.scan != nil && err != nil {
		r.scan.warn(err)
	}
}

func (r *receiver) Reach(p storage.Position, hidden bool) bool {
	if r.open() {
		r.scan.reach(p, hidden)
		r.scan.unplaced = 0
		r.scan.overtime()
	}
	return r.open()
}

func (r *receiver) SetHint(hint string) {
	if len(hint) > maxHint {
		hint = ""
	}
	if r.open() {
		r.scan.nextHint = hint
	}
}

func (r *receiver) Tally() *storage.Tally {
	if !r.open() {
		return nil
	}
	return r.scan.tally
}
