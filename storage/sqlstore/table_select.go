package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A selection is a query in terms of the table's columns.
type selection struct {
	*reading
	order     *clock.Clock
	ascending bool
	span      filter.Range // of the order
	born      filter.Range // of the creation time

	statuses filter.StatusSet
	pins     []pin          // the tenant's first
	tests    []sqltext.Cond // that no ordered index serves
	leads    []lead         // for the tests
	byID     bool
	none     bool // no row can match
	mapped   bool // it is taken for granted that no stored status is unmapped

	// The rows that the SQL finds are held to these terms too. If approximate is
	// set, it may find many that fail.
	recheck     filter.Terms
	approximate bool
}

// A pin is the condition that a column has one of some values.
type pin struct {
	*column
	choices []choice
	null    bool // or is NULL
	sifts   bool // some choice has a condition that many rows may fail
}

// A choice is one value of a pin.
type choice struct {
	value any // as Cast gives it
	text  string
	also  sqltext.Cond // must hold too, unless it is the zero Cond
}

func (p *pin) empty() bool { return p.choices == nil && !p.null }

// and returns cond, which says that the column equals c's value, with the rest of c.
func (c *choice) and(cond sqltext.Cond) sqltext.Cond {
	if c.also.Texts == nil {
		return cond
	}
	return sqltext.And(cond, c.also)
}

// cond returns p as one condition.
func (p *pin) cond() sqltext.Cond {
	var values []any
	var each, alternatives []sqltext.Cond
	for _, c := range p.choices {
		values, each = append(values, c.value), append(each, c.and(sqltext.Compare(p.Compared(), "=", c.value)))
	}
	if len(values) > 1 { // not every database sees that in each
		in := sqltext.Join(p.Compared()+" IN (", ", ", ")", values...)
		if slices.ContainsFunc(p.choices, func(c choice) bool { return c.also.Texts != nil }) {
			in = sqltext.And(in, sqltext.Or(each...))
		}
		each = []sqltext.Cond{in}
	}
	if alternatives = each; p.null {
		alternatives = append(alternatives, sqltext.Text(p.SQL+" IS NULL"))
	}
	return sqltext.Or(alternatives...)
}

// pin returns the pin for those of texts that c can hold, byte for byte.
func (r *reading) pin(ctx context.Context, c *column, texts ...string) (p pin, err error) {
	p.column = c
	for _, text := range texts {
		v, ok := c.Parse(text)
		if ok {
			ok, err = r.spells(ctx, text)
		}
		if err != nil {
			return p, err
		} else if !ok {
			continue
		}
		exact, _ := c.Exact(text)
		p.choices = append(p.choices, choice{c.Cast(v), text, exact})
		if c.Kind != dialect.Other {
			continue
		}
		// Without a type, nothing makes a number of the text.
		if n, err := strconv.ParseInt(text, 10, 64); err == nil {
			p.choices = append(p.choices, choice{n, text, exact})
		} else if f, err := strconv.ParseFloat(text, 64); err == nil && !math.IsNaN(f) {
			p.choices = append(p.choices, choice{f, text, exact})
		}
	}
	return p, nil
}

// selection returns that of q, or nil if no row can match.
func (s *TableStore) selection(ctx context.Context, q *storage.Query) (*selection, error) {
	r, err := s.begin(ctx, q.Tenant)
	if r == nil {
		return nil, err
	}
	sel := &selection{reading: r, order: r.created, ascending: q.Ascending, statuses: q.Filter.Statuses, pins: slices.Clip(r.owner)}
	if q.ByFinish {
		if sel.order = r.finished; r.finished == nil {
			return nil, errNoFinish
		}
	}
	if id := q.Filter.WorkflowID; id != "" {
		err = sel.addWorkflows(ctx, filter.Workflows{IDs: []string{id}})
	}
	for _, term := range q.Terms {
		if err == nil {
			err = sel.add(ctx, term)
		}
	}
	if err != nil || sel.none {
		return nil, err
	}
	return sel, nil
}

var errNoFinish = errors.New("the query needs Table.FinishedAt")

func (s *selection) add(ctx context.Context, term filter.Term) error {
	switch t := term.(type) {
	case filter.Workflows:
		return s.addWorkflows(ctx, t)
	case filter.Label:
		return s.addLabel(ctx, t)
	case filter.Text:
		return s.addText(ctx, t)
	case filter.ID:
		return s.addID(ctx, string(t))
	case filter.Created:
		s.born = filter.Range(t)
		s.addRange(s.created, s.born)
	case filter.Finished:
		if s.finished == nil {
			return errNoFinish
		}
		s.addRange(s.finished, filter.Range(t))
	default:
		return fmt.Errorf("the store does not apply a term of type %T", term)
	}
	return nil
}

func (s *selection) addPin(p pin) { s.pins, s.none = append(s.pins, p), s.none || p.empty() }

func (s *selection) addRange(k *clock.Clock, r filter.Range) {
	if r == (filter.Range{}) {
		return
	} else if k == s.order {
		s.span = r
		return
	}
	cond := between(k, r)
	s.tests = append(s.tests, cond)
	s.addLead(k.Order, cond)
	if s.recheck = append(s.recheck, filter.Created(r)); k != s.created {
		s.recheck[len(s.recheck)-1] = filter.Finished(r)
	}
}

// between returns the condition that a clock has a readable time in a range.
func between(k *clock.Clock, r filter.Range) sqltext.Cond {
	r = closed(k, r)
	cond := sqltext.And(k.Compare(">=", r.Since, asIs), k.Compare("<", r.Until, asIs))
	if shaped := k.Shaped(); shaped != "" {
		return sqltext.And(cond, sqltext.Text(shaped))
	}
	return cond
}

// closed gives a range the ends of a clock where it has none.
func closed(k *clock.Clock, r filter.Range) filter.Range {
	if r.Since.IsZero() {
		r.Since = k.First
	}
	if r.Until.IsZero() {
		r.Until = k.End
	}
	return r
}

func asIs(v any) any { return v }

func (s *selection) addWorkflows(ctx context.Context, t filter.Workflows) error {
	stored := slices.Clone(t.Names)
	var prefixes []sqltext.Cond
	for i, id := range slices.Concat(t.IDs, t.Names) {
		whole, digest := decode(s.codecs.Workflow, id)
		if stored = append(stored, whole...); digest == nil || i >= len(t.IDs) {
			continue
		}
		begins, err := s.begins(ctx, digest.Text)
		if err != nil {
			return err
		} else if s.seek(s.workflow) == nil {
			prefixes = append(prefixes, begins(s.workflow))
			continue
		}
		if err := s.within(ctx, false, func() error {
			found, err := s.distinct(ctx, s.workflow, math.MaxInt16, begins)
			stored = append(stored, found...)
			return err
		}); err != nil {
			return err
		}
	}
	slices.Sort(stored)
	p, err := s.pin(ctx, s.workflow, slices.DeleteFunc(slices.Compact(stored), func(stored string) bool {
		id, name := s.workflowOf(stored)
		return !t.Match(&filter.Facts{WorkflowID: id, WorkflowName: name})
	})...)
	if p.null = s.workflow.Nullable && t.Match(&filter.Facts{WorkflowID: s.OtherWorkflow}); prefixes == nil {
		s.addPin(p)
	} else {
		s.tests, s.recheck, s.approximate = append(s.tests, sqltext.Or(append(prefixes, p.cond())...)), append(s.recheck, t), true
	}
	return err
}

// decode returns the stored value that a name tells, if it does. If the name may be
// a digest, which tells only how a value begins, it returns that too.
func decode(c codec.Codec, name string) (stored []string, digest *codec.Match) {
	match, ok := codec.Find(c, name)
	if match.Whole {
		stored = []string{match.Text}
		match, ok = codec.Find(codec.ID(), name) // a host's codec may take a digest for a name
	}
	if ok && !match.Whole {
		digest = &match
	}
	return stored, digest
}

// begins returns the maker of a condition that each value with a prefix meets.
func (r *reading) begins(ctx context.Context, prefix string) (func(*column) sqltext.Cond, error) {
	possible, err := r.spells(ctx, prefix)
	possible = possible && r.dialect.Holds(&dialect.Column{Kind: dialect.Text}, prefix)
	return func(c *column) sqltext.Cond {
		switch {
		case !possible:
			return sqltext.Or()
		case prefix == "":
			return c.Present()
		}
		return r.dialect.Begins(&c.Column, prefix)
	}, err
}

func (s *selection) addID(ctx context.Context, opaque string) error {
	stored, digest := decode(s.codecs.ID, opaque)
	if digest != nil {
		found, err := s.findID(ctx, *digest)
		if stored = append(stored, found...); err != nil {
			return err
		}
	}
	p, err := s.pin(ctx, s.id, stored...)
	s.addPin(p)
	s.byID = true
	return err
}

// findID returns the id that a digest stands for, if the tenant has it.
func (r *reading) findID(ctx context.Context, match codec.Match) (found []string, err error) {
	begins, err := r.begins(ctx, match.Text)
	if err != nil {
		return nil, err
	}
	b := r.builder()
	b.Write(r.traits.Sifted[0], "SELECT ", r.id.Text())
	b.From(r.from(""), conds(r.owner), []sqltext.Cond{begins(r.id)})
	b.Write(r.traits.Sifted[1])
	err = r.within(ctx, false, func() error {
		return r.rows(ctx, &b, func(rows *sql.Rows) (more bool, err error) {
			var id string
			if err = rows.Scan(&id); err == nil && match.Is(id) {
				found = []string{id}
			}
			return found == nil, err
		})
	})
	return found, err
}

func conds(pins []pin) (list []sqltext.Cond) {
	for i := range pins {
		list = append(list, pins[i].cond())
	}
	return list
}

func (s *selection) addLabel(ctx context.Context, t filter.Label) error {
	l, whole := s.label(t.Name), true
	if l == nil {
		return fmt.Errorf("Table.Labels has no %q", t.Name)
	}
	s.recheck = append(s.recheck, t)
	var stored []string
	for _, value := range t.Values {
		texts, ok := s.storedAs(l, value)
		stored, whole = append(stored, texts...), whole && ok
	}
	if l.name == filter.LabelSubject { // a row without one shows the legacy subject
		if t.None = slices.Contains(t.Values, storage.LegacySubject().ID); t.Any {
			return nil
		}
	}
	if l.value == nil || !whole {
		s.tests, s.approximate = append(s.tests, sqltext.Text("1 = 1")), true
		return nil
	}
	p, err := s.pin(ctx, l.value, stored...)
	if err != nil {
		return err
	} else if !l.several() && !t.Any && !t.None || p.empty() && !t.Any && !t.None {
		s.addPin(p)
		return nil
	}
	has, valid := p.cond(), l.value.Present()
	if l.value.Kind != dialect.Integer && l.value.Kind != dialect.UUID {
		valid = sqltext.And(valid, sqltext.Text(fmt.Sprintf("%s BETWEEN 1 AND %d", s.dialect.Length(&l.value.Column), maxLabelValue)))
	}
	if t.Any {
		has = valid
	}
	if !t.None {
		s.addLabelLead(l, has, stored, p)
	}
	if l.several() {
		has, valid = l.some(has), l.some(valid)
	}
	switch none := sqltext.Wrap("NOT (", valid, ")"); {
	case t.None && p.empty():
		has = none
	case t.None:
		has = sqltext.Or(has, none)
	}
	s.tests = append(s.tests, has)
	return nil
}

// matches reports whether the run of a row meets the terms of recheck.
func (s *selection) matches(w *row) bool {
	if s.recheck == nil {
		return true
	}
	r := &w.run
	if s.recheck.Fields()&filter.ByText != 0 {
		return s.recheck.Match(r.Facts())
	}
	w.facts = filter.Facts{
		WorkflowID: r.WorkflowID, WorkflowName: r.WorkflowName, CreatedAt: r.CreatedAt, CompletedAt: r.CompletedAt, Labels: w.facts.Labels[:0],
	}
	for i, l := range w.labelled {
		for _, value := range w.values[i] {
			w.facts.Labels = append(w.facts.Labels, filter.Pair{Name: l.name, Value: value})
		}
	}
	return s.recheck.Match(&w.facts)
}
