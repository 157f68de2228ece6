package main

import (
	"context"
	"fmt"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// writes is the task of adding new runs with a durable commit for each batch.
type writes struct{ batch int }

func (writes) peerLayouts(bool) []*layout { return []*layout{riverLayout} }

func (w writes) contenders(ctx context.Context, a *arena) ([]contender, error) {
	jobs, err := a.openRiver(ctx)
	if err != nil {
		return nil, err
	}
	store, riverDB := a.store.(*sqlstore.Store), a.databases[riverLayout]
	ours := &writer{set: a.set, count: func() (int, error) {
		summary, err := summarize(ctx, a.engine, runlist.SummaryRequest{})
		return summary.Total, err
	}}
	theirs := &writer{set: a.set, count: func() (n int, err error) {
		err = riverDB.pool.QueryRowContext(ctx, "SELECT count(*) FROM river_job").Scan(&n)
		return n, err
	}}
	if a.kept { // the next process expects only the runs of the set
		a.cleanups = append(a.cleanups,
			func() error { return ours.takeBack(ctx, a.databases[bundledLayout], store) },
			func() error {
				return riverDB.exec(ctx, fmt.Sprint("DELETE FROM river_job WHERE id > ", a.set.Runs))
			})
	}
	for _, w := range []*writer{ours, theirs} {
		w.next, err = w.count()
		if err != nil {
			return nil, err
		}
		a.cleanups = append(a.cleanups, w.check)
	}
	return []contender{
		ours.contender(ctx, ourName, w.batch, store.Put),
		theirs.contender(ctx, "InsertMany", w.batch, jobs.insert),
		theirs.contender(ctx, "InsertManyFast", w.batch, jobs.insertFast),
	}, nil
}

// A writer adds the runs that follow those of a set to one database.
type writer struct {
	set   dataset.Busy
	next  int
	count func() (int, error) // the runs in the database
}

// contender answers with the number of runs that one call adds.
func (w *writer) contender(ctx context.Context, name string, size int, put func(context.Context, ...storage.Run) error) contender {
	batch := make([]storage.Run, size)
	c := contender{name: name}
	c.prepare = func() {
		for i := range batch {
			batch[i] = w.set.Run(w.next)
			w.next++
		}
	}
	c.call = func() error { return put(ctx, batch...) }
	c.answer = func() (any, error) {
		before := w.next
		c.prepare()
		if err := c.call(); err != nil {
			return nil, err
		}
		after, err := w.count()
		return after - before, err
	}
	return c
}

// check reports whether the database has all that was written.
func (w *writer) check() error {
	n, err := w.count()
	if err == nil && n != w.next {
		return fmt.Errorf("%d runs were written, and %d are counted", w.next, n)
	}
	return err
}

// takeBack deletes the runs that were added to a bundled store.
func (w *writer) takeBack(ctx context.Context, db *database, store *sqlstore.Store) error {
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	for i := w.set.Runs; i < w.next; i++ {
		if err := store.In(tx).Delete(ctx, w.set.ID(i)); err != nil {
			return err
		}
	}
	return tx.Commit()
}
