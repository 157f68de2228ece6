package mapping

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A StatusRule is explained at sqlstore.StatusRule.
type StatusRule struct {
	Stored string
	If     string
	Status filter.Status
}

// Statuses turns stored statuses into the protocol's. It does so in SQL, so that a
// row and a filter agree under any collation.
type Statuses struct {
	Column *dialect.Column
	Known  []StoredStatus
	Other  filter.Status

	rules string // " WHEN condition THEN code …", for Table.StatusRules
	cases string // " WHEN value THEN code …", for Table.Statuses
}

// A StoredStatus is a value that the mapping names.
type StoredStatus struct {
	Text, Literal string
	Statuses      filter.StatusSet // those that its rows can have
}

// In a row, a status is one letter, its code. otherCode comes before a stored value
// that has none.
var codedStatuses = slices.Collect(filter.AllStatuses.All())

const otherCode = "?"

func codeOf(s filter.Status) string {
	return sqltext.Quote(string(rune('a' + slices.Index(codedStatuses, s))))
}

func (m *Mapping) setStatuses() (err error) {
	s, spec := &m.Status, m.Spec
	if s.Column, err = m.keyOrText("Table.Status", spec.Status); err != nil {
		return err
	}
	if s.Other, err = filter.ParseStatus(string(spec.OtherStatus)); err != nil {
		return fmt.Errorf("Table.OtherStatus: %w", err)
	}
	for _, rule := range spec.StatusRules {
		condition, err := m.fragment("Table.StatusRules", rule.If)
		if err != nil {
			return err
		}
		if strings.TrimSpace(condition) == "" {
			return fmt.Errorf("Table.StatusRules: that for %q has no condition, so it belongs in Statuses", rule.Stored)
		}
		literal, err := s.add(rule.Stored, rule.Status)
		if err != nil {
			return fmt.Errorf("Table.StatusRules: %w", err)
		}
		s.rules += " WHEN " + s.Column.Compared() + " = " + literal + " AND (" + condition + ") THEN " + codeOf(rule.Status)
	}
	// The database tries the cases in turn, and most runs have completed or failed.
	rank := map[filter.Status]int{filter.Completed: -2, filter.Failed: -1}
	commonFirst := func(a, b string) int {
		return cmp.Or(rank[spec.Statuses[a]]-rank[spec.Statuses[b]], strings.Compare(a, b))
	}
	for _, text := range slices.SortedFunc(maps.Keys(spec.Statuses), commonFirst) {
		literal, err := s.add(text, spec.Statuses[text])
		if err != nil {
			return fmt.Errorf("Table.Statuses: %w", err)
		}
		s.cases += " WHEN " + literal + " THEN " + codeOf(spec.Statuses[text])
	}
	for i, known := range s.Known {
		if _, ok := spec.Statuses[known.Text]; !ok { // only rules name it
			s.Known[i].Statuses |= filter.Statuses(s.Other)
		}
	}
	return s.check()
}

// add notes that a stored value can have a status, and returns the value in SQL.
func (s *Statuses) add(text string, status filter.Status) (literal string, err error) {
	if _, err := filter.ParseStatus(string(status)); err != nil {
		return "", err
	}
	c := s.Column
	if _, ok := c.Parse(text); !ok || strings.ContainsAny(text, "\\\x00") {
		return "", fmt.Errorf("%q cannot be a status in a column of type %s", text, c.Type)
	}
	literal = c.Dialect.Literal(c, text)
	if c.Kind == dialect.Integer {
		literal = "(" + text + ")"
	}
	i := slices.IndexFunc(s.Known, func(k StoredStatus) bool { return k.Text == text })
	if i < 0 {
		i, s.Known = len(s.Known), append(s.Known, StoredStatus{Text: text, Literal: literal})
	}
	s.Known[i].Statuses |= filter.Statuses(status)
	return literal, nil
}

// check refuses stored statuses that an enum does not have, or that the database could not tell apart.
func (s *Statuses) check() error {
	c := s.Column
	for i, a := range s.Known {
		if c.Kind == dialect.Enum && !slices.Contains(c.Labels, a.Text) {
			return fmt.Errorf("the status %q is none of the labels of column %s: %s", a.Text, c.Name, strings.Join(c.Labels, ", "))
		}
		for _, b := range s.Known[:i] {
			if c.IgnoresCase && strings.EqualFold(strings.TrimRight(a.Text, " "), strings.TrimRight(b.Text, " ")) {
				return fmt.Errorf("the statuses %q and %q are equal in column %s; map only one", b.Text, a.Text, c.Name)
			}
		}
	}
	return nil
}

// HasRules reports whether a row's status depends on more than its stored one.
func (s *Statuses) HasRules() bool { return s.rules != "" }

// code returns the expression for the code of the stored status in c, which is
// otherwise if nothing maps that.
func (s *Statuses) code(c *dialect.Column, otherwise string) string {
	if s.cases != "" {
		otherwise = "CASE " + c.Compared() + s.cases + " ELSE " + otherwise + " END"
	}
	if s.rules != "" {
		otherwise = "CASE" + s.rules + " ELSE " + otherwise + " END"
	}
	return otherwise
}

// Selected returns the expression for [Statuses.Read]. c is s.Column or, if there are no
// rules, that under another name.
func (s *Statuses) Selected(c *dialect.Column) string {
	return s.code(c, fmt.Sprintf(c.Dialect.Traits().Concat, sqltext.Quote(otherCode), c.Bytes()))
}

// Read returns the status that Selected gave, and whether the mapping has it. If not,
// it also returns the stored value, which is nil for NULL.
func (s *Statuses) Read(selected []byte) (status filter.Status, mapped bool, stored []byte) {
	switch {
	case len(selected) == 0:
		return s.Other, false, nil
	case selected[0] == otherCode[0]:
		return s.Other, false, selected[1:]
	}
	return codedStatuses[selected[0]-'a'], true, nil
}

// Among returns the condition, which no index serves, that a row has one of the statuses.
func (s *Statuses) Among(statuses filter.StatusSet) sqltext.Cond {
	var codes []string
	for status := range statuses.All() {
		codes = append(codes, codeOf(status))
	}
	return sqltext.Text(s.code(s.Column, codeOf(s.Other)) + " IN (" + strings.Join(codes, ", ") + ")")
}

// Unmapped returns the condition that c holds a value which the mapping does not name.
func (s *Statuses) Unmapped(c *dialect.Column) sqltext.Cond {
	var literals []string
	for _, known := range s.Known {
		literals = append(literals, known.Literal)
	}
	return sqltext.Text(c.Compared() + " NOT IN (" + strings.Join(literals, ", ") + ")")
}
