package runs

import (
	"encoding/hex"

	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// PostgreSQL writes a run in one statement, with no transaction around it.
var PostgreSQL = &Flavor{
	triggers: true,

	// The first half of the key is "list" in ASCII.
	tryLock: "SELECT pg_try_advisory_xact_lock(x'6c697374'::int, $1::text::regclass::oid::int)",
	lock:    "SELECT true FROM pg_advisory_xact_lock(x'6c697374'::int, $1::text::regclass::oid::int)",
	// The changes come and go faster than their statistics. Only a plain index scan
	// marks the entries of deleted ones, so that the next need not visit them.
	steady:    "SELECT set_config('enable_seqscan', 'off', true), set_config('enable_bitmapscan', 'off', true), set_config('jit', 'off', true)",
	forUpdate: " FOR UPDATE",
	rowID:     "ctid", amongRows: [2]string{"ctid = ANY (string_to_array(", ", ' ')::tid[])"},

	// OFFSET keeps the subquery from being merged into a join that is free to hash.
	join: [3]string{" CROSS JOIN LATERAL (SELECT * FROM ", " WHERE ", " OFFSET 0) AS found"},

	labelled: "tenant = run_tenant AND id = run_id AND created_at = run_created_at",

	// The test always holds, but makes the planner expect one element and not a hundred,
	// for which it would compile the statement just in time.
	elements: [2]string{"(SELECT value FROM json_array_elements(", "::json) WHERE json_typeof(value) = 'array') AS list"},
	field:    "value ->> #",
	chance:   "random() * # < 1",
	position: "strpos",
	contains: func(column string, part []byte) sqltext.Cond {
		return sqlOf("position((SELECT decode(", text(hex.EncodeToString(part)), ", 'hex')) IN ", column, ") > 0")
	},
}
