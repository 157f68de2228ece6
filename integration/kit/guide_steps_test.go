//go:build !race

package kit

import (
	"context"
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
)

// This file is the store that takes expressions and searches in steps, of docs/storage.md.

type Searches struct{ db *sql.DB }

func (s Searches) Features() storage.Features {
	return storage.Features{Precision: time.Millisecond, Labels: []string{"branch"}, Expressions: s}
}

func narrow(q storage.Query, where string, args []any) (string, []any) {
	if expr, ok := filter.Find[filter.Expr](q.Terms); ok {
		for _, part := range filter.Conjuncts(expr) {
			if test, ok := part.(filter.Test); ok && test.Field == "branch" && test.Op == filter.Contains {
				where, args = where+" AND instr(branch, ?) > 0", append(args, test.Value)
			}
		}
	}
	return where, args
}

func (s Searches) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	for {
		// A step ends at the 500th row from here, or else at the end of the list.
		where, args := conditions(q)
		ms, id := int64(0), ""
		err := s.db.QueryRowContext(ctx, "SELECT created_ms, id FROM runs WHERE "+where+
			" ORDER BY created_ms DESC, id DESC LIMIT 1 OFFSET 499", args...).Scan(&ms, &id)
		if err == nil {
			where, args = where+" AND (created_ms, id) >= (?, ?)", append(args, ms, id)
		} else if !errors.Is(err, sql.ErrNoRows) {
			return err
		}

		where, args = narrow(q, where, args)
		added, more, err := s.add(ctx, where, args, q.Limit, page)
		q.Limit -= added
		if err != nil || !more || q.Limit == 0 || id == "" {
			return err
		}
		q.After = &storage.Position{CreatedAt: time.UnixMilli(ms).UTC(), TieKey: id}
		if !storage.Reach(page, *q.After, false) {
			return nil
		}
	}
}

func (s Searches) add(ctx context.Context, where string, args []any, limit int, page storage.Page) (added int, more bool, err error) {
	rows, err := s.db.QueryContext(ctx, "SELECT tenant, id, created_ms, workflow, status, branch FROM runs WHERE "+
		where+" ORDER BY created_ms DESC, id DESC LIMIT ?", append(args, limit)...)
	if err != nil {
		return 0, false, err
	}
	defer rows.Close()
	for more = true; more && rows.Next(); added++ {
		run, ms, branch := storage.Run{}, int64(0), ""
		if err := rows.Scan(&run.ID.Tenant, &run.ID.Opaque, &ms, &run.WorkflowID, &run.Status, &branch); err != nil {
			return added, false, err
		}
		run.CreatedAt = time.UnixMilli(ms)
		if branch != "" {
			run.Labels = filter.Labels{"branch": {branch}}
		}
		more = page.Add(&run)
	}
	return added, more, rows.Err()
}

func TestSearches(t *testing.T) {
	db := openTestDB(t)
	dbtest.Exec(t, db, branchColumn)
	h := buildsHarness(db)
	h.Store, h.Step = Searches{db}, 500
	results := storagetest.Check(t.Context(), func(context.Context) (storagetest.Harness, error) { return h, nil })
	require.NoError(t, results.Err())
	assert.Subset(t, results.Rules(report.Pass), []string{"expr/tests", "expr/negation", "reach/short_pages"})
}
