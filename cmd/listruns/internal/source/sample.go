package source

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"
)

// A Sample counts the different values of some columns among some rows.
type Sample struct {
	Groups []Group // the most frequent first
	Whole  bool    // the rows were all that the table has
}

// A Group is the rows of a [Sample] that have the same values.
type Group struct {
	Values []string // as text of at most 300 characters; empty for NULL
	Rows   int
}

// Sample reads up to n rows at each end of the table. Both are cheap to reach,
// and show the rows of a host's first release as well as its
// live ones. A row that is near both ends counts twice.
func (t *Table) Sample(ctx context.Context, n int, columns ...*Column) (s Sample, err error) {
	var selected, names []string
	var count int
	values, dest := make([]sql.NullString, len(columns)), []any{&count}
	for i, c := range columns {
		names, dest = append(names, fmt.Sprint("v", i)), append(dest, &values[i])
		selected = append(selected, t.text(c)+" AS "+names[i])
	}
	places := map[string]int{}
	for _, order := range t.ends() {
		rows := 0
		query := fmt.Sprintf("SELECT count(*), %[1]s FROM (SELECT %s FROM %s%s LIMIT %d) sample GROUP BY %[1]s",
			strings.Join(names, ", "), strings.Join(selected, ", "), t.SQL(), order, n)
		err := t.db.query(ctx, query, nil, dest, func() {
			key := fmt.Sprintf("%q", texts(values))
			if _, known := places[key]; !known {
				places[key], s.Groups = len(s.Groups), append(s.Groups, Group{Values: texts(values)})
			}
			s.Groups[places[key]].Rows += count
			rows += count
		})
		if err != nil {
			return Sample{}, fmt.Errorf("read table %s: %w", t, err)
		} else if s.Whole = rows < n; s.Whole {
			break
		}
	}
	slices.SortFunc(s.Groups, func(a, b Group) int { return cmp.Or(b.Rows-a.Rows, slices.Compare(a.Values, b.Values)) })
	return s, nil
}

// text returns the expression for a value of a [Group].
func (t *Table) text(c *Column) string {
	if c.Kind == Bytes && t.db.dialect.bytes != "" {
		return fmt.Sprintf(t.db.dialect.bytes, c.SQL)
	}
	return fmt.Sprintf(t.db.dialect.text, c.SQL)
}

func texts(values []sql.NullString) (texts []string) {
	for _, v := range values {
		texts = append(texts, v.String)
	}
	return texts
}

// ends returns an ORDER BY for each end of the table that is cheap to reach.
func (t *Table) ends() []string {
	switch {
	case t.rowID:
		return []string{" ORDER BY _rowid_ DESC", " ORDER BY _rowid_"}
	case len(t.Key) == 0:
		return []string{""}
	}
	var parts []string
	for _, c := range t.Key {
		parts = append(parts, t.SQL()+"."+c.SQL)
	}
	return []string{" ORDER BY " + strings.Join(parts, " DESC, ") + " DESC", " ORDER BY " + strings.Join(parts, ", ")}
}

// Try returns the database's objection to an expression or a condition, if it
// has one. It reads no row.
func (t *Table) Try(ctx context.Context, expression string) error {
	return t.db.query(ctx, "SELECT ("+expression+") FROM "+t.SQL()+" LIMIT 0", nil, nil, func() {})
}
