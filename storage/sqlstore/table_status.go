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
	if sm.column, err = m.filterKey("Table.Status", m.Status, m.MissingFilters&filter.ByStatus == 0); err != nil {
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
	literal = "'" + strings.ReplaceAll(text, "'", "''") + "'"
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

// selected returns the expression to read a row's status by.
func (sm *statusMap) Selected() string {
	const mark = "'" + string(otherCode) + "'"
	return sm.Dialect.Marked(&sm.Column, mark, sm.code)
}

// among returns the condition, which no index serves, that a row has one of
// the statuses.
func (sm *statusMap) among(statuses filter.StatusSet) sqltext.Cond {
	var codes []string
	for s := range statuses.All() {
		codes = append(codes, statusCode(s))
	}
	return sqltext.Text(sm.code(statusCode(sm.other)) + " IN (" + strings.Join(codes, ", ") + ")")
}

// unknown returns the condition that expr is none of the mapped values.
func (sm *statusMap) unknown(expr string) string {
	var literals []string
	for _, known := range sm.known {
		literals = append(literals, known.literal)
	}
	return expr + " NOT IN (" + strings.Join(literals, ", ") + ")"
}

// branches returns a condition for each stored value that can have one of the
// statuses. others are the unmapped values that rows hold.
func (sm *statusMap) branches(p *path, statuses filter.StatusSet, others []any, ascending bool) (branches []sqltext.Cond) {
	for _, known := range sm.known {
		if known.statuses&statuses == 0 {
			continue
		}
		c := p.Equal(sm.column, sqltext.Text(sm.Dialect.Literal(&sm.Column, known.literal)), ascending)
		if known.statuses&^statuses != 0 {
			c = sqltext.And(c, sm.among(statuses))
		}
		branches = append(branches, c)
	}
	for _, value := range others {
		branches = append(branches, p.Equal(sm.column, value, ascending))
	}
	if sm.Nullable && statuses.Has(sm.other) {
		branches = append(branches, sqltext.Text(sm.SQL+" IS NULL"))
	}
	return branches
}

// maxOthers is how many unmapped statuses get a seek of their own.
const maxOthers = 16

// findOthers returns the unmapped statuses that a tenant's rows may hold, as
// values to compare the column with. It reports false if there are too many.
func (r *reading) findOthers(ctx context.Context) (values []any, ok bool, err error) {
	sm := &r.status
	var found []string
	if sm.Kind == dialect.Enum && !r.traits.EnumRanges {
		// An invalid label may be stored as ''.
		found, err = r.dialect.Labels(ctx, r.in, r.table.Table, &sm.Column)
		if !slices.Contains(found, "") {
			found = append(found, "")
		}
		found = slices.DeleteFunc(found, func(label string) bool {
			return slices.ContainsFunc(sm.known, func(k storedStatus) bool { return k.text == label })
		})
	} else {
		found, err = r.seekOthers(ctx)
	}
	for _, text := range found {
		if value, ok := sm.Value(text); ok {
			values = append(values, value)
		}
	}
	return values, len(values) == len(found) && len(found) <= maxOthers, err
}

// seekOthers skips through the index for statuses, from one value to the next.
func (r *reading) seekOthers(ctx context.Context) (found []string, err error) {
	sm, whole := &r.status, r.pathFor(filter.ByStatus)
	n := slices.Index(whole.Keys, sm.column) + 1
	p := *whole
	p.Keys, p.Seek.Keys = p.Keys[:n], p.Seek.Keys[:n]
	q := keyset.Query{From: p.from, Where: r.fixed(), Index: &p.Seek, Limit: maxOthers + 1}
	for i, c := range r.tenants {
		if slices.Contains(p.Keys, c) {
			q.Where = append(q.Where, p.Equal(c, r.values[i], true))
		}
	}
	if r.traits.Skips {
		b, v := r.builder(), *sm.column
		v.SQL = "v"
		b.Distinct(&q, v.Text(), sm.unknown(v.Compared()))
		return r.texts(ctx, &b)
	}
	q.Columns, q.Where, q.Limit = []string{sm.Text()}, append(q.Where, sqltext.Text(sm.unknown(sm.SQL))), 1
	for len(found) <= maxOthers {
		b := r.builder()
		b.Select(&q)
		next, err := r.texts(ctx, &b)
		if err != nil || len(next) == 0 {
			return found, err
		}
		found, q.Where = append(found, next[0]), append(q.Where, sqltext.Compare(sm.SQL, "<>", sm.Typed(next[0])))
	}
	return found, nil
}
