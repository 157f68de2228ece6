package condition

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

func jobs(t *testing.T) *mapping.Mapping {
	var columns []dialect.Column
	for _, definition := range []string{"id int8", "org text", "created int8", "kind text", "state text", "repo int8"} {
		name, typ, _ := strings.Cut(definition, " ")
		c := dialect.PostgreSQL.Describe("", typ)
		c.Dialect, c.Name, c.Exact, c.Nullable = dialect.PostgreSQL, name, true, name == "kind"
		columns = append(columns, c)
	}
	m, err := mapping.New(&mapping.Spec{
		Name: "jobs", Tenant: []string{"org"}, ID: "id", CreatedAt: "created", Times: clock.Spec{Unit: time.Second},
		Workflow: "kind", OtherWorkflow: "unknown", Status: "state", OtherStatus: filter.Pending, Unfinished: "open",
		Statuses:    map[string]filter.Status{"busy": filter.Running, "done": filter.Completed},
		StatusRules: []mapping.StatusRule{{Stored: "done", If: "broke", Status: filter.Failed}},
		Labels:      map[string]mapping.LabelSpec{"repo": {Column: "repo"}, "kind": {Column: "kind"}},
	}, columns, nil)
	require.NoError(t, err)
	return m
}

// plain returns SQL with its values in their places, and without casts or quotes around names.
func plain(c sqltext.Cond) string {
	text := c.Texts[0]
	for i, v := range c.Values {
		if inner, ok := v.(sqltext.Cond); ok {
			text += plain(inner)
		} else {
			text += fmt.Sprintf("‹%v›", v)
		}
		text += c.Texts[i+1]
	}
	return strings.NewReplacer(`"jobs".`, "", `"`, "", "::text", "", "::bigint", "").Replace(text)
}

func parse(t *testing.T, text string) filter.Term {
	e, err := filter.Parse(text)
	require.NoError(t, err)
	return filter.Terms{e}.Normalize()[0]
}

func TestCompile(t *testing.T) {
	long := strings.Repeat("x", 200)
	const none = "no row"
	for _, c := range []struct {
		term filter.Term
		want string
		inGo bool
	}{
		{filter.Statuses(filter.Running), "state = 'busy' AND (open)", false},
		{filter.Statuses(filter.Running, filter.Completed, filter.Failed), "state IN ('done', 'busy')", false},
		{filter.Statuses(filter.Pending), "state NOT IN ('done', 'busy') AND (open)", false},
		{filter.Statuses(filter.Paused), none, false},
		{
			filter.Statuses(filter.Failed),
			"state = 'done' AND CASE WHEN state = 'done' AND (broke) THEN 'h' ELSE CASE state WHEN 'done' THEN 'g' WHEN 'busy' THEN 'b' ELSE 'a' END END IN ('h')",
			false,
		},
		{filter.Workflows{IDs: []string{"a~20b"}, Names: []string{"a b", "c"}}, "kind IN (‹a b›, ‹c›)", false},
		{filter.Workflows{IDs: []string{"unknown"}}, "(kind = ‹unknown› OR kind IS NULL)", false},
		{filter.Workflows{IDs: []string{"~00"}}, none, false},
		{filter.Workflows{IDs: []string{codec.Workflow().Encode(long)}}, "(kind COLLATE C) LIKE ‹" + long[:75] + "%› ESCAPE '!'", true},
		{filter.ID("0000000000000042"), "id = ‹42›", false},
		{filter.Label{Name: "repo", Values: []string{"07", "7", "x"}}, "repo = ‹7›", false},
		{filter.Label{Name: "repo", Values: []string{"07"}}, none, false},
		{filter.Label{Name: "repo", Any: true}, "repo IS NOT NULL", false},
		{filter.Label{Name: "repo", Values: []string{"7"}, None: true}, "(repo = ‹7› OR (repo IS NOT NULL) IS NOT TRUE)", false},
		{filter.Label{Name: "kind", Values: []string{"a\uFFFD"}}, "1 = 1", true},
		{parse(t, "repo:>3 OR -workflow:build"), "((kind = ‹build›) IS NOT TRUE OR repo > ‹3›)", false},
		{parse(t, "repo:>3.5"), "repo IS NOT NULL", true},
		{parse(t, "-repo:>3.5"), "1 = 1", true}, // the opposite of too many rows would be too few
		{parse(t, "message:*"), "1 = 0", false},
	} {
		q := storage.Query{Tenant: "acme", Terms: filter.Terms{c.term}}
		cond, err := Compile(jobs(t), Request{Query: &q})
		require.NoError(t, err)
		if cond == nil {
			assert.Equal(t, c.want, none, c.term)
			continue
		}
		assert.Equal(t, "org = ‹acme› AND "+c.want, plain(sqltext.And(cond.Where()...)), c.term)
		assert.Equal(t, c.inGo, !cond.MayCountInSQL(), c.term)
	}
}

func TestATenantThatNoRowCanHave(t *testing.T) {
	for _, req := range []Request{
		{Query: &storage.Query{Tenant: "~61cme"}},
		{Query: &storage.Query{Tenant: "acme"}, CanEncode: func(string) bool { return false }},
	} {
		cond, err := Compile(jobs(t), req)
		require.NoError(t, err)
		assert.Nil(t, cond)
	}
}
