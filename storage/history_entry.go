package storage

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

// Why a bundled store refuses to move an admission. Test for them with [errors.Is].
var (
	ErrAdmittedAtChanged = errors.New("a run's admission time cannot change")
	ErrTargetChanged     = errors.New("a run's package and workflow cannot change")
)

// A Target is the workflow that a history belongs to.
type Target struct {
	ProjectID   string `json:"projectId"`   // 1 to 128 of A-Z a-z 0-9 . _ : -, starting with a letter or digit
	PackageName string `json:"packageName"` // 1 to 63 of a-z 0-9 -, with no - at either end
	WorkflowID  string `json:"workflowId"`  // 1 to 63 of a-z 0-9 -, starting with a letter
}

// Validate returns an error that names the first malformed part of t.
func (t Target) Validate() error {
	switch {
	case !ident.IsIdentifier(t.ProjectID):
		return malformed("projectId", t.ProjectID, ident.IdentifierRule)
	case !isLabel(t.PackageName) || t.PackageName[0] == '-' || strings.HasSuffix(t.PackageName, "-"):
		return malformed("packageName", t.PackageName, "1 to 63 of a-z 0-9 -, with no - at either end")
	case !isLabel(t.WorkflowID) || t.WorkflowID[0] < 'a':
		return malformed("workflowId", t.WorkflowID, "1 to 63 of a-z 0-9 -, starting with a letter")
	}
	return nil
}

func isLabel(s string) bool {
	return s != "" && len(s) <= 63 && strings.Trim(s, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

func malformed(member, value, rule string) error {
	return fmt.Errorf("%s %s is not %s", member, ident.Quote(value), rule)
}

// An Entry is all that the history shows of a run. Times are in Unix
// milliseconds, and every number is from 0 to 2^53-1.
type Entry struct {
	RunID               string       `json:"runId"` // of the same grammar as a project id
	Status              EntryStatus  `json:"status"`
	Version             int64        `json:"version"` // at least 1
	EventSequence       int64        `json:"eventSequence"`
	StepCount           int64        `json:"stepCount"` // 1 to 128
	AdmittedAtMs        int64        `json:"admittedAtMs"`
	QueuedAtMs          *int64       `json:"queuedAtMs"`
	StartedAtMs         *int64       `json:"startedAtMs"`
	FinishedAtMs        *int64       `json:"finishedAtMs"`
	CancelRequestedAtMs *int64       `json:"cancelRequestedAtMs"`
	CancelReason        CancelReason `json:"cancelReason"` // empty exactly when CancelRequestedAtMs is nil
}

// An EntryStatus is the state of an [Entry]. These are not the statuses of a [Run].
type EntryStatus string

// The statuses of an entry.
const (
	EntryCreated         EntryStatus = "created"
	EntryQueued          EntryStatus = "queued"
	EntryDispatching     EntryStatus = "dispatching"
	EntryRunning         EntryStatus = "running"
	EntryWaitingApproval EntryStatus = "waiting_approval"
	EntryRetryWait       EntryStatus = "retry_wait"
	EntryLost            EntryStatus = "lost"
	EntrySucceeded       EntryStatus = "succeeded"
	EntryFailed          EntryStatus = "failed"
	EntryCancelled       EntryStatus = "cancelled"
	EntryTimedOut        EntryStatus = "timed_out"
)

// A CancelReason is one of user, policy, shutdown, reconcile and timeout, or empty.
type CancelReason string

// MarshalJSON writes the empty reason as null.
func (r CancelReason) MarshalJSON() ([]byte, error) {
	if r == "" {
		return []byte("null"), nil
	}
	return json.Marshal(string(r))
}

var (
	entryStatuses = []string{
		string(EntryCreated), string(EntryQueued), string(EntryDispatching), string(EntryRunning), string(EntryWaitingApproval),
		string(EntryRetryWait), string(EntryLost), string(EntrySucceeded), string(EntryFailed), string(EntryCancelled), string(EntryTimedOut),
	}
	cancelReasons = []string{"user", "policy", "shutdown", "reconcile", "timeout"}
)

// Validate returns an error that names the first member of e that is out of bounds.
func (e *Entry) Validate() error {
	switch {
	case !ident.IsIdentifier(e.RunID):
		return malformed("runId", e.RunID, ident.IdentifierRule)
	case !slices.Contains(entryStatuses, string(e.Status)):
		return malformed("status", string(e.Status), "one of "+strings.Join(entryStatuses, ", "))
	case e.CancelReason != "" && !slices.Contains(cancelReasons, string(e.CancelReason)):
		// The value is not quoted: a column of this name may well hold free text.
		return errors.New("cancelReason is not one of " + strings.Join(cancelReasons, ", "))
	case (e.CancelReason == "") != (e.CancelRequestedAtMs == nil):
		return errors.New("cancelReason and cancelRequestedAtMs must both be set, or neither")
	}
	return cmp.Or(
		within("version", &e.Version, 1, ident.MaxNumber),
		within("eventSequence", &e.EventSequence, 0, ident.MaxNumber),
		within("stepCount", &e.StepCount, 1, 128),
		within("admittedAtMs", &e.AdmittedAtMs, 0, ident.MaxNumber),
		within("queuedAtMs", e.QueuedAtMs, 0, ident.MaxNumber),
		within("startedAtMs", e.StartedAtMs, 0, ident.MaxNumber),
		within("finishedAtMs", e.FinishedAtMs, 0, ident.MaxNumber),
		within("cancelRequestedAtMs", e.CancelRequestedAtMs, 0, ident.MaxNumber),
	)
}

func within(member string, n *int64, least, most int64) error {
	if n != nil && (*n < least || *n > most) {
		return fmt.Errorf("%s is %d, not from %d to %d", member, *n, least, most)
	}
	return nil
}

// An EntryPosition is a place in a history: entries are ordered by admission
// time, then by run id, compared bytewise. It need not be that of any entry.
type EntryPosition struct {
	AdmittedAtMs int64  `json:"admittedAtMs"`
	RunID        string `json:"runId"`
}

// An Admission is an entry with the workflow that it belongs to. Its project
// and run id identify it.
type Admission struct {
	Target
	Entry
}

// Validate returns an error that names the first invalid member of a.
func (a *Admission) Validate() error { return cmp.Or(a.Target.Validate(), a.Entry.Validate()) }
