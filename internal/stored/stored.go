// Package stored holds what the bundled stores do alike with a write.
package stored

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// Features are those of every bundled store.
var Features = storage.Features{SeveralStatuses: true, Ascending: true, Precision: time.Nanosecond}

// A Row is a run that is ready to be stored.
type Row struct {
	ID       tenant.RunID
	Created  int64 // Unix nanoseconds
	Workflow string
	Status   filter.Status
	Encoded  []byte
	Index    int // of the run in its batch
}

// Rows encodes a batch. The result is sorted by id, so that concurrent batches
// take their locks in one order, and holds only the last run of each id. An
// error is a [*storage.BatchError].
func Rows(runs []storage.Run) ([]Row, error) {
	rows := make([]Row, len(runs))
	for i := range runs {
		r := &runs[i]
		encoded, err := storage.Encode(r)
		if err == nil {
			err = checkKeys(r)
		}
		if err != nil {
			return nil, &storage.BatchError{Index: i, Err: err}
		}
		rows[i] = Row{r.ID, r.CreatedAt.UnixNano(), r.WorkflowID, r.Status, encoded, i}
	}
	slices.SortFunc(rows, func(a, b Row) int {
		return cmp.Or(cmp.Compare(a.ID.Tenant, b.ID.Tenant), strings.Compare(a.ID.Opaque, b.ID.Opaque), a.Index-b.Index)
	})
	distinct := rows[:0]
	for _, row := range rows {
		if last := len(distinct) - 1; last >= 0 && distinct[last].ID == row.ID {
			if err := row.Replaces(distinct[last].Created); err != nil {
				return nil, err
			}
			distinct = distinct[:last]
		}
		distinct = append(distinct, row)
	}
	return distinct, nil
}

// Changed returns the one row that run becomes under change.
func Changed(run storage.Run, change func(*storage.Run) error) ([]Row, error) {
	id := run.ID
	if err := change(&run); err != nil {
		return nil, err
	}
	if run.ID != id {
		return nil, fmt.Errorf("run %q: an update cannot change the id", id)
	}
	return Rows([]storage.Run{run})
}

func checkKeys(r *storage.Run) error {
	if n := Nanos(r.CreatedAt); n == math.MinInt64 || n == math.MaxInt64 {
		return &storage.InvalidMemberError{Run: r.ID, Member: "createdAt",
			Err: errors.New("lies outside 1677-09-22 to 2262-04-11, the times that this store keeps")}
	}
	if r.TieKey != "" && r.TieKey != r.ID.Opaque {
		return &storage.InvalidMemberError{Run: r.ID, Member: "tie key", Err: errors.New("must be empty: this store orders ties by id")}
	}
	return nil
}

// Replaces returns an error unless r may replace a run created at that time.
func (r *Row) Replaces(created int64) error {
	if created == r.Created {
		return nil
	}
	return &storage.BatchError{Index: r.Index, Err: fmt.Errorf("run %q: createdAt is %s, not %s: %w",
		r.ID, format(created), format(r.Created), storage.ErrCreatedAtChanged)}
}

func format(nanos int64) string { return time.Unix(0, nanos).UTC().Format(time.RFC3339Nano) }

var earliest, latest = time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)

// Nanos returns t in Unix nanoseconds, or the nearest int64. No run is stored
// at either extreme, so comparisons with any time come out right.
func Nanos(t time.Time) int64 {
	switch {
	case t.Before(earliest):
		return math.MinInt64
	case t.After(latest):
		return math.MaxInt64
	}
	return t.UnixNano()
}
