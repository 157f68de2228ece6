package dialect

import (
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// MySQL is its dialect, and MariaDB's.
var MySQL Dialect = mysql{}

type mysql struct {
	mariaDB bool
	narrow  bool // the connection's character set lacks some characters
}

var mysqlTraits = Traits{
	Name: "MySQL or MariaDB", Version: "SELECT @@version",
	Syntax:    sqltext.Syntax{Comments: `--\s[^\n]*|#[^\n]*`, Quoted: `'(?:[^'\\]|''|\\.)*'|"(?:[^"\\]|""|\\.)*"|` + "`(?:[^`]|``)*`"},
	NameQuote: "`", Schemas: true, FoldsNames: true,
	Online:   "", // it takes the weakest lock that it can, and LOCK=NONE would fail where it cannot
	Streams:  true,
	Merge:    MergeLimited,
	Skips:    false, // it makes ranges of NOT IN, but none of a correlated bound
	Snapshot: sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead},
}

func (mysql) Traits() *Traits { return &mysqlTraits }

func (mysql) At(version string) (Dialect, error) {
	if strings.Contains(version, "MariaDB") {
		return mysql{mariaDB: true}, Require("MariaDB", version, "10.6")
	}
	return mysql{}, Require("MySQL", version, "8.0.23")
}

func (d mysql) Session(ctx context.Context, in fetch.Querier) (Dialect, error) {
	charset, err := fetch.Texts(ctx, in, "SELECT coalesce(@@character_set_results, 'utf8mb4')")
	d.narrow = strings.Join(charset, "") != "utf8mb4"
	return d, err
}

// Bounded is needed since the driver stops no query. No setting outlasts the statement.
func (d mysql) Bounded(ctx context.Context, text string) string {
	deadline, ok := ctx.Deadline()
	if !ok {
		return text
	}
	const step = 100 // it is rounded up, so that the context is the first to end
	ms := (max(0, time.Until(deadline).Milliseconds())/step + 1) * step
	if d.mariaDB {
		return fmt.Sprintf("SET STATEMENT max_statement_time = %.1f FOR %s", float64(ms)/1000, text)
	}
	return fmt.Sprintf("SELECT /*+ MAX_EXECUTION_TIME(%d) */%s", ms, strings.TrimPrefix(text, "SELECT"))
}

const mysqlTable = `table_schema = coalesce(nullif(?, ''), database()) AND table_name = ?`

var mysqlKinds = map[string]Kind{
	"char": Text, "varchar": Text, "tinytext": Text, "text": Text, "mediumtext": Text, "longtext": Text, "binary": Bytes, "varbinary": Bytes,
	"tinyint": Integer, "smallint": Integer, "mediumint": Integer, "int": Integer, "bigint": Integer,
	"uuid": UUID, "enum": Enum, "timestamp": Timestamp, "datetime": Timestamp, "double": Float, "decimal": Decimal,
}

func (mysql) Columns(ctx context.Context, in fetch.Querier, t Table) ([]Column, error) {
	return fetch.All(ctx, in, func(rows *sql.Rows, c *Column) error {
		err := rows.Scan(&c.Name, &c.Type, &c.Nullable, &c.Collation, &c.Charset, &c.Size, &c.Generated, &c.OnUpdate, &c.Decimals, &c.Default)
		c.Kind, c.Unbounded, c.SessionZone = mysqlKinds[c.Type], c.typeHas("text"), c.Type == "timestamp"
		c.Inexact = c.Kind == Text && strings.HasSuffix(c.Collation, "_ci")
		return err
	}, `SELECT column_name, lower(data_type), is_nullable = 'YES', coalesce(collation_name, ''),
			coalesce(character_set_name, ''),
			CASE data_type WHEN 'uuid' THEN 36 WHEN 'enum' THEN 2 ELSE coalesce(character_octet_length, 8) END,
			coalesce(generation_expression, ''), lower(extra) LIKE '%on update%', coalesce(datetime_precision, 0),
			coalesce(column_default, '')
		FROM information_schema.columns WHERE `+mysqlTable+` ORDER BY ordinal_position`, t.Schema, t.Name)
}

func (d mysql) Indexes(ctx context.Context, in fetch.Querier, t Table) ([]Index, error) {
	enabled, expression := "is_visible = 'YES'", "coalesce(column_name, replace(expression, char(92), ''))" // it escapes its quotes
	if d.mariaDB {
		enabled, expression = "ignored = 'NO'", "column_name"
	}
	return readIndexes(ctx, in, `SELECT index_name, index_type = 'BTREE' AND `+enabled+`, '',
			CASE WHEN sub_part IS NULL THEN coalesce(column_name, '') ELSE '' END, '', collation <=> 'D', `+expression+`
		FROM information_schema.statistics WHERE `+mysqlTable+` ORDER BY index_name, seq_in_index`, t.Schema, t.Name)
}

func (mysql) Labels(ctx context.Context, in fetch.Querier, t Table, c *Column) (labels []string, err error) {
	types, err := fetch.Texts(ctx, in, "SELECT column_type FROM information_schema.columns WHERE "+mysqlTable+" AND column_name = ?",
		t.Schema, t.Name, c.Name)
	// The type reads enum('a','it''s').
	unquote := strings.NewReplacer("''", "'", `\\`, `\`)
	for _, quoted := range regexp.MustCompile(`'(?:[^']|'')*'`).FindAllString(strings.Join(types, ""), -1) {
		labels = append(labels, unquote.Replace(quoted[1:len(quoted)-1]))
	}
	return labels, err
}

func (mysql) Partitions(context.Context, fetch.Querier, Table) ([]Table, error) { return nil, nil }
func (mysql) Secured(context.Context, fetch.Querier, Table, *Column, bool) (bool, error) {
	return false, nil
}
func (mysql) IndexPart(c *Column, _ bool) string { return mysqlTraits.Quote(c.Name) }

func (mysql) CountsRanges(context.Context, fetch.Querier, Table) (bool, error) { return false, nil }

func (mysql) KeyLimits(ctx context.Context, in fetch.Querier, t Table) (KeyLimits, error) {
	formats, err := fetch.Texts(ctx, in, "SELECT lower(concat_ws(' ', engine, row_format)) FROM information_schema.tables WHERE "+mysqlTable, t.Schema, t.Name)
	raise := "ALTER TABLE " + mysqlTraits.Qualify(t) + " ENGINE=InnoDB ROW_FORMAT=DYNAMIC"
	switch engine, format, _ := strings.Cut(strings.Join(formats, ""), " "); {
	case engine == "myisam":
		return KeyLimits{1000, 1000, raise}, err
	case engine == "aria":
		return KeyLimits{2300, 2300, raise}, err
	case format == "compact" || format == "redundant":
		return KeyLimits{3072, 767, raise}, err
	}
	return KeyLimits{3072, 3072, ""}, err
}

// Tie may be an expression, since an index cannot have a collation of its own.
func (d mysql) Tie(c *Column) (Column, string) {
	if d.Bytewise(c, c.Collation) {
		return *c, ""
	}
	return Column{SQL: d.Text(c), Kind: Bytes, Nullable: c.Nullable, Size: c.Size}, ""
}

// Shadow is a virtual column. On MariaDB, one that has an index would keep any
// later ALTER TABLE from running with LOCK=NONE.
func (d mysql) Shadow(t Table, c *Column, name string) string {
	bytes := mysqlTraits.Quote(c.Name)
	if d.mariaDB {
		return ""
	} else if c.Type == "char" {
		bytes = "RTRIM(" + bytes + ")" // or its padding would depend on sql_mode
	}
	return fmt.Sprintf("ALTER TABLE %s ADD COLUMN %s VARBINARY(%d) AS (%s) VIRTUAL INVISIBLE", mysqlTraits.Qualify(t), mysqlTraits.Quote(name), c.Size, bytes)
}

var mysqlName = regexp.MustCompile("^\"([^\"`]+)\"$")

// Expression keeps a name in double quotes from being taken for a text.
func (mysql) Expression(sql string) string { return mysqlName.ReplaceAllString(sql, "`$1`") }
func (mysql) AsText(sql string) string     { return "CONVERT(" + sql + " USING utf8mb4)" }

func (d mysql) Text(c *Column) string {
	if c.Kind == Bytes {
		return c.SQL
	} else if c.Kind == Text && c.Charset == "utf8mb4" {
		return d.Bytes(c)
	}
	return "CAST(" + d.AsText(c.SQL) + " AS BINARY)"
}

func (mysql) Bytes(c *Column) string { return "CAST(" + c.SQL + " AS BINARY)" }

func (d mysql) Selected(c *Column) string {
	if c.Kind == Integer || c.Kind == Timestamp || c.Kind == Float || c.Kind == Decimal {
		return d.Member(c)
	}
	return d.Text(c)
}

func (d mysql) Member(c *Column) string {
	const asText = "DATE_FORMAT(%s, '%%Y-%%m-%%d %%H:%%i:%%s.%%f')" // which is safe from the driver's parseTime and loc
	switch {
	case c.SessionZone:
		return fmt.Sprintf(asText, "TIMESTAMP '1970-01-01 00:00:00' + INTERVAL NULLIF("+d.Seconds(c)+", 0) SECOND")
	case c.Kind == Timestamp:
		return fmt.Sprintf(asText, c.SQL)
	case c.Type == "tinyint":
		return c.SQL + " + 0" // or the driver may take it for a boolean
	case d.narrow && (c.Kind == Text || c.Kind == Enum || c.Type == "json"):
		return d.Text(c)
	}
	return c.SQL
}

func (d mysql) Capped(c *Column, bytes int) string {
	return fmt.Sprintf("IF(LENGTH(%s) > %d, concat('#', LENGTH(%[1]s)), %[3]s)", c.SQL, bytes, d.Member(c))
}

func (mysql) Described(sql, typeName string) Column {
	name := strings.TrimPrefix(strings.ToLower(typeName), "unsigned ")
	return Column{SQL: sql, Kind: mysqlKinds[name], Type: name, Nullable: true, SessionZone: name == "timestamp", Decimals: 6}
}

// Keyed is false for an expression of text, whose collation is not known.
func (mysql) Keyed(c *Column) bool       { return c.Kind == Integer || c.Name != "" && c.IsKey() }
func (d mysql) Grouped(c *Column) string { return d.Selected(c) }
func (d mysql) Length(c *Column) string  { return "char_length(" + d.AsText(c.SQL) + ")" }

func (d mysql) Size(c *Column) string { return "LENGTH(" + d.Text(c) + ")" }

func (d mysql) Unusual(c *Column) string {
	return d.AsText(c.SQL) + " COLLATE utf8mb4_bin REGEXP " + unusual
}

// Searched has a collation under which no letter grows in lower case. MySQL would cut the text's end off.
func (d mysql) Searched(c *Column) sqltext.Cond {
	return sqltext.Text(d.AsText(c.SQL) + " COLLATE utf8mb4_bin")
}

func (mysql) Finds(text sqltext.Cond, part any) sqltext.Cond {
	return sqltext.Join("INSTR(CAST(", " AS BINARY), CAST(", " AS BINARY)) > 0", any(text), part)
}

func (d mysql) Marked(c *Column, mark string, choose func(string) string) string {
	return choose("concat(" + mark + ", " + d.Text(c) + ")")
}

func (mysql) Compared(c *Column) string   { return c.SQL }
func (mysql) Opaque(v any) any            { return v }
func (mysql) Serves(*Column, string) bool { return true }

func (mysql) Holds(_ *Column, v any) bool {
	text, _ := v.(string)
	return utf8.ValidString(text)
}

// Cast sends text in hex wherever the connection's character set might alter it.
func (d mysql) Cast(c *Column, v any) any {
	if bytes, ok := v.([]byte); ok && d.narrow {
		return sqltext.Wrap("UNHEX(", hex.EncodeToString(bytes), ")")
	} else if c.Kind == Decimal {
		return sqltext.Wrap("CAST(", v, " AS DECIMAL(30, 9))")
	}
	text, ok := v.(string)
	if !ok || isASCII(text) || !d.narrow && (c.Charset == "utf8mb4" || c.Charset == "") {
		return v
	}
	v = sqltext.Wrap("CONVERT(UNHEX(", hex.EncodeToString([]byte(text)), ") USING utf8mb4)")
	if c.Charset == "" {
		return v
	}
	// A bare value that the column's character set lacks would be an error.
	return sqltext.Wrap("CONVERT(", v, " USING "+c.Charset+") COLLATE "+c.Collation)
}

func (mysql) Literal(_ *Column, text string) string {
	if isASCII(text) {
		return sqltext.Quote(text)
	}
	return "_utf8mb4 X'" + hex.EncodeToString([]byte(text)) + "'"
}

func (d mysql) Exactly(c *Column, text string) (sqltext.Cond, bool) {
	if c.Kind == Text && c.Charset == "latin1" && isASCII(text) { // which has the same bytes there
		return sqltext.Compare(d.Bytes(c), "=", text), true
	}
	return sqltext.Compare(d.Text(c), "=", d.Cast(&Column{Kind: Bytes}, []byte(text))), true
}

func (mysql) Bytewise(c *Column, collation string) bool {
	// The other binary collations compare as if each text were padded with spaces.
	return c.Kind == Integer || c.Kind == Bytes || collation == "utf8mb4_0900_bin" ||
		strings.HasSuffix(collation, "_nopad_bin") && (strings.HasPrefix(collation, "utf8") || c.Charset == "ascii")
}

func (mysql) Spells(string, func(string) error) (bool, error) { return true, nil }

func (d mysql) Begins(c *Column, prefix string) sqltext.Cond {
	return sqltext.Wrap(c.SQL+" LIKE ", d.Cast(c, likePrefix(prefix)), " ESCAPE '!'")
}

func (mysql) Nanos(string, bool) string { return "" }

// Seconds does not go by way of the session's zone, in which an hour may come twice.
func (mysql) Seconds(c *Column) string { return "UNIX_TIMESTAMP(" + c.SQL + ")" }

// Near must name a time on the session's clock. If that is changed within two
// hours of t, it names one that is safely further out.
func (mysql) Near(c *Column, t time.Time, upTo bool) sqltext.Cond {
	const margin = 4 * 60 * 60
	op, at, out := " >= ", t.Unix(), int64(-margin)
	if upTo {
		op, at, out = " <= ", max(at, margin+1), margin
	}
	if at <= margin || at >= math.MaxInt32-margin { // some servers have no such time
		return sqltext.Text("1 = 1")
	}
	return sqltext.Cond{
		Texts: []string{
			c.SQL + op + "IF(FROM_UNIXTIME(", ") = FROM_UNIXTIME(", ") + INTERVAL 4 HOUR, FROM_UNIXTIME(", ") + INTERVAL ", " MICROSECOND, FROM_UNIXTIME(", "))",
		},
		Values: []any{at + margin/2, at - margin/2, at, int64(t.Nanosecond() / 1000), at + out},
	}
}

func (mysql) Offset(ctx context.Context, in fetch.Querier, c *Column) (int, bool, error) {
	const offset = "TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(%s)) - (%[1]s)"
	seconds, err := readOffset(ctx, in, "SELECT "+fmt.Sprintf(offset, "UNIX_TIMESTAMP()")+", "+fmt.Sprintf(offset, "UNIX_TIMESTAMP() + 182 * 86400"))
	def := strings.ToLower(c.Default)
	return seconds, strings.Contains(def, "current_timestamp") || strings.Contains(def, "now("), err
}

func (mysql) Bucket(c *Column, edges []any) sqltext.Cond { return bisect(c.SQL, edges, 0) }

// Elements does without JSON_CONTAINS, for which MariaDB's "\u00e9" is not "é".
func (d mysql) Elements(c *Column, key string) (from, text string, ok bool) {
	return fmt.Sprintf("JSON_TABLE(JSON_MERGE_PRESERVE('[]', JSON_EXTRACT(IF(JSON_VALID(%s), %[1]s, NULL), %s)), "+
		"'$[*]' COLUMNS (v TEXT CHARACTER SET utf8mb4 PATH '$')) AS listruns_e", d.AsText(c.SQL), d.Literal(nil, jsonPath(key))), "listruns_e.v", true
}

func (d mysql) Collect(text, from string) string {
	return "CAST((SELECT JSON_ARRAYAGG(" + d.AsText(text) + ") FROM " + from + ") AS BINARY)"
}

func (mysql) SetIndex(*Column) string { return "" }

// Contains has the form that a multi-valued index of MySQL serves.
func (d mysql) Contains(c *Column, key string, values []string) (sqltext.Cond, bool) {
	source := c.SQL
	if key != "" {
		source = "JSON_EXTRACT(" + source + ", " + d.Literal(nil, jsonPath(key)) + ")"
	}
	list := d.Cast(&Column{Kind: Text}, "["+strings.Join(scalars(values), ",")+"]")
	return sqltext.Wrap("JSON_OVERLAPS("+source+", CAST(", list, " AS JSON))"), c.Type == "json" && !d.mariaDB
}

func (mysql) Placeholder(int, any, bool) string { return "?" }
func (mysql) Hint(index string) string          { return " FORCE INDEX (" + mysqlTraits.Quote(index) + ")" }
func (mysql) EndsInRange([]Key) bool            { return false }
func (mysql) Limit(n int64, _ bool) any         { return n }

func (mysql) Pin(keys []Key, i int, value any, _ bool) sqltext.Cond {
	return sqltext.Compare(keys[i].Column, "=", value)
}

// Beyond is spelled with OR, since MySQL does not seek on a row value.
func (mysql) Beyond(b Bound) sqltext.Cond {
	return sqltext.Cond{
		Texts:  []string{"(" + b.Time + " " + b.Op + " ", " OR " + b.Time + " = ", " AND " + b.Tie + " " + b.Op + " ", ")"},
		Values: []any{b.AtTime, b.AtTime, b.AtTie},
	}
}
