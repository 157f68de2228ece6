package main

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"

	"github.com/listruns/listruns/integration/internal/dataset"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// A table is one that a host would write by hand.
type table struct {
	name    string
	columns string   // after keyColumns
	indexes []string // the columns of each, after the tenant
	values  func(dataset.Set, *storage.Run) ([]any, error)
	daily   bool // a partition for each day
}

const (
	keyColumns   = "tenant KEY NOT NULL, id KEY NOT NULL, created_at BIGINT NOT NULL, workflow_id KEY NOT NULL, status KEY NOT NULL"
	typedColumns = "user_id TEXT NOT NULL, node_id TEXT, started_at BIGINT, completed_at BIGINT, inputs TEXT"
	jobColumns   = typedColumns + ", branch KEY NOT NULL, error_code KEY, error_message TEXT"

	byTime = "created_at, id"
)

var (
	listIndexes   = []string{byTime, "workflow_id, " + byTime, "status, " + byTime, "workflow_id, status, " + byTime}
	browseIndexes = slices.Concat(listIndexes, []string{"branch, " + byTime, "completed_at, id"})
	countIndexes  = slices.Concat(listIndexes, []string{"status", "workflow_id, status, error_code", "created_at, status"})
)

// These keep each run as JSON text, which both databases hand back faster than a JSON type.
var (
	snapshotTable = &table{name: "snapshots", columns: "snapshot TEXT NOT NULL", indexes: listIndexes,
		values: func(set dataset.Set, r *storage.Run) ([]any, error) {
			text, err := runText(set, r)
			return []any{string(text)}, err
		}}
	itemTable = &table{name: "items", columns: "branch KEY NOT NULL, completed_at BIGINT, snapshot TEXT NOT NULL", indexes: browseIndexes,
		values: func(set dataset.Set, r *storage.Run) ([]any, error) {
			text, err := runText(set, r)
			return []any{r.Labels[dataset.Branch][0], nanos(r.CompletedAt), string(text)}, err
		}}
)

// These have a column for each member.
var (
	typedTable   = &table{name: "typed", columns: typedColumns, indexes: listIndexes, values: typedValues}
	browsedTable = &table{name: "browsed", columns: jobColumns, indexes: browseIndexes, values: jobValues}
	countedTable = &table{name: "counted", columns: jobColumns, indexes: countIndexes, values: jobValues}
	dailyTable   = &table{name: "daily", columns: jobColumns, indexes: browseIndexes, values: jobValues, daily: true}
)

// textTable has nothing but the text that a search looks in, already in lower case.
var textTable = &table{name: "texts", columns: "words TEXT NOT NULL", values: func(_ dataset.Set, r *storage.Run) ([]any, error) {
	return []any{strings.ReplaceAll(string(r.Facts().AppendText(nil)), "\x00", "\n")}, nil
}}

func typedValues(_ dataset.Set, r *storage.Run) ([]any, error) {
	if r.Inputs == nil {
		return []any{r.Owner.Subject.ID, nil, nanos(r.StartedAt), nanos(r.CompletedAt), nil}, nil
	}
	return []any{r.Owner.Subject.ID, r.CurrentNodeID, nanos(r.StartedAt), nanos(r.CompletedAt), string(r.Inputs)}, nil
}

func jobValues(set dataset.Set, r *storage.Run) ([]any, error) {
	values, err := typedValues(set, r)
	if r.Error == nil {
		return append(values, r.Labels[dataset.Branch][0], nil, nil), err
	}
	return append(values, r.Labels[dataset.Branch][0], r.Error.Code, r.Error.Message), err
}

func nanos(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t.UnixNano()
}

func (t *table) layout() layout { return layout{t.name, t.load} }

func (t *table) indexName(columns string) string {
	return t.name + "_" + strings.ReplaceAll(columns, ", ", "_")
}

// from names the index where it can: without statistics, SQLite may choose another.
func (t *table) from(dialect sqlstore.Dialect, index string) string {
	if dialect == sqlstore.SQLite {
		return t.name + " INDEXED BY " + t.indexName(index)
	}
	return t.name
}

func (t *table) load(ctx context.Context, db *database) error {
	columns := keyColumns + ", " + t.columns
	key, insert := "TEXT", t.insert
	if db.dialect == sqlstore.PostgreSQL {
		key, insert = `TEXT COLLATE "C"`, t.copy
	}
	create := []string{fmt.Sprintf("CREATE TABLE %s (%s)", t.name, strings.ReplaceAll(columns, "KEY", key))}
	unique := "id"
	if t.daily {
		create[0] += " PARTITION BY RANGE (created_at)"
		unique += ", created_at"
		for day := range dataset.Days {
			create = append(create, fmt.Sprintf("CREATE TABLE %s_%d PARTITION OF %[1]s FOR VALUES FROM (%[3]d) TO (%d)",
				t.name, day, dataset.Epoch.AddDate(0, 0, day).UnixNano(), dataset.Epoch.AddDate(0, 0, day+1).UnixNano()))
		}
	}
	if err := db.exec(ctx, create...); err != nil {
		return err
	}
	var names []string
	for column := range strings.SplitSeq(columns, ", ") {
		names = append(names, strings.Fields(column)[0])
	}
	err := db.set.Load(ctx, func(ctx context.Context, runs ...storage.Run) error {
		rows := make([][]any, len(runs))
		for i := range runs {
			r := &runs[i]
			values, err := t.values(db.set, r)
			if err != nil {
				return err
			}
			rows[i] = append([]any{string(r.ID.Tenant), r.ID.Opaque, r.CreatedAt.UnixNano(), r.WorkflowID, string(r.Status)}, values...)
		}
		return insert(ctx, db, names, rows)
	})
	if err != nil || t.indexes == nil {
		return err
	}
	indexes := []string{fmt.Sprintf("CREATE UNIQUE INDEX %s_id ON %[1]s (tenant, %s)", t.name, unique)}
	for _, index := range t.indexes {
		covered := ""
		if index == byTime && db.dialect == sqlstore.SQLite && strings.Contains(t.columns, "snapshot") && db.set.Size <= 2048 {
			covered = ", snapshot" // the bundled store keeps small runs in the order of time too
		}
		indexes = append(indexes, fmt.Sprintf("CREATE INDEX %s ON %s (tenant, %s%s)", t.indexName(index), t.name, index, covered))
	}
	return db.exec(ctx, indexes...)
}

func (t *table) insert(ctx context.Context, db *database, columns []string, rows [][]any) error {
	tx, err := db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // does nothing after Commit
	statement, err := tx.PrepareContext(ctx, "INSERT INTO "+t.name+" VALUES (?"+strings.Repeat(", ?", len(columns)-1)+")")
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

func (t *table) copy(ctx context.Context, db *database, columns []string, rows [][]any) error {
	conn, err := db.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	return conn.Raw(func(driver any) error {
		_, err := driver.(*stdlib.Conn).Conn().CopyFrom(ctx, pgx.Identifier{t.name}, columns, pgx.CopyFromRows(rows))
		return err
	})
}
