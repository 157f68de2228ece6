package filter_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
)

var sampleRun = filter.Facts{
	ID: "0000000000000042", WorkflowID: "Weekly~20sales", WorkflowName: "Weekly sales", Status: filter.Failed,
	CreatedAt:   time.Date(2020, 1, 2, 23, 50, 0, 0, time.UTC),
	StartedAt:   time.Date(2020, 1, 2, 23, 55, 0, 0, time.UTC),
	CompletedAt: time.Date(2020, 1, 3, 0, 0, 0, 0, time.UTC),
	Labels:      []filter.Pair{{"tag", "a"}, {"tag", "50%_\\"}, {"priority", "007"}, {"status", "Größe"}},
	Message:     "Card declined",
	Inputs:      []byte(`{"n":1.50,"s":"1.5","big":9007199254740993,"ok":true,"nil":null,"o":{"k\u00e9y":["x",2,["y"]]},"e":""}`),
}

func parse(t *testing.T, text string) filter.Expr {
	t.Helper()
	e, err := filter.Parse(text)
	require.NoError(t, err)
	return e
}

func TestExprMatch(t *testing.T) {
	for _, text := range []string{
		"", "status:FAILED", "status:fail*", `workflow:"Weekly sales"`, "workflow:Weekly~20sales", "id:42", "id:0000000000000042", "id:4*",
		"message:Card*", "message:*lined", "CARD", "größe", "tag:a tag:50*", `tag:*%_\`, "label.status:Größe", "priority:>6.5", "priority:<=7",
		"created:2020-01-02", "finished:>2020-01-02", "finished:<=2020-01-03", "started:2020-01-02T23:55:00Z", "created:<-1d",
		"duration:5m", "duration:>299s", "duration:*", "inputs.n:15e-1", "inputs.s:>1", "inputs.big:>9007199254740992", "inputs.ok:true",
		"inputs.o.kéy:x", "inputs.o.kéy:2.0", `inputs.e:""`, "inputs.e:*", "-region:eu", "-region:*", "-metadata.a:*", "region:eu OR tag:a",
	} {
		assert.True(t, parse(t, text).Match(&sampleRun), text)
	}
	for _, text := range []string{
		"status:running", "workflow:weekly*", "id:042", "message:card*", "tag:b", "tag:5_%", "tag:>0", "tag:<=0", "priority:7", "priority:<7",
		"created:>2020-01-02", "finished:2020-01-02", "finished:<2020-01-03", "created:>-1d", "duration:>5m", "inputs.s:1.50",
		"inputs.big:9007199254740992", "inputs.nil:*", "inputs.o:*", "inputs.o.kéy:y", "inputs.n.x:*", "-tag:a", "region:eu tag:a",
	} {
		assert.False(t, parse(t, text).Match(&sampleRun), text)
	}
}

func TestEachFieldHasAWorkingExample(t *testing.T) {
	for _, want := range filter.KnownFields() {
		got, _ := parse(t, want.Example).(filter.Test).Field.Info()
		assert.Equal(t, want, got)
	}
}

func TestResolve(t *testing.T) {
	now := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	santiago, err := time.LoadLocation("America/Santiago") // where 8 September 2024 began at 01:00
	require.NoError(t, err)
	for text, want := range map[string]string{
		"created:>-90m":        "created:>2026-01-02T10:30:00Z",
		"-started:2024-09-08":  "-(started:>=2024-09-08T04:00:00Z started:<2024-09-09T03:00:00Z)",
		"finished:>2026-01-01": "finished:>=2026-01-02T03:00:00Z",
		"created:<=9999-12-31": "created:<9999-12-31T23:59:59.999999999Z",
		"finished:* a":         "finished:* a",
	} {
		assert.Equal(t, want, filter.Resolve(parse(t, text), now, santiago).String())
	}
}

func TestExprValidate(t *testing.T) {
	word := filter.Word("a")
	for want, e := range map[string]filter.Expr{
		"empty Or":       filter.Or{},
		"empty And":      filter.Not{Expr: filter.And{}},
		"<nil>":          filter.Not{},
		"*filter.Test":   filter.And{&word},
		"a duration":     filter.Compare(filter.FieldDuration, filter.Less, -time.Second),
		"a label's name": filter.Is("a b", "c"),
		"operators":      filter.Test{Field: "a", Op: 99},
	} {
		assert.ErrorContains(t, filter.Terms{e}.Validate(), want)
	}
}

func TestTermsJoinTheirExpressions(t *testing.T) {
	terms := filter.Terms{parse(t, "b c"), filter.Text("x"), filter.And{}, filter.Word("a")}
	require.NoError(t, terms.Validate())
	assert.Equal(t, filter.Terms{filter.Text("x"), parse(t, "a b c")}, terms.Normalize())
}

func ExampleExpr() {
	fmt.Println(filter.And{
		filter.Is(filter.FieldStatus, "failed", "cancelled"),
		filter.Not{Expr: filter.Test{Field: filter.FieldWorkflow, Op: filter.Prefix, Value: "ping-"}},
		filter.Or{filter.Has("tag"), filter.Word("card declined")},
		filter.Compare(filter.FieldDuration, filter.Greater, 5*time.Minute),
	})
	// Output: status:failed,cancelled -workflow:ping-* (tag:* OR "card declined") duration:>5m
}
