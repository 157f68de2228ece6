package runfile

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/storage"
)

// CSVMembers are the optional members that a row of CSV shows. The others need
// not be fetched.
const CSVMembers = storage.MemberStartedAt | storage.MemberCompletedAt | storage.MemberError |
	storage.MemberTags | storage.MemberParentRunID | storage.MemberLabels

var columns = []struct {
	name string
	text func(*storage.Run) string
}{
	{"runId", func(r *storage.Run) string { return r.ID.String() }},
	{"workflowId", func(r *storage.Run) string { return r.WorkflowID }},
	{"workflowName", func(r *storage.Run) string { return cmp.Or(r.WorkflowName, r.WorkflowID) }},
	{"status", func(r *storage.Run) string { return string(r.Status) }},
	{"createdAt", func(r *storage.Run) string { return instant(r.CreatedAt) }},
	{"startedAt", func(r *storage.Run) string { return instant(r.StartedAt) }},
	{"completedAt", func(r *storage.Run) string { return instant(FinishedAt(r)) }},
	{"durationSeconds", seconds},
	{"subject", func(r *storage.Run) string { return r.Owner.Subject.ID }},
	{"parentRunId", parent},
	{"labels", labels},
	{"errorCode", func(r *storage.Run) string { return cmp.Or(r.Error, &noError).Code }},
	{"errorMessage", func(r *storage.Run) string { return cmp.Or(r.Error, &noError).Message }},
	{"errorHeadline", display.Error},
	{"storedId", display.ID},
}

var noError storage.RunError

func instant(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// FinishedAt returns the finish time to show. A run that is unfinished has none, though
// a host's store may have kept that of an earlier try.
func FinishedAt(r *storage.Run) time.Time {
	if !r.Status.Finished() {
		return time.Time{}
	}
	return r.CompletedAt
}

// Duration is [filter.DurationOf] for a run.
func Duration(r *storage.Run) (time.Duration, bool) {
	return filter.DurationOf(r.Status, r.CreatedAt, r.StartedAt, r.CompletedAt)
}

func seconds(r *storage.Run) string {
	if d, ok := Duration(r); ok {
		return strconv.FormatFloat(d.Seconds(), 'f', 3, 64)
	}
	return ""
}

func parent(r *storage.Run) string {
	if r.ParentRunID.IsZero() {
		return ""
	}
	return r.ParentRunID.String()
}

// Labels returns a run's own labels, by name, and then its tags.
func Labels(r *storage.Run) (pairs []filter.Pair) {
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		for _, value := range r.Labels[name] {
			pairs = append(pairs, filter.Pair{Name: name, Value: value})
		}
	}
	for _, tag := range r.Tags {
		if tag != "" {
			pairs = append(pairs, filter.Pair{Name: filter.LabelTag, Value: tag})
		}
	}
	return pairs
}

func labels(r *storage.Run) string {
	var parts []string
	for _, p := range Labels(r) {
		parts = append(parts, p.Name+":"+p.Value)
	}
	return strings.Join(parts, ", ")
}
