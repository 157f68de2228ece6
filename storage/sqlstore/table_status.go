package sqlstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A statusMap turns stored statuses into the protocol's. It does so in SQL, so
// that a row and a filter agree under any collation.
type statusMap struct {
	*column
	known []storedStatus
	rules string // " WHEN condition THEN code …", for Table.StatusRules
	cases string // " WHEN value THEN code …", for Table.Statuses
	other filter.Status
}

type storedStatus struct {
	text, literal string
	statuses      filter.StatusSet // those that its rows can have
}

// In a row, a status is one letter; otherCode comes before a stored value that
// has none.
var codedStatuses = slices.Collect(filter.AllStatuses.All())

const otherCode = '?'

func statusCode(s filter.Status) string {
	return "'" + string(rune('a'+slices.Index(codedStatuses, s))) + "'"
}

func (m *mapping) setStatuses() (err error) {
	sm := &m.status
	if sm.column, err = m.filterKey("Table.Status", m.Status, m.demanded()&filter.ByStatus != 0); err != nil {
		return err
	}
	if sm.other, err = filter.ParseStatus(string(m.OtherStatus)); err != nil {
		return fmt.Errorf("Table.OtherStatus: %w", err)
	}
	for _, rule := range m.StatusRules {
		condition, err := m.fragment("Table.StatusRules", rule.If)
		if err != nil {
			return err
		}
		if strings.TrimSpace(condition) == "" {
			return fmt.Errorf("Table.StatusRules: that for %q has no condition, so it belongs in Statuses", rule.Stored)
		}
		literal, err := sm.add(rule.Stored, rule.Status)
		if err != nil {
			return fmt.Errorf("Table.StatusRules: %w", err)
		}
		sm.rules += " WHEN " + sm.Compared() + " = " + literal + " AND (" + condition + ") THEN " + statusCode(rule.Status)
	}
	// The database tries the cases in turn, and most runs have completed or failed.
	rank := map[filter.Status]int{filter.Completed: -2, filter.Failed: -1}
	for _, text := range slices.SortedFunc(maps.Keys(m.Statuses), func(a, b string) int {
		return cmp.Or(rank[m.Statuses[a]]-rank[m.Statuses[b]], strings.Compare(a, b))
	}) {
		literal, err := sm.add(text, m.Statuses[text])
		if err != nil {
			return fmt.Errorf("Table.Statuses: %w", err)
		}
		sm.cases += " WHEN " + literal + " THEN " + statusCode(m.Statuses[text])
	}
	for i, known := range sm.known {
		if _, ok := m.Statuses[known.text]; !ok {
			sm.known[i].statuses |= filter.Statuses(sm.other)
		}
	}
	return nil
}

// add notes that a stored value can have a status, and returns the value in SQL.
func (sm *statusMap) add(text string, status filter.Status) (literal string, err error) {
	if _, err := filter.ParseStatus(string(status)); err != nil {
		return "", err
	}
	if _, ok := sm.Value(text); !ok || strings.ContainsAny(text, "\\\x00") {
		return "", fmt.Errorf("%q cannot be a status in a column of type %s", text, sm.Type)
	}
	literal = sm.Dialect.Literal(&sm.Column, text)
	if sm.Kind == dialect.Integer {
		literal = "(" + text + ")"
	}
	i := slices.IndexFunc(sm.known, func(k storedStatus) bool { return k.text == text })
	if i < 0 {
		i, sm.known = len(sm.known), append(sm.known, storedStatus{text: text, literal: literal})
	}
	sm.known[i].statuses |= filter.Statuses(status)
	return literal, nil
}

// code returns the expression for a row's code, which is otherwise if nothing
// maps its value.
func (sm *statusMap) code(otherwise string) string {
	if sm.cases != "" {
		otherwise = "CASE " + sm.Compared() + sm.cases + " ELSE " + otherwise + " END"
	}
	if sm.rules != "" {
		otherwise = "CASE" + sm.rules + " ELSE " + otherwise + " END"
	}
	return otherwise
}

// Selected returns the expression to read a row's status by.
func (sm *statusMap) Selected() string {
	const mark = "'" + string(otherCode) + "'"
	return sm.Dialect.Marked(&sm.Column, mark, sm.code)
}

// among returns the condition, which no index serves, that a row has one of
// the statuses.
func (sm *statusMap) among(statuses filter.StatusSet) string {
	var codes []string
	for s := range statuses.All() {
		codes = append(codes, statusCode(s))
	}
	return sm.code(statusCode(sm.other)) + " IN (" + strings.Join(codes, ", ") + ")"
}

// unknown returns the condition that expr is none of the mapped values.
func (sm *statusMap) unknown(expr string) string {
	var literals []string
	for _, known := range sm.known {
		literals = append(literals, known.literal)
	}
	return expr + " NOT IN (" + strings.Join(literals, ", ") + ")"
}

func (sm *statusMap) unmapped(c *column) sqltext.Cond { return sqltext.Text(sm.unknown(c.Compared())) }

// decode returns the status for a code that Selected gave, and whether the mapping has it.
func (sm *statusMap) decode(code []byte) (s filter.Status, mapped bool) {
	if len(code) == 0 || code[0] == otherCode {
		return sm.other, false
	}
	return codedStatuses[code[0]-'a'], true
}

// maxOthers is how many unmapped statuses get a seek of their own.
const maxOthers = 16

// statusPin returns the stored values that can have one of the statuses. It reports
// false if that takes unmapped ones, and no index says which few there are.
func (s *selection) statusPin(ctx context.Context) (p pin, ok bool, err error) {
	sm, statuses := &s.status, s.statuses
	p.column = sm.column
	for _, known := range sm.known {
		if known.statuses&statuses != 0 {
			c := choice{value: sqltext.Text(known.literal)}
			if known.statuses&^statuses != 0 {
				c.also, p.sifts = sqltext.Text(sm.among(statuses)), true
			}
			p.choices = append(p.choices, c)
		}
	}
	if !statuses.Has(sm.other) {
		return p, true, nil
	}
	p.null = sm.Nullable
	if !s.looksUp() {
		return p, s.mapped, nil
	}
	others, err := s.findOthers(ctx)
	for _, text := range others {
		v, ok := sm.Parse(text)
		if !ok {
			return p, false, err
		}
		p.choices = append(p.choices, choice{value: sm.Cast(v)})
	}
	return p, len(others) <= maxOthers, err
}

// anyOther writes a subquery that has a row if findOthers would find one. It needs Traits.Skips.
func (r *reading) anyOther(b *keyset.Builder) {
	q := r.skipping(r.status.column)
	q.Limit = 1
	b.Distinct(&q, "1", r.status.unmapped(r.status.As("v")))
}

// findOthers returns the unmapped statuses that a tenant's rows may hold.
func (r *reading) findOthers(ctx context.Context) (found []string, err error) {
	sm := &r.status
	if sm.Kind != dialect.Enum || r.traits.EnumRanges {
		return r.distinct(ctx, sm.column, maxOthers+1, sm.unmapped)
	}
	found, err = r.dialect.Labels(ctx, r.in, r.table.Table, &sm.Column)
	if !slices.Contains(found, "") {
		found = append(found, "") // an invalid label may be stored so
	}
	return slices.DeleteFunc(found, func(label string) bool {
		return slices.ContainsFunc(sm.known, func(k storedStatus) bool { return k.text == label })
	}), err
}
