package sqlstore

import (
	"context"
	"slices"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A plan is a selection and the indexes by which to read it. It holds for one snapshot.
type plan struct {
	*selection
	path  *path // to the rows in order, or nil
	keyed []pin // the path's keys
	rest  []sqltext.Cond
	leads []lead

	// sparse says that the request itself, and not only the mapping, may turn down
	// most rows of the path.
	sparse bool
}

// maxBranches is how many seeks one statement merges.
const maxBranches = 64

// planned calls read with the plan, in the host's transaction or in a snapshot, if either is needed.
func (s *selection) planned(ctx context.Context, snapshot bool, read func(*plan) error) error {
	return s.within(ctx, snapshot || s.looksUp(), func() error {
		p, pins := &plan{selection: s, rest: slices.Clip(s.tests), leads: slices.Clip(s.leads)}, s.pins
		if s.statuses != 0 {
			switch status, ok, err := s.statusPin(ctx); {
			case err != nil || ok && status.empty():
				return err
			case ok:
				pins = append(slices.Clip(pins), status)
			default:
				p.rest = append(p.rest, sqltext.Text(s.status.among(s.statuses)))
			}
		}
		p.choose(pins)
		return read(p)
	})
}

// looksUp reports whether planning asks the database for the unmapped statuses.
func (s *selection) looksUp() bool {
	return s.statuses.Has(s.OtherStatus) && s.seek(s.status.column) != nil && !s.mapped
}

// inOrder reports whether one statement reads just the rows that match, in order.
func (p *plan) inOrder() bool { return p.path != nil && p.path.tied && !p.sparse }

// choose takes the best path that the pins allow, and sorts them into its keys and the rest.
func (p *plan) choose(pins []pin) {
	for _, path := range p.paths {
		if !p.byID && path.order == p.order && path.holds(p.statuses) && (p.path == nil || path.beats(p.path)) && path.takes(pins) {
			p.path = path
		}
	}
	for i, pin := range pins {
		if p.path != nil && p.path.Has(pin.column) && slices.IndexFunc(pins, pin.alike) == i {
			p.keyed, p.sparse = append(p.keyed, pin), p.sparse || pin.sifts
			continue
		}
		p.rest = append(p.rest, pin.cond())
		if l, ok := p.leadFor(pin.column, pin.cond()); ok && i >= len(p.owner) && (!pin.null || !p.seekLacksNull(pin.column)) {
			p.leads = append(p.leads, l)
		}
	}
	if p.sparse = p.sparse || len(p.rest) > 0; p.sparse {
		p.leads = append(p.leads, p.statusLeads(p.path)...)
	}
	p.sparse = p.sparse || p.Visible != ""
}

func (p pin) alike(other pin) bool { return p.Same(other.column) }

func (m *mapping) seekLacksNull(c *column) bool {
	p := m.seek(c)
	return p != nil && p.notNull
}

// takes reports whether pins give each of the path's keys a few values.
func (p *path) takes(pins []pin) bool {
	branches := 1
	for _, key := range p.Keys {
		i := slices.IndexFunc(pins, func(pin pin) bool { return pin.Same(key) })
		if i < 0 || pins[i].null && p.notNull {
			return false
		}
		branches *= max(1, len(pins[i].choices))
	}
	return branches <= maxBranches
}

// along returns the query for the entries of the path that have the values of its
// keys. free lets the database sort them, as it must if the path is not tied.
func (p *plan) along(free bool) keyset.Query {
	q := p.query(p.path.from, free)
	if q.Where = append(q.Where, p.path.predicate()...); !free {
		q.Index = &p.path.Seek
	}
	for i := range p.keyed {
		pin := &p.keyed[i]
		branches := make([]sqltext.Cond, 0, len(pin.choices)+1)
		for _, c := range pin.choices {
			if free {
				branches = append(branches, c.and(sqltext.Compare(pin.Compared(), "=", c.value)))
			} else {
				branches = append(branches, c.and(p.path.Equal(pin.column, p.dialect.Opaque(c.value), p.ascending)))
			}
		}
		if pin.null {
			branches = append(branches, sqltext.Text(pin.SQL+" IS NULL"))
		}
		if len(branches) == 1 {
			q.Where = append(q.Where, branches[0])
		} else {
			q.Branches = cross(q.Branches, branches)
		}
	}
	if len(q.Branches) > 1 && p.traits.Merge == dialect.MergeSteered {
		q.Pinned = p.pinned()
	}
	return q
}

// pinned returns keyset.Query.Pinned for the branches of along.
func (p *plan) pinned() (all []sqltext.Cond) {
	for _, pin := range p.keyed {
		name := keyset.Pin(slices.IndexFunc(p.path.Keys, pin.Same))
		var each []sqltext.Cond
		for _, c := range pin.choices {
			each = append(each, sqltext.Compare(name, "=", p.dialect.Opaque(c.value)))
		}
		if pin.null {
			each = append(each, sqltext.Text(name+" IS NULL"))
		}
		all = cross(all, each)
	}
	return all
}

// through is along for the rows that match.
func (p *plan) through(free bool) keyset.Query {
	q := p.along(free)
	q.Where = append(append(q.Where, p.seen...), p.rest...)
	q.Sifts = free || p.sparse || !p.path.coversWhere || p.View != "" || p.Join != ""
	return q
}

// bounded is through for a statement that must stop at a time, and so may be free.
func (p *plan) bounded() keyset.Query {
	return p.through(!p.path.tied || p.dialect.EndsInRange(p.path.Seek.Keys))
}

// flat returns the query for the rows that match by way of some leads, or of no index in particular.
func (p *plan) flat(from string, leads ...lead) keyset.Query {
	q := p.query(from, true)
	q.Where, q.Sifts = slices.Concat(conds(p.keyed), p.seen, p.rest), true
	for _, l := range leads {
		q.Where = append(q.Where, l.where...)
	}
	return q
}

func (s *selection) query(from string, free bool) keyset.Query {
	q := keyset.Query{
		From: from, Where: make([]sqltext.Cond, 0, 8), Time: s.order.Order.SQL, MergeTime: s.order.Key.SQL, Tie: s.tie.SQL,
		Ascending: s.ascending, Free: free,
	}
	if free {
		q.Index = &keyset.Index{TieCollation: s.tie.collate}
	}
	return q
}

// cross returns each of branches together with each of outer, if there are any.
func cross(outer, branches []sqltext.Cond) (all []sqltext.Cond) {
	if outer == nil {
		return branches
	}
	for _, a := range outer {
		for _, b := range branches {
			all = append(all, sqltext.And(a, b))
		}
	}
	return all
}

// endless reports whether a bound at the far end would not stop q's scan.
func (s *selection) endless(q *keyset.Query) bool {
	return !q.Free && s.dialect.EndsInRange(q.Index.Keys)
}

// bound limits q to the rows beyond after, unless that is nil, and within span.
// The far bound of an endless query is left to the caller.
func (s *selection) bound(q *keyset.Query, after *storage.Position, span filter.Range) error {
	wrap, near, far, nearOp, farOp := s.dialect.Opaque, span.Until, span.Since, "<", ">="
	if q.Free {
		wrap = asIs
	}
	if s.ascending {
		near, far, nearOp, farOp = far, near, farOp, nearOp
	}
	if q.Where = slices.Clip(q.Where); !far.IsZero() && !s.endless(q) {
		q.Where = append(q.Where, s.order.Compare(farOp, far, wrap))
	}
	// Given two bounds at one end, a database may seek by the weaker.
	if after == nil || !near.IsZero() && after.CreatedAt.Before(near) == s.ascending {
		if !near.IsZero() {
			q.Where = append(q.Where, s.order.Compare(nearOp, near, wrap))
		}
		return nil
	}
	at, exact, key := s.order.At(after.CreatedAt, after.TieKey)
	if !exact || key == "" {
		q.Where = append(q.Where, s.order.Compare(nearOp, after.CreatedAt, wrap))
		return nil
	}
	tie, err := s.tie.value(key)
	if err != nil {
		return err
	}
	beyond := s.dialect.Beyond(dialect.Bound{
		Time: s.order.Key.SQL, Tie: s.tie.SQL, Op: nearOp[:1], AtTime: wrap(s.order.Key.Cast(at)), AtTie: wrap(tie),
		TieCollation: q.Index.TieCollation, TimeAlone: q.Index.Partitioned || q.Free || s.order.Order.Name == "",
	})
	q.Where = append(q.Where, s.order.Seekable(beyond, after.CreatedAt, !s.ascending))
	return nil
}

// sound returns what the rows meet that have a place in a list, beside a time
// between the ends of the order.
func (s *selection) sound() []sqltext.Cond {
	if shaped := s.order.Shaped(); shaped != "" {
		return append(s.soundKeys(), sqltext.Text(shaped))
	}
	return s.soundKeys()
}

// soundKeys is sound but for the time of the order.
func (s *selection) soundKeys() (conds []sqltext.Cond) {
	if s.order != s.created {
		conds = append(conds, between(s.created, filter.Range{}))
	}
	for _, c := range slices.Compact([]*column{s.id, s.tie.source}) {
		if c.Nullable {
			conds = append(conds, c.Present())
		}
	}
	return conds
}
