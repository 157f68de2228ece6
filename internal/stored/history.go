package stored

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/listruns/listruns/storage"
)

// An Admission is one that is ready to be stored.
type Admission struct {
	*storage.Admission
	Index int // in its batch
}

// An AdmissionBatch is one write to a history. Of a stored admission, Check
// reads the target, AdmittedAtMs and Version.
type AdmissionBatch = Batch[Admission, *Admission]

// History validates admissions. An error is a [*storage.BatchError].
func History(admissions []storage.Admission) (AdmissionBatch, error) {
	all := make([]Admission, len(admissions))
	for i := range admissions {
		if err := admissions[i].Validate(); err != nil {
			return AdmissionBatch{}, &storage.BatchError{Index: i, Err: err}
		}
		all[i] = Admission{&admissions[i], i}
	}
	return newBatch(all), nil
}

// Place returns the index in the batch.
func (a *Admission) Place() int { return a.Index }

// Compare orders by key.
func (a *Admission) Compare(other *Admission) int {
	return cmp.Or(strings.Compare(a.ProjectID, other.ProjectID), strings.Compare(a.RunID, other.RunID))
}

// Follows returns an error unless it may replace old.
func (a *Admission) Follows(old *Admission) error {
	switch {
	case a.AdmittedAtMs != old.AdmittedAtMs:
		return fmt.Errorf("run %q: admittedAtMs is %d, not %d: %w", a.RunID, old.AdmittedAtMs, a.AdmittedAtMs, storage.ErrAdmittedAtChanged)
	case a.PackageName != old.PackageName || a.WorkflowID != old.WorkflowID:
		return fmt.Errorf("run %q is of %s/%s, not %s/%s: %w",
			a.RunID, old.PackageName, old.WorkflowID, a.PackageName, a.WorkflowID, storage.ErrTargetChanged)
	case a.Version < old.Version:
		return fmt.Errorf("run %q has version %d, and cannot go back to %d: %w", a.RunID, old.Version, a.Version, storage.ErrStale)
	}
	return nil
}
