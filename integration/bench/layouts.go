package main

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A layout is a way to keep runs in a database.
type layout struct {
	name string
	load func(context.Context, *database) error
}

var (
	bundledLayout  = &layout{"bundled", loadBundled}
	typedLayout    = &layout{"typed", loadTyped}
	snapshotLayout = &layout{"snapshots", loadSnapshots}
	riverLayout    = &layout{"river", loadRiver}

	// allLayouts are in the order in which to load them: the slowest first, so that no core idles at the end.
	allLayouts = []*layout{bundledLayout, riverLayout, typedLayout, snapshotLayout}
)

func loadBundled(ctx context.Context, db *database) error {
	config := sqlstore.Config{Dialect: db.system.dialect}
	if err := sqlstore.Migrate(ctx, db.pool, config); err != nil {
		return err
	}
	store, err := sqlstore.Open(ctx, db.pool, config)
	if err != nil {
		return err
	}
	defer store.Close()
	return db.set.Load(ctx, store.Put)
}

// The table runs is one that a host would write by hand, with a column for each member. KEY
// stands for text that is compared byte by byte, and times are in nanoseconds.
const typedColumns = "tenant KEY NOT NULL, id KEY NOT NULL, created_at BIGINT NOT NULL, workflow_id KEY NOT NULL, status KEY NOT NULL, " +
	"user_id TEXT NOT NULL, branch KEY NOT NULL, parent_id KEY, started_at BIGINT, completed_at BIGINT, " +
	"error_code KEY, error_message KEY, node_id TEXT, inputs TEXT"

// Parts of SQL that an index and a statement must spell alike.
const (
	durationSQL = "(completed_at - started_at)"
	retryingSQL = "status IN ('pending', 'running') AND error_message IS NOT NULL"
)

// typedIndexes are those of the table runs, by name. Each list has one in its order, and each
// count the narrowest one that holds all its columns. None is by day, which depends on the
// viewer's time zone.
var typedIndexes = map[string]string{
	"list":                 "(tenant, created_at, id)",
	"list_workflow":        "(tenant, workflow_id, created_at, id)",
	"list_status":          "(tenant, status, created_at, id)",
	"list_workflow_status": "(tenant, workflow_id, status, created_at, id)",
	"list_branch":          "(tenant, branch, created_at, id)",
	"list_branch_status":   "(tenant, branch, status, created_at, id)",

	"count":          "(tenant, status, created_at)",
	"count_workflow": "(tenant, workflow_id, status, created_at)",
	"count_branch":   "(tenant, branch, status, created_at)",
	"count_roots":    "(tenant, status, created_at) WHERE parent_id IS NULL",
	"messages":       "(tenant, workflow_id, error_message) WHERE status = 'failed'",
	"retrying":       "(tenant) WHERE " + retryingSQL,

	"expression": "(tenant, status, " + durationSQL + ", workflow_id, started_at, completed_at)",
	"slowest":    "(tenant, " + durationSQL + ", created_at, id) WHERE completed_at IS NOT NULL",
}

// from returns the table runs for FROM. Where the database takes a hint, it names an index.
func (s *system) from(index string) string {
	if s == sqlite {
		return "runs INDEXED BY runs_" + index
	}
	return "runs"
}

func loadTyped(ctx context.Context, db *database) error {
	err := db.fill(ctx, "runs", typedColumns, func(r *storage.Run) ([]any, error) {
		var parent, completed, code, message any
		if !r.ParentRunID.IsZero() {
			parent = r.ParentRunID.Opaque
		}
		if !r.CompletedAt.IsZero() {
			completed = r.CompletedAt.UnixNano()
		}
		if r.Error != nil {
			code, message = r.Error.Code, r.Error.Message
		}
		return []any{
			string(r.ID.Tenant), r.ID.Opaque, r.CreatedAt.UnixNano(), r.WorkflowID, string(r.Status),
			r.Owner.Subject.ID, r.Labels[dataset.Branch][0], parent, r.StartedAt.UnixNano(), completed,
			code, message, r.CurrentNodeID, string(r.Inputs),
		}, nil
	})
	if err != nil {
		return err
	}
	statements := []string{"CREATE UNIQUE INDEX runs_id ON runs (tenant, id)"}
	for _, name := range slices.Sorted(maps.Keys(typedIndexes)) {
		statements = append(statements, "CREATE INDEX runs_"+name+" ON runs "+typedIndexes[name])
	}
	return db.exec(ctx, statements...)
}

// typedMapping describes the table runs to listruns, as an existing table.
func typedMapping(dialect sqlstore.Dialect) sqlstore.Table {
	statuses := map[string]filter.Status{}
	for s := range filter.AllStatuses.All() {
		statuses[string(s)] = s
	}
	return sqlstore.Table{
		Dialect: dialect, Name: "runs",
		Tenant: []string{"tenant"}, ID: "id", CreatedAt: "created_at", FinishedAt: "completed_at", TimeUnit: time.Nanosecond,
		Workflow: "workflow_id", Status: "status", Statuses: statuses, OtherStatus: filter.Pending,
		Labels: sqlstore.Labels{
			dataset.Branch: {Column: "branch"}, filter.LabelParent: {Column: "parent_id"}, filter.LabelError: {Column: "error_code"},
		},
		Members: sqlstore.Members{
			"user_id": sqlstore.OnlySubject, "started_at": storage.MemberStartedAt, "error_message": storage.MemberError,
			"node_id": storage.MemberCurrentNodeID, "inputs": storage.MemberInputs,
		},
		Columns: sqlstore.Columns{"user_id": func(r *storage.Run, v *sqlstore.Value) { r.Owner.Subject = dataset.Subject(v.Text()) }},
	}
}

// loadSnapshots keeps each run as JSON text, which both databases hand back faster than a JSON
// type. On SQLite the index holds a copy, as that of the bundled store does.
func loadSnapshots(ctx context.Context, db *database) error {
	const columns = "tenant KEY NOT NULL, id KEY NOT NULL, created_at BIGINT NOT NULL, snapshot TEXT NOT NULL"
	err := db.fill(ctx, "snapshots", columns, func(r *storage.Run) ([]any, error) {
		text, err := r.MarshalJSON()
		return []any{string(r.ID.Tenant), r.ID.Opaque, r.CreatedAt.UnixNano(), string(text)}, err
	})
	if err != nil {
		return err
	}
	if db.system == sqlite {
		return db.exec(ctx, "CREATE INDEX snapshots_list ON snapshots (tenant, created_at, id, snapshot)")
	}
	return db.exec(ctx, "CREATE INDEX snapshots_list ON snapshots (tenant, created_at, id)")
}

// fill creates a table with a row for each run.
func (db *database) fill(ctx context.Context, table, columns string, row func(*storage.Run) ([]any, error)) error {
	key, insert := "TEXT", db.insertRows
	if db.system == postgres {
		key, insert = `TEXT COLLATE "C"`, db.copyRows
	}
	if err := db.exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s)", table, strings.ReplaceAll(columns, "KEY", key))); err != nil {
		return err
	}
	var names []string
	for column := range strings.SplitSeq(columns, ", ") {
		names = append(names, strings.Fields(column)[0])
	}
	return db.set.Load(ctx, func(ctx context.Context, runs ...storage.Run) (err error) {
		rows := make([][]any, len(runs))
		for i := range runs {
			rows[i], err = row(&runs[i])
			if err != nil {
				return err
			}
		}
		return insert(ctx, table, names, rows)
	})
}

func (db *database) insertRows(ctx context.Context, table string, columns []string, rows [][]any) error {
	tx, err := db.pool.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	statement, err := tx.PrepareContext(ctx, "INSERT INTO "+table+" VALUES (?"+strings.Repeat(", ?", len(columns)-1)+")")
	if err != nil {
		return err
	}
	for _, values := range rows {
		if _, err := statement.ExecContext(ctx, values...); err != nil {
			return err
		}
	}
	return tx.Commit()
}

func (db *database) copyRows(ctx context.Context, table string, columns []string, rows [][]any) error {
	conn, err := db.pool.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driver any) error {
		_, err := driver.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{table}, columns, pgx.CopyFromRows(rows))
		return err
	})
}
