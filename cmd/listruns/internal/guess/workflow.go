package guess

import (
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
)

var workflowNames = words(
	`(workflow|flow|dag|pipeline|process_definition|playbook)(_name|_type|_key|_slug|_path)?`,
	`(workflow|flow|dag|pipeline|process_definition|playbook)_(id|uuid|code)|workflow_definition_(id|code)`,
	`(job|task|function|func|script|action|activity)(_name|_class|_identifier|_path|_slug|_key)|kind|class_name`,
	`worker|class|job|task|function|func`,
	`(job|task|function|script|template|definition|scheduled_\w+)_(id|uuid|code)`,
	`name|(job|task)_type|type|handler|operation|command|action|method`,
	`queue|queue_name|topic|event`,
)

// ownNames may be those of a run's own id or title, and not of its workflow's.
var ownNames = words(`.*_(id|uuid|key|code)|name|command|handler|job|task`)

func (g *guesser) workflow() {
	var c *source.Column
	if g.given.Workflow != "" {
		c = g.expression("--workflow", g.given.Workflow)
	} else {
		c = g.workflowColumn()
	}
	if c == nil {
		c = sqlColumn(source.Literal(snake(g.t.Name)))
	}
	g.Table.Workflow = c.Name
}

func (g *guesser) workflowColumn() *source.Column {
	named := keep(g.find(workflowNames, keyKinds&^source.Bytes), func(c *source.Column) bool {
		values, filled, empty := g.values(c)
		return filled >= empty && !slices.ContainsFunc(values, isDocument)
	})
	candidates := keep(named, func(c *source.Column) bool { return g.repeats(c) || !ownNames.has(g.names[c]...) })
	if len(candidates) == 0 { // a run's own name says more than nothing
		candidates = keep(named, func(c *source.Column) bool { return slices.Contains(g.names[c], "name") })
	} else { // the last resorts make labels
		candidates = append(candidates[:1], keep(candidates[1:], func(c *source.Column) bool { return !labelNames.has(g.names[c]...) })...)
	}
	c := g.choose("Workflow", "--workflow", candidates)
	switch name := g.lookUp(c); {
	case c == nil:
		g.doubt("Workflow", "No column looks like a workflow, so all runs have the same; --workflow takes a column or SQL.")
	case name != nil:
		g.doubt("Workflow", "The name is looked up in another table. --workflow %s lists the key instead, which an index can serve.", c.Name)
		return name
	case len(candidates) == 1 && workflowNames.rank(g.names[c]...) == len(workflowNames)-1:
		g.doubt("Workflow", "No column looks like a workflow, so %s stands in; --workflow takes another, or SQL.", c.Name)
	}
	return c
}

// isDocument reports whether a value is JSON, YAML or the like, and so no name.
func isDocument(value string) bool {
	return strings.HasPrefix(value, "{") || strings.HasPrefix(value, `["`) || strings.Contains(value, "\n")
}

var titleNames = words(`name`, `slug|title|label|display_name|\w+_name`, `key|code|path`)

// lookUp returns the name of the row that c refers to, or nil if c refers to
// none or is readable as it is.
func (g *guesser) lookUp(c *source.Column) *source.Column {
	if c == nil || c.Kind == source.Text && !strings.HasSuffix(g.names[c][0], "id") {
		return nil
	}
	link := g.link(c)
	if link.To == nil || link.To == g.t {
		return nil
	}
	other := newGuesser(link.To)
	other.taken[link.ToColumn] = true
	// A key that is text may well be the name, so only a plain "name" is better.
	names := titleNames
	if c.Kind == source.Text {
		names = names[:1]
	}
	name := first(other.find(names, source.Text))
	if name == nil {
		return nil
	}
	// It is a subquery and no join, so that every other name stays unambiguous.
	lookUp := sqlColumn(fmt.Sprintf("(SELECT %s FROM %s WHERE %[2]s.%s = %s.%s)", name.SQL, link.To.SQL(), link.ToColumn.SQL, g.t.SQL(), c.SQL))
	if g.t.Try(g.ctx, lookUp.SQL) != nil { // as without the right to read that table
		return nil
	}
	lookUp.Kind = source.Text
	return lookUp
}

var tableEndings = words(`|s|es|_entity`)

// link returns c's foreign key. Many hosts declare none, so flow_id also leads to the id of flows.
func (g *guesser) link(c *source.Column) source.Link {
	if i := slices.IndexFunc(g.t.Links, func(l source.Link) bool { return l.FromColumn == c }); i >= 0 {
		return g.t.Links[i]
	}
	for _, other := range g.t.Others {
		ending, named := strings.CutPrefix(snake(other.Name), strings.TrimSuffix(g.names[c][0], "_id"))
		if id := other.Column("id"); id != nil && id.Kind == c.Kind && named && tableEndings.has(ending) {
			return source.Link{From: g.t, To: other, FromColumn: c, ToColumn: id}
		}
	}
	return source.Link{}
}
