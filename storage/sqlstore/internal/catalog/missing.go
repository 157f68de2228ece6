package catalog

import (
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
)

// A Want is an index that something needs.
type Want struct {
	Problem string // if there is none
	Fits    func(Index) bool

	Suffix     string // of a new one's name, after the table's
	Definition string // follows the table in CREATE INDEX
	Own        bool   // the name is ours, so an index that has it and does not fit is dropped
}

// Missing collects the indexes that are wanted and are not there.
type Missing struct {
	Problems, Statements []string
}

// Find returns an index of t that fits, by preference a partial one, which
// spares rows. If there is none, it notes that and returns nil.
func (m *Missing) Find(t *Table, w Want) (best *Index) {
	for i, x := range t.Indexes {
		if x.Usable && w.Fits(x) && (best == nil || x.Predicate != "") {
			best = &t.Indexes[i]
		}
	}
	if best == nil {
		m.Add(t, w)
	}
	return best
}

// Add notes that an index is missing.
func (m *Missing) Add(t *Table, w Want) {
	m.Problems = append(m.Problems, w.Problem)
	online := t.Online
	for _, leaf := range t.Partitions {
		done := func(x Index) bool { return x.Usable && w.Fits(x) && x.Name == freeName(leaf.Name+w.Suffix, nil) }
		if !slices.ContainsFunc(leaf.Indexes, done) {
			m.create(leaf, w, online)
		}
	}
	if len(t.Partitions) > 0 {
		// A partitioned table cannot be indexed online, but its index adopts those
		// of its partitions, and so holds its lock only for a moment.
		online = ""
	}
	m.create(t, w, online)
}

// create first drops what a failed attempt to build the index online has left.
func (m *Missing) create(t *Table, w Want, online string) {
	taken := slices.DeleteFunc(slices.Clone(t.Indexes), func(x Index) bool { return w.Own || online != "" && !x.Usable })
	name := freeName(t.Name+w.Suffix, taken)
	if slices.ContainsFunc(t.Indexes, func(x Index) bool { return x.Name == name }) {
		m.Statements = append(m.Statements, "DROP INDEX "+online+t.Qualify(name))
	}
	m.Statements = append(m.Statements, "CREATE INDEX "+online+t.Quote(name)+" ON "+t.Qualify(t.Name)+" "+w.Definition)
}

// freeName returns a name like want that none of taken has.
func freeName(want string, taken []Index) string {
	const maxName = 63
	name := shorten(want, maxName)
	for n := 2; slices.ContainsFunc(taken, func(x Index) bool { return strings.EqualFold(x.Name, name) }); n++ {
		name = shorten(fmt.Sprint(want, n), maxName)
	}
	return name
}

// shorten keeps long names apart within a limit of bytes.
func shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(name)))
	return strings.ToValidUTF8(name[:limit-len(sum)], "") + sum
}

func (m *Missing) Error() string {
	return fmt.Sprintf("%s. To mend it, run:\n%s;", strings.Join(m.Problems, "; "), strings.Join(m.Statements, ";\n"))
}

// Err returns m, or nil if nothing is missing.
func (m *Missing) Err() error {
	if m.Problems == nil {
		return nil
	}
	return m
}
