package sqlstore

import (
	"context"
	"database/sql"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// Put adds admissions, or replaces those with the same project and run id: all
// of them or none. Each must be valid and keep its admission time; if one does
// not, the error is a [*storage.BatchError].
func (h *History) Put(ctx context.Context, admissions ...storage.Admission) error {
	rows, err := stored.Admissions(admissions)
	if err != nil || len(rows) == 0 {
		return err
	}
	return change(ctx, h.db, len(rows) == 1, func(in conn.Session) error { return h.table().put(ctx, in, rows) })
}

// CheckPut returns the error with which [History.Put] would now refuse
// admissions, but writes nothing.
func (h *History) CheckPut(ctx context.Context, admissions ...storage.Admission) error {
	rows, err := stored.Admissions(admissions)
	if err != nil {
		return err
	}
	return h.db.Read(ctx, func(in conn.Session) error { return h.table().checkTimes(ctx, in, rows) })
}

// Delete removes the admission of a project's run, if it is there.
func (h *History) Delete(ctx context.Context, projectID, runID string) error {
	text, args := h.table().keys().statement(h.db, "DELETE", projectID, runID).Statement()
	return change(ctx, h.db, true, func(in conn.Session) error {
		_, err := in.ExecContext(ctx, text, args...)
		return err
	})
}

// An admissionTable writes the bundled admissions.
type admissionTable struct {
	db     *conn.DB
	config Config
}

func (h *History) table() admissionTable { return admissionTable{h.db, h.config} }

func (t admissionTable) put(ctx context.Context, in conn.Session, rows []stored.Admission) error {
	u := upsert[stored.Admission]{
		table: t.keys().table, columns: admissionColumns, chunk: t.config.flavor().chunk,
		values: func(args []any, a *stored.Admission) []any {
			reason := sql.NullString{String: string(a.CancelReason), Valid: a.CancelReason != ""}
			return append(args, a.ProjectID, a.RunID, a.AdmittedAtMs, a.PackageName, a.WorkflowID, string(a.Status), a.Version,
				a.EventSequence, a.StepCount, a.QueuedAtMs, a.StartedAtMs, a.FinishedAtMs, a.CancelRequestedAtMs, reason)
		},
		checkTimes: t.checkTimes, timeChanged: storage.ErrAdmittedAtChanged,
	}
	return u.run(ctx, t.db, in, rows)
}

func (t admissionTable) checkTimes(ctx context.Context, in conn.Session, rows []stored.Admission) error {
	return checkTimes(ctx, t.db, in, t.keys(), rows,
		func(a *stored.Admission) (string, string) { return a.ProjectID, a.RunID }, (*stored.Admission).Replaces)
}

func (t admissionTable) keys() keyedTable {
	return keyedTable{t.config.qualify(admissionsTable), "project_id", "run_id", "admitted_at_ms"}
}
