package table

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

// trySQL runs the host's SQL over no rows, with NULL for each argument. If that
// fails, it runs one field at a time to name the one at fault.
func (l *layout) trySQL(ctx context.Context, in fetch.Querier) error {
	if l.config.Within != nil { // the database may be readable only from there
		return nil
	}
	m := l.mapping
	run := func(cond sqltext.Cond, columns ...string) error {
		b := keyset.Builder{Dialect: m.Dialect}
		b.Write("SELECT ", strings.Join(columns, ", "), " FROM ", m.From(), " WHERE 1 = 0 AND ")
		b.Cond(cond)
		text, args := b.Statement()
		_, err := fetch.Texts(ctx, in, text, args...)
		return err
	}
	always, where, unfinished := sqltext.And(), sqltext.Text(orAlways(m.Where)), sqltext.Text(orAlways(m.Unfinished))
	visible := always
	if m.Spec.Visible != "" {
		visible = sqltext.Wrap("(", sqltext.Cond{Texts: m.Visible.Texts, Values: make([]any, len(m.Visible.Args))}, ")")
	}
	whole := run(sqltext.And(where, unfinished, visible), newRow(m, 0).columns(0)...)
	if whole == nil {
		return nil
	}
	type part struct {
		field, column string
		cond          sqltext.Cond
	}
	parts := []part{
		{"Table.Name, View or Join", "1", always},
		{"Table.Where", "1", where},
		{"Table.Visible, whose placeholders are $1, $2 and so on", "1", visible},
		{"Table.Unfinished", "1", unfinished},
		{"Table.Status or StatusRules", m.Status.Selected(m.Status.Column), always},
	}
	if m.Finished != nil {
		parts = append(parts, part{"Table.FinishedAt", m.Finished.Selected(), always})
	}
	for _, x := range m.Members {
		parts = append(parts, part{fmt.Sprintf("the key %q of %s", x.Key, x.Field()), x.Selected(0), always})
	}
	for _, label := range m.AllLabels() {
		parts = append(parts, part{fmt.Sprintf("the label %q of Table.Labels", label.Name), label.Selected, always})
	}
	for _, p := range parts {
		if err := run(p.cond, p.column); err != nil {
			return fmt.Errorf("the database refuses %s: %w", p.field, err)
		}
	}
	return fmt.Errorf("the database refuses Table.Tenant, ID, CreatedAt, Workflow or Tie: %w", whole)
}

func orAlways(condition string) string { return "(" + cmp.Or(condition, "1 = 1") + ")" }

// checkTimes refuses a mapping that misreads most creation times. A few odd
// rows are no reason to.
func (l *layout) checkTimes(ctx context.Context, in fetch.Querier) error {
	created := l.mapping.Created
	if l.assumesUTC() && l.table.Offset != 0 && slices.Contains(l.table.LocalDefault, created.Source.Name) {
		offset := time.Duration(l.table.Offset) * time.Second
		return l.notInUTC(fmt.Sprintf("its default is %s, on a clock that differs from UTC by %v", created.Source.Default, offset))
	}
	if l.config.Within != nil || created.Source.Kind == dialect.Timestamp {
		return nil
	}
	misread, err := l.mostlyMisread(ctx, in, 100)
	if misread != nil { // in the order of an index, the odd rows may all come first
		misread, err = l.mostlyMisread(ctx, in, 100_000)
	}
	if misread != nil {
		return fmt.Errorf("%s cannot be ordered: %w; correct Table.TimeUnit, TimeLayout or Zone; "+
			"text on SQLite needs neither of the first two", created, misread)
	}
	return err
}

// mostlyMisread returns why a creation time cannot be read, if most of so many rows' cannot.
func (l *layout) mostlyMisread(ctx context.Context, in fetch.Querier, limit int) (why, err error) {
	m, created := l.mapping, l.mapping.Created
	var readable, odd int
	_, err = fetch.All(ctx, in, func(rows *sql.Rows, _ *struct{}) error {
		var src any
		err := rows.Scan(&src)
		_, _, unreadable := created.Read(src)
		if unreadable == nil {
			readable++
		} else if !errors.Is(unreadable, clock.ErrUnset) {
			odd++
			why = cmp.Or(why, unreadable)
		}
		return err
	}, fmt.Sprintf("SELECT CASE WHEN %s THEN %s END FROM %s LIMIT %d", orAlways(m.Where), created.Selected(), m.From(), limit))
	if err != nil || odd <= readable {
		return nil, err
	}
	return why, nil
}

// assumesUTC reports whether creation times are taken to be in UTC for want of a word from the host.
func (l *layout) assumesUTC() bool {
	return l.config.Spec.Times.Zone == nil && l.mapping.Created.Zoneless()
}

func (l *layout) notInUTC(why string) error {
	return fmt.Errorf("%s has no time zone, and is probably not in UTC: %s; set Table.Zone to the zone that it is written in, "+
		"or to time.UTC if it is that after all", l.mapping.Created, why)
}
