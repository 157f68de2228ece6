package dialect

import (
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// MySQL is its dialect, and MariaDB's.
var MySQL Dialect = newMySQL(false)

type mysql struct {
	mariaDB bool
	narrow  bool // the connection's character set lacks some characters
	extras  Extras
}

func newMySQL(mariaDB bool) *mysql {
	d := &mysql{mariaDB: mariaDB}
	const running = " FROM information_schema.processlist WHERE id <> connection_id() AND instr(info, ?) > 0"
	d.extras = Extras{
		LimitsBranches: true,
		Hint:           " FORCE INDEX (%s)",
		Seconds:        "UNIX_TIMESTAMP(%s)", // not by way of the session's zone, in which an hour may come twice
		IsDate:         "TO_DAYS(%s) IS NOT NULL",
		Milliseconds:   "TIMESTAMPDIFF(MICROSECOND, '1970-01-01', %s) / 1000",
		Near:           mysqlNear,
		WithTimeout:    d.withTimeout,
	}
	if mariaDB {
		d.extras.Running, d.extras.Kill = "SELECT query_id"+running, "KILL QUERY ID "
	} else {
		d.extras.Running, d.extras.Kill = "SELECT id"+running, "KILL QUERY "
		d.extras.Overlaps = d.overlaps
	}
	return d
}

var mysqlTraits = Traits{
	Name: "MySQL or MariaDB", Version: "SELECT @@version",
	Syntax:    sqltext.Syntax{Comments: `--\s[^\n]*|#[^\n]*`, Quoted: `'(?:[^'\\]|''|\\.)*'|"(?:[^"\\]|""|\\.)*"|` + "`(?:[^`]|``)*`"},
	NameQuote: "`", Schemas: true, FoldsNames: true,

	Text:     "CONVERT(%s USING utf8mb4)",
	Length:   "char_length(%s)",
	Lower:    "lower(%s COLLATE utf8mb4_bin)", // under others a letter may grow, and MySQL then cuts the text's end off
	Concat:   "concat(%s, %s)",
	Contains: "instr(CAST(%s AS BINARY), CAST(%s AS BINARY)) > 0",
	Matches:  "%s COLLATE utf8mb4_bin REGEXP '^%s$'",
	Collect:  "CAST((SELECT JSON_ARRAYAGG(%s) FROM %s) AS BINARY)",

	Snapshot: sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead},
}

func (*mysql) Traits() *Traits        { return &mysqlTraits }
func (d *mysql) Extras() *Extras      { return &d.extras }
func (*mysql) Placeholder(int) string { return "?" }

func (*mysql) At(version string) (Dialect, error) {
	if strings.Contains(version, "MariaDB") {
		return newMySQL(true), Require("MariaDB", version, "10.6")
	}
	return newMySQL(false), Require("MySQL", version, "8.0.23")
}

func (d *mysql) Session(ctx context.Context, in fetch.Querier) (Dialect, error) {
	charset, err := fetch.Texts(ctx, in, "SELECT coalesce(@@character_set_results, 'utf8mb4')")
	session := newMySQL(d.mariaDB)
	session.narrow = strings.Join(charset, "") != "utf8mb4"
	return session, err
}

var mysqlKinds = map[string]Kind{
	"char": Text, "varchar": Text, "tinytext": Text, "text": Text, "mediumtext": Text, "longtext": Text, "binary": Bytes, "varbinary": Bytes,
	"tinyint": Integer, "smallint": Integer, "mediumint": Integer, "int": Integer, "bigint": Integer,
	"uuid": UUID, "enum": Enum, "timestamp": Timestamp, "datetime": Timestamp, "double": Float, "decimal": Decimal,
}

func (*mysql) Describe(sql, typeName string) Column {
	name := strings.TrimPrefix(strings.ToLower(typeName), "unsigned ")
	c := Column{SQL: sql, Kind: mysqlKinds[name], Type: name, Nullable: true, SessionZone: name == "timestamp", Decimals: 6}
	c.Unsigned = c.Kind == Integer // as far as a comparison is concerned
	c.Bytewise = c.Kind == Integer || c.Kind == Bytes
	c.Exact = c.Bytewise || c.Kind == UUID
	return c
}

func (d *mysql) Read(c *Column) string {
	const asText = "DATE_FORMAT(%s, '%%Y-%%m-%%d %%H:%%i:%%s.%%f')" // which is safe from the driver's parseTime and loc
	switch {
	case c.SessionZone:
		return fmt.Sprintf(asText, "TIMESTAMP '1970-01-01 00:00:00' + INTERVAL NULLIF(UNIX_TIMESTAMP("+c.SQL+"), 0) SECOND")
	case c.Kind == Timestamp:
		return fmt.Sprintf(asText, c.SQL)
	case c.Type == "tinyint":
		return c.SQL + " + 0" // or the driver may take it for a boolean
	case c.Kind == Text || c.Kind == Enum || c.Kind == UUID || c.Type == "json":
		return d.Bytes(c) // whatever the connection's character set is
	}
	return c.SQL
}

func (*mysql) Bytes(c *Column) string {
	switch {
	case c.Kind == Bytes:
		return c.SQL
	case c.Kind == Text && c.Charset == "utf8mb4":
		return "CAST(" + c.SQL + " AS BINARY)"
	}
	return "CAST(" + c.Text() + " AS BINARY)"
}

func (d *mysql) Size(c *Column) string           { return "length(" + d.Bytes(c) + ")" }
func (*mysql) Holds(_ *Column, text string) bool { return utf8.ValidString(text) }

// Arg sends text in hex wherever the connection's character set might alter it.
func (d *mysql) Arg(c *Column, value any) any {
	text, isText := value.(string)
	switch {
	case c.Kind == Decimal:
		return sqltext.Wrap("CAST(", value, " AS DECIMAL(30, 9))")
	case !isText || isASCII(text):
		return value
	}
	bytes := sqltext.Wrap("UNHEX(", hex.EncodeToString([]byte(text)), ")")
	switch {
	case c.Kind == Bytes:
		return bytes
	case !d.narrow && (c.Charset == "utf8mb4" || c.Charset == ""):
		return value
	case c.Charset == "":
		return sqltext.Wrap("CONVERT(", bytes, " USING utf8mb4)")
	}
	// A bare value that the column's character set lacks would be an error.
	return sqltext.Wrap("CONVERT(CONVERT(", bytes, " USING utf8mb4) USING "+c.Charset+") COLLATE "+c.Collation)
}

func (*mysql) Literal(_ *Column, text string) string {
	if isASCII(text) {
		return sqltext.Quote(text)
	}
	return "_utf8mb4 X'" + hex.EncodeToString([]byte(text)) + "'"
}

func (d *mysql) Begins(c *Column, prefix string) sqltext.Cond {
	return sqltext.Wrap(c.SQL+" LIKE ", d.Arg(c, likePrefix(prefix)), " ESCAPE '!'")
}

// Elements does without JSON_CONTAINS, for which MariaDB's "\u00e9" is not "é".
func (d *mysql) Elements(c *Column, key string) (from, text string, ok bool) {
	return mysqlElements(c, d.Literal(nil, jsonPath(key))), "listruns_e.v", true
}

func (*mysql) Entries(c *Column) (from, key, text string, ok bool) {
	keys := "JSON_TABLE(JSON_KEYS(" + mysqlJSON(c) + "), " + mysqlTexts + ") AS listruns_k, "
	return keys + mysqlElements(c, "concat('$.', JSON_QUOTE(listruns_k.v))"), "listruns_k.v", "listruns_e.v", true
}

const mysqlTexts = "'$[*]' COLUMNS (v TEXT CHARACTER SET utf8mb4 PATH '$')"

func mysqlJSON(c *Column) string { return fmt.Sprintf("IF(JSON_VALID(%s), %[1]s, NULL)", c.Text()) }

func mysqlElements(c *Column, path string) string {
	return "JSON_TABLE(JSON_MERGE_PRESERVE('[]', JSON_EXTRACT(" + mysqlJSON(c) + ", " + path + ")), " + mysqlTexts + ") AS listruns_e"
}

// MySQL's JSON has types of its own for times and bytes, which equal no string.
var mysqlOwnJSON = regexp.MustCompile(`^(\d{4}-\d\d-\d\d|-?\d+:\d\d:|base64:)`)

// overlaps has the form that a multi-valued index serves.
func (d *mysql) overlaps(c *Column, key string, values []string) (sqltext.Cond, bool) {
	source := c.SQL
	if key != "" {
		source = "JSON_EXTRACT(" + source + ", " + d.Literal(nil, jsonPath(key)) + ")"
	}
	list := d.Arg(&Column{Kind: Text}, "["+strings.Join(scalars(values), ",")+"]")
	ok := c.Type == "json" && !slices.ContainsFunc(values, mysqlOwnJSON.MatchString)
	return sqltext.Wrap("JSON_OVERLAPS("+source+", CAST(", list, " AS JSON))"), ok
}

// mysqlNear must name a time on the session's clock. If that is changed within two
// hours of t, it names one that is safely further out.
func mysqlNear(c *Column, t time.Time, upTo bool) sqltext.Cond {
	const margin = 4 * 60 * 60
	op, at, out := " >= ", t.Unix(), int64(-margin)
	if upTo {
		op, at, out = " <= ", max(at, margin+1), margin
	}
	if at <= margin || at >= math.MaxInt32-margin { // some servers have no such time
		return sqltext.Text("1 = 1")
	}
	const bound = "IF(FROM_UNIXTIME(%s) = FROM_UNIXTIME(%s) + INTERVAL 4 HOUR, FROM_UNIXTIME(%s) + INTERVAL %s MICROSECOND, FROM_UNIXTIME(%s))"
	return sqltext.Wrap(c.SQL+op, sqltext.Format(bound, at+margin/2, at-margin/2, at, int64(t.Nanosecond()/1000), at+out), "")
}

// withTimeout sets nothing that outlasts the statement.
func (d *mysql) withTimeout(ctx context.Context, statement string) string {
	deadline, ok := ctx.Deadline()
	if !ok {
		return statement
	}
	const step = 100 // it is rounded up, so that the context is the first to end
	ms := (max(0, time.Until(deadline).Milliseconds())/step + 1) * step
	if d.mariaDB {
		return fmt.Sprintf("SET STATEMENT max_statement_time = %.1f FOR %s", float64(ms)/1000, statement)
	}
	return strings.Replace(statement, "SELECT", fmt.Sprintf("SELECT /*+ MAX_EXECUTION_TIME(%d) */", ms), 1)
}
