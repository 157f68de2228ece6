package sqlstore

import (
	"context"
	"database/sql"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
)

// Put adds admissions, or replaces those with the same project and run id: all
// of them or none. Each must be valid and keep its admission time; if one does
// not, the error is a [*storage.BatchError].
func (h *History) Put(ctx context.Context, admissions ...storage.Admission) error {
	rows, err := stored.Admissions(admissions)
	if err != nil || len(rows) == 0 {
		return err
	}
	u := upsert[stored.Admission]{
		table: h.config.qualify(admissionsTable), columns: admissionColumns,
		values: func(args []any, a *stored.Admission) []any {
			reason := sql.NullString{String: string(a.CancelReason), Valid: a.CancelReason != ""}
			return append(args, a.ProjectID, a.RunID, a.AdmittedAtMs, a.PackageName, a.WorkflowID, string(a.Status), a.Version,
				a.EventSequence, a.StepCount, a.QueuedAtMs, a.StartedAtMs, a.FinishedAtMs, a.CancelRequestedAtMs, reason)
		},
		checkTimes: h.checkTimes, timeChanged: storage.ErrAdmittedAtChanged,
	}
	return h.change(ctx, len(rows) == 1, func(in session) error { return u.run(ctx, h.database, in, rows) })
}

// CheckPut returns the error with which [History.Put] would now refuse
// admissions, but writes nothing.
func (h *History) CheckPut(ctx context.Context, admissions ...storage.Admission) error {
	rows, err := stored.Admissions(admissions)
	if err != nil {
		return err
	}
	return h.whileLocked(ctx, func() (bool, error) { return true, h.checkTimes(ctx, h.db, rows) })
}

// Delete removes the admission of a project's run, if it is there.
func (h *History) Delete(ctx context.Context, projectID, runID string) error {
	text, args := h.admissionKeys().statement(h.database, "DELETE", projectID, runID).Statement()
	return h.change(ctx, true, func(in session) error {
		_, err := in.ExecContext(ctx, text, args...)
		return err
	})
}

func (h *History) checkTimes(ctx context.Context, in session, rows []stored.Admission) error {
	return checkTimes(ctx, h.database, in, h.admissionKeys(), rows,
		func(a *stored.Admission) (string, string) { return a.ProjectID, a.RunID }, (*stored.Admission).Replaces)
}

func (h *History) admissionKeys() keyedTable {
	return keyedTable{h.config.qualify(admissionsTable), "project_id", "run_id", "admitted_at_ms"}
}
