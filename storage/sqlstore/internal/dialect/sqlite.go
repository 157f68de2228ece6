package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"regexp"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// SQLite is its dialect.
var SQLite Dialect = sqlite{}

type sqlite struct{}

var sqliteTraits = Traits{
	Name: "SQLite", Version: "SELECT sqlite_version()",
	Syntax:    sqltext.Syntax{Comments: `--[^\n]*`, Quoted: `'(?:[^']|'')*'|"(?:[^"]|"")*"|\[[^\]]*\]|` + "`(?:[^`]|``)*`"},
	NameQuote: `"`, FoldsNames: true, Untyped: true,
	Merge: MergePlain, Skips: true,
	// One driver, modernc, obeys a deadline only until the first row.
	Sifted:  [2]string{"WITH listruns_page AS MATERIALIZED (", ") SELECT * FROM listruns_page"},
	Prepare: true, OneWriter: true, Snapshot: sql.TxOptions{ReadOnly: true},
	// The drivers share no error type, but all pass on SQLite's own words. The
	// last two are those of a shared cache.
	Locked:   []string{"database is locked", "table is locked", "schema is locked"},
	Fileless: "SELECT file = '' FROM pragma_database_list WHERE name = 'main'",
}

func (sqlite) Traits() *Traits                                            { return &sqliteTraits }
func (d sqlite) At(version string) (Dialect, error)                       { return d, Require("SQLite", version, "3.35") }
func (sqlite) Bounded(_ context.Context, statement string, _ bool) string { return statement }

func (sqlite) Columns(ctx context.Context, in fetch.Querier, t Table) ([]Column, error) {
	if encoding, err := fetch.Texts(ctx, in, "PRAGMA encoding"); err != nil || !slices.Contains(encoding, "UTF-8") {
		return nil, cmp.Or(err, errors.New("the database is not in UTF-8, so its text does not sort as a list does"))
	}
	return fetch.All(ctx, in, func(rows *sql.Rows, c *Column) error {
		err := rows.Scan(&c.Name, &c.Type, &c.RowID, &c.Nullable)
		if c.typeHas("int", "numeric", "decimal") {
			c.Kind = Integer
		} else if c.Type != "" && !c.typeHas("blob", "real", "floa", "doub") {
			c.Kind = Text
		}
		c.Loose = !c.typeHas("int", "char", "clob", "text", "real", "floa", "doub") // such as DATETIME
		return err
	}, `SELECT name, lower(type), pk = 1 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk'), NOT "notnull" AND pk = 0
		FROM pragma_table_xinfo(?1)`, t.Name)
}

func (sqlite) Indexes(ctx context.Context, in fetch.Querier, t Table) ([]Index, error) {
	return readIndexes(ctx, in, `SELECT l.name, true, CASE WHEN l.partial THEN (SELECT sql FROM sqlite_master WHERE name = l.name) ELSE '' END,
			coalesce(x.name, ''), upper(x.coll), x."desc"
		FROM pragma_index_list(?) AS l, pragma_index_xinfo(l.name) AS x
		WHERE x.key ORDER BY l.name, x.seqno`, t.Name)
}

func (sqlite) Partitions(context.Context, fetch.Querier, Table) ([]Table, error) { return nil, nil }
func (sqlite) Labels(context.Context, fetch.Querier, Table, *Column) ([]string, error) {
	return nil, nil
}
func (sqlite) Secured(context.Context, fetch.Querier, Table, *Column, bool) (bool, error) {
	return false, nil
}
func (sqlite) Shadow(Table, *Column, string) (*Column, string) { return nil, "" }

func (sqlite) IndexPart(c *Column, _ bool) string {
	if c.Kind == Integer {
		return sqliteTraits.Quote(c.Name)
	}
	return sqliteTraits.Quote(c.Name) + " COLLATE BINARY"
}

var sqliteName = regexp.MustCompile("^\"([^\"`]+)\"$")

// Expression keeps a name in double quotes from being taken for a text if no column has it.
func (sqlite) Expression(sql string) string { return sqliteName.ReplaceAllString(sql, "`$1`") }
func (sqlite) AsText(sql string) string     { return "CAST(" + sql + " AS TEXT)" }
func (sqlite) Text(c *Column) string        { return "CAST(" + c.SQL + " AS BLOB)" }

func (d sqlite) Selected(c *Column) string {
	if c.Kind == Integer {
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
func (sqlite) Typed(_ *Column, v any) any                { return v }
func (sqlite) Literal(_ *Column, literal string) string  { return literal }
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

// Beyond compares row values: spelled with OR, it would read every row that it
// skips. SQLite does not seek on a left side that has a collation.
func (sqlite) Beyond(b Bound) sqltext.Cond {
	return sqltext.Cond{Texts: []string{"(" + b.Time + ", " + b.Tie + ") " + b.Op + " (", ", ", b.TieCollation + ")"}, Values: []any{b.AtTime, b.AtTie}}
}
