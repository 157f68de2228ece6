package runlist

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

const (
	maxStride   = maxPageSize + 1 // the most rows that a store is asked for
	maxWarnings = 1000
)

// A scan reads a store's rows in order, checks each, and hands those that match
// to a sink. Pages, skips, totals and summaries are all made this way.
type scan struct {
	plan
	store    storage.Storage
	secret   uint32    // Config.Drop, which no term may look at
	deadline time.Time // the end of the budget, or zero

	// These hold for one read.
	sink     sink
	drop     uint32            // the members that the sink has no use for
	maxBytes int               // for Query.MaxBytes
	until    *storage.Position // the last position to read, if not nil
	tally    *storage.Tally    // what the store may count into
	plain    bool              // each row that passes its checks is a match
	end      end

	// Where the scan stands, beside its sequence.
	hint, nextHint string
	hidden         bool
	shown          time.Time // if hidden, the last time that the caller may know of
	moved          bool      // since the scan began
	passed         func()    // if set, is called after each row that does not match

	row      record.Record    // the current one
	offered  int              // rows in the current call
	unplaced int              // skipped rows that a further call would meet again
	lastBad  storage.Position // of a skipped row beyond the sequence, if it has one

	skipped  int
	warnings []error
	breach   *storage.Breach

	scanBuffers
}

type scanBuffers struct {
	sequence paging.Sequence
	facts    filter.Facts
	scratch  []byte
	tie      []byte
}

// An end says why a read stopped.
type end uint8

const (
	reading   end = iota
	exhausted     // no row lies beyond
	satisfied     // the sink wants no more, or the read has reached its last position
	late          // the budget has ended
	broken        // by a breach
)

// A sink takes the rows that match.
type sink interface {
	// lean reports whether the next row is wanted without its members.
	lean() bool

	// take reports whether the sink wants more. at and tie are the row's position.
	take(rec *record.Record, at time.Time, tie []byte) (more bool)
}

// begin points s at the start of a walk, keeping what it has been told so far.
func (s *scan) begin(e *Engine, p plan, from token.Place, deadline time.Time) {
	s.plan, s.store, s.secret, s.deadline, s.moved = p, e.store, uint32(e.config.Drop), deadline, false
	s.seek(from)
}

func (s *scan) seek(to token.Place) {
	s.hint, s.hidden, s.shown = to.Hint, to.Hidden, to.Shown
	if to.After == (storage.Position{}) {
		to.After = s.start
	}
	if to.After == (storage.Position{}) {
		s.sequence.Seek(nil, s.query.Ascending)
	} else {
		s.sequence.Seek(&to.After, s.query.Ascending)
	}
}

// place returns where the scan stands.
func (s *scan) place() token.Place {
	p := token.Place{After: s.sequence.Position(), Hidden: s.hidden, Hint: s.hint}
	if s.hidden {
		p.Shown = s.shown
	}
	return p
}

// known returns the last time that the scan has reached and the caller may know
// of, or the zero time.
func (s *scan) known() time.Time {
	if s.hidden {
		return s.shown
	}
	return s.sequence.Position().CreatedAt
}

// read goes on from where the scan stands until s.end says why not. The sink
// wants about that many rows, without the members in drop.
func (s *scan) read(ctx context.Context, to sink, rows int, drop uint32) error {
	s.sink, s.drop, s.end = to, drop&^s.needs&uint32(optional), reading
	if s.empty {
		s.end = exhausted
		return nil
	}
	s.plain = s.until == nil && s.residual == nil && s.span == filter.Range{}
	r := &receiver{s}
	defer func() { r.scan = nil }()
	q := s.query
	q.Drop, q.MaxBytes, q.Deadline, q.Limit = storage.Members(s.drop), s.maxBytes, s.deadline, min(rows, maxStride)
	for {
		after := s.sequence.Position()
		if q.After, q.Hint = nil, s.hint; after != (storage.Position{}) {
			q.After = &after
		}
		s.offered, s.unplaced, s.lastBad, s.nextHint = 0, 0, storage.Position{}, ""
		if err := s.store.ListRuns(ctx, q, r); s.breach != nil {
			return s.breach
		} else if err != nil || s.end != reading {
			return err
		} else if s.offered < q.Limit {
			s.end = exhausted
			return nil
		}
		// Rows that were passed over or skipped have used up the limit.
		if s.tally != nil && s.tally.Counts.Statuses != nil {
			return nil
		}
		s.tally = nil
		if s.lastBad != (storage.Position{}) {
			s.reach(s.lastBad, false)
		}
		if q.Limit == maxStride && s.sequence.Position() == after {
			s.fail(storage.RuleValid, "", fmt.Errorf("%d rows in a row have no usable time or id", maxStride))
			return s.breach
		}
		if s.overtime(); s.end != reading {
			return nil
		} else if err := ctx.Err(); err != nil {
			return err
		}
		s.skipped -= s.unplaced
		q.Limit = min(4*q.Limit, maxStride)
	}
}

// overtime ends the read if the budget has ended, but never before the scan has
// moved: each request makes progress.
func (s *scan) overtime() {
	if s.end == reading && s.moved && paging.Overdue(s.deadline) {
		s.end = late
	}
}

// admit checks a row, moves to it, and reports whether it matches. at and tie
// are its position.
func (s *scan) admit(rec *record.Record, tieKey string) (at time.Time, tie []byte, ok bool) {
	if at, tie = rec.CreatedAt, rec.Opaque; tieKey != "" {
		s.tie = append(s.tie[:0], tieKey...)
		tie = s.tie
	}
	if s.query.ByFinish {
		at = rec.CompletedAt()
	}
	rule, err := s.check(rec, at, tie)
	if err == nil {
		rule, err = storage.RuleOrder, s.sequence.Advance(at, tie)
	}
	if err != nil {
		if id := rec.ID(); rule == storage.RuleValid {
			s.skip(fmt.Errorf("run %q: %w", id, err))
		} else {
			s.fail(rule, id, err)
		}
		return at, tie, false
	}
	if s.hidden, s.moved, s.unplaced = false, true, 0; len(s.hint)+len(s.nextHint) > 0 {
		s.hint = s.nextHint
	}
	if s.plain {
		return at, tie, true
	} else if s.past(at, tie) {
		return at, tie, false
	}
	if !s.span.Contains(at) || s.residual != nil && !s.residual.Match(&s.facts) {
		if s.overtime(); s.passed != nil {
			s.passed()
		}
		return at, tie, false
	}
	return at, tie, true
}

// past ends the read if a position lies beyond its range or its last position.
func (s *scan) past(at time.Time, tie []byte) bool {
	up := s.query.Ascending
	switch {
	case up && !(filter.Range{Until: s.span.Until}).Contains(at), !up && !(filter.Range{Since: s.span.Since}).Contains(at):
		s.end = exhausted
	case s.until != nil:
		if c := (storage.Position{CreatedAt: at, TieKey: string(tie)}).Compare(*s.until); c != 0 && (c > 0) == up {
			s.end = satisfied
		}
	}
	return s.end != reading
}

// deliver hands a row that matches to the sink.
func (s *scan) deliver(rec *record.Record, at time.Time, tie []byte) {
	switch more := s.sink.take(rec, at, tie); {
	case s.end != reading:
	case !more, s.until != nil && at.Equal(s.until.CreatedAt) && string(tie) == s.until.TieKey:
		s.end = satisfied
	case s.kinds&filter.ByID != 0:
		s.end = exhausted
	}
}

// reach moves to a position that has no row, unless the scan is there already.
func (s *scan) reach(p storage.Position, hidden bool) {
	tie, before := []byte(p.TieKey), s.known()
	if len(tie) > storage.MaxTieKeyLen || p.CreatedAt.IsZero() || s.sequence.Advance(p.CreatedAt.UTC(), tie) != nil {
		return
	}
	s.hint, s.hidden, s.shown, s.moved = s.nextHint, hidden, before, true
	if !s.past(p.CreatedAt, tie) && s.passed != nil {
		s.passed()
	}
}

// check returns the rule that a row breaks, if any, and takes its facts.
func (s *scan) check(rec *record.Record, at time.Time, tie []byte) (storage.Rule, error) {
	f := &s.query.Filter
	switch status := filter.Statuses(filter.Status(rec.Status)); {
	case string(rec.Tenant) != string(s.query.Tenant):
		return storage.RuleTenant, fmt.Errorf("the list is that of %q", s.query.Tenant)
	case status&filter.AllStatuses == 0 || rec.CreatedAt.IsZero():
		return storage.RuleValid, errors.New("its status or creation time is impossible")
	case len(tie) > storage.MaxTieKeyLen:
		return storage.RuleValid, fmt.Errorf("its tie key is longer than %d bytes", storage.MaxTieKeyLen)
	case f.WorkflowID != "" && f.WorkflowID != string(rec.Workflow):
		return storage.RuleFilter, fmt.Errorf("its workflow is %q, not %q", rec.Workflow, f.WorkflowID)
	case f.Statuses != 0 && f.Statuses&status == 0:
		return storage.RuleFilter, fmt.Errorf("its status is %q, not %s", rec.Status, f.Statuses)
	case at.IsZero() && rec.Omitted() != 0:
		return storage.RuleValid, errors.New("its finish time is unusable")
	case at.IsZero():
		return storage.RuleFilter, errors.New("it has no finish time to be sorted by")
	case s.kinds == 0:
		return "", nil
	}
	rec.Facts(&s.facts, s.kinds, s.secret)
	if rec.Omitted()&(s.needs|record.Damaged) == 0 { // or else what the store matched is not there
		for _, t := range s.checked {
			if !t.Match(&s.facts) {
				return storage.RuleFilter, fmt.Errorf("it does not match the filter by %s", paramOf(t))
			}
		}
	}
	return "", nil
}

func (s *scan) fail(rule storage.Rule, runID string, err error) {
	s.end, s.breach = broken, &storage.Breach{Rule: rule, RunID: runID, Err: err}
}

// skip notes a row that cannot be listed.
func (s *scan) skip(err error) { s.warn(fmt.Errorf("%w: %w", storage.ErrSkipped, err)) }

func (s *scan) warn(err error) {
	if errors.Is(err, storage.ErrSkipped) {
		s.skipped++
		s.unplaced++
	}
	if len(s.warnings) < maxWarnings {
		s.warnings = append(s.warnings, err)
	}
}
