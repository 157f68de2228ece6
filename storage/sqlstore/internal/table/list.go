package table

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// ListRuns implements [storage.Storage].
func (s *Store) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	c, err := s.begin(ctx, &q)
	if c == nil {
		return err
	}
	if t := storage.TallyOf(page); t != nil && c.canCount(t) {
		// Where SQL cannot be sure of its count, the caller counts the list.
		if err := c.count(ctx, t, q.Deadline, page); !errors.Is(err, errMustList) {
			return err
		}
	}
	if _, ours := page.(paging.Page); !ours { // a host's own page sees whole runs
		q.Drop, q.MaxBytes = 0, 0
	}
	return c.newWalk(&q, &pageSink{page: page, rowError: s.config.RowError}).run(ctx)
}

// A pageSink passes a walk's runs to a page. It warns of each row that is skipped, and of the
// first that is listed imperfectly for each cause.
type pageSink struct {
	page     storage.Page
	rowError func(Problem) error
	warned   []Cause
}

func (s *pageSink) take(r *row) bool {
	if !s.page.Add(&r.run) {
		return false // the row may only have shown that the list goes on
	}
	for _, problem := range r.problems {
		if !slices.Contains(s.warned, problem.Cause) {
			s.warned = append(s.warned, problem.Cause)
			s.page.Warn(s.rowError(problem))
		}
	}
	return true
}

func (s *pageSink) skip(problem Problem) {
	s.page.Warn(fmt.Errorf("%w: %w", storage.ErrSkipped, s.rowError(problem)))
}

func (s *pageSink) reach(p storage.Position, hidden bool) bool {
	return storage.Reach(s.page, p, hidden)
}

// Get returns the run that a list shows under an id, or an error that wraps [storage.ErrNotFound].
func (s *Store) Get(ctx context.Context, id tenant.RunID) (storage.Run, error) {
	q := storage.Query{Tenant: id.Tenant, Terms: filter.Terms{filter.ID(id.Opaque)}, Limit: 1}
	found := getSink{err: fmt.Errorf("%w: %q", storage.ErrNotFound, id)}
	c, err := s.begin(ctx, &q)
	if c != nil {
		err = c.newWalk(&q, &found).run(ctx)
	}
	if err != nil {
		return storage.Run{}, err
	}
	return found.run, found.err
}

// A getSink keeps a copy of the first run, as a list would show it.
type getSink struct {
	run storage.Run
	err error
}

func (s *getSink) take(r *row) bool {
	var encoded []byte
	encoded, _, s.err = storage.Salvage(nil, &r.run, 0)
	if s.err == nil {
		s.run, s.err = storage.Decode(encoded)
		s.run.TieKey = r.run.TieKey
	}
	return false
}

func (*getSink) skip(Problem)                      {}
func (*getSink) reach(storage.Position, bool) bool { return true }

// CountRuns implements [storage.Counter]. It reads the list, since a GROUP BY could not stop at the limit.
func (s *Store) CountRuns(ctx context.Context, q storage.CountQuery) (int, error) {
	list := storage.Query{Tenant: q.Tenant, Filter: q.Filter, Terms: filter.Terms{filter.Created(q.Created)}, Limit: q.Limit, Drop: storage.AllMembers}
	var n countSink
	c, err := s.begin(ctx, &list)
	if c != nil {
		err = c.newWalk(&list, &n).run(ctx)
	}
	return int(n), err
}

type countSink int

func (n *countSink) take(*row) bool {
	*n++
	return true
}

func (*countSink) skip(Problem)                      {}
func (*countSink) reach(storage.Position, bool) bool { return true }
