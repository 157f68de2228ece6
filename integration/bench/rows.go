package main

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

const (
	// screenRows is how many runs the runs page shows.
	screenRows = 50

	// notInRows are the members that it does not ask for.
	notInRows = storage.AllMembers &^ (storage.MemberStartedAt | storage.MemberCompletedAt |
		storage.MemberError | storage.MemberTags | storage.MemberParentRunID | storage.MemberLabels)

	ofTenant    = "tenant = '" + string(dataset.Big) + "'"
	newestFirst = "created_at DESC, id DESC"
)

// A Row is what the runs page shows of a run, as the table runs has it. gorm reads only exported types.
type Row struct {
	ID, WorkflowID, Status, UserID, Branch string
	CreatedAt, StartedAt                   int64
	CompletedAt                            *int64
	ParentID, ErrorCode, ErrorMessage      *string
}

const rowColumns = "id, workflow_id, status, user_id, branch, created_at, started_at, completed_at, parent_id, error_code, error_message"

func (r *Row) fields() []any {
	return []any{&r.ID, &r.WorkflowID, &r.Status, &r.UserID, &r.Branch, &r.CreatedAt, &r.StartedAt, &r.CompletedAt, &r.ParentID, &r.ErrorCode, &r.ErrorMessage}
}

// selectRows returns the statement for the rows of a screen.
func selectRows(from, where, order string) string {
	return fmt.Sprintf("SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT %d", rowColumns, from, where, order, screenRows)
}

// listRows asks the engine for the rows of a screen.
func listRows(ctx context.Context, engine *runlist.Engine, req runlist.Request) ([]storage.Run, error) {
	req.Tenant, req.Drop = dataset.Big, notInRows
	result, err := engine.List(ctx, req)
	if err == nil && (result.Short || len(result.Runs) == 0) {
		return nil, errors.New("the page is short or empty")
	}
	return result.Runs, err
}

// summarize asks the engine for exact counts.
func summarize(ctx context.Context, engine *runlist.Engine, req runlist.SummaryRequest) (runlist.Summary, error) {
	req.Tenant = dataset.Big
	summary, err := engine.Summarize(ctx, req)
	if err == nil && !summary.Exact {
		return summary, errors.New("the counts are not exact")
	}
	return summary, err
}

// ourRows are runs that compare with the peers' rows.
type ourRows []storage.Run

func (runs ourRows) MarshalJSON() ([]byte, error) {
	rows := make([]Row, len(runs))
	for i, r := range runs {
		rows[i] = Row{
			ID: r.ID.Opaque, WorkflowID: r.WorkflowID, Status: string(r.Status), UserID: r.Owner.Subject.ID,
			Branch: strings.Join(r.Labels[dataset.Branch], ","), CreatedAt: r.CreatedAt.UnixNano(), StartedAt: r.StartedAt.UnixNano(),
		}
		if !r.CompletedAt.IsZero() {
			rows[i].CompletedAt = new(r.CompletedAt.UnixNano())
		}
		if !r.ParentRunID.IsZero() {
			rows[i].ParentID = &r.ParentRunID.Opaque
		}
		if r.Error != nil {
			rows[i].ErrorCode, rows[i].ErrorMessage = &r.Error.Code, &r.Error.Message
		}
	}
	return json.Marshal(rows)
}

// tunedPool returns a pool for a peer, until the race is over. On PostgreSQL it has some settings, and
// does not compile statements to machine code, which would be done anew on each execution.
func (a *arena) tunedPool(db *database, settings string) (*sql.DB, error) {
	if a.system != postgres {
		return db.pool, nil
	}
	pool, err := sql.Open("pgx", db.dsn+"&jit=off&"+settings)
	if err != nil {
		return nil, err
	}
	a.cleanups = append(a.cleanups, pool.Close)
	return pool, nil
}

// prepare prepares statements on the table runs, until the race is over. The peers write their
// values into them, so each is planned once, and for those very values.
func (a *arena) prepare(ctx context.Context, texts ...string) ([]*sql.Stmt, error) {
	pool, err := a.tunedPool(a.databases[typedLayout], "")
	if err != nil {
		return nil, err
	}
	var statements []*sql.Stmt
	for _, text := range texts {
		statement, err := pool.PrepareContext(ctx, text)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", text, err)
		}
		a.cleanups = append(a.cleanups, statement.Close)
		statements = append(statements, statement)
	}
	return statements, nil
}

// collect runs a statement, and scans each of its rows into the fields of a T.
func collect[T any](ctx context.Context, statement *sql.Stmt, fields func(*T) []any) ([]T, error) {
	rows, err := statement.QueryContext(ctx)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var one T
	all, dest := make([]T, 0, screenRows), fields(&one)
	for rows.Next() {
		if err := rows.Scan(dest...); err != nil {
			return nil, err
		}
		all = append(all, one)
	}
	return all, rows.Err()
}
