package guess

import (
	"cmp"
	"slices"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
)

// A Likely table looks as if it held runs.
type Likely struct {
	*source.Table
	Signs []string // the columns that suggest it
	score int
}

var runNouns = words(`run|execution|job|build|instance|invocation|pipeline`, `task|workflow|history|queue|attempt`)

// Tables returns those of tables that look as if they held runs, the likeliest
// first. It goes by names and types alone.
func Tables(tables []*source.Table) (likely []Likely) {
	for _, t := range tables {
		g, l := newGuesser(t), Likely{Table: t}
		sign := func(names vocabulary, kinds source.Kind, score int) bool {
			c := first(g.find(names, kinds))
			if c != nil {
				l.Signs, l.score = append(l.Signs, c.Name), l.score+score
			}
			return c != nil
		}
		hasTime := sign(slices.Concat(createdNames, standInNames), timeKinds, 0)
		hasStatus := sign(statusNames, source.Text|source.Integer, 2)
		hasEnd := sign(slices.Concat(finishedNames, failedNames), timeKinds, 2)
		sign(workflowNames[:len(workflowNames)-2], keyKinds, 1)
		sign(errorNames, source.Text|source.JSON|source.Array, 1)
		if rank := runNouns.rank(noun(t)); rank >= 0 {
			l.score += 4 - 2*rank
		}
		if hasTime && (hasStatus || hasEnd) && l.score >= 4 {
			likely = append(likely, l)
		}
	}
	slices.SortStableFunc(likely, func(a, b Likely) int { return cmp.Or(b.score-a.score, cmp.Compare(b.Rows, a.Rows)) })
	return likely
}
