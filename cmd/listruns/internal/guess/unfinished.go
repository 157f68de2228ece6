package guess

import (
	"database/sql"
	"maps"
	"slices"
	"strconv"

	"github.com/listruns/listruns/cmd/listruns/internal/condition"
	"github.com/listruns/listruns/cmd/listruns/internal/source"
)

// unfinished looks for a partial index that holds the unfinished runs. A wrong
// Table.Unfinished hides runs, so only a proof sets it. What the rows merely suggest is
// left to the reader.
func (g *guesser) unfinished() {
	indexes, err := g.t.PartialIndexes(g.ctx)
	if err != nil {
		g.err = err
		return
	}
	for _, index := range indexes {
		if g.provesUnfinished(index.Predicate) {
			g.Table.Unfinished, g.UnfinishedIndex = index.Predicate, index
			return
		}
	}
	for _, index := range indexes {
		if g.suggestsUnfinished(index.Predicate) {
			g.UnfinishedIndex = index
			return
		}
	}
}

// provesUnfinished reports whether a predicate on the status column alone holds for each
// value that the column allows and that lists as unfinished, and not for all the others.
func (g *guesser) provesUnfinished(predicate string) bool {
	c := g.t.Column(g.Table.Status)
	if c == nil {
		return false
	}
	values, complete := g.tellingValues(c, predicate)
	if !complete {
		return false
	}
	narrows := false
	for _, value := range values {
		result, err := g.t.Evaluate(g.ctx, predicate, c, value)
		if err != nil || !result.Bool && g.mayBeUnfinished(value) {
			return false
		}
		narrows = narrows || !result.Bool
	}
	return narrows
}

// tellingValues returns values that c allows, such that any other which it allows gives
// the same answer to a predicate as one of them, and lists as the same status. It
// reports false if it cannot be sure of that.
func (g *guesser) tellingValues(c *source.Column, predicate string) (values []sql.NullString, complete bool) {
	domain, err := g.t.Domain(g.ctx, c)
	if err != nil || !domain.Exact {
		return nil, false
	}
	if c.Nullable {
		values = append(values, sql.NullString{})
	}
	if c.Type == "enum" {
		for _, label := range c.Choices() {
			values = append(values, stored(label))
		}
		return values, true
	}

	// Tests for equality can tell apart only the constants that they name, so one
	// stranger stands for all other values.
	named, onlyEquality := condition.Constants(predicate, c.Name)
	named = slices.AppendSeq(named, maps.Keys(g.Table.Statuses))
	var checks []string
	for _, check := range domain.Checks {
		if constants, ok := condition.Constants(check, c.Name); ok {
			checks, named = append(checks, check), append(named, constants...)
		}
	}
	if c.Kind == source.Integer && !allIntegers(named) {
		return nil, false
	}
	stranger := strangerTo(named)
	for _, text := range append(slices.Compact(slices.Sorted(slices.Values(named))), stranger) {
		if g.allows(checks, c, stored(text)) {
			values = append(values, stored(text))
		}
	}
	return values, onlyEquality || !slices.Contains(values, stored(stranger))
}

func stored(text string) sql.NullString { return sql.NullString{String: text, Valid: true} }

func allIntegers(texts []string) bool {
	return !slices.ContainsFunc(texts, func(text string) bool {
		n, err := strconv.Atoi(text)
		return err != nil || strconv.Itoa(n) != text
	})
}

// strangerTo returns a value that is none of some, and that a column of text or of integers takes.
func strangerTo(values []string) string {
	n := 0
	for slices.Contains(values, strconv.Itoa(n)) {
		n++
	}
	return strconv.Itoa(n)
}

// allows reports false only if one of the checks is known to refuse a value.
func (g *guesser) allows(checks []string, c *source.Column, value sql.NullString) bool {
	return !slices.ContainsFunc(checks, func(check string) bool {
		result, err := g.t.Evaluate(g.ctx, check, c, value)
		return err == nil && result.Valid && !result.Bool
	})
}

// mayBeUnfinished reports whether a row with some stored status can list as unfinished.
func (g *guesser) mayBeUnfinished(value sql.NullString) bool {
	for _, rule := range g.Table.StatusRules {
		if !rule.Status.Finished() {
			return true
		}
	}
	status, mapped := g.Table.Statuses[value.String]
	if !mapped || !value.Valid {
		status = g.Table.OtherStatus
	}
	return !status.Finished()
}

// suggestsUnfinished reports whether a sample of the listed rows has unfinished ones,
// all of which meet a predicate, and finished ones that do not.
func (g *guesser) suggestsUnfinished(predicate string) bool {
	if g.t.Try(g.ctx, predicate) != nil {
		return false
	}
	status := g.t.Column(g.Table.Status)
	if status == nil {
		status = sqlColumn(g.Table.Status)
	}
	listed := sqlColumn("1")
	if g.Table.Where != "" {
		listed = oneIf(g.Table.Where)
	}
	holdsSome, narrows := false, false
	for _, group := range g.sample(manyRows, status, oneIf(predicate), listed).Groups {
		unfinished, met := g.mayBeUnfinished(stored(group.Values[0])), group.Values[1] == "1"
		switch {
		case group.Values[2] != "1":
		case unfinished && !met:
			return false
		case unfinished:
			holdsSome = true
		case !met:
			narrows = true
		}
	}
	return holdsSome && narrows
}
