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
	Time, Tie *Column // without a Tie, the rows of an instant may come in any order
	Where     string  // a condition that all its rows meet
	Suffix    string  // ends the name of a new index; the default is "list"
}

// A Path is the way to a list through an index.
type Path struct {
	Index dialect.Index
	Keys  []*Column // in the order of Seek.Keys
	Seek  keyset.Index
}

// FindPath is Find for a list.
func (m *Missing) FindPath(ctx context.Context, in fetch.Querier, t *Table, l List) (p Path, err error) {
	w := Want{Problem: "no index fits " + l.Name, Fits: func(x dialect.Index) bool { return t.Fit(x, l) != nil }}
	var impossible error
	w.Suffix, w.Definition, impossible = t.Define(l)
	x, err := m.Find(ctx, in, t, w)
	if x == nil {
		return p, cmp.Or(err, impossible)
	}
	return *t.Fit(*x, l), nil
}

// Fit returns the path through x, if x begins with the keys in any order,
// followed by the time and the tie in one direction. A list without a time asks
// only for the keys.
func (t *Table) Fit(x dialect.Index, l List) *Path {
	n, p := len(l.Keys), &Path{Index: x}
	if len(x.Columns) < n || x.Predicate != "" && x.Predicate != l.Where && !t.Dialect.Traits().Syntax.Implies(t.Source(), l.Where, x.Predicate) {
		return nil
	}
	rest, descending := x.Columns[n:], false
	if l.Time != nil {
		if len(rest) == 0 || !l.Time.Is(rest[0]) {
			return nil
		}
		rest, descending = rest[1:], rest[0].Descending
	}
	if l.Tie != nil {
		if l.Tie.RowID {
			rest = append(slices.Clip(rest), dialect.IndexColumn{Name: l.Tie.Name, Collation: "BINARY"})
		}
		if len(rest) == 0 || l.Tie.Name == "" || rest[0].Name != l.Tie.Name || rest[0].Descending != descending {
			return nil
		}
		collation := cmp.Or(rest[0].Collation, l.Tie.Collation)
		if !t.Dialect.Bytewise(&l.Tie.Column, collation) {
			return nil
		} else if collation != l.Tie.Collation {
			p.Seek.TieCollation = " COLLATE " + t.Quote(collation)
		}
	}
	for _, part := range x.Columns[:n] {
		i := slices.IndexFunc(l.Keys, func(c *Column) bool { return c.Is(part) && !slices.Contains(p.Keys, c) })
		if i < 0 {
			return nil
		}
		p.Keys = append(p.Keys, l.Keys[i])
		p.Seek.Keys = append(p.Seek.Keys, dialect.Key{Column: l.Keys[i].Compared(), Reversed: part.Descending != descending})
	}
	p.Seek.Partitioned = len(t.Partitions) > 0
	return p
}

// Define returns the index for l, or the reason why there can be none.
func (t *Table) Define(l List) (suffix, definition string, err error) {
	var names, parts []string
	var size int64
	for _, c := range slices.Concat(l.Keys, []*Column{l.Time, l.Tie}) {
		if c == nil {
			continue
		}
		switch size, names = size+c.Size, append(names, cmp.Or(c.Name, "expression")); {
		case c.Unbounded:
			remedy := "make it a VARCHAR"
			if slices.Contains(l.Keys, c) {
				remedy += ", or accept a scan by naming it in Table.Unindexed"
			}
			return "", "", fmt.Errorf("column %s is %s, which cannot be indexed whole; %s", c.Name, c.Type, remedy)
		case size > t.Limits.All || c.Size > t.Limits.Each:
			most, remedy := t.Limits.All, "shorten a column"
			if size <= most {
				most = t.Limits.Each
			}
			if n := min(len(names), len(l.Keys)); n > 0 {
				remedy += ", or accept a scan by naming " + strings.Join(names[:n], " or ") + " in Table.Unindexed"
			}
			if t.Limits.Raise != "" {
				remedy += ", or raise the limit with: " + t.Limits.Raise
			}
			return "", "", fmt.Errorf("an index of %s would pass the limit of %d bytes; %s", strings.Join(names, ", "), most, remedy)
		case c.Name == "":
			parts = append(parts, "("+c.Indexed+")")
		case c != l.Tie || !c.RowID:
			parts = append(parts, t.Dialect.IndexPart(&c.Column, c == l.Tie))
		}
	}
	return "_" + strings.Join(append(names[:len(l.Keys)], cmp.Or(l.Suffix, "list")), "_"), "(" + strings.Join(parts, ", ") + ")", nil
}

// Has reports whether c is one of p's keys.
func (p *Path) Has(c *Column) bool { return slices.ContainsFunc(p.Keys, c.Same) }

// Equal returns the condition that the database takes c for value.
func (p *Path) Equal(c *Column, value any, ascending bool) sqltext.Cond {
	if i := slices.IndexFunc(p.Keys, c.Same); i >= 0 {
		return c.Dialect.Pin(p.Seek.Keys, i, value, ascending)
	}
	return sqltext.Compare(c.Compared(), "=", value)
}

// Exactly is Equal, but byte for byte under any collation.
func (p *Path) Exactly(c *Column, text string, value any, ascending bool) sqltext.Cond {
	cond := p.Equal(c, value, ascending)
	if exact, needed := c.Exact(text); needed {
		return sqltext.And(cond, exact)
	}
	return cond
}
