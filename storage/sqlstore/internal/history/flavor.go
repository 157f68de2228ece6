package history

import (
	"strconv"
	"strings"
)

// A Flavor is the history's SQL that differs between databases.
type Flavor struct {
	// listedProject is the bundled admissions' project_id as their list's index holds it.
	listedProject string

	// onConflict ends the insert of a bundled audit record, so that a known event id
	// inserts nothing and the commit is durable.
	onConflict string

	readsLog    bool   // the serving role may read the log, to tell a replay from a conflict
	makeDurable string // follows a host's own insert of an audit record, if anything must
	isReadOnly  string // asks whether nothing can be written, if that can be told
	asInteger   string // follows an expression that must give an integer

	// joinRuns returns what follows the admissions in FROM, such that the database can
	// only look up one run for each admission, in the admissions' order. It also
	// returns how the statement then refers to each of some expressions over both.
	joinRuns func(runs, on string, expressions []string) (join string, selected []string)
}

// SQLite is the flavor of that database.
var SQLite = &Flavor{
	listedProject: "project_id",
	onConflict:    " ON CONFLICT (event_id) DO NOTHING",
	readsLog:      true,
	joinRuns:      crossJoin,
}

// crossJoin uses the one kind of join that SQLite never reorders.
func crossJoin(runs, on string, expressions []string) (string, []string) {
	return " CROSS JOIN " + runs + " ON " + on, expressions
}

// PostgreSQL is the flavor of that database.
var PostgreSQL = &Flavor{
	// POSIX is as bytewise as the primary key's C but does not match it, so the
	// planner cannot take the primary key for a page, whatever its statistics say.
	listedProject: `project_id COLLATE "POSIX"`,

	// Naming the conflict's column would need the privilege to read it.
	onConflict: " ON CONFLICT DO NOTHING RETURNING " + durableCommit,

	makeDurable: "SELECT " + durableCommit,
	isReadOnly:  "SELECT pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean",
	asInteger:   "::bigint",
	joinRuns:    lateralJoin,
}

// durableCommit makes a PostgreSQL transaction's commit wait for the disk, and
// for any synchronous standby's, whatever the session is set to. Only
// remote_apply waits for more than that.
const durableCommit = "set_config('synchronous_commit', " +
	"CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)"

// lateralJoin has an OFFSET, which keeps PostgreSQL from merging the subquery into a
// join that it would be free to hash.
func lateralJoin(runs, on string, expressions []string) (join string, selected []string) {
	var aliased []string
	for i, expression := range expressions {
		alias := "f" + strconv.Itoa(i)
		aliased = append(aliased, expression+" AS "+alias)
		selected = append(selected, "listruns_run."+alias)
	}
	lookup := "SELECT " + strings.Join(aliased, ", ") + " FROM " + runs + " WHERE " + on + " OFFSET 0"
	return " CROSS JOIN LATERAL (" + lookup + ") AS listruns_run", selected
}
