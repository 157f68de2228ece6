// Package guess proposes the mapping of a host's table, from the names and types
// of its columns and from samples of their values.
package guess

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/listruns/listruns/cmd/listruns/internal/known"
	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// None stands in [Given] for a column that the table does not have.
const None = "none"

// Given is what the user has said, each field by the flag of its name. A zero
// field is guessed.
type Given struct {
	Tenant     []string
	OnlyTenant tenant.ID
	ID         string
	TimeUnit   time.Duration
	TimeLayout string
	Zone       *time.Location

	// These are columns or SQL.
	Workflow, Status, Created, Started, Finished, Error, Inputs, Where string

	Statuses    map[string]filter.Status
	OtherStatus filter.Status
	Labels      map[string]string // columns or SQL, by name
}

// A Proposal is a mapping, and what its reader should check.
type Proposal struct {
	Table  sqlstore.Table
	Doubts []Doubt
	System string // the known system whose table it is, if any

	// Unseen are those keys of Table.Statuses that are there only in case the host comes to use them.
	Unseen []string

	// TenantNames has, for each column of Table.Tenant, what people call its value.
	TenantNames []*source.Column

	// UniqueID says that no two runs have the same id, even of different tenants.
	UniqueID bool

	// UnfinishedIndex, unless it is zero, is a partial index that seems to hold the
	// unfinished runs. Only if that is certain is its predicate in Table.Unfinished.
	UnfinishedIndex source.PartialIndex
}

// A Doubt is about one guess, and names the flag that overrides it.
type Doubt struct {
	Field string // of [sqlstore.Table]
	Text  string
}

// How many rows are read at each end of a table.
const (
	fewRows  = 500    // to see what a column holds
	manyRows = 20_000 // to find its rare values too
)

// A guesser goes on after an error, with empty samples, and keeps the first.
type guesser struct {
	Proposal
	ctx   context.Context
	t     *source.Table
	given Given
	err   error

	system         *known.System            // nil for any other table
	systemStatuses map[string]filter.Status // unless the user names another status

	names   map[*source.Column][]string // see spellings
	taken   map[*source.Column]bool
	samples map[*source.Column]source.Sample

	id                       *source.Column
	started, finished, fault *source.Column // each may be nil
	faultIsOfAnAttempt       bool           // as last_error is
}

// Propose returns the mapping of t. Where it cannot tell, its error names the
// candidates and the flag.
func Propose(ctx context.Context, t *source.Table, given Given) (*Proposal, error) {
	g := newGuesser(t)
	g.ctx, g.given = ctx, given
	g.Table = sqlstore.Table{Dialect: t.Dialect, Schema: t.Schema, Name: t.Name, Labels: sqlstore.Labels{}, Members: sqlstore.Members{}}
	for _, name := range []string{given.ID, given.Workflow, given.Status} { // so that no earlier guess takes them
		g.taken[t.Column(name)] = true
	}
	steps := []func(){
		g.adopt, g.tenant, g.nameTenants, g.times, g.identity, g.failure, g.status, g.failureByStatus,
		g.workflow, g.inputs, g.labels, g.where, g.unfinished,
	}
	for _, step := range steps {
		step()
		if g.err != nil {
			return nil, g.err
		}
	}
	return &g.Proposal, nil
}

func newGuesser(t *source.Table) *guesser {
	return &guesser{t: t, names: spellings(t), taken: map[*source.Column]bool{}, samples: map[*source.Column]source.Sample{}}
}

func (g *guesser) fail(format string, args ...any) {
	if g.err == nil {
		g.err = fmt.Errorf(format, args...)
	}
}

// cannotTell fails with the columns of some kinds as the candidates.
func (g *guesser) cannotTell(what, flag string, kinds source.Kind) {
	advice := fmt.Sprintf("Name it with %s; none of %s seems to fit.", flag, list(g.t.Columns))
	if candidates := g.find(anyName, kinds); candidates != nil {
		advice = fmt.Sprintf("Name it with %s; the candidates are %s.", flag, list(candidates))
	}
	g.fail("cannot tell which column of %s holds %s.\n%s", g.t, what, advice)
}

func (g *guesser) doubt(field, format string, args ...any) {
	g.Doubts = append(g.Doubts, Doubt{field, fmt.Sprintf(format, args...)})
}

// choose takes the first of some candidates, if there is one, and records the
// others as a doubt.
func (g *guesser) choose(field, flag string, candidates []*source.Column) *source.Column {
	if len(candidates) == 0 {
		return nil
	}
	if len(candidates) > 1 {
		g.doubt(field, "Chose %s over %s; %s takes another.", candidates[0].Name, list(candidates[1:]), flag)
	}
	g.taken[candidates[0]] = true
	return candidates[0]
}

// column returns the column that a flag names. After a failure it is a blank one.
func (g *guesser) column(flag, name string) *source.Column {
	c := g.t.Column(name)
	if c == nil {
		g.fail("%s: table %s has no column %q.\nIts columns are %s.", flag, g.t, name, list(g.t.Columns))
		return new(source.Column)
	}
	g.taken[c] = true
	return c
}

var plainName = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

// expression is column for a flag that also takes SQL, or None for nil.
func (g *guesser) expression(flag, text string) *source.Column {
	if c := g.t.Column(text); c == nil && text == None {
		return nil
	} else if c != nil || plainName.MatchString(text) {
		return g.column(flag, text)
	}
	if err := g.t.Try(g.ctx, text); err != nil {
		g.fail("%s: %q is neither a column of %s nor valid SQL: %w", flag, text, g.t, err)
	}
	return sqlColumn(text)
}

// sqlColumn returns the column that an expression stands for.
func sqlColumn(text string) *source.Column {
	return &source.Column{Name: text, SQL: "(" + text + ")", Kind: source.Other}
}

// oneIf returns a column that is 1 where a condition holds, and 0 elsewhere.
func oneIf(condition string) *source.Column {
	return sqlColumn("CASE WHEN " + condition + " THEN 1 ELSE 0 END")
}

func (g *guesser) sample(n int, columns ...*source.Column) (s source.Sample) {
	if g.err == nil {
		s, g.err = g.t.Sample(g.ctx, n, columns...)
	}
	return s
}

// values returns the different values in a small sample of c, how many rows
// have one, and how many have none.
func (g *guesser) values(c *source.Column) (values []string, filled, empty int) {
	if _, ok := g.samples[c]; !ok {
		g.samples[c] = g.sample(fewRows, c)
	}
	for _, group := range g.samples[c].Groups {
		if group.Values[0] == "" {
			empty += group.Rows
		} else {
			values, filled = append(values, group.Values[0]), filled+group.Rows
		}
	}
	return values, filled, empty
}

// hasGaps reports whether some sampled row has no value in c.
func (g *guesser) hasGaps(c *source.Column) bool {
	if !c.Nullable {
		return false
	}
	_, _, empty := g.values(c)
	return empty > 0
}

// repeats reports whether c looks like a category, and not like a title or an id.
func (g *guesser) repeats(c *source.Column) bool {
	const tooFewToTell = 30
	values, filled, empty := g.values(c)
	return filled+empty == 0 || filled > 0 && (filled < tooFewToTell || len(values) < filled/2) // a row may count twice
}

func list(columns []*source.Column) string {
	var names []string
	for _, c := range columns {
		names = append(names, c.Name)
	}
	if last := len(names) - 1; last > 0 {
		return strings.Join(names[:last], ", ") + " and " + names[last]
	}
	return strings.Join(names, "")
}
