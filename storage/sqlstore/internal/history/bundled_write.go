package history

import (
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

// mayReplace is the rule of [Bundled.Check] in SQL: the upsert passes over a row that
// breaks it.
const mayReplace = " WHERE old_row.version <= excluded.version" +
	" AND old_row.admitted_at_ms = excluded.admitted_at_ms" +
	" AND old_row.package_name = excluded.package_name" +
	" AND old_row.workflow_id = excluded.workflow_id"

// Put adds or replaces admissions. If it fails for a batch of more than one, the
// caller must roll back what it has written.
func (t *Bundled) Put(ctx context.Context, in conn.Session, batch stored.AdmissionBatch) error {
	if batch.Repeats() { // the upsert sees only the last copy of each
		if err := t.Check(ctx, in, batch); err != nil {
			return err
		}
	}
	upsert := bulk.Insert{
		Table:   t.admissions,
		Columns: strings.Join(admissionColumns, ", "),
		Tail:    bulk.Replace("project_id, run_id", strings.Join(stateColumns, ", ")) + mayReplace,
	}
	for _, a := range batch.Rows {
		cancelReason := sql.NullString{String: string(a.CancelReason), Valid: a.CancelReason != ""}
		upsert.Args = append(upsert.Args,
			a.ProjectID, a.RunID, a.AdmittedAtMs, a.PackageName, a.WorkflowID,
			string(a.Status), a.Version, a.EventSequence, a.StepCount,
			a.QueuedAtMs, a.StartedAtMs, a.FinishedAtMs, a.CancelRequestedAtMs, cancelReason)
	}
	written, err := upsert.Run(ctx, t.db, in)
	if err != nil || written == len(batch.Rows) {
		return err
	}
	if err := t.Check(ctx, in, batch); err != nil {
		return err
	}
	return errors.New("an admission was deleted while it was being replaced")
}

// An admissionKey is the primary key of an admission.
type admissionKey struct{ projectID, runID string }

// Check returns the error for which what is stored refuses a batch, if it does.
func (t *Bundled) Check(ctx context.Context, in conn.Session, batch stored.AdmissionBatch) error {
	const idsPerStatement = 32
	runIDs := map[string][]string{}
	for _, a := range batch.Rows {
		runIDs[a.ProjectID] = append(runIDs[a.ProjectID], a.RunID)
	}
	found := map[admissionKey]*stored.Admission{}
	for projectID, ids := range runIDs {
		for chunk := range slices.Chunk(ids, idsPerStatement) {
			rows, err := t.lookUp(ctx, in, projectID, chunk)
			if err != nil {
				return err
			}
			for _, a := range rows {
				found[admissionKey{projectID, a.RunID}] = &stored.Admission{Admission: &a}
			}
		}
	}
	return batch.Check(func(i int) *stored.Admission {
		return found[admissionKey{batch.Rows[i].ProjectID, batch.Rows[i].RunID}]
	})
}

// lookUp reads the columns of mayReplace.
func (t *Bundled) lookUp(ctx context.Context, in conn.Session, projectID string, runIDs []string) ([]storage.Admission, error) {
	text, args := t.byKeys("SELECT run_id, package_name, workflow_id, admitted_at_ms, version", projectID, runIDs...)
	scan := func(rows *sql.Rows, a *storage.Admission) error {
		return rows.Scan(&a.RunID, &a.PackageName, &a.WorkflowID, &a.AdmittedAtMs, &a.Version)
	}
	return fetch.All(ctx, in, scan, text, args...)
}

// Delete removes an admission, if it is there.
func (t *Bundled) Delete(ctx context.Context, in conn.Session, projectID, runID string) error {
	text, args := t.byKeys("DELETE", projectID, runID)
	_, err := t.db.Exec(ctx, in, text, args...)
	return err
}

// byKeys completes a statement, such as "DELETE", for some admissions of a project.
func (t *Bundled) byKeys(verb, projectID string, runIDs ...string) (string, []any) {
	b := t.db.Builder()
	b.Write(verb, " FROM ", t.admissions, " WHERE project_id = ")
	b.Bind(projectID)
	b.Cond(sqltext.Join(" AND run_id IN (", ", ", ")", runIDs...))
	return b.Statement()
}
