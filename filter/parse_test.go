package filter_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
)

var normalForms = []struct{ text, normal string }{
	{"  ", ""},
	{`"card declined" finished:>-60m duration:>300s (tag:canary OR region:eu-west) -workflow:ping-*,heartbeat status:FAILED`,
		`status:failed -workflow:heartbeat,ping-* finished:>-1h duration:>5m (region:eu-west OR tag:canary) "card declined"`},
	{"a AND b OR NOT c", "a b OR -c"},
	{"a (b OR c)", "a (b OR c)"},
	{"NOT(a b)", "-(a b)"},
	{"--a ((a))", "a"},
	{"a and not or", "a and not or"},
	{`"OR" "-x" "a:b" " spaced "`, `"-x" "OR" "a:b" spaced`},
	{"KeyError: :x a,b* f(x)", ":x KeyError: a,b* f x"},
	{"env:b OR label.env:a OR env:*", "env:*,a,b"},
	{"label.status:x label.inputs.a:y inputs:z", "inputs:z label.inputs.a:y label.status:x"},
	{`url:http://a/b?c=d`, `url:http://a/b?c=d`},
	{`a:"x y"* b:*"é,"* c:"" d:">1" e:"*"`, `a:"x y"* b:*"é,"* c:"" d:">1" e:"*"`},
	{`a:"say \"hi\" \\ \n" b:C:\temp`, `a:"say \"hi\" \\ \\n" b:C:\temp`},
	{"inputs.größe.n:>=-1.5e3,<0", "inputs.größe.n:>=-1.5e3,<0"},
	{"created:2026-01-02 started:<=2026-01-02T03:00:00+02:00", "created:2026-01-02 started:<=2026-01-02T01:00:00Z"},
	{"duration:1.5d,0,1500us,86401s", "duration:0s,1.5ms,1d12h,1d1s"},
	{"status:Waiting-*", "status:waiting-*"},
	{strings.Repeat("(", 8) + "a" + strings.Repeat(")", 8), "a"},
}

func TestParseGivesTheNormalForm(t *testing.T) {
	for _, c := range normalForms {
		e, err := filter.Parse(c.text)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.normal, e.String())
	}
}

func TestParseBuildsATree(t *testing.T) {
	e, err := filter.Parse(`-workflow:a,b* OR tag:* x`)
	require.NoError(t, err)
	assert.Equal(t, filter.Or{
		filter.Not{Expr: filter.Or{filter.Is("workflow", "a"), filter.Test{Field: "workflow", Op: filter.Prefix, Value: "b"}}},
		filter.And{filter.Has("tag"), filter.Word("x")},
	}, e)
}

// In each, ‸ stands where the mistake is.
var mistakes = map[string]string{
	"(a‸":                           "a closing )",
	"a‸)":                           "an opening (",
	"(‸)":                           "a word, or a test",
	"a OR‸":                         "a word, or a test",
	"a AND ‸OR b":                   "a word, or a test",
	"a -‸ b":                        "a word, or a test",
	`a:"b‸`:                         `a closing "`,
	`a:b,‸ c`:                       "a value",
	`a:b*‸c`:                        "a space",
	`key=‸"x"`:                      "a space",
	`‸""`:                           "1 to 256 characters",
	`a:‸""*`:                        "some text",
	"é ‸é:x":                        "a field such as status",
	"‸inputs.a..b:x":                "keys after inputs.",
	"status:failed,‸done":           "one of pending, running",
	"status:>‸failed":               "one of pending, running",
	"priority:>‸high":               "a decimal number",
	"duration:>‸5":                  "a duration such as",
	"duration:‸1h2d":                "a duration such as",
	"duration:‸200000d":             "at most 106751d",
	"duration:‸5*":                  "without *",
	"created:>‸2026-02-30":          "a date such as",
	"created:‸-1h":                  "as in >-1h",
	"a‸\x00":                        "UTF-8",
	"a‸\xff":                        "UTF-8",
	"-(-(-(-(‸-a))))":               "at most 8 levels",
	strings.Repeat("a ", 32) + "‸b": "at most 32 values",
	"a:" + strings.Repeat("b", 1022) + "‸c": "at most 1024 bytes",
}

func TestParseSaysWhereAndWhatWasExpected(t *testing.T) {
	for marked, expected := range mistakes {
		before, after, _ := strings.Cut(marked, "‸")
		_, err := filter.Parse(before + after)
		var syntax *filter.SyntaxError
		require.ErrorAs(t, err, &syntax, marked)
		assert.Equal(t, len(before), syntax.Offset, marked)
		assert.Contains(t, syntax.Expected, expected, marked)
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range normalForms {
		f.Add(c.text)
	}
	for marked := range mistakes {
		f.Add(strings.ReplaceAll(marked, "‸", ""))
	}
	f.Fuzz(func(t *testing.T, text string) {
		e, err := filter.Parse(text)
		if err != nil {
			var syntax *filter.SyntaxError
			require.ErrorAs(t, err, &syntax)
			require.Contains(t, err.Error(), "expected")
			return
		}
		require.NoError(t, e.Validate())
		again, err := filter.Parse(e.String())
		require.NoError(t, err, "printed as %s", e)
		require.Equal(t, e, again)
		if e.String() != "" {
			require.NotEqual(t, e.Match(&sampleRun), filter.Not{Expr: e}.Match(&sampleRun))
		}
	})
}

func ExampleParse() {
	e, _ := filter.Parse(`duration:>300s AND NOT workflow:ping status:FAILED`)
	fmt.Println(e)
	_, err := filter.Parse(`status:failed duration:>five`)
	fmt.Println(err)
	// Output:
	// status:failed -workflow:ping duration:>5m
	// filter has a mistake at character 25, at "five": expected a duration such as 90s, 1h30m or 2d
}
