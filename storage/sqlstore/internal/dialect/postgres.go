package dialect

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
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

type postgres struct {
	major    int
	encoding string // the database's, unless that is UTF8
	raw      bool   // the connection passes text on in that encoding
}

var postgresTraits = Traits{
	Name: "PostgreSQL", Version: "SELECT current_setting('server_version')",
	Syntax: sqltext.Syntax{
		Comments: `--[^\n]*`, QuestionOperator: true,
		Quoted: `'(?:[^']|'')*'|"(?:[^"]|"")*"|[Ee]'(?:[^'\\]|''|\\.)*'|\$(?:[\pL_][\pL\pN_]*)?\$`,
	},
	NameQuote: `"`, Schemas: true, Arrays: true, Online: "CONCURRENTLY ",
	Merge: MergeSteered, Ballast: ballast(), Skips: true, EnumRanges: true, NullsLast: true,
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

func (postgres) Traits() *Traits                                    { return &postgresTraits }
func (postgres) Bounded(_ context.Context, statement string) string { return statement }

func (postgres) At(version string) (Dialect, error) {
	return postgres{major: numbers(version)[0]}, Require("PostgreSQL", version, "12")
}

func (d postgres) Session(ctx context.Context, in fetch.Querier) (Dialect, error) {
	_, err := fetch.All(ctx, in, func(rows *sql.Rows, _ *struct{}) error { return rows.Scan(&d.encoding, &d.raw) },
		"SELECT e, e = current_setting('client_encoding') FROM current_setting('server_encoding') AS e WHERE e <> 'UTF8'")
	return d, err
}

var postgresKinds = map[string]Kind{
	"text": Text, "varchar": Text, "bpchar": Text, "char": Text, "citext": Text, "int2": Integer, "int4": Integer, "int8": Integer,
	"uuid": UUID, "enum": Enum, "timestamp": Timestamp, "timestamptz": Timestamp, "float8": Float, "numeric": Decimal,
}

func (postgres) Columns(ctx context.Context, in fetch.Querier, t Table) ([]Column, error) {
	return fetch.All(ctx, in, func(rows *sql.Rows, c *Column) error {
		err := rows.Scan(&c.Name, &c.Type, &c.Cast, &c.Nullable, &c.Collation, &c.Inexact, &c.Decimals, &c.Default)
		c.Kind, c.Zoned = postgresKinds[c.Type], c.Type == "timestamptz"
		return err
	}, `SELECT a.attname::text, CASE WHEN t.typtype = 'e' THEN 'enum' ELSE t.typname::text END,
			format_type(t.oid, -1), NOT (a.attnotnull OR d.typnotnull), coalesce(l.collname::text, ''),
			l.collisdeterministic IS FALSE OR t.typname = 'citext', coalesce(nullif(a.atttypmod, -1), nullif(d.typtypmod, -1), 6),
			coalesce((SELECT pg_get_expr(adbin, adrelid) FROM pg_catalog.pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum), '')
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
			coalesce(l.collname::text, ''), i.indoption[k] & 1 = 1, pg_get_indexdef(i.indexrelid, k + 1, false)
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

// CountsRanges is true of a plain table that is analyzed and mostly vacuumed. In
// any other, each subquery would read the table too, and perhaps all of it.
func (postgres) CountsRanges(ctx context.Context, in fetch.Querier, t Table) (bool, error) {
	found, err := fetch.Texts(ctx, in, `SELECT relname::text FROM pg_catalog.pg_class c WHERE oid = to_regclass($1::text) AND relkind = 'r'
		AND relallvisible > 0.8 * pg_relation_size(oid) / current_setting('block_size')::int
		AND EXISTS (SELECT FROM pg_catalog.pg_stats WHERE tablename = $2::text::name)`, postgresTraits.Qualify(t), t.Name)
	return len(found) > 0, err
}

func (postgres) KeyLimits(context.Context, fetch.Querier, Table) (KeyLimits, error) {
	return KeyLimits{}, nil
}

// Tie is read in the database's encoding, whose bytes are what "C" orders by.
func (d postgres) Tie(c *Column) (Column, string) {
	tie := *c
	if c.Kind != Text {
		return tie, ""
	} else if d.encoding != "" {
		tie.Kind, tie.Encoding = Bytes, d.encoding
	}
	return tie, ` COLLATE "C"`
}

func (postgres) Described(sql, typeName string) Column {
	name := strings.ToLower(typeName)
	c := Column{SQL: sql, Kind: postgresKinds[name], Type: name, Cast: name, Nullable: true, Zoned: name == "timestamptz", Decimals: 6}
	if c.Kind == Text {
		c.Collation, c.Inexact = "default", true // as far as is known
	}
	if element, isArray := strings.CutPrefix(name, "_"); isArray {
		c.Cast = element + "[]"
	}
	return c
}

func (postgres) Keyed(c *Column) bool                 { return c.IsKey() }
func (postgres) Shadow(Table, *Column, string) string { return "" }
func (postgres) Expression(sql string) string         { return sql }
func (postgres) AsText(sql string) string             { return "(" + sql + `::text COLLATE "C")` }

// Text also drops the padding of CHAR(n).
func (postgres) Text(c *Column) string     { return c.SQL + "::text" }
func (d postgres) Member(c *Column) string { return d.Selected(c) }

func (d postgres) Selected(c *Column) string {
	if c.Encoding != "" {
		return "convert_to(" + d.Text(c) + ", " + sqltext.Quote(c.Encoding) + ")"
	} else if c.Type == "bpchar" {
		return d.Text(c)
	}
	return c.SQL
}

// Capped makes the text of JSON only once; a text's size is known without reading it.
func (d postgres) Capped(c *Column, bytes int) string {
	const capped = "CASE WHEN octet_length(%s) > %d THEN '#' || octet_length(%[1]s) ELSE %[1]s END"
	if c.Kind == Text {
		return fmt.Sprintf(capped, d.Text(c), bytes)
	}
	return "(SELECT " + fmt.Sprintf(capped, "t", bytes) + " FROM (SELECT " + d.Text(c) + " AS t OFFSET 0) AS listruns_e)"
}

func (d postgres) Grouped(c *Column) string {
	if c.Inexact {
		return d.AsText(c.SQL)
	}
	return d.Selected(c)
}

func (d postgres) Bytes(c *Column) string  { return d.Grouped(c) }
func (d postgres) Length(c *Column) string { return "length(" + d.Text(c) + ")" }

func (d postgres) Size(c *Column) string {
	if d.encoding != "" {
		return "4 * octet_length(" + d.Text(c) + ")"
	}
	return "octet_length(" + d.Text(c) + ")"
}

func (d postgres) Unusual(c *Column) string { return d.AsText(c.SQL) + " ~ " + unusual }

func (d postgres) Searched(c *Column) sqltext.Cond { return sqltext.Text(d.AsText(c.SQL)) }

func (postgres) Finds(text sqltext.Cond, part any) sqltext.Cond {
	return sqltext.Join("strpos(", ", ", ") > 0", any(text), part)
}

func (d postgres) Marked(c *Column, mark string, choose func(string) string) string {
	return choose(mark + " || " + d.Text(c))
}

func (postgres) Compared(c *Column) string { return c.SQL }

func (d postgres) Holds(c *Column, v any) bool {
	text, isText := v.(string)
	return isText && (d.raw || utf8.ValidString(text)) && !strings.Contains(text, "\x00") && (c.Type != "bpchar" || !strings.HasSuffix(text, " "))
}

func (d postgres) Cast(c *Column, v any) any {
	switch {
	case c.Kind == Enum: // a cast would fail on a label that does not exist
		return sqltext.Wrap("(SELECT l FROM unnest(enum_range(NULL::"+c.Cast+")) AS l WHERE l::text = ", v, "::text)")
	case c.Encoding != "":
		return sqltext.Wrap("convert_from(", v, "::bytea, "+sqltext.Quote(c.Encoding)+")::"+d.cast(c))
	}
	return sqltext.Wrap("", v, "::"+d.cast(c))
}

func (postgres) Opaque(v any) any { return sqltext.Wrap("(SELECT ", v, ")") }

func (d postgres) Literal(c *Column, text string) string {
	return sqltext.Quote(text) + "::" + d.cast(c)
}

func (postgres) cast(c *Column) string {
	switch {
	case c.Kind == Integer:
		return "bigint"
	case c.Type == "varchar" || c.Cast == "":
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

// Spells asks, since a statement fails on an argument that cannot be converted.
func (d postgres) Spells(text string, run func(string) error) (bool, error) {
	if d.encoding == "" || isASCII(text) {
		return true, nil
	}
	const untranslatable, malformed = "22P05", "22021"
	err := run("SELECT $1::text")
	var failure interface{ SQLState() string }
	if errors.As(err, &failure) && (failure.SQLState() == untranslatable || failure.SQLState() == malformed) {
		return false, nil
	}
	return true, err
}

func (d postgres) Begins(c *Column, prefix string) sqltext.Cond {
	return sqltext.Wrap(d.AsText(c.SQL)+" LIKE ", likePrefix(prefix), "::text ESCAPE '!'")
}

func (postgres) Nanos(string, bool) string                  { return "" }
func (postgres) Seconds(c *Column) string                   { return c.SQL }
func (postgres) Near(*Column, time.Time, bool) sqltext.Cond { return sqltext.Text("1 = 1") }

var postgresClock = regexp.MustCompile(`(?i)now\(|current_timestamp|localtimestamp|_timestamp\(`)

func (postgres) Offset(ctx context.Context, in fetch.Querier, c *Column) (int, bool, error) {
	seconds, err := readOffset(ctx, in, "SELECT extract(timezone FROM now())::int, extract(timezone FROM now() + interval '6 months')::int")
	return seconds, postgresClock.MatchString(c.Default) && !strings.Contains(strings.ToLower(c.Default), "zone"), err
}

func (d postgres) Bucket(c *Column, edges []any) sqltext.Cond {
	return sqltext.Join("width_bucket("+c.SQL+"::"+d.cast(c)+", (SELECT ARRAY[", ", ", "]))", edges...)
}

func (d postgres) Elements(c *Column, key string) (from, text string, ok bool) {
	source := c.SQL + "::jsonb"
	switch {
	case strings.HasPrefix(c.Type, "_") && key == "":
		return "unnest(" + c.SQL + ") AS listruns_e(v)", "listruns_e.v::text", true
	case c.Type == "jsonb":
	case d.major >= 16:
		source = "CASE WHEN pg_input_is_valid(" + d.Text(c) + ", 'jsonb') THEN " + source + " END"
	case c.Type == "json": // which may hold NUL or half a surrogate pair, unlike jsonb
		source = "CASE WHEN regexp_replace(" + d.Text(c) + `, E'\\\\ud[89ab]..\\\\ud[c-f]..', '', 'gi') !~* E'\\\\u(0000|d[89a-f])' THEN ` + source + " END"
	default:
		return "", "", false
	}
	if key != "" {
		source += " -> " + sqltext.Quote(key)
	}
	return "jsonb_path_query(" + source + ", '$[*]') AS listruns_e(v)",
		"CASE WHEN jsonb_typeof(listruns_e.v) NOT IN ('object', 'array') THEN listruns_e.v #>> '{}' END", true
}

func (postgres) Collect(text, from string) string {
	return "(SELECT json_agg(" + text + ")::text FROM " + from + ")"
}

func (postgres) SetIndex(c *Column) string {
	if c.Name == "" || c.Type != "jsonb" && c.Type != "_text" && c.Type != "_varchar" {
		return ""
	}
	return "USING gin (" + postgresTraits.Quote(c.Name) + ")"
}

// Contains has the forms that a GIN index serves.
func (d postgres) Contains(c *Column, key string, values []string) (sqltext.Cond, bool) {
	if c.Type == "_text" || c.Type == "_varchar" {
		return sqltext.Join(c.SQL+" && ARRAY[", "::text, ", "::text]::"+c.Cast, values...), true
	}
	var forms []sqltext.Cond
	for _, scalar := range scalars(values) {
		for _, value := range []string{scalar, "[" + scalar + "]"} {
			if key != "" {
				value = `{"` + key + `":` + value + "}"
			}
			forms = append(forms, sqltext.Wrap(c.SQL+" @> ", value, "::text::jsonb"))
		}
	}
	return sqltext.Or(forms...), c.Type == "jsonb"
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

func (postgres) Beyond(b Bound) sqltext.Cond { return rowBeyond(b) }

// Limit is hidden. When PostgreSQL expects fewer rows than a limit that it can
// see, it fetches them all and sorts, however many there turn out to be.
func (postgres) Limit(n int64, opaque bool) any {
	if opaque {
		return n
	}
	return sqltext.Wrap("(SELECT ", n, "::bigint)")
}
