package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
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

// A History keeps admissions and the audit log in the bundled tables. It is safe
// for concurrent use, also by several processes.
type History struct {
	historyReader
	config      Config
	auditInsert string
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
	h := &History{config: c}
	h.authority, h.audit, h.inspect = authority, h.insertAudit, h.findSource
	if err := h.open(ctx, db, c.Dialect); err != nil {
		return nil, err
	}
	h.auditInsert = h.auditStatement()
	return h, nil
}

func (h *History) findSource(ctx context.Context) (historySource, error) {
	sources, err := checkBundled(ctx, h.db, h.config, []bundledIndex{admissionsIndex(h.config), auditIndex(h.config)})
	if err != nil {
		return nil, err
	}
	from, project := sources[0], h.config.flavor().owner("project_id")
	return func(q *storage.HistoryQuery) (string, []any) {
		query := keyset.Query{Columns: admissionColumns, From: from, Time: "admitted_at_ms", Tie: "run_id", Limit: q.Limit, Where: []sqltext.Cond{
			sqltext.Compare(project, "=", q.Target.ProjectID),
			sqltext.Compare("package_name", "=", q.Target.PackageName),
			sqltext.Compare("workflow_id", "=", q.Target.WorkflowID),
		}}
		if q.After != nil {
			query.After = &keyset.Position{Time: q.After.AdmittedAtMs, Tie: q.After.RunID}
		}
		b := keyset.Builder{Dialect: h.db.Dialect, Opaque: true}
		b.Select(&query)
		return b.Statement()
	}, nil
}

// ErrReadOnly says that a history cannot be served because its reads could not
// be recorded. Test for it with [errors.Is].
var ErrReadOnly = errors.New("the database is read-only, so no read can be audited")

// Ready returns nil if the database answers, has the tables and indexes that a
// page needs, and is not a PostgreSQL standby or read-only session. Otherwise
// its error wraps [ErrNeedsMigration], [ErrNewerSchema], an [*IndexError],
// [ErrReadOnly] or the driver's. It reads no row, so it suits a readiness probe.
func (h *historyReader) Ready(ctx context.Context) error {
	if err := h.refresh(ctx); err != nil || h.flavor.readOnly == "" {
		return err
	}
	var readOnly bool
	err := h.db.Read(ctx, func(in conn.Session) error { return in.QueryRowContext(ctx, h.flavor.readOnly).Scan(&readOnly) })
	if readOnly {
		err = ErrReadOnly
	}
	return wrap("history not ready", err)
}

func (h *historyReader) open(ctx context.Context, db *sql.DB, d Dialect) (err error) {
	if h.db, err = conn.Open(ctx, db, d.sql()); err != nil {
		return wrap("history not ready", err)
	}
	h.flavor = historyFlavors[d]
	return h.refresh(ctx)
}

func (h *historyReader) refresh(ctx context.Context) error {
	source, err := h.inspect(ctx)
	if err != nil {
		return fmt.Errorf("sqlstore: history not ready: %w", err)
	}
	h.source.Store(&source)
	return nil
}

// Close releases the history's prepared statements. It leaves the [sql.DB] open,
// and is not needed if that is being closed.
func (h *historyReader) Close() error { return h.db.Close() }
