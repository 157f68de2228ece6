package condition

import (
	"fmt"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// Listable returns the condition that a row has a place in a list: a readable creation
// time, an id and a tie key. A list finds that out in Go, so as to report the other rows
// that it meets. A count has only this.
func Listable(m *mapping.Mapping) sqltext.Cond {
	return sqltext.And(append(Identified(m), m.Created.Within(filter.Range{}))...)
}

// Identified is Listable but for the time.
func Identified(m *mapping.Mapping) (conds []sqltext.Cond) {
	tie := m.Tie.Source
	for _, c := range slices.CompactFunc([]*dialect.Column{m.ID, tie}, (*dialect.Column).Same) {
		if c.Nullable {
			conds = append(conds, c.Present())
		}
	}
	const maxCharSize = 4 // in UTF-8, of what a column's own character set may keep in one byte
	switch {
	case tie.Kind == dialect.Integer && m.Dialect.Traits().Untyped && !tie.RowID:
		conds = append(conds, sqltext.Text(tie.SQL+" = CAST("+tie.SQL+" AS INTEGER)"))
	case tie.Kind == dialect.Integer || tie.Kind == dialect.UUID:
	case tie.MaxSize == 0 || tie.MaxSize > storage.MaxTieKeyLen/maxCharSize:
		size := tie.Size()
		if m.Dialect.Traits().Untyped { // the key of a BLOB has one more byte
			size += " + (" + tie.SQL + " >= x'')"
		}
		conds = append(conds, sqltext.Text(fmt.Sprintf("%s <= %d", size, storage.MaxTieKeyLen)))
	}
	return conds
}
