package compose

import (
	"context"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/tenant"
)

// rowsPerQuery is how many rows cost as much to read as a new query.
const rowsPerQuery = 48

// A finder looks for copies of runs in one part. It reads the part's list along
// their creation times, which takes one call if they lie close together or the part
// has few runs there. Otherwise it looks each up by its id, if the part can do that.
type finder struct {
	part     *part
	tenant   tenant.ID
	unit     time.Duration
	drop     uint32    // the members that are not wanted of a copy
	deadline time.Time // or zero

	queue   []identity // those that have yet to be passed, newest first
	missing runSet     // those that have not been found
	visit   func(*record.Record)
}

// find calls visit with each copy that the part has of the wanted runs. It reports
// false if the deadline came first.
func (f *finder) find(ctx context.Context, wanted []identity, visit func(*record.Record)) (done bool, err error) {
	f.queue = slices.SortedFunc(slices.Values(wanted), func(a, b identity) int { return b.created.Compare(a.created) })
	f.missing = newRunSet(f.unit, len(wanted))
	for _, run := range wanted {
		f.missing.add(run)
	}
	f.visit = visit
	for first := true; len(f.queue) > 0 && err == nil; first = false {
		switch {
		case paging.Overdue(f.deadline):
			return false, nil
		case first || !f.canLookUp():
			err = f.readAlong(ctx)
		default:
			err = f.lookUp(ctx)
		}
	}
	return true, err
}

func (f *finder) canLookUp() bool { return f.part.features.Terms&filter.ByID != 0 }

// readAlong reads the list from the head of the queue on, while that is cheaper than new queries.
func (f *finder) readAlong(ctx context.Context) error {
	newest, oldest := f.queue[0].created, f.queue[len(f.queue)-1].created
	span := filter.Created{Since: oldest.Add(-f.unit).Truncate(f.unit), Until: newest.Add(2*f.unit - time.Nanosecond).Truncate(f.unit)}
	idle := 0 // rows since the queue last grew shorter
	end, err := f.read(ctx, span, 3*len(f.queue)+2*rowsPerQuery, func(row *scan.Row) bool {
		f.meet(row.Record)
		idle++
		for len(f.queue) > 0 && (!f.missing.has(f.queue[0]) || f.queue[0].created.Sub(row.Time) >= f.unit) {
			f.queue, idle = f.queue[1:], 0
		}
		switch {
		case len(f.queue) == 0:
			return false
		case row.Time.Sub(f.queue[0].created) > 2*f.unit: // a new query would start further on
			return idle <= rowsPerQuery
		}
		return !f.canLookUp() || idle <= rowsPerQuery*len(f.queue)
	})
	if end == scan.Exhausted {
		f.queue = nil
	}
	return err
}

// lookUp asks for the head of the queue by its id.
func (f *finder) lookUp(ctx context.Context) error {
	run := f.queue[0]
	f.queue = f.queue[1:]
	if !f.missing.has(run) {
		return nil
	}
	_, err := f.read(ctx, filter.ID(run.id), 2, func(row *scan.Row) bool {
		f.meet(row.Record)
		return f.missing.has(run) // a part that is a merge may have another run with this id
	})
	return err
}

// read passes over what the part says of rows, since they are not being listed.
func (f *finder) read(ctx context.Context, term filter.Term, rows int, take func(*scan.Row) bool) (scan.End, error) {
	var reader scan.Reader
	reader.Begin(f.part.plan(scan.List{Tenant: f.tenant, Terms: filter.Terms{term}}), paging.Place{})
	return reader.Read(ctx, scan.Options{Take: take, Rows: rows, Drop: f.drop})
}

func (f *finder) meet(rec *record.Record) {
	wanted := f.missing.remove(identityOf(rec))
	if wanted {
		f.visit(rec)
	}
}
