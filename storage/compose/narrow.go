package compose

import (
	"context"
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/storage"
)

// Narrow returns s with only the runs that visible accepts for a request's
// context: in pages, counts, searches and look-ups by id. visible must not keep or
// change the run, and is called from many goroutines at once.
//
// A run that is damaged, or lacks a member because that is unusable, cannot be
// judged. It is hidden, and the host is told.
func Narrow(s storage.Storage, visible func(context.Context, *storage.Run) bool) storage.Storage {
	return NarrowBy(s, storage.AllMembers, visible)
}

// NarrowBy is [Narrow] for a function that looks at no optional member but these.
// visible first gets only those, so a run that it refuses is not decoded whole. With 0
// it gets the id, creation time, workflow, status and owner. s still loads every
// run whole, and one with an unusable member is hidden even if that was not named.
//
// A run that visible accepts is put to it again, whole, and is shown only if it is
// accepted again. So a member that was not named never lets a run through.
func NarrowBy(s storage.Storage, members storage.Members, visible func(context.Context, *storage.Run) bool) storage.Storage {
	return &narrowed{store: s, features: storage.FeaturesOf(s), unnamed: record.Droppable &^ uint32(members), visible: visible}
}

type narrowed struct {
	store    storage.Storage
	features storage.Features // the store's
	unnamed  uint32           // members
	visible  func(context.Context, *storage.Run) bool
}

// Features are those of the store, but for its counts, which would be of all runs,
// and its dropping of members, since runs are judged whole.
func (n *narrowed) Features() storage.Features {
	f := n.features
	f.Tallies, f.ObeysDrop = false, false
	if f.Expressions != nil {
		f.Expressions = n
	}
	return f
}

func (n *narrowed) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	var reader scan.Reader
	// Every position is hidden, since the store's may be that of any run.
	pass := func() bool {
		place := reader.Place()
		storage.SetHint(page, place.Hint)
		return storage.Reach(page, place.After, true)
	}
	// The host is told, but the caller cannot count rows that may not be theirs.
	warn := func(err error) {
		if errors.Is(err, storage.ErrSkipped) {
			err = errors.New(err.Error())
		}
		page.Warn(err)
	}
	left := q.Limit
	take := func(row *scan.Row) bool {
		for _, err := range row.Problems {
			warn(err)
		}
		shown, err := n.shows(ctx, row)
		if err != nil {
			warn(fmt.Errorf("run %q is hidden: %w", row.Record.ID(), err))
		}
		if !shown {
			return pass()
		}
		left--
		storage.SetHint(page, row.Hint)
		return add(page, row.Record, row.TieKey()) && left > 0
	}
	reader.Begin(scan.Split(scan.ListOf(&q), n.store, &n.features), startOf(&q))
	_, err := reader.Read(ctx, scan.Options{Take: take, Pass: pass, Warn: warn, Rows: q.Limit, Deadline: forPage(q, page).Deadline})
	return err
}

// shows reports whether the caller may see a run. An error says why it could not be judged as it should.
func (n *narrowed) shows(ctx context.Context, row *scan.Row) (bool, error) {
	if row.Record.Omitted() != 0 {
		return false, errors.New("it cannot be read whole")
	}
	accepted, err := n.accepts(ctx, row, n.unnamed)
	unseen := row.Record.Present() & n.unnamed
	if !accepted || unseen == 0 {
		return accepted, err
	}
	accepted, err = n.accepts(ctx, row, 0)
	if !accepted && err == nil {
		err = fmt.Errorf("the function given to NarrowBy reads a member that was not named, one of %s", storage.Members(unseen))
	}
	return accepted, err
}

// accepts puts a run to the host's function, without the members in drop.
func (n *narrowed) accepts(ctx context.Context, row *scan.Row, drop uint32) (bool, error) {
	run, err := paging.Decode(row.Record, drop)
	if err != nil {
		return false, err
	}
	run.TieKey = row.TieKey()
	return n.visible(ctx, &run), nil
}
