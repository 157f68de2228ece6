package compose

import (
	"context"
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// Narrow returns s with only the runs that visible accepts for a request's
// context: in pages, counts, searches and look-ups by id. visible must not keep or
// change the run, and is called from many goroutines at once.
//
// A run that is damaged, or lacks a member because that is unusable, cannot be
// judged. It is hidden, and the host is told.
func Narrow(s storage.Storage, visible func(context.Context, *storage.Run) bool) storage.Storage {
	return NarrowBy(s, everyMember, visible)
}

// NarrowBy is [Narrow] for a function that looks at no optional member but these.
// It is never given the others, and s need not load them. With 0 it sees the id,
// creation time, workflow, status and owner.
func NarrowBy(s storage.Storage, members storage.Members, visible func(context.Context, *storage.Run) bool) storage.Storage {
	return &narrowed{s, members, visible}
}

type narrowed struct {
	store   storage.Storage
	members storage.Members
	visible func(context.Context, *storage.Run) bool
}

// Features are those of the store but its counts, which would be of all runs.
func (n *narrowed) Features() storage.Features {
	f := storage.FeaturesOf(n.store)
	f.Tallies, f.ObeysDrop = false, f.ObeysDrop && n.members != everyMember
	return f
}

func (n *narrowed) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	q = forPage(q, page)
	if q.Drop &^= n.members; n.members != 0 {
		q.MaxBytes = 0
	}
	s := &sieve{narrowed: n, ctx: ctx, page: page, left: q.Limit}
	_, err := s.reader.read(ctx, n.store, q, s)
	return err
}

// A sieve passes the visible runs of one call on to its page.
type sieve struct {
	*narrowed
	ctx    context.Context
	page   storage.Page
	left   int
	reader reader
	runs   [2]storage.Run // this one and the last, whose strings it may share
}

func (s *sieve) run(rec *record.Record, tieKey string) bool {
	if !s.shows(rec, tieKey) {
		return s.reach(true)
	}
	s.left--
	storage.SetHint(s.page, s.reader.hint)
	return add(s.page, rec, tieKey) && s.left > 0
}

func (s *sieve) shows(rec *record.Record, tieKey string) bool {
	if rec.Omitted()&(uint32(s.members)|record.Damaged) != 0 {
		s.warn(fmt.Errorf("run %q is hidden from every caller, since it cannot be read whole", rec.ID()))
		return false
	}
	s.runs[0], s.runs[1] = storage.Run{}, s.runs[0]
	run := &s.runs[0]
	var err error
	if *run, err = paging.Decode(rec, uint32(everyMember&^s.members)); err != nil {
		s.warn(fmt.Errorf("run %q is hidden from every caller: %w", rec.ID(), err))
		return false
	}
	run.TieKey = tieKey
	return s.visible(s.ctx, run)
}

// reach hides every position, since the store's may be that of any run.
func (s *sieve) reach(bool) bool {
	storage.SetHint(s.page, s.reader.hint)
	return storage.Reach(s.page, s.reader.sequence.Position(), true)
}

// warn tells the host, but does not let the caller count rows that may not be theirs.
func (s *sieve) warn(err error) {
	if errors.Is(err, storage.ErrSkipped) {
		err = errors.New(err.Error())
	}
	s.page.Warn(err)
}
