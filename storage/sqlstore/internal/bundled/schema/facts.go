package schema

import (
	"context"
	"database/sql"
	"fmt"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

// Facts are what the database says of the bundled tables.
type Facts struct {
	Version int // 0 if none is recorded

	// Identity changes when the tables are restored, as far as the database can tell. It holds
	// the OID of the runs, and the number of recorded versions, which a dump of the data adds to.
	Identity string

	sqlite      bool
	schema      string   // empty if it does not exist
	tables      []string // those that exist
	keys        []string // the tables that have their unique key
	rowSecurity []string // the tables that have it
	restricted  []string // those of them where it applies to this role
	readable    []string // the tables that this role may read, with their sequences
	subscribed  []string // the tables that logical replication writes
	columns     []string // of the runs, and of the changes
	triggers    []string // of the runs, if they fire as they should
}

// The tables that the runs need, and those that the history needs.
var (
	runTables     = []string{Runs, Labels, Counts, Changes}
	historyTables = []string{admissions, audit}
)

// Inspect returns the facts, or [ErrNewerSchema].
func (s Schema) Inspect(ctx context.Context, in conn.Session) (*Facts, error) {
	type fact struct{ kind, name string }
	scan := func(rows *sql.Rows, f *fact) error { return rows.Scan(&f.kind, &f.name) }
	all, err := fetch.All(ctx, in, scan, s.script("facts.sql"), s.Name)
	if err != nil {
		return nil, err
	}
	f := &Facts{sqlite: s.IsSQLite()}
	lists := map[string]*[]string{
		"table": &f.tables, "key": &f.keys, "row security": &f.rowSecurity,
		"restricted": &f.restricted, "readable": &f.readable,
		"subscribed": &f.subscribed, "column": &f.columns, "trigger": &f.triggers,
	}
	for _, fact := range all {
		switch fact.kind {
		case "schema":
			f.schema = fact.name
		case "identity":
			f.Identity = fact.name
		default:
			*lists[fact.kind] = append(*lists[fact.kind], fact.name)
		}
	}
	if !slices.Contains(f.tables, migrations) {
		return f, nil
	}
	var rows int
	err = in.QueryRowContext(ctx, "SELECT coalesce(max(version), 0), count(*) FROM "+s.Qualify(migrations)).Scan(&f.Version, &rows)
	if err != nil {
		return nil, err
	}
	f.Identity += fmt.Sprint(" ", rows)
	if f.Version > Version {
		return nil, fmt.Errorf("%w: it has version %d, and this release knows up to %d", ErrNewerSchema, f.Version, Version)
	}
	return f, nil
}

// NeedsMigration returns an error that wraps [ErrNeedsMigration], and says why.
func NeedsMigration(format string, args ...any) error {
	return fmt.Errorf("%w: %s; run Migrate", ErrNeedsMigration, fmt.Sprintf(format, args...))
}

// CheckHistory returns an error unless the history's tables are today's.
func (f *Facts) CheckHistory() error { return f.checkTables(historyTables) }

// CheckAuditSequence returns an error if the newest audit record has a number that its sequence
// has yet to give, as on a former subscriber. A role that may not look does not find that.
func (s Schema) CheckAuditSequence(ctx context.Context, in conn.Session, f *Facts) error {
	if !slices.Contains(f.readable, audit) || slices.Contains(f.subscribed, audit) {
		return nil
	}
	table := s.Qualify(audit)
	var behind bool
	err := in.QueryRowContext(ctx, `SELECT coalesce((SELECT seq FROM `+table+` ORDER BY occurred_at_ms DESC LIMIT 1), 0)
		> coalesce(pg_sequence_last_value(pg_get_serial_sequence($1, 'seq')), 0)`, table).Scan(&behind)
	if err == nil && behind {
		return NeedsMigration("the sequence of %s is behind its rows, as after logical replication", audit)
	}
	return err
}

// IsRestricted reports whether row security holds this role back from the runs. Its policies
// may then fail outside a request, and what it sees proves nothing.
func (f *Facts) IsRestricted() bool { return slices.Contains(f.restricted, Runs) }

// CheckRuns returns an error unless the tables of the runs are today's, with all that
// keeps them in step.
func (f *Facts) CheckRuns() error {
	if err := f.checkTables(runTables); err != nil {
		return err
	}
	if !f.hasColumnsOf(Version) {
		return NeedsMigration("the table %s is that of an earlier release", Runs)
	}
	if name := firstMissing(f.wantedTriggers(), f.triggers); name != "" {
		return NeedsMigration("the trigger %s is missing or disabled, as after a restore of single tables", name)
	}
	if slices.Contains(f.rowSecurity, Runs) {
		if name := firstMissing(runTables, f.rowSecurity); name != "" {
			return NeedsMigration("%s has row security, but %s has none and shows what it hides", Runs, name)
		}
		if !slices.Contains(f.triggers, "listruns_runs_deleting") {
			return NeedsMigration("%s has row security, and lacks the trigger for that", Runs)
		}
	}
	return nil
}

// CheckSubscription returns an error if logical replication brings some of the tables of
// the runs, but not all. No migration can mend that.
func (f *Facts) CheckSubscription() error {
	if name := firstMissing(runTables, f.subscribed); name != "" && f.IsReplica() {
		return fmt.Errorf("the subscription lacks %s; add it to the publication with ALTER PUBLICATION ... ADD TABLE, and refresh the subscription", name)
	}
	return nil
}

// IsReplica reports whether logical replication writes any of the tables of the runs.
func (f *Facts) IsReplica() bool {
	return slices.ContainsFunc(runTables, func(name string) bool { return slices.Contains(f.subscribed, name) })
}

func (f *Facts) checkTables(wanted []string) error {
	if f.Version < Version {
		return NeedsMigration("it has version %d, and this release needs %d", f.Version, Version)
	}
	for _, name := range wanted {
		if !slices.Contains(f.tables, name) {
			return NeedsMigration("the table %s is missing", name)
		}
		if name != Changes && !slices.Contains(f.keys, name) {
			return NeedsMigration("the table %s has lost its key", name)
		}
	}
	return nil
}

// InStep reports whether the database has kept the labels and the counts in step with the
// runs, as far as the catalogue can tell.
func (f *Facts) InStep() bool {
	return !f.hasLaterChanges() && firstMissing(runTables, f.tables) == "" && firstMissing(f.wantedTriggers(), f.triggers) == ""
}

func (f *Facts) wantedTriggers() []string {
	if f.sqlite {
		return []string{"listruns_runs_deleted"}
	}
	return []string{"listruns_runs_inserted", "listruns_runs_updated", "listruns_runs_deleted", "listruns_runs_emptied"}
}

// firstMissing returns "" if have holds all that is wanted.
func firstMissing(wanted, have []string) string {
	for _, name := range wanted {
		if !slices.Contains(have, name) {
			return name
		}
	}
	return ""
}
