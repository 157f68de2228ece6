package runs

import "github.com/listruns/listruns/storage/sqlstore/internal/sqltext"

// SQLite has no round trips to save, and gains from plain statements of one row:
// for any other, or one with a trigger, it copies each block before it changes it.
var SQLite = &Flavor{
	claim: " SET id = id WHERE false",

	join: [3]string{" CROSS JOIN ", " ON ", ""},
	late: " WHERE rowid = c0", rowID: "listruns_runs.rowid",

	// A run is found soonest by its rowid. But a VACUUM or a restore may change that, and
	// then it is found by its key.
	labelled: `listruns_runs.rowid = coalesce(
		(SELECT rowid FROM listruns_runs WHERE rowid = run_row AND id = run_id AND +tenant = run_tenant),
		(SELECT rowid FROM listruns_runs WHERE tenant = run_tenant AND id = run_id)) AND +created_at = run_created_at`,
	byRow:    " LEFT JOIN listruns_runs ON listruns_runs.rowid = run_row AND id = run_id AND +tenant = run_tenant AND +created_at = run_created_at",
	ofRow:    "CASE WHEN id IS NULL THEN (SELECT %s FROM listruns_runs WHERE tenant = run_tenant AND id = run_id AND +created_at = run_created_at) ELSE %[1]s END",
	labelRow: "(?1, ?2, ?3, ?4, (SELECT rowid FROM listruns_runs WHERE tenant = ?1 AND id = ?4))",

	elements: [2]string{"(SELECT value FROM json_each(", ")) AS list"},
	field:    "json_extract(value, '$[#]')",
	chance:   "random() % # = 0",
	position: "instr",
	contains: func(column string, part []byte) sqltext.Cond {
		return sqlOf("instr(", column, ", CAST(", text(part), " AS BLOB)) > 0")
	},
}
