package main

import (
	"context"
	"database/sql"
	"fmt"
	"strings"

	"gorm.io/gorm"

	"github.com/listruns/listruns/integration/internal/dataset"
)

// A statement is a query of a screen, with ? for its arguments.
type statement struct {
	columns, from, where, group string
	args                        []any
}

func (s statement) text(end string) string {
	return "SELECT " + s.columns + " FROM " + s.from + " WHERE " + s.where + " " + end
}

// A tallyRow is a row of GROUP BY. A statement leaves out what it does not group by.
type tallyRow struct {
	Kind, Status string
	Day, N       int
}

// An asker runs statements: by hand, or through gorm.
type asker interface {
	newest(context.Context, statement) ([]shownRun, error)
	count(context.Context, statement) ([]tallyRow, error)
}

const newestFirst = "created_at DESC, id DESC"

// askSQL gets a screen in as few scans as there are orders to read in. Each reads
// only an index, and the narrowest that has its columns.
func (s screen) askSQL(ctx context.Context, a *arena, db asker) (out shown, err error) {
	from := func(index string) string { return a.peerTable.from(a.dialect, index) }
	where, args := "tenant = ?", []any{string(dataset.Big)}
	rows := statement{from: from(byTime), where: where,
		columns: "id, workflow_id, status, user_id, branch, created_at, started_at, completed_at, error_code, error_message"}
	totals := statement{columns: "'' AS kind, status", from: from("status"), group: "status"}
	chart := statement{from: from("created_at, status"), group: "2, 3"}
	by := ""
	switch {
	case s.failuresOf != "":
		where, args = where+" AND workflow_id = ?", append(args, s.failuresOf)
		rows.from, rows.where = from("workflow_id, status, "+byTime), where+" AND status = 'failed'"
		by, totals = "label:error", statement{columns: "coalesce(error_code, '') AS kind, status", from: from("workflow_id, status, error_code"), group: "status, error_code"}
		chart.from, chart.where = rows.from, " AND status IN ('"+strings.ReplaceAll(nineStatuses.statuses, ",", "', '")+"', 'paused')"
	case s.byWorkflow:
		by, totals = "workflow", statement{columns: "workflow_id AS kind, status", from: from("workflow_id, status, error_code"), group: "workflow_id, status"}
	}
	rows.args = args
	totals.columns, totals.where, totals.args = totals.columns+", 0 AS day, count(*) AS n", where, args
	since, until := chartRange.Since.UnixNano(), chartRange.Until.UnixNano()
	chart.columns = fmt.Sprintf("'' AS kind, status, (created_at - %d) / %d AS day, count(*) AS n", since, day)
	chart.where, chart.args = where+chart.where+fmt.Sprintf(" AND created_at >= %d AND created_at < %d", since, until), args

	if s.rows {
		if out.Rows, err = db.newest(ctx, rows); err != nil {
			return out, err
		}
	}
	out.Counts = map[group]int{}
	tallies, err := db.count(ctx, totals)
	if err != nil {
		return out, err
	}
	for _, t := range tallies {
		if out.Counts[group{by: "status", value: t.Status}] += t.N; t.Kind != "" {
			out.Counts[group{by: by, value: t.Kind}] += t.N
		}
	}
	if s.failuresOf != "" {
		out.Counts[group{by: "workflow", value: s.failuresOf}] = out.Counts[group{by: "status", value: "failed"}]
	}
	tallies, err = db.count(ctx, chart)
	for _, t := range tallies {
		out.Counts[group{"day", t.Status, t.Day}] = t.N
	}
	return out, err
}

// A plainAsker prepares each statement once.
type plainAsker struct {
	db       *database
	prepared map[string]*sql.Stmt
}

func newPlainAsker(db *database) *plainAsker { return &plainAsker{db, map[string]*sql.Stmt{}} }

func (p *plainAsker) newest(ctx context.Context, s statement) ([]shownRun, error) {
	return collect(ctx, p, s.text(fmt.Sprint("ORDER BY ", newestFirst, " LIMIT ", screenRows)), s.args, func(r *shownRun) []any {
		return []any{&r.ID, &r.WorkflowID, &r.Status, &r.UserID, &r.Branch, &r.CreatedAt, &r.StartedAt, &r.CompletedAt, &r.ErrorCode, &r.ErrorMessage}
	})
}

func (p *plainAsker) count(ctx context.Context, s statement) ([]tallyRow, error) {
	return collect(ctx, p, s.text("GROUP BY "+s.group), s.args, func(t *tallyRow) []any { return []any{&t.Kind, &t.Status, &t.Day, &t.N} })
}

func collect[T any](ctx context.Context, p *plainAsker, text string, args []any, fields func(*T) []any) (all []T, err error) {
	if p.prepared[text] == nil {
		numbered := text
		for n := range args {
			numbered = strings.Replace(numbered, "?", fmt.Sprint("$", n+1), 1)
		}
		if p.prepared[text], err = p.db.PrepareContext(ctx, numbered); err != nil {
			return nil, err
		}
	}
	rows, err := p.prepared[text].QueryContext(ctx, args...)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var one T
	for dest := fields(&one); rows.Next(); all = append(all, one) {
		if err := rows.Scan(dest...); err != nil {
			return nil, err
		}
	}
	return all, rows.Err()
}

type gormAsker struct{ db *gorm.DB }

func (g gormAsker) begin(ctx context.Context, s statement) *gorm.DB {
	return g.db.WithContext(ctx).Table(s.from).Select(s.columns).Where(s.where, s.args...)
}

func (g gormAsker) newest(ctx context.Context, s statement) (rows []shownRun, err error) {
	err = g.begin(ctx, s).Order(newestFirst).Limit(screenRows).Find(&rows).Error
	return rows, err
}

func (g gormAsker) count(ctx context.Context, s statement) (rows []tallyRow, err error) {
	err = g.begin(ctx, s).Group(s.group).Find(&rows).Error
	return rows, err
}
