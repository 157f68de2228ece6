package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// HistoryTables describes a host's own admissions, runs and audit log to
// [OpenHistoryTables]. Names are spelled as in the catalogue, without quotes.
type HistoryTables struct {
	Dialect Dialect // SQLite or PostgreSQL
	Schema  string  // on PostgreSQL; the default is to go by search_path

	// Admissions is the table whose index orders the history. An admission is
	// listed if Runs has a row of the same run id and project. Runs may be empty
	// if Admissions has every field.
	Admissions, Runs string

	// Authority and Audit are required, and run inside each read's transaction.
	Authority AuthorityFunc

	// Audit inserts a record, as [AuthorityFunc] reads: perhaps again, after its
	// transaction has been rolled back. For an event id that is in the log
	// already, it returns [storage.ErrAuditConflict].
	Audit func(ctx context.Context, tx HistoryTx, a storage.Audit) error

	// Columns of Admissions. Here and below, a field's default is its own name
	// in snake case, such as project_id. RunID holds text or UUIDs, and
	// AdmittedAtMs integers; neither may ever change.
	ProjectID, PackageName, WorkflowID, RunID, AdmittedAtMs string

	// The columns of Runs that equal RunID and ProjectID. Their defaults are id
	// and project_id.
	RunsID, RunsProjectID string

	// Each of these is a column of Runs, else one of Admissions, else a SQL
	// expression over both, such as "lower(runs.state)" or "NULL". An expression
	// comes from the host's source, never from a request.
	Status, Version, EventSequence, StepCount                                string
	QueuedAtMs, StartedAtMs, FinishedAtMs, CancelRequestedAtMs, CancelReason string
}

// A TableHistory is the history over a host's own tables. It writes only through
// HistoryTables.Audit, and is safe for concurrent use.
type TableHistory struct {
	historyReader
	tables HistoryTables
}

// OpenHistoryTables returns the history over the tables that t describes. It
// fails if the description does not fit them, and with an [*IndexError] if a
// page would have to read more than its rows. Like [OpenHistory], it accepts a
// standby.
func OpenHistoryTables(ctx context.Context, db *sql.DB, t HistoryTables) (*TableHistory, error) {
	if err := t.validate(); err != nil {
		return nil, fmt.Errorf("sqlstore: %w", err)
	}
	t.RunsID, t.RunsProjectID = cmp.Or(t.RunsID, "id"), cmp.Or(t.RunsProjectID, "project_id")
	h := &TableHistory{tables: t}
	h.authority, h.audit, h.inspect = t.Authority, h.insertAudit, h.findSource
	if err := h.open(ctx, db, t.Dialect); err != nil {
		return nil, err
	}
	return h, nil
}

func (t *HistoryTables) validate() error {
	switch {
	case historyFlavors[t.Dialect] == nil:
		return errors.New("HistoryTables.Dialect must be SQLite or PostgreSQL")
	case t.Schema != "" && !t.Dialect.sql().Traits().Schemas:
		return errors.New("HistoryTables.Schema is for PostgreSQL only")
	case t.Admissions == "":
		return errors.New("HistoryTables.Admissions is required")
	case t.Runs == t.Admissions:
		return errors.New("HistoryTables.Runs must be another table than Admissions, or empty")
	case t.Authority == nil:
		return errors.New("HistoryTables.Authority is required: a history needs a source of authority")
	case t.Audit == nil:
		return errors.New("HistoryTables.Audit is required: a history needs somewhere to audit")
	}
	return nil
}

func (h *TableHistory) insertAudit(ctx context.Context, in conn.Session, a *storage.Audit) (err error) {
	if err = h.tables.Audit(ctx, in, *a); err == nil && h.flavor.durable != "" {
		_, err = in.ExecContext(ctx, h.flavor.durable)
	}
	if err != nil {
		return fmt.Errorf("write the audit record: %w", err)
	}
	return nil
}

func (h *TableHistory) findSource(ctx context.Context) (source historySource, err error) {
	err = h.db.Read(ctx, func(in conn.Session) error {
		m := historyMapping{tables: &h.tables, flavor: h.flavor}
		source = m.statement
		return m.read(ctx, in)
	})
	return source, err
}
