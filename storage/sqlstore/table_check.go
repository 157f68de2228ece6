package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// checkLabels refuses stored statuses that the database could not tell apart,
// or that an enum does not have.
func (m *mapping) checkLabels(ctx context.Context, in Querier) error {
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
	for _, c := range m.keysFor(filter.ByWorkflow | filter.ByStatus) {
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
func (m *mapping) trySQL(ctx context.Context, in Querier, where string) error {
	run := func(cond sqltext.Cond, columns ...string) error {
		b := keyset.Builder{Dialect: m.dialect}
		b.Write("SELECT ", strings.Join(columns, ", "), " FROM ", m.from(""), " WHERE 1 = 0 AND ")
		b.Cond(cond)
		text, args := b.Statement()
		_, err := fetch.Texts(ctx, in, text, args...)
		return err
	}
	always := sqltext.Text("1 = 1")
	visible := always
	if m.Visible != "" {
		visible = sqltext.Wrap("(", sqltext.Cond{Texts: m.visible.Texts, Values: make([]any, len(m.visible.Args))}, ")")
	}
	whole := run(sqltext.And(sqltext.Text(where), visible), m.selected...)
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
		{"Table.Status or StatusRules", m.status.Selected(), always},
	}
	for i, column := range m.selected[len(m.selected)-len(m.extras):] {
		parts = append(parts, part{fmt.Sprintf("the key %q of Table.Columns", m.extras[i]), column, always})
	}
	for _, p := range parts {
		if err := run(p.cond, p.column); err != nil {
			return fmt.Errorf("the database refuses %s: %w", p.field, err)
		}
	}
	return fmt.Errorf("the database refuses Table.Tenant, ID, CreatedAt, Workflow or Tie: %w", whole)
}

// try has the database check the host's SQL now, and not at the first request.
// It also looks at a few creation times, if their type does not vouch for them.
func (m *mapping) try(ctx context.Context, in Querier) error {
	where := "(" + cmp.Or(m.where, "1 = 1") + ")"
	if err := m.trySQL(ctx, in, where); err != nil {
		return err
	}
	if m.TimeLayout == "" && !m.traits.Untyped {
		return nil
	}
	_, err := fetch.All(ctx, in, func(rows *sql.Rows, v *Value) error {
		v.arena = new(arena)
		if err := rows.Scan(&v.src); err != nil || v.src == nil {
			return err
		}
		if _, err := m.clock.read(v); err != nil {
			return fmt.Errorf("column %s cannot be ordered: %w; correct Table.TimeLayout or TimeUnit, or else %s", m.clock.Name, err, fixedWidthRemedy)
		}
		return nil
	}, "SELECT CASE WHEN "+where+" THEN "+m.clock.Selected()+" END FROM "+m.from("")+" LIMIT 100")
	return err
}
