package sqlstore

import (
	"context"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/keyset"
	"github.com/listruns/listruns/internal/sqltext"
)

// A path is the way to one kind of list through an index.
type path struct {
	from  string
	keys  []*column // in the order of index.Keys
	index keyset.Index

	coversWhere bool // the index holds no row that Table.Where hides
}

var listNames = [...]string{
	0:                                   "the unfiltered list",
	filter.ByWorkflow:                   "the filter by workflow",
	filter.ByStatus:                     "the filter by status",
	filter.ByWorkflow | filter.ByStatus: "the filter by workflow and status",
}

// findPaths sets m.paths, or returns an *IndexError.
func (m *mapping) findPaths(ctx context.Context, d *database) error {
	have, err := m.readIndexes(ctx, d)
	if err != nil {
		return err
	}
	var e IndexError
	if m.addTie != "" {
		e.Problems = append(e.Problems, "the collation of the id or tie is not bytewise, so the indexes need column "+m.tie.name)
		e.Statements = append(e.Statements, m.addTie)
	}
	for i := range m.paths {
		fields := filter.Fields(i)
		if fields != m.sought(fields) {
			m.paths[i] = m.paths[m.sought(fields)]
			continue
		}
		keys := m.keysFor(fields)
		if p, ok := m.bestPath(have, keys); ok {
			m.paths[i] = p
			continue
		}
		statements, err := m.createIndex(ctx, d, have, keys)
		if err != nil {
			return err
		}
		e.Problems = append(e.Problems, "no index fits "+listNames[i])
		e.Statements = append(e.Statements, statements...)
	}
	if e.Problems != nil {
		return &e
	}
	return nil
}

// sought returns those of fields that an index serves.
func (m *mapping) sought(fields filter.Fields) filter.Fields {
	if !m.workflow.indexed {
		fields &^= filter.ByWorkflow
	}
	if !m.status.indexed {
		fields &^= filter.ByStatus
	}
	return fields
}

func (m *mapping) keysFor(fields filter.Fields) []*column {
	keys := slices.DeleteFunc(slices.Clone(m.tenants), func(c *column) bool { return !c.indexed })
	if fields&filter.ByWorkflow != 0 {
		keys = append(keys, m.workflow)
	}
	if fields&filter.ByStatus != 0 {
		keys = append(keys, m.status.column)
	}
	return keys
}

// bestPath prefers a partial index, which spares the rows that Table.Where hides.
func (m *mapping) bestPath(have []catalogIndex, keys []*column) (best path, found bool) {
	for _, x := range have {
		if p, ok := m.fit(x, keys); ok && (!found || x.predicate != "") {
			best, found = p, true
		}
	}
	return best, found
}

// fit returns the path through x, if x begins with keys in any order, followed
// by the time and the tie in one direction.
func (m *mapping) fit(x catalogIndex, keys []*column) (p path, ok bool) {
	if m.tie.isRowID() {
		x.columns = append(slices.Clip(x.columns), indexColumn{name: m.tie.name, collation: "BINARY"})
	}
	if !x.usable || len(x.columns) < len(keys)+2 || x.predicate != "" && !m.implied(x.predicate) {
		return p, false
	}
	created, tie := x.columns[len(keys)], x.columns[len(keys)+1]
	if m.Dialect == MySQL {
		tie.collation = m.tie.collation
	}
	if !m.clock.is(created) || tie.name != m.tie.name || !m.tie.bytewise(tie.collation) || tie.descending != created.descending {
		return p, false
	}
	for _, part := range x.columns[:len(keys)] {
		i := slices.IndexFunc(keys, func(c *column) bool { return c.is(part) && !slices.Contains(p.keys, c) })
		if i < 0 {
			return p, false
		}
		p.keys = append(p.keys, keys[i])
		p.index.Keys = append(p.index.Keys, keyset.Key{Column: keys[i].compared(), Reversed: part.descending != created.descending})
	}
	if tie.collation != m.tie.collation {
		p.index.TieCollation = " COLLATE " + m.quote(tie.collation)
	}
	p.from, p.index.Partitioned, p.index.Version = m.from(x.name), len(m.partitions) > 0, m.version
	p.coversWhere = sqltext.Implies(keyset.Dialect(m.Dialect), m.Name, x.predicate, m.where)
	return p, true
}

// isRowID reports whether every index of SQLite ends with the column. An index
// that names it is the worse for it: a seek then reads all the runs of its instant.
func (c *column) isRowID() bool { return c.dialect == SQLite && c.fullType == "rowid" }

// is reports whether part of an index is the column as lists compare it.
func (c *column) is(part indexColumn) bool {
	return part.name == c.name && (c.dialect == MySQL || part.collation == c.collation && c.dialect == PostgreSQL || part.collation == "BINARY")
}

// createIndex returns the statements that give keys their index.
func (m *mapping) createIndex(ctx context.Context, d *database, have []catalogIndex, keys []*column) ([]string, error) {
	const maxMySQLKey = 3072
	var names, parts []string
	var size int64
	for _, c := range slices.Concat(keys, []*column{m.clock.column, m.tie}) {
		part := m.quote(c.name)
		switch size += c.size; {
		case m.Dialect == MySQL && c.typeHas("text"):
			remedy := "make it a VARCHAR"
			if slices.Contains(keys, c) {
				remedy += ", or accept a scan by naming it in Table.Unindexed"
			}
			return nil, fmt.Errorf("column %s is %s, which cannot be indexed whole; %s", c.name, c.typ, remedy)
		case size > maxMySQLKey:
			names, remedy := append(names, c.name), "shorten a column"
			if n := min(len(names), len(keys)); n > 0 {
				remedy += ", or accept a scan by naming " + strings.Join(names[:n], " or ") + " in Table.Unindexed"
			}
			return nil, fmt.Errorf("an index of %s would pass the limit of %d bytes; %s", strings.Join(names, ", "), maxMySQLKey, remedy)
		case c == m.tie && c.isRowID():
			continue
		case m.Dialect == SQLite && c.kind != kindInteger:
			part += " COLLATE BINARY"
		case m.Dialect == PostgreSQL && c == m.tie && !c.bytewise(c.collation):
			part += ` COLLATE "C"`
		}
		names, parts = append(names, c.name), append(parts, part)
	}
	suffix := strings.Join(slices.Concat([]string{""}, names[:len(keys)], []string{"list"}), "_")
	columns := " (" + strings.Join(parts, ", ") + ")"
	create := "CREATE INDEX " + m.quote(freeName(m.Name+suffix, have)) + " ON " + m.qualify(m.Name) + columns
	switch {
	case m.Dialect != PostgreSQL:
		// MySQL takes the weakest lock that it can, and LOCK=NONE would fail where it cannot.
		return []string{create}, nil
	case len(m.partitions) == 0:
		return m.createConcurrently(have, suffix, columns), nil
	}
	// A partitioned table cannot be indexed concurrently, but its index adopts
	// those of its partitions, and so holds its lock only for a moment.
	var statements []string
	for _, p := range m.partitions {
		if !p.leaf {
			continue
		}
		leaf := Table{Dialect: PostgreSQL, Schema: p.schema, Name: p.name}
		own, err := d.readIndexes(ctx, leaf.qualify(leaf.Name))
		if err != nil {
			return nil, err
		}
		done := func(x catalogIndex) bool {
			_, fits := m.fit(x, keys)
			return fits && x.name == freeName(p.name+suffix, nil)
		}
		if !slices.ContainsFunc(own, done) {
			statements = append(statements, leaf.createConcurrently(own, suffix, columns)...)
		}
	}
	return append(statements, create), nil
}

// createConcurrently first drops what an earlier attempt left, if that failed.
func (t *Table) createConcurrently(have []catalogIndex, suffix, columns string) (statements []string) {
	name := freeName(t.Name+suffix, slices.DeleteFunc(slices.Clone(have), func(x catalogIndex) bool { return !x.usable }))
	if slices.ContainsFunc(have, func(x catalogIndex) bool { return x.name == name }) {
		statements = append(statements, "DROP INDEX CONCURRENTLY "+t.qualify(name))
	}
	return append(statements, "CREATE INDEX CONCURRENTLY "+t.quote(name)+" ON "+t.qualify(t.Name)+columns)
}

// freeName returns a name like want that none of taken has.
func freeName(want string, taken []catalogIndex) string {
	const maxName = 63
	name := shorten(want, maxName)
	for n := 2; slices.ContainsFunc(taken, func(x catalogIndex) bool { return strings.EqualFold(x.name, name) }); n++ {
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
