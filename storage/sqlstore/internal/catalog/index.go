package catalog

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

// A Want is an index that something needs.
type Want struct {
	Problem string // if there is none
	Fits    func(dialect.Index) bool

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
func (m *Missing) Find(ctx context.Context, in fetch.Querier, t *Table, w Want) (best *dialect.Index, err error) {
	for i, x := range t.Indexes {
		if x.Usable && w.Fits(x) && (best == nil || x.Predicate != "") {
			best = &t.Indexes[i]
		}
	}
	if best != nil {
		return best, nil
	}
	m.Problems = append(m.Problems, w.Problem)
	online := t.Dialect.Traits().Online
	for _, name := range t.Partitions {
		leaf := &Table{Table: name, Dialect: t.Dialect}
		if leaf.Indexes, err = t.Dialect.Indexes(ctx, in, name); err != nil {
			return nil, err
		}
		done := func(x dialect.Index) bool {
			return x.Usable && w.Fits(x) && x.Name == freeName(name.Name+w.Suffix, nil)
		}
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
	return nil, nil
}

// create first drops what a failed attempt to build the index online has left.
func (m *Missing) create(t *Table, w Want, online string) {
	taken := slices.DeleteFunc(slices.Clone(t.Indexes), func(x dialect.Index) bool { return w.Own || online != "" && !x.Usable })
	name := freeName(t.Name+w.Suffix, taken)
	if slices.ContainsFunc(t.Indexes, func(x dialect.Index) bool { return x.Name == name }) {
		m.Statements = append(m.Statements, "DROP INDEX "+online+t.Qualify(name))
	}
	m.Statements = append(m.Statements, "CREATE INDEX "+online+t.Quote(name)+" ON "+t.Qualify(t.Name)+" "+w.Definition)
}

// freeName returns a name like want that none of taken has.
func freeName(want string, taken []dialect.Index) string {
	const maxName = 63
	name := Shorten(want, maxName)
	for n := 2; slices.ContainsFunc(taken, func(x dialect.Index) bool { return strings.EqualFold(x.Name, name) }); n++ {
		name = Shorten(fmt.Sprint(want, n), maxName)
	}
	return name
}

// Shorten keeps long names apart within a limit of bytes.
func Shorten(name string, limit int) string {
	if len(name) <= limit {
		return name
	}
	sum := fmt.Sprintf("_%08x", crc32.ChecksumIEEE([]byte(name)))
	return strings.ToValidUTF8(name[:limit-len(sum)], "") + sum
}
