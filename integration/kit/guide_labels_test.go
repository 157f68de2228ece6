//go:build !race

package kit

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/storagetest/report"
	"github.com/listruns/listruns/tenant"
)

// This file is the store with a label and counts that docs/storage.md builds.

const branchColumn = `
ALTER TABLE runs ADD COLUMN branch TEXT NOT NULL DEFAULT '';
CREATE INDEX runs_by_branch ON runs (tenant, branch, created_ms, id);
`

type Builds struct{ db *sql.DB }

func (Builds) Features() storage.Features {
	return storage.Features{Precision: time.Millisecond, Terms: filter.ByLabel, Labels: []string{"branch"}, Tallies: true}
}

func (s Builds) ListRuns(ctx context.Context, q storage.Query, page storage.Page) error {
	where, args := conditions(q)
	if label, ok := filter.Find[filter.Label](q.Terms); ok { // branch, the only one declared
		where, args = onBranch(label, where, args)
	}
	if tally := storage.TallyOf(page); tally != nil {
		return errors.Join(s.count(ctx, where, args, tally), s.chart(ctx, where, args, tally))
	}
	rows, err := s.db.QueryContext(ctx, "SELECT tenant, id, created_ms, workflow, status, branch FROM runs WHERE "+
		where+" ORDER BY created_ms DESC, id DESC LIMIT ?", append(args, q.Limit)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for more := true; more && rows.Next(); {
		run, ms, branch := storage.Run{}, int64(0), ""
		if err := rows.Scan(&run.ID.Tenant, &run.ID.Opaque, &ms, &run.WorkflowID, &run.Status, &branch); err != nil {
			return err
		}
		if run.CreatedAt = time.UnixMilli(ms); branch != "" {
			run.Labels = filter.Labels{"branch": {branch}}
		}
		more = page.Add(&run)
	}
	return rows.Err()
}

func onBranch(label filter.Label, where string, args []any) (string, []any) {
	if label.Any {
		return where + " AND branch <> ''", args
	}
	values := label.Values
	if label.None {
		values = append([]string{""}, values...)
	}
	for _, value := range values {
		args = append(args, value)
	}
	return where + " AND branch IN (?" + strings.Repeat(", ?", len(values)-1) + ")", args
}

func (s Builds) count(ctx context.Context, where string, args []any, tally *storage.Tally) error {
	rows, err := s.db.QueryContext(ctx, "SELECT status, workflow, branch, count(*) FROM runs WHERE "+where+" GROUP BY 1, 2, 3", args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		status, workflow, branch, n := filter.Status(""), "", "", 0
		if err := rows.Scan(&status, &workflow, &branch, &n); err != nil {
			return err
		}
		tally.AddStatus(status, n)
		tally.AddWorkflow(workflow, "", n)
		if branch != "" {
			tally.AddLabel("branch", branch, n)
		}
	}
	return rows.Err()
}

func (s Builds) chart(ctx context.Context, where string, args []any, tally *storage.Tally) error {
	var buckets [][2]int64
	roundUp := func(t time.Time) int64 { return t.Add(time.Millisecond - 1).UnixMilli() }
	for i := 1; i < len(tally.Edges); i++ {
		buckets = append(buckets, [2]int64{roundUp(tally.Edges[i-1]), roundUp(tally.Edges[i])})
	}
	list, err := json.Marshal(buckets)
	if err != nil || buckets == nil {
		return err
	}
	rows, err := s.db.QueryContext(ctx, "SELECT b.key, status, count(*) FROM json_each(?) AS b CROSS JOIN runs "+
		"WHERE created_ms >= b.value ->> 0 AND created_ms < b.value ->> 1 AND "+where+" GROUP BY 1, 2", append([]any{string(list)}, args...)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		i, status, n := 0, filter.Status(""), 0
		if err := rows.Scan(&i, &status, &n); err != nil {
			return err
		}
		tally.AddBucket(tally.Edges[i], status, n)
	}
	return rows.Err()
}

func buildsHarness(db *sql.DB) storagetest.Harness {
	put := func(ctx context.Context, runs ...storage.Run) error {
		for _, r := range runs {
			if _, err := db.ExecContext(ctx, "REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?)",
				r.ID.Opaque, r.ID.Tenant, r.CreatedAt.UnixMilli(), r.WorkflowID, r.Status, strings.Join(r.Labels["branch"], "")); err != nil {
				return err
			}
		}
		return nil
	}
	remove := func(ctx context.Context, id tenant.RunID) error {
		_, err := db.ExecContext(ctx, "DELETE FROM runs WHERE tenant = ? AND id = ?", id.Tenant, id.Opaque)
		return err
	}
	return storagetest.Harness{
		Store: Builds{db}, Insert: put, Update: put, Delete: remove,
		Labels: map[string]storagetest.Label{"branch": {}}, // one value of any text
	}
}

func TestBuilds(t *testing.T) {
	db := openTestDB(t)
	dbtest.Exec(t, db, branchColumn)
	results := storagetest.Check(t.Context(), func(context.Context) (storagetest.Harness, error) { return buildsHarness(db), nil })
	require.NoError(t, results.Err())
	assert.Subset(t, results.Rules(report.Pass), []string{"term/label", "term/label_exact", "tally/groups", "tally/buckets", "change/after_update", "key/same_id"})
}

func TestManualQuotesTestedCode(t *testing.T) {
	flat := func(paths ...string) string {
		var all []byte
		for _, path := range paths {
			text, err := os.ReadFile(path)
			require.NoError(t, err)
			all = append(all, text...)
		}
		return strings.Join(strings.Fields(string(all)), " ")
	}
	source := flat("guide_test.go", "guide_labels_test.go", "guide_archive_test.go", "guide_steps_test.go", "../../storage/compose/example_test.go",
		"../../storage/compose/kit_test.go", "../../examples/tokenapi/tokenapi.go")
	blocks := regexp.MustCompile("```(?:go|sql) (.*?)```").FindAllStringSubmatch(flat("../../docs/storage.md", "../../docs/compose.md", "../../docs/kit.md"), -1)
	require.NotEmpty(t, blocks)
	for _, block := range blocks {
		assert.True(t, strings.Contains(source, block[1]), block[1])
	}
}
