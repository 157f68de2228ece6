package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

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
	return h.change(ctx, len(admissions) == 1, func(in conn.Session) error { return h.table().putBatch(ctx, in, batch) })
}

// CheckPut returns the error with which [History.Put] would now refuse
// admissions, but writes nothing.
func (h *History) CheckPut(ctx context.Context, admissions ...storage.Admission) error {
	batch, err := stored.History(admissions)
	if err != nil {
		return err
	}
	return h.db.Read(ctx, func(in conn.Session) error { return h.table().check(ctx, in, batch) })
}

// Delete removes the admission of a project's run, if it is there.
func (h *History) Delete(ctx context.Context, projectID, runID string) error {
	text, args := h.table().byIDs("DELETE", projectID, []any{runID})
	return h.change(ctx, true, func(in conn.Session) error {
		_, err := h.db.Exec(ctx, in, text, args...)
		return err
	})
}

// An admissionTable writes the bundled admissions.
type admissionTable struct {
	db     *conn.DB
	config Config
}

func (h *History) table() admissionTable { return admissionTable{h.db, h.config} }

func (t admissionTable) putBatch(ctx context.Context, in conn.Session, batch stored.AdmissionBatch) error {
	if batch.Repeats() {
		if err := t.check(ctx, in, batch); err != nil {
			return err
		}
	}
	// The database passes over a row that check would refuse.
	insert := bulk.Insert{
		Table: t.config.qualify(admissionsTable), Columns: strings.Join(admissionColumns, ", "),
		Tail: bulk.Replace("project_id, run_id", strings.Join(admissionColumns[entryFields:], ", ")) + `
			WHERE old_row.version <= excluded.version AND old_row.admitted_at_ms = excluded.admitted_at_ms
			AND old_row.package_name = excluded.package_name AND old_row.workflow_id = excluded.workflow_id`,
	}
	for _, a := range batch.Rows {
		reason := sql.NullString{String: string(a.CancelReason), Valid: a.CancelReason != ""}
		insert.Args = append(insert.Args, a.ProjectID, a.RunID, a.AdmittedAtMs, a.PackageName, a.WorkflowID, string(a.Status), a.Version,
			a.EventSequence, a.StepCount, a.QueuedAtMs, a.StartedAtMs, a.FinishedAtMs, a.CancelRequestedAtMs, reason)
	}
	if n, err := insert.Run(ctx, t.db, in); err != nil || n == len(batch.Rows) {
		return err
	}
	return cmp.Or(t.check(ctx, in, batch), errors.New("an admission was deleted while it was being replaced"))
}

// check holds a batch against what is stored.
func (t admissionTable) check(ctx context.Context, in conn.Session, batch stored.AdmissionBatch) error {
	byProject := map[string][]any{}
	for _, a := range batch.Rows {
		byProject[a.ProjectID] = append(byProject[a.ProjectID], a.RunID)
	}
	found := map[[2]string]*stored.Admission{}
	for project, ids := range byProject {
		for chunk := range slices.Chunk(ids, 32) {
			text, args := t.byIDs("SELECT run_id, package_name, workflow_id, admitted_at_ms, version", project, chunk)
			old, err := fetch.All(ctx, in, func(rows *sql.Rows, a *storage.Admission) error {
				return rows.Scan(&a.RunID, &a.PackageName, &a.WorkflowID, &a.AdmittedAtMs, &a.Version)
			}, text, args...)
			if err != nil {
				return err
			}
			for i := range old {
				found[[2]string{project, old[i].RunID}] = &stored.Admission{Admission: &old[i]}
			}
		}
	}
	return batch.Check(func(i int) *stored.Admission { return found[[2]string{batch.Rows[i].ProjectID, batch.Rows[i].RunID}] })
}

// byIDs completes a statement, such as "DELETE", for some runs of a project.
func (t admissionTable) byIDs(verb, projectID string, runIDs []any) (string, []any) {
	b := t.db.Builder()
	b.Write(verb, " FROM ", t.config.qualify(admissionsTable), " WHERE ")
	list := sqltext.Cond{Texts: slices.Concat([]string{"("}, slices.Repeat([]string{", "}, len(runIDs)-1), []string{")"}), Values: runIDs}
	b.Cond(sqltext.And(sqltext.Compare("project_id", "=", projectID), sqltext.Compare("run_id", "IN", list)))
	return b.Statement()
}

// change runs fn atomically. single says that it changes things with one statement.
func (h *History) change(ctx context.Context, single bool, fn func(conn.Session) error) error {
	write := h.db.Write
	if single {
		write = h.db.WriteOne
	}
	return wrapWrite(write(ctx, fn))
}
