package sqlstore

import (
	"context"
	"errors"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
)

// Put adds runs, or replaces those with the same ids: all of them or none. A run
// must satisfy [storage.Encode], keep its creation time, and not make a finished
// run unfinished ([storage.ErrStale]). If one is refused, the error is a
// [*storage.BatchError]. The commit is durable, unless a PostgreSQL host has turned
// synchronous_commit off.
//
// A batch is much faster than its runs one by one, but SQLite admits no other
// writer meanwhile; about a thousand runs is a good size.
func (s *Store) Put(ctx context.Context, batch ...storage.Run) error {
	b, err := stored.Runs(unnamed(batch))
	if err != nil || len(b.Rows) == 0 {
		return err
	}
	return wrapWrite(s.tables.Write(ctx, len(b.Rows) == 1, func(w *runs.Writer) error { return w.Put(ctx, b) }))
}

// CheckPut returns the error with which [Store.Put] would now refuse runs, but
// writes nothing. An importer calls it on all its input before the first write.
func (s *Store) CheckPut(ctx context.Context, batch ...storage.Run) error {
	b, err := stored.Runs(unnamed(batch))
	if err == nil {
		_, err = s.tables.Check(ctx, nil, b)
	}
	return wrapWrite(err)
}

func wrapWrite(err error) error {
	if _, refused := errors.AsType[*storage.BatchError](err); refused {
		return err
	}
	return wrap("write", err)
}

// unnamed returns runs without what the tables have no column for.
func unnamed(batch []storage.Run) []storage.Run {
	batch = append([]storage.Run(nil), batch...)
	for i := range batch {
		batch[i].TieKey, batch[i].WorkflowName = "", ""
	}
	return batch
}
