package filter_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/listruns/listruns/filter"
)

func TestTermsMatch(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	run := &filter.Facts{
		ID: "01JGZ8X4T0ABCDEF", WorkflowID: "w~1", WorkflowName: "Выгрузка", Status: filter.Failed, CreatedAt: noon, Message: "ΟΔΟΣ 100%",
		Labels: []filter.Pair{{Name: "tag", Value: "eu"}, {Name: "tag", Value: "Nightly"}, {Name: "subject", Value: "u-17"}},
	}
	for want, terms := range map[bool]filter.Terms{
		true: {
			filter.Workflows{IDs: []string{"x", "w~1"}}, filter.Workflows{IDs: []string{"x"}, Names: []string{"Выгрузка"}},
			filter.Label{Name: "tag", Values: []string{"us", "eu"}}, filter.Label{Name: "tag", Any: true}, filter.Label{Name: "parent", None: true},
			filter.Text(" вЫГ "), filter.Text("οδος"), filter.Text("0%"), filter.Text("nightly"), filter.Text("x4t0"), filter.ID(run.ID),
			filter.Created{Since: noon}, filter.Finished{},
		},
		false: {
			filter.Workflows{Names: []string{"w~1"}}, filter.Label{Name: "tag", Values: []string{"nightly"}, None: true},
			filter.Label{Name: "Tag", Any: true}, filter.Text("u-17"), filter.Text("eunightly"), filter.Text("1_0"),
			filter.ID(strings.ToLower(run.ID)), filter.Created{Until: noon}, filter.Finished{Until: noon},
		},
	} {
		for _, term := range terms {
			assert.NoError(t, term.Validate())
			assert.Equal(t, want, term.Match(run), "%#v", term)
			assert.Equal(t, want, filter.Terms{term}.Normalize().Match(run), "normal form of %#v", term)
		}
	}
}

func TestNormalFormOfTerms(t *testing.T) {
	given := filter.Terms{
		filter.Text(" Oops "), filter.Label{Name: "b", Values: []string{"y", "x", "y"}}, filter.AllStatuses, filter.Created{},
		filter.Label{Name: "a", Values: []string{"x"}, Any: true}, filter.Label{Name: "c", Any: true, None: true},
	}
	assert.Equal(t, filter.Terms{
		filter.Label{Name: "a", Any: true}, filter.Label{Name: "b", Values: []string{"x", "y"}}, filter.Text("oops"),
	}, given.Normalize())
	assert.Equal(t, filter.Label{Name: "b", Values: []string{"y", "x", "y"}}, given[1], "what was given is left alone")
}

func TestImpossibleTerms(t *testing.T) {
	for want, terms := range map[string]filter.Terms{
		"<nil>":           {nil},
		"*filter.Text":    {new(filter.Text("a"))},
		"two terms are":   {filter.Text("a"), filter.Text("b")},
		"missing":         {filter.Workflows{}},
		"needs Values":    {filter.Label{Name: "a"}},
		"label name":      {filter.Label{Name: "-a", Any: true}},
		"1 to 256":        {filter.Label{Name: "a", Values: []string{strings.Repeat("日", 257)}}},
		"without NUL":     {filter.Text("a\x00")},
		"16 to 128":       {filter.ID("7")},
		"is in two terms": {filter.Label{Name: "a", Any: true}, filter.Label{Name: "a", None: true}},
	} {
		assert.ErrorContains(t, terms.Validate(), want)
	}
}
