package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/history"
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
	reader *history.Reader
}

// OpenHistoryTables returns the history over the tables that t describes. It
// fails if the description does not fit them, and with an [*IndexError] if a
// page would have to read more than its rows. Like [OpenHistory], it accepts a
// standby.
func OpenHistoryTables(ctx context.Context, db *sql.DB, t HistoryTables) (*TableHistory, error) {
	if err := t.validate(); err != nil {
		return nil, fmt.Errorf("sqlstore: %w", err)
	}
	d, err := conn.Open(ctx, db, t.Dialect.sql())
	if err != nil {
		return nil, historyNotReady(err)
	}
	reader, err := history.OpenMapped(ctx, d, historyFlavors[t.Dialect], t.mapping())
	if err != nil {
		return nil, historyNotReady(err)
	}
	return &TableHistory{reader: reader}, nil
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

func (t *HistoryTables) mapping() history.Mapping {
	return history.Mapping{
		Schema:              t.Schema,
		Admissions:          t.Admissions,
		Runs:                t.Runs,
		ProjectID:           t.ProjectID,
		PackageName:         t.PackageName,
		WorkflowID:          t.WorkflowID,
		RunID:               t.RunID,
		AdmittedAtMs:        t.AdmittedAtMs,
		RunsID:              t.RunsID,
		RunsProjectID:       t.RunsProjectID,
		Status:              t.Status,
		Version:             t.Version,
		EventSequence:       t.EventSequence,
		StepCount:           t.StepCount,
		QueuedAtMs:          t.QueuedAtMs,
		StartedAtMs:         t.StartedAtMs,
		FinishedAtMs:        t.FinishedAtMs,
		CancelRequestedAtMs: t.CancelRequestedAtMs,
		CancelReason:        t.CancelReason,
		Authority:           t.Authority.read,
		Audit: func(ctx context.Context, in conn.Session, record *storage.Audit) error {
			return t.Audit(ctx, in, *record)
		},
	}
}

// Ready is like [History.Ready]. It also checks that the description still fits
// the tables.
func (h *TableHistory) Ready(ctx context.Context) error {
	return historyNotReady(h.reader.Ready(ctx))
}

// ListHistory implements [storage.History].
func (h *TableHistory) ListHistory(ctx context.Context, q storage.HistoryQuery, page storage.HistoryPage) error {
	return wrap("list history", h.reader.List(ctx, q, page))
}

// RecordDenial implements [storage.History].
func (h *TableHistory) RecordDenial(ctx context.Context, a storage.Audit) error {
	return wrap("record a denial", h.reader.RecordDenial(ctx, a))
}

// Close is like [History.Close].
func (h *TableHistory) Close() error { return h.reader.Close() }
