package dialect

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// MySQL is its dialect, and MariaDB's.
var MySQL Dialect = mysql{}

type mysql struct{ mariaDB bool }

var mysqlTraits = Traits{
	Name: "MySQL or MariaDB", Version: "SELECT @@version",
	Syntax:    sqltext.Syntax{Comments: `--\s[^\n]*|#[^\n]*`, Quoted: `'(?:[^'\\]|''|\\.)*'|"(?:[^"\\]|""|\\.)*"|` + "`(?:[^`]|``)*`"},
	NameQuote: "`", Schemas: true, FoldsNames: true, MaxKey: 3072,
	Online:   "", // it takes the weakest lock that it can, and LOCK=NONE would fail where it cannot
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

// Bounded is needed since the driver stops no query. No setting outlasts the statement.
func (d mysql) Bounded(ctx context.Context, text string, inUTC bool) string {
	var mariaDB, mySQL []string
	if deadline, ok := ctx.Deadline(); ok {
		// Rounded up, so that the context is the first to end.
		const step = 100
		ms := (max(0, time.Until(deadline).Milliseconds())/step + 1) * step
		mariaDB = append(mariaDB, fmt.Sprintf("max_statement_time = %.1f", float64(ms)/1000))
		mySQL = append(mySQL, fmt.Sprintf("MAX_EXECUTION_TIME(%d)", ms))
	}
	if inUTC {
		mariaDB, mySQL = append(mariaDB, "time_zone = '+00:00'"), append(mySQL, "SET_VAR(time_zone = '+00:00')")
	}
	switch {
	case mySQL == nil:
		return text
	case d.mariaDB:
		return "SET STATEMENT " + strings.Join(mariaDB, ", ") + " FOR " + text
	}
	return "SELECT /*+ " + strings.Join(mySQL, " ") + " */" + strings.TrimPrefix(text, "SELECT")
}

const mysqlTable = `table_schema = coalesce(nullif(?, ''), database()) AND table_name = ?`

var mysqlKinds = map[string]Kind{
	"char": Text, "varchar": Text, "tinytext": Text, "text": Text, "mediumtext": Text, "longtext": Text, "binary": Bytes, "varbinary": Bytes,
	"tinyint": Integer, "smallint": Integer, "mediumint": Integer, "int": Integer, "bigint": Integer,
	"uuid": UUID, "enum": Enum, "timestamp": Timestamp, "datetime": Timestamp,
}

func (d mysql) Columns(ctx context.Context, in fetch.Querier, t Table) ([]Column, error) {
	return fetch.All(ctx, in, func(rows *sql.Rows, c *Column) error {
		err := rows.Scan(&c.Name, &c.Type, &c.Nullable, &c.Collation, &c.Charset, &c.Size, &c.Generated, &c.OnUpdate, &c.Decimals)
		c.Kind, c.Unbounded, c.SessionZone = mysqlKinds[c.Type], c.typeHas("text"), c.Type == "timestamp"
		c.Inexact = c.Kind == Text && !d.Bytewise(c, c.Collation) && !strings.HasSuffix(c.Collation, "_cs")
		return err
	}, `SELECT column_name, lower(data_type), is_nullable = 'YES', coalesce(collation_name, ''),
			coalesce(character_set_name, ''),
			CASE data_type WHEN 'uuid' THEN 36 WHEN 'enum' THEN 2 ELSE coalesce(character_octet_length, 8) END,
			coalesce(generation_expression, ''), lower(extra) LIKE '%on update%', coalesce(datetime_precision, 0)
		FROM information_schema.columns WHERE `+mysqlTable+` ORDER BY ordinal_position`, t.Schema, t.Name)
}

func (d mysql) Indexes(ctx context.Context, in fetch.Querier, t Table) ([]Index, error) {
	enabled := "is_visible = 'YES'"
	if d.mariaDB {
		enabled = "ignored = 'NO'"
	}
	return readIndexes(ctx, in, `SELECT index_name, index_type = 'BTREE' AND `+enabled+`, '',
			CASE WHEN sub_part IS NULL THEN coalesce(column_name, '') ELSE '' END, '', collation <=> 'D'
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

// Shadow is a virtual column, since an index cannot have a collation of its own.
func (d mysql) Shadow(t Table, c *Column, name string) (*Column, string) {
	if d.Bytewise(c, c.Collation) {
		return nil, ""
	}
	bytes := mysqlTraits.Quote(c.Name)
	switch c.Type {
	case "char":
		bytes = "RTRIM(" + bytes + ")" // or its padding would depend on sql_mode
	case "uuid":
		bytes = "CAST(" + bytes + " AS CHAR CHARACTER SET ascii)"
	}
	return &Column{Name: name, Size: c.Size, Kind: Bytes, SQL: c.SQL}, fmt.Sprintf(
		"ALTER TABLE %s ADD COLUMN %s VARBINARY(%d) AS (%s) VIRTUAL INVISIBLE", mysqlTraits.Qualify(t), mysqlTraits.Quote(name), c.Size, bytes)
}

var mysqlName = regexp.MustCompile("^\"([^\"`]+)\"$")

// Expression keeps a name in double quotes from being taken for a text.
func (mysql) Expression(sql string) string { return mysqlName.ReplaceAllString(sql, "`$1`") }
func (mysql) AsText(sql string) string     { return "CONVERT(" + sql + " USING utf8mb4)" }

func (d mysql) Text(c *Column) string {
	if c.Kind == Bytes {
		return c.SQL
	}
	return "CAST(" + d.AsText(c.SQL) + " AS BINARY)"
}

func (d mysql) Selected(c *Column) string {
	if c.Kind == Integer || c.Kind == Timestamp {
		return d.Member(c)
	}
	return d.Text(c)
}

func (mysql) Member(c *Column) string {
	if c.Kind == Timestamp { // as text, it is safe from the driver's parseTime and loc
		return "DATE_FORMAT(" + c.SQL + ", '%Y-%m-%d %H:%i:%s.%f')"
	}
	return c.SQL
}

func (d mysql) Marked(c *Column, mark string, choose func(string) string) string {
	return choose("concat(" + mark + ", " + d.Text(c) + ")")
}

func (mysql) Compared(c *Column) string                { return c.SQL }
func (mysql) Literal(_ *Column, literal string) string { return literal }
func (mysql) Serves(*Column, string) bool              { return true }

func (mysql) Holds(_ *Column, v any) bool {
	text, _ := v.(string)
	return utf8.ValidString(text)
}

func (mysql) Typed(c *Column, v any) any {
	if c.Kind == Text && c.Charset != "utf8mb4" && c.Name != "" {
		// A bare value that the character set lacks would be an error.
		return sqltext.Wrap("CONVERT(CONVERT(", v, " USING utf8mb4) USING "+c.Charset+") COLLATE "+c.Collation)
	}
	return v
}

func (d mysql) Exactly(c *Column, text string) (sqltext.Cond, bool) {
	return sqltext.Compare(d.Text(c), "=", []byte(text)), true
}

func (mysql) Bytewise(c *Column, collation string) bool {
	return c.Kind == Integer || c.Kind == Bytes ||
		strings.HasSuffix(collation, "_bin") && (strings.HasPrefix(collation, "utf8") || c.Charset == "ascii")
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
