package existing

import (
	"context"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/integration/internal/server"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// createTied creates jobs of one instant, whose ids are text of a type.
func (h *host) createTied(t *testing.T, idType, options string, ids ...string) sqlstore.Table {
	h.exec(t, `CREATE TABLE jobs (id `+idType+` NOT NULL, org varchar(20) NOT NULL, created bigint NOT NULL,
		kind varchar(20) NOT NULL, state varchar(20) NOT NULL) `+options)
	for _, id := range ids {
		h.exec(t, "INSERT INTO jobs VALUES (?, 'acme', 1, 'nightly', 'done')", id)
	}
	return sqlstore.Table{
		Dialect: h.Dialect, Name: "jobs", Tenant: []string{"org"}, ID: "id", CreatedAt: "created", TimeUnit: time.Second,
		Workflow: "kind", Status: "state", Statuses: map[string]filter.Status{"done": filter.Completed}, OtherStatus: filter.Running,
		Labels: sqlstore.Labels{"kind": {Column: "kind"}},
	}
}

// assertEachOnce walks the stored ids one to a page, in both orders.
func assertEachOnce(t *testing.T, store *sqlstore.TableStore, ids []string) {
	t.Helper()
	for _, order := range []runlist.Order{runlist.Newest, runlist.Oldest} {
		var got []string
		for _, run := range newList(t, store).walk(t.Context(), t, runlist.Request{Tenant: "acme", Limit: 1, Order: order}) {
			id, _ := store.Codecs().ID.Decode(run.ID.Opaque)
			got = append(got, id)
		}
		assert.ElementsMatch(t, ids, got, order)
	}
}

func TestPostgresInWIN1252(t *testing.T) {
	dbtest.Each(t, dbtest.PostgresBackends(), func(t *testing.T, b dbtest.Backend) {
		admin := b.NewDSN(t)
		u, err := url.Parse(admin)
		require.NoError(t, err)
		u.Path += "_win"
		require.NoError(t, server.ExecPostgres(admin, "CREATE DATABASE "+u.Path[1:]+" TEMPLATE template0 ENCODING 'WIN1252' LOCALE 'C'"))
		t.Cleanup(func() { assert.NoError(t, server.ExecPostgres(admin, "DROP DATABASE "+u.Path[1:]+" WITH (FORCE)")) })
		writer := &host{b, dbtest.Open(t, b.Driver, u.String()+"&client_encoding=UTF8")}
		ids := []string{"z", "é", "€"} // the last two have the other order in WIN1252
		table := writer.createTied(t, "text", "", ids...)
		store := dbtest.Table(t, writer.db, table)
		assertEachOnce(t, store, ids)
		if b.Name == "postgres" { // by default pgx has the server convert nothing
			assertEachOnce(t, dbtest.Table(t, dbtest.Open(t, b.Driver, u.String()), table), []string{"z", "\xe9", "\x80"})
		}

		l, codecs := newList(t, store), store.Codecs()
		assert.Empty(t, l.ids(t, "acme", codecs.Workflow.Encode("日")))
		assert.Empty(t, l.ids(t, tenant.ID(codecs.Tenant.Encode("日")), ""))
		assert.Empty(t, l.find(t, has("kind", "日")))
		_, err = store.Get(t.Context(), tenant.RunID{Tenant: "acme", Opaque: codecs.ID.Encode("日")})
		assert.ErrorIs(t, err, storage.ErrNotFound)
	})
}

func TestMySQLConnectionInANarrowCharacterSet(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		dsn := b.NewDSN(t)
		h := &host{b, dbtest.Open(t, b.Driver, dsn)}
		table := h.createJobs(t)
		h.exec(t, "ALTER TABLE jobs CONVERT TO CHARACTER SET utf8mb4")
		h.addJob(t, 1, "acme", "🚀", "terminé")
		h.addJob(t, 2, "acme", "é", "new")
		h.exec(t, "UPDATE jobs SET note = ?", `{"icon":"🚀"}`)
		table.Dialect, table.Statuses["terminé"] = b.Dialect, filter.Completed
		table.Labels, table.Members = sqlstore.Labels{"kind": {Column: "kind"}}, sqlstore.Members{"note": storage.MemberInputs}
		for _, charset := range []string{"utf8", "latin1"} {
			store := dbtest.Table(t, dbtest.Open(t, b.Driver, dsn+"?charset="+charset), table)
			l := newList(t, store)
			for id, name := range map[int]string{1: "🚀", 2: "é"} {
				assert.Equal(t, []int{id}, l.ids(t, "acme", store.Codecs().Workflow.Encode(name)), charset)
				assert.Equal(t, []int{id}, l.find(t, has("kind", name)), charset)
			}
			assert.Equal(t, []int{1}, l.ids(t, "acme", "", filter.Completed), charset)
			assert.JSONEq(t, `{"icon":"🚀"}`, string(l.walk(t.Context(), t, runlist.Request{Tenant: "acme"})[0].Inputs), charset)
		}
	})
}

func TestMySQLCollationThatPads(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		h, ids := newHost(t, b), []string{"a", "a ", "a\t", "b"}
		assertEachOnce(t, h.open(t, h.createTied(t, "varchar(20) COLLATE utf8mb4_bin", "", ids...)), ids)
	})
}

func TestMySQLTablesWithShortKeys(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		for _, options := range []string{"ROW_FORMAT=COMPACT", "ENGINE=MyISAM"} {
			h := newHost(t, b)
			table := h.createTied(t, "varchar(20)", "CHARACTER SET utf8mb4 "+options, "a", "B")
			h.exec(t, "ALTER TABLE jobs MODIFY kind varchar(255) NOT NULL")
			_, remedy, found := strings.Cut(h.refusal(t, table).Error(), "raise the limit with: ")
			require.True(t, found, options)
			dbtest.Exec(t, h.db, remedy)
			assertEachOnce(t, h.open(t, table), []string{"a", "B"})
		}
	})
}

func TestMySQLTinyIntIsNoBoolean(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b)
		table := h.createJobs(t)
		h.exec(t, "ALTER TABLE jobs MODIFY state tinyint(1)")
		h.addJob(t, 1, "acme", "nightly", 3)
		var read int64
		table.Statuses, table.Labels = map[string]filter.Status{"1": filter.Pending, "3": filter.Failed}, sqlstore.Labels{"state": {Column: "state"}}
		table.Columns = sqlstore.Columns{"state": func(_ *storage.Run, v *sqlstore.Value) { read = v.Int() }}
		l := newList(t, h.open(t, table))
		assert.Equal(t, []int{1}, l.ids(t, "acme", "", filter.Failed))
		assert.EqualValues(t, 3, read)
		assert.Equal(t, map[string]int{"3": 1}, l.counts(t, "label:state"))
	})
}

func TestMariaDBCanStillAlterWithoutALock(t *testing.T) {
	h := newHost(t, dbtest.MariaDBBackend)
	assertEachOnce(t, h.open(t, h.createTied(t, "varchar(20)", "", "a", "B")), []string{"a", "B"})
	h.exec(t, "ALTER TABLE jobs ADD COLUMN later integer, ADD INDEX (later), LOCK=NONE")
}

// Earlier releases printed such a column and index.
func TestAVirtualTieUnderANSIQuotes(t *testing.T) {
	dbtest.Each(t, mySQLs(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b, "?sql_mode=%27ANSI_QUOTES%27")
		table := h.createTied(t, "varchar(20)", "", "a", "B")
		h.exec(t, "ALTER TABLE jobs ADD COLUMN listruns_id VARBINARY(80) AS (id) VIRTUAL INVISIBLE")
		h.exec(t, "CREATE INDEX jobs_list ON jobs (org, created, listruns_id)")
		table.Indexes = sqlstore.OneIndex
		store, err := sqlstore.OpenTable(t.Context(), h.db, table)
		require.NoError(t, err)
		assertEachOnce(t, store, []string{"a", "B"})
	})
}

func TestSlicesAreArraysWithEitherDriver(t *testing.T) {
	const odd, uuid = `it's "a\b", {NULL}`, "27f9d5dc-624e-4724-91f9-54ccaf7b7d1e"
	dbtest.Each(t, dbtest.PostgresBackends(), func(t *testing.T, b dbtest.Backend) {
		h := newHost(t, b)
		table := h.createJobs(t)
		h.addJob(t, 1, "acme", odd, "new")
		h.addJob(t, 2, "acme", "other", "new")
		h.exec(t, "UPDATE jobs SET note = ? WHERE id = 1", uuid)
		for visible, slice := range map[string]any{
			"id = ANY($1)": []int64{1, 7}, "kind = ANY($1)": []string{odd, "NULL"}, "note::uuid = ANY($1)": []string{uuid},
		} {
			table.Visible = visible
			table.VisibleArgs = func(context.Context, tenant.ID) ([]any, error) { return []any{slice}, nil }
			assert.Equal(t, []int{1}, newList(t, h.open(t, table)).ids(t, "acme", ""), visible)
		}
	})
}
