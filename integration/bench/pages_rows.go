package main

import (
	"encoding/json"
	"time"

	"github.com/listruns/listruns/integration/internal/dataset"
)

// A snapshotRow is a row of the table snapshots, for both gorm and plain Go.
type snapshotRow struct {
	ID        string
	CreatedAt int64
	Snapshot  []byte
}

const snapshotRowColumns = "id, created_at, snapshot"

func (snapshotRow) TableName() string            { return "snapshots" }
func (r *snapshotRow) fields() []any             { return []any{&r.ID, &r.CreatedAt, &r.Snapshot} }
func (r *snapshotRow) position() (int64, string) { return r.CreatedAt, r.ID }

// snapshot passes the stored JSON on, which is twice as fast as unmarshalling it.
func (r *snapshotRow) snapshot() json.RawMessage { return r.Snapshot }

// A typedRow is a row of the table runs, for both gorm and plain Go.
type typedRow struct {
	Row
	Tenant, NodeID string
	Inputs         []byte
}

const typedRowColumns = rowColumns + ", tenant, node_id, inputs"

func (typedRow) TableName() string            { return "runs" }
func (r *typedRow) fields() []any             { return append(r.Row.fields(), &r.Tenant, &r.NodeID, &r.Inputs) }
func (r *typedRow) position() (int64, string) { return r.CreatedAt, r.ID }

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
	CurrentNodeID         string          `json:"currentNodeId,omitempty"`
	StartedAt             time.Time       `json:"startedAt,omitzero"`
	CompletedAt           time.Time       `json:"completedAt,omitzero"`
	Error                 *failure        `json:"error,omitempty"`
	ParentRunID           string          `json:"parentRunId,omitempty"`
	Inputs                json.RawMessage `json:"inputs,omitempty"`
}

type subject struct {
	Tenant    string `json:"tenant"`
	Issuer    string `json:"issuer"`
	SubjectID string `json:"subjectId"`
	Lane      string `json:"lane"`
	Kind      string `json:"kind"`
}

type failure struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// An item is a run as browse shows it.
type item struct {
	snapshot
	CreatedAt time.Time `json:"createdAt"`
	Labels    struct {
		Branch [1]string `json:"branch"`
	} `json:"labels"`
}

func (r *typedRow) snapshot() snapshot {
	s := snapshot{
		RunID: r.Tenant + "/" + r.ID, WorkflowID: r.WorkflowID, Status: r.Status, EventLogSchemaVersion: 3,
		CurrentNodeID: r.NodeID, StartedAt: time.Unix(0, r.StartedAt).UTC(), Inputs: r.Inputs,
	}
	user := dataset.Subject(r.UserID)
	s.Owner.Tenant, s.Owner.Subject = r.Tenant, subject{r.Tenant, user.Issuer, user.ID, user.Lane, user.Kind}
	if r.CompletedAt != nil {
		s.CompletedAt = time.Unix(0, *r.CompletedAt).UTC()
	}
	if r.ErrorCode != nil {
		s.Error = &failure{*r.ErrorCode, *r.ErrorMessage}
	}
	if r.ParentID != nil {
		s.ParentRunID = r.Tenant + "/" + *r.ParentID
	}
	return s
}

func (r *typedRow) item() item {
	it := item{snapshot: r.snapshot(), CreatedAt: time.Unix(0, r.CreatedAt).UTC()}
	it.Labels.Branch[0] = r.Branch
	return it
}
