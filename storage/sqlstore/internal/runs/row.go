package runs

import (
	"encoding/binary"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/cut"
)

// The columns of a run: the primary key, those that any run has, and those of a
// large one.
const (
	keyColumns   = "tenant, id"
	mainColumns  = changeColumns + ", finished_at, labels, words, run"
	largeColumns = "long_words, sizes, head_lacks, head, body_lacks, body"

	changeColumns = "created_at, workflow_id, status, error" // those that are counted by
)

// maxWords is the most text to search in that an index holds. More is in long_words.
const maxWords = 1024

func isLarge(r stored.Row) bool { return len(r.Encoded) > cut.Small || len(r.Text) > maxWords }

// errorKey returns the column error: the key of that label, or "".
func errorKey(labels []filter.Pair) string {
	for _, p := range labels {
		if p.Name == filter.LabelError {
			return labelKey(p)
		}
	}
	return ""
}

// appendValues appends those of a run's columns.
func appendValues(args []any, r *stored.Row, large bool) []any {
	var finished any
	if !r.CompletedAt.IsZero() {
		finished = finishKey(r.CompletedAt)
	}
	var words, longWords any = r.Text, nil
	if len(r.Text) > maxWords {
		words, longWords = nil, words
	}
	args = append(args, string(r.ID.Tenant), r.ID.Opaque,
		r.Created, r.WorkflowID, string(r.Status), errorKey(r.Labels), finished, joinLabels(r.Labels), words, r.Encoded)
	if !large {
		return args
	}
	var copies cut.Copies
	var sizes any
	if rec := new(record.Record); len(r.Encoded) > cut.Small && rec.Parse(r.Encoded) == nil {
		if copies = cut.Of(rec); copies.Sizes != nil {
			sizes = copies.Sizes
		}
	}
	args = append(args, longWords, sizes)
	for _, c := range [...]cut.Copy{copies.Head, copies.Body} {
		if c.Encoded == nil {
			args = append(args, nil, nil)
		} else {
			args = append(args, int64(c.Lacks), c.Encoded)
		}
	}
	return args
}

// upsert returns the insert of rows that replaces a stored one if a condition holds.
func (t *Tables) upsert(rows []stored.Row, condition string) *bulk.Insert {
	x := &bulk.Insert{Table: t.Runs, Columns: keyColumns + ", " + mainColumns, Tail: replaceRun + condition, Args: make([]any, 0, 10*len(rows))}
	large := slices.ContainsFunc(rows, isLarge)
	if large {
		x.Columns += ", " + largeColumns
	}
	for i := range rows {
		x.Args = appendValues(x.Args, &rows[i], large)
	}
	return x
}

var replaceRun = bulk.Replace(keyColumns, mainColumns+", "+largeColumns)

// finishBias makes the Unix seconds of any finish time a positive number of 40 bits.
const finishBias = 1 << 39

// finishKey returns text that sorts as the time does. A run may finish in any
// year, which no count of nanoseconds in one integer can hold.
func finishKey(t time.Time) string {
	seconds := min(max(t.Unix(), -finishBias), finishBias-1) + finishBias
	key := binary.BigEndian.AppendUint64(make([]byte, 0, 12), uint64(seconds))
	return hex.EncodeToString(binary.BigEndian.AppendUint32(key, uint32(t.Nanosecond()))[3:])
}

// finishTime is the inverse of finishKey.
func finishTime(key string) (time.Time, error) {
	b, err := hex.DecodeString("000000" + key)
	if err != nil || len(b) != 12 {
		return time.Time{}, errors.New("a run's finished_at is damaged")
	}
	return time.Unix(int64(binary.BigEndian.Uint64(b))-finishBias, int64(binary.BigEndian.Uint32(b[8:]))).UTC(), nil
}
