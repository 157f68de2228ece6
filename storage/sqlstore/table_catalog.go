package sqlstore

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"strings"

	"github.com/listruns/listruns/internal/keyset"
)

// A catalogColumn is a column as the database describes it.
type catalogColumn struct {
	name      string
	typ       string // its family, in lower case, such as varchar or enum
	fullType  string // PostgreSQL: the name to cast to. SQLite: "rowid" if it is that
	nullable  bool
	collation string // unknown on SQLite
	charset   string // MySQL: its name. PostgreSQL: "inexact" if different texts can be equal
	size      int64  // MySQL: the most bytes
	generated string // MySQL: the expression
	onUpdate  bool   // MySQL: each update of the row sets it
	decimals  int    // of a timestamp's seconds
}

// Each query returns the fields of catalogColumn for each column of a table.
var columnQueries = map[Dialect]string{
	SQLite: `SELECT name, lower(type),
			CASE WHEN pk = 1 AND NOT EXISTS (SELECT 1 FROM pragma_index_list(?1) WHERE origin = 'pk') THEN 'rowid' ELSE '' END,
			NOT "notnull" AND pk = 0, '', '', 0, '', false, 0
		FROM pragma_table_xinfo(?1)`,

	PostgreSQL: `SELECT a.attname::text, CASE WHEN t.typtype = 'e' THEN 'enum' ELSE t.typname::text END,
			format_type(t.oid, -1), NOT (a.attnotnull OR d.typnotnull), coalesce(l.collname::text, ''),
			CASE WHEN NOT l.collisdeterministic OR t.typname = 'citext' THEN 'inexact' ELSE '' END, 0, '',
			false, coalesce(nullif(a.atttypmod, -1), nullif(d.typtypmod, -1), 6)
		FROM pg_catalog.pg_attribute a
		JOIN pg_catalog.pg_type d ON d.oid = a.atttypid
		JOIN pg_catalog.pg_type t ON t.oid = coalesce(nullif(d.typbasetype, 0), d.oid)
		LEFT JOIN pg_catalog.pg_collation l ON l.oid = a.attcollation
		WHERE a.attrelid = to_regclass($1::text) AND a.attnum > 0 AND NOT a.attisdropped ORDER BY a.attnum`,

	MySQL: `SELECT column_name, lower(data_type), '', is_nullable = 'YES', coalesce(collation_name, ''),
			coalesce(character_set_name, ''),
			CASE data_type WHEN 'uuid' THEN 36 WHEN 'enum' THEN 2 ELSE coalesce(character_octet_length, 8) END,
			coalesce(generation_expression, ''), lower(extra) LIKE '%on update%', coalesce(datetime_precision, 0)
		FROM information_schema.columns WHERE ` + mysqlTable + ` ORDER BY ordinal_position`,
}

const mysqlTable = `table_schema = coalesce(nullif(?, ''), database()) AND table_name = ?`

// catalogArgs returns the arguments that name the table to a catalogue query.
func (t *Table) catalogArgs() []any {
	switch t.Dialect {
	case PostgreSQL:
		return []any{t.qualify(t.Name)}
	case MySQL:
		return []any{t.Schema, t.Name}
	}
	return []any{t.Name}
}

func (t *Table) quote(name string) string { return keyset.Dialect(t.Dialect).Quote(name) }

func (t *Table) qualify(name string) string {
	if t.Schema == "" {
		return t.quote(name)
	}
	return t.quote(t.Schema) + "." + t.quote(name)
}

// collect returns what scan makes of each row of a query.
func collect[T any](ctx context.Context, in Querier, scan func(*sql.Rows, *T) error, query string, args ...any) (list []T, err error) {
	rows, err := in.QueryContext(ctx, query, args...)
	if err != nil {
		return nil, err
	}
	err = each(rows, func(rows *sql.Rows) (bool, error) {
		list = append(list, *new(T))
		return true, scan(rows, &list[len(list)-1])
	})
	return list, err
}

// texts returns the only column of a query.
func texts(ctx context.Context, in Querier, query string, args ...any) ([]string, error) {
	return collect(ctx, in, func(rows *sql.Rows, s *string) error { return rows.Scan(s) }, query, args...)
}

func (t *Table) readColumns(ctx context.Context, in Querier) ([]catalogColumn, error) {
	columns, err := collect(ctx, in, func(rows *sql.Rows, c *catalogColumn) error {
		return rows.Scan(&c.name, &c.typ, &c.fullType, &c.nullable, &c.collation, &c.charset, &c.size, &c.generated, &c.onUpdate, &c.decimals)
	}, columnQueries[t.Dialect], t.catalogArgs()...)
	if err == nil && len(columns) == 0 {
		err = fmt.Errorf("the database has no table %s; spell it as the catalogue does, with any schema in Table.Schema", t.qualify(t.Name))
	}
	return columns, err
}

// readIndexes is database.readIndexes, for MySQL too.
func (m *mapping) readIndexes(ctx context.Context, d *database) ([]catalogIndex, error) {
	if m.Dialect != MySQL {
		return d.queryIndexes(ctx, catalogQueries[m.Dialect], m.catalogArgs()...)
	}
	enabled := "is_visible = 'YES'"
	if m.mariaDB {
		enabled = "ignored = 'NO'"
	}
	return d.queryIndexes(ctx, `SELECT index_name, index_type = 'BTREE' AND `+enabled+`, '',
			CASE WHEN sub_part IS NULL THEN coalesce(column_name, '') ELSE '' END, '', collation <=> 'D'
		FROM information_schema.statistics WHERE `+mysqlTable+` ORDER BY index_name, seq_in_index`, m.catalogArgs()...)
}

// A partition is a table of PostgreSQL that holds some rows of another.
type partition struct {
	schema, name string
	leaf         bool
}

// readPartitions returns the table and all that lie below it, or nothing if it
// is not partitioned.
func (t *Table) readPartitions(ctx context.Context, in Querier) ([]partition, error) {
	if t.Dialect != PostgreSQL {
		return nil, nil
	}
	return collect(ctx, in, func(rows *sql.Rows, p *partition) error { return rows.Scan(&p.schema, &p.name, &p.leaf) },
		`SELECT n.nspname::text, c.relname::text, p.isleaf FROM pg_partition_tree(to_regclass($1::text)) p
		JOIN pg_catalog.pg_class c ON c.oid = p.relid JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		ORDER BY 1, 2`, t.catalogArgs()...)
}

// readLabels returns the values that an enum column can hold.
func (t *Table) readLabels(ctx context.Context, in Querier, c *column) ([]string, error) {
	if t.Dialect == PostgreSQL {
		return texts(ctx, in, "SELECT unnest(enum_range(NULL::"+c.fullType+"))::text")
	}
	types, err := texts(ctx, in, "SELECT column_type FROM information_schema.columns WHERE "+mysqlTable+" AND column_name = ?",
		t.Schema, t.Name, c.name)
	if err != nil || len(types) == 0 {
		return nil, err
	}
	// The type reads enum('a','it''s').
	var labels []string
	unquote := strings.NewReplacer("''", "'", `\\`, `\`)
	for _, quoted := range regexp.MustCompile(`'(?:[^']|'')*'`).FindAllString(types[0], -1) {
		labels = append(labels, unquote.Replace(quoted[1:len(quoted)-1]))
	}
	return labels, nil
}
