package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/keyset"
)

// checkLabels refuses stored statuses that the database could not tell apart,
// or that an enum does not have.
func (m *mapping) checkLabels(ctx context.Context, in Querier) error {
	sm := &m.status
	if sm.kind == kindEnum {
		labels, err := m.readLabels(ctx, in, sm.column)
		for _, known := range sm.known {
			if err == nil && !slices.Contains(labels, known.text) {
				err = fmt.Errorf("the status %q is none of the labels of column %s: %s", known.text, sm.name, strings.Join(labels, ", "))
			}
		}
		return err
	}
	if _, inexact := sm.exactly(""); !inexact || m.Dialect == SQLite || sm.bytewise(sm.collation) {
		return nil
	}
	for i, a := range sm.known {
		for _, b := range sm.known[:i] {
			if strings.EqualFold(strings.TrimRight(a.text, " "), strings.TrimRight(b.text, " ")) && !strings.HasSuffix(sm.collation, "_cs") {
				return fmt.Errorf("the statuses %q and %q are equal in column %s; map only one", b.text, a.text, sm.name)
			}
		}
	}
	return nil
}

// checkRowSecurity refuses a column that PostgreSQL will not seek on under
// row-level security, because its comparisons are not marked leakproof.
func (m *mapping) checkRowSecurity(ctx context.Context, in Querier) error {
	for _, c := range m.keysFor(m.sought(filter.ByWorkflow | filter.ByStatus)) {
		if m.Dialect != PostgreSQL || c.kind != kindEnum && c.typ != "citext" {
			continue
		}
		secured, err := texts(ctx, in, `SELECT relname::text FROM pg_catalog.pg_class
			WHERE oid = to_regclass($1::text) AND relrowsecurity AND ($2 OR row_security_active(oid))`, m.qualify(m.Name), m.Within != nil)
		if len(secured) > 0 {
			return fmt.Errorf("under row-level security no index can serve column %s, of type %s; make it text, or name it in Table.Unindexed", c.name, c.typ)
		}
		return err
	}
	return nil
}

// trySQL runs the host's SQL over no rows, with NULL for each argument. If that
// fails, it runs one field at a time to name the one at fault.
func (m *mapping) trySQL(ctx context.Context, in Querier, where string) error {
	run := func(cond keyset.Cond, columns ...string) error {
		b := keyset.Builder{Dialect: keyset.Dialect(m.Dialect)}
		b.Write("SELECT ", strings.Join(columns, ", "), " FROM ", m.from(""), " WHERE 1 = 0 AND ")
		b.Cond(cond)
		text, args := b.Statement()
		_, err := texts(ctx, in, text, args...)
		return err
	}
	always := keyset.Text("1 = 1")
	visible := always
	if m.Visible != "" {
		visible = keyset.Wrap("(", keyset.Cond{Texts: m.visible.Texts, Values: make([]any, len(m.visible.Args))}, ")")
	}
	whole := run(keyset.And(keyset.Text(where), visible), m.selected...)
	if whole == nil {
		return nil
	}
	type part struct {
		field, column string
		cond          keyset.Cond
	}
	parts := []part{
		{"Table.Name, View or Join", "1", always},
		{"Table.Where", "1", keyset.Text(where)},
		{"Table.Visible, whose placeholders are $1, $2 and so on", "1", visible},
		{"Table.Status or StatusRules", m.status.selected(), always},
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
	if m.TimeLayout == "" && m.Dialect != SQLite {
		return nil
	}
	_, err := collect(ctx, in, func(rows *sql.Rows, v *Value) error {
		v.arena = new(arena)
		if err := rows.Scan(&v.src); err != nil || v.src == nil {
			return err
		}
		if _, err := m.clock.read(v); err != nil {
			return fmt.Errorf("column %s cannot be ordered: %w; correct Table.TimeLayout or TimeUnit, or else %s", m.clock.name, err, fixedWidthRemedy)
		}
		return nil
	}, "SELECT CASE WHEN "+where+" THEN "+m.clock.selected()+" END FROM "+m.from("")+" LIMIT 100")
	return err
}
