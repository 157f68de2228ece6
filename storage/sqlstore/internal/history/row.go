package history

import (
	"database/sql"
	"fmt"
	"slices"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

// The columns of an admission, in the order in which a page selects them.
var (
	keyColumns   = []string{"project_id", "run_id", "admitted_at_ms", "package_name", "workflow_id"}
	stateColumns = []string{
		"status", "version", "event_sequence", "step_count",
		"queued_at_ms", "started_at_ms", "finished_at_ms", "cancel_requested_at_ms", "cancel_reason",
	}
	admissionColumns = slices.Concat(keyColumns, stateColumns)
)

// scanAdmissions adds rows of admissionColumns to page, and closes them.
func scanAdmissions(rows *sql.Rows, page storage.HistoryPage) error {
	var (
		a                                          storage.Admission
		admitted, version, sequence, steps         integer
		queued, started, finished, cancelRequested integer
		cancelReason                               sql.NullString
	)
	dest := []any{
		&a.ProjectID, &a.RunID, &admitted, &a.PackageName, &a.WorkflowID,
		(*string)(&a.Status), &version, &sequence, &steps,
		&queued, &started, &finished, &cancelRequested, &cancelReason,
	}
	return fetch.Each(rows, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(dest...); err != nil {
			return false, err
		}
		a.AdmittedAtMs = admitted.required()
		a.Version = version.required()
		a.EventSequence = sequence.required()
		a.StepCount = steps.required()
		a.QueuedAtMs = queued.optional()
		a.StartedAtMs = started.optional()
		a.FinishedAtMs = finished.optional()
		a.CancelRequestedAtMs = cancelRequested.optional()
		a.CancelReason = storage.CancelReason(cancelReason.String)
		return true, page.Add(&a)
	})
}

// An integer is a column that holds one, or NULL. Unlike [sql.NullInt64] it refuses
// text that looks like a number, since that would not sort like one.
type integer struct {
	value int64
	valid bool
}

// Scan implements [sql.Scanner].
func (n *integer) Scan(src any) error {
	n.value, n.valid = src.(int64)
	if !n.valid && src != nil {
		return fmt.Errorf("it holds a %T, not an integer", src)
	}
	return nil
}

// required turns NULL into a value that the page refuses.
func (n *integer) required() int64 {
	if !n.valid {
		return -1
	}
	return n.value
}

func (n *integer) optional() *int64 {
	if !n.valid {
		return nil
	}
	return &n.value
}
