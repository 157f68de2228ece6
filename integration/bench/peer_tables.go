package main

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A table is one that a host would write by hand. It has the keys and the
// indexes of the bundled one.
type table struct {
	name, columns string
	values        func(*storage.Run) ([]any, error)
}

// snapshotTable keeps each snapshot as JSON text, which both databases hand
// back faster than a JSON type.
var snapshotTable = table{"snapshots", "snapshot TEXT NOT NULL", func(r *storage.Run) ([]any, error) {
	snapshot, err := r.MarshalJSON()
	return []any{string(snapshot)}, err
}}

var typedTable = table{
	"typed", "user_id TEXT NOT NULL, node_id TEXT, started_at BIGINT, completed_at BIGINT, inputs TEXT",
	func(r *storage.Run) ([]any, error) {
		if r.Inputs == nil {
			return []any{r.Owner.Subject.ID, nil, nil, nil, nil}, nil
		}
		return []any{r.Owner.Subject.ID, r.CurrentNodeID, r.StartedAt.UnixNano(), r.CompletedAt.UnixNano(), string(r.Inputs)}, nil
	},
}

var indexNames = []string{"time", "workflow", "status", "workflow_status"}

// selecting names the index where it can: SQLite would filter the covering one.
func (t table) selecting(d *database, columns string) func(index string) string {
	return func(index string) string {
		from := t.name
		if d.dialect == sqlstore.SQLite {
			from += " INDEXED BY " + t.name + "_" + index
		}
		return "SELECT " + columns + " FROM " + from + " WHERE tenant = $1"
	}
}

func (t table) load(ctx context.Context, d *database, n, size int) error {
	key := "TEXT NOT NULL"
	if d.dialect == sqlstore.PostgreSQL {
		key += ` COLLATE "C"`
	}
	statements := []string{fmt.Sprintf(
		"CREATE TABLE %s (tenant %[2]s, id %[2]s, created_at BIGINT NOT NULL, workflow_id %[2]s, status %[2]s, %s, PRIMARY KEY (tenant, id))",
		t.name, key, t.columns)}
	for i, columns := range []string{"", "workflow_id,", "status,", "workflow_id, status,"} {
		columns += " created_at, id"
		if i == 0 && d.dialect == sqlstore.SQLite && t.name == snapshotTable.name && size <= 2048 {
			columns += ", snapshot" // the bundled index has a copy of small runs too
		}
		statements = append(statements, fmt.Sprintf("CREATE INDEX %s_%s ON %[1]s (tenant, %[3]s)", t.name, indexNames[i], columns))
	}
	if err := d.exec(ctx, statements...); err != nil {
		return err
	}
	for batch := range dataset.Batches(0, n, size) {
		if err := t.insert(ctx, d, batch); err != nil {
			return err
		}
	}
	return nil
}

func (t table) insert(ctx context.Context, d *database, runs []storage.Run) error {
	tx, err := d.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	for chunk := range slices.Chunk(runs, 50) {
		var tuples []string
		var args []any
		for i := range chunk {
			r := &chunk[i]
			values, err := t.values(r)
			if err != nil {
				return err
			}
			var marks []string
			for _, v := range append([]any{string(r.ID.Tenant), r.ID.Opaque, r.CreatedAt.UnixNano(), r.WorkflowID, string(r.Status)}, values...) {
				args = append(args, v)
				marks = append(marks, fmt.Sprint("$", len(args)))
			}
			tuples = append(tuples, "("+strings.Join(marks, ",")+")")
		}
		if _, err := tx.ExecContext(ctx, "INSERT INTO "+t.name+" VALUES "+strings.Join(tuples, ","), args...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// snapshotRow and typedRow are rows of those tables, for both gorm and plain Go.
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
)

// A snapshot leaves its inputs as JSON text, which is the fastest to marshal.
type snapshot = snapshotOf[json.RawMessage]

// snapshotOf is a run as a hand-written host declares it.
type snapshotOf[Inputs any] struct {
	RunID      string `json:"runId"`
	WorkflowID string `json:"workflowId"`
	Status     string `json:"status"`
	Owner      struct {
		Tenant  string  `json:"tenant"`
		Subject subject `json:"subject"`
	} `json:"owner"`
	EventLogSchemaVersion int       `json:"eventLogSchemaVersion"`
	CurrentNodeID         *string   `json:"currentNodeId,omitempty"`
	StartedAt             time.Time `json:"startedAt,omitzero"`
	CompletedAt           time.Time `json:"completedAt,omitzero"`
	Inputs                Inputs    `json:"inputs,omitempty"`
}

type subject struct {
	Tenant    string `json:"tenant"`
	Issuer    string `json:"issuer"`
	SubjectID string `json:"subjectId"`
	Lane      string `json:"lane"`
	Kind      string `json:"kind"`
}

func (r *typedRow) snapshot() snapshot {
	s := snapshot{RunID: r.Tenant + "/" + r.ID, WorkflowID: r.WorkflowID, Status: r.Status, EventLogSchemaVersion: 3, CurrentNodeID: r.NodeID, Inputs: r.Inputs}
	s.Owner.Tenant, s.Owner.Subject = r.Tenant, subject{r.Tenant, "urn:x", r.UserID, "oidc", "user"}
	if r.StartedAt != nil && r.CompletedAt != nil {
		s.StartedAt, s.CompletedAt = time.Unix(0, *r.StartedAt).UTC(), time.Unix(0, *r.CompletedAt).UTC()
	}
	return s
}

func (r *snapshotRow) snapshot() json.RawMessage { return r.Snapshot }
