package sqlstore

import (
	"context"
	"slices"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/needle"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// searches reports whether SQL can tell which rows a search may find. It cannot
// see what the host's own code makes of a value.
func (m *mapping) searches() bool {
	return (m.codecs.ID == codec.ID() || m.codecs.ID == codec.IntegerID() && m.id.Kind == dialect.Integer) &&
		!slices.ContainsFunc(m.extras, func(x extra) bool { return !x.declared })
}

// addText has the database pass over the rows that cannot hold a text. Go decides on the others.
func (s *selection) addText(ctx context.Context, t filter.Text) error {
	s.recheck, s.approximate = append(s.recheck, t), true
	if !s.searches() {
		return nil
	}
	n := needle.Needle{Text: filter.Fold(strings.TrimSpace(string(t)))}
	spelled, err := s.spells(ctx, n.Letters())
	if err != nil {
		return err
	}
	n.ASCII = !spelled
	places, err := s.inWorkflow(ctx, n)
	if err != nil {
		return err
	}
	places = append(places, s.inID(n, s.id))
	for _, l := range s.labels {
		places = append(places, s.inLabel(n, l))
	}
	for _, x := range s.extras {
		switch {
		case uint32(x.members)&record.Needs(filter.Terms{t}) == 0:
		case s.Columns[x.key] == nil && x.column.Kind == dialect.Text && !strings.Contains(failedCode, n.Text):
			places = append(places, n.In(x.column))
		default:
			places = append(places, x.column.Present())
		}
	}
	s.tests = append(s.tests, sqltext.Or(places...))
	return nil
}

func (s *selection) inID(n needle.Needle, c *column) sqltext.Cond {
	if s.codecs.ID == codec.ID() {
		return n.InName(c)
	} else if c.Kind == dialect.Integer {
		return n.InNumber(c)
	}
	return c.Present()
}

// inWorkflow tests each workflow once, if an index says which few there are.
func (s *selection) inWorkflow(ctx context.Context, n needle.Needle) (places []sqltext.Cond, err error) {
	const few = 500
	c, text := s.workflow, filter.Text(n.Text)
	if c.Nullable && text.Match(&filter.Facts{WorkflowID: s.OtherWorkflow}) {
		places = append(places, sqltext.Text(c.SQL+" IS NULL"))
	}
	if _, inexact := c.Exact(""); !inexact && s.traits.Skips && s.seek(c) != nil {
		var stored []string
		if err := s.within(ctx, false, func() (err error) {
			stored, err = s.distinct(ctx, c, few, (*column).Present)
			return err
		}); err != nil {
			return nil, err
		} else if len(stored) < few {
			p, err := s.pin(ctx, c, slices.DeleteFunc(stored, func(stored string) bool {
				id, name := s.workflowOf(stored)
				return !text.Match(&filter.Facts{WorkflowID: id, WorkflowName: name})
			})...)
			return append(places, p.cond()), err
		}
	}
	if s.codecs.Workflow != codec.Workflow() && ident.All(n.Text, ident.Name) {
		return append(places, c.Present()), nil
	}
	return append(places, n.InName(c), n.In(c)), nil
}

func (s *selection) inLabel(n needle.Needle, l *label) sqltext.Cond {
	switch {
	case l.name == filter.LabelSubject:
		return sqltext.Or()
	case l.value == nil:
		return l.source.Present()
	case l.several():
		return l.some(n.In(l.value))
	case l.name == filter.LabelWorkspace:
		return n.InName(l.value)
	case l.name == filter.LabelParent:
		if strings.Contains(filter.Fold(string(s.tenant)), n.Text) {
			n.Text = ""
		}
		n.Text = n.Text[strings.LastIndexByte(n.Text, '/')+1:]
		return s.inID(n, l.value)
	case l.code != nil: // failedCode is seen to with the message
		return n.In(l.code)
	}
	return n.In(l.value)
}
