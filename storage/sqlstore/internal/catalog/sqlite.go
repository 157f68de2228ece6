package catalog

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

const (
	sqliteColumns = `SELECT name, type, pk = 1 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk'),
			"notnull", coalesce(dflt_value, '')
		FROM pragma_table_xinfo(?1)`

	// In place of a predicate or an expression, it gives the whole statement.
	sqliteIndexes = `SELECT l.name, true, l."unique", CASE WHEN l.partial THEN (SELECT sql FROM sqlite_master WHERE name = l.name) ELSE '' END,
			coalesce(x.name, ''), upper(x.coll), x."desc", coalesce((SELECT sql FROM sqlite_master WHERE name = l.name AND x.name IS NULL), '')
		FROM pragma_index_list(?) AS l, pragma_index_xinfo(l.name) AS x
		WHERE x.key ORDER BY l.name, x.seqno`

	// It errs on the side of no rowid.
	sqliteRowID = `SELECT '_rowid_' FROM sqlite_master WHERE type = 'table' AND name = ?1
		AND sql NOT LIKE 'CREATE VIRTUAL%' AND sql NOT LIKE '%WITHOUT%ROWID%' AND instr(lower(sql), '_rowid_') = 0`

	sqliteOffsets = `SELECT strftime('%s', 'now', 'localtime') - strftime('%s', 'now'),
		strftime('%s', 'now', '+6 months', 'localtime') - strftime('%s', 'now', '+6 months')`
)

func readSQLite(ctx context.Context, in fetch.Querier, t *Table) error {
	encoding, err := fetch.Texts(ctx, in, "PRAGMA encoding")
	if err != nil {
		return err
	}
	if !slices.Contains(encoding, "UTF-8") {
		return errors.New("the database is not in UTF-8, so its text does not sort as a list does")
	}
	t.Columns, err = fetch.All(ctx, in, func(rows *sql.Rows, c *dialect.Column) error {
		var name, typeName, byDefault string
		var rowID, notNull bool
		err := rows.Scan(&name, &typeName, &rowID, &notNull, &byDefault)
		*c = t.Dialect.Describe("", typeName)
		c.Name, c.Default, c.RowID = name, byDefault, rowID
		c.Nullable = !notNull && !rowID // any other primary key can be NULL
		if strings.Contains(strings.ToLower(byDefault), "localtime") {
			t.LocalDefault = append(t.LocalDefault, name)
		}
		return err
	}, sqliteColumns, t.Name)
	if err != nil {
		return err
	}
	if t.Indexes, err = readIndexes(ctx, in, sqliteIndexes, t.Name); err != nil {
		return err
	}
	for _, x := range t.Indexes {
		for i, c := range x.Columns {
			if parts := t.Dialect.Traits().Syntax.IndexParts(c.Expression); i < len(parts) {
				x.Columns[i].Expression = parts[i]
			}
		}
	}
	rowID, err := fetch.Texts(ctx, in, sqliteRowID, t.Name)
	if err != nil {
		return err
	}
	if len(rowID) > 0 {
		t.RowID = rowID[0]
	}
	t.Offset, err = readOffset(ctx, in, sqliteOffsets)
	return err
}
