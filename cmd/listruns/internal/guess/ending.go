package guess

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage/sqlstore"
)

var (
	outcomeNames = words(`conclusion|outcome|result`)
	successNames = words(`(is_)?(success|successful|succeeded|ok|passed)`)

	// The times or flags that some hosts set in place of the finish time.
	cancelledNames = words(at(`cancell?ed|aborted`), `is_cancell?ed`)
	failedNames    = words(at(`failed|discarded|errored`), `is_failed`)
)

// An ending is a condition under which a run that is over has not completed.
type ending struct {
	condition string
	status    filter.Status
}

// marks returns the endings that have a time or a flag of their own.
func (g *guesser) marks() (endings []ending) {
	add := func(names vocabulary, status filter.Status) {
		for _, c := range g.find(names, timeKinds|source.Bool) {
			if _, ok := g.clock(c); ok {
				endings = append(endings, ending{g.happened(c), status})
			} else if c.Kind == source.Bool {
				endings = append(endings, ending{c.SQL + " IS TRUE", status})
			}
		}
	}
	add(cancelledNames, filter.Cancelled)
	add(failedNames, filter.Failed)
	return endings
}

// outcomes returns the endings that an outcome or a flag of success shows.
func (g *guesser) outcomes() (endings []ending) {
	for _, c := range g.find(outcomeNames, source.Text) {
		values, _, _ := g.values(c)
		for _, value := range slices.Compact(slices.Sorted(slices.Values(append(values, c.Choices()...)))) {
			status, _ := meaning(value)
			if (status == filter.Failed || status == filter.Cancelled) && len(values) <= maxStatuses && plainName.MatchString(value) {
				endings = append(endings, ending{c.SQL + " = " + source.Literal(value), status})
			}
		}
	}
	if c := first(g.find(successNames, source.Bool|source.Integer)); c != nil && c.Kind == source.Bool {
		endings = append(endings, ending{c.SQL + " IS FALSE", filter.Failed})
	} else if c != nil {
		endings = append(endings, ending{c.SQL + " = 0", filter.Failed})
	}
	return endings
}

// errorInPlaceOf returns the ending that an error shows, unless there are outcomes.
func (g *guesser) errorInPlaceOf(outcomes []ending) []ending {
	if outcomes != nil || g.fault == nil {
		return nil
	}
	return []ending{{filled(g.fault), filter.Failed}}
}

// statusRules is for a host whose status only says that a run is over, and that
// keeps how it ended elsewhere. It leaves alone a value whose meaning the user has given.
func (g *guesser) statusRules() {
	marks, outcomes := g.marks(), g.outcomes()
	var ruled []string
	for _, stored := range slices.Sorted(maps.Keys(g.Table.Statuses)) {
		if g.Table.Statuses[stored] != filter.Completed || g.given.Statuses[stored] != "" {
			continue
		}
		// The error may be that of an attempt after which the run succeeded.
		mayBeStale := g.faultIsOfAnAttempt || successWord.MatchString(stored)
		applying := slices.Concat(marks, outcomes)
		if !mayBeStale {
			applying = append(applying, g.errorInPlaceOf(outcomes)...)
		}
		if len(applying) > 0 {
			ruled = append(ruled, stored)
		}
		for _, e := range applying {
			g.Table.StatusRules = append(g.Table.StatusRules, sqlstore.StatusRule{Stored: stored, If: e.condition, Status: e.status})
		}
	}
	if ruled != nil {
		g.doubt("StatusRules", "No stored status says that a run failed, so it is told from other columns; --statuses %s leaves them out.",
			g.statusesFlag(ruled))
	}
}

var successWord = regexp.MustCompile(`(?i)^(succe|ok$|passed$)`)

// statusFromTimes is for a table without a status, in which other columns show
// how far a run has come.
func (g *guesser) statusFromTimes() {
	stages := g.marks()
	if g.finished != nil {
		over := g.happened(g.finished)
		outcomes := g.outcomes()
		byError := g.errorInPlaceOf(outcomes)
		if byError != nil && g.faultIsOfAnAttempt {
			g.doubt("Status", "A finished run with an error is taken to have failed, which is wrong if one that succeeds on retry keeps its error.")
		}
		for _, e := range slices.Concat(outcomes, byError) {
			stages = append(stages, ending{over + " AND " + e.condition, e.status})
		}
		stages = append(stages, ending{over, filter.Completed})
	} else if c := first(g.find(successNames, source.Bool)); c != nil {
		stages = append(stages, ending{c.SQL + " IS FALSE", filter.Failed}, ending{c.SQL + " IS TRUE", filter.Completed})
	}
	if stages == nil {
		g.cannotTell("a run's status", "--status, which also takes SQL", source.Text|source.Integer)
		return
	}
	if g.started != nil {
		stages = append(stages, ending{g.happened(g.started), filter.Running})
	}
	g.Table.Statuses = map[string]filter.Status{string(filter.Pending): filter.Pending}
	var text strings.Builder
	for _, s := range stages {
		text.WriteString(" WHEN " + s.condition + " THEN " + source.Literal(string(s.status)))
		g.Table.Statuses[string(s.status)] = s.status
	}
	g.Table.Status = "CASE" + text.String() + " ELSE 'pending' END"
	g.doubt("Status", "No column looks like a status, so it is worked out from others; --status takes a column or SQL.")
}
