package catalog

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

const (
	mysqlTable = ` WHERE table_schema = coalesce(nullif(?, ''), database()) AND table_name = ?`

	mysqlColumns = `SELECT data_type, column_type, column_name, is_nullable = 'YES', coalesce(collation_name, ''), coalesce(character_set_name, ''),
			CASE data_type WHEN 'uuid' THEN 36 WHEN 'enum' THEN 2 ELSE coalesce(character_octet_length, 8) END,
			lower(extra) LIKE '%on update%', coalesce(datetime_precision, 0), coalesce(column_default, '')
		FROM information_schema.columns` + mysqlTable + ` ORDER BY ordinal_position`

	mysqlIndexes = `SELECT index_name, index_type = 'BTREE' AND %s, non_unique = 0, '',
			CASE WHEN sub_part IS NULL THEN coalesce(column_name, '') ELSE '' END, '', collation <=> 'D', %s
		FROM information_schema.statistics` + mysqlTable + ` ORDER BY index_name, seq_in_index`

	mysqlFormat = `SELECT lower(concat_ws(' ', engine, row_format)) FROM information_schema.tables` + mysqlTable

	mysqlOffsets = `SELECT TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(a)) - a, TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME(b)) - b
		FROM (SELECT UNIX_TIMESTAMP() AS a, UNIX_TIMESTAMP() + 182 * 86400 AS b) AS times`
)

// readMySQL leaves Table.Online empty: the server takes the weakest lock that it can,
// and LOCK=NONE would fail where it cannot.
func readMySQL(ctx context.Context, in fetch.Querier, t *Table) (err error) {
	if t.Columns, err = fetch.All(ctx, in, t.scanMySQLColumn, mysqlColumns, t.Schema, t.Name); err != nil {
		return err
	}
	enabled, expression := "is_visible = 'YES'", "coalesce(column_name, replace(expression, char(92), ''))" // it escapes its quotes
	if strings.Contains(t.Version, "MariaDB") {
		enabled, expression = "ignored = 'NO'", "column_name"
	}
	if t.Indexes, err = readIndexes(ctx, in, fmt.Sprintf(mysqlIndexes, enabled, expression), t.Schema, t.Name); err != nil {
		return err
	}
	format, err := fetch.Texts(ctx, in, mysqlFormat, t.Schema, t.Name)
	if err != nil {
		return err
	}
	t.Limits = t.mysqlLimits(strings.Join(format, ""))
	t.Offset, err = readOffset(ctx, in, mysqlOffsets)
	return err
}

func (t *Table) mysqlLimits(engineAndFormat string) KeyLimits {
	raise := "ALTER TABLE " + t.Qualify(t.Name) + " ENGINE=InnoDB ROW_FORMAT=DYNAMIC"
	engine, format, _ := strings.Cut(engineAndFormat, " ")
	switch {
	case engine == "myisam":
		return KeyLimits{1000, 1000, raise}
	case engine == "aria":
		return KeyLimits{2300, 2300, raise}
	case format == "compact" || format == "redundant":
		return KeyLimits{3072, 767, raise}
	}
	return KeyLimits{3072, 3072, ""}
}

var (
	mysqlLabel = regexp.MustCompile(`'(?:[^']|'')*'`) // in a type that reads enum('a','it''s')
	mysqlClock = regexp.MustCompile(`(?i)current_timestamp|now\(`)

	// The other binary collations compare as if each text were padded with spaces.
	mysqlBytewise = regexp.MustCompile(`^(utf8mb4_0900|(utf8|ascii).*_nopad)_bin$`)
)

func (t *Table) scanMySQLColumn(rows *sql.Rows, c *dialect.Column) error {
	var typeName, wholeType string
	var read dialect.Column
	err := rows.Scan(&typeName, &wholeType, &read.Name, &read.Nullable, &read.Collation, &read.Charset, &read.MaxSize, &read.OnUpdate, &read.Decimals, &read.Default)
	*c = t.Dialect.Describe("", typeName)
	c.Name, c.Nullable, c.MaxSize, c.OnUpdate, c.Decimals, c.Default = read.Name, read.Nullable, read.MaxSize, read.OnUpdate, read.Decimals, read.Default
	c.Collation, c.Charset = read.Collation, read.Charset
	switch c.Kind {
	case dialect.Text:
		c.IgnoresCase, c.Bytewise = strings.HasSuffix(c.Collation, "_ci"), mysqlBytewise.MatchString(c.Collation)
	case dialect.Enum:
		c.Labels = mysqlLabels(wholeType)
	}
	if mysqlClock.MatchString(c.Default) {
		t.LocalDefault = append(t.LocalDefault, c.Name)
	}
	return err
}

func mysqlLabels(wholeType string) (labels []string) {
	unquote := strings.NewReplacer("''", "'", `\\`, `\`)
	for _, quoted := range mysqlLabel.FindAllString(wholeType, -1) {
		labels = append(labels, unquote.Replace(quoted[1:len(quoted)-1]))
	}
	return labels
}

// MySQLLabels returns the statement for the type that an enum of MySQL has now, and the
// function that finds its values in that. An invalid one may be stored as the empty text.
func (t *Table) MySQLLabels(c *dialect.Column) (query sqltext.Cond, labels func(wholeType string) []string) {
	const columnType = "SELECT column_type FROM information_schema.columns" + mysqlTable + " AND column_name = ?"
	return sqltext.Format(strings.ReplaceAll(columnType, "?", "%s"), t.Schema, t.Name, c.Name), func(wholeType string) []string {
		return slices.Compact(slices.Sorted(slices.Values(append(mysqlLabels(wholeType), ""))))
	}
}
