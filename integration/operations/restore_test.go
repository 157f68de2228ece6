package operations_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

// A restore copies the database $OLD to $NEW.
type restore struct {
	name     string
	migrated bool // $NEW has empty tables, and a host that has them open
	script   string

	// mayRefuse says that the copy lacks something, so that it may need Migrate.
	mayRefuse bool
}

// Unless it is told to stop, psql goes on after an error and exits 0.
const (
	psql        = ` psql -X -q -v ON_ERROR_STOP=1 "$NEW"`
	lenientPsql = ` psql -X -q "$NEW"`
)

var postgresRestores = []restore{
	{name: "whole", script: `pg_dump "$OLD" |` + psql},
	{name: "parallel", script: `pg_dump -Fd -j2 -f dump "$OLD"; pg_restore -e -j4 -d "$NEW" dump`},
	{name: "clean", migrated: true, script: `pg_dump -Fc "$OLD" | pg_restore -e --clean -d "$NEW"`},
	{name: "data only", migrated: true, script: `pg_dump -a "$OLD" |` + psql},
	{name: "data only, as inserts", migrated: true, script: `pg_dump -a --column-inserts --rows-per-insert=50 "$OLD" |` + psql},
	{name: "data only, in parallel", migrated: true, script: `pg_dump -Fc -f dump "$OLD"; pg_restore -e -a -j4 -d "$NEW" dump`},
	{name: "data only, without triggers", migrated: true, script: `pg_dump -a --disable-triggers "$OLD" |` + psql},
	{name: "schema, then data", script: `(pg_dump -s "$OLD"; pg_dump -a "$OLD") |` + psql},
	{name: "tables without functions", mayRefuse: true, script: `pg_dump -t 'listruns_*' "$OLD" |` + lenientPsql},
	{name: "no indexes or triggers", mayRefuse: true, script: `pg_dump --section=pre-data --section=data "$OLD" |` + psql},
	{name: "no labels table", mayRefuse: true, script: `pg_dump -T listruns_labels "$OLD" |` + psql},
	{name: "no labels", mayRefuse: true, script: `pg_dump --exclude-table-data=listruns_labels "$OLD" |` + psql},
	{name: "no counts", mayRefuse: true, script: `pg_dump --exclude-table-data=listruns_counts "$OLD" |` + psql},
	{name: "no changes", mayRefuse: true, script: `pg_dump --exclude-table-data=listruns_changes "$OLD" |` + psql},
	{name: "no version", mayRefuse: true, script: `pg_dump --exclude-table-data=listruns_migrations "$OLD" |` + psql},
	{
		name: "only what is not derived", migrated: true, mayRefuse: true,
		script: `pg_dump -a -t listruns_runs -t listruns_admissions -t listruns_audit "$OLD" |` + psql,
	},
	{
		name: "triggers left disabled", mayRefuse: true,
		script: `(pg_dump "$OLD"; echo 'ALTER TABLE public.listruns_runs DISABLE TRIGGER ALL') |` + psql,
	},
}

var sqliteRestores = []restore{
	{name: "dump", script: `sqlite3 "$OLD" .dump | sqlite3 -bail "$NEW"`},
	{name: "backup", script: `sqlite3 "$OLD" ".backup '$NEW'"`},
	{name: "restore", migrated: true, script: `sqlite3 "$NEW" ".restore '$OLD'"`},
	{name: "vacuum into", script: `sqlite3 "$OLD" "VACUUM INTO '$NEW'"`},
	{name: "tables by name", script: `sqlite3 "$OLD" '.dump listruns%' | sqlite3 -bail "$NEW"`},
	// The shell goes on after an error, such as a version that is there already.
	{name: "data only", migrated: true, mayRefuse: true, script: `sqlite3 "$OLD" '.dump --data-only' | quick_sqlite || true`},
	{
		name: "only what is not derived", migrated: true, mayRefuse: true,
		script: `sqlite3 "$OLD" '.dump --data-only listruns_runs listruns_admissions listruns_audit' | quick_sqlite -bail`,
	},
	{
		name: "no derived tables or indexes", mayRefuse: true,
		script: `sqlite3 "$OLD" '.dump listruns_migrations listruns_runs listruns_admissions listruns_audit' | sqlite3 -bail "$NEW"`,
	},
}

// quickSQLite defines a function that is SQLite's shell on $NEW without a flush for each statement.
const quickSQLite = `quick_sqlite() { sqlite3 "$@" -cmd 'PRAGMA synchronous = OFF' "$NEW"; }; `

func TestRestore(t *testing.T) {
	t.Parallel()
	for kind, restores := range map[string][]restore{"sqlite": sqliteRestores, "postgres": postgresRestores} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			source := newDatabase[kind](t)
			written, _ := fill(t, source)
			for _, r := range restores {
				t.Run(r.name, func(t *testing.T) { r.test(t, source, newDatabase[kind](t), written.clone()) })
			}
		})
	}
}

func (r restore) test(t *testing.T, source, copied database, o *oracle) {
	var running site
	if r.migrated {
		copied.migrate(t)
		running = copied.open(t)
	}
	copied.shell(t, t.TempDir(), quickSQLite+r.script, "OLD="+source.dsn, "NEW="+copied.dsn)
	if r.migrated {
		o.requireReadyIsHonest(t, running)
	}
	if r.mayRefuse {
		o.requireRightOrRefused(t, copied)
	} else {
		o.requireRight(t, copied)
	}
}

// requireReadyIsHonest wants a host that had the store open to be right, or not ready.
func (o *oracle) requireReadyIsHonest(t *testing.T, running site) {
	t.Helper()
	if err := running.runs.Ready(t.Context()); err != nil {
		requireRefusal(t, err)
		return
	}
	o.check(t, running)
}

// Each table is dumped at another moment, and the runs last.
func TestRestoreOfTablesThatDisagree(t *testing.T) {
	t.Parallel()
	for kind, script := range map[string]struct{ dump, load string }{
		"postgres": {`pg_dump -a -t "$TABLE" "$OLD" >> dump`, psql + " < dump"},
		"sqlite":   {`sqlite3 "$OLD" ".dump --data-only $TABLE" >> dump`, "quick_sqlite < dump || true"},
	} {
		t.Run(kind, func(t *testing.T) {
			source, copied, dir := newDatabase[kind](t), newDatabase[kind](t), t.TempDir()
			o, s := fill(t, source)
			for _, table := range []string{"counts", "changes", "labels", "runs", "admissions", "audit"} {
				source.shell(t, dir, script.dump, "OLD="+source.dsn, "TABLE=listruns_"+table)
				if table == "counts" || table == "changes" || table == "labels" {
					o.write(t, s)
				}
			}
			copied.migrate(t)
			copied.shell(t, dir, quickSQLite+script.load, "NEW="+copied.dsn)
			o.requireRightOrRefused(t, copied)
		})
	}
}

// Between the dumps of the labels and of the runs, one label gets another value of the same length.
func TestRestoreOfLabelsThatAreSlightlyStale(t *testing.T) {
	t.Parallel()
	source, copied, dir := newPostgres(t), newPostgres(t), t.TempDir()
	o, s := fill(t, source)
	setBranch := func(branch string) {
		run := o.sorted()[100]
		run.Labels = filter.Labels{"branch": {branch}}
		require.NoError(t, s.runs.Put(t.Context(), run))
		o.expect(run)
	}
	setBranch("fix-0")
	source.shell(t, dir, `pg_dump -a -t listruns_labels "$OLD" > labels`, "OLD="+source.dsn)
	setBranch("fix-1")
	copied.shell(t, dir, `(pg_dump --exclude-table-data=listruns_labels "$OLD"; cat labels) |`+psql, "OLD="+source.dsn, "NEW="+copied.dsn)
	o.requireRightOrRefused(t, copied)
}

// The tenants are large enough to have sums by label. Between the dumps of those and of the
// other tables, one run moves from one common branch to another.
func TestRestoreOfSumsByLabel(t *testing.T) {
	t.Parallel()
	source, dir := newPostgres(t), t.TempDir()
	o, s := fill(t, source)
	o.add(t, s, 2000)
	setBranch := func(branch string) {
		run := o.sorted()[100]
		run.ID, run.Labels = tenant.RunID{Tenant: tenantName(0), Opaque: "run-that-moves-000"}, filter.Labels{"branch": {branch}}
		require.NoError(t, s.runs.Put(t.Context(), run))
		o.expect(run)
		_, err := s.runs.Repair(t.Context()) // which leaves no change pending
		require.NoError(t, err)
	}
	setBranch("main")
	source.shell(t, dir, `pg_dump -a -t listruns_counts "$OLD" > counts`, "OLD="+source.dsn)
	setBranch("next")
	copyWith := func(script string) database {
		copied := newPostgres(t)
		copied.shell(t, dir, script+" |"+psql, "OLD="+source.dsn, "NEW="+copied.dsn)
		return copied
	}

	o.checkRuns(t, copyWith(`pg_dump "$OLD"`).open(t).runs)
	stale := copyWith(`(pg_dump --exclude-table-data=listruns_counts "$OLD"; cat counts)`)
	_, err := stale.tryOpen(t)
	requireRefusal(t, err)
	stale.migrate(t)
	o.checkRuns(t, stale.open(t).runs)
}

// The columns of an upgraded table need not lie as those of a new one do.
func TestRestoreOfAnUpgradedStoresData(t *testing.T) {
	t.Parallel()
	for kind, script := range map[string]string{
		"postgres": `pg_dump -a --inserts --rows-per-insert=100 -t 'listruns_*' -T listruns_audit "$OLD" |` + psql,
		"sqlite":   `sqlite3 "$OLD" '.dump --data-only listruns_runs listruns_labels listruns_counts listruns_changes' | quick_sqlite -bail`,
	} {
		t.Run(kind, func(t *testing.T) {
			source := newDatabase[kind](t)
			o := load(t, source, "2")
			source.migrate(t)
			restore{migrated: true, script: script}.test(t, source, newDatabase[kind](t), o)
		})
	}
}

// Some runs were deleted by mistake, and their rows are copied back from a backup.
func TestRestoreIntoAStoreInUse(t *testing.T) {
	t.Parallel()
	const some = "tenant = 'tenant-00000' AND status = 'failed'"
	for _, c := range []struct{ kind, name, script string }{
		{"postgres", "some runs", `pg_dump -a -t listruns_runs --column-inserts --on-conflict-do-nothing "$NEW" > dump
			psql -X "$NEW" -c "DELETE FROM listruns_runs WHERE ` + some + `"
			` + psql + ` < dump`},
		{"postgres", "all runs, after DELETE", `pg_dump -a -t listruns_runs "$NEW" > dump
			(echo 'DELETE FROM listruns_runs;'; cat dump) |` + psql},
		{"postgres", "all runs, after TRUNCATE", `pg_dump -a -t listruns_runs "$NEW" > dump
			(echo 'TRUNCATE listruns_runs;'; cat dump) |` + psql},
		{"postgres", "all tables, after TRUNCATE", `pg_dump -a -t 'listruns_*' -T listruns_migrations -T listruns_admissions -T listruns_audit "$NEW" > dump
			(echo 'TRUNCATE listruns_runs;'; cat dump) |` + psql},
		{"sqlite", "some runs", `sqlite3 "$NEW" '.dump --data-only listruns_runs' | sed 's/^INSERT/INSERT OR IGNORE/' > dump
			(echo "DELETE FROM listruns_runs WHERE ` + some + `;"; cat dump) | quick_sqlite -bail`},
		{"sqlite", "all runs", `sqlite3 "$NEW" '.dump --data-only listruns_runs' > dump
			(echo 'DELETE FROM listruns_runs;'; cat dump) | quick_sqlite -bail`},
	} {
		t.Run(c.kind+"/"+c.name, func(t *testing.T) {
			d := newDatabase[c.kind](t)
			o, running := fill(t, d)
			d.shell(t, t.TempDir(), quickSQLite+c.script, "NEW="+d.dsn)
			o.add(t, running, 1) // before the next probe
			o.requireReadyIsHonest(t, running)
			o.requireRightOrRefused(t, d)
		})
	}
}

// A dump of the data is loaded into the store that it came from. The tools report the rows that
// are there already, and load the others: changes to the counts, and labels that have gone since.
func TestRestoreOverTheSameData(t *testing.T) {
	t.Parallel()
	for kind, script := range map[string]struct{ dump, load string }{
		"postgres": {`pg_dump -a "$NEW" > dump`, lenientPsql + " < dump"},
		"sqlite":   {`sqlite3 "$NEW" '.dump --data-only' > dump`, "quick_sqlite < dump || true"},
	} {
		t.Run(kind, func(t *testing.T) {
			d, dir := newDatabase[kind](t), t.TempDir()
			o, running := fill(t, d)
			d.shell(t, dir, script.dump, "NEW="+d.dsn)
			o.add(t, running, 600)
			d.shell(t, dir, quickSQLite+script.load, "NEW="+d.dsn)
			o.requireReadyIsHonest(t, running)
			o.requireRightOrRefused(t, d)
		})
	}
}

// These give rows other addresses, and tables other files.
func TestRewritingTheTables(t *testing.T) {
	t.Parallel()
	for kind, statement := range map[string]string{"sqlite": "VACUUM", "postgres": "VACUUM FULL"} {
		t.Run(kind, func(t *testing.T) {
			d := newDatabase[kind](t)
			o, running := fill(t, d)
			d.exec(t, "DELETE FROM listruns_runs WHERE status = 'failed'", statement)
			o.forget(func(run storage.Run) bool { return run.Status == "failed" })
			require.NoError(t, running.runs.Ready(t.Context()))
			o.check(t, running)
			o.requireRight(t, d)
		})
	}
}

// Another store takes the old name, so a write that still uses that name does harm.
func TestRenamingTheSchema(t *testing.T) {
	t.Parallel()
	moveTables := []string{`CREATE SCHEMA "New one"`}
	for _, table := range []string{"migrations", "runs", "labels", "counts", "changes", "admissions", "audit"} {
		moveTables = append(moveTables, fmt.Sprintf(`ALTER TABLE first.listruns_%s SET SCHEMA "New one"`, table))
	}
	for name, statements := range map[string][]string{"rename": {`ALTER SCHEMA first RENAME TO "New one"`}, "move the tables": moveTables} {
		t.Run(name, func(t *testing.T) {
			first := newPostgres(t)
			first.config.Schema = "first"
			moved, _ := fill(t, first)
			first.exec(t, statements...)

			other, _ := fill(t, first)
			renamed := first
			renamed.config.Schema = "New one"
			renamed.dsn += "&search_path=first"
			moved.requireRight(t, renamed)
			other.requireRight(t, first)
		})
	}
}
