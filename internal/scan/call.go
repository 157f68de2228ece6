package scan

import (
	"context"
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

const maxHint = 512

// A call is the [storage.Page] of one call of the store. It is closed when the
// store returns, so that a store which keeps it cannot reach a later request.
type call struct {
	reader  *Reader
	options Options

	closed  bool
	end     End // zero while more rows are wanted
	breach  *storage.Breach
	offered int    // rows, which count towards the limit
	hint    string // the last that the store has set

	// Skipped rows beyond the reader's position are met again by the next call,
	// which must not tell of them twice.
	skippedAhead int
	told         int              // how many of those the call before has told of
	lastSkipped  storage.Position // of the last that has one
	upToLast     int              // how many lie up to there
}

var _ paging.Page = (*call)(nil)

func (c *call) run(ctx context.Context, q storage.Query) error {
	defer func() { c.closed = true }()
	err := c.reader.plan.store.ListRuns(ctx, q, c)
	switch {
	case c.breach != nil:
		return c.breach
	case err != nil:
		return err
	}
	return ctx.Err() // a store that overlooks rows.Err would end the list early
}

func (c *call) open() bool { return !c.closed && c.end == 0 }

// Add encodes the run, so that typed and stored runs pass the same checks.
func (c *call) Add(run *storage.Run) bool {
	if !c.open() {
		return false
	}
	c.offered++
	r := c.reader
	// In a search, the other members are encoded only once the run is known to match.
	drop := c.options.Drop
	if r.plan.residual != nil {
		drop = record.Droppable &^ r.plan.needs
	}
	problems, err := r.encode(run, drop)
	if err != nil {
		c.refuse(run, err)
		return c.open()
	}
	if c.admit(&r.record, run.TieKey) {
		if drop != c.options.Drop {
			problems, _ = r.encode(run, c.options.Drop) // its required members have just passed
		}
		c.deliver(problems)
	}
	return c.open()
}

// encode sets r.record to a run without some members.
func (r *Reader) encode(run *storage.Run, drop uint32) (problems []error, err error) {
	r.encoded, problems, err = storage.Salvage(r.encoded[:0], run, storage.Members(drop))
	if err != nil {
		return nil, err
	}
	return problems, r.record.ParseBuilt(r.encoded)
}

// refuse skips a run that cannot be encoded, unless it is another tenant's.
func (c *call) refuse(run *storage.Run, err error) {
	q := &c.reader.plan.query
	if errors.Is(err, tenant.ErrMismatch) || run.ID.Tenant != "" && run.ID.Tenant != q.Tenant {
		c.fail(storage.RuleTenant, run.ID.String(), fmt.Errorf("the list is that of %q: %w", q.Tenant, err))
		return
	}
	c.skip(err)
	if p := q.Position(run); !p.CreatedAt.IsZero() && p.TieKey != "" {
		c.lastSkipped, c.upToLast = p, c.skippedAhead
	}
}

func (c *call) AddEncoded(encoded []byte, tieKey string) bool {
	if !c.open() {
		return false
	}
	if err := c.reader.record.Parse(encoded); err != nil {
		c.offered++
		c.skip(fmt.Errorf("run %q: %w", record.GuessID(encoded), err))
		return true
	}
	return c.AddRecord(&c.reader.record, tieKey)
}

func (c *call) AddRecord(rec *record.Record, tieKey string) bool {
	if !c.open() {
		return false
	}
	c.offered++
	if c.admit(rec, tieKey) {
		c.deliver(nil)
	}
	return c.open()
}

func (c *call) Reach(p storage.Position, hidden bool) bool {
	if c.open() {
		c.reach(p, hidden)
	}
	return c.open()
}

func (c *call) SetHint(hint string) {
	if len(hint) > maxHint {
		hint = ""
	}
	if c.open() {
		c.hint = hint
	}
}

func (c *call) Tally() *storage.Tally {
	if !c.open() {
		return nil
	}
	return c.options.tally
}

func (c *call) Warn(err error) {
	if c.closed || err == nil || c.options.Warn == nil {
		return
	}
	if errors.Is(err, storage.ErrSkipped) {
		c.skippedAhead++
		if c.skippedAhead <= c.told {
			return
		}
	}
	c.options.Warn(err)
}

// skip tells of a row that cannot be listed.
func (c *call) skip(err error) { c.Warn(fmt.Errorf("%w: %w", storage.ErrSkipped, err)) }

func (c *call) fail(rule storage.Rule, runID string, err error) {
	c.end = broken
	c.breach = &storage.Breach{Rule: rule, RunID: runID, Err: err}
}
