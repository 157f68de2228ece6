package operations_test

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

// formats are the folders with what 43058d0 and e7b3b71 stored.
var formats = []string{"1", "2"}

// load gives d the reference host's store as an earlier release left it.
func load(t testing.TB, d database, format string) *oracle {
	read := func(name string) string {
		text, err := os.ReadFile("../formats/testdata/" + format + "/" + name)
		require.NoError(t, err)
		return string(text)
	}
	if d.isPostgres() {
		d.exec(t, read("postgres.sql"))
	} else {
		d.exec(t, "PRAGMA journal_mode = WAL", read("sqlite.sql"))
	}
	lines := read("runs.jsonl")
	if format != "1" {
		lines += read("small.jsonl")
	}
	o := newOracle()
	for line := range strings.Lines(lines) {
		var run storage.Run
		require.NoError(t, run.UnmarshalJSON([]byte(line)))
		o.expect(run)
	}
	return o
}

// SQLite resolves the whole schema for some kinds of ALTER TABLE, and fails on any of these.
// Another program made them, with options and extensions that our driver may lack.
const troublesomeObjects = `
CREATE TABLE jobs (state TEXT, note TEXT);
CREATE TABLE dropped (n);
CREATE VIEW stale AS SELECT n FROM dropped;
CREATE TRIGGER stale_trigger AFTER DELETE ON jobs BEGIN DELETE FROM dropped; END;
DROP TABLE dropped;
CREATE VIEW done AS SELECT * FROM jobs WHERE state = "done";
CREATE VIRTUAL TABLE notes USING fts5 (note);
CREATE TRIGGER index_note AFTER INSERT ON jobs BEGIN INSERT INTO notes VALUES (new.note); END;`

func TestMigrateLeavesOtherSQLiteObjectsAlone(t *testing.T) {
	t.Parallel()
	dbtest.Each(t, dbtest.SQLiteBackends(), func(t *testing.T, b dbtest.Backend) {
		for _, format := range append([]string{"none"}, formats...) {
			t.Run(format, func(t *testing.T) {
				d := database{dsn: b.NewDSN(t), driver: b.Driver, config: b.Config()}
				o := newOracle()
				if format != "none" {
					o = load(t, d, format)
				}
				sqlite := func(statements string) string {
					return d.shell(t, "", `sqlite3 -bail "$DB" "$SQL"`, "DB="+d.dsn, "SQL="+statements)
				}
				const others = "SELECT sql FROM sqlite_master WHERE tbl_name NOT LIKE 'listruns%' AND name NOT LIKE 'sqlite%' ORDER BY name"
				before := sqlite(troublesomeObjects + others)
				d.migrate(t)
				assert.Equal(t, before, sqlite(others))
				o.requireRight(t, d)
			})
		}
	})
}

// The host has a view, an index, a foreign key and a trigger on our table of runs.
func TestUpgradeKeepsWhatTheHostBuiltOnOurTables(t *testing.T) {
	t.Parallel()
	common := []string{
		"CREATE VIEW failures AS SELECT tenant, id, run FROM listruns_runs WHERE status = 'failed'",
		"CREATE INDEX host_by_status ON listruns_runs (status)",
		"CREATE TABLE notes (tenant text, id text, PRIMARY KEY (tenant, id), FOREIGN KEY (tenant, id) REFERENCES listruns_runs (tenant, id) ON DELETE CASCADE)",
		"INSERT INTO notes SELECT tenant, id FROM listruns_runs",
		"CREATE TABLE deletions (id text)",
	}
	for kind, own := range map[string][]string{
		"sqlite": {"CREATE TRIGGER host_deleted AFTER DELETE ON listruns_runs BEGIN INSERT INTO deletions VALUES (old.id); END"},
		"postgres": {
			"CREATE FUNCTION host_deleted() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN INSERT INTO deletions VALUES (OLD.id); RETURN NULL; END'",
			"CREATE TRIGGER host_deleted AFTER DELETE ON listruns_runs FOR EACH ROW EXECUTE FUNCTION host_deleted()",
			"CREATE PUBLICATION everything FOR ALL TABLES",
		},
	} {
		for _, format := range formats {
			t.Run(kind+"/"+format, func(t *testing.T) {
				d := newDatabase[kind](t)
				o := load(t, d, format)
				d.exec(t, append(common, own...)...)
				const hostsData = "SELECT (SELECT sum(length(run)) FROM failures) * 1000 + (SELECT count(*) FROM notes)"
				before := d.number(t, hostsData)
				d.migrate(t)
				assert.Equal(t, before, d.number(t, hostsData))
				assert.Zero(t, d.number(t, "SELECT count(*) FROM deletions"))
				o.requireRight(t, d)
				assert.Equal(t, 2, d.number(t, "SELECT count(*) FROM deletions"))
				d.exec(t, "DROP INDEX host_by_status")
			})
		}
	}
}

// newRole returns a role's name, and d as that role sees it.
func newRole(t *testing.T, d database, suffix string) (string, database) {
	address, err := url.Parse(d.dsn)
	require.NoError(t, err)
	role := strings.TrimPrefix(address.Path, "/") + "_" + suffix
	d.exec(t, "CREATE ROLE "+role+" LOGIN")
	address.User = url.User(role)
	return role, postgresAt(address.String())
}

// rowsShown counts the rows of our tables that a role can read, and that hold a text.
func rowsShown(t *testing.T, as database, text string) map[string]int {
	db := dbtest.Open(t, as.driver, as.dsn)
	var tables string
	require.NoError(t, db.QueryRowContext(t.Context(),
		"SELECT string_agg(relname, ' ') FROM pg_class WHERE relname LIKE 'listruns%' AND relkind IN ('r', 'v')").Scan(&tables))
	shown := map[string]int{}
	for table := range strings.FieldsSeq(tables) {
		var n int
		err := db.QueryRowContext(t.Context(), "SELECT count(*) FROM "+table+" AS r WHERE strpos(r::text, $1) > 0", text).Scan(&n)
		const insufficientPrivilege = "42501"
		if denied, ok := errors.AsType[*pgconn.PgError](err); ok && denied.Code == insufficientPrivilege {
			continue
		}
		require.NoError(t, err)
		if n > 0 {
			shown[table] = n
		}
	}
	return shown
}

// grant gives a role privileges on the runs. In format 2 it also has those that
// e7b3b71's upgrade then gave it on the tables that it added.
func grant(t *testing.T, d database, format, privileges, role string) {
	d.exec(t, "GRANT SELECT ON listruns_migrations TO "+role, "GRANT "+privileges+" ON listruns_runs TO "+role)
	if format == "1" {
		return
	}
	if privileges != "SELECT" {
		privileges = "SELECT, INSERT, UPDATE, DELETE"
	}
	d.exec(t, "GRANT "+privileges+" ON listruns_labels, listruns_counts, listruns_changes TO "+role)
}

func TestUpgradeUnderRowSecurity(t *testing.T) {
	t.Parallel()
	for _, format := range formats {
		t.Run(format, func(t *testing.T) {
			d := newPostgres(t)
			o := load(t, d, format)
			blind, asBlind := newRole(t, d, "blind")
			outsider, asOutsider := newRole(t, d, "outsider")
			builder, asBuilder := newRole(t, d, "builder")
			grant(t, d, format, "SELECT", blind)
			grant(t, d, format, "SELECT, INSERT, UPDATE, DELETE", outsider)
			grant(t, d, format, "SELECT", builder)
			d.exec(t, "ALTER TABLE listruns_runs ENABLE ROW LEVEL SECURITY",
				"CREATE POLICY by_tenant ON listruns_runs TO "+outsider+" USING (tenant <> 'acme')",
				"CREATE POLICY by_workflow ON listruns_runs TO "+builder+" USING (workflow_id = 'build')")
			d.migrate(t)

			// A role that sees whole tenants works as before, also once they have sums.
			store, err := sqlstore.Open(t.Context(), dbtest.Open(t, d.driver, asOutsider.dsn), d.config)
			require.NoError(t, err)
			o.add(t, site{runs: store}, 600)
			visible := o.clone()
			visible.forget(func(run storage.Run) bool { return run.ID.Tenant == "acme" })
			visible.checkRuns(t, store)

			assert.NotEmpty(t, rowsShown(t, d, "acme"))
			assert.Empty(t, rowsShown(t, asBlind, "acme"))
			assert.Empty(t, rowsShown(t, asOutsider, "acme"))
			assert.Empty(t, rowsShown(t, asBuilder, "run-000000000003"), "a run of another workflow")
			assert.Empty(t, rowsShown(t, asBuilder, "deploy"))
			assert.Empty(t, rowsShown(t, asBuilder, fmt.Sprintf("%x", "deploy")))

			// One that sees a part of a tenant counts what it lists.
			store, err = sqlstore.Open(t.Context(), dbtest.Open(t, d.driver, asBuilder.dsn), d.config)
			require.NoError(t, err)
			visible = o.clone()
			visible.forget(func(run storage.Run) bool { return run.WorkflowID != "build" })
			visible.checkRuns(t, store)

			o.requireRight(t, d)
		})
	}
}

// The owner, who migrates, is itself held to a policy, which fails outside a request.
func TestUpgradeUnderForcedRowSecurity(t *testing.T) {
	t.Parallel()
	for _, format := range formats {
		t.Run(format, func(t *testing.T) {
			d := newPostgres(t)
			owner, asOwner := newRole(t, d, "owner")
			d.exec(t, "GRANT CREATE ON SCHEMA public TO "+owner)
			o := load(t, asOwner, format)
			asOwner.exec(t, "ALTER TABLE listruns_runs ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY",
				"CREATE POLICY by_tenant ON listruns_runs USING (tenant = current_setting('app.tenant'))")
			asOwner.migrate(t)
			asOwner.migrate(t)
			asOwner.open(t)
			asOwner.dsn += "&app.tenant=other"
			for table := range rowsShown(t, asOwner, "acme") {
				assert.Contains(t, []string{"listruns_admissions", "listruns_audit"}, table)
			}
			o.requireRight(t, d)
		})
	}
}

func TestUpgradeGivesNoRoleMoreToRead(t *testing.T) {
	t.Parallel()
	for _, format := range formats {
		t.Run(format, func(t *testing.T) {
			d := newPostgres(t)
			o := load(t, d, format)
			pruner, asPruner := newRole(t, d, "pruner")
			grant(t, d, format, "SELECT (tenant, status), DELETE", pruner)
			// This one may read every new table, but was never let at the runs.
			analyst, asAnalyst := newRole(t, d, "analyst")
			d.exec(t, "ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO "+analyst)
			d.migrate(t)
			assert.Empty(t, rowsShown(t, asPruner, "acme"), "a role that may only delete")
			assert.Empty(t, rowsShown(t, asAnalyst, "acme"), "a role with default privileges")

			asPruner.exec(t, "DELETE FROM listruns_runs WHERE status = 'cancelled'")
			o.forget(func(run storage.Run) bool { return run.Status == "cancelled" })
			o.requireRight(t, d)
		})
	}
}
