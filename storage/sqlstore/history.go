package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"iter"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/history"
)

// A HistoryTx is the transaction of a history's read, lent to the host's code for
// the length of one call. It has the methods of [sql.Tx] that run statements, so
// code that sqlc generates accepts it.
type HistoryTx interface {
	ExecContext(ctx context.Context, query string, args ...any) (sql.Result, error)
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
	PrepareContext(ctx context.Context, query string) (*sql.Stmt, error)
}

// An AuthorityFunc reads, through tx, the current state of what f names. A
// record that does not exist is no error: its part of the result stays zero.
//
// It runs on the request's goroutine with the request's context, and again if
// the transaction has to be repeated. On SQLite it holds the write lock, so it
// should be one quick query.
type AuthorityFunc func(ctx context.Context, tx HistoryTx, f storage.Fence) (storage.Authority, error)

func (f AuthorityFunc) read(ctx context.Context, in conn.Session, fence storage.Fence) (storage.Authority, error) {
	return f(ctx, in, fence)
}

// ErrReadOnly says that a history cannot be served because its reads could not
// be recorded. Test for it with [errors.Is].
var ErrReadOnly = history.ErrReadOnly

var historyFlavors = map[Dialect]*history.Flavor{SQLite: history.SQLite, PostgreSQL: history.PostgreSQL}

// A History keeps admissions and the audit log in the bundled tables. It is safe
// for concurrent use, also by several processes.
type History struct {
	db     *conn.DB
	tables *history.Bundled
	reader *history.Reader
}

// OpenHistory returns the history in db, once its schema and indexes have
// passed the checks of [History.Ready]. It changes nothing, and accepts a
// standby, on which the history starts to work when that is promoted.
func OpenHistory(ctx context.Context, db *sql.DB, c Config, authority AuthorityFunc) (*History, error) {
	if err := c.validate(); err != nil {
		return nil, err
	}
	if authority == nil {
		return nil, errors.New("sqlstore: a history needs a source of authority")
	}
	d, err := conn.Open(ctx, db, c.Dialect.sql())
	if err != nil {
		return nil, historyNotReady(err)
	}
	tables := historyTables(d, c)
	reader, err := history.OpenBundled(ctx, tables, checkHistory(d, c), authority.read)
	if err != nil {
		return nil, historyNotReady(err)
	}
	return &History{db: d, tables: tables, reader: reader}, nil
}

func historyTables(db *conn.DB, c Config) *history.Bundled {
	return history.NewBundled(db, historyFlavors[c.Dialect], c.Schema)
}

func historyNotReady(err error) error { return wrap("history not ready", err) }

// Ready returns nil if the database answers, has the tables and indexes that a
// page needs, and is not a PostgreSQL standby or read-only session. Otherwise
// its error wraps [ErrNeedsMigration], [ErrNewerSchema], an [*IndexError],
// [ErrReadOnly] or the driver's. It reads no row, so it suits a readiness probe.
func (h *History) Ready(ctx context.Context) error {
	return historyNotReady(h.reader.Ready(ctx))
}

// ListHistory implements [storage.History]. The audit log allows replays on
// SQLite. On PostgreSQL, whose role need not be able to read the log, any repeat
// is a conflict.
func (h *History) ListHistory(ctx context.Context, q storage.HistoryQuery, page storage.HistoryPage) error {
	return wrap("list history", h.reader.List(ctx, q, page))
}

// RecordDenial implements [storage.History].
func (h *History) RecordDenial(ctx context.Context, a storage.Audit) error {
	return wrap("record a denial", h.reader.RecordDenial(ctx, a))
}

// Put adds admissions, or replaces those with the same project and run id: all
// of them or none. If one is invalid, or may not replace what is stored, the
// error is a [*storage.BatchError]. It wraps [storage.ErrStale] for a lower
// version, [storage.ErrTargetChanged] for another package or workflow, and
// [storage.ErrAdmittedAtChanged] for another time.
func (h *History) Put(ctx context.Context, admissions ...storage.Admission) error {
	batch, err := stored.History(admissions)
	if err != nil || len(admissions) == 0 {
		return err
	}
	write := h.db.Write
	if len(admissions) == 1 {
		write = h.db.WriteOne
	}
	err = write(ctx, func(in conn.Session) error {
		return h.tables.Put(ctx, in, batch)
	})
	return wrapWrite(err)
}

// CheckPut returns the error with which [History.Put] would now refuse
// admissions, but writes nothing.
func (h *History) CheckPut(ctx context.Context, admissions ...storage.Admission) error {
	batch, err := stored.History(admissions)
	if err != nil {
		return err
	}
	return h.db.Read(ctx, func(in conn.Session) error {
		return h.tables.Check(ctx, in, batch)
	})
}

// Delete removes the admission of a project's run, if it is there.
func (h *History) Delete(ctx context.Context, projectID, runID string) error {
	err := h.db.WriteOne(ctx, func(in conn.Session) error {
		return h.tables.Delete(ctx, in, projectID, runID)
	})
	return wrapWrite(err)
}

// Audits yields a project's audit records, oldest first: all that were committed
// before the call, and perhaps later ones. An error ends the sequence. No query
// is open while the loop's body runs. On PostgreSQL it needs SELECT on the log,
// which serving does not.
func (h *History) Audits(ctx context.Context, projectID string) iter.Seq2[storage.Audit, error] {
	return func(yield func(storage.Audit, error) bool) {
		for record, err := range h.tables.Audits(ctx, projectID) {
			if !yield(record, wrap("read the audit log", err)) {
				return
			}
		}
	}
}

// Close releases the history's prepared statements. It leaves the [sql.DB] open,
// and is not needed if that is being closed.
func (h *History) Close() error { return h.reader.Close() }
