package sqlstore

import (
	"context"

	"github.com/listruns/listruns/storage/sqlstore/internal/runs"
)

// Repairs say what [Store.Repair] found wrong. They are zero if all was well.
type Repairs struct {
	Runs    int // rows whose columns did not agree with their encoded run
	Labels  int // entries of the index of labels that were missing, or belonged to no run
	Counts  int // tenants whose counts were wrong
	Damaged int // runs that cannot be read; these stay until they are put again or deleted
}

// Repair checks all that is derived from the runs, such as their labels and counts,
// and rebuilds what is wrong. That is needed only after rows were changed by hand.
//
// It reads every run of every tenant, while the store goes on serving. On SQLite,
// other writers wait while one tenant's runs are counted.
func (s *Store) Repair(ctx context.Context) (Repairs, error) {
	var r runs.Repairs
	err := s.tables.RepairRuns(ctx, nil, &r)
	if err == nil {
		err = s.tables.RepairLabels(ctx, &r)
	}
	if err == nil {
		err = s.tables.RepairCounts(ctx, nil, &r)
	}
	return Repairs(r), wrap("repair", err)
}
