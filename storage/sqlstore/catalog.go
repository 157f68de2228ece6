package sqlstore

import (
	"context"
	"database/sql"
)

// A catalogIndex is an index as the database describes it.
type catalogIndex struct {
	name      string
	usable    bool // valid, and open to the planner
	columns   []indexColumn
	predicate string // empty unless the index is partial
}

type indexColumn struct {
	name       string // empty for an expression, or one that is not in its type's plain order
	collation  string
	descending bool
}

// Each query returns one row for each key column of each index of a table, in
// order: the fields of catalogIndex, then those of indexColumn.
var catalogQueries = map[Dialect]string{
	SQLite: `SELECT l.name, true, CASE WHEN l.partial THEN (SELECT sql FROM sqlite_master WHERE name = l.name) ELSE '' END,
			coalesce(x.name, ''), upper(x.coll), x."desc"
		FROM pragma_index_list(?) AS l, pragma_index_xinfo(l.name) AS x
		WHERE x.key ORDER BY l.name, x.seqno`,

	// In indoption, bit 0 is DESC and bit 1 is NULLS FIRST; ORDER BY has both or neither.
	PostgreSQL: `SELECT c.relname::text, i.indisvalid, coalesce(pg_get_expr(i.indpred, i.indrelid), ''),
			CASE WHEN m.amname = 'btree' AND o.opcdefault AND i.indoption[k] IN (0, 3) THEN coalesce(a.attname::text, '') ELSE '' END,
			coalesce(l.collname::text, ''), i.indoption[k] & 1 = 1
		FROM pg_catalog.pg_index i
		JOIN pg_catalog.pg_class c ON c.oid = i.indexrelid
		JOIN pg_catalog.pg_am m ON m.oid = c.relam
		CROSS JOIN generate_series(0, i.indnkeyatts - 1) AS k
		JOIN pg_catalog.pg_opclass o ON o.oid = i.indclass[k]
		LEFT JOIN pg_catalog.pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[k]
		LEFT JOIN pg_catalog.pg_collation l ON l.oid = i.indcollation[k]
		WHERE i.indrelid = to_regclass($1::text) ORDER BY c.relname, k`,
}

// readIndexes returns the indexes of a table. A query's plan would not do: it
// may show an index search that reads the whole tenant.
func (d *database) readIndexes(ctx context.Context, table string) ([]catalogIndex, error) {
	return d.queryIndexes(ctx, catalogQueries[d.dialect], table)
}

// queryIndexes runs a query like those of catalogQueries.
func (d *database) queryIndexes(ctx context.Context, query string, args ...any) ([]catalogIndex, error) {
	rows, err := d.db.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	var indexes []catalogIndex
	err = each(rows, func(rows *sql.Rows) (bool, error) {
		var x catalogIndex
		var column indexColumn
		if err := rows.Scan(&x.name, &x.usable, &x.predicate, &column.name, &column.collation, &column.descending); err != nil {
			return false, err
		}
		if len(indexes) == 0 || indexes[len(indexes)-1].name != x.name {
			indexes = append(indexes, x)
		}
		last := &indexes[len(indexes)-1]
		last.columns = append(last.columns, column)
		return true, nil
	})
	return indexes, err
}
