package bundled

import (
	"context"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore/internal/bulk"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// sql returns format with the tables' names in place of {runs}, {labels}, {counts} and
// {changes}, and a value in place of each %s. A value is a string, a tenant or an int64,
// which is bound, or a [sqltext.Cond], which stands there as SQL.
func (t *Tables) sql(format string, values ...any) sqltext.Cond {
	c := sqltext.Format(format, values...)
	for i, text := range c.Texts {
		if strings.Contains(text, "{") {
			c.Texts[i] = t.names.Replace(text)
		}
	}
	for i, value := range c.Values {
		if id, ok := value.(tenant.ID); ok {
			c.Values[i] = string(id)
		}
	}
	return c
}

// builder returns one for a statement whose plan serves all values.
func (t *Tables) builder() *keyset.Builder {
	return &keyset.Builder{Dialect: t.db.Dialect, Opaque: true}
}

// statement returns a builder that holds [Tables.sql].
func (t *Tables) statement(format string, values ...any) *keyset.Builder {
	b := t.builder()
	b.Cond(t.sql(format, values...))
	return b
}

// each runs a query, and calls row after it has scanned each into dest. in may be nil.
func (t *Tables) each(ctx context.Context, in conn.Session, b *keyset.Builder, dest []any, row func()) error {
	query, args := b.Statement()
	return t.db.Query(ctx, in, query, args, func(rows *sql.Rows) (bool, error) {
		if err := rows.Scan(dest...); err != nil {
			return false, err
		}
		row()
		return true, nil
	})
}

// one runs a query that has at most one row, and reports whether it had one.
func (t *Tables) one(ctx context.Context, in conn.Session, b *keyset.Builder, dest ...any) (found bool, err error) {
	err = t.each(ctx, in, b, dest, func() { found = true })
	return found, err
}

// decoded returns where to scan a column of text, so that *to gets what decode makes of it.
// NULL is read as "".
func decoded[T any](to *T, decode func(string) T) sql.Scanner {
	return textScanner(func(text string) { *to = decode(text) })
}

type textScanner func(string)

// Scan implements [sql.Scanner].
func (s textScanner) Scan(src any) error {
	var text sql.NullString
	err := text.Scan(src)
	s(text.String)
	return err
}

func isSet(text string) bool { return text != "" }

// exec returns how many rows a statement changed.
func (t *Tables) exec(ctx context.Context, in conn.Session, b *keyset.Builder) (int, error) {
	query, args := b.Statement()
	return bulk.Affected(t.db.Exec(ctx, in, query, args...))
}

// The settings under which PostgreSQL reads through an index whatever its statistics say. The
// changes come and go faster than those. And only a plain index scan marks the entries of
// deleted rows, so that the next need not visit them.
const (
	getPlanner = "SELECT current_setting('enable_seqscan'), current_setting('enable_bitmapscan'), current_setting('jit')"
	setPlanner = "SELECT set_config('enable_seqscan', $1, true), set_config('enable_bitmapscan', $2, true), set_config('jit', $3, true)"
)

// useIndexes holds the rest of a transaction to its indexes.
func (t *Tables) useIndexes(ctx context.Context, in conn.Session) error {
	if !t.flavor.server {
		return nil
	}
	_, err := in.ExecContext(ctx, setPlanner, "off", "off", "off")
	return err
}

// tuples returns a table for FROM that has a row for each of some tuples. They hold
// numbers and texts in ASCII. [Tables.field] reads them.
func (t *Tables) tuples(tuples [][]any) sqltext.Cond {
	if tuples == nil {
		tuples = [][]any{}
	}
	list, _ := json.Marshal(tuples) // it takes any number or text
	return sqltext.Format(t.flavor.tuples, string(list))
}

// field returns the i'th value of a tuple, as a type of SQL.
func (t *Tables) field(i int, as string) sqltext.Cond {
	return sqltext.Text("CAST(" + strings.Replace(t.flavor.field, "%s", strconv.Itoa(i), 1) + " AS " + as + ")")
}

// lookUp joins a table, for each row before it, on a condition that an index serves.
func (t *Tables) lookUp(table, on sqltext.Cond) sqltext.Cond {
	return sqltext.Format(t.flavor.lookUp, table, on)
}

// runsOf returns for FROM the runs of tuples that begin with a tenant and an id.
func (t *Tables) runsOf(tuples [][]any) sqltext.Cond {
	on := t.sql("tenant = %s AND id = %s", t.field(0, "text"), t.field(1, "text"))
	return t.sql("%s%s", t.tuples(tuples), t.lookUp(t.sql("{runs}"), on))
}

// contains returns the condition that a column holds some bytes.
func (t *Tables) contains(column string, part []byte) sqltext.Cond {
	if t.flavor.server { // whose encoding may lack them as text
		return t.sql("position((SELECT decode(%s, 'hex')) IN "+column+") > 0", hex.EncodeToString(part))
	}
	return t.sql("instr("+column+", CAST(%s AS BLOB)) > 0", string(part))
}

// statusList returns some statuses for IN.
func statusList(set filter.StatusSet) string {
	var literals []string
	for s := range set.All() {
		literals = append(literals, sqltext.Quote(string(s)))
	}
	return "(" + strings.Join(literals, ", ") + ")"
}

var finishedStatuses = statusList(filter.Statuses(filter.Completed, filter.Failed, filter.Cancelled))
