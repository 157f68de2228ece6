package ui

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/jsonscan"
)

// maxSteps bounds the memory of a table of steps. A run with more shows them as JSON only.
const maxSteps = 10_000

// A step is a member of a run's nodeStates. OpenWOP leaves its form to the host, so
// these are read from the names that hosts commonly use.
type step struct {
	id, attempt, failure string
	status               *status
	started, finished    time.Time
	others               []string // the members that have no column
}

// stepsBody returns nodeStates as a table, or nil if it has no steps or too many.
func stepsBody(nodeStates []byte, c clock) body {
	var steps []step
	failed := 0
	for id, state := range jsonscan.Members(nodeStates) {
		if len(steps) == maxSteps {
			return nil
		}
		s := parseStep(string(jsonscan.Unquote(id)), state)
		steps = append(steps, s)
		if s.failed() {
			failed++
		}
	}
	if len(steps) == 0 {
		return nil
	}
	g := &gridBody{clock: c, noun: "step"}
	slices.SortStableFunc(steps, func(a, b step) int {
		return cmp.Or(trueFirst(!a.started.IsZero(), !b.started.IsZero()), a.started.Compare(b.started))
	})
	if failed > 0 && len(steps) > previewRows {
		slices.SortStableFunc(steps, func(a, b step) int { return trueFirst(a.failed(), b.failed()) })
		g.note = ", the " + number(failed) + " failed first"
	}
	g.table = stepsTable(steps)
	return g
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (s *step) failed() bool { return s.status != nil && s.status.Value == filter.Failed }

func parseStep(id string, state []byte) step {
	s := step{id: id}
	switch state[0] {
	case '"':
		s.status = stepStatus(scalarText(state))
	case '{':
		for key, value := range jsonscan.Members(state) {
			name := string(jsonscan.Unquote(key))
			if string(value) == "null" {
				continue
			}
			if known := s.set(name, value); !known {
				s.others = append(s.others, name+": "+firstLine(scalarText(value)))
			}
		}
	default:
		s.others = []string{firstLine(string(state))}
	}
	return s
}

// set takes a member of a step's state, and reports whether it has a column.
func (s *step) set(name string, value []byte) bool {
	switch strings.ToLower(strings.ReplaceAll(name, "_", "")) {
	case "status", "state":
		if value[0] != '"' || s.status != nil {
			return false
		}
		s.status = stepStatus(scalarText(value))
	case "startedat", "starttime":
		return json.Unmarshal(value, &s.started) == nil
	case "completedat", "finishedat", "endedat", "endtime":
		return json.Unmarshal(value, &s.finished) == nil
	case "attempt", "attempts":
		if value[0] == '[' || value[0] == '{' {
			return false
		}
		s.attempt = scalarText(value)
	case "error":
		s.failure = scalarText(value)
	default:
		return false
	}
	return true
}

// scalarText returns the text of a JSON string, and any other value as JSON.
func scalarText(value []byte) string {
	if value[0] == '"' {
		return string(jsonscan.Unquote(value))
	}
	return string(value)
}

// stepStatus keeps the host's word, in the colour of the status that it plainly means.
func stepStatus(word string) *status {
	meaning := filter.Status(strings.ToLower(word))
	switch meaning {
	case "succeeded", "success", "done":
		meaning = filter.Completed
	case "error", "errored", "failure":
		meaning = filter.Failed
	case "canceled", "skipped":
		meaning = filter.Cancelled
	}
	s := *statusOf(meaning)
	if word != string(s.Value) {
		s.Text = word
	}
	s.Value, s.Text = filter.Status(firstLine(string(s.Value))), firstLine(s.Text)
	return &s
}

// stepsTable has the columns that some step fills.
func stepsTable(steps []step) Table {
	columns := []struct {
		heading string
		value   func(*step) any // nil if the step has none
	}{
		{"Step", func(s *step) any { return s.id }},
		{"Status", func(s *step) any { return unlessZero(s.status) }},
		{"Started", func(s *step) any { return unlessZero(s.started) }},
		{"Finished", (*step).bareFinish},
		{"Duration", (*step).duration},
		{"Attempt", func(s *step) any { return unlessZero(s.attempt) }},
		{"Error", func(s *step) any { return unlessZero(s.failure) }},
		{"Other", func(s *step) any { return unlessZero(strings.Join(s.others, ", ")) }},
	}
	t := Table{Rows: make([][]any, len(steps))}
	for _, column := range columns {
		if !slices.ContainsFunc(steps, func(s step) bool { return column.value(&s) != nil }) {
			continue
		}
		t.Columns = append(t.Columns, column.heading)
		for i := range steps {
			t.Rows[i] = append(t.Rows[i], column.value(&steps[i]))
		}
	}
	return t
}

func (s *step) duration() any {
	if s.started.IsZero() || s.finished.Before(s.started) {
		return nil
	}
	return s.finished.Sub(s.started)
}

// bareFinish returns the finish time, unless a start and a duration give it.
func (s *step) bareFinish() any {
	if s.duration() != nil {
		return nil
	}
	return unlessZero(s.finished)
}

func unlessZero[T comparable](value T) any {
	var zero T
	if value == zero {
		return nil
	}
	return value
}
