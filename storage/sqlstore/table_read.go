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

	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/conn"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/tenant"
)

// A reading is one call's access to the rows of one tenant.
type reading struct {
	*mapping
	store  *TableStore
	in     Querier // nil for the pool
	tenant tenant.ID
	stored []string       // the tenant, by column
	values []any          // the same, to compare the columns with
	seen   []sqltext.Cond // Table.Visible with its arguments
}

// begin returns the reading of t's rows, or nil if no row can be t's.
func (s *TableStore) begin(ctx context.Context, t tenant.ID) (*reading, error) {
	r := &reading{mapping: s.mapping.Load(), store: s, tenant: t}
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
		v, ok := c.Value(r.stored[i])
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
	c := sqltext.Cond{Texts: r.visible.Texts}
	for _, i := range r.visible.Args {
		c.Values = append(c.Values, r.spread(args[i]))
	}
	r.seen = []sqltext.Cond{sqltext.Wrap("(", c, ")")}
	return nil
}

// spread turns a slice into a list, where the database has no arrays.
func (m *mapping) spread(arg any) any {
	v := reflect.ValueOf(arg)
	if _, convertsItself := arg.(driver.Valuer); convertsItself || v.Kind() != reflect.Slice || v.Type().Elem().Kind() == reflect.Uint8 {
		return arg
	}
	switch {
	case m.traits.Arrays && v.IsNil():
		return reflect.MakeSlice(v.Type(), 0, 0).Interface() // not NULL
	case m.traits.Arrays:
		return arg
	case v.Len() == 0:
		return sqltext.Text("SELECT NULL FROM (SELECT 1) AS nothing_at_all WHERE 1 = 0")
	}
	list := sqltext.Cond{Texts: slices.Repeat([]string{", "}, v.Len()+1)}
	list.Texts[0], list.Texts[v.Len()] = "", ""
	for _, element := range v.Seq2() {
		list.Values = append(list.Values, element.Interface())
	}
	return list
}

// within calls read with r.in set to the host's Querier, if it has one, or else
// to one that gives a single snapshot, if that is asked for.
func (r *reading) within(ctx context.Context, snapshot bool, read func() error) error {
	switch {
	case r.Within != nil:
		return r.withinHost(ctx, read)
	case !snapshot:
		return read()
	}
	return r.store.db.Snapshot(ctx, func(in conn.Session) error {
		r.in = in
		return read()
	})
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

func (r *reading) builder() keyset.Builder { return keyset.Builder{Dialect: r.dialect} }

// rows runs a statement and calls scan for each row, until that returns false
// or an error.
func (r *reading) rows(ctx context.Context, b *keyset.Builder, scan func(*sql.Rows) (bool, error)) error {
	text, args := b.Statement()
	return r.store.db.Query(ctx, r.in, r.dialect.Bounded(ctx, text, r.inUTC), args, scan)
}

// texts returns the only column of a statement.
func (r *reading) texts(ctx context.Context, b *keyset.Builder) (list []string, err error) {
	err = r.rows(ctx, b, func(rows *sql.Rows) (bool, error) {
		list = append(list, "")
		return true, rows.Scan(&list[len(list)-1])
	})
	return list, err
}
