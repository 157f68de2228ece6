package guess

import (
	"regexp"
	"slices"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
)

// A vocabulary is the names that a kind of column goes by, the likeliest first.
type vocabulary []*regexp.Regexp

// words returns a vocabulary of patterns, each for a whole name in snake case.
func words(patterns ...string) (v vocabulary) {
	for _, p := range patterns {
		v = append(v, regexp.MustCompile(`^(?:`+p+`)$`))
	}
	return v
}

var anyName = words(`.*`)

// rank returns the place of the first pattern that one of names fits, or -1.
func (v vocabulary) rank(names ...string) int {
	return slices.IndexFunc(v, func(p *regexp.Regexp) bool { return slices.ContainsFunc(names, p.MatchString) })
}

func (v vocabulary) has(names ...string) bool { return v.rank(names...) >= 0 }

var (
	wordStart = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	separator = regexp.MustCompile(`[^\pL\pN]+`)
	plural    = regexp.MustCompile(`(_entity|s)$`)
)

// snake returns createdAt, CREATED_AT and "Created at" as created_at.
func snake(name string) string {
	return strings.Trim(separator.ReplaceAllString(strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2")), "_"), "_")
}

// noun returns the last word of a table's name, in the singular.
func noun(t *source.Table) string {
	name := plural.ReplaceAllString(snake(t.Name), "")
	return name[strings.LastIndex(name, "_")+1:]
}

// spellings returns each column's name in snake case, and then that without the
// table's own prefix, if it has one: status for build_status in builds.
func spellings(t *source.Table) map[*source.Column][]string {
	names, prefixes := map[*source.Column][]string{}, map[string]int{}
	for _, c := range t.Columns {
		names[c] = []string{snake(c.Name)}
		prefix, _, _ := strings.Cut(names[c][0], "_")
		prefixes[prefix]++
	}
	for c, name := range names {
		prefix, rest, ok := strings.Cut(name[0], "_")
		if ok && (prefix == noun(t) || prefixes[prefix] > len(t.Columns)*2/3) {
			names[c] = append(name, rest)
		}
	}
	return names
}

// find returns the columns of some kinds, not yet taken, that have a name in v,
// the likeliest first.
func (g *guesser) find(v vocabulary, kinds source.Kind) (found []*source.Column) {
	for _, c := range g.t.Columns {
		if c.Kind&kinds != 0 && !g.taken[c] && v.has(g.names[c]...) {
			found = append(found, c)
		}
	}
	slices.SortStableFunc(found, func(a, b *source.Column) int { return v.rank(g.names[a]...) - v.rank(g.names[b]...) })
	return found
}

// keep returns the columns that pass a test.
func keep(columns []*source.Column, test func(*source.Column) bool) []*source.Column {
	return slices.DeleteFunc(slices.Clone(columns), func(c *source.Column) bool { return !test(c) })
}

// first returns the first of some columns, or nil.
func first(columns []*source.Column) *source.Column {
	if len(columns) == 0 {
		return nil
	}
	return columns[0]
}

// The kinds of column that can hold an id, and a time.
const (
	keyKinds  = source.Text | source.Integer | source.UUID | source.Bytes
	timeKinds = source.Timestamp | source.Integer | source.Float | source.Text
)
