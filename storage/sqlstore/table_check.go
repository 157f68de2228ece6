package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// checkStatuses refuses stored statuses that the database could not tell apart,
// or that an enum does not have.
func (m *mapping) checkStatuses(ctx context.Context, in Querier) error {
	sm := &m.status
	if sm.Kind == dialect.Enum {
		labels, err := m.dialect.Labels(ctx, in, m.table.Table, &sm.Column)
		for _, known := range sm.known {
			if err == nil && !slices.Contains(labels, known.text) {
				err = fmt.Errorf("the status %q is none of the labels of column %s: %s", known.text, sm.Name, strings.Join(labels, ", "))
			}
		}
		return err
	}
	if !sm.Inexact {
		return nil
	}
	for i, a := range sm.known {
		for _, b := range sm.known[:i] {
			if strings.EqualFold(strings.TrimRight(a.text, " "), strings.TrimRight(b.text, " ")) {
				return fmt.Errorf("the statuses %q and %q are equal in column %s; map only one", b.text, a.text, sm.Name)
			}
		}
	}
	return nil
}

// checkRowSecurity refuses a column that cannot be sought under row-level security.
func (m *mapping) checkRowSecurity(ctx context.Context, in Querier) error {
	if m.Indexes == NoIndex {
		return nil
	}
	for _, c := range m.keysFor(m.demanded()) {
		if secured, err := m.dialect.Secured(ctx, in, m.table.Table, &c.Column, m.Within != nil); err != nil {
			return err
		} else if secured {
			return fmt.Errorf("under row-level security no index can serve column %s, of type %s; make it text, or name it in Table.Unindexed", c.Name, c.Type)
		}
	}
	return nil
}

// trySQL runs the host's SQL over no rows, with NULL for each argument. If that
// fails, it runs one field at a time to name the one at fault.
func (m *mapping) trySQL(ctx context.Context, in Querier) error {
	if m.Within != nil { // the database may be read only from there
		return nil
	}
	run := func(cond sqltext.Cond, columns ...string) error {
		b := keyset.Builder{Dialect: m.dialect}
		b.Write("SELECT ", strings.Join(columns, ", "), " FROM ", m.from(""), " WHERE 1 = 0 AND ")
		b.Cond(cond)
		text, args := b.Statement()
		_, err := fetch.Texts(ctx, in, text, args...)
		return err
	}
	always := sqltext.Text("1 = 1")
	where, unfinished, visible := orAlways(m.where), orAlways(m.unfinished), always
	if m.Visible != "" {
		visible = sqltext.Wrap("(", sqltext.Cond{Texts: m.visible.Texts, Values: make([]any, len(m.visible.Args))}, ")")
	}
	whole := run(sqltext.And(sqltext.Text(where+" AND "+unfinished), visible), m.selected(m.extras, m.labels, 0)...)
	if whole == nil {
		return nil
	}
	type part struct {
		field, column string
		cond          sqltext.Cond
	}
	parts := []part{
		{"Table.Name, View or Join", "1", always},
		{"Table.Where", "1", sqltext.Text(where)},
		{"Table.Visible, whose placeholders are $1, $2 and so on", "1", visible},
		{"Table.Unfinished", "1", sqltext.Text(unfinished)},
		{"Table.Status or StatusRules", m.status.Selected(), always},
	}
	if m.finished != nil {
		parts = append(parts, part{"Table.FinishedAt", m.finished.Selected(), always})
	}
	for _, x := range m.extras {
		parts = append(parts, part{fmt.Sprintf("the key %q of %s", x.key, x.field), x.selected, always})
	}
	for _, l := range m.labels {
		parts = append(parts, part{fmt.Sprintf("the label %q of Table.Labels", l.name), l.selected, always})
	}
	for _, p := range parts {
		if err := run(p.cond, p.column); err != nil {
			return fmt.Errorf("the database refuses %s: %w", p.field, err)
		}
	}
	return fmt.Errorf("the database refuses Table.Tenant, ID, CreatedAt, Workflow or Tie: %w", whole)
}

func orAlways(condition string) string { return "(" + cmp.Or(condition, "1 = 1") + ")" }

// sampleTimes returns the creation times of a few listed rows, and why others are unreadable.
func (m *mapping) sampleTimes(ctx context.Context, in Querier, orderBy string) (times []time.Time, odd []error, err error) {
	if m.Within != nil {
		return nil, nil, nil
	}
	_, err = fetch.All(ctx, in, func(rows *sql.Rows, src *any) error {
		err := rows.Scan(src)
		if t, _, unreadable := m.created.Read(*src); unreadable == nil {
			times = append(times, t)
		} else if !errors.Is(unreadable, clock.ErrUnset) {
			odd = append(odd, unreadable)
		}
		return err
	}, "SELECT CASE WHEN "+orAlways(m.where)+" THEN "+m.created.Selected()+" END FROM "+m.from("")+orderBy+" LIMIT 100")
	return times, odd, err
}

// checkTimes refuses a mapping that misreads most creation times. A few odd
// rows are no reason to.
func (m *mapping) checkTimes(ctx context.Context, in Querier) error {
	times, odd, err := m.sampleTimes(ctx, in, "")
	if len(odd) > len(times) && m.created.Source.Kind != dialect.Timestamp {
		return fmt.Errorf("%s cannot be ordered: %w; correct Table.TimeUnit, TimeLayout or Zone; "+
			"text on SQLite needs neither of the first two", m.created, odd[0])
	}
	return cmp.Or(err, m.checkZone(ctx, in))
}

// checkZone refuses times without a zone that are probably not in UTC, unless the host has spoken.
func (m *mapping) checkZone(ctx context.Context, in Querier) error {
	if m.Zone != nil || !m.created.Zoneless() {
		return nil
	}
	refuse := func(why string) error {
		return fmt.Errorf("%s has no time zone, and is probably not in UTC: %s; set Table.Zone to the zone that it is written in, "+
			"or to time.UTC if it is that after all", m.created, why)
	}
	seconds, byDefault, err := m.dialect.Offset(ctx, in, &m.created.Source.Column)
	offset := time.Duration(seconds) * time.Second
	switch {
	case err != nil:
		return err
	case byDefault && offset != 0:
		return refuse(fmt.Sprintf("its default is %s, on a clock that differs from UTC by %v", m.created.Source.Default, offset))
	case offset <= 0 && m.created.Source.Kind != dialect.Timestamp: // text may have an offset of its own
		return nil
	}
	// East of Greenwich, new rows seem to come from the future.
	times, _, err := m.sampleTimes(ctx, in, m.newestFirst())
	const least, furthest, several = 20 * time.Minute, 14 * time.Hour, 3
	ahead := 0
	for _, t := range times {
		if by := time.Until(t); by > least && by <= furthest {
			if ahead++; by <= offset || ahead == several {
				return refuse(fmt.Sprintf("it has rows that would be created only in %v", by.Round(time.Minute)))
			}
		}
	}
	return err
}

// newestFirst returns an ORDER BY that an index serves, and that begins with new rows, if there is one.
func (m *mapping) newestFirst() string {
	if m.countsUp() {
		return " ORDER BY " + m.id.SQL + " DESC"
	}
	p := m.pathFor(m.created, m.keysFor(0))
	if p == nil {
		return ""
	}
	order := " ORDER BY "
	for _, key := range p.Seek.Keys {
		if order += key.Column; !key.Reversed {
			order += " DESC"
		}
		order += ", "
	}
	return order + m.created.Order.SQL + " DESC"
}
