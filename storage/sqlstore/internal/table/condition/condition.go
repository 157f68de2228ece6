// Package condition says which rows of a host's table a query selects. Lists, counts, Get
// and Verify all use the one condition that [Compile] returns, so they cannot disagree.
//
// It sees the mapping and the query, and no index: how to find those rows is the
// business of the database, and of the shape of statement that package table chooses.
package condition

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
	"github.com/listruns/listruns/tenant"
)

// A Request is all that a condition depends on, beside the mapping.
type Request struct {
	Query       *storage.Query
	VisibleArgs []any // for the mapping's Visible

	// CanEncode reports whether the database's character set has all of a text. It is nil if that has any.
	CanEncode func(text string) bool
}

// A Condition selects the rows that meet all of Keys, Tests and Filters, and whose time
// lies in Span.
type Condition struct {
	Tenant       tenant.ID
	StoredTenant []string // its value in each of the mapping's Tenants

	Keys    []Key          // the tenant's come first
	Tests   []sqltext.Cond // the other terms of the query that an index might serve
	Filters []sqltext.Cond // the rest: Visibility, a search, and what the mapping adds to a term

	// Visibility is Table.Where and Table.Visible.
	Visibility []sqltext.Cond

	Order *clock.Clock // by which the list is sorted
	Span  filter.Range // of that

	// Where SQL can only narrow the rows, Go decides: a run must match Recheck too, and
	// have the id that Digest stands for.
	Recheck filter.Terms
	Digest  *codec.Match

	// Sure, unless it is nil, holds for nearly all the rows that match the expression in Recheck,
	// and for no other.
	Sure *sqltext.Cond

	// These may help to choose a statement. They change no row.

	Sides    []Side
	ByID     bool // it selects one run
	Searches bool // most rows may fail Filters
}

// MayCountInSQL reports whether SQL alone decides, or does so unless it meets a row that fails Sure.
func (c *Condition) MayCountInSQL() bool {
	return c.Digest == nil && (c.Recheck == nil || len(c.Recheck) == 1 && c.Sure != nil)
}

// Where returns all of c but its span.
func (c *Condition) Where() []sqltext.Cond {
	where := make([]sqltext.Cond, len(c.Keys), len(c.Keys)+len(c.Tests)+len(c.Filters))
	for i := range c.Keys {
		where[i] = c.Keys[i].Cond()
	}
	return append(append(where, c.Tests...), c.Filters...)
}

var errNoFinish = errors.New("the query needs Table.FinishedAt")

type compiler struct {
	m   *mapping.Mapping
	req Request
	out Condition
}

// Compile returns the condition for a request, or nil if no row can meet it.
func Compile(m *mapping.Mapping, req Request) (*Condition, error) {
	q := req.Query
	c := compiler{m: m, req: req, out: Condition{Tenant: q.Tenant, Order: m.Created}}
	if !c.addTenant() {
		return nil, nil
	}
	if err := c.addVisibility(); err != nil {
		return nil, err
	}
	if q.ByFinish {
		if m.Finished == nil {
			return nil, errNoFinish
		}
		c.out.Order, c.out.Span = m.Finished, m.Finished.Closed(filter.Range{})
		c.out.Filters = append(append(c.out.Filters, c.hasFinished()), m.Finished.Valid()...)
	}
	for _, term := range slices.Concat(q.Filter.Terms(), q.Terms) {
		if err := c.add(term); err != nil {
			return nil, err
		}
	}
	if slices.ContainsFunc(c.out.Keys, Key.empty) {
		return nil, nil
	}
	return &c.out, nil
}

// StoredTenant returns a tenant's value in each of m.Tenants, and whether it has any.
func StoredTenant(m *mapping.Mapping, t tenant.ID) (stored []string, ok bool) {
	if len(m.Tenants) == 0 {
		return nil, t == m.Spec.OnlyTenant
	}
	match, _ := codec.Find(m.Codecs.Tenant, string(t))
	stored = strings.SplitN(match.Text, codec.Separator, len(m.Tenants))
	return stored, match.Whole && len(stored) == len(m.Tenants)
}

func (c *compiler) addTenant() bool {
	stored, ok := StoredTenant(c.m, c.out.Tenant)
	if !ok {
		return false
	}
	c.out.StoredTenant = stored
	for i, column := range c.m.Tenants {
		c.out.Keys = append(c.out.Keys, c.key(column, stored[i:i+1]))
	}
	return !slices.ContainsFunc(c.out.Keys, Key.empty)
}

// add puts one term in the condition.
func (c *compiler) add(term filter.Term) error {
	if r, ok := term.(filter.Created); ok && c.out.Order == c.m.Created {
		c.out.Span = filter.Range(r)
		return nil
	}
	if r, ok := term.(filter.Finished); ok && c.out.Order == c.m.Finished {
		c.out.Span = c.m.Finished.Closed(filter.Range(r))
		return nil
	}
	if e, ok := term.(filter.Expr); ok {
		c.addExpr(e)
		return nil
	}
	t, err := c.test(term)
	if err != nil {
		return err
	}
	switch {
	case t.key != nil:
		c.out.Keys = append(c.out.Keys, *t.key)
	case t.unindexed:
		c.out.Filters, c.out.Searches = append(c.out.Filters, t.sql), true
	default:
		c.out.Tests = append(c.out.Tests, t.sql)
	}
	if t.side != nil {
		c.out.Sides = append(c.out.Sides, *t.side)
	}
	if t.digest != nil {
		c.out.Digest = t.digest
	} else if t.narrowsOnly {
		c.out.Recheck = append(c.out.Recheck, term)
	}
	c.out.ByID = c.out.ByID || term.Fields() == filter.ByID
	if statuses, ok := term.(filter.StatusSet); ok && c.m.Unfinished != "" && statuses&finishedStatuses == 0 {
		c.out.Filters = append(c.out.Filters, sqltext.Text("("+c.m.Unfinished+")"))
	}
	return nil
}

// A test is one term in SQL.
type test struct {
	sql         sqltext.Cond // it may be NULL where it does not hold
	narrowsOnly bool         // each row that matches the term meets sql, but others may too
	digest      *codec.Match // what decides then, for an id

	key       *Key // the same as sql, if that has this form
	side      *Side
	unindexed bool // no index can serve it
}

func keyTest(k Key) test { return test{sql: k.Cond(), key: &k} }

// undecided is the test for a term that only Go can apply.
var undecided = test{sql: sqltext.And(), narrowsOnly: true, unindexed: true}

// test returns a term in SQL.
func (c *compiler) test(term filter.Term) (test, error) {
	switch t := term.(type) {
	case filter.StatusSet:
		return keyTest(c.statuses(t)), nil
	case filter.Workflows:
		return c.workflows(t), nil
	case filter.ID:
		return c.id(t), nil
	case filter.Label:
		return c.label(t)
	case filter.Text:
		return c.text(t), nil
	case filter.Created:
		return test{sql: c.m.Created.Within(filter.Range(t))}, nil
	case filter.Finished:
		if c.m.Finished == nil {
			return test{}, errNoFinish
		}
		return test{sql: sqltext.And(c.m.Finished.Within(filter.Range(t)), c.hasFinished())}, nil
	}
	return test{}, fmt.Errorf("the store does not apply a term of type %T", term)
}

var finishedStatuses = filter.Statuses(filter.Completed, filter.Failed, filter.Cancelled)

// hasFinished returns what a row must meet for its finish time to count. A run that is
// running again may have kept that of its last try.
func (c *compiler) hasFinished() sqltext.Cond { return c.m.Status.Among(finishedStatuses) }
