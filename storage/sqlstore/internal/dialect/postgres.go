package dialect

import (
	"context"
	"database/sql"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// PostgreSQL is its dialect.
var PostgreSQL Dialect = newPostgres(0)

type postgres struct {
	major  int
	raw    bool // the connection passes text on in the database's encoding, which is not UTF-8
	extras Extras
}

func newPostgres(major int) *postgres {
	d := &postgres{major: major}
	d.extras = Extras{
		RowValues: true, LimitsBranches: true, SortsTies: major >= 13, Recursive: true,
		Milliseconds: "date_part('epoch', %s) * 1000",
		Bucket:       postgresBucket, Once: postgresOnce, Overlaps: postgresOverlaps,

		// When its statistics are missing or stale, or do not know a value, it will sort
		// or filter a whole tenant instead of seeking, and it takes no hints.
		Steering: &Steering{
			Opaque: "(SELECT %s)", NoSort: postgresNoSort(), Requires: "%s::regclass IS NOT NULL", Equal: d.equal, EndsInRange: d.endsInRange,
		},
	}
	return d
}

var postgresTraits = Traits{
	Name: "PostgreSQL", Version: "SELECT current_setting('server_version')",
	Syntax: sqltext.Syntax{
		Comments: `--[^\n]*`, QuestionOperator: true,
		Quoted: `'(?:[^']|'')*'|"(?:[^"]|"")*"|[Ee]'(?:[^'\\]|''|\\.)*'|\$(?:[\pL_][\pL\pN_]*)?\$`,
	},
	NameQuote: `"`, Schemas: true, Arrays: true,
	Bytewise: ` COLLATE "C"`,

	Text:     `(%s::text COLLATE "C")`, // which also drops the padding of CHAR(n)
	Length:   "length(%s)",
	Lower:    "lower(%s)",
	Concat:   "%s || %s",
	Contains: "strpos(%s, %s) > 0",
	Matches:  "%s ~ '^%s$'",
	Collect:  "(SELECT json_agg(%s)::text FROM %s)",

	Prepare:   false,                      // its drivers keep their own, and explicit ones break behind PgBouncer
	Conflicts: []string{"40001", "40P01"}, // a serialization failure, a deadlock
	Snapshot:  sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead},
	// Either the driver wrote the argument into the text, or the statement has a
	// name that no other text can have: a digest, or one that PgBouncer gave it.
	Bound: `SELECT strpos(current_query(), '$' || $1::text) = 0 OR EXISTS (SELECT FROM pg_catalog.pg_prepared_statements
		WHERE statement = current_query() AND name ~ '[0-9a-f]{32}|^PGBOUNCER_')`,
}

func (*postgres) Traits() *Traits          { return &postgresTraits }
func (d *postgres) Extras() *Extras        { return &d.extras }
func (*postgres) Placeholder(n int) string { return "$" + strconv.Itoa(n) }

func (*postgres) At(version string) (Dialect, error) {
	return newPostgres(numbers(version)[0]), Require("PostgreSQL", version, "12")
}

func (d *postgres) Session(ctx context.Context, in fetch.Querier) (Dialect, error) {
	session := newPostgres(d.major)
	_, err := fetch.All(ctx, in, func(rows *sql.Rows, _ *struct{}) error {
		session.extras.CanEncode = postgresCanEncode
		return rows.Scan(&session.extras.Encoding, &session.raw)
	}, "SELECT e, e = current_setting('client_encoding') FROM current_setting('server_encoding') AS e WHERE e <> 'UTF8'")
	return session, err
}

// postgresCanEncode asks, since a statement fails on an argument that cannot be converted.
func postgresCanEncode(text string, run func(string) error) (bool, error) {
	if isASCII(text) {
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

var postgresKinds = map[string]Kind{
	"text": Text, "varchar": Text, "bpchar": Text, "char": Text, "citext": Text, "int2": Integer, "int4": Integer, "int8": Integer,
	"uuid": UUID, "enum": Enum, "timestamp": Timestamp, "timestamptz": Timestamp, "float8": Float, "numeric": Decimal,
}

func (*postgres) Describe(sql, typeName string) Column {
	name := strings.ToLower(typeName)
	c := Column{SQL: sql, Kind: postgresKinds[name], Type: name, Cast: name, Nullable: true, Zoned: name == "timestamptz", Decimals: 6}
	c.Bytewise = c.Kind == Integer || c.Kind == UUID
	c.Exact = c.Bytewise || c.Kind == Enum
	if c.Kind == Text {
		c.Collation = "default" // as far as is known
	}
	if element, isArray := strings.CutPrefix(name, "_"); isArray {
		c.Cast = element + "[]"
	}
	return c
}

func (d *postgres) Read(c *Column) string {
	switch {
	case c.Encoding != "":
		return "convert_to(" + c.SQL + "::text, " + sqltext.Quote(c.Encoding) + ")"
	case c.Type == "bpchar":
		return d.Bytes(c)
	}
	return c.SQL
}

func (*postgres) Bytes(c *Column) string { return c.Text() }
func (*postgres) Size(c *Column) string  { return "octet_length(" + c.SQL + "::text)" }

func (d *postgres) Holds(c *Column, text string) bool {
	padded := c.Type == "bpchar" && strings.HasSuffix(text, " ")
	return (d.raw || utf8.ValidString(text)) && !strings.Contains(text, "\x00") && !padded
}

func (*postgres) Arg(c *Column, value any) any {
	switch {
	case c.Kind == Enum: // a cast would fail on a label that does not exist
		return sqltext.Wrap("(SELECT l FROM unnest(enum_range(NULL::"+c.Cast+")) AS l WHERE l::text = ", value, "::text)")
	case c.Encoding != "":
		return sqltext.Wrap("convert_from(", []byte(value.(string)), "::bytea, "+sqltext.Quote(c.Encoding)+")::"+postgresType(c))
	}
	return sqltext.Wrap("", value, "::"+postgresType(c))
}

func (*postgres) Literal(c *Column, text string) string {
	return sqltext.Quote(text) + "::" + postgresType(c)
}

// postgresType returns the type of what c is compared with.
func postgresType(c *Column) string {
	switch {
	case c.Kind == Integer:
		return "bigint"
	case c.Type == "varchar" || c.Cast == "":
		return "text"
	}
	return c.Cast
}

func (*postgres) Begins(c *Column, prefix string) sqltext.Cond {
	return sqltext.Wrap(c.Text()+" LIKE ", likePrefix(prefix), "::text ESCAPE '!'")
}

func (d *postgres) Elements(c *Column, key string) (from, text string, ok bool) {
	if strings.HasPrefix(c.Type, "_") && key == "" {
		return "unnest(" + c.SQL + ") AS listruns_e(v)", "listruns_e.v", true
	}
	source, ok := d.jsonb(c)
	if key != "" {
		source += " -> " + sqltext.Quote(key)
	}
	return postgresElements(source), postgresScalar, ok
}

func (d *postgres) Entries(c *Column) (from, key, text string, ok bool) {
	source, ok := d.jsonb(c)
	// Every name that is asked for meets the condition, which keeps the planner's estimate low.
	from = "jsonb_each(CASE WHEN jsonb_typeof(" + source + ") = 'object' THEN " + source + " END) AS listruns_k(k, v) " +
		"JOIN " + postgresElements("listruns_k.v") + " ON length(listruns_k.k) BETWEEN 0 AND 1024"
	return from, "listruns_k.k", postgresScalar, ok
}

// postgresElements does without jsonb_path_query, of which the planner expects 1,000 rows. That makes
// a page seem costly enough to be compiled just in time, which takes far longer than reading it.
func postgresElements(jsonb string) string {
	return "jsonb_array_elements(jsonb_path_query_array(" + jsonb + ", '$[*]')) AS listruns_e(v)"
}

const postgresScalar = "CASE WHEN jsonb_typeof(listruns_e.v) NOT IN ('object', 'array') THEN listruns_e.v #>> '{}' END"

// jsonb returns c as that type, or NULL if it is no JSON. It reports false if that would be an error.
func (d *postgres) jsonb(c *Column) (string, bool) {
	cast := c.SQL + "::jsonb"
	switch {
	case c.Type == "jsonb":
		return cast, true
	case d.major >= 16:
		return "CASE WHEN pg_input_is_valid(" + c.SQL + "::text, 'jsonb') THEN " + cast + " END", true
	}
	// The type json may hold NUL, half a surrogate pair or a number of any size, unlike jsonb.
	const valid = `::text, E'\\\\ud[89ab]..\\\\ud[c-f]..', '', 'gi') !~* E'\\\\u(0000|d[89a-f])|[:,[]\\s*-?[0-9.]+e[-+]?0*[1-9][0-9]{4,}\\s*[],}]'`
	return "CASE WHEN regexp_replace(" + c.SQL + valid + " THEN " + cast + " END", c.Type == "json"
}

func postgresBucket(c *Column, edges []any) sqltext.Cond {
	return sqltext.Join("width_bucket("+c.SQL+"::"+postgresType(c)+", (SELECT ARRAY[", ", ", "]))", edges...)
}

func postgresOnce(value string, expression func(string) string) string {
	return "(SELECT " + expression("listruns_e.v") + " FROM (SELECT " + value + " AS v OFFSET 0) AS listruns_e)"
}

// postgresOverlaps has the forms that a GIN index serves.
func postgresOverlaps(c *Column, key string, values []string) (sqltext.Cond, bool) {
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

// postgresNoSort returns constants, which change no order and cost nothing. But the
// planner takes these for 320 MB a row, which no sort could hold in memory. It
// does the work of enable_sort = off without a transaction or a round trip.
func postgresNoSort() (s string) {
	const longest = 10485760
	for i := range 8 {
		s += ", NULL::char(" + strconv.Itoa(longest-i) + ")"
	}
	return s
}

// equal compares keys with an array of one value: PostgreSQL drops a column from
// ORDER BY once it equals a constant, and an index without it then serves as
// well. Before version 17 an array keeps the order only on the first column.
// There the last key gets a range, which would not end a scan anywhere else,
// and which version 18 does not seek beyond.
func (d *postgres) equal(keys []Key, i int, value any, ascending bool) sqltext.Cond {
	key := sqltext.Text(keys[i].Column)
	switch {
	case i == 0 || !d.endsInRange(len(keys)):
		return sqltext.Format("%s = ANY(ARRAY[%s])", key, value)
	case i < len(keys)-1:
		// Nothing in the order demands this key, so it must seem selective, also
		// to statistics that have seen only one value. The bounds see to that.
		return sqltext.Format("%s = %s AND %s BETWEEN %s AND %s", key, value, key, value, value)
	}
	start, end := "<=", ">="
	if ascending != keys[i].Reversed {
		start, end = end, start
	}
	// Two plain bounds would be taken to match so few rows that an index
	// without one of the middle keys would seem as good.
	return sqltext.Format("%s "+start+" %s AND (%s, %s) "+end+" (%s, %s)", key, value, key, key, value, value)
}

func (d *postgres) endsInRange(keys int) bool { return d.major < 17 && keys > 1 }
