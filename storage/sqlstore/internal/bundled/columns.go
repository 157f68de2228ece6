package bundled

import (
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/bundled/cut"
)

// This file spells a run's values as its columns hold them, which is a stored format.

// The columns of a run: those that never change, those that any run has, and those of a large one.
const (
	fixedColumns = "tenant, id, tie_key"
	mainColumns  = countedColumns + ", duration, headline, words, run"
	largeColumns = "long_words, sizes, head_lacks, head, body_lacks, body"

	countedColumns = "created_at, workflow_id, workflow_name, status, error, labels, finished_at" // the changes have them too
)

// maxWords is the most text to search in that an index holds. More is in long_words.
const maxWords = 1024

func isLarge(r stored.Row) bool { return len(r.Encoded) > cut.Small || len(r.Text) > maxWords }

// appendValues appends those of fixedColumns and mainColumns.
func appendValues(args []any, r *stored.Row) []any {
	var tieKey, duration, words any
	if escaped := r.SortKey.EscapedTieKey(); escaped != "" {
		tieKey = escaped
	}
	if d, ok := filter.DurationOf(r.Status, r.CreatedAt, r.StartedAt, r.CompletedAt); ok {
		duration = int64(d)
	}
	if len(r.Text) <= maxWords {
		words = r.Text
	}
	args = append(args, string(r.ID.Tenant), r.ID.Opaque, tieKey)
	args = appendCounted(args, r)
	return append(args, duration, toASCII(r.Message), words, r.Encoded)
}

// appendCounted appends the values of countedColumns.
func appendCounted(args []any, r *stored.Row) []any {
	var finished any
	if !r.CompletedAt.IsZero() {
		finished = finishKey(r.CompletedAt)
	}
	return append(args, r.Created, r.WorkflowID, toASCII(r.WorkflowName), string(r.Status), errorKey(r), joinLabels(r.Labels), finished)
}

// appendLarge appends the values of largeColumns.
func appendLarge(args []any, r *stored.Row) []any {
	var longWords, sizes any
	if len(r.Text) > maxWords {
		longWords = r.Text
	}
	var copies cut.Copies
	var rec record.Record
	if len(r.Encoded) > cut.Small && rec.Parse(r.Encoded) == nil {
		copies = cut.Of(&rec)
	}
	if copies.Sizes != nil {
		sizes = copies.Sizes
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

// toASCII returns a plain text as it is, and any other as # and its base64. Every database
// can hold the result. It has no space or quote, so SQL can split and search a list of them.
func toASCII(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r <= '#' || r == '\\' || r > '~' }) {
		return "#" + base64.RawURLEncoding.EncodeToString([]byte(text))
	}
	return text
}

// fromASCII is the inverse of toASCII.
func fromASCII(spelled string) string {
	if encoded, ok := strings.CutPrefix(spelled, "#"); ok {
		if decoded, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
			return string(decoded)
		}
	}
	return spelled
}

// labelKey returns a label as the tables hold it.
func labelKey(p filter.Pair) string { return p.Name + ":" + toASCII(p.Value) }

// labelOf is the inverse of labelKey.
func labelOf(key string) filter.Pair {
	name, value, _ := strings.Cut(key, ":")
	return filter.Pair{Name: name, Value: fromASCII(value)}
}

// joinLabels returns the column labels: their keys, with a space on both sides of each.
func joinLabels(labels []filter.Pair) string {
	var b strings.Builder
	for _, p := range labels {
		b.WriteByte(' ')
		b.WriteString(labelKey(p))
	}
	b.WriteByte(' ')
	return b.String()
}

// splitLabels is the inverse of joinLabels.
func splitLabels(column string) (labels []filter.Pair) {
	for key := range strings.FieldsSeq(column) {
		labels = append(labels, labelOf(key))
	}
	return labels
}

// errorKey returns the column error: the key of that label, or "" for a run without an error.
func errorKey(r *stored.Row) string {
	for _, p := range r.Labels {
		if p.Name == filter.LabelError {
			return labelKey(p)
		}
	}
	if r.HasError { // with a code that cannot be a label's value
		return labelKey(filter.Pair{Name: filter.LabelError})
	}
	return ""
}

// finishBias makes the Unix seconds of any finish time a positive number of 40 bits.
const finishBias = 1 << 39

// finishKey returns text that sorts as the time does. A run may finish in any
// year, which no count of nanoseconds in one integer can hold.
func finishKey(t time.Time) string {
	seconds := min(max(t.Unix(), -finishBias), finishBias-1) + finishBias
	key := binary.BigEndian.AppendUint64(make([]byte, 0, 12), uint64(seconds))
	key = binary.BigEndian.AppendUint32(key, uint32(t.Nanosecond()))
	return hex.EncodeToString(key[3:])
}

// timeColumn returns the column of the runs that a sort goes by.
func timeColumn(sort paging.Sort) string {
	if sort == paging.ByFinish {
		return "finished_at"
	}
	return "created_at"
}

// timeValue returns a time as that column holds it.
func timeValue(sort paging.Sort, t time.Time) any {
	if sort == paging.ByFinish {
		return finishKey(t)
	}
	return stored.Nanos(t)
}

// timeType returns the type of SQL that timeValue has.
func timeType(sort paging.Sort) string {
	if sort == paging.ByFinish {
		return "text"
	}
	return "bigint"
}

// timeBounds returns the timeValue of each end of a range, even of one that is open.
func timeBounds(sort paging.Sort, r filter.Range) (since, until any) {
	since, until = int64(math.MinInt64), int64(math.MaxInt64)
	if sort == paging.ByFinish {
		since, until = "", "g" // beyond any hexadecimal digit
	}
	if !r.Since.IsZero() {
		since = timeValue(sort, r.Since)
	}
	if !r.Until.IsZero() {
		until = timeValue(sort, r.Until)
	}
	return since, until
}

// parseTime is the inverse of timeValue, for a value that was read as text.
func parseTime(sort paging.Sort, text string) (time.Time, error) {
	if sort == paging.ByCreation {
		nanos, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return time.Time{}, damagedColumn("created_at")
		}
		return time.Unix(0, nanos).UTC(), nil
	}
	b, err := hex.DecodeString("000000" + text)
	if err != nil || len(b) != 12 {
		return time.Time{}, damagedColumn("finished_at")
	}
	seconds, nanos := binary.BigEndian.Uint64(b), binary.BigEndian.Uint32(b[8:])
	return time.Unix(int64(seconds)-finishBias, int64(nanos)).UTC(), nil
}
