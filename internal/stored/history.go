package stored

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage"
)

// An Admission is one that is ready to be stored.
type Admission struct {
	*storage.Admission
	Index int // in its batch
}

// Admissions is [Rows] for the history: the result is valid, sorted by project
// and run id, and holds only the last admission of each run.
func Admissions(batch []storage.Admission) ([]Admission, error) {
	rows := make([]Admission, len(batch))
	for i := range batch {
		if err := batch[i].Validate(); err != nil {
			return nil, &storage.BatchError{Index: i, Err: err}
		}
		rows[i] = Admission{&batch[i], i}
	}
	byRun := func(a, b Admission) int {
		return cmp.Or(strings.Compare(a.ProjectID, b.ProjectID), strings.Compare(a.RunID, b.RunID))
	}
	slices.SortFunc(rows, func(a, b Admission) int { return cmp.Or(byRun(a, b), a.Index-b.Index) })
	distinct := rows[:0]
	for _, row := range rows {
		if last := len(distinct) - 1; last >= 0 && byRun(distinct[last], row) == 0 {
			if err := row.Replaces(distinct[last].AdmittedAtMs); err != nil {
				return nil, err
			}
			distinct = distinct[:last]
		}
		distinct = append(distinct, row)
	}
	return distinct, nil
}

// Replaces returns an error unless a may replace a run admitted at that time.
func (a Admission) Replaces(admittedAtMs int64) error {
	if admittedAtMs == a.AdmittedAtMs {
		return nil
	}
	return &storage.BatchError{Index: a.Index, Err: fmt.Errorf("run %q: admittedAtMs is %d, not %d: %w",
		a.RunID, admittedAtMs, a.AdmittedAtMs, storage.ErrAdmittedAtChanged)}
}
