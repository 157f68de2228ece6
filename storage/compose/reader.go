package compose

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

const (
	maxLimit    = 1001 // of a query
	everyMember = storage.Members(record.Droppable)
)

// A visitor is told what a reader meets, while the reader stands there.
type visitor interface {
	run(rec *record.Record, tieKey string) (more bool)
	reach(hidden bool) (more bool)
	warn(err error)
}

// A reader is the page that a store beneath sees. It makes a record of each run,
// checks its tenant and order, and asks again until its visitor has enough.
type reader struct {
	visitor visitor
	query   storage.Query
	tally   *storage.Tally // to offer

	sequence       paging.Sequence
	at             time.Time // of the sequence
	hint, nextHint string
	offered        int // rows in this call
	stopped        bool
	breach         error

	rec          record.Record
	scratch, tie []byte
}

var _ paging.Page = (*reader)(nil)

// read visits the runs of q, however many more than q.Limit that takes. It reports
// whether the list has ended.
func (r *reader) read(ctx context.Context, s storage.Storage, q storage.Query, v visitor) (ended bool, err error) {
	r.visitor, r.query, r.hint, r.stopped, r.breach = v, q, q.Hint, false, nil
	r.sequence.Seek(q.After, q.Ascending)
	defer func() { r.stopped = true }()
	for {
		r.offered, r.nextHint = 0, ""
		if err := s.ListRuns(ctx, q, r); err != nil || r.breach != nil {
			return false, errors.Join(r.breach, err)
		}
		if err := ctx.Err(); err != nil || r.stopped || r.offered < q.Limit {
			return !r.stopped, err
		}
		if at := r.sequence.Position(); at != (storage.Position{}) && (q.After == nil || at.Compare(*q.After) != 0) {
			q.After, q.Hint = &at, r.hint
		} else if q.Limit == maxLimit {
			return false, &storage.Breach{Rule: storage.RuleValid, Err: fmt.Errorf("%d rows in a row are unusable", maxLimit)}
		}
		q.Limit = min(4*q.Limit, maxLimit)
	}
}

func (r *reader) Add(run *storage.Run) bool {
	if r.stopped {
		return false
	}
	var unusable []error
	var err error
	if r.scratch, unusable, err = paging.Salvage(r.scratch[:0], run, r.query.Drop); errors.Is(err, tenant.ErrMismatch) {
		return r.fail(storage.RuleTenant, run.ID.String(), err)
	} else if err == nil {
		err = r.rec.ParseBuilt(record.Seal(r.scratch)) // a host's page may get its bytes
	}
	if err != nil {
		return r.skip(err)
	}
	for _, err := range unusable {
		r.Warn(err)
	}
	return r.AddRecord(&r.rec, run.TieKey)
}

func (r *reader) AddEncoded(encoded []byte, tieKey string) bool {
	if err := r.rec.Parse(encoded); err != nil {
		return r.skip(fmt.Errorf("run %q: %w", record.GuessID(encoded), err))
	}
	return r.AddRecord(&r.rec, tieKey)
}

func (r *reader) AddRecord(rec *record.Record, tieKey string) bool {
	if r.stopped {
		return false
	}
	at, tie := rec.CreatedAt, rec.Opaque
	if tieKey != "" {
		r.tie = append(r.tie[:0], tieKey...)
		tie = r.tie
	}
	if r.query.ByFinish {
		at = rec.CompletedAt()
	}
	if string(rec.Tenant) != string(r.query.Tenant) {
		return r.fail(storage.RuleTenant, rec.ID(), fmt.Errorf("the list is that of %q", r.query.Tenant))
	} else if at.IsZero() {
		return r.skip(fmt.Errorf("run %q has no time to be sorted by", rec.ID()))
	} else if err := r.sequence.Advance(at, tie); err != nil {
		return r.fail(storage.RuleOrder, rec.ID(), err)
	}
	r.offered++
	r.at, r.hint = at, r.nextHint
	r.stopped = !r.visitor.run(rec, tieKey)
	return !r.stopped
}

func (r *reader) Reach(p storage.Position, hidden bool) bool {
	if r.stopped {
		return false
	}
	// The place of the last run is no news, but it is a moment at which to stop.
	if r.sequence.Advance(p.CreatedAt.UTC(), []byte(p.TieKey)) == nil {
		r.at, r.hint = p.CreatedAt.UTC(), r.nextHint
	} else if r.offered == 0 {
		return true
	}
	r.stopped = !r.visitor.reach(hidden)
	return !r.stopped
}

func (r *reader) Warn(err error) {
	if !r.stopped && err != nil {
		r.visitor.warn(err)
	}
}

func (r *reader) SetHint(hint string)   { r.nextHint = hint }
func (r *reader) Tally() *storage.Tally { return r.tally }

func (r *reader) skip(err error) bool {
	r.offered++
	r.Warn(fmt.Errorf("%w: %w", storage.ErrSkipped, err))
	return !r.stopped
}

func (r *reader) fail(rule storage.Rule, runID string, err error) bool {
	r.stopped, r.breach = true, &storage.Breach{Rule: rule, RunID: runID, Err: err}
	return false
}

// add hands a record to any page.
func add(page storage.Page, rec *record.Record, tieKey string) (more bool) {
	if own, ok := page.(paging.Page); ok {
		return own.AddRecord(rec, tieKey)
	}
	return page.AddEncoded(rec.Bytes(), tieKey)
}

// forPage returns q as the stores beneath may obey it. A host's own page sees
// whole runs.
func forPage(q storage.Query, page storage.Page) storage.Query {
	if _, ok := page.(paging.Page); !ok {
		q.Drop, q.MaxBytes, q.Deadline = 0, 0, time.Time{}
	}
	return q
}
