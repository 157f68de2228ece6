// Package bulk inserts many rows, as many at a time as suits the database.
package bulk

import (
	"cmp"
	"context"
	"database/sql"
	"math/bits"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// An Insert adds rows to a table.
type Insert struct {
	Table   string
	Columns string // separated by ", "
	Tail    string // such as ON CONFLICT, which may call the stored row old_row
	Args    []any  // of all the rows

	// Row, if set, is the values of one row in SQL, which then takes Width arguments. It
	// is for a database that inserts a row at a time.
	Row   string
	Width int

	// FirstValue, if set, is the SQL for the first value of each statement, with %s for its argument.
	FirstValue string
}

const (
	maxRows  = 256
	maxBytes = 32 << 20 // far below PostgreSQL's limit of 1 GiB for a message
)

// Run returns how many rows were changed.
func (x *Insert) Run(ctx context.Context, db *conn.DB, in conn.Session) (changed int, err error) {
	width, most := cmp.Or(x.Width, strings.Count(x.Columns, ",")+1), maxRows
	if db.Dialect.Traits().Prepare {
		most = 1 // there are no round trips to save, and one statement is compiled once
	}
	query, last := "", 0
	for args := x.Args; len(args) > 0; {
		// Powers of two, so that only a few distinct statements fill a driver's cache.
		rows := min(most, 1<<(bits.Len(uint(len(args)/width))-1))
		for rows > 1 && size(args[:rows*width]) > maxBytes {
			rows /= 2
		}
		if rows != last {
			query, last = x.statement(db, width, rows), rows
		}
		n, err := Affected(db.Exec(ctx, in, query, args[:rows*width]...))
		if err != nil {
			return changed, err
		}
		changed, args = changed+n, args[rows*width:]
	}
	return changed, nil
}

// Affected returns how many rows a statement has changed.
func Affected(result sql.Result, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	n, err := result.RowsAffected()
	return int(n), err
}

func size(args []any) (n int) {
	for _, arg := range args {
		if b, ok := arg.([]byte); ok {
			n += len(b)
		}
	}
	return n
}

func (x *Insert) statement(db *conn.DB, width, rows int) string {
	head := "INSERT INTO " + x.Table + " AS old_row (" + x.Columns + ") VALUES "
	if x.Row != "" {
		return head + x.Row + " " + x.Tail
	}
	b := db.Builder()
	b.Write(head)
	for i := range width * rows {
		switch {
		case i == 0:
			b.Write("(")
		case i%width == 0:
			b.Write("), (")
		default:
			b.Write(", ")
		}
		if i == 0 && x.FirstValue != "" {
			b.Cond(sqltext.Format(x.FirstValue, nil))
		} else {
			b.Bind(nil)
		}
	}
	b.Write(") ", x.Tail)
	query, _ := b.Statement()
	return query
}

// Replace returns the tail that sets columns of the row which has the same key.
func Replace(key, columns string) string {
	var set []string
	for column := range strings.SplitSeq(columns, ", ") {
		set = append(set, column+" = excluded."+column)
	}
	return "ON CONFLICT (" + key + ") DO UPDATE SET " + strings.Join(set, ", ")
}
