package stored

import (
	"time"

	"github.com/listruns/listruns/storage"
)

// These go when package sqlstore writes batches.

// Features are those of the SQL store.
var Features = storage.Features{SeveralStatuses: true, Ascending: true, Precision: time.Nanosecond}

// Rows is [Runs] without a store.
func Rows(runs []storage.Run) ([]Row, error) {
	b, err := Runs(runs)
	if err == nil {
		err = b.Check(func(int) *Row { return nil })
	}
	return b.Rows, err
}

// Changed is [Change].
func Changed(run storage.Run, change func(*storage.Run) error) ([]Row, error) {
	b, err := Change(run, change)
	return b.Rows, err
}

// Admissions is [History] without a store.
func Admissions(batch []storage.Admission) ([]Admission, error) {
	b, err := History(batch)
	if err == nil {
		err = b.Check(func(int) *Admission { return nil })
	}
	return b.Rows, err
}

// Replaces checks the creation time.
func (r *Row) Replaces(created int64) error {
	if err := r.follows(&Row{Created: created}); err != nil {
		return &storage.BatchError{Index: r.Index, Err: err}
	}
	return nil
}

// Replaces checks the admission time.
func (a Admission) Replaces(admittedAtMs int64) error {
	old := *a.Admission
	old.AdmittedAtMs = admittedAtMs
	if err := a.follows(&Admission{Admission: &old}); err != nil {
		return &storage.BatchError{Index: a.Index, Err: err}
	}
	return nil
}
