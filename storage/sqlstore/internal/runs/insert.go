package runs

import (
	"context"
	"database/sql"
	"math/bits"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
)

// An insert adds rows to a table, as many at a time as suits the database.
type insert struct {
	table, columns, tail string
	args                 []any // of all the rows
}

// maxInsert keeps a statement far below PostgreSQL's limit of 1 GiB for a message.
const maxInsert = 32 << 20

// run returns how many rows were changed.
func (x *insert) run(ctx context.Context, t *Tables, in conn.Session) (changed int, err error) {
	width := strings.Count(x.columns, ",") + 1
	exec := in.ExecContext
	if t.Flavor.chunk == 1 && len(x.args) > 0 {
		stmt, err := in.PrepareContext(ctx, x.text(t, width, 1))
		if err != nil {
			return 0, err
		}
		defer stmt.Close()
		exec = func(ctx context.Context, _ string, args ...any) (sql.Result, error) {
			return stmt.ExecContext(ctx, args...)
		}
	}
	query, last := "", 0
	for args := x.args; len(args) > 0; {
		// Powers of two, so that only a few distinct statements fill a driver's cache.
		rows := min(t.Flavor.chunk, 1<<(bits.Len(uint(len(args)/width))-1))
		for rows > 1 && size(args[:rows*width]) > maxInsert {
			rows /= 2
		}
		if rows != last {
			query, last = x.text(t, width, rows), rows
		}
		n, err := affected(exec(ctx, query, args[:rows*width]...))
		if err != nil {
			return changed, err
		}
		changed, args = changed+n, args[rows*width:]
	}
	return changed, nil
}

func size(args []any) (n int) {
	for _, arg := range args {
		if b, ok := arg.([]byte); ok {
			n += len(b)
		}
	}
	return n
}

func (x *insert) text(t *Tables, width, rows int) string {
	b := t.DB.Builder()
	b.Write("INSERT INTO ", x.table, " AS old_row (", x.columns, ") VALUES ")
	for i := range width * rows {
		switch {
		case i == 0:
			b.Write("(")
		case i%width == 0:
			b.Write("), (")
		default:
			b.Write(", ")
		}
		b.Bind(nil)
	}
	b.Write(") ", x.tail)
	query, _ := b.Statement()
	return query
}
