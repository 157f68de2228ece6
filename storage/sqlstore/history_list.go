package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

// A historyReader is [storage.History] over any tables.
type historyReader struct {
	db        *conn.DB
	flavor    *historyFlavor
	authority AuthorityFunc
	audit     func(context.Context, conn.Session, *storage.Audit) error // it also makes the commit durable
	inspect   func(context.Context) (historySource, error)              // checks the catalogue
	source    atomic.Pointer[historySource]
}

// A historySource writes the statement for a page, which selects the values of
// admissionColumns.
type historySource func(*storage.HistoryQuery) (text string, args []any)

var admissionColumns = []string{
	"project_id", "run_id", "admitted_at_ms", "package_name", "workflow_id", "status", "version", "event_sequence",
	"step_count", "queued_at_ms", "started_at_ms", "finished_at_ms", "cancel_requested_at_ms", "cancel_reason",
}

// ListHistory implements [storage.History]. The bundled audit log allows
// replays on SQLite. On PostgreSQL, whose role need not be able to read the log,
// any repeat is a conflict.
func (h *historyReader) ListHistory(ctx context.Context, q storage.HistoryQuery, page storage.HistoryPage) error {
	text, args := (*h.source.Load())(&q)
	return wrap("list history", h.db.Serializable(ctx, func(in conn.Session) error {
		page.Reset()
		authority, err := h.authority(ctx, in, q.Fence)
		if err != nil {
			return fmt.Errorf("read the authority: %w", err)
		}
		if err := q.Fence.Check(authority, time.Now()); err != nil {
			return err
		}
		rows, err := in.QueryContext(ctx, text, args...)
		if err != nil {
			return err
		}
		if err := scanAdmissions(rows, page); err != nil {
			return err
		}
		return h.audit(ctx, in, &q.Audit)
	}))
}

// RecordDenial implements [storage.History].
func (h *historyReader) RecordDenial(ctx context.Context, a storage.Audit) error {
	return wrap("record a denial", h.db.Serializable(ctx, func(in conn.Session) error { return h.audit(ctx, in, &a) }))
}

func scanAdmissions(rows *sql.Rows, page storage.HistoryPage) error {
	// Scan fills these types without reflection or allocation.
	var a storage.Admission
	var numbers [8]number
	var reason sql.NullString
	dest := []any{
		&a.ProjectID, &a.RunID, &numbers[0], &a.PackageName, &a.WorkflowID, (*string)(&a.Status), &numbers[1], &numbers[2],
		&numbers[3], &numbers[4], &numbers[5], &numbers[6], &numbers[7], &reason,
	}
	return fetch.Each(rows, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(dest...); err != nil {
			return false, err
		}
		a.AdmittedAtMs, a.Version = numbers[0].required(), numbers[1].required()
		a.EventSequence, a.StepCount = numbers[2].required(), numbers[3].required()
		a.QueuedAtMs, a.StartedAtMs = numbers[4].optional(), numbers[5].optional()
		a.FinishedAtMs, a.CancelRequestedAtMs = numbers[6].optional(), numbers[7].optional()
		a.CancelReason = storage.CancelReason(reason.String)
		return true, page.Add(&a)
	})
}

// A number is a column that holds an integer or NULL. Text that looks like one
// is refused, since it would not sort like one.
type number struct {
	value int64
	valid bool
}

func (n *number) Scan(src any) error {
	if n.value, n.valid = src.(int64); !n.valid && src != nil {
		return fmt.Errorf("it holds a %T, not an integer", src)
	}
	return nil
}

// required turns NULL into a value that the page refuses.
func (n *number) required() int64 {
	if !n.valid {
		return -1
	}
	return n.value
}

func (n *number) optional() *int64 {
	if !n.valid {
		return nil
	}
	return &n.value
}
