package browse_test

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// existingTable returns a host's own table, in the database's default collation
// and with times to the millisecond.
func existingTable(t *testing.T, b dbtest.Backend) subject {
	table := sqlstore.Table{
		Dialect: b.Dialect, Name: "jobs", Tenant: []string{"org"}, ID: "id", CreatedAt: "created", Workflow: "kind", Status: "state",
		Statuses: map[string]filter.Status{}, OtherStatus: filter.Paused, FinishedAt: "finished",
		Labels: sqlstore.Labels{
			"branch": {Column: "branch"}, "priority": {Column: "priority"}, "tag": {Array: "tags"}, "team": {JSON: "labels", Key: "team"},
			"env": {Column: "env", From: "job_envs", Where: "job = jobs.id"},
		},
		Members: sqlstore.Members{
			"message": storage.MemberError, "started": storage.MemberStartedAt, "inputs": storage.MemberInputs, "metadata": storage.MemberMetadata,
		},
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
	inputsType := map[sqlstore.Dialect]string{sqlstore.SQLite: "text", sqlstore.PostgreSQL: "jsonb", sqlstore.MySQL: "json"}[b.Dialect]
	db := dbtest.Open(t, b.Driver, dsn)
	dbtest.Exec(t, db, "CREATE TABLE jobs (org varchar(50) NOT NULL, id varchar(50) NOT NULL PRIMARY KEY, created "+timeType+
		" NOT NULL, kind varchar(50) NOT NULL, state varchar(50) NOT NULL, finished "+timeType+", branch varchar(50), tags json, message text, "+
		"started "+timeType+", priority integer, labels json, inputs "+inputsType+", metadata text)"+options,
		"CREATE TABLE job_envs (job varchar(50) NOT NULL, env varchar(50))"+options,
		"CREATE INDEX envs_of_job ON job_envs (job)")

	upsert := "INSERT INTO jobs VALUES (?" + strings.Repeat(", ?", 13) + ")"
	if b.Dialect == sqlstore.MySQL {
		upsert = strings.Replace(upsert, "INSERT", "REPLACE", 1)
	} else {
		upsert += " ON CONFLICT (id) DO UPDATE SET state = excluded.state, " +
			"finished = excluded.finished, branch = excluded.branch, tags = excluded.tags, message = excluded.message"
	}
	orNull := func(at time.Time) any {
		if at.IsZero() {
			return nil
		}
		return timeValue(at)
	}
	// put never changes the columns after message, nor the envs.
	put := func(ctx context.Context, tx *sql.Tx, r *storage.Run) error {
		var message string
		if r.Error != nil {
			message = r.Error.Message
		}
		tags, tagsErr := json.Marshal(r.Tags)
		labels, labelsErr := json.Marshal(r.Labels)
		_, err := tx.ExecContext(ctx, b.Translate(upsert), string(r.ID.Tenant), storedID(r.ID), timeValue(r.CreatedAt),
			cmp.Or(r.WorkflowName, r.WorkflowID), string(r.Status), orNull(r.CompletedAt), firstOrNull(r.Labels["branch"]...), string(tags),
			firstOrNull(message), orNull(r.StartedAt), firstOrNull(r.Labels["priority"]...), string(labels),
			firstOrNull(string(r.Inputs)), firstOrNull(string(r.Metadata)))
		for _, env := range r.Labels["env"] {
			_, envErr := tx.ExecContext(ctx, b.Translate("INSERT INTO job_envs VALUES (?, ?)"), storedID(r.ID), env)
			err = cmp.Or(err, envErr)
		}
		return cmp.Or(tagsErr, labelsErr, err)
	}
	return subject{
		store: dbtest.Table(t, db, table), tick: time.Millisecond,
		put: func(ctx context.Context, runs ...storage.Run) error {
			tx, err := db.BeginTx(ctx, nil)
			if err != nil {
				return err
			}
			for i := range runs {
				if err := put(ctx, tx, &runs[i]); err != nil {
					return errors.Join(err, tx.Rollback())
				}
			}
			return tx.Commit()
		},
		delete: func(ctx context.Context, id tenant.RunID) error {
			_, err := db.ExecContext(ctx, b.Translate("DELETE FROM jobs WHERE id = ?"), storedID(id))
			return err
		},
	}
}

func storedID(id tenant.RunID) string {
	stored, _ := codec.ID().Decode(id.Opaque)
	return stored
}

func firstOrNull(values ...string) any {
	if len(values) == 0 || values[0] == "" {
		return nil
	}
	return values[0]
}
