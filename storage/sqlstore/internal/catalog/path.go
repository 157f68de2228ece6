package catalog

import (
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
)

// A List is the rows of a table that have one value in each of Keys, in the
// order of Time and Tie.
type List struct {
	Name      string // as in "the unfiltered list"
	Keys      []*dialect.Column
	Time, Tie *dialect.Column // without a Tie, the rows of an instant may come in any order
	Where     string          // a condition that all its rows meet
	Suffix    string          // ends the name of a new index; the default is "list"
}

// A Path is the way to a list through an index.
type Path struct {
	Index Index
	Keys  []*dialect.Column // in the order of Seek.Keys
	Seek  keyset.Index
}

// FindPath is Find for a list. Its error says that there can be no such index.
func (m *Missing) FindPath(t *Table, l List) (*Path, error) {
	w, impossible := t.Want(l)
	x := m.Find(t, w)
	if x == nil {
		return nil, impossible
	}
	return t.Fit(*x, l), nil
}

// Is reports whether part of an index is c as lists compare it.
func (t *Table) Is(part IndexColumn, c *dialect.Column) bool {
	switch {
	case part.Collation != "" && part.Collation != c.Collation:
		return false
	case c.Name == "":
		return part.Expression != "" && part.Expression == t.Normal(c.SQL)
	}
	return part.Name == c.Name
}

// Leading returns the columns with which x begins, as far as they are among these.
func (t *Table) Leading(x Index, columns []*dialect.Column) (keys []*dialect.Column) {
	for _, part := range x.Columns {
		i := slices.IndexFunc(columns, func(c *dialect.Column) bool { return t.Is(part, c) && !slices.ContainsFunc(keys, c.Same) })
		if i < 0 {
			break
		}
		keys = append(keys, columns[i])
	}
	return keys
}

// Fit returns the path through x, if x begins with the keys in any order,
// followed by the time and the tie in one direction. A list without a time asks
// only for the keys. A partial index fits if the list's Where repeats its predicate.
func (t *Table) Fit(x Index, l List) *Path {
	whole := x.Predicate == "" || t.Dialect.Traits().Syntax.Repeats(t.Source(), l.Where, x.Predicate)
	p := &Path{Index: x, Keys: t.Leading(x, l.Keys)}
	if !x.Usable || !whole || len(p.Keys) < len(l.Keys) {
		return nil
	}
	rest, descending := x.Columns[len(p.Keys):], false
	if l.Time != nil {
		if len(rest) == 0 || !t.Is(rest[0], l.Time) {
			return nil
		}
		rest, descending = rest[1:], rest[0].Descending
	}
	if l.Tie != nil {
		if l.Tie.RowID { // with which every index ends
			rest = append(slices.Clip(rest), IndexColumn{Name: l.Tie.Name, Collation: l.Tie.Collation})
		}
		if len(rest) == 0 || l.Tie.Name == "" || rest[0].Name != l.Tie.Name || rest[0].Descending != descending {
			return nil
		}
		switch collation := rest[0].Collation; {
		case l.Tie.Bytewise && t.Is(rest[0], l.Tie):
		case isBytewise(collation):
			p.Seek.TieCollation = " COLLATE " + t.Quote(collation)
		default:
			return nil
		}
	}
	for i, key := range p.Keys {
		p.Seek.Keys = append(p.Seek.Keys, dialect.Key{Column: key.Compared(), Reversed: x.Columns[i].Descending != descending})
	}
	p.Seek.Partitioned = len(t.Partitions) > 0
	return p
}

// isBytewise reports whether a collation that an index can name orders text by its bytes.
func isBytewise(collation string) bool {
	return collation == "C" || collation == "POSIX" || collation == "BINARY"
}

// Want returns the index for l. Its error says why none can be created.
func (t *Table) Want(l List) (Want, error) {
	w := Want{Problem: "no index fits " + l.Name, Fits: func(x Index) bool { return t.Fit(x, l) != nil }}
	columns := slices.DeleteFunc(slices.Concat(l.Keys, []*dialect.Column{l.Time, l.Tie}), func(c *dialect.Column) bool { return c == nil })
	var parts []string
	for _, c := range columns {
		// An index that names the row id is the worse for it: a seek then reads all the runs of its instant.
		if c != l.Tie || !c.RowID {
			parts = append(parts, t.IndexPart(c, c == l.Tie))
		}
	}
	for _, key := range l.Keys {
		w.Suffix += "_" + key.Name
	}
	if l.Suffix == "" {
		l.Suffix = "list"
	}
	w.Suffix, w.Definition = w.Suffix+"_"+l.Suffix, "("+strings.Join(parts, ", ")+")"
	return w, t.checkLimits(columns, len(l.Keys))
}

// IndexPart returns c as it stands in CREATE INDEX. A tie is ordered bytewise.
func (t *Table) IndexPart(c *dialect.Column, isTie bool) string {
	switch traits := t.Dialect.Traits(); {
	case c.Name == "":
		return strings.ReplaceAll(c.SQL, t.Quote(t.Source())+".", "")
	case c.Bytewise || c.Kind == dialect.Integer:
		return t.Quote(c.Name)
	case isTie:
		return t.Quote(c.Name) + traits.Bytewise
	default:
		return t.Quote(c.Name) + traits.Compare
	}
}

// checkLimits returns an error if an index of some columns, the first of which are
// keys, would be too large.
func (t *Table) checkLimits(columns []*dialect.Column, keys int) error {
	if t.Limits.All == 0 {
		return nil
	}
	var names []string
	var size int64
	for i, c := range columns {
		names, size = append(names, c.Name), size+c.MaxSize
		if strings.HasSuffix(c.Type, "text") {
			remedy := "make it a VARCHAR"
			if i < keys {
				remedy += ", or accept a scan by naming it in Table.Unindexed"
			}
			return fmt.Errorf("column %s is %s, which cannot be indexed whole; %s", c.Name, c.Type, remedy)
		}
		if size <= t.Limits.All && c.MaxSize <= t.Limits.Each {
			continue
		}
		most, remedy := t.Limits.All, "shorten a column"
		if size <= most {
			most = t.Limits.Each
		}
		if keys > 0 {
			remedy += ", or accept a scan by naming " + strings.Join(names[:min(len(names), keys)], " or ") + " in Table.Unindexed"
		}
		if t.Limits.Raise != "" {
			remedy += ", or raise the limit with: " + t.Limits.Raise
		}
		return fmt.Errorf("an index of %s would pass the limit of %d bytes; %s", strings.Join(names, ", "), most, remedy)
	}
	return nil
}
