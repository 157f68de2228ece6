package bundled

// A flavor is the SQL that differs between the two databases, with %s for each operand.
type flavor struct {
	// server says that the database has many writers, which lock rows, and triggers that keep
	// the labels and the changes. Otherwise there is one writer at a time, which keeps them itself.
	server bool

	forUpdate string // ends a SELECT that locks its rows

	// lookUp joins a table on a condition, so that it is searched for each row before it, in order.
	lookUp string
	// runOfLabel is the condition that joins a label's run.
	runOfLabel string

	// A tuple is an element of a JSON array, which stands in a statement for many rows.
	tuples string // a table of them, as value
	field  string // of such a value, given its index

	position  string // the function that finds the second of two texts in the first
	joinTexts string // the aggregate that joins texts, with a separator
	oneIn     string // is true by chance, once in so many times

	changeOrder  string // the column by whose index the changes are taken
	changesOwner string // their tenant, as their index by creation time has it
	lastRun      string // orders the runs so that the first is likely to have come by a restore
}

var sqlite = &flavor{
	lookUp: " CROSS JOIN %s ON %s",

	// A run is found soonest by its rowid. But a VACUUM or a restore may change that, and
	// then it is found by its key.
	runOfLabel: `listruns_runs.rowid = coalesce(
		(SELECT rowid FROM listruns_runs WHERE rowid = run_row AND +sort_key = run_id AND +tenant = run_tenant),
		(SELECT rowid FROM listruns_runs WHERE tenant = run_tenant AND id = substr(run_id, instr(run_id, ' ') + 1)))
		AND +created_at = run_created_at`,

	tuples: "(SELECT value FROM json_each(%s)) AS list",
	field:  "json_extract(value, '$[%s]')",

	position:  "instr",
	joinTexts: "group_concat",
	oneIn:     "random() % %s = 0",

	changeOrder:  "created_at",
	changesOwner: "tenant",
	lastRun:      "rowid DESC",
}

var postgres = &flavor{
	server:    true,
	forUpdate: " FOR UPDATE",

	// OFFSET keeps the subquery from being merged into a join that is free to hash.
	lookUp:     " CROSS JOIN LATERAL (SELECT * FROM %s WHERE %s OFFSET 0) AS found",
	runOfLabel: "tenant = run_tenant AND id = substr(run_id, strpos(run_id, ' ') + 1) AND created_at = run_created_at",

	// The test always holds, but makes the planner expect one element and not a hundred,
	// for which it would compile the statement just in time.
	tuples: "(SELECT value FROM json_array_elements(%s::json) WHERE json_typeof(value) = 'array') AS list",
	field:  "value ->> %s",

	position:  "strpos",
	joinTexts: "string_agg",
	oneIn:     "random() * %s < 1",

	changeOrder:  "noted_at",
	changesOwner: `tenant COLLATE "POSIX"`,
	lastRun:      "tenant DESC, id DESC",
}
