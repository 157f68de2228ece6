package guess

import (
	"cmp"
	"slices"

	"github.com/listruns/listruns/cmd/listruns/internal/known"
	"github.com/listruns/listruns/cmd/listruns/internal/source"
)

// A Likely table looks as if it held runs.
type Likely struct {
	*source.Table
	Signs []string // the system whose table it is, or else the columns that suggest it
	score int
}

// The scores of a known system's tables, which no other reaches.
const (
	ofSystem     = 100 // such as its archive
	mainOfSystem = 200
)

var runNouns = words(`run|execution|job|build|instance|invocation|pipeline`, `task|workflow|history|queue|attempt`)

// Tables returns those of tables that look as if they held runs, the likeliest
// first. It goes by names and types alone.
func Tables(tables []*source.Table) (likely []Likely) {
	for _, t := range tables {
		if l, ok := judge(t); ok {
			likely = append(likely, l)
		}
	}
	slices.SortStableFunc(likely, func(a, b Likely) int { return cmp.Or(b.score-a.score, cmp.Compare(b.Rows, a.Rows)) })
	return likely
}

// Obvious returns the table that a user who names none must mean, or nil.
func Obvious(tables []*source.Table) *source.Table {
	likely := Tables(tables)
	if len(likely) == 1 || len(likely) > 1 && likely[0].score == mainOfSystem && likely[1].score < mainOfSystem {
		return likely[0].Table
	}
	return nil
}

func judge(t *source.Table) (l Likely, ok bool) {
	l.Table = t
	if s := known.Recognize(t); s != nil {
		l.Signs, l.score = []string{s.Name}, ofSystem
		if t.Name == s.Table {
			l.score = mainOfSystem
		}
		return l, true
	}
	g := newGuesser(t)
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
	return l, hasTime && (hasStatus || hasEnd) && l.score >= 4 && !t.View // a view mostly repeats a table
}
