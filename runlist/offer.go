package runlist

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/internal/token"
	"github.com/listruns/listruns/storage"
)

// An Offer is what browse, the summary and the Go API accept, given the store and
// the configuration. A page for people shows no control for anything else.
type Offer struct {
	Terms      filter.Fields   // the kinds of term
	Labels     []string        // the store's own label names, or nil if it may have any
	Oldest     bool            // the order Oldest, and previous pages
	ByFinish   bool            // that sort
	ByDuration bool            // that sort, in either order
	Lookup     bool            // Engine.Get needs no walk
	Drop       storage.Members // Config.Drop
	Budget     time.Duration   // Config.Budget
	Disabled   bool            // Config.Disabled

	lacks storage.Members
}

// Offer returns what e accepts.
func (e *Engine) Offer() Offer {
	o := e.offer
	o.Labels = slices.Clone(o.Labels)
	return o
}

func newOffer(f storage.Features, c *Config) Offer {
	o := Offer{
		Terms: ^c.DisableFilters | filter.ByID, Labels: f.Labels, Oldest: f.Ascending, ByFinish: f.ByFinish,
		Lookup: f.Terms&filter.ByID != 0, Drop: c.Drop, Budget: c.Budget, Disabled: c.Disabled, lacks: f.Lacks,
	}
	o.ByDuration = record.FieldMembers(filter.FieldDuration)&uint32(c.Drop) == 0
	if c.DisableFilters&filter.ByWorkflow != 0 {
		o.Terms &^= filter.ByWorkflows
	}
	if c.Drop&storage.MemberCompletedAt != 0 {
		o.Terms, o.ByFinish = o.Terms&^filter.ByFinished, false
	}
	if c.Drop&storage.MemberLabels != 0 {
		o.Labels = []string{}
	}
	return o
}

// HasLabel reports whether runs can be filtered and counted by a label, and some may have it.
func (o Offer) HasLabel(name string) bool { return o.accepts(name) && !o.noRunHas(name) }

// HasField reports whether an expression can test a field, and some runs may have it.
func (o Offer) HasField(field filter.Field) bool {
	return o.Terms&filter.ByExpr != 0 && o.checkField(field) == nil && !scan.Lacks(o.lacks, field)
}

// fieldKinds holds the kind of term that Config.DisableFilters turns each field off with.
var fieldKinds = map[filter.Field]filter.Fields{
	filter.FieldStatus: filter.ByStatus, filter.FieldWorkflow: filter.ByWorkflows, filter.FieldText: filter.ByText,
	filter.FieldMessage: filter.ByText, filter.FieldCause: filter.ByText,
	filter.FieldCreated: filter.ByCreated, filter.FieldFinished: filter.ByFinished,
}

func (o Offer) checkField(field filter.Field) error {
	info, key := field.Info()
	disabled := fieldKinds[field]&^o.Terms != 0
	switch {
	case info.Name == filter.FieldLabel:
		return o.checkLabel(paramFilter, key)
	case field == filter.FieldText && disabled:
		return &RequestError{paramFilter, "this list does not support searching for words"}
	case field != filter.FieldText && (disabled || record.FieldMembers(field)&uint32(o.Drop) != 0):
		return &RequestError{paramFilter, "this list does not support filtering by " + strings.TrimSuffix(string(info.Name), ".")}
	}
	return nil
}

// checkTerm refuses a term of a kind that is offered, if it looks at what is not.
func (o Offer) checkTerm(term filter.Term) error {
	switch term := term.(type) {
	case filter.Label:
		return o.checkLabel("label", term.Name)
	case filter.Expr:
		for test := range filter.Tests(term) {
			if err := o.checkField(test.Field); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o Offer) accepts(name string) bool {
	_, derived := record.Derived[name]
	return o.Terms&filter.ByLabel != 0 && record.LabelMember(name)&uint32(o.Drop) == 0 &&
		(derived || o.Labels == nil || slices.Contains(o.Labels, name))
}

func (o Offer) noRunHas(label string) bool { return record.LabelMember(label)&uint32(o.lacks) != 0 }

func (o Offer) checkLabel(field, name string) error {
	if o.accepts(name) {
		return nil
	}
	names := slices.AppendSeq(slices.Clone(o.Labels), maps.Keys(record.Derived))
	names = slices.DeleteFunc(names, func(name string) bool { return !o.HasLabel(name) })
	if o.Labels == nil || len(names) == 0 {
		return &RequestError{field, fmt.Sprintf("this list does not support the label %q", name)}
	}
	slices.Sort(names)
	return &RequestError{field, fmt.Sprintf("this list does not support the label %q; it has %s", name, strings.Join(slices.Compact(names), ", "))}
}

// supports refuses a walk that asks for more than e offers to its kind of list.
func (e *Engine) supports(s *token.State, kind string) error {
	offered := e.offer.Terms
	if kind == opList {
		offered = e.advertised
	}
	for _, t := range s.Terms {
		if t.Fields()&offered == 0 {
			return &RequestError{paramOf(t), "this list does not support filtering by " + paramOf(t)}
		}
		if err := e.offer.checkTerm(t); err != nil {
			return err
		}
	}
	switch {
	case s.Rank != nil && !e.offer.ByDuration:
		return &RequestError{paramSort, "this list does not support the sort duration"}
	case s.Rank != nil: // the engine ranks in both orders
		return nil
	case s.Sort == paging.ByFinish && !e.offer.ByFinish:
		return &RequestError{paramSort, "this list does not support the sort finished"}
	case (s.OldestFirst || s.Backward) && !e.offer.Oldest:
		return &RequestError{paramOrder, "this list does not support the order oldest"}
	}
	return nil
}
