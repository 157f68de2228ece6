package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// A LabelSpec is explained at sqlstore.Label.
type LabelSpec struct {
	Column      string
	Array       string
	JSON, Key   string
	From, Where string
	Name        string
}

// A Label is a LabelSpec as it fits the table.
type Label struct {
	Name     string
	Member   storage.Members // that shows it, if that is optional
	Selected string          // the expression for [Mapping.ValuesOf]

	// Value is its value in the run's row or, if it has several, in each of Rows. It is
	// nil if SQL cannot get at the values.
	Value *dialect.Column
	Rows  string // what follows FROM, with its WHERE

	Source *dialect.Column // the array or the object, if there is one
	Key    string
	Side   *Side // if the values are in another table

	NameColumn *dialect.Column // of Mapping.Invented: the label's name in each of Rows
}

// A Side is the table that a label's values are in.
type Side struct {
	Table string // its name; empty if LabelSpec.From is more than that
	From  string

	// Run is a column of the runs that LabelSpec.Where equates with Other, or nil. Fixed are
	// the terms of that condition which name nothing outside From.
	Run   *dialect.Column
	Other string
	Fixed []string

	// Standalone says that there is a Run, and that Other and the label's columns are all in From.
	Standalone bool
}

// Several reports whether a run may have several values.
func (l *Label) Several() bool { return l.Side != nil || l.Source != nil }

// Label returns that of a name, or nil.
func (m *Mapping) Label(name string) *Label {
	if i := slices.IndexFunc(m.Labels, func(l *Label) bool { return l.Name == name }); i >= 0 {
		return m.Labels[i]
	}
	if m.isInvented(name) {
		return m.Invented.named(name)
	}
	return nil
}

// AllLabels returns m.Labels, and m.Invented if there is that.
func (m *Mapping) AllLabels() []*Label {
	if m.Invented == nil {
		return m.Labels
	}
	return append(slices.Clip(m.Labels), m.Invented)
}

func (m *Mapping) setLabels() (err error) {
	for _, name := range slices.Sorted(maps.Keys(m.Spec.Labels)) {
		spec, field := m.Spec.Labels[name], fmt.Sprintf("Table.Labels: %q", name)
		l := &Label{Name: name, Member: storage.Members(record.LabelMember(name)), Key: spec.Key}
		switch {
		case spec.From != "":
			err = m.setSide(l, field, spec)
		case spec.Column != "":
			err = m.setColumn(l, field, spec)
		default:
			err = m.setElements(l, field, spec)
		}
		if err != nil {
			return err
		}
		if name == AnyName {
			m.Invented = l
			l.selectNamed()
		} else {
			m.Labels = append(m.Labels, l)
		}
	}
	return nil
}

// lookedUp returns c if values can be looked up in it as it is, and else its text.
func lookedUp(c *dialect.Column) *dialect.Column {
	knownCollation := c.Kind != dialect.Text || c.Collation != ""
	if c.IsKey() && knownCollation || c.Kind == dialect.Other && c.Dialect.Traits().Untyped {
		return c
	}
	return dialect.TextOf(c.Dialect, c.SQL)
}

func (m *Mapping) setColumn(l *Label, field string, spec LabelSpec) error {
	c, err := m.describe(field, spec.Column)
	if err != nil {
		return err
	}
	l.Value = lookedUp(c)
	if i := slices.IndexFunc(m.Members, (*Member).IsMessage); i >= 0 && l.Name == filter.LabelError {
		const codeOrFailed = "(CASE WHEN %s > 0 THEN %s WHEN %s > 0 THEN '%s' END)"
		l.Value = dialect.TextOf(m.Dialect, fmt.Sprintf(codeOrFailed, c.Size(), c.Text(), m.Members[i].Column.Size(), record.NoCode))
	}
	l.Selected = l.Value.Bytes()
	return nil
}

func (m *Mapping) setElements(l *Label, field string, spec LabelSpec) (err error) {
	if l.Source, err = m.describe(field, cmp.Or(spec.Array, spec.JSON)); err != nil {
		return err
	}
	if l.Name == AnyName {
		return m.setEntries(l, field)
	}
	from, text, ok := m.Dialect.Elements(l.Source, l.Key)
	if !ok {
		l.Selected = l.Source.Bytes()
		return nil
	}
	l.Value, l.Rows = dialect.TextOf(m.Dialect, text), from+" WHERE 1 = 1"
	l.Selected = fmt.Sprintf(m.Dialect.Traits().Collect, l.Value.SQL, l.Rows)
	return nil
}

var bareName = regexp.MustCompile(`^[\pL_][\pL\pN_$]*$`)

func (m *Mapping) setSide(l *Label, field string, spec LabelSpec) (err error) {
	l.Side = new(Side)
	if l.Side.From, err = m.fragment(field, spec.From); err != nil {
		return err
	}
	var columns []dialect.Column
	if bareName.MatchString(l.Side.From) {
		l.Side.Table, l.Side.From = l.Side.From, m.qualify(l.Side.From)
		if columns, err = m.db.Columns(l.Side.Table); err != nil {
			return fmt.Errorf("%s: %w", field, err)
		}
	}
	column := func(text string) (*dialect.Column, error) {
		if c := dialect.Find(columns, l.Side.Table, text); c != nil {
			return lookedUp(c), nil
		}
		sql, err := m.parenthesized(field, text)
		return lookedUp(m.typed(sql, l.Side.From)), err
	}
	if l.Value, err = column(spec.Column); err != nil {
		return err
	}
	if spec.Name != "" {
		if l.NameColumn, err = column(spec.Name); err != nil {
			return err
		}
	}
	where, err := m.sideWhere(l.Side, field, spec.Where)
	if err != nil {
		return err
	}
	l.Rows = l.Side.From + " WHERE " + where
	isOwn := func(sql string) bool {
		_, ok := m.db.TypeOf(sql, l.Side.From)
		return ok
	}
	l.Side.Fixed = slices.DeleteFunc(l.Side.Fixed, func(term string) bool { return !isOwn(term) })
	l.Side.Standalone = l.Side.Run != nil && isOwn(l.Side.Other) && isOwn(l.Value.SQL) && (l.NameColumn == nil || isOwn(l.NameColumn.SQL))
	l.Selected = fmt.Sprintf(m.Dialect.Traits().Collect, l.Value.Text(), l.Rows)
	return nil
}

// sideWhere sorts the terms of a label's Where into s, and returns the condition for one run's rows.
func (m *Mapping) sideWhere(s *Side, field, where string) (string, error) {
	where, err := m.fragment(field, where)
	if err != nil {
		return "", err
	}
	terms := m.Dialect.Traits().Syntax.Terms(m.source(), where)
	var all []string
	for _, term := range terms {
		sql := "(" + term.SQL + ")"
		own, other, joins := term.Joins(m.source())
		switch {
		case joins && m.column(own) != nil && (s.Run == nil || strings.EqualFold(own, m.ID.Name)):
			s.Run, s.Other = m.column(own), other
			if selective := m.Dialect.Extras().Selective; selective != "" {
				// Without statistics, an index that begins with the label's name would seem as good.
				sql = fmt.Sprintf(selective, term.SQL)
			}
		case !term.Refers(m.source()):
			s.Fixed = append(s.Fixed, sql)
		}
		all = append(all, sql)
	}
	if len(s.Fixed) == len(terms) && m.Join == "" {
		return "", fmt.Errorf("%s: its Where must say whose run a row is, as in run_id = %s.%s", field, m.source(), m.ID.Name)
	}
	if s.Run != nil && s.Run.Kind == dialect.Text && m.Dialect.Traits().Untyped {
		// SQLite compares under the left side's collation, and Run IN (SELECT Other …) must follow from this.
		all = append(all, "+"+s.Run.SQL+" = +"+s.Other)
	}
	return strings.Join(all, " AND "), nil
}
