package dialect

import (
	"context"
	"database/sql"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// PostgreSQL is its dialect.
//
// It has no hints, and when its statistics are missing or stale, or do not know
// a value, it will sort or filter a whole tenant instead of seeking. So its
// queries are steered: only one index gives the order that they ask for, and
// sorting looks ruinous. Each value is a subquery, which the planner cannot see
// into, so that one cached plan serves them all.
var PostgreSQL Dialect = postgres{}

type postgres struct{ major int }

var postgresTraits = Traits{
	Name: "PostgreSQL", Version: "SELECT current_setting('server_version')",
	Syntax: sqltext.Syntax{
		Comments: `--[^\n]*`, QuestionOperator: true,
		Quoted: `'(?:[^']|'')*'|"(?:[^"]|"")*"|[Ee]'(?:[^'\\]|''|\\.)*'|\$(?:[\pL_][\pL\pN_]*)?\$`,
	},
	NameQuote: `"`, Schemas: true, Arrays: true, Online: "CONCURRENTLY ",
	Merge: MergeSteered, Ballast: ballast(), Skips: true, EnumRanges: true,
	Prepare:   false,                      // its drivers keep their own, and explicit ones break behind PgBouncer
	Conflicts: []string{"40001", "40P01"}, // a serialization failure, a deadlock
	Snapshot:  sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead},
	// Either the driver wrote the argument into the text, or the statement has a
	// name that no other text can have: a digest, or one that PgBouncer gave it.
	Bound: `SELECT strpos(current_query(), '$' || $1::text) = 0 OR EXISTS (SELECT FROM pg_catalog.pg_prepared_statements
		WHERE statement = current_query() AND name ~ '[0-9a-f]{32}|^PGBOUNCER_')`,
}

// ballast returns constants, which change no order and cost nothing. But the
// planner takes these for 320 MB a row, which no sort could hold in memory. It
// does the work of enable_sort = off without a transaction or a round trip.
func ballast() (s string) {
	const longest = 10485760
	for i := range 8 {
		s += ", NULL::char(" + strconv.Itoa(longest-i) + ")"
	}
	return s
}

func (postgres) Traits() *Traits                                            { return &postgresTraits }
func (postgres) Bounded(_ context.Context, statement string, _ bool) string { return statement }

func (postgres) At(version string) (Dialect, error) {
	return postgres{numbers(version)[0]}, Require("PostgreSQL", version, "12")
}

var postgresKinds = map[string]Kind{
	"text": Text, "varchar": Text, "bpchar": Text, "char": Text, "citext": Text, "int2": Integer, "int4": Integer, "int8": Integer,
	"uuid": UUID, "enum": Enum, "timestamp": Timestamp, "timestamptz": Timestamp,
}

func (postgres) Columns(ctx context.Context, in fetch.Querier, t Table) ([]Column, error) {
	return fetch.All(ctx, in, func(rows *sql.Rows, c *Column) error {
		err := rows.Scan(&c.Name, &c.Type, &c.Cast, &c.Nullable, &c.Collation, &c.Inexact, &c.Decimals)
		c.Kind, c.Zoned = postgresKinds[c.Type], c.Type == "timestamptz"
		return err
	}, `SELECT a.attname::text, CASE WHEN t.typtype = 'e' THEN 'enum' ELSE t.typname::text END,
			format_type(t.oid, -1), NOT (a.attnotnull OR d.typnotnull), coalesce(l.collname::text, ''),
			l.collisdeterministic IS FALSE OR t.typname = 'citext', coalesce(nullif(a.atttypmod, -1), nullif(d.typtypmod, -1), 6)
		FROM pg_catalog.pg_attribute a
		JOIN pg_catalog.pg_type d ON d.oid = a.atttypid
		JOIN pg_catalog.pg_type t ON t.oid = coalesce(nullif(d.typbasetype, 0), d.oid)
		LEFT JOIN pg_catalog.pg_collation l ON l.oid = a.attcollation
		WHERE a.attrelid = to_regclass($1::text) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`, postgresTraits.Qualify(t))
}

func (postgres) Indexes(ctx context.Context, in fetch.Querier, t Table) ([]Index, error) {
	// In indoption, bit 0 is DESC and bit 1 is NULLS FIRST; ORDER BY has both or neither.
	return readIndexes(ctx, in, `SELECT c.relname::text, i.indisvalid, coalesce(pg_get_expr(i.indpred, i.indrelid), ''),
			CASE WHEN m.amname = 'btree' AND o.opcdefault AND i.indoption[k] IN (0, 3) THEN coalesce(a.attname::text, '') ELSE '' END,
			coalesce(l.collname::text, ''), i.indoption[k] & 1 = 1
		FROM pg_catalog.pg_index i
		JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
		JOIN pg_catalog.pg_am m ON m.oid = c.relam
		CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS k
		JOIN pg_catalog.pg_opclass o ON o.oid = i.indclass[k]
		LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[k]
		LEFT JOIN pg_catalog.pg_collation l ON l.oid = i.indcollation[k]
		WHERE i.indrelid = to_regclass($1::text) ORDER BY c.relname, k`, postgresTraits.Qualify(t))
}

func (postgres) Partitions(ctx context.Context, in fetch.Querier, t Table) ([]Table, error) {
	return fetch.All(ctx, in, func(rows *sql.Rows, p *Table) error { return rows.Scan(&p.Schema, &p.Name) },
		`SELECT n.nspname::text, c.relname::text FROM pg_partition_tree(to_regclass($1::text)) p
		JOIN pg_catalog.pg_class c ON c.oid = p.relid JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		WHERE p.isleaf ORDER BY 1, 2`, postgresTraits.Qualify(t))
}

func (postgres) Labels(ctx context.Context, in fetch.Querier, _ Table, c *Column) ([]string, error) {
	return fetch.Texts(ctx, in, "SELECT unnest(enum_range(NULL::"+c.Cast+"))::text")
}

// Secured is about the types whose comparisons are not marked leakproof.
func (postgres) Secured(ctx context.Context, in fetch.Querier, t Table, c *Column, anyRole bool) (bool, error) {
	if c.Kind != Enum && c.Type != "citext" {
		return false, nil
	}
	secured, err := fetch.Texts(ctx, in, `SELECT relname::text FROM pg_catalog.pg_class
		WHERE oid = to_regclass($1::text) AND relrowsecurity AND ($2 OR row_security_active(oid))`, postgresTraits.Qualify(t), anyRole)
	return len(secured) > 0, err
}

func (d postgres) IndexPart(c *Column, isTie bool) string {
	if isTie && !d.Bytewise(c, c.Collation) {
		return postgresTraits.Quote(c.Name) + ` COLLATE "C"`
	}
	return postgresTraits.Quote(c.Name)
}

func (postgres) Shadow(Table, *Column, string) (*Column, string) { return nil, "" }
func (postgres) Expression(sql string) string                    { return sql }
func (postgres) AsText(sql string) string                        { return "(" + sql + `::text COLLATE "C")` }

// Text also drops the padding of CHAR(n).
func (postgres) Text(c *Column) string     { return c.SQL + "::text" }
func (d postgres) Member(c *Column) string { return d.Selected(c) }

func (d postgres) Selected(c *Column) string {
	if c.Type == "bpchar" || c.Name == "" {
		return d.Text(c)
	}
	return c.SQL
}

func (d postgres) Marked(c *Column, mark string, choose func(string) string) string {
	return choose(mark + " || " + d.Text(c))
}

func (postgres) Compared(c *Column) string { return c.SQL }

func (postgres) Holds(c *Column, v any) bool {
	text, isText := v.(string)
	return isText && utf8.ValidString(text) && !strings.Contains(text, "\x00") && (c.Type != "bpchar" || !strings.HasSuffix(text, " "))
}

func (d postgres) Typed(c *Column, v any) any {
	if c.Kind == Enum {
		// A cast would fail on a label that does not exist.
		return sqltext.Wrap("(SELECT l FROM unnest(enum_range(NULL::"+c.Cast+")) AS l WHERE l::text = ", v, "::text)")
	}
	return sqltext.Wrap("(SELECT ", v, "::"+d.cast(c)+")")
}

func (d postgres) Literal(c *Column, literal string) string {
	return "(SELECT " + literal + "::" + d.cast(c) + ")"
}

func (postgres) cast(c *Column) string {
	switch {
	case c.Kind == Integer:
		return "bigint"
	case c.Type == "varchar" || c.Name == "":
		return "text"
	}
	return c.Cast
}

func (d postgres) Exactly(c *Column, text string) (sqltext.Cond, bool) {
	if !c.Inexact {
		return sqltext.Cond{}, false
	}
	return sqltext.Wrap(d.Text(c)+` COLLATE "C" = `, text, "::text"), true
}

func (postgres) Serves(c *Column, collation string) bool { return collation == c.Collation }

func (postgres) Bytewise(c *Column, collation string) bool {
	return c.Kind == Integer || c.Kind == UUID || collation == "C" || collation == "POSIX"
}

func (postgres) Placeholder(n int, value any, opaque bool) string {
	if !opaque {
		return "$" + strconv.Itoa(n)
	} else if _, isText := value.(string); isText {
		return "(SELECT $" + strconv.Itoa(n) + "::text)"
	}
	return "(SELECT $" + strconv.Itoa(n) + "::bigint)"
}

func (postgres) Hint(string) string { return "" }

// Pin compares keys with an array of one value: PostgreSQL drops a column from
// ORDER BY once it equals a constant, and an index without it then serves as
// well. Before version 17 an array keeps the order only on the first column.
// There the last key gets a range, which would not end a scan anywhere else,
// and which version 18 does not seek beyond.
func (d postgres) Pin(keys []Key, i int, value any, ascending bool) sqltext.Cond {
	key, thrice := keys[i], []any{value, value, value}
	switch {
	case i == 0 || !d.EndsInRange(keys):
		return sqltext.Wrap(key.Column+" = ANY(ARRAY[", value, "])")
	case i == len(keys)-1:
		start, end := " <= ", " >= "
		if ascending != key.Reversed {
			start, end = end, start
		}
		// Two plain bounds would be taken to match so few rows that an index
		// without one of the middle keys would seem as good.
		pair := "(" + key.Column + ", " + key.Column + ")"
		return sqltext.Cond{Texts: []string{key.Column + start, " AND " + pair + end + "(", ", ", ")"}, Values: thrice}
	}
	// Nothing in the order demands this key, so it must seem selective, also
	// to statistics that have seen only one value. The bounds see to that.
	return sqltext.Cond{Texts: []string{key.Column + " = ", " AND " + key.Column + " BETWEEN ", " AND ", ""}, Values: thrice}
}

func (d postgres) EndsInRange(keys []Key) bool { return d.major < 17 && len(keys) > 1 }

// Beyond compares row values: spelled with OR, it would read every row that it skips.
func (postgres) Beyond(b Bound) sqltext.Cond {
	beyond := sqltext.Cond{Texts: []string{"(" + b.Time + ", " + b.Tie + ") " + b.Op + " (", ", ", b.TieCollation + ")"}, Values: []any{b.AtTime, b.AtTie}}
	if b.Partitioned { // no partition is pruned by a row value
		return sqltext.And(sqltext.Compare(b.Time, b.Op+"=", b.AtTime), beyond)
	}
	return beyond
}

// Limit is hidden. When PostgreSQL expects fewer rows than a limit that it can
// see, it fetches them all and sorts, however many there turn out to be.
func (postgres) Limit(n int64, opaque bool) any {
	if opaque {
		return n
	}
	return sqltext.Wrap("(SELECT ", n, "::bigint)")
}
