package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/internal/keyset"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/tenant"
)

// A reading is one call's access to the rows of one tenant.
type reading struct {
	*mapping
	store  *TableStore
	in     Querier
	tenant tenant.ID
	stored []string      // the tenant, by column
	values []any         // the same, to compare the columns with
	seen   []keyset.Cond // Table.Visible with its arguments

	unprepared []string // the statements that ran without being kept
}

// begin returns the reading of t's rows, or nil if no row can be t's.
func (s *TableStore) begin(ctx context.Context, t tenant.ID) (*reading, error) {
	r := &reading{mapping: s.mapping.Load(), store: s, in: s.db, tenant: t}
	if len(r.tenants) == 0 && t != r.OnlyTenant || len(r.tenants) > 0 && !r.decodeTenant() {
		return nil, nil
	}
	if r.VisibleArgs == nil {
		return r, nil
	}
	args, err := r.VisibleArgs(ctx, t)
	if err == nil {
		err = r.bindVisible(args)
	}
	if err != nil {
		return nil, fmt.Errorf("Table.VisibleArgs: %w", err)
	}
	return r, nil
}

// decode holds a host's codec to its word: another spelling of a name would
// find rows that the engine then refuses.
func decode(c codec.Codec, name string) (string, bool) {
	stored, ok := c.Decode(name)
	return stored, ok && c.Encode(stored) == name
}

func (r *reading) decodeTenant() bool {
	stored, ok := decode(r.codecs.Tenant, string(r.tenant))
	if r.stored = strings.SplitN(stored, codec.Separator, len(r.tenants)); !ok || len(r.stored) != len(r.tenants) {
		return false
	}
	for i, c := range r.tenants {
		v, ok := c.value(r.stored[i])
		if !ok {
			return false
		}
		r.values = append(r.values, v)
	}
	return true
}

func (r *reading) bindVisible(args []any) error {
	want := 0
	if len(r.visible.Args) > 0 {
		want = slices.Max(r.visible.Args) + 1
	}
	if len(args) != want {
		return fmt.Errorf("it returned %d arguments, and Table.Visible takes %d", len(args), want)
	}
	c := keyset.Cond{Texts: r.visible.Texts}
	for _, i := range r.visible.Args {
		c.Values = append(c.Values, r.spread(args[i]))
	}
	r.seen = []keyset.Cond{keyset.Wrap("(", c, ")")}
	return nil
}

// spread turns a slice into a list, where the database has no arrays.
func (m *mapping) spread(arg any) any {
	v := reflect.ValueOf(arg)
	if _, convertsItself := arg.(driver.Valuer); convertsItself || v.Kind() != reflect.Slice || v.Type().Elem().Kind() == reflect.Uint8 {
		return arg
	}
	switch {
	case m.Dialect == PostgreSQL && v.IsNil():
		return reflect.MakeSlice(v.Type(), 0, 0).Interface() // not NULL
	case m.Dialect == PostgreSQL:
		return arg
	case v.Len() == 0:
		return keyset.Text("SELECT NULL FROM (SELECT 1) AS nothing_at_all WHERE 1 = 0")
	}
	list := keyset.Cond{Texts: slices.Repeat([]string{", "}, v.Len()+1)}
	list.Texts[0], list.Texts[v.Len()] = "", ""
	for _, element := range v.Seq2() {
		list.Values = append(list.Values, element.Interface())
	}
	return list
}

// within calls read with r.in set to the host's Querier, if it has one, or else
// to one that gives a single snapshot, if that is asked for.
func (r *reading) within(ctx context.Context, snapshot bool, read func() error) error {
	if r.Within != nil {
		return r.withinHost(ctx, read)
	}
	err := r.withinOwn(ctx, snapshot, read)
	// Only now, since a pool of one connection has none to prepare on meanwhile.
	for _, text := range r.unprepared {
		if err == nil && r.store.keeping() < maxPrepared {
			_, _ = r.store.prepare(ctx, text) // the text runs without, too
		}
	}
	r.unprepared = nil
	return err
}

// maxPrepared bounds the statements that are kept on SQLite: their texts vary
// with the statuses asked for and with the length of a slice.
const maxPrepared = 256

func (s *TableStore) keeping() (n int) {
	for range s.statements.Range {
		n++
	}
	return n
}

// withinHost does not let the host's function make a failed or missing read
// look like the end of the list.
func (r *reading) withinHost(ctx context.Context, read func() error) error {
	called, readErr := false, errors.New("Table.Within returned without calling read")
	err := r.Within(ctx, r.tenant, func(in Querier) error {
		if called {
			readErr = errors.Join(readErr, errors.New("Table.Within called read twice"))
			return readErr
		}
		called, r.in = true, in
		readErr = read()
		return readErr
	})
	return cmp.Or(err, readErr)
}

func (r *reading) withinOwn(ctx context.Context, snapshot bool, read func() error) error {
	if !snapshot {
		return read()
	}
	options := sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead}
	if r.Dialect == SQLite {
		options.Isolation = sql.LevelDefault
	}
	tx, err := r.store.db.BeginTx(ctx, &options)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it wrote nothing
	r.in = tx
	return read()
}

func (r *reading) builder() keyset.Builder { return r.store.builder() }

// rows runs a statement and calls scan for each row, until that returns false
// or an error.
func (r *reading) rows(ctx context.Context, b *keyset.Builder, scan func(*sql.Rows) (bool, error)) error {
	text, args := b.Statement()
	var stmt *sql.Stmt
	if r.Dialect == MySQL {
		text = r.withSettings(ctx, text)
	} else if r.Dialect == SQLite && r.Within == nil {
		if kept, ok := r.store.statements.Load(text); ok {
			stmt = kept.(*sql.Stmt)
		} else {
			r.unprepared = append(r.unprepared, text)
		}
	}
	return r.store.readWith(ctx, func() (*sql.Rows, error) {
		if stmt == nil {
			return r.in.QueryContext(ctx, text, args...)
		} else if tx, ok := r.in.(*sql.Tx); ok {
			return tx.StmtContext(ctx, stmt).QueryContext(ctx, args...)
		}
		return stmt.QueryContext(ctx, args...)
	}, scan)
}

// texts returns the only column of a statement.
func (r *reading) texts(ctx context.Context, b *keyset.Builder) (list []string, err error) {
	err = r.rows(ctx, b, func(rows *sql.Rows) (bool, error) {
		list = append(list, "")
		return true, rows.Scan(&list[len(list)-1])
	})
	return list, err
}

// withSettings has MySQL stop a SELECT at the deadline, which its driver does
// not, and show times in UTC. Neither outlasts the statement.
func (m *mapping) withSettings(ctx context.Context, text string) string {
	var mariaDB, mySQL []string
	if deadline, ok := ctx.Deadline(); ok {
		// Rounded up, so that the context is the first to end.
		const step = 100
		ms := (max(0, time.Until(deadline).Milliseconds())/step + 1) * step
		mariaDB = append(mariaDB, fmt.Sprintf("max_statement_time = %.1f", float64(ms)/1000))
		mySQL = append(mySQL, fmt.Sprintf("MAX_EXECUTION_TIME(%d)", ms))
	}
	if m.inUTC {
		mariaDB, mySQL = append(mariaDB, "time_zone = '+00:00'"), append(mySQL, "SET_VAR(time_zone = '+00:00')")
	}
	switch {
	case mySQL == nil:
		return text
	case m.mariaDB:
		return "SET STATEMENT " + strings.Join(mariaDB, ", ") + " FOR " + text
	}
	return "SELECT /*+ " + strings.Join(mySQL, " ") + " */" + strings.TrimPrefix(text, "SELECT")
}
