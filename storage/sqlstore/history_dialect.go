package sqlstore

import (
	"strconv"
	"strings"
)

// A historyFlavor is the history's SQL that differs between databases.
type historyFlavor struct {
	// onConflict ends the insert of an audit record, so that a known event id
	// inserts nothing and the commit is durable.
	onConflict string
	replays    bool   // the log may be read, to tell a replay from a conflict
	durable    string // makes the commit durable after a host's own insert, if that is needed
	readOnly   string // asks whether nothing can be written, if that can be told
	integer    string // follows an expression that must give an integer

	// join adds the runs to m.from, such that the database can only look up one
	// for each admission, in the admissions' order.
	join func(m *historyMapping, index, on string)
}

var historyFlavors = map[Dialect]*historyFlavor{SQLite: &historySQLite, PostgreSQL: &historyPostgres}

var historySQLite = historyFlavor{
	onConflict: " ON CONFLICT (event_id) DO NOTHING", replays: true,
	join: func(m *historyMapping, index, on string) { m.from += " CROSS JOIN " + m.runs.From(index) + " ON " + on },
}

var historyPostgres = historyFlavor{
	// This needs no privilege but INSERT, as it would if it named the conflict's column.
	onConflict: " ON CONFLICT DO NOTHING RETURNING " + durableCommit,
	durable:    "SELECT " + durableCommit,
	readOnly:   "SELECT pg_is_in_recovery() OR current_setting('default_transaction_read_only')::boolean",
	integer:    "::bigint",
	join: func(m *historyMapping, _, on string) {
		// OFFSET keeps the subquery from being merged into a join that is free to hash.
		var fields []string
		for i := entryFields; i < len(m.selected); i++ {
			alias := "f" + strconv.Itoa(i)
			fields, m.selected[i] = append(fields, m.selected[i]+" AS "+alias), "listruns_run."+alias
		}
		m.from += " CROSS JOIN LATERAL (SELECT " + strings.Join(fields, ", ") + " FROM " + m.runs.From("") + " WHERE " + on + " OFFSET 0) AS listruns_run"
	},
}

// durableCommit makes a PostgreSQL transaction's commit wait for the disk, and
// for any synchronous standby's, whatever the session is set to. Only
// remote_apply waits for more than that.
const durableCommit = `set_config('synchronous_commit',
	CASE current_setting('synchronous_commit') WHEN 'remote_apply' THEN 'remote_apply' ELSE 'on' END, true)`
