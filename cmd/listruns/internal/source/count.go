package source

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// Count returns the n most frequent combinations of some keys among all the rows that meet a
// condition, if one is given. A row in which a key is NULL is left out. In a group's Values the
// keys are followed by those of extras, which are expressions over the keys alone.
func (t *Table) Count(ctx context.Context, n int, where string, keys, extras []*Column) (groups []Group, err error) {
	var selected, grouped, conditions []string
	for _, c := range keys {
		// The text keeps apart what the column's collation would merge.
		grouped = append(grouped, c.SQL, t.text(c))
		conditions = append(conditions, c.SQL+" IS NOT NULL")
	}
	if where != "" {
		conditions = append(conditions, "("+where+"\n)")
	}
	var rows int
	dest := []any{&rows}
	values := make([]sql.NullString, len(keys)+len(extras))
	for i, c := range slices.Concat(keys, extras) {
		selected, dest = append(selected, t.text(c)), append(dest, &values[i])
	}
	query := fmt.Sprintf("SELECT count(*), %s FROM %s WHERE %s GROUP BY %s ORDER BY 1 DESC, 2 LIMIT %d",
		strings.Join(selected, ", "), t.SQL(), strings.Join(conditions, " AND "), strings.Join(grouped, ", "), n)
	err = t.db.query(ctx, query, nil, dest, func() {
		groups = append(groups, Group{Values: texts(values), Rows: rows})
	})
	if err != nil {
		return nil, fmt.Errorf("count the rows of table %s: %w", t, err)
	}
	return groups, nil
}
