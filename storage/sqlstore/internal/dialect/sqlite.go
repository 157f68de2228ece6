package dialect

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// SQLite is its dialect.
var SQLite Dialect = sqlite{}

type sqlite struct {
	sizes bool // it has octet_length, which does not load the value
}

var sqliteTraits = Traits{
	Name: "SQLite", Version: "SELECT sqlite_version()",
	Syntax:    sqltext.Syntax{Comments: `--[^\n]*`, Quoted: `'(?:[^']|'')*'|"(?:[^"]|"")*"|\[[^\]]*\]|` + "`(?:[^`]|``)*`"},
	NameQuote: `"`, FoldsNames: true, Untyped: true,

	// Its catalogue does not say what collation a column has. Even a row id needs
	// the clause, or a seek on (time, id) uses the time alone.
	Bytewise: " COLLATE BINARY", Compare: " COLLATE BINARY",

	Text:     "CAST(%s AS TEXT)",
	Length:   "length(%s)",
	Lower:    "lower(%s)",
	Concat:   "CAST(%s || %s AS BLOB)",
	Contains: "instr(%s, %s) > 0", // LIKE stops at NUL, and obeys a pragma
	Matches:  "%s GLOB '%s'",
	Collect:  "CAST((SELECT json_group_array(%s) FROM %s) AS BLOB)",

	// Its Snapshot is not ReadOnly. For that ncruces sets a pragma, after which the
	// connection compiles every prepared statement again.
	Prepare: true, OneWriter: true,
	// The drivers share no error type, but all pass on SQLite's own words. The
	// last two are those of a shared cache.
	Locked:   []string{"database is locked", "table is locked", "schema is locked"},
	Fileless: "SELECT file = '' FROM pragma_database_list WHERE name = 'main'",
}

var sqliteExtras = Extras{
	RowValues: true, MergesUnions: true, SortsTies: true, Recursive: true, CountsRanges: true,
	Hint:         " INDEXED BY %s",
	Selective:    "likelihood(%s, 0.000001)",
	Nanos:        sqliteNanos,
	Milliseconds: "(julianday(%s) - 2440587.5) * 864e5",
	// One driver, modernc, obeys a deadline only until the first row.
	Eager: [2]string{"WITH listruns_page AS MATERIALIZED (", ") SELECT * FROM listruns_page"},
}

func (sqlite) Traits() *Traits { return &sqliteTraits }
func (sqlite) Extras() *Extras { return &sqliteExtras }

func (sqlite) At(version string) (Dialect, error) {
	return sqlite{sizes: Require("SQLite", version, "3.43") == nil}, Require("SQLite", version, "3.35")
}

func (d sqlite) Session(context.Context, fetch.Querier) (Dialect, error) { return d, nil }

// Placeholder is no bare ?. Whenever one is bound anew, SQLite compiles the
// statement again if that is its limit, or if it has statistics.
func (sqlite) Placeholder(int) string { return "+?" }

// Describe follows the rules by which SQLite gives a declared type its affinity.
func (sqlite) Describe(sql, typeName string) Column {
	c := Column{SQL: sql, Type: strings.ToLower(typeName), Nullable: true, Collation: "BINARY"}
	has := func(words ...string) bool {
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(c.Type, word) })
	}
	switch {
	case has("int"):
		c.Kind, c.Exact = Integer, true
	case has("char", "clob", "text"):
		c.Kind, c.Exact = Text, true
	case has("real", "floa", "doub"):
		c.Kind = Float
	case has("numeric", "decimal"):
		c.Kind, c.Exact, c.Loose = Integer, true, true
	case c.Type == "" || has("blob"):
		c.Loose = true
	default: // such as DATETIME
		c.Kind, c.Loose = Text, true
	}
	return c
}

func (d sqlite) Read(c *Column) string {
	if c.Kind == Text {
		return d.Bytes(c)
	}
	return "+" + c.SQL // without its declared type, which a driver may act on
}

func (sqlite) Bytes(c *Column) string { return "CAST(" + c.SQL + " AS BLOB)" }

func (d sqlite) Size(c *Column) string {
	if d.sizes {
		return "octet_length(" + c.SQL + ")"
	}
	return "length(" + d.Bytes(c) + ")"
}

func (sqlite) Holds(*Column, string) bool            { return true }
func (sqlite) Literal(_ *Column, text string) string { return sqltext.Quote(text) }

func (sqlite) Arg(c *Column, value any) any {
	if c.Kind == Bytes {
		return sqltext.Wrap("CAST(", value, " AS BLOB)")
	}
	return value
}

// Begins lets every BLOB through, since those sort after all texts. A loose column
// would take a bound such as '4' for a number.
func (sqlite) Begins(c *Column, prefix string) sqltext.Cond {
	column := sqltext.Text(c.Compared())
	if c.Loose || prefix == "" || strings.HasSuffix(prefix, "\xff") {
		return c.Present()
	}
	beyond := []byte(prefix)
	beyond[len(beyond)-1]++
	return sqltext.Format("(%s >= %s AND %s < %s OR %s >= x'')", column, prefix, column, string(beyond), column)
}

func (sqlite) Elements(c *Column, key string) (from, text string, ok bool) {
	const each = "json_each(CASE WHEN NOT json_valid(%s) THEN NULL WHEN json_type(%[1]s, %s) <> 'object' THEN %[1]s END, %[2]s) AS listruns_e"
	from = fmt.Sprintf(each, c.Text(), sqltext.Quote(jsonPath(key)))
	return from, sqliteScalar("listruns_e"), true
}

func (sqlite) Entries(c *Column) (from, key, text string, ok bool) {
	const each = "json_each(CASE WHEN NOT json_valid(%s) THEN NULL WHEN json_type(%[1]s) = 'object' THEN %[1]s END) AS listruns_k, " +
		"json_each(CASE listruns_k.type WHEN 'array' THEN listruns_k.value ELSE '[0]' END) AS listruns_e"
	text = "CASE listruns_k.type WHEN 'array' THEN " + sqliteScalar("listruns_e") + " ELSE " + sqliteScalar("listruns_k") + " END"
	return fmt.Sprintf(each, c.Text()), "listruns_k.key", text, true
}

// sqliteScalar returns the value of a row of json_each, or NULL if that is no scalar.
func sqliteScalar(row string) string {
	return fmt.Sprintf("CASE WHEN %s.type IN ('true', 'false') THEN %[1]s.type ELSE %[1]s.atom END", row)
}

// spelledTime reads seconds as a number, or text such as 2026-01-02 15:04:05.5 +0100 CET:
// with T or a space, any fraction, and an offset in any form, or none. It uses
// only old functions, since every program that writes to the table must have
// them. The first GLOB keeps 'now' from strftime, which would fail that write.
//
// Hosts have it in their indexes, so its text must not change.
const spelledTime = `CASE WHEN {x} GLOB '????-??-??*' AND {known} THEN ` +
	`(strftime('%s', substr({x}, 1, 19)) - {hhmm} / 100 * 3600 - {hhmm} % 100 * 60) * 1000000000 + ` +
	`CAST(round(CAST('0' || substr({x}, 20) AS REAL) * 1000000000) AS INTEGER) ` +
	`WHEN typeof({x}) IN ('integer', 'real') AND {x} > 10000000 THEN CAST(round({x} * 1000000) AS INTEGER) * 1000 END`

func sqliteNanos(sql string, zoneless bool) string {
	zone := "ltrim(substr(" + sql + ", 20), '.0123456789 ')"
	known := "substr(" + zone + ", 1, 1) IN ('', 'Z', 'z', 'U', '+', '-')"
	if zoneless {
		known = zone + " = ''"
	}
	hhmm := "CAST(substr(replace(" + zone + ", ':', '') || '00', 1, 5) AS INTEGER)"
	return strings.NewReplacer("{x}", sql, "{known}", known, "{hhmm}", hhmm).Replace(spelledTime)
}
