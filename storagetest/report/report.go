// Package report holds the outcome of a table of rules, for storagetest and
// for the endpoint check. It encodes as JSON.
package report

import (
	"errors"
	"fmt"
	"strings"
)

// A Report has one result for each rule, in the order of the table.
type Report []Result

// A Result is the outcome of one rule.
type Result struct {
	Rule    string   `json:"rule"` // such as "order/equal_times"
	Says    string   `json:"says"` // what the rule demands
	Outcome Outcome  `json:"outcome"`
	Reason  string   `json:"reason,omitempty"`  // why it was skipped
	Details []Detail `json:"details,omitempty"` // how it failed
	Cause   string   `json:"likelyCause,omitempty"`
}

// An Outcome says how a rule ended.
type Outcome string

// The outcomes.
const (
	Pass Outcome = "pass"
	Fail Outcome = "fail"
	Skip Outcome = "skip"
)

// A Detail is one fact about a failure, such as the query or what came back.
type Detail struct {
	Label string `json:"label"`
	Text  string `json:"text"`
}

// Rules returns the names of the rules that had an outcome.
func (r Report) Rules(o Outcome) []string {
	var names []string
	for _, result := range r {
		if result.Outcome == o {
			names = append(names, result.Rule)
		}
	}
	return names
}

// Err returns an error that explains every failure, or nil if there is none.
func (r Report) Err() error {
	var errs []error
	for _, result := range r {
		if result.Outcome == Fail {
			errs = append(errs, errors.New(result.String()))
		}
	}
	return errors.Join(errs...)
}

// Untested says which rules were skipped, with a line for each reason. It is
// empty if none was.
func (r Report) Untested() string {
	var reasons []string
	rules := map[string][]string{}
	for _, result := range r {
		if result.Outcome == Skip {
			if rules[result.Reason] == nil {
				reasons = append(reasons, result.Reason)
			}
			rules[result.Reason] = append(rules[result.Reason], result.Rule)
		}
	}
	if len(reasons) == 0 {
		return ""
	}
	text := fmt.Sprintf("%d of %d rules were not tested", len(r.Rules(Skip)), len(r))
	for _, reason := range reasons {
		text += fmt.Sprintf("\n    %s\n        %s", reason, strings.Join(rules[reason], " "))
	}
	return text
}

// String returns each result, and a last line of totals.
func (r Report) String() string {
	var b strings.Builder
	for _, result := range r {
		fmt.Fprintln(&b, result)
	}
	fmt.Fprintf(&b, "%d passed, %d failed, %d skipped", len(r.Rules(Pass)), len(r.Rules(Fail)), len(r.Rules(Skip)))
	return b.String()
}

// String returns one line, and under that of a failure its explanation.
func (r Result) String() string {
	line := strings.ToUpper(string(r.Outcome)) + " " + r.Rule
	switch r.Outcome {
	case Skip:
		return line + ": " + r.Reason
	case Fail:
		return line + strings.ReplaceAll("\n"+r.Explain(), "\n", "\n    ")
	}
	return line
}

// Explain returns the rule, the details and the likely cause, a line each.
func (r Result) Explain() string {
	var lines []string
	for _, d := range append([]Detail{{"rule", r.Says}}, r.Details...) {
		lines = append(lines, fmt.Sprintf("%-6s %s", d.Label+":", strings.ReplaceAll(d.Text, "\n", "\n       ")))
	}
	if r.Cause != "" {
		lines = append(lines, "likely cause: "+r.Cause)
	}
	return strings.Join(lines, "\n")
}
