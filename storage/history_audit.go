package storage

import (
	"errors"
	"reflect"
)

// ErrAuditConflict says that an event id is in the audit log already. Test for
// it with [errors.Is].
var ErrAuditConflict = errors.New("the audit event id has been used before; choose a new one")

// An Audit is the record of one page of a history, or of one refusal.
type Audit struct {
	EventID     string `json:"eventId"` // a UUID of version 4, in lower case
	RequestID   string `json:"requestId"`
	OperationID string `json:"operationId"`
	Target
	Subject          Principal   `json:"subject"`
	AuthenticationID string      `json:"authenticationId"` // the credential, as id:version
	Outcome          Outcome     `json:"outcome"`
	Reasons          []string    `json:"reasons"` // at least one
	Fence            *AuditFence `json:"fence"`   // nil if authorization refused
	OccurredAtMs     int64       `json:"occurredAtMs"`

	// The page that was asked for; zero in the denial of a request whose limit
	// or cursor was invalid. They tell a replay from a conflict.
	Limit int           `json:"-"`
	After EntryPosition `json:"-"` // zero for the first page
}

// An Outcome says whether a request was served.
type Outcome string

// The outcomes.
const (
	Allowed Outcome = "allowed"
	Denied  Outcome = "denied"
)

// An AuditFence holds the versions by which a request was authorized.
type AuditFence struct {
	ProjectVersion int64 `json:"projectVersion"`
	BindingVersion int64 `json:"bindingVersion"`
}

// Replays reports whether a means exactly what an earlier record does: only
// their times may differ.
func (a Audit) Replays(earlier Audit) bool {
	a.OccurredAtMs = earlier.OccurredAtMs
	return reflect.DeepEqual(a, earlier)
}
