// Package stored holds what the bundled stores do alike: what a write may
// change, which indexes hold a run, and which of them can serve a query.
package stored

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// Features returns the features of a bundled store.
func Features(store storage.Storage) storage.Features {
	return storage.Features{
		SeveralStatuses: true, Ascending: true, ByFinish: true, Tallies: true, Precision: time.Nanosecond, Expressions: store,
		Terms: filter.ByWorkflows | filter.ByLabel | filter.ByText | filter.ByID | filter.ByCreated | filter.ByFinished,
	}
}

// A Row is a run that is ready to be stored.
type Row struct {
	Encoded []byte
	Text    []byte // what a search looks in
	ID      tenant.RunID
	Created int64 // CreatedAt in Unix nanoseconds
	SortKey SortKey

	filter.Facts // with only the headline of the message, and with the hidden labels
	HasError     bool

	Index   int  // of the run in its batch
	Reopens bool // it may replace a finished run even if it is unfinished
}

// RowOf returns the row of a parsed run, which shares its bytes.
func RowOf(rec *record.Record, tieKey string) Row {
	r := Row{Encoded: rec.Bytes(), Created: Nanos(rec.CreatedAt)}
	rec.Facts(&r.Facts, ^filter.Fields(0), 0)
	r.ID = tenant.RunID{Tenant: tenant.ID(rec.Tenant), Opaque: r.Facts.ID}
	r.SortKey = NewSortKey(tieKey, r.ID.Opaque)
	r.Text = r.AppendText(make([]byte, 0, 64+len(r.Message)))
	r.HasError = r.Message != "" // each has a message
	r.Message = cause.Headline(r.Message)
	r.addHiddenLabels()
	return r
}

// Key returns the run's place in the indexes of a sort.
func (r *Row) Key(sort paging.Sort) Key {
	if sort == paging.ByFinish {
		return Key{r.CompletedAt, r.SortKey}
	}
	return Key{r.CreatedAt, r.SortKey}
}

// A RunBatch is one write of runs. Of a stored row, Check reads Created, SortKey and Status.
type RunBatch = Batch[Row, *Row]

// Runs encodes runs. An error is a [*storage.BatchError].
func Runs(runs []storage.Run) (RunBatch, error) {
	all := make([]Row, len(runs))
	for i := range runs {
		rec, err := encode(&runs[i])
		if err != nil {
			return RunBatch{}, &storage.BatchError{Index: i, Err: err}
		}
		all[i] = RowOf(&rec, runs[i].TieKey)
		all[i].Index = i
	}
	batch := newBatch(all)
	if batch.Repeats() {
		keepFirstTieKeys(batch)
	}
	return batch, nil
}

// keepFirstTieKeys gives each row the sort key that the first of its id has, as writing
// them one by one would.
func keepFirstTieKeys(batch RunBatch) {
	row := 0
	for i := range batch.all {
		if i == 0 || batch.all[i].ID != batch.all[i-1].ID {
			batch.Rows[row].SortKey = batch.all[i].SortKey
			row++
		}
	}
}

func encode(r *storage.Run) (rec record.Record, err error) {
	encoded, err := storage.Encode(r)
	if err != nil {
		return rec, err
	}
	if n := Nanos(r.CreatedAt); n == math.MinInt64 || n == math.MaxInt64 {
		return rec, &storage.InvalidMemberError{Run: r.ID, Member: "createdAt",
			Err: errors.New("lies outside 1677-09-22 to 2262-04-11, the times that this store keeps")}
	}
	if len(escape(r.TieKey)) > maxTieKey {
		return rec, &storage.InvalidMemberError{Run: r.ID, Member: "TieKey",
			Err: fmt.Errorf("is longer than %d bytes, where a space, a ! or a byte that is not printable ASCII counts as three", maxTieKey)}
	}
	err = rec.ParseBuilt(encoded)
	return rec, err
}

// Change returns the write of what run becomes under change, which may reopen it.
// A run that it leaves unfinished loses the finish time of an earlier attempt.
func Change(run storage.Run, change func(*storage.Run) error) (RunBatch, error) {
	id, tieKey := run.ID, run.TieKey
	if err := change(&run); err != nil {
		return RunBatch{}, err
	}
	if run.ID != id {
		return RunBatch{}, fmt.Errorf("run %q: an update cannot change the id", id)
	}
	if run.TieKey != tieKey && run.TieKey != "" {
		return RunBatch{}, &storage.BatchError{Err: tieKeyChanged(id, tieKey, run.TieKey)}
	}
	if !run.Status.Finished() {
		run.CompletedAt = time.Time{}
	}
	batch, err := Runs([]storage.Run{run})
	if err != nil {
		return RunBatch{}, err
	}
	batch.Rows[0].Reopens = true
	return batch, nil
}

func tieKeyChanged(id tenant.RunID, stored, given string) error {
	return &storage.InvalidMemberError{Run: id, Member: "TieKey", Err: fmt.Errorf("is %q, and cannot change to %q", stored, given)}
}

// Place returns the index in the batch.
func (r *Row) Place() int { return r.Index }

// Compare orders by key.
func (r *Row) Compare(other *Row) int {
	if c := cmp.Compare(r.ID.Tenant, other.ID.Tenant); c != 0 {
		return c
	}
	return strings.Compare(r.ID.Opaque, other.ID.Opaque)
}

// Follows returns an error unless it may replace old. A run keeps the tie key of its
// first write, which a later one need not repeat.
func (r *Row) Follows(old *Row) error {
	switch {
	case r.Created != old.Created:
		return fmt.Errorf("run %q: createdAt is %s, not %s: %w", r.ID, format(old.Created), format(r.Created), storage.ErrCreatedAtChanged)
	case r.SortKey != old.SortKey && r.SortKey.EscapedTieKey() != "" && old.SortKey.EscapedTieKey() != "":
		return tieKeyChanged(r.ID, old.SortKey.TieKey(), r.SortKey.TieKey())
	case old.Status.Finished() && !r.Status.Finished() && !r.Reopens:
		return fmt.Errorf("run %q is %s, and only Update makes it %s again: %w", r.ID, old.Status, r.Status, storage.ErrStale)
	}
	return nil
}

// Expired reports whether the run was over at a time: it is finished, was
// created before that time, and did not finish after it.
func (r *Row) Expired(at time.Time) bool {
	return r.Status.Finished() && r.CreatedAt.Before(at) && !r.CompletedAt.After(at)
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
