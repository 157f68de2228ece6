package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

const auditColumns = `event_id, request_id, operation_id, project_id, package_name, workflow_id,
	subject_type, subject_id, authentication_id, outcome, reasons, project_version, binding_version,
	occurred_at_ms, page_limit, after_admitted_at_ms, after_run_id`

// auditStatement returns the insert of one record.
func (h *History) auditStatement() string {
	var values []string
	for i := range strings.Count(auditColumns, ",") + 1 {
		values = append(values, h.db.Dialect.Placeholder(i+1, nil, false))
	}
	return "INSERT INTO " + h.config.qualify(auditTable) + " (" + auditColumns + ") VALUES (" + strings.Join(values, ", ") + ")" + h.flavor.onConflict
}

func (h *History) insertAudit(ctx context.Context, in conn.Session, a *storage.Audit) error {
	var fence storage.AuditFence
	if a.Fence != nil {
		fence = *a.Fence
	}
	result, err := h.db.Exec(ctx, in, h.auditInsert,
		a.EventID, a.RequestID, a.OperationID, a.ProjectID, a.PackageName, a.WorkflowID,
		a.Subject.Type, a.Subject.ID, a.AuthenticationID, string(a.Outcome), strings.Join(a.Reasons, " "), fence.ProjectVersion, fence.BindingVersion,
		a.OccurredAtMs, int64(a.Limit), a.After.AdmittedAtMs, a.After.RunID)
	if err != nil {
		return fmt.Errorf("write the audit record: %w", err)
	}
	if n, err := result.RowsAffected(); err != nil || n == 1 {
		return err
	}
	if !h.flavor.replays {
		return storage.ErrAuditConflict
	}
	row := in.QueryRowContext(ctx, "SELECT seq, "+auditColumns+" FROM "+auditTable+" WHERE event_id = ?", a.EventID)
	_, earlier, err := scanAudit(row.Scan)
	if errors.Is(err, sql.ErrNoRows) {
		return errors.New("write the audit record: the database discarded it")
	} else if err == nil && !a.Replays(earlier) {
		return storage.ErrAuditConflict
	}
	return err
}

func scanAudit(scan func(...any) error) (seq int64, a storage.Audit, err error) {
	var reasons string
	var fence storage.AuditFence
	err = scan(&seq, &a.EventID, &a.RequestID, &a.OperationID, &a.ProjectID, &a.PackageName, &a.WorkflowID,
		&a.Subject.Type, &a.Subject.ID, &a.AuthenticationID, (*string)(&a.Outcome), &reasons, &fence.ProjectVersion, &fence.BindingVersion,
		&a.OccurredAtMs, &a.Limit, &a.After.AdmittedAtMs, &a.After.RunID)
	if a.Reasons = strings.Fields(reasons); fence != (storage.AuditFence{}) {
		a.Fence = &fence
	}
	return seq, a, err
}

// Audits yields a project's audit records, oldest first: all that were committed
// before the call, and perhaps later ones. An error ends the sequence. No query
// is open while the loop's body runs. On PostgreSQL it needs SELECT on the log,
// which serving does not.
func (h *History) Audits(ctx context.Context, projectID string) iter.Seq2[storage.Audit, error] {
	const stride = 500
	return func(yield func(storage.Audit, error) bool) {
		batch := make([]storage.Audit, 0, stride)
		for last := int64(0); ; {
			b := keyset.Builder{Dialect: h.db.Dialect, Opaque: true}
			b.Select(&keyset.Query{
				Columns: []string{"seq", auditColumns}, From: h.config.qualify(auditTable),
				Where: []sqltext.Cond{sqltext.Compare("project_id", "=", projectID), sqltext.Compare("seq", ">", last)},
				Time:  "project_id", Tie: "seq", Ascending: true, Limit: stride,
			})
			batch = batch[:0]
			text, args := b.Statement()
			err := h.db.Query(ctx, nil, text, args, func(rows *sql.Rows) (more bool, err error) {
				var a storage.Audit
				last, a, err = scanAudit(rows.Scan)
				batch = append(batch, a)
				return true, err
			})
			if err != nil {
				yield(storage.Audit{}, wrap("read the audit log", err))
				return
			}
			for _, a := range batch {
				if !yield(a, nil) {
					return
				}
			}
			if len(batch) < stride {
				return
			}
		}
	}
}
