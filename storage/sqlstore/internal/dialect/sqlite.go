package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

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
	Merge: MergePlain, Skips: true, Guesses: true,
	// One driver, modernc, obeys a deadline only until the first row.
	Sifted: [2]string{"WITH listruns_page AS MATERIALIZED (", ") SELECT * FROM listruns_page"},
	// Its Snapshot is not ReadOnly. For that ncruces sets a pragma, after which the
	// connection compiles every prepared statement again.
	Prepare: true, OneWriter: true,
	// The drivers share no error type, but all pass on SQLite's own words. The
	// last two are those of a shared cache.
	Locked:   []string{"database is locked", "table is locked", "schema is locked"},
	Fileless: "SELECT file = '' FROM pragma_database_list WHERE name = 'main'",
}

func (sqlite) Traits() *Traits                                           { return &sqliteTraits }
func (sqlite) Bounded(_ context.Context, statement string) string        { return statement }
func (d sqlite) Session(context.Context, fetch.Querier) (Dialect, error) { return d, nil }

func (sqlite) At(version string) (Dialect, error) {
	return sqlite{sizes: Require("SQLite", version, "3.43") == nil}, Require("SQLite", version, "3.35")
}

func (sqlite) Columns(ctx context.Context, in fetch.Querier, t Table) ([]Column, error) {
	if encoding, err := fetch.Texts(ctx, in, "PRAGMA encoding"); err != nil || !slices.Contains(encoding, "UTF-8") {
		return nil, cmp.Or(err, errors.New("the database is not in UTF-8, so its text does not sort as a list does"))
	}
	return fetch.All(ctx, in, func(rows *sql.Rows, c *Column) error {
		err := rows.Scan(&c.Name, &c.Type, &c.RowID, &c.Nullable, &c.Default)
		switch {
		case c.typeHas("int", "numeric", "decimal"):
			c.Kind = Integer
		case c.typeHas("real", "floa", "doub"):
			c.Kind = Float
		case c.Type != "" && !c.typeHas("blob"):
			c.Kind = Text
		}
		c.Loose = !c.typeHas("int", "char", "clob", "text", "real", "floa", "doub") // such as DATETIME
		c.Nullable = c.Nullable && !c.RowID                                         // any other primary key can be NULL
		return err
	}, `SELECT name, lower(type), pk = 1 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk'), NOT "notnull", coalesce(dflt_value, '')
		FROM pragma_table_xinfo(?1)`, t.Name)
}

func (sqlite) Indexes(ctx context.Context, in fetch.Querier, t Table) ([]Index, error) {
	indexes, err := readIndexes(ctx, in, `SELECT l.name, true, CASE WHEN l.partial THEN (SELECT sql FROM sqlite_master WHERE name = l.name) ELSE '' END,
			coalesce(x.name, ''), upper(x.coll), x."desc", coalesce((SELECT sql FROM sqlite_master WHERE name = l.name AND x.name IS NULL), '')
		FROM pragma_index_list(?) AS l, pragma_index_xinfo(l.name) AS x
		WHERE x.key ORDER BY l.name, x.seqno`, t.Name)
	for _, x := range indexes {
		for i, c := range x.Columns {
			if parts := sqliteTraits.Syntax.IndexParts(c.Expression); i < len(parts) {
				x.Columns[i].Expression = parts[i]
			}
		}
	}
	return indexes, err
}

func (sqlite) Partitions(context.Context, fetch.Querier, Table) ([]Table, error) { return nil, nil }
func (sqlite) Labels(context.Context, fetch.Querier, Table, *Column) ([]string, error) {
	return nil, nil
}
func (sqlite) Secured(context.Context, fetch.Querier, Table, *Column, bool) (bool, error) {
	return false, nil
}
func (sqlite) CountsRanges(context.Context, fetch.Querier, Table) (bool, error) { return true, nil }

func (sqlite) KeyLimits(context.Context, fetch.Querier, Table) (KeyLimits, error) {
	return KeyLimits{}, nil
}
func (sqlite) Shadow(Table, *Column, string) string { return "" }
func (sqlite) Tie(c *Column) (Column, string)       { return *c, " COLLATE BINARY" }

func (sqlite) IndexPart(c *Column, _ bool) string {
	if c.Kind == Integer {
		return sqliteTraits.Quote(c.Name)
	}
	return sqliteTraits.Quote(c.Name) + " COLLATE BINARY"
}

var sqliteName = regexp.MustCompile("^\"([^\"`]+)\"$")

// Expression keeps a name in double quotes from being taken for a text if no column has it.
func (sqlite) Expression(sql string) string   { return sqliteName.ReplaceAllString(sql, "`$1`") }
func (sqlite) AsText(sql string) string       { return "CAST(" + sql + " AS TEXT)" }
func (sqlite) Text(c *Column) string          { return "CAST(" + c.SQL + " AS BLOB)" }
func (sqlite) Described(sql, _ string) Column { return Column{SQL: sql, Nullable: true, Loose: true} }
func (sqlite) Keyed(*Column) bool             { return true }
func (d sqlite) Bytes(c *Column) string       { return d.Text(c) }
func (d sqlite) Grouped(c *Column) string     { return d.Text(c) }
func (sqlite) Length(c *Column) string        { return "length(" + c.SQL + ")" }

func (d sqlite) Size(c *Column) string {
	if d.sizes {
		return "octet_length(" + c.SQL + ")"
	}
	return "length(" + d.Text(c) + ")"
}

func (d sqlite) Capped(c *Column, bytes int) string {
	return fmt.Sprintf("CASE WHEN %s > %d THEN '#' || %[1]s ELSE %[3]s END", d.Size(c), bytes, d.Text(c))
}

// Unusual looks for NUL by itself, since GLOB stops there.
func (d sqlite) Unusual(c *Column) string {
	return fmt.Sprintf("(%s GLOB '*[^-._0-9A-Za-z]*' OR %[1]s GLOB '*[-._]' OR instr(%[1]s, char(0)) > 0)", d.AsText(c.SQL))
}

func (sqlite) Searched(c *Column) sqltext.Cond { return sqltext.Text(c.SQL) }

// Finds does without LIKE, which stops at NUL and obeys a pragma.
func (sqlite) Finds(text sqltext.Cond, part any) sqltext.Cond {
	return sqltext.Join("instr(", ", ", ") > 0", any(text), part)
}

func (d sqlite) Selected(c *Column) string {
	if c.Kind == Integer || c.Kind == Float {
		return "+" + c.SQL // without its declared type, which a driver may act on
	}
	return d.Text(c)
}

func (d sqlite) Member(c *Column) string {
	if c.Kind == Text {
		return d.Text(c)
	}
	return c.SQL
}

func (sqlite) Marked(c *Column, mark string, choose func(string) string) string {
	return "CAST(" + choose(mark+" || "+c.SQL) + " AS BLOB)"
}

func (sqlite) Compared(c *Column) string                 { return c.SQL + " COLLATE BINARY" }
func (sqlite) Cast(_ *Column, v any) any                 { return v }
func (sqlite) Opaque(v any) any                          { return v }
func (sqlite) Literal(_ *Column, text string) string     { return sqltext.Quote(text) }
func (sqlite) Serves(_ *Column, collation string) bool   { return collation == "BINARY" }
func (sqlite) Bytewise(_ *Column, collation string) bool { return collation == "BINARY" }

func (sqlite) Holds(_ *Column, v any) bool {
	_, isText := v.(string)
	return isText
}

func (d sqlite) Exactly(c *Column, text string) (sqltext.Cond, bool) {
	if c.typeHas("char", "clob", "text") {
		return sqltext.Cond{}, false
	}
	return sqltext.Compare(d.AsText(c.SQL)+" COLLATE BINARY", "=", text), true
}

func (sqlite) Spells(string, func(string) error) (bool, error) { return true, nil }

func (d sqlite) Begins(c *Column, prefix string) sqltext.Cond {
	return sqltext.And(sqltext.Compare(d.Compared(c), ">=", prefix), sqltext.Compare(d.Compared(c), "<", prefix+"\U0010FFFF"))
}

// sqliteNanos reads seconds as a number, or text such as 2026-01-02 15:04:05.5 +0100 CET:
// with T or a space, any fraction, and an offset in any form, or none. It uses
// only old functions, since every program that writes to the table must have
// them. The first GLOB keeps 'now' from strftime, which would fail that write.
//
// Hosts have it in their indexes, so its text must not change.
const sqliteNanos = `CASE WHEN {x} GLOB '????-??-??*' AND {known} THEN ` +
	`(strftime('%s', substr({x}, 1, 19)) - {hhmm} / 100 * 3600 - {hhmm} % 100 * 60) * 1000000000 + ` +
	`CAST(round(CAST('0' || substr({x}, 20) AS REAL) * 1000000000) AS INTEGER) ` +
	`WHEN typeof({x}) IN ('integer', 'real') AND {x} > 10000000 THEN CAST(round({x} * 1000000) AS INTEGER) * 1000 END`

func (sqlite) Nanos(sql string, zoneless bool) string {
	zone := "ltrim(substr(" + sql + ", 20), '.0123456789 ')"
	known := "substr(" + zone + ", 1, 1) IN ('', 'Z', 'z', 'U', '+', '-')"
	if zoneless {
		known = zone + " = ''"
	}
	hhmm := "CAST(substr(replace(" + zone + ", ':', '') || '00', 1, 5) AS INTEGER)"
	return strings.NewReplacer("{x}", sql, "{known}", known, "{hhmm}", hhmm).Replace(sqliteNanos)
}

func (sqlite) Seconds(c *Column) string                     { return c.SQL }
func (sqlite) Near(*Column, time.Time, bool) sqltext.Cond   { return sqltext.Text("1 = 1") }
func (d sqlite) Bucket(c *Column, edges []any) sqltext.Cond { return bisect(d.Compared(c), edges, 0) }

func (sqlite) Offset(ctx context.Context, in fetch.Querier, c *Column) (int, bool, error) {
	seconds, err := readOffset(ctx, in, `SELECT strftime('%s', 'now', 'localtime') - strftime('%s', 'now'),
		strftime('%s', 'now', '+6 months', 'localtime') - strftime('%s', 'now', '+6 months')`)
	return seconds, strings.Contains(strings.ToLower(c.Default), "localtime"), err
}

func (d sqlite) Elements(c *Column, key string) (from, text string, ok bool) {
	return fmt.Sprintf("json_each(CASE WHEN NOT json_valid(%s) THEN NULL WHEN json_type(%[1]s, %s) <> 'object' THEN %[1]s END, %[2]s) AS listruns_e",
			d.AsText(c.SQL), sqltext.Quote(jsonPath(key))),
		"CASE WHEN listruns_e.type IN ('true', 'false') THEN listruns_e.type ELSE CAST(listruns_e.atom AS TEXT) END", true
}

func (sqlite) Collect(text, from string) string {
	return "CAST((SELECT json_group_array(" + text + ") FROM " + from + ") AS BLOB)"
}

func (sqlite) SetIndex(*Column) string { return "" }

func (sqlite) Contains(*Column, string, []string) (sqltext.Cond, bool) { return sqltext.Cond{}, false }

// Placeholder is no bare ?. Whenever one is bound anew, SQLite compiles the
// statement again if that is its limit, or if it has statistics.
func (sqlite) Placeholder(int, any, bool) string { return "+?" }

// Hint also makes a statement fail, and not scan, once the index is dropped.
func (sqlite) Hint(index string) string  { return " INDEXED BY " + sqliteTraits.Quote(index) }
func (sqlite) EndsInRange([]Key) bool    { return false }
func (sqlite) Limit(n int64, _ bool) any { return n }

func (sqlite) Pin(keys []Key, i int, value any, _ bool) sqltext.Cond {
	return sqltext.Compare(keys[i].Column, "=", value)
}

// Beyond has the tie's collation on the right: SQLite does not seek on a left side that has one.
func (sqlite) Beyond(b Bound) sqltext.Cond { return rowBeyond(b) }
