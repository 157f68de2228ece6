package history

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

const auditColumns = "event_id, request_id, operation_id, project_id, package_name, workflow_id, " +
	"subject_type, subject_id, authentication_id, outcome, reasons, project_version, binding_version, " +
	"occurred_at_ms, page_limit, after_admitted_at_ms, after_run_id"

// insertAudit is the [AuditFunc] of the bundled log.
func (t *Bundled) insertAudit(ctx context.Context, in conn.Session, record *storage.Audit) error {
	text, args := t.insertAuditStatement(record)
	result, err := t.db.Exec(ctx, in, text, args...)
	if err != nil {
		return fmt.Errorf("write the audit record: %w", err)
	}
	inserted, err := result.RowsAffected()
	if err != nil || inserted == 1 {
		return err
	}
	if !t.flavor.readsLog {
		return storage.ErrAuditConflict
	}
	return t.checkReplay(ctx, in, record)
}

func (t *Bundled) insertAuditStatement(a *storage.Audit) (string, []any) {
	var fence storage.AuditFence
	if a.Fence != nil {
		fence = *a.Fence
	}
	values := []any{
		a.EventID, a.RequestID, a.OperationID, a.ProjectID, a.PackageName, a.WorkflowID,
		a.Subject.Type, a.Subject.ID, a.AuthenticationID, string(a.Outcome), strings.Join(a.Reasons, " "),
		fence.ProjectVersion, fence.BindingVersion,
		a.OccurredAtMs, int64(a.Limit), a.After.AdmittedAtMs, a.After.RunID,
	}
	b := t.db.Builder()
	b.Write("INSERT INTO ", t.log, " (", auditColumns, ") VALUES ")
	b.Cond(sqltext.Join("(", ", ", ")", values...))
	b.Write(t.flavor.onConflict)
	return b.Statement()
}

// checkReplay returns nil if the log has the same request under the record's event id.
func (t *Bundled) checkReplay(ctx context.Context, in conn.Session, record *storage.Audit) error {
	b := t.db.Builder()
	b.Write("SELECT seq, ", auditColumns, " FROM ", t.log, " WHERE event_id = ")
	b.Bind(record.EventID)
	text, args := b.Statement()
	earlier, err := scanAudit(in.QueryRowContext(ctx, text, args...).Scan)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return errors.New("write the audit record: the database discarded it")
	case err != nil:
		return err
	case !record.Replays(earlier.record):
		return storage.ErrAuditConflict
	}
	return nil
}

// An auditRow is a record with its place in the order of writing.
type auditRow struct {
	seq    int64
	record storage.Audit
}

// scanAudit reads seq and auditColumns.
func scanAudit(scan func(...any) error) (auditRow, error) {
	var (
		seq     int64
		a       storage.Audit
		reasons string
		fence   storage.AuditFence
	)
	err := scan(&seq, &a.EventID, &a.RequestID, &a.OperationID, &a.ProjectID, &a.PackageName, &a.WorkflowID,
		&a.Subject.Type, &a.Subject.ID, &a.AuthenticationID, (*string)(&a.Outcome), &reasons,
		&fence.ProjectVersion, &fence.BindingVersion,
		&a.OccurredAtMs, &a.Limit, &a.After.AdmittedAtMs, &a.After.RunID)
	a.Reasons = strings.Fields(reasons)
	if fence != (storage.AuditFence{}) {
		a.Fence = &fence
	}
	return auditRow{seq: seq, record: a}, err
}

const auditBatch = 500

// Audits yields a project's records, oldest first. It reads them in batches, so no
// query is open while the loop's body runs.
func (t *Bundled) Audits(ctx context.Context, projectID string) iter.Seq2[storage.Audit, error] {
	return func(yield func(storage.Audit, error) bool) {
		var after int64
		for {
			batch, err := t.readAudits(ctx, projectID, after)
			if err != nil {
				yield(storage.Audit{}, err)
				return
			}
			for _, row := range batch {
				if !yield(row.record, nil) {
					return
				}
				after = row.seq
			}
			if len(batch) < auditBatch {
				return
			}
		}
	}
}

func (t *Bundled) readAudits(ctx context.Context, projectID string, after int64) (batch []auditRow, err error) {
	text, args := t.readAuditsStatement(projectID, after)
	err = t.db.Query(ctx, nil, text, args, func(rows *sql.Rows) (bool, error) {
		row, err := scanAudit(rows.Scan)
		batch = append(batch, row)
		return true, err
	})
	return batch, err
}

func (t *Bundled) readAuditsStatement(projectID string, after int64) (string, []any) {
	b := keyset.Builder{Dialect: t.db.Dialect, Opaque: true}
	b.Select(&keyset.Query{
		Columns:   []string{"seq", auditColumns},
		From:      t.log,
		Where:     []sqltext.Cond{sqltext.Compare("project_id", "=", projectID), sqltext.Compare("seq", ">", after)},
		Time:      "project_id",
		Tie:       "seq",
		Ascending: true,
		Limit:     auditBatch,
	})
	return b.Statement()
}
