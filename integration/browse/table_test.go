package browse_test

import (
	"context"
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
		Statuses: map[string]filter.Status{}, OtherStatus: filter.Paused,
	}
	for s := range filter.AllStatuses.All() {
		table.Statuses[string(s)] = s
	}
	dsn, timeType, timeValue := b.NewDSN(t), "timestamp(3)", func(t time.Time) any { return t.Format("2006-01-02 15:04:05.000") }
	switch b.Dialect {
	case sqlstore.SQLite:
		dsn = "file:" + dsn + "?_pragma=journal_mode(wal)&_journal=wal"
		table.TimeUnit, timeType, timeValue = time.Millisecond, "bigint", func(t time.Time) any { return t.UnixMilli() }
	case sqlstore.MySQL:
		timeType = "datetime(3)"
	}
	db := dbtest.Open(t, b.Driver, dsn)
	dbtest.Exec(t, db, "CREATE TABLE jobs (org varchar(50) NOT NULL, id varchar(50) NOT NULL PRIMARY KEY, created "+timeType+
		" NOT NULL, kind varchar(50) NOT NULL, state varchar(50) NOT NULL)")

	exec := func(ctx context.Context, statement string, args ...any) error {
		_, err := db.ExecContext(ctx, b.Translate(statement), args...)
		return err
	}
	upsert := "INSERT INTO jobs VALUES (?, ?, ?, ?, ?) ON CONFLICT (id) DO UPDATE SET state = excluded.state"
	if b.Dialect == sqlstore.MySQL {
		upsert = "INSERT INTO jobs VALUES (?, ?, ?, ?, ?) ON DUPLICATE KEY UPDATE state = VALUES(state)"
	}
	return subject{
		store: dbtest.Table(t, db, table), tick: time.Millisecond,
		put: func(ctx context.Context, runs ...storage.Run) error {
			for _, r := range runs {
				if err := exec(ctx, upsert, string(r.ID.Tenant), r.ID.Opaque, timeValue(r.CreatedAt), r.WorkflowID, string(r.Status)); err != nil {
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
