package sqlstore

import (
	"context"
	"database/sql"
	"iter"
	"math/bits"
	"strings"

	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// An upsert adds rows to a bundled table or replaces them, unless that would
// move one in time.
type upsert[T any] struct {
	table   string
	chunk   int                            // the most rows in one statement
	columns []string                       // the two of the primary key, the time, then the rest
	values  func(args []any, row *T) []any // appends one for each column

	// checkTimes returns the error for a row that was passed over. timeChanged
	// stands in if what was in that row's way has been deleted since.
	checkTimes  func(context.Context, conn.Session, []T) error
	timeChanged error
}

func (u *upsert[T]) run(ctx context.Context, d *conn.DB, in conn.Session, rows []T) error {
	exec := in.ExecContext
	if u.chunk == 1 {
		stmt, err := in.PrepareContext(ctx, u.statement(d, 1))
		if err != nil {
			return err
		}
		defer stmt.Close()
		exec = func(ctx context.Context, _ string, args ...any) (sql.Result, error) {
			return stmt.ExecContext(ctx, args...)
		}
	}
	var args []any
	var text string
	for chunk := range chunks(rows, u.chunk) {
		if len(args) != len(u.columns)*len(chunk) {
			text = u.statement(d, len(chunk))
		}
		args = args[:0]
		for i := range chunk {
			args = u.values(args, &chunk[i])
		}
		result, err := exec(ctx, text, args...)
		if err != nil {
			return err
		}
		if n, err := result.RowsAffected(); err != nil {
			return err
		} else if n < int64(len(chunk)) {
			if err := u.checkTimes(ctx, in, chunk); err != nil {
				return err
			}
			return u.timeChanged
		}
	}
	return nil
}

// statement is for n rows. It passes over a row whose time would change.
func (u *upsert[T]) statement(d *conn.DB, n int) string {
	b := d.Builder()
	b.Write("INSERT INTO ", u.table, " AS old_row (", strings.Join(u.columns, ", "), ") VALUES ")
	for i := range len(u.columns) * n {
		switch {
		case i == 0:
			b.Write("(")
		case i%len(u.columns) == 0:
			b.Write("), (")
		default:
			b.Write(", ")
		}
		b.Bind(nil)
	}
	b.Write(") ON CONFLICT (", u.columns[0], ", ", u.columns[1], ") DO UPDATE")
	separator := " SET "
	for _, column := range u.columns[3:] {
		b.Write(separator, column, " = excluded.", column)
		separator = ", "
	}
	b.Write(" WHERE old_row.", u.columns[2], " = excluded.", u.columns[2])
	text, _ := b.Statement()
	return text
}

// A keyedTable is a bundled table, the two columns of its primary key, and the
// time that no update may change.
type keyedTable struct{ table, owner, id, time string }

// statement completes one, such as "DELETE", for some rows of an owner.
func (k keyedTable) statement(d *conn.DB, verb, owner string, ids ...string) *keyset.Builder {
	b := d.Builder()
	b.Write(verb, " FROM ", k.table, " WHERE ")
	b.Cond(sqltext.Compare(k.owner, "=", owner))
	b.Write(" AND ", k.id, " IN (")
	for i, id := range ids {
		if i > 0 {
			b.Write(", ")
		}
		b.Bind(id)
	}
	b.Write(")")
	return &b
}

// checkTimes calls replaces with the stored time of each row that has one, and
// returns its first error. The rows are sorted by key.
func checkTimes[T any](ctx context.Context, d *conn.DB, in conn.Session, k keyedTable, rows []T,
	key func(*T) (owner, id string), replaces func(*T, int64) error,
) error {
	for len(rows) > 0 {
		owner, _ := key(&rows[0])
		byID := map[string]*T{}
		var ids []string
		for ; len(rows) > 0; rows = rows[1:] {
			rowOwner, id := key(&rows[0])
			if rowOwner != owner {
				break
			}
			byID[id], ids = &rows[0], append(ids, id)
		}
		for chunk := range chunks(ids, maxChunk) {
			text, args := k.statement(d, "SELECT "+k.id+", "+k.time, owner, chunk...).Statement()
			found, err := in.QueryContext(ctx, text, args...)
			if err != nil {
				return err
			}
			err = fetch.Each(found, func(found *sql.Rows) (bool, error) {
				var id string
				var stored int64
				if err := found.Scan(&id, &stored); err != nil {
					return false, err
				}
				return true, replaces(byID[id], stored)
			})
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// maxChunk is the most runs in one statement. At 8 MiB each they stay under
// PostgreSQL's limit of 1 GiB for a message.
const maxChunk = 32

// chunks cuts s into lengths that are powers of two, up to most, so that only
// a few distinct statements fill a driver's cache.
func chunks[T any](s []T, most int) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(s) > 0 {
			n := min(most, 1<<(bits.Len(uint(len(s)))-1))
			if !yield(s[:n]) {
				return
			}
			s = s[n:]
		}
	}
}
