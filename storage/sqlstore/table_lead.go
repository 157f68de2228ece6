package sqlstore

import (
	"context"
	"database/sql"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A lead is an index of the host's that finds the rows for one term, but not in
// order. If they are few, sorting them beats searching the list for them.
type lead struct {
	from  string         // holds a statement to that index, where that is possible
	where []sqltext.Cond // lets it use the index; every row that matches meets it

	// Its entries for the term are counted with these.
	countFrom  string
	countWhere []sqltext.Cond
}

// leadThrough returns the lead for cond through x, or through whatever the database chooses if x is nil.
func (s *selection) leadThrough(x *index, owners []*column, cond ...sqltext.Cond) lead {
	l := lead{from: s.from(""), where: cond}
	if x != nil {
		l.from, l.where = s.from(x.Name), append(x.predicate(), cond...)
	}
	l.countFrom, l.countWhere = l.from, slices.Clip(l.where)
	for _, owner := range s.owner {
		if slices.ContainsFunc(owners, owner.Same) {
			l.countWhere = append(l.countWhere, owner.cond())
		}
	}
	return l
}

// leadFor returns the lead for a condition on c that no NULL meets, if there is an index for it.
func (s *selection) leadFor(c *column, cond sqltext.Cond) (lead, bool) {
	if p := s.seek(c); p != nil {
		return s.leadThrough(p.index, p.Keys, cond), true
	}
	return s.leadThrough(nil, s.tenants, cond), s.hasSpecialIndex(c)
}

func (s *selection) addLead(c *column, cond sqltext.Cond) {
	if l, ok := s.leadFor(c, cond); ok {
		s.leads = append(s.leads, l)
	}
}

// hasSpecialIndex reports whether an index holds c in some other way than a seek
// expects: as its elements, its beginning or its hash.
func (m *mapping) hasSpecialIndex(c *column) bool {
	return slices.ContainsFunc(m.table.Indexes, func(x dialect.Index) bool {
		return slices.ContainsFunc(x.Columns, func(part dialect.IndexColumn) bool {
			return sqltext.Mentions(part.Expression, c.Name) || part.Expression != "" && part.Expression == c.Normal
		})
	})
}

// addLabelLead adds the lead for has, a condition on a value of l that some stored ones meet.
func (s *selection) addLabelLead(l *label, has sqltext.Cond, stored []string, p pin) {
	switch {
	case l.side != nil:
		s.addSideLead(l, has)
	case l.source == nil:
		s.addLead(l.value, has)
	case len(stored) > 0 && len(p.choices) == len(stored):
		if contains, ok := s.dialect.Contains(&l.source.Column, l.key, stored); ok && s.hasSpecialIndex(l.source) {
			s.leads = append(s.leads, s.leadThrough(nil, nil, contains))
		}
	}
}

func (s *selection) addSideLead(l *label, has sqltext.Cond) {
	from, ok := l.from, l.side.own != nil
	if ok && l.side.table != nil {
		from, ok = l.side.byValue(l)
	}
	if !ok {
		return
	}
	where := []sqltext.Cond{has}
	for _, term := range l.side.fixed {
		where = append(where, sqltext.Text("("+term+")"))
	}
	in := sqltext.Join(l.side.own.SQL+" IN (SELECT "+l.side.other+" FROM "+from+" WHERE ", " AND ", ")", where...)
	s.leads = append(s.leads, lead{from: s.fromBy(l.side.own), where: []sqltext.Cond{in}, countFrom: from, countWhere: where})
}

// byValue returns what follows FROM to find the table's rows by the label's value,
// if an index begins with that, perhaps after columns that the fixed terms name.
func (sd *side) byValue(l *label) (from string, ok bool) {
	for _, x := range sd.table.Indexes {
		i := slices.IndexFunc(x.Columns, func(part dialect.IndexColumn) bool { return !sd.fixes(part.Name) && !sd.fixes(part.Expression) })
		switch {
		case i < 0 || !x.Usable || l.value.Name == "":
		case l.value.Is(x.Columns[i]) && x.Predicate == "":
			return sd.table.From(x.Name), true
		case l.value.Is(x.Columns[i]) || sqltext.Mentions(x.Columns[i].Expression, l.value.Name):
			ok = true
		}
	}
	return l.from, ok
}

// fixes reports whether the fixed terms name a column.
func (sd *side) fixes(column string) bool {
	return sqltext.Mentions(sd.normal, column)
}

// fromBy returns what follows FROM for rows that are looked up by c.
func (m *mapping) fromBy(c *column) string {
	if p := m.seek(c); p != nil && p.where == "" && !c.RowID {
		return p.from
	}
	return m.from("")
}

// statusLeads returns those for a filter by status that go through partial indexes, but for skip.
func (s *selection) statusLeads(skip *path) (leads []lead) {
	if s.statuses == 0 {
		return nil
	}
	partial := false
	for _, x := range s.indexes {
		if !x.holds(0) && x.holds(s.statuses) && !x.notNull {
			if partial = true; skip == nil || skip.index != x {
				leads = append(leads, s.leadThrough(x, leading(x, s.tenants)))
			}
		}
	}
	if !partial && s.unfinished != "" && s.statuses&^unfinishedStatuses == 0 {
		leads = append(leads, s.leadThrough(nil, nil, sqltext.Text("("+s.unfinished+")")))
	}
	return leads
}

// narrowest returns the lead with the fewest entries, or nil if none has fewer than most.
func (r *reading) narrowest(ctx context.Context, leads []lead, most int) (best *lead, err error) {
	for i, l := range leads {
		b, n := r.builder(), 0
		b.Write("SELECT count(*) FROM (SELECT 1 AS one")
		b.From(l.countFrom, l.countWhere)
		b.Cond(sqltext.Wrap(" LIMIT ", int64(most), ") AS few"))
		if err := r.rows(ctx, &b, func(rows *sql.Rows) (bool, error) { return true, rows.Scan(&n) }); err != nil {
			return nil, err
		} else if n < most {
			best, most = &leads[i], n
		}
	}
	return best, nil
}
