package table

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/condition"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

var update = flag.Bool("update", false, "write the files in testdata anew")

// A server is a database as far as the SQL for it is concerned.
type server struct {
	name, version       string
	dialect             dialect.Dialect
	integer, text, json string // types
}

var servers = []server{
	{"sqlite", "3.45.0", dialect.SQLite, "integer", "text", "text"},
	{"postgres", "17.0", dialect.PostgreSQL, "int8", "text", "jsonb"},
	{"mysql", "8.4.0", dialect.MySQL, "bigint", "varchar", "json"},
}

func (s server) Columns(table string) (columns []dialect.Column, err error) {
	d, err := s.dialect.At(s.version)
	definitions := map[string][][2]string{
		"jobs": {
			{"id", s.integer}, {"org", s.text}, {"created", s.integer}, {"ended", s.integer}, {"kind", s.text}, {"state", s.text},
			{"branch", s.text}, {"tags", s.json}, {"error", s.text}, {"deleted", s.integer},
		},
		"job_tags": {{"job", s.integer}, {"name", s.text}, {"value", s.text}},
	}
	for _, definition := range definitions[table] {
		c := d.Describe("", definition[1])
		c.Dialect, c.Name = d, definition[0]
		c.Nullable = !slices.Contains([]string{"id", "org", "created", "kind", "state"}, c.Name)
		if c.Kind == dialect.Text && s.dialect == dialect.MySQL {
			c.Charset, c.Collation = "utf8mb4", "utf8mb4_0900_ai_ci"
		} else if c.Kind == dialect.Text {
			c.Exact = true
		}
		columns = append(columns, c)
	}
	return columns, err
}

func (server) TypeOf(string, string) (string, bool) { return "", true }

// layout returns that of the table jobs with some indexes, such as "org created id". It has a primary key.
func (s server) layout(t *testing.T, indexes ...string) *layout {
	config := &Config{Dialect: s.dialect, Spec: mapping.Spec{
		Name: "jobs", Tenant: []string{"org"}, ID: "id", CreatedAt: "created", FinishedAt: "ended", Times: clock.Spec{Unit: time.Second},
		Workflow: "kind", OtherWorkflow: "unknown", Status: "state", OtherStatus: filter.Pending,
		Statuses: map[string]filter.Status{"new": filter.Pending, "busy": filter.Running, "done": filter.Completed, "dead": filter.Failed},
		Where:    "deleted IS NULL", Members: map[string]storage.Members{"error": storage.MemberError},
		Labels: map[string]mapping.LabelSpec{
			"branch": {Column: "branch"}, "tag": {Array: "tags"},
			"env": {Column: "value", From: "job_tags", Where: "job = jobs.id AND name = 'env'"},
		},
	}}
	columns, err := s.Columns("jobs")
	require.NoError(t, err)
	m, err := mapping.New(&config.Spec, columns, s)
	require.NoError(t, err)
	table := &catalog.Table{Name: "jobs", Dialect: m.Dialect, Columns: columns}
	for _, keys := range append(indexes, "id") {
		keys, predicate, _ := strings.Cut(keys, " WHERE ")
		x := catalog.Index{Name: strings.ReplaceAll(keys, " ", "_"), Usable: true, Unique: keys == "id", Predicate: predicate}
		for name := range strings.FieldsSeq(keys) {
			x.Columns = append(x.Columns, catalog.IndexColumn{Name: name, Collation: table.Column(name).Collation})
		}
		table.Indexes = append(table.Indexes, x)
	}
	return newLayout(config, m, table)
}

func compile(t *testing.T, l *layout, q storage.Query) *condition.Condition {
	q.Tenant = "acme"
	cond, err := condition.Compile(l.mapping, condition.Request{Query: &q})
	require.NoError(t, err)
	return cond
}

func withStatuses(statuses ...filter.Status) storage.Query {
	return storage.Query{Filter: filter.Filter{Statuses: filter.Statuses(statuses...)}}
}

func withTerms(terms ...filter.Term) storage.Query { return storage.Query{Terms: terms} }

var (
	clauses = regexp.MustCompile(` (FROM|WHERE|ORDER BY|GROUP BY|UNION ALL|LEFT JOIN) `)
	noSort  = regexp.MustCompile(`(, NULL::char\(\d+\))+`)
)

// TestStatements holds the SQL of each database to a file that a person can read.
func TestStatements(t *testing.T) {
	for _, s := range servers {
		var got strings.Builder
		l := s.layout(t, "org created id", "org state created id")
		show := func(title string, write func(*keyset.Builder)) {
			b := keyset.Builder{Dialect: l.mapping.Dialect}
			write(&b)
			text, args := b.Statement()
			text = noSort.ReplaceAllString(clauses.ReplaceAllString(text, "\n$1 "), ", …")
			fmt.Fprintf(&got, "-- %s\n%s;\n-- arguments: %v\n\n", title, strings.NewReplacer(`"jobs".`, "", "`jobs`.", "").Replace(text), args)
		}
		page := func(title string, q storage.Query, columns ...string) {
			cond := compile(t, l, q)
			shape := l.seeks(cond)
			if shape == nil || !shape.seeksAllTerms() {
				shape = l.plain(cond)
			}
			query, err := shape.query(stretch{after: q.After, span: cond.Span})
			require.NoError(t, err)
			query.Columns, query.Limit = append(columns, "id"), 51
			show(title, func(b *keyset.Builder) { shape.write(b, &query) })
		}
		count := func(title string, q storage.Query, tally storage.Tally) {
			cond := compile(t, l, q)
			show(title, func(b *keyset.Builder) { newCount(l, cond, &tally).write(b, cond.Span) })
		}
		page("the first page, with all that a row is read by", storage.Query{}, newRow(l.mapping, 0).columns(0)...)
		page("a later page", storage.Query{After: &storage.Position{CreatedAt: time.Unix(1000, 0), TieKey: "00000000000000000007"}})
		page("two statuses: a seek for each", withStatuses(filter.Running, filter.Failed))
		page("the status of unmapped values", withStatuses(filter.Pending))
		page("a workflow, which has no index", withTerms(filter.Workflows{IDs: []string{"build"}}))
		page("runs without a branch", withTerms(filter.Label{Name: "branch", None: true}))
		page("a tag in an array", withTerms(filter.Label{Name: "tag", Values: []string{"nightly"}}))
		page("a label in another table", withTerms(filter.Label{Name: "env", Values: []string{"production"}}))
		page("a search", withTerms(filter.Text("timeout")))
		page("by finish time", storage.Query{ByFinish: true})
		count("a count by status, workflow and a label", storage.Query{}, storage.Tally{ByWorkflow: true, Labels: []string{"branch"}})
		count("a count of failures in two buckets", withStatuses(filter.Failed),
			storage.Tally{Edges: []time.Time{time.Unix(0, 0), time.Unix(60, 0), time.Unix(120, 0)}})

		file := "testdata/" + s.name + ".sql"
		if *update {
			require.NoError(t, os.WriteFile(file, []byte(got.String()), 0o644))
		}
		want, err := os.ReadFile(file)
		require.NoError(t, err)
		assert.Equal(t, string(want), got.String(), "if the change is meant, run the test with -update")
	}
}
