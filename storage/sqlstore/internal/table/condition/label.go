package condition

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// A Side is another way to say a test of a label whose values are in another table. The
// test looks each run up there, which suits a common value. In suits a rare one.
type Side struct {
	Rows sqltext.Cond // what follows FROM for the values that are asked for, of any run
	In   sqltext.Cond // that the run is among theirs; each row that meets the test meets this
}

func (c *compiler) label(t filter.Label) (test, error) {
	l := c.m.Label(t.Name)
	if _, derived := record.Derived[t.Name]; l == nil && derived {
		return undecided, nil
	} else if l == nil {
		return test{}, fmt.Errorf("Table.Labels has no %q", t.Name)
	}
	if l.Name == filter.LabelSubject { // a row without one shows the legacy subject
		if t.Any {
			return test{sql: sqltext.And()}, nil
		}
		t.None = slices.Contains(t.Values, storage.LegacySubject().ID)
	}
	if l.Value == nil {
		return undecided, nil
	}
	var stored []string
	for _, value := range t.Values {
		texts, all := c.m.StoredAs(l, c.out.Tenant, value)
		if !all {
			return undecided, nil
		}
		stored = append(stored, texts...)
	}
	k := c.anyTypeKey(l.Value, stored)
	switch {
	case t.Any:
		return c.hasValue(l, isValue(l.Value)), nil
	case t.None:
		none := sqltext.Not(c.hasValue(l, isValue(l.Value)).sql)
		if k.empty() {
			return test{sql: none}, nil
		}
		return test{sql: sqltext.Or(c.hasValue(l, k.Cond()).sql, none)}, nil
	case k.empty() || !l.Several():
		return keyTest(k), nil
	}
	result := c.hasValue(l, k.Cond())
	if overlaps := c.m.Dialect.Extras().Overlaps; overlaps != nil && l.Source != nil && len(k.Values) == len(stored) {
		if indexable, ok := overlaps(l.Source, l.Key, stored); ok {
			result.sql = sqltext.And(indexable, result.sql)
		}
	}
	return result, nil
}

// isValue returns the condition that a column holds what a list shows as a label's value.
func isValue(c *dialect.Column) sqltext.Cond {
	traits := c.Dialect.Traits()
	if !traits.Untyped && (c.Kind == dialect.Integer || c.Kind == dialect.UUID) {
		return c.Present()
	}
	length := fmt.Sprintf(traits.Length, c.Text())
	return sqltext.And(c.Present(), sqltext.Text(fmt.Sprintf("%s > 0 AND (%[1]s <= %d OR %s <= %[2]d)", c.Size(), mapping.MaxLabelValue, length)))
}

// hasValue returns the test that one of a run's values of l meets cond.
func (c *compiler) hasValue(l *mapping.Label, cond sqltext.Cond) test {
	switch {
	case l.Source != nil:
		// MySQL would make a join of EXISTS, and then take one row's elements for another's.
		return test{sql: sqltext.Wrap("(SELECT 1 FROM "+l.Rows+" AND ", cond, " LIMIT 1) IS NOT NULL")}
	case l.Side == nil:
		return test{sql: cond}
	}
	result := test{sql: sqltext.Wrap("EXISTS (SELECT 1 FROM "+l.Rows+" AND ", cond, ")")}
	if s := l.Side; s.Standalone {
		// In is used only once the value is known to be rare, whatever the statistics say.
		where := []sqltext.Cond{sqltext.Format(cmp.Or(c.m.Dialect.Extras().Selective, "%s"), cond)}
		for _, term := range s.Fixed {
			where = append(where, sqltext.Text(term))
		}
		rows := sqltext.Wrap(s.From+" WHERE ", sqltext.And(where...), "")
		result.side = &Side{Rows: rows, In: sqltext.Wrap(s.Run.SQL+" IN (SELECT "+s.Other+" FROM ", rows, ")")}
	}
	return result
}
