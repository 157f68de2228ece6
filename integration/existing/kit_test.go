package existing

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/storagetest"
	"github.com/listruns/listruns/tenant"
)

// A design is one way to declare a table of runs. Its names are all reserved or
// of mixed case.
type design struct {
	name                                 string
	tenant, id, created, workflow, state string // types
	before, after                        []string
	suffix                               string // of CREATE TABLE
	options                              string // of the DSN
	layout                               string // in which to write times
	unit                                 time.Duration
	harness                              storagetest.Harness
	adjust                               func(*sqlstore.Table)
}

const (
	micros = "2006-01-02 15:04:05.000000"
	labels = "'cancelled', 'pending', 'running', 'paused', 'waiting-approval', 'waiting-input', 'waiting-external', 'completed', 'failed', 'cancelling'"
)

func designs(h *host) []design {
	integers := design{
		name: "integers", tenant: "integer", id: "bigint", created: "bigint", workflow: "integer", state: "varchar(20)", unit: time.Millisecond,
		harness: storagetest.Harness{IDs: storagetest.Integer(16), Tenants: storagetest.Integer(0), Workflows: storagetest.Integer(0)},
	}
	textTimes := design{
		name: "text_times", tenant: "char(140)", id: "char(128)", created: "char(30)", workflow: "char(128)", state: "char(20)",
		layout: "2006-01-02T15:04:05.000000000Z07:00",
		adjust: func(t *sqlstore.Table) { t.TimeLayout = "2006-01-02T15:04:05.000000000Z07:00" },
	}
	switch h.Dialect {
	case sqlstore.SQLite:
		return []design{integers, textTimes, {
			name: "loose_types", tenant: "text COLLATE NOCASE", id: "text COLLATE NOCASE", created: "datetime", workflow: "string", state: "text",
			layout: micros, adjust: func(t *sqlstore.Table) { t.TimeLayout = micros },
			// Such a column would store 07 as 7.
			harness: storagetest.Harness{Workflows: storagetest.Format(func(n int) string { return fmt.Sprint("flow", n) })},
		}, {
			name: "scanned", tenant: "text", id: "text", created: "timestamp", workflow: "text", state: "text", unit: time.Nanosecond,
			adjust: func(t *sqlstore.Table) { t.Unindexed = []string{t.Workflow, t.Status} },
		}}
	case sqlstore.PostgreSQL:
		return []design{integers, textTimes, {
			name: "linguistic", tenant: "text COLLATE blind", id: "text", created: "timestamptz", workflow: "varchar(128)", state: "text",
			before:  []string{"CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level2', deterministic = false)"},
			options: "&timezone=Asia/Kathmandu", layout: micros + "Z07",
		}, {
			name: "uuids_and_enums", tenant: "uuid", id: "uuid", created: "timestamp(3)", workflow: `"Flow"`, state: `"State"`,
			before: []string{`CREATE TYPE "State" AS ENUM (` + labels + ")", `CREATE TYPE "Flow" AS ENUM ('test', 'build', 'Deploy')`},
			after: []string{
				`CREATE INDEX ON "Runs" ("user", "createdAt" DESC, "Id" DESC)`,
				`CREATE INDEX ON "Runs" ("order" DESC, "user", "createdAt", "Id")`,
				`CREATE INDEX ON "Runs" ("order", "user" DESC, "group", "createdAt" DESC, "Id" DESC)`,
			},
			options: "&timezone=America/New_York&default_query_exec_mode=simple_protocol", layout: micros,
			harness: storagetest.Harness{IDs: storagetest.UUID(), Tenants: storagetest.UUID(), Workflows: storagetest.OneOf("test", "build", "Deploy")},
		}, {
			name: "partitioned", tenant: "text", id: "text", created: "timestamptz", workflow: "text", state: "text",
			suffix: ` PARTITION BY RANGE ("createdAt")`, after: []string{
				`CREATE TABLE older PARTITION OF "Runs" FOR VALUES FROM (MINVALUE) TO (date_trunc('day', now(), 'UTC') - interval '11:59:57')`,
				`CREATE TABLE newer PARTITION OF "Runs" DEFAULT`,
			},
			options: "&default_query_exec_mode=exec", layout: micros + "Z07",
		}}
	}
	return []design{integers, textTimes, {
		name: "default_collation", tenant: "varchar(140)", id: "varchar(128)", created: "datetime(6)", workflow: "varchar(128)", state: "varchar(20)",
		suffix: ` PARTITION BY RANGE COLUMNS ("createdAt") (PARTITION older VALUES LESS THAN ('` +
			time.Now().UTC().AddDate(0, 0, -1).Format(time.DateOnly) + ` 12:00:03'), PARTITION newer VALUES LESS THAN (MAXVALUE))`,
		options: "?parseTime=true&loc=Asia%2FTokyo", layout: micros,
	}, {
		name: "timestamps_and_enums", tenant: "char(36)", id: cmp.Or(map[string]string{"mariadb": "uuid"}[h.Name], "char(36) COLLATE utf8mb4_bin"),
		created: "timestamp(6)", workflow: "enum('test', 'build', 'Deploy')", state: "enum(" + labels + ")",
		options: "?interpolateParams=true&time_zone=%27%2B09:00%27", layout: micros + " in Tokyo",
		harness: storagetest.Harness{IDs: storagetest.UUID(), Tenants: storagetest.UUID(), Workflows: storagetest.OneOf("test", "build", "Deploy")},
	}}
}

func TestKit(t *testing.T) {
	dbtest.Each(t, backends(), func(t *testing.T, b dbtest.Backend) {
		for i, d := range designs(&host{Backend: b}) {
			// Two backends of one dialect share its designs, except in the long form.
			if half, ok := map[string]int{"ncruces": 0, "modernc": 1, "mariadb": 0, "mysql": 1}[b.Name]; ok && i%dbtest.Size(2, 1) != half%dbtest.Size(2, 1) {
				continue
			}
			t.Run(d.name, func(t *testing.T) {
				t.Parallel()
				harness := d.create(t, newHost(t, b, d.options))
				storagetest.Run(t, func(testing.TB) storagetest.Harness { return harness })
			})
		}
	})
}

func (d *design) create(t *testing.T, h *host) storagetest.Harness {
	create := fmt.Sprintf(`CREATE TABLE "Runs" ("user" %s NOT NULL, "Id" %s NOT NULL, "createdAt" %s NOT NULL, "group" %s NOT NULL,
		"order" %s NOT NULL, "from" %s, "values" %s)%s`,
		d.tenant, d.id, d.created, d.workflow, d.state, h.pick("text", "timestamptz", "datetime(6)"), h.pick("text", "text", "longblob"), d.suffix)
	for _, statement := range slices.Concat(d.before, []string{create, `CREATE INDEX by_id ON "Runs" ("Id")`}, d.after) {
		h.exec(t, statement)
	}
	table := sqlstore.Table{
		Name: "Runs", Tenant: []string{"user"}, ID: "Id", CreatedAt: "createdAt", TimeUnit: d.unit, Workflow: "group", Status: "order",
		Statuses: map[string]filter.Status{}, OtherStatus: filter.Running,
		Columns: sqlstore.Columns{
			"from":   func(r *storage.Run, v *sqlstore.Value) { r.StartedAt = v.Time() },
			"values": func(r *storage.Run, v *sqlstore.Value) { r.Inputs = v.Bytes() },
		},
	}
	for s := range filter.AllStatuses.All() {
		table.Statuses[string(s)] = s
	}
	if d.adjust != nil {
		d.adjust(&table)
	}
	store := h.open(t, table)
	codecs := store.Codecs()
	key := func(id tenant.RunID) []any {
		return []any{stored(codecs.Tenant, string(id.Tenant)), stored(codecs.ID, id.Opaque)}
	}
	changing := func(r *storage.Run) []any {
		values := []any{string(r.Status), nil, nil}
		if r.StartedAt = r.StartedAt.Truncate(time.Microsecond); !r.StartedAt.IsZero() {
			values[1] = r.StartedAt.UTC().Format(micros + h.pick("", "Z07", ""))
		}
		if r.Inputs != nil {
			values[2] = string(r.Inputs)
		}
		return values
	}
	// The collation may take other ids for the same.
	where := ` WHERE "user" = ? AND "Id" = ? AND ` + h.pick(`CAST("Id" AS text) COLLATE BINARY`, `"Id"::text`, `CAST(concat("Id") AS BINARY)`) + " = ?"
	find := func(id tenant.RunID) []any { return append(key(id), key(id)[1]) }

	harness := d.harness
	harness.Store, harness.Members = store, storage.MemberStartedAt|storage.MemberInputs
	harness.Insert = func(ctx context.Context, runs ...storage.Run) error {
		for chunk := range slices.Chunk(runs, 200) {
			var args []any
			for i := range chunk {
				r := &chunk[i]
				args = append(args, slices.Concat(key(r.ID), []any{d.time(r.CreatedAt), stored(codecs.Workflow, r.WorkflowID)}, changing(r))...)
			}
			rows := strings.Repeat(", (?, ?, ?, ?, ?, ?, ?)", len(chunk))[1:]
			if err := h.try(ctx, `INSERT INTO "Runs" VALUES`+rows, args...); err != nil {
				return err
			}
		}
		return nil
	}
	harness.Update = func(ctx context.Context, runs ...storage.Run) (err error) {
		for i := range runs {
			err = cmp.Or(err, h.try(ctx, `UPDATE "Runs" SET "order" = ?, "from" = ?, "values" = ?`+where, append(changing(&runs[i]), find(runs[i].ID)...)...))
		}
		return err
	}
	harness.Delete = func(ctx context.Context, id tenant.RunID) error {
		return h.try(ctx, `DELETE FROM "Runs"`+where, find(id)...)
	}
	return harness
}

func (d *design) time(t time.Time) any {
	if d.unit != 0 {
		return t.UnixNano() / int64(d.unit)
	}
	if layout, ok := strings.CutSuffix(d.layout, " in Tokyo"); ok {
		return t.UTC().Add(9 * time.Hour).Format(layout)
	}
	return t.UTC().Format(d.layout)
}

// stored returns nil, which no key column takes, for a name that has no value.
func stored(c codec.Codec, name string) any {
	if value, ok := c.Decode(name); ok {
		return value
	}
	return nil
}
