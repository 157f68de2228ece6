// Package ruletest holds the manual to the tables of rules.
package ruletest

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"

	"github.com/listruns/listruns/storagetest/report"
)

var ruleRow = regexp.MustCompile("(?m)^\\| `[a-z]+/[a-z_]+` \\|.*\\|")

// Listed fails unless the Markdown file has a row for each rule, with its name
// and its demand, in order, and for no other.
func Listed(t *testing.T, path string, rules report.Report) {
	t.Helper()
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var want []string
	for _, r := range rules {
		want = append(want, fmt.Sprintf("| `%s` | %s |", r.Rule, r.Says))
	}
	if !slices.Equal(ruleRow.FindAllString(string(page), -1), want) {
		t.Errorf("%s should list these rules:", path)
		for _, row := range want {
			fmt.Fprintln(t.Output(), row)
		}
	}
}
