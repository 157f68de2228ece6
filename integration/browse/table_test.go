package browse_test

import (
	"cmp"
	"context"
	"encoding/json"
	"testing"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// existingTable returns a host's own table, in the database's default collation
// and with times to the millisecond.
func existingTable(t *testing.T, b dbtest.Backend) subject {
	table := sqlstore.Table{
		Dialect: b.Dialect, Name: "jobs", Tenant: []string{"org"}, ID: "id", CreatedAt: "created", Workflow: "kind", Status: "state",
		Statuses: map[string]filter.Status{}, OtherStatus: filter.Paused, FinishedAt: "finished",
		Labels: sqlstore.Labels{"branch": {Column: "branch"}, "tag": {Array: "tags"}}, Members: sqlstore.Members{"message": storage.MemberError},
	}
	for s := range filter.AllStatuses.All() {
		table.Statuses[string(s)] = s
	}
	dsn, options, timeType, timeValue := b.NewDSN(t), "", "timestamp(3)", func(t time.Time) any { return t.Format("2006-01-02 15:04:05.000") }
	switch b.Dialect {
	case sqlstore.SQLite:
		dsn = "file:" + dsn + "?_pragma=journal_mode(wal)&_journal=wal"
		table.TimeUnit, timeType, timeValue = time.Millisecond, "bigint", func(t time.Time) any { return t.UnixMilli() }
	case sqlstore.MySQL:
		timeType, options = "datetime(3)", " CHARACTER SET utf8mb4"
	}
	db := dbtest.Open(t, b.Driver, dsn)
	dbtest.Exec(t, db, "CREATE TABLE jobs (org varchar(50) NOT NULL, id varchar(50) NOT NULL PRIMARY KEY, created "+timeType+
		" NOT NULL, kind varchar(50) NOT NULL, state varchar(50) NOT NULL, finished "+timeType+", branch varchar(50), tags json, message text)"+options)

	exec := func(ctx context.Context, statement string, args ...any) error {
		_, err := db.ExecContext(ctx, b.Translate(statement), args...)
		return err
	}
	upsert := "INSERT INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET state = excluded.state, " +
		"finished = excluded.finished, branch = excluded.branch, tags = excluded.tags, message = excluded.message"
	if b.Dialect == sqlstore.MySQL {
		upsert = "REPLACE INTO jobs VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)"
	}
	return subject{
		store: dbtest.Table(t, db, table), tick: time.Millisecond,
		put: func(ctx context.Context, runs ...storage.Run) error {
			for _, r := range runs {
				var finished, branch, message any
				if !r.CompletedAt.IsZero() {
					finished = timeValue(r.CompletedAt)
				}
				if r.Labels["branch"] != nil {
					branch = r.Labels["branch"][0]
				}
				if r.Error != nil {
					message = r.Error.Message
				}
				tags, err := json.Marshal(r.Tags)
				if err = cmp.Or(err, exec(ctx, upsert, string(r.ID.Tenant), r.ID.Opaque, timeValue(r.CreatedAt), r.WorkflowID, string(r.Status),
					finished, branch, string(tags), message)); err != nil {
					return err
				}
			}
			return nil
		},
		delete: func(ctx context.Context, id tenant.RunID) error {
			return exec(ctx, "DELETE FROM jobs WHERE id = ?", id.Opaque)
		},
	}
}
