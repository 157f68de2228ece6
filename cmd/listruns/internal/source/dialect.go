package source

import (
	"database/sql"

	"github.com/listruns/listruns/storage/sqlstore"
)

// A dialect is what differs between the databases.
type dialect struct {
	sqlstore.Dialect
	snapshot sql.IsolationLevel

	// text is a format for the first 300 characters of an expression, in a form
	// that no driver converts and no collation confuses. bytes is that for a
	// binary column, if it differs.
	text, bytes string

	// columns gives, for each column of each table, the schema, and whether a
	// statement can leave that out; the table, and whether it is a view; its estimated rows, or -1;
	// the column's name and type; whether it can be NULL, and is set by each
	// update; its default; its comment; and SQL that lists its allowed values.
	columns string

	// views, unless columns covers them, names each view. viewColumns then takes
	// such a name and gives the same as columns.
	views, viewColumns string

	// keys takes a schema and a table. For each column of each unique index, in
	// order, it gives the index, whether that is the primary key, and the column.
	keys string

	// links takes the same. For each foreign key of one column from or to the
	// table, within its schema, it gives both tables and columns.
	links string

	// partial takes the same. For each partial index it gives the name, and SQL whose
	// first WHERE is followed by the predicate. It is empty where there are none.
	partial string
}

var sqliteDialect = dialect{
	Dialect: sqlstore.SQLite,
	text:    "CAST(substr(CAST(%s AS TEXT), 1, 300) AS BLOB)",
	columns: `SELECT '', true, t.name, false, -1, c.name, lower(c.type), NOT c."notnull" AND c.pk = 0, false, coalesce(c.dflt_value, ''), '', t.sql
		FROM sqlite_schema t, pragma_table_xinfo(t.name) c
		WHERE t.type = 'table' AND t.rootpage > 0 AND t.name NOT LIKE 'sqlite\_%' ESCAPE '\'
		ORDER BY t.name, c.cid`,
	views:       `SELECT name FROM sqlite_schema WHERE type = 'view' ORDER BY name`,
	viewColumns: `SELECT '', true, ?1, true, -1, name, lower(type), true, false, '', '', '' FROM pragma_table_xinfo(?1) ORDER BY cid`,
	keys: `SELECT name, main, part FROM (
			SELECT '' AS name, true AS main, name AS part, pk AS place FROM pragma_table_xinfo(?2) WHERE pk > 0 AND ?1 = ''
			UNION ALL
			SELECT i.name, false, coalesce(c.name, ''), c.seqno FROM pragma_index_list(?2) i, pragma_index_info(i.name) c
			WHERE i."unique" AND NOT i.partial AND i.origin <> 'pk')
		ORDER BY name, place`,
	links: `SELECT t.name, f."from", f."table", coalesce(f."to", (SELECT name FROM pragma_table_info(f."table") WHERE pk = 1), '')
		FROM sqlite_schema t, pragma_foreign_key_list(t.name) f
		WHERE t.type = 'table' AND ?1 = '' AND ?2 IN (t.name, f."table") GROUP BY t.name, f.id HAVING count(*) = 1 ORDER BY 1, 2`,
	partial: `SELECT i.name, s.sql FROM pragma_index_list(?2) i JOIN sqlite_schema s ON s.type = 'index' AND s.name = i.name
		WHERE i.partial AND ?1 = '' ORDER BY 1`,
}

var postgresDialect = dialect{
	Dialect: sqlstore.PostgreSQL, snapshot: sql.LevelRepeatableRead,
	text: `left((%s)::text, 300) COLLATE "C"`,
	columns: `SELECT n.nspname::text, pg_table_is_visible(c.oid), c.relname::text, c.relkind = 'v', c.reltuples::bigint,
			a.attname::text, CASE WHEN t.typtype = 'e' THEN 'enum' ELSE t.typname::text END, NOT (a.attnotnull OR d.typnotnull), false,
			coalesce(pg_get_expr(f.adbin, f.adrelid), ''), coalesce(col_description(c.oid, a.attnum), ''),
			coalesce(
				(SELECT 'enum(' || string_agg(quote_literal(enumlabel), ',' ORDER BY enumsortorder) || ')' FROM pg_enum WHERE enumtypid = t.oid),
				(SELECT string_agg(pg_get_constraintdef(oid), ' ') FROM pg_constraint
					WHERE conrelid = c.oid AND contype = 'c' AND conkey = ARRAY[a.attnum]), '')
		FROM pg_class c
		JOIN pg_namespace n ON n.oid = c.relnamespace
		JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
		JOIN pg_type d ON d.oid = a.atttypid
		JOIN pg_type t ON t.oid = coalesce(nullif(d.typbasetype, 0), d.oid)
		LEFT JOIN pg_attrdef f ON f.adrelid = c.oid AND f.adnum = a.attnum
		WHERE c.relkind IN ('r', 'p', 'm', 'v') AND n.nspname !~ '^(pg_|information_schema$)' AND NOT c.relispartition
			AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
		ORDER BY 1, 3, a.attnum`,
	keys: `SELECT i.indexrelid::text, i.indisprimary, coalesce(a.attname::text, '')
		FROM pg_index i
		CROSS JOIN unnest(i.indkey) WITH ORDINALITY k (attnum, place)
		LEFT JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = k.attnum
		WHERE i.indrelid = ` + postgresTable + ` AND i.indisunique AND i.indisvalid AND i.indpred IS NULL AND k.place <= i.indnkeyatts
		ORDER BY 1, k.place`,
	links: `SELECT f.relname::text, fa.attname::text, t.relname::text, ta.attname::text
		FROM pg_constraint k
		JOIN pg_class f ON f.oid = k.conrelid
		JOIN pg_class t ON t.oid = k.confrelid AND t.relnamespace = f.relnamespace
		JOIN pg_attribute fa ON fa.attrelid = f.oid AND ARRAY[fa.attnum] = k.conkey
		JOIN pg_attribute ta ON ta.attrelid = t.oid AND ARRAY[ta.attnum] = k.confkey
		WHERE k.contype = 'f' AND k.conparentid = 0 AND ` + postgresTable + ` IN (f.oid, t.oid) ORDER BY 1, 2`,
	partial: `SELECT indexrelid::regclass::text, 'WHERE ' || pg_get_expr(indpred, indrelid) FROM pg_index
		WHERE indrelid = ` + postgresTable + ` AND indisvalid AND indpred IS NOT NULL ORDER BY 1`,
}

// postgresDomain takes a schema, a table and a column. It gives whether the column's
// collation is deterministic, beside each CHECK on that column alone that every row meets.
const postgresDomain = `SELECT coalesce(l.collisdeterministic, true), pg_get_expr(k.conbin, k.conrelid)
	FROM pg_attribute a
	LEFT JOIN pg_collation l ON l.oid = a.attcollation
	LEFT JOIN pg_constraint k ON k.conrelid = a.attrelid AND k.contype = 'c' AND k.conkey = ARRAY[a.attnum] AND k.convalidated AND NOT k.connoinherit
	WHERE a.attrelid = ` + postgresTable + ` AND a.attname = $3`

const postgresTable = `to_regclass(concat_ws('.', quote_ident(nullif($1::text, '')), quote_ident($2::text)))`

var mysqlDialect = dialect{
	Dialect: sqlstore.MySQL, snapshot: sql.LevelRepeatableRead,
	text: "CAST(LEFT(CONVERT(%s USING utf8mb4), 300) AS BINARY)", bytes: "LEFT(%s, 300)",
	columns: `SELECT '', true, c.table_name, t.table_type = 'VIEW', coalesce(t.table_rows, -1), c.column_name,
			CASE WHEN c.column_type = 'tinyint(1)' THEN 'tinyint(1)' ELSE lower(c.data_type) END, c.is_nullable = 'YES',
			lower(c.extra) LIKE '%on update%', coalesce(c.column_default, ''), c.column_comment, c.column_type
		FROM information_schema.columns c
		JOIN information_schema.tables t ON CAST(t.table_name AS BINARY) = CAST(c.table_name AS BINARY) AND t.table_schema = database()
		WHERE c.table_schema = database() ORDER BY CAST(c.table_name AS BINARY), c.ordinal_position`,
	keys: `SELECT index_name, index_name = 'PRIMARY', coalesce(column_name, '') FROM information_schema.statistics
		WHERE table_schema = database() AND ? = '' AND table_name = ? AND NOT non_unique ORDER BY index_name, seq_in_index`,
	links: `SELECT table_name, min(column_name), referenced_table_name, min(referenced_column_name)
		FROM information_schema.key_column_usage
		WHERE table_schema = database() AND referenced_table_schema = database() AND ? = '' AND ? IN (table_name, referenced_table_name)
		GROUP BY table_name, constraint_name, referenced_table_name HAVING count(*) = 1 ORDER BY 1, 2`,
}
