package sqlstore

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/keyset"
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
		sm.rules += " WHEN " + sm.compared() + " = " + literal + " AND (" + condition + ") THEN " + statusCode(rule.Status)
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
	if _, ok := sm.value(text); !ok || strings.ContainsAny(text, "\\\x00") {
		return "", fmt.Errorf("%q cannot be a status in a column of type %s", text, sm.typ)
	}
	literal = "'" + strings.ReplaceAll(text, "'", "''") + "'"
	if sm.kind == kindInteger {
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
		otherwise = "CASE " + sm.compared() + sm.cases + " ELSE " + otherwise + " END"
	}
	if sm.rules != "" {
		otherwise = "CASE" + sm.rules + " ELSE " + otherwise + " END"
	}
	return otherwise
}

// selected returns the expression to read a row's status by.
func (sm *statusMap) selected() string {
	const mark = "'" + string(otherCode) + "'"
	switch sm.dialect {
	case SQLite:
		return "CAST(" + sm.code(mark+" || "+sm.sql) + " AS BLOB)"
	case PostgreSQL:
		return sm.code(mark + " || " + sm.text())
	}
	return sm.code("concat(" + mark + ", " + sm.text() + ")")
}

// among returns the condition, which no index serves, that a row has one of
// the statuses.
func (sm *statusMap) among(statuses filter.StatusSet) keyset.Cond {
	var codes []string
	for s := range statuses.All() {
		codes = append(codes, statusCode(s))
	}
	return keyset.Text(sm.code(statusCode(sm.other)) + " IN (" + strings.Join(codes, ", ") + ")")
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
func (sm *statusMap) branches(p *path, statuses filter.StatusSet, others []any, ascending bool) (branches []keyset.Cond) {
	for _, known := range sm.known {
		if known.statuses&statuses == 0 {
			continue
		}
		value := known.literal
		if sm.dialect == PostgreSQL {
			value = "(SELECT " + value + "::" + sm.castType() + ")"
		}
		c := p.equal(sm.column, keyset.Text(value), ascending)
		if known.statuses&^statuses != 0 {
			c = keyset.And(c, sm.among(statuses))
		}
		branches = append(branches, c)
	}
	for _, value := range others {
		branches = append(branches, p.equal(sm.column, value, ascending))
	}
	if sm.nullable && statuses.Has(sm.other) {
		branches = append(branches, keyset.Text(sm.sql+" IS NULL"))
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
	if r.Dialect == MySQL && sm.kind == kindEnum {
		// MySQL cannot seek a range of an enum. It stores '' for an invalid label.
		found, err = r.readLabels(ctx, r.in, sm.column)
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
		if value, ok := sm.value(text); ok {
			values = append(values, value)
		}
	}
	return values, len(values) == len(found) && len(found) <= maxOthers, err
}

// seekOthers skips through the index for statuses, from one value to the next.
func (r *reading) seekOthers(ctx context.Context) (found []string, err error) {
	sm, whole := &r.status, &r.paths[filter.ByStatus]
	n := slices.Index(whole.keys, sm.column) + 1
	p := path{from: whole.from, keys: whole.keys[:n], index: whole.index}
	p.index.Keys = p.index.Keys[:n]
	q := keyset.Query{From: p.from, Where: r.fixed(), Index: &p.index, Limit: maxOthers + 1}
	for i, c := range r.tenants {
		if slices.Contains(p.keys, c) {
			q.Where = append(q.Where, p.equal(c, r.values[i], true))
		}
	}
	if r.Dialect != MySQL {
		b, v := r.builder(), *sm.column
		v.sql = "v"
		b.Distinct(&q, v.text(), sm.unknown(v.compared()))
		return r.texts(ctx, &b)
	}
	// MySQL makes ranges of NOT IN, but none of a correlated bound.
	q.Columns, q.Where, q.Limit = []string{sm.text()}, append(q.Where, keyset.Text(sm.unknown(sm.sql))), 1
	for len(found) <= maxOthers {
		b := r.builder()
		b.Select(&q)
		next, err := r.texts(ctx, &b)
		if err != nil || len(next) == 0 {
			return found, err
		}
		found, q.Where = append(found, next[0]), append(q.Where, keyset.Compare(sm.sql, "<>", sm.typed(next[0])))
	}
	return found, nil
}
