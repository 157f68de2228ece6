package stored

import (
	"github.com/listruns/listruns/storage"
)

// These go when package sqlstore writes batches.

// Admissions is [History] without a store.
func Admissions(batch []storage.Admission) ([]Admission, error) {
	b, err := History(batch)
	if err == nil {
		err = b.Check(func(int) *Admission { return nil })
	}
	return b.Rows, err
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
