package existing

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/integration/internal/dbtest"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/compose"
	"github.com/listruns/listruns/storage/memory"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// createWideJobs is createJobs with columns that hold any script.
func (h *host) createWideJobs(t *testing.T) sqlstore.Table {
	if h.Dialect == sqlstore.MySQL {
		h.exec(t, "ALTER DATABASE CHARACTER SET utf8mb4")
	}
	return h.createJobs(t)
}

func TestHostileLabelValues(t *testing.T) {
	values := []string{
		"main", "Main", "main ", "ma_n", "m%", `it's "so"`, `back\slash`, `\u0041`, "A", "a:b,c", "{a,b}", "NULL", "Жук", "жук", "日本", "🚀", "🚁",
		"e", "é", "7", "07", "7.0", "true", "<a/b>", strings.Repeat("я", 256),
	}
	eachDriver(t, func(t *testing.T, h *host) {
		table := h.createWideJobs(t)
		h.exec(t, "ALTER TABLE jobs ADD doc "+h.pick("blob", "json", "json"))
		h.exec(t, "ALTER TABLE jobs ADD raw text")
		h.exec(t, "CREATE TABLE tags (id integer, word text)")
		h.exec(t, "CREATE TABLE job_tags (job bigint, tag integer)")
		want := map[string]int{}
		for id, value := range values {
			want[value] = 1
			doc := toJSON(map[string]any{"one": value, "list": []any{value, value, nil, "", map[string]int{"x": 1}}})
			h.exec(t, "INSERT INTO jobs VALUES (?, 'acme', 1, 'build', 'done', NULL, ?, ?, ?)", id, value, doc, toJSON([]string{value}))
			h.exec(t, "INSERT INTO tags VALUES (?, ?)", id, value)
			h.exec(t, "INSERT INTO job_tags VALUES (?, ?)", id, id)
		}
		h.exec(t, "INSERT INTO jobs VALUES (99, 'acme', 1, 'build', 'done', NULL, '', ?, '{oops')", `{"one":{"a":"main"},"list":[]}`)
		table.Indexes, table.Labels = sqlstore.OneIndex, sqlstore.Labels{
			"column": {Column: "note"}, "expression": {Column: "coalesce(note, '')"},
			"scalar": {JSON: "doc", Key: "one"}, "list": {JSON: "doc", Key: "list"}, "array": {Array: "raw"},
			"joined": {Column: "t.word", From: "job_tags j JOIN tags t ON t.id = j.tag", Where: "j.job = jobs.id"},
		}
		l := newList(t, h.open(t, table))
		for name := range table.Labels {
			for id, value := range values {
				assert.Equal(t, []int{id}, l.find(t, has(name, value)), "%s: %s", name, value)
			}
			assert.Equal(t, []int{99}, l.find(t, filter.Label{Name: name, None: true}), name)
			assert.Equal(t, []int{99, 0}, l.find(t, filter.Label{Name: name, None: true, Values: values[:1]}), name)
			assert.Equal(t, want, l.counts(t, "label:"+name, filter.Label{Name: name, Any: true}), name)
			assert.Equal(t, map[string]int{"completed": 3}, l.counts(t, "status", has(name, "main", "🚀", "7")), name)
		}
		assert.Empty(t, l.warnings)
	})
}

func TestLabelsOfOtherTypes(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.exec(t, `INSERT INTO jobs VALUES (1, 'acme', 1, 'build', 'new', 7, ?), (2, 'acme', 2, 'build', 'retry', NULL, ?)`,
			`{"n":[7,true]}`, strings.Repeat("x", 257))
		table.Labels = sqlstore.Labels{
			"repo": {Column: "repo"}, "next": {Column: "repo + 1"}, "state": {Column: "state"}, "n": {JSON: "note", Key: "n"}, "note": {Column: "note"},
		}
		store := h.open(t, table)
		l := newList(t, store)
		for _, term := range []filter.Label{has("repo", "7"), has("next", "8"), has("state", "new"), has("n", "7"), has("n", "true"), {Name: "note", Any: true}} {
			assert.Equal(t, []int{1}, l.find(t, term, filter.Statuses(filter.Pending)), term)
			assert.Equal(t, map[string]int{"pending": 1}, l.counts(t, "status", term), term)
		}
		for _, term := range []filter.Label{has("repo", "07", "x", "7.0", "99999999999999999999"), has("next", "08", "8.0"), has("n", "1")} {
			assert.Empty(t, l.find(t, term), term)
		}
		assert.Equal(t, []string{
			`row "2": column: label n: it is not a JSON object`, `row "2": column: label note: a value has more than 256 characters`,
		}, problems(t, store))
		_, err := l.List(t.Context(), runlist.Request{Tenant: "acme", Terms: filter.Terms{has("branch", "main")}})
		assert.ErrorContains(t, err, "next, note")
	})
}

func TestDerivedLabels(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.exec(t, "ALTER TABLE jobs ADD who varchar(20)")
		h.exec(t, "ALTER TABLE jobs ADD code varchar(20)")
		h.exec(t, `INSERT INTO jobs VALUES (1, 'acme', 1, 'build', 'done', NULL, '', 'u 1', NULL),
			(2, 'acme', 2, 'build', 'dead', 1, 'no disk', NULL, 'full'), (3, 'acme', 3, 'build', 'dead', 1, 'boom', 'u2', '')`)
		table.Members = sqlstore.Members{"note": storage.MemberError}
		table.Labels = sqlstore.Labels{
			"parent": {Column: "repo"}, "subject": {Column: "who"}, "workspace": {Column: "who"}, "error": {Column: "code"}, "tag": {Column: "state"},
		}
		l := newList(t, h.open(t, table))
		runs := l.walk(t.Context(), t, runlist.Request{Tenant: "acme"})
		assert.Equal(t, runs[2].ID, runs[0].ParentRunID)
		assert.Equal(t, []*storage.RunError{{Code: "listruns.failed", Message: "boom"}, {Code: "full", Message: "no disk"}, nil},
			[]*storage.RunError{runs[0].Error, runs[1].Error, runs[2].Error})
		assert.Equal(t, []int{1}, l.find(t, filter.Label{Name: "parent", None: true}))
		assert.Empty(t, l.find(t, filter.Label{Name: "subject", None: true}))

		// Each value that a run shows finds it, and is counted.
		for name := range table.Labels {
			ids, counts := map[string][]int{}, map[string]int{}
			for i, id := range numbers(t, runs) {
				for _, p := range runs[i].Facts().Labels {
					if p.Name == name {
						ids[p.Value], counts[p.Value] = append(ids[p.Value], id), counts[p.Value]+1
					}
				}
			}
			require.NotEmpty(t, ids, name)
			for value, want := range ids {
				assert.Equal(t, want, l.find(t, has(name, value)), "%s: %s", name, value)
			}
			assert.Equal(t, counts, l.counts(t, "label:"+name))
		}
		assert.Empty(t, l.warnings)
	})
}

func TestOperatorsList(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		for id, org := range []string{"north", "south", "north"} {
			h.addJob(t, id, org, "build", "done")
		}
		h.open(t, table)
		table.Dialect, table.Tenant, table.OnlyTenant = h.Dialect, nil, "acme"
		table.Indexes, table.Labels = sqlstore.OneIndex, sqlstore.Labels{"tenant": {Column: "org"}}
		require.Len(t, h.missing(t, table).Statements, 1)
		l := newList(t, h.open(t, table))
		assert.Equal(t, []int{2, 1, 0}, l.find(t))
		assert.Equal(t, []int{2, 0}, l.find(t, has("tenant", "north"), filter.Statuses(filter.Completed)))
		assert.Equal(t, map[string]int{"north": 2, "south": 1}, l.counts(t, "label:tenant"))
	})
}

func TestNamesInAnyScript(t *testing.T) {
	long := strings.Repeat("выгрузка 100%_", 10)
	names := []string{"Ежедневная выгрузка заказов", "Ежедневная выгрузка заказов2", strings.Repeat("日", 15), long + "a", long + "b", "Weekly sales/EU", "build"}
	eachDriver(t, func(t *testing.T, h *host) {
		table := h.createWideJobs(t)
		for id, name := range names {
			h.addJob(t, id, "acme", name, "done")
		}
		for _, table.Indexes = range []sqlstore.Indexes{sqlstore.OneIndex, sqlstore.AllIndexes} {
			l := newList(t, h.open(t, table))
			runs := l.walk(t.Context(), t, runlist.Request{Tenant: "acme", Order: runlist.Oldest})
			groups := l.summary(t, runlist.SummaryRequest{By: []string{"workflow"}}).By["workflow"]
			for id, run := range runs {
				assert.Equal(t, strings.TrimPrefix(names[id], "build"), run.WorkflowName)
				assert.Equal(t, []int{id}, l.ids(t, "acme", run.WorkflowID))
				assert.Equal(t, []int{id}, l.find(t, filter.Workflows{Names: names[id : id+1]}))
				assert.Contains(t, groups, runlist.Count{Value: run.WorkflowID, Name: run.WorkflowName, Count: 1})
				assert.Equal(t, map[string]int{"completed": 1}, l.counts(t, "status", filter.Workflows{IDs: []string{run.WorkflowID}}))
			}
			assert.Equal(t, []int{6, 4, 0}, l.find(t, filter.Workflows{IDs: []string{runs[4].WorkflowID, "build"}, Names: names[:1]}))
			assert.Empty(t, l.find(t, filter.Workflows{Names: []string{runs[5].WorkflowID}}))
		}
	})
}

func TestGet(t *testing.T) {
	ids := []string{"job-7", strings.Repeat("x", 150) + "1", strings.Repeat("x", 150) + "2", "задача", "hidden"}
	eachDriver(t, func(t *testing.T, h *host) {
		table := h.createWideJobs(t)
		h.exec(t, "DROP TABLE jobs")
		h.exec(t, "CREATE TABLE jobs (id varchar(200) PRIMARY KEY, org varchar(20), created bigint, kind varchar(20), state varchar(20), note text)")
		for _, id := range ids {
			h.exec(t, "INSERT INTO jobs VALUES (?, 'acme', 1, 'Daily report', 'done', ?)", id, `{"a":1}`)
		}
		table.Indexes, table.Members = sqlstore.OneIndex, sqlstore.Members{"note": storage.MemberInputs}
		table.Visible, table.VisibleArgs = "id <> $1", func(context.Context, tenant.ID) ([]any, error) { return []any{"hidden"}, nil }
		store := h.open(t, table)
		l := newList(t, store)
		runs := l.walk(t.Context(), t, runlist.Request{Tenant: "acme"})
		require.Len(t, runs, 4)
		for _, listed := range runs {
			run, err := store.Get(t.Context(), listed.ID)
			require.NoError(t, err)
			assert.JSONEq(t, toJSON(listed), toJSON(run))
			assert.Equal(t, []string{"Daily report", `{"a":1}`}, []string{run.WorkflowName, string(run.Inputs)})
			assert.Len(t, l.walk(t.Context(), t, runlist.Request{Tenant: "acme", Terms: filter.Terms{filter.Text(listed.ID.String())}}), 1)
			_, err = store.Get(t.Context(), tenant.RunID{Tenant: "other", Opaque: listed.ID.Opaque})
			assert.ErrorIs(t, err, storage.ErrNotFound)
		}
		_, err := store.Get(t.Context(), tenant.RunID{Tenant: "acme", Opaque: "job-7~2D--------"})
		assert.NoError(t, err, "as the first release spelled it")
		for _, id := range []string{"hidden", "JOB-7", fmt.Sprint(ids[1], 3)} {
			_, err = store.Get(t.Context(), tenant.RunID{Tenant: "acme", Opaque: store.Codecs().ID.Encode(id)})
			assert.ErrorIs(t, err, storage.ErrNotFound, id)
		}
	})
}

func TestRowWithoutAUserHasTheWholeLegacySubject(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createJobs(t)
		h.addJob(t, 1, "acme", "build", "new")
		h.exec(t, "UPDATE jobs SET note = ''")
		table.Labels, table.Columns = sqlstore.Labels{"subject": {Column: "note"}}, sqlstore.Columns{"note": func(r *storage.Run, _ *sqlstore.Value) {
			r.Owner.Subject = storage.Subject{Issuer: "app", ID: "nobody", Lane: storage.LaneSession, Kind: storage.KindUser}
		}}
		subject := newList(t, h.open(t, table)).walk(t.Context(), t, runlist.Request{Tenant: "acme"})[0].Owner.Subject
		assert.Equal(t, []string{storage.LegacySubject().Issuer, "legacy"}, []string{subject.Issuer, subject.ID})
	})
}

// What a list shows can be filtered by, whatever bytes or type the value is stored in.
func TestLabelsThatAreNoText(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		if h.Dialect == sqlstore.PostgreSQL {
			return // its text is always valid
		}
		table := h.createJobs(t)
		h.exec(t, "ALTER TABLE jobs ADD raw "+h.pick("text", "", "varbinary(20)"))
		values := strings.Split("x'62ff', x'62fe', x'006d', x'6d', 'm', 'n'"+h.pick(", CAST(x'63ff' AS TEXT), 1.5", "", ""), ", ")
		for id, value := range values {
			h.addJob(t, id, "acme", "build", "done")
			h.exec(t, "UPDATE jobs SET raw = "+value+h.pick(", kind = "+value+", repo = "+value, "", "")+" WHERE id = ?", id)
		}
		table.Labels = sqlstore.Labels{"raw": {Column: "raw"}, "repo": {Column: "repo"}}
		store := h.open(t, table)
		h.follow(t, store)
		l := newList(t, store)
		runs := l.walk(t.Context(), t, runlist.Request{Tenant: "acme"})
		for name := range table.Labels {
			ids, counts := map[string][]int{}, map[string]int{}
			for i, id := range numbers(t, runs) {
				for _, value := range runs[i].Labels[name] {
					ids[value], counts[value] = append(ids[value], id), counts[value]+1
				}
			}
			for value, want := range ids {
				assert.Equal(t, want, l.find(t, has(name, value)), "%s: %q", name, value)
			}
			assert.Equal(t, counts, l.counts(t, "label:"+name, filter.Label{Name: name, Any: true}))
		}
		for workflow, n := range l.counts(t, "workflow") {
			assert.Len(t, l.ids(t, "acme", workflow), n, workflow)
		}
	})
}

func TestLabelsThatUsersInvent(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.createWideJobs(t)
		h.exec(t, "ALTER TABLE jobs ADD meta "+h.pick("text", "jsonb", "json"))
		h.exec(t, "CREATE TABLE job_tags (job bigint, name varchar(20), value varchar(20))")
		for id, meta := range []string{
			`{"env":"Жук:1","Env":"b","a.b/c":[7,true],"no name":"x","kind":"x","error":"x","deep":{"env":"x"}}`, `{"env":"b"}`, `["env"]`,
		} {
			h.exec(t, "INSERT INTO jobs (id, org, created, kind, state, note, meta) VALUES (?, 'acme', 1, 'build', 'done', 'boom', ?)", id, meta)
		}
		h.exec(t, `INSERT INTO job_tags VALUES (0, 'env', 'Жук:1'), (0, 'Env', 'b'), (0, 'a.b/c', '7'), (0, 'a.b/c', 'true'), (0, 'no name', 'x'),
			(0, 'kind', 'x'), (0, 'error', 'x'), (0, 'env:y', 'x'), (0, NULL, 'x'), (0, 'deep', NULL), (1, 'env', 'b')`)
		table.Members = sqlstore.Members{"note": storage.MemberError}
		for _, all := range []sqlstore.Label{{JSON: "meta"}, {Name: "name", Column: "value", From: "job_tags", Where: "job = jobs.id"}} {
			table.Labels = sqlstore.Labels{"*": all, "kind": {Column: "kind"}}
			store := h.open(t, table)
			h.follow(t, store)
			l := newList(t, store)
			runs := l.walk(t.Context(), t, runlist.Request{Tenant: "acme", Order: runlist.Oldest})
			assert.Equal(t, filter.Labels{"env": {"Жук:1"}, "Env": {"b"}, "a.b/c": {"7", "true"}, "kind": {"build"}}, runs[0].Labels)
			assert.Equal(t, []int{1}, l.find(t, has("env", "b")))
			assert.Equal(t, []int{0}, l.find(t, has("env", "Жук:1"), has("a.b/c", "7")))
			assert.Equal(t, []int{0}, l.find(t, filter.Text("жук")))
			assert.Equal(t, []int{2}, l.find(t, filter.Label{Name: "env", None: true}))
			assert.Empty(t, l.find(t, has("error", "x")))
			assert.Empty(t, l.find(t, has("unheard", "x")))
			assert.Equal(t, map[string]int{"Жук:1": 1, "b": 1}, l.counts(t, "label:env"))
			assert.Equal(t, map[string]int{"listruns.failed": 3}, l.counts(t, "label:error", has("error", "listruns.failed")))
		}
	})
}

// SQL sees all of a row, also what the list has to leave out.
func TestExpressionsOverWhatCannotBeListed(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		dbtest.Exec(t, h.db, "CREATE TABLE jobs (id bigint PRIMARY KEY, created bigint, ended bigint, kind text, note text, sha "+h.pick("uuid", "text", "text")+", meta "+h.pick("text", "json", "json")+")")
		many := `"k":"v:12e45678"`
		for i := range storage.MaxLabelValues {
			many += fmt.Sprintf(`,"k%d":"v"`, i)
		}
		const insert = "INSERT INTO jobs VALUES (?, 100000, ?, ?, ?, '3fa9c', ?)"
		h.exec(t, insert, 0, 100001, "build", h.pick("boom\xff", "boom", "boom"), "{"+many+"}")
		h.exec(t, insert, 1, int64(99_999_999_999), strings.Repeat("b", 2000), "", h.pick("{}", `{"z":1e999999}`, "{}"))
		store := h.open(t, sqlstore.Table{
			Name: "jobs", OnlyTenant: "acme", ID: "id", CreatedAt: "created", FinishedAt: "ended", TimeUnit: time.Second, Workflow: "kind",
			Status: "'done'", Statuses: map[string]filter.Status{"done": filter.Failed}, OtherStatus: filter.Pending, Indexes: sqlstore.NoIndex,
			Members: sqlstore.Members{"note": storage.MemberError}, Labels: sqlstore.Labels{"*": {JSON: "meta"}, "sha": {Column: "sha"}},
		})
		l, merged := newList(t, store), newList(t, compose.Merge(store, memory.New()))
		for text, want := range map[string][]int{
			"k9:v*": {0}, "k9:v": {0}, "k9:v* OR id:9": {0}, "-k9:v": {1}, "workflow:b*": {0}, "-workflow:b*": {1}, "message:boom*": {0}, "sha:3*": {1, 0},
		} {
			expr, err := filter.Parse(text)
			require.NoError(t, err)
			for _, each := range []*list{l, merged} {
				assert.Equal(t, want, each.find(t, expr), text)
				assert.Equal(t, map[string]int{"failed": len(want)}, each.counts(t, "status", expr), text)
			}
		}
		crowded := merged.walk(t.Context(), t, runlist.Request{Tenant: "acme", Terms: filter.Terms{has("k9", "v")}})[0]
		assert.Len(t, crowded.Labels, storage.MaxLabelValues)
		assert.Equal(t, storage.MemberLabels, crowded.Omitted, "or it would be archived as whole")
		byLast, err := merged.Summarize(t.Context(), runlist.SummaryRequest{Tenant: "acme", By: []string{"label:k9"}})
		require.NoError(t, err)
		assert.False(t, byLast.Exact, "k9 is not among the labels that were read")

		crowded.Omitted, crowded.Labels = 0, filter.Labels{"k9": {"v"}}
		live := memory.New()
		require.NoError(t, live.Put(t.Context(), crowded))
		assert.Equal(t, map[string]int{"failed": 1}, newList(t, compose.Merge(live, store)).counts(t, "status", has("k9", "v")), "its copy counts for nothing")

		anyRun := func(context.Context, *storage.Run) bool { return true }
		assert.Equal(t, []int{1}, newList(t, compose.Narrow(store, anyRun)).find(t), "no rule is asked about a part of the labels")
		assert.Equal(t, []int{1, 0}, numbers(t, l.walk(t.Context(), t, runlist.Request{Tenant: "acme", Sort: runlist.ByDuration})))
	})
}

func TestAnErrorThatIsTooLargeIsCountedAsItIsListed(t *testing.T) {
	h := newHost(t, dbtest.SQLiteBackends()[0])
	table := h.oneJob(t)
	h.exec(t, "UPDATE jobs SET kind = 'E1', note = ?", "boom "+strings.Repeat("x", storage.MaxRunSize))
	table.Members, table.Labels = sqlstore.Members{"note": storage.MemberError}, sqlstore.Labels{"error": {Column: "kind"}}
	coded := h.open(t, table)
	table.Labels = nil
	for _, store := range []storage.Storage{coded, h.open(t, table), compose.Merge(coded, memory.New())} {
		l := newList(t, store)
		for _, text := range []string{"message:boom*", "-message:boom*", "error:E*", "-error:E*", "error:E1"} {
			expr, err := filter.Parse(text)
			require.NoError(t, err)
			assert.Len(t, l.find(t, expr), l.counts(t, "workflow", expr)["E1"], text)
		}
	}
}

func TestALabelsNameMayBeABlob(t *testing.T) {
	h := newHost(t, dbtest.SQLiteBackends()[0])
	table := h.oneJob(t)
	dbtest.Exec(t, h.db, "CREATE TABLE job_tags (job bigint, name text, value text)", "INSERT INTO job_tags VALUES (1, CAST('region' AS BLOB), 'eu')")
	table.Labels = sqlstore.Labels{"*": {Name: "name", Column: "value", From: "job_tags", Where: "job = jobs.id"}}
	l := newList(t, h.open(t, table))
	assert.Equal(t, map[string]int{"eu": 1}, l.counts(t, "label:region"))
	assert.Equal(t, []int{1}, l.find(t, has("region", "eu")))
}

func TestALabelsTableMayNameTheRunsColumns(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table := h.oneJob(t)
		dbtest.Exec(t, h.db, "CREATE TABLE job_tags (job bigint, site varchar(20), value varchar(20))",
			"INSERT INTO job_tags VALUES (1, 'acme', NULL), (1, 'other', 'x')", "CREATE TABLE sites (place varchar(20))", "INSERT INTO sites VALUES ('acme')")
		table.Join, table.Labels = "LEFT JOIN sites s ON s.place = jobs.org", sqlstore.Labels{
			"joined": {Column: "site", From: "job_tags", Where: "job = jobs.id AND site = s.place"},
			"bare":   {Column: "site", From: "job_tags", Where: "job = jobs.id AND site = org"},
			"value":  {Column: "coalesce(value, jobs.org)", From: "job_tags", Where: "job = jobs.id"},
		}
		l := newList(t, h.open(t, table))
		for name := range table.Labels {
			assert.Equal(t, []int{1}, l.find(t, has(name, "acme")), name)
			assert.Empty(t, l.find(t, has(name, "other")), name)
		}
	})
}
