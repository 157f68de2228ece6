package main

import (
	"encoding/json"
	"time"

	"github.com/listruns/listruns/integration/internal/dataset"
)

// These are rows of the tables, for both gorm and plain Go.
type (
	snapshotRow struct {
		ID        string
		CreatedAt int64
		Snapshot  []byte
	}
	typedRow struct {
		Tenant, ID             string
		CreatedAt              int64
		WorkflowID, Status     string
		UserID                 string
		NodeID                 *string
		StartedAt, CompletedAt *int64
		Inputs                 []byte
	}
	jobRow struct {
		typedRow
		Branch                  string
		ErrorCode, ErrorMessage *string
	}
)

func (r *typedRow) fields() []any {
	return []any{&r.Tenant, &r.ID, &r.CreatedAt, &r.WorkflowID, &r.Status, &r.UserID, &r.NodeID, &r.StartedAt, &r.CompletedAt, &r.Inputs}
}

func (r *jobRow) fields() []any {
	return append(r.typedRow.fields(), &r.Branch, &r.ErrorCode, &r.ErrorMessage)
}

// A snapshot is a run as a hand-written host declares it. It leaves its inputs as
// JSON text, which is the fastest to marshal.
type snapshot struct {
	RunID      string `json:"runId"`
	WorkflowID string `json:"workflowId"`
	Status     string `json:"status"`
	Owner      struct {
		Tenant  string  `json:"tenant"`
		Subject subject `json:"subject"`
	} `json:"owner"`
	EventLogSchemaVersion int             `json:"eventLogSchemaVersion"`
	CurrentNodeID         *string         `json:"currentNodeId,omitempty"`
	StartedAt             time.Time       `json:"startedAt,omitzero"`
	CompletedAt           time.Time       `json:"completedAt,omitzero"`
	Inputs                json.RawMessage `json:"inputs,omitempty"`
}

type subject struct {
	Tenant    string `json:"tenant"`
	Issuer    string `json:"issuer"`
	SubjectID string `json:"subjectId"`
	Lane      string `json:"lane"`
	Kind      string `json:"kind"`
}

// An item is a run as browse shows it.
type item struct {
	snapshot
	Error     *failure  `json:"error,omitempty"`
	CreatedAt time.Time `json:"createdAt"`
	Labels    struct {
		Branch [1]string `json:"branch"`
	} `json:"labels"`
}

type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

func (r *snapshotRow) snapshot() json.RawMessage { return r.Snapshot }

func (r *typedRow) snapshot() snapshot {
	s := snapshot{RunID: r.Tenant + "/" + r.ID, WorkflowID: r.WorkflowID, Status: r.Status, EventLogSchemaVersion: 3, CurrentNodeID: r.NodeID, Inputs: r.Inputs}
	user := dataset.Subject(r.UserID)
	s.Owner.Tenant, s.Owner.Subject = r.Tenant, subject{r.Tenant, user.Issuer, user.ID, user.Lane, user.Kind}
	if r.StartedAt != nil {
		s.StartedAt = time.Unix(0, *r.StartedAt).UTC()
	}
	if r.CompletedAt != nil {
		s.CompletedAt = time.Unix(0, *r.CompletedAt).UTC()
	}
	return s
}

func (r *jobRow) item() item {
	it := item{snapshot: r.snapshot(), CreatedAt: time.Unix(0, r.CreatedAt).UTC()}
	if it.Labels.Branch[0] = r.Branch; r.ErrorCode != nil {
		it.Error = &failure{*r.ErrorCode, *r.ErrorMessage}
	}
	return it
}
