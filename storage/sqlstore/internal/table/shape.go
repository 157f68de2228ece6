package table

import (
	"fmt"
	"slices"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/condition"
)

// A shape is one way to write a condition's rows in order. All give the same rows.
//
// Without a path it is one plain statement, which the database plans. With one, it has a
// seek through that index for each combination of the keys' values.
type shape struct {
	layout *layout
	cond   *condition.Condition

	path *path
	keys []condition.Key // those of the condition that the path has, in its order
	rest []sqltext.Cond  // all else of the condition

	// If one of keys has Others, each statement first asks an index for such a value that has
	// no seek yet. While there is one, it gives that in place of the rows.
	open     *condition.Key
	distinct keyset.Query

	sortsMatches bool // few rows match, so the database is to find them and then sort
	sortsAll     bool // no index has the order
}

// maxSeeks is how many one statement merges.
const maxSeeks = 64

// plain returns the shape that leaves everything to the database.
func (l *layout) plain(cond *condition.Condition) *shape {
	return &shape{layout: l, cond: cond, rest: cond.Where(), sortsMatches: cond.ByID}
}

// seeks returns the shape for the best path in the condition's order, or nil if there is none.
func (l *layout) seeks(cond *condition.Condition) *shape {
	p := l.best(func(p *path) bool { return p.order == cond.Order && !cond.ByID && l.canSeek(p, cond) })
	if p == nil {
		return nil
	}
	s := &shape{layout: l, cond: cond, path: p, keys: make([]condition.Key, len(p.keys.Keys))}
	for _, key := range cond.Keys {
		i := slices.IndexFunc(p.keys.Keys, key.Column.Same)
		if i < 0 || s.keys[i].Column != nil {
			s.rest = append(s.rest, key.Cond())
			continue
		}
		s.keys[i] = key
		if key.Others != nil {
			s.open = &s.keys[i]
			s.distinct, _ = l.distinct(key.Column, cond)
		}
	}
	s.rest = slices.Concat(s.rest, cond.Tests, cond.Filters)
	return s
}

// keyOn returns the condition's first key for a column, or nil.
func keyOn(cond *condition.Condition, c *dialect.Column) *condition.Key {
	if i := slices.IndexFunc(cond.Keys, func(k condition.Key) bool { return k.Column.Same(c) }); i >= 0 {
		return &cond.Keys[i]
	}
	return nil
}

// canSeek reports whether the condition gives each of a path's keys a few values.
func (l *layout) canSeek(p *path, cond *condition.Condition) bool {
	seeks, open := 1, 0
	for _, c := range p.keys.Keys {
		key := keyOn(cond, c)
		if key == nil {
			return false
		}
		seeks *= max(1, len(key.Values))
		if key.Others == nil {
			continue
		}
		if _, ok := l.distinct(c, cond); !ok {
			return false
		}
		open++
	}
	return seeks <= maxSeeks && open <= 1
}

// distinct returns the query for keyset.Builder.Distinct of a column, if an index has that
// after keys to which the condition gives one value. It may find values that no matching row has.
func (l *layout) distinct(c *dialect.Column, cond *condition.Condition) (q keyset.Query, ok bool) {
	several := func(before *dialect.Column) bool {
		key := keyOn(cond, before)
		return key == nil || len(key.Values) != 1 || key.Others != nil
	}
	p := l.best(func(p *path) bool {
		keys := p.keys.Keys
		return p.order == nil && keys[len(keys)-1].Same(c) && !slices.ContainsFunc(keys[:len(keys)-1], several)
	})
	if p == nil {
		return q, false
	}
	q.Index = p.keys.Seek
	l.holdTo(p, &q)
	for _, before := range p.keys.Keys[:len(p.keys.Keys)-1] {
		q.Values = append(q.Values, []keyset.Value{{Arg: keyOn(cond, before).Values[0].Arg}})
	}
	if p.keys.Index.Predicate != "" {
		if l.mapping.Join != "" { // which Table.Where may need
			q.From += " " + l.mapping.Join
		}
		q.Where = append(q.Where, cond.Visibility[0])
	}
	return q, true
}

// holdTo has a query read the table through a path, and fail if its index has gone.
func (l *layout) holdTo(p *path, q *keyset.Query) {
	index := p.keys.Index
	q.From = l.table.From(index.Name)
	if index.Predicate != "" { // whether a partial index can serve is for the database to say
		q.From = l.table.From("")
	}
	if steering := l.mapping.Dialect.Extras().Steering; steering != nil {
		q.Where = append(q.Where, sqltext.Text(fmt.Sprintf(steering.Requires, sqltext.Quote(l.table.Qualify(index.Name)))))
	}
}

// seeksAllTerms reports whether the path has a key for each term that an index might serve.
func (s *shape) seeksAllTerms() bool {
	return s.path != nil && len(s.keys) == len(s.cond.Keys) && len(s.cond.Tests) == 0
}

// passesNoRow reports whether the seeks pass over no row.
func (s *shape) passesNoRow() bool {
	m := s.layout.mapping
	return s.seeksAllTerms() && s.path.ordersTies && len(s.rest) == 0 && !m.Status.HasRules() && m.Join == "" && m.Spec.View == ""
}

// addSeek gives the open key a seek for one more value. It reports whether it could.
func (s *shape) addSeek(text string) bool {
	v, ok := s.open.Column.Parse(text)
	if ok {
		s.open.Values = append(slices.Clip(s.open.Values), condition.Value{Arg: s.open.Column.Arg(v)})
	}
	return ok
}

// A stretch is a part of a list.
type stretch struct {
	after     *storage.Position // nil for its beginning
	span      filter.Range      // of the time by which it is sorted
	ascending bool

	skipsOdd bool // the statement leaves out the rows that have no place in the list
	window   bool // few rows in the span may match, so the database must stop at its end
}

// query returns that for the rows in a stretch, without its columns and limit.
func (s *shape) query(in stretch) (q keyset.Query, err error) {
	m, order := s.layout.mapping, s.cond.Order
	q = keyset.Query{
		From: m.From(), Where: slices.Clip(s.rest), Index: keyset.Index{TieCollation: m.Tie.Collate},
		Time: order.Order.SQL, MergeTime: order.Key.SQL, Tie: m.Tie.Column.SQL, Ascending: in.ascending, MaySort: true,
	}
	if s.sortsMatches {
		q.Time = "coalesce(" + q.MergeTime + ", " + q.MergeTime + ")" // in which order no index is
	}
	if s.sortsAll && m.Join == "" && m.Spec.View == "" {
		q.RowID = s.layout.table.RowID
	}
	if in.skipsOdd {
		in.span = order.Closed(in.span)
		q.Where = slices.Concat(q.Where, s.listable())
	}
	if s.path != nil {
		s.addSeeks(&q, &in)
	}
	bounds, err := s.bounds(&q, in)
	q.Where = append(q.Where, bounds...)
	return q, err
}

// listable returns what a row must meet to be listed, beside a time in the closed span.
func (s *shape) listable() []sqltext.Cond {
	m := s.layout.mapping
	if s.cond.Order != m.Created {
		return []sqltext.Cond{condition.Listable(m)}
	}
	return append(condition.Identified(m), m.Created.Valid()...)
}

// addSeeks holds q to the path. Where a steered seek would read on past the far end of the span,
// it either lets the database plan, or takes that bound off in: the walk stops there by itself.
func (s *shape) addSeeks(q *keyset.Query, in *stretch) {
	l, seek := s.layout, s.path.keys.Seek
	if !s.path.ordersTies {
		seek.TieCollation = q.Index.TieCollation
	}
	l.holdTo(s.path, q)
	q.From, q.Index, q.MaySort = q.From+" "+l.mapping.Join, seek, !s.path.ordersTies
	for _, key := range s.keys {
		values := []keyset.Value{keyset.None} // for an open key that has none yet
		if key.Values != nil {
			values = values[:0]
		}
		for _, v := range key.Values {
			values = append(values, keyset.Value(v))
		}
		q.Values = append(q.Values, values)
	}
	steering := l.mapping.Dialect.Extras().Steering
	switch {
	case steering == nil || q.MaySort || !steering.EndsInRange(len(s.keys)):
	case in.skipsOdd || in.window || s.cond.Order != l.mapping.Created:
		q.MaySort = true
	case in.ascending:
		in.span.Until = time.Time{}
	default:
		in.span.Since = time.Time{}
	}
}

// bounds returns the conditions that a row lies in a stretch.
func (s *shape) bounds(q *keyset.Query, in stretch) (bounds []sqltext.Cond, err error) {
	m, order := s.layout.mapping, s.cond.Order
	hide := func(arg any) any {
		if q.MaySort {
			return arg
		}
		return keyset.Hide(m.Dialect, arg)
	}
	// Given two bounds at one end, a database may seek by the weaker. So the position
	// replaces the near end of the span, unless that lies beyond it.
	near, op := &in.span.Until, "<"
	if in.ascending {
		near, op = &in.span.Since, ">"
	}
	if at := in.after; at != nil && (near.IsZero() || at.CreatedAt.Before(*near) != in.ascending) {
		*near = at.CreatedAt
		if timeArg, exact, key := order.At(at.CreatedAt, at.TieKey); exact && key != "" {
			tieArg, err := m.Tie.Arg(key)
			if err != nil {
				return nil, err
			}
			timeAlone := q.Index.Partitioned || q.MaySort || order.Order.Name == ""
			beyond := q.Beyond(m.Dialect, sqltext.Text(order.Key.SQL), op, &keyset.Position{Time: hide(timeArg), Tie: hide(tieArg)}, timeAlone)
			bounds, *near = append(bounds, order.Seekable(beyond, at.CreatedAt, !in.ascending)), time.Time{}
		}
	}
	if t := in.span.Since; !t.IsZero() {
		bounds = append(bounds, order.Since(t, hide(order.Arg(t))))
	}
	if t := in.span.Until; !t.IsZero() {
		bounds = append(bounds, order.Until(t, hide(order.Arg(t))))
	}
	return bounds, nil
}

// write writes the statement for a query of s. If a key is open, its rows have two more
// columns; see keyset.Builder.SelectUnless.
func (s *shape) write(b *keyset.Builder, q *keyset.Query) {
	if s.open == nil {
		b.Select(q)
		return
	}
	b.SelectUnless(q, func(b *keyset.Builder) {
		v := s.open.Column.As("seen.v")
		where := []sqltext.Cond{v.Present(), s.open.Others(v)}
		var known []any
		for _, value := range s.open.Values {
			if value.Arg != nil {
				known = append(known, value.Arg)
			}
		}
		switch {
		case known == nil:
		case v.Kind == dialect.Enum: // whose argument is NULL for a label that it lacks
			where = append(where, sqltext.Not(sqltext.Join(v.Compared()+" IN (", ", ", ")", known...)))
		default:
			where = append(where, sqltext.Join(v.Compared()+" NOT IN (", ", ", ")", known...))
		}
		b.Write("SELECT ", v.Bytes(), " FROM ")
		b.Distinct(s.distinct)
		b.Cond(sqltext.Wrap(" WHERE ", sqltext.And(where...), " LIMIT 1"))
	})
}
