package mapping

import (
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// AnyName is the key of Spec.Labels for the labels that users invent: all the keys of a
// JSON object, or all the rows of a table of names and values.
const AnyName = "*"

func (m *Mapping) setEntries(l *Label, field string) error {
	from, key, text, ok := m.Dialect.Entries(l.Source)
	if !ok {
		return fmt.Errorf("%s: this database cannot tell whether a text is JSON; cast it, as in %s::jsonb", field, l.Source.SQL)
	}
	l.NameColumn, l.Value, l.Rows = dialect.TextOf(m.Dialect, key), dialect.TextOf(m.Dialect, text), from+" WHERE 1 = 1"
	return nil
}

// selectNamed has l read each of its values as name:value. No valid name has a colon.
func (l *Label) selectNamed() {
	d := l.Value.Dialect
	traits, name, colon := d.Traits(), l.NameColumn.Text(), sqltext.Quote(":")
	pair := dialect.TextOf(d, "("+fmt.Sprintf(traits.Concat, fmt.Sprintf(traits.Concat, name, colon), l.Value.Text())+")")
	l.Selected = fmt.Sprintf(traits.Collect, pair.SQL, l.Rows+" AND NOT ("+fmt.Sprintf(traits.Contains, name, colon)+")")
}

// isInvented reports whether m.Invented gives the label of a name.
func (m *Mapping) isInvented(name string) bool {
	_, derived := record.Derived[name]
	_, declared := m.Spec.Labels[name]
	return m.Invented != nil && !derived && !declared && ident.CheckLabelName(name) == nil
}

// named returns the label that l has under a valid name, which needs no escape in SQL.
func (l *Label) named(name string) *Label {
	c, one := l.NameColumn, *l
	literal := sqltext.Quote(name)
	asBytes := dialect.TextOf(c.Dialect, literal).Bytes()
	isNamed := c.Bytes() + " = " + asBytes
	// One run's values are found by the run alone, as for a list. Offered an index of names too,
	// PostgreSQL without statistics would read all of this name's entries for every run.
	one.Selected = fmt.Sprintf(c.Dialect.Traits().Collect, l.Value.Text(), l.Rows+" AND "+isNamed)
	if c.Kind == dialect.Text && c.Name != "" { // which an index may hold
		stored := literal
		if c.Dialect.Traits().Untyped {
			stored += ", " + asBytes
		}
		isNamed = c.Compared() + " IN (" + stored + ") AND " + isNamed
	}
	one.Name, one.Key, one.NameColumn, one.Rows = name, name, nil, l.Rows+" AND "+isNamed
	if l.Side != nil {
		side := *l.Side
		side.Fixed = append(slices.Clip(side.Fixed), isNamed)
		one.Side = &side
	}
	return &one
}

// AddInvented adds to labels those that m.Invented.Selected gave. Its error says that a value had to be left out.
func (m *Mapping) AddInvented(labels filter.Labels, v *Value) (err error) {
	if v.Src == nil {
		return nil
	}
	stored := map[string][]string{}
	for _, pair := range m.Invented.elements(v.Bytes()) {
		if name, value, _ := strings.Cut(pair, ":"); m.isInvented(name) {
			stored[name] = append(stored[name], value)
		}
	}
	for name, texts := range stored {
		values, tooLong := m.show(m.Invented, "", texts)
		labels[name] = values
		if tooLong != nil {
			err = fmt.Errorf("label %s: %w", name, tooLong)
		}
	}
	return err
}
