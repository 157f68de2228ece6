package catalog

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A List is the rows of a table that have one value in each of Keys, in the
// order of Time and Tie.
type List struct {
	Name      string // as in "the unfiltered list"
	Keys      []*Column
	Time, Tie *Column
	Where     string // a condition that all its rows meet
}

// A Path is the way to a list through an index.
type Path struct {
	Index dialect.Index
	Keys  []*Column // in the order of Seek.Keys
	Seek  keyset.Index
}

// FindPath is Find for a list.
func (m *Missing) FindPath(ctx context.Context, in fetch.Querier, t *Table, l List) (p Path, err error) {
	w := Want{Problem: "no index fits " + l.Name, Fits: func(x dialect.Index) bool { return t.fit(x, l) != nil }}
	var impossible error
	w.Suffix, w.Definition, impossible = t.define(l)
	x, err := m.Find(ctx, in, t, w)
	if x == nil {
		return p, cmp.Or(err, impossible)
	}
	return *t.fit(*x, l), nil
}

// fit returns the path through x, if x begins with the keys in any order,
// followed by the time and the tie in one direction.
func (t *Table) fit(x dialect.Index, l List) *Path {
	n, p := len(l.Keys), &Path{Index: x}
	if l.Tie.RowID {
		x.Columns = append(slices.Clip(x.Columns), dialect.IndexColumn{Name: l.Tie.Name, Collation: "BINARY"})
	}
	if len(x.Columns) < n+2 || x.Predicate != "" && !t.Dialect.Traits().Syntax.Implies(t.Source(), l.Where, x.Predicate) {
		return nil
	}
	created, tie := x.Columns[n], x.Columns[n+1]
	collation := cmp.Or(tie.Collation, l.Tie.Collation)
	if !l.Time.Is(created) || tie.Name != l.Tie.Name || !t.Dialect.Bytewise(&l.Tie.Column, collation) || tie.Descending != created.Descending {
		return nil
	}
	for _, part := range x.Columns[:n] {
		i := slices.IndexFunc(l.Keys, func(c *Column) bool { return c.Is(part) && !slices.Contains(p.Keys, c) })
		if i < 0 {
			return nil
		}
		p.Keys = append(p.Keys, l.Keys[i])
		p.Seek.Keys = append(p.Seek.Keys, dialect.Key{Column: l.Keys[i].Compared(), Reversed: part.Descending != created.Descending})
	}
	if collation != l.Tie.Collation {
		p.Seek.TieCollation = " COLLATE " + t.Quote(collation)
	}
	p.Seek.Partitioned = len(t.Partitions) > 0
	return p
}

// define returns the index for l, or the reason why there can be none.
func (t *Table) define(l List) (suffix, definition string, err error) {
	var names, parts []string
	size, most := int64(0), t.Dialect.Traits().MaxKey
	for _, c := range slices.Concat(l.Keys, []*Column{l.Time, l.Tie}) {
		switch size, names = size+c.Size, append(names, c.Name); {
		case c.Unbounded:
			remedy := "make it a VARCHAR"
			if slices.Contains(l.Keys, c) {
				remedy += ", or accept a scan by naming it in Table.Unindexed"
			}
			return "", "", fmt.Errorf("column %s is %s, which cannot be indexed whole; %s", c.Name, c.Type, remedy)
		case size > most:
			remedy := "shorten a column"
			if n := min(len(names), len(l.Keys)); n > 0 {
				remedy += ", or accept a scan by naming " + strings.Join(names[:n], " or ") + " in Table.Unindexed"
			}
			return "", "", fmt.Errorf("an index of %s would pass the limit of %d bytes; %s", strings.Join(names, ", "), most, remedy)
		case c != l.Tie || !c.RowID:
			parts = append(parts, t.Dialect.IndexPart(&c.Column, c == l.Tie))
		}
	}
	return "_" + strings.Join(append(names[:len(l.Keys)], "list"), "_"), "(" + strings.Join(parts, ", ") + ")", nil
}

// Equal returns the condition that the database takes c for value.
func (p *Path) Equal(c *Column, value any, ascending bool) sqltext.Cond {
	if i := slices.Index(p.Keys, c); i >= 0 {
		return c.Dialect.Pin(p.Seek.Keys, i, value, ascending)
	}
	return sqltext.Compare(c.Compared(), "=", value)
}

// Exactly is Equal, but byte for byte under any collation.
func (p *Path) Exactly(c *Column, text string, value any, ascending bool) sqltext.Cond {
	cond := p.Equal(c, value, ascending)
	if c.Kind == dialect.Text || c.Kind == dialect.Enum {
		if exact, needed := c.Dialect.Exactly(&c.Column, text); needed {
			return sqltext.And(cond, exact)
		}
	}
	return cond
}
