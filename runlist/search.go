package runlist

import (
	"context"
	"errors"
	"time"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/storage"
)

// A stretch is some rows that match, with none between them that does not.
type stretch struct {
	from paging.Place
	last storage.Position
	rows int
}

// search fills the page without loading the bulky members of runs that do not
// match: it finds the matches first, and then reads each stretch of them whole.
// It may go on with that until grace after the deadline.
func (p *page) search(ctx context.Context, o scan.Options, grace time.Duration) error {
	stretches, end, err := findStretches(ctx, &p.reader, o)
	if err != nil {
		return err
	}
	reached, giveUp := p.reader.Place(), o.Deadline.Add(grace)
	o.Deadline = time.Time{}
	o.Warn = func(err error) {
		if !errors.Is(err, storage.ErrSkipped) { // those are known already
			p.problems.add(err)
		}
	}
	for i, s := range stretches {
		if i > 0 && paging.Overdue(giveUp) {
			reached, end = s.from, scan.Late
			break
		}
		p.reader.Seek(s.from)
		o.Rows, o.Last = s.rows, &s.last
		_, err := p.reader.Read(ctx, o)
		if err != nil || p.more || p.breach != nil || p.share.wanted > 0 {
			p.end = scan.Satisfied
			return err
		}
	}
	if end == scan.Satisfied {
		end = scan.Late // some of the matches have gone meanwhile
	}
	p.reader.Seek(reached)
	p.end = end
	return nil
}

// findStretches returns where the next o.Rows matches are. It loads no member that
// the filter does not look at.
func findStretches(ctx context.Context, r *scan.Reader, o scan.Options) (stretches []stretch, end scan.End, err error) {
	left, gap, inStretch := o.Rows, r.Place(), false
	o.Drop = record.All
	o.Pass = func() bool {
		gap, inStretch = r.Place(), false
		return !paging.Overdue(o.Deadline)
	}
	o.Take = func(row *scan.Row) bool {
		if !inStretch {
			stretches = append(stretches, stretch{from: gap})
			inStretch = true
		}
		s := &stretches[len(stretches)-1]
		s.last = row.Position()
		s.rows++
		left--
		return left > 0
	}
	end, err = r.Read(ctx, o)
	return stretches, end, err
}
