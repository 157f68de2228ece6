package compose

import (
	"bytes"
	"context"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
)

// A copyOf asks whether another store has a run too.
type copyOf struct {
	id      []byte
	created time.Time
	found   bool
}

// idleRows is how many rows a finder reads past before a new query is cheaper.
const idleRows = 48

// A finder looks for copies in one part. It reads the part's list by creation
// time along them, which takes one call if they lie close together or the part
// has few runs there.
type finder struct {
	reader reader
	wanted []*copyOf // newest first; those that the reader has not passed
	slack  time.Duration
	unit   time.Duration
	byID   bool
	idle   int
	visit  func(*record.Record)
}

// find marks the copies that p has, and calls visit, unless that is nil, with
// each. q names the tenant, what to drop and a deadline. find reports false if
// that came first.
func (f *finder) find(ctx context.Context, p *part, q storage.Query, wanted []*copyOf, slack time.Duration, visit func(*record.Record)) (done bool, err error) {
	slices.SortFunc(wanted, func(a, b *copyOf) int { return b.created.Compare(a.created) })
	f.wanted, f.slack, f.unit, f.byID, f.visit = wanted, slack, p.unit(false), p.Terms&filter.ByID != 0, visit
	deadline := q.Deadline
	q.Deadline = time.Time{}
	for crowded := false; len(f.wanted) > 0; crowded = f.byID {
		if paging.Overdue(deadline) {
			return false, nil
		}
		f.idle = 0
		if rest := f.wanted; crowded {
			q.After, q.Terms, q.Limit, f.wanted = nil, filter.Terms{filter.ID(rest[0].id)}, 2, rest[:1]
			_, err = f.reader.read(ctx, p.store, q, f)
			f.wanted = rest[1:]
		} else {
			q.After, q.Limit = p.edge(&q, storage.Position{CreatedAt: rest[0].created.Add(slack)}), min(2*len(rest)+idleRows/2, maxLimit)
			// Where the part can stop at the oldest, a generous limit costs nothing and saves a call.
			if p.Terms&filter.ByCreated != 0 {
				q.Terms, q.Limit = filter.Terms{filter.Created{Since: rest[len(rest)-1].created.Add(-slack)}}, min(3*q.Limit, maxLimit)
			}
			var ended bool
			if ended, err = f.reader.read(ctx, p.store, q, f); ended {
				break
			}
		}
		if err != nil {
			break
		}
	}
	return true, err
}

func (f *finder) run(rec *record.Record, _ string) bool {
	for len(f.wanted) > 0 && (f.wanted[0].found || f.wanted[0].created.Sub(rec.CreatedAt) >= f.slack) {
		f.wanted, f.idle = f.wanted[1:], 0
	}
	for _, c := range f.wanted {
		if rec.CreatedAt.Sub(c.created) >= f.slack {
			break
		} else if !c.found && bytes.Equal(c.id, rec.Opaque) {
			if c.found = true; f.visit != nil {
				f.visit(rec)
			}
		}
	}
	if f.idle++; len(f.wanted) == 0 || f.idle <= idleRows {
		return len(f.wanted) > 0
	}
	// Without a look-up by id, stopping helps only if a new query starts further on.
	return !f.byID && rec.CreatedAt.Sub(f.wanted[0].created) <= f.slack+f.unit
}

func (*finder) reach(bool) bool { return true }

// warn passes over what the part says of rows that are not being listed.
func (*finder) warn(error) {}
