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
	owner  []pin          // the same, to compare the columns with
	seen   []sqltext.Cond // Table.Where, and Table.Visible with its arguments
}

// begin returns the reading of t's rows, or nil if no row can be t's.
func (s *TableStore) begin(ctx context.Context, t tenant.ID) (*reading, error) {
	r := &reading{mapping: s.mapping.Load(), store: s, tenant: t}
	if ok, err := r.decodeTenant(ctx); !ok || err != nil {
		return nil, err
	}
	if r.where != "" {
		r.seen = []sqltext.Cond{sqltext.Text("(" + r.where + ")")}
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

func (r *reading) decodeTenant(ctx context.Context) (ok bool, err error) {
	if len(r.tenants) == 0 {
		return r.tenant == r.OnlyTenant, nil
	}
	match, _ := codec.Find(r.codecs.Tenant, string(r.tenant))
	if r.stored = strings.SplitN(match.Text, codec.Separator, len(r.tenants)); !match.Whole || len(r.stored) != len(r.tenants) {
		return false, nil
	}
	r.owner = make([]pin, len(r.tenants))
	for i, c := range r.tenants {
		if r.owner[i], err = r.pin(ctx, c, r.stored[i]); err != nil || r.owner[i].empty() {
			return false, err
		}
	}
	return true, nil
}

// spells reports whether the database has all the characters of text. It asks the
// pool, since the answer may be an error that would end a transaction.
func (r *reading) spells(ctx context.Context, text string) (bool, error) {
	return r.dialect.Spells(text, func(query string) error {
		return r.store.db.Query(ctx, nil, query, []any{text}, func(*sql.Rows) (bool, error) { return true, nil })
	})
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
	r.seen = append(r.seen, sqltext.Wrap("(", c, ")"))
	return nil
}

// spread turns a slice into an array or, where the database has none, a list.
func (m *mapping) spread(arg any) any {
	v := reflect.ValueOf(arg)
	if _, convertsItself := arg.(driver.Valuer); convertsItself || v.Kind() != reflect.Slice || v.Type().Elem().Kind() == reflect.Uint8 {
		return arg
	}
	var elements []any
	for _, element := range v.Seq2() {
		elements = append(elements, element.Interface())
	}
	switch {
	case m.traits.Arrays:
		if literal, ok := arrayLiteral(elements); ok {
			return literal
		}
		return arg
	case v.Len() == 0:
		return sqltext.Text("SELECT NULL FROM (SELECT 1) AS nothing_at_all WHERE 1 = 0")
	}
	return sqltext.Join("", ", ", "", elements...)
}

var arrayEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

// arrayLiteral spells an array of plain values, since not every driver takes a slice.
func arrayLiteral(elements []any) (literal string, ok bool) {
	texts := make([]string, len(elements))
	for i, element := range elements {
		switch v, _ := driver.DefaultParameterConverter.ConvertValue(element); v := v.(type) {
		case string:
			texts[i] = `"` + arrayEscapes.Replace(v) + `"`
		case int64, float64, bool:
			texts[i] = fmt.Sprint(v)
		default:
			return "", false
		}
	}
	return "{" + strings.Join(texts, ",") + "}", true
}

// within calls read with r.in set to the host's Querier, if it has one, or else
// to one that gives a single snapshot, if that is asked for.
func (r *reading) within(ctx context.Context, snapshot bool, read func() error) error {
	defer func() { r.in = nil }()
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
	if errors.Is(readErr, errSlow) {
		return errSlow // whatever the host made of it
	}
	return cmp.Or(err, readErr)
}

func (r *reading) builder() keyset.Builder { return keyset.Builder{Dialect: r.dialect, Size: 1024} }

// rows runs a statement and calls scan for each row, until that returns false
// or an error.
func (r *reading) rows(ctx context.Context, b *keyset.Builder, scan func(*sql.Rows) (bool, error)) error {
	text, args := b.Statement()
	return r.store.db.Query(ctx, r.in, r.dialect.Bounded(ctx, text), args, scan)
}

// texts returns the only column of a statement.
func (r *reading) texts(ctx context.Context, b *keyset.Builder) (list []string, err error) {
	err = r.rows(ctx, b, func(rows *sql.Rows) (bool, error) {
		list = append(list, "")
		return true, rows.Scan(&list[len(list)-1])
	})
	return list, err
}

// distinct returns up to limit values that meet cond, of those that the tenant's
// rows may have in c. It skips through r.seek(c) from one to the next.
func (r *reading) distinct(ctx context.Context, c *column, limit int, cond func(*column) sqltext.Cond) (found []string, err error) {
	q := r.skipping(c)
	if q.Limit = limit; r.traits.Skips {
		b, v := r.builder(), c.As("v")
		b.Distinct(&q, v.Text(), cond(v))
		return r.texts(ctx, &b)
	}
	q.Columns, q.Where, q.Limit = []string{c.Text()}, append(q.Where, cond(c)), 1
	for len(found) < limit {
		b := r.builder()
		b.Select(&q)
		next, err := r.texts(ctx, &b)
		if err != nil || len(next) == 0 {
			return found, err
		}
		found, q.Where = append(found, next[0]), append(q.Where, sqltext.Compare(c.SQL, "<>", c.Typed(next[0])))
	}
	return found, nil
}

// skipping returns the query for the tenant's entries in r.seek(c).
func (r *reading) skipping(c *column) keyset.Query {
	p := r.seek(c)
	q := keyset.Query{From: r.table.From(p.Name), Where: p.predicate(), Index: &p.Seek}
	for _, owner := range r.owner {
		if p.Has(owner.column) && !owner.Same(c) {
			q.Where = append(q.Where, p.Equal(owner.column, r.dialect.Opaque(owner.choices[0].value), true))
		}
	}
	return q
}

// errSlow says that some statements were stopped so as to leave time for another way.
var errSlow = errors.New("the time that was set aside has passed")

// leastHurried is the least time for hurried. With less, stopping a statement costs more than it can save.
const leastHurried = 20 * time.Millisecond

// hurried calls read with a share of the time until deadline, unless that is
// zero. If the share is not enough it returns errSlow, and r.in is of no more use.
func hurried(ctx context.Context, deadline time.Time, share float64, read func(context.Context) error) error {
	if deadline.IsZero() {
		return read(ctx)
	}
	short, cancel := context.WithTimeout(ctx, time.Duration(share*float64(time.Until(deadline))))
	defer cancel()
	err := read(short)
	if err != nil && short.Err() != nil && ctx.Err() == nil {
		return errSlow
	}
	return err
}
