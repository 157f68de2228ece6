package dialect

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
)

// A Table is the name of one, or of an index, as the catalogue spells it.
type Table struct{ Schema, Name string }

// A Kind is what a column's type means to a list.
type Kind uint8

// The kinds.
const (
	Other Kind = iota
	Text
	Bytes
	Integer
	UUID
	Enum
	Timestamp
	Float
	Decimal
)

// A Column is a column as the database describes it, or an expression that
// stands for one.
type Column struct {
	Name      string // empty for an expression
	SQL       string // how a statement refers to it
	Kind      Kind
	Type      string // its family, in lower case, such as varchar or enum
	Cast      string // the name to cast to
	Nullable  bool
	Collation string // if known
	Charset   string
	Size      int64  // the most bytes, if there are KeyLimits
	Default   string // its expression
	Encoding  string // if set, it is read and compared as the bytes of its text in this encoding
	Generated string // its expression
	Decimals  int    // of a timestamp's seconds

	OnUpdate    bool // each update of the row sets it
	Inexact     bool // different texts can be equal
	Loose       bool // it holds whatever is put in
	Unbounded   bool // it cannot be indexed whole
	SessionZone bool // a timestamp that is shown in the session's zone
	Zoned       bool // a timestamp whose literal needs an offset

	// RowID says that every index ends with it. One that names it is the worse
	// for that: a seek then reads all the runs of its instant.
	RowID bool
}

func (c *Column) typeHas(words ...string) bool {
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(c.Type, word) })
}

// An Index is an index as the database describes it.
type Index struct {
	Name      string
	Usable    bool // valid, and open to the planner
	Columns   []IndexColumn
	Predicate string // empty unless the index is partial
}

// An IndexColumn is a key column of an [Index].
type IndexColumn struct {
	Name       string // empty for an expression, or one that is not in its type's plain order
	Collation  string // empty if it is always the column's
	Descending bool
	Expression string // if Name is empty
}

// KeyLimits are the most bytes of an index's columns, together and each, or 0.
type KeyLimits struct {
	All, Each int64
	Raise     string // the statement that raises them, if any does
}

// readIndexes runs a query with one row for each key column of each index, in
// order: the fields of Index, then those of IndexColumn.
func readIndexes(ctx context.Context, in fetch.Querier, query string, args ...any) (indexes []Index, err error) {
	parts, err := fetch.All(ctx, in, func(rows *sql.Rows, x *Index) error {
		x.Columns = make([]IndexColumn, 1)
		return rows.Scan(&x.Name, &x.Usable, &x.Predicate, &x.Columns[0].Name, &x.Columns[0].Collation, &x.Columns[0].Descending, &x.Columns[0].Expression)
	}, query, args...)
	for _, x := range parts {
		if x.Columns[0].Name != "" {
			x.Columns[0].Expression = ""
		}
		if last := len(indexes) - 1; last >= 0 && indexes[last].Name == x.Name {
			indexes[last].Columns = append(indexes[last].Columns, x.Columns...)
		} else {
			indexes = append(indexes, x)
		}
	}
	return indexes, err
}

// readOffset runs a query for two offsets from UTC, and returns the first that is not 0.
func readOffset(ctx context.Context, in fetch.Querier, query string) (seconds int, err error) {
	_, err = fetch.All(ctx, in, func(rows *sql.Rows, later *int) error {
		err := rows.Scan(&seconds, later)
		seconds = cmp.Or(seconds, *later)
		return err
	}, query)
	return seconds, err
}
