package existing

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// searched are texts that are listed in another spelling, or whose letters have odd cases.
var searched = []string{
	"Disk full", "DİSK ıs \u017flow, 3 \u212a", "ОШИБКА сети", "ΟΔΟΣ", "10 µs", "日本語のジョブ", "100%_done", `c:\tmp`, "job-7", "a_2Fb.-", "x~41", "ȺȺȺȺ Disk gone",
	"run_01HX7Q9ZP3M4K5J6", strings.Repeat("Long name/", 8), strings.Repeat("日本", 20), "order-550E8400-e29b-41d4-a716-446655440000-retry",
}

// TestSearchFindsWhatIsListed looks for pieces of all that a list shows, among them its escapes.
func TestSearchFindsWhatIsListed(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		h.exec(t, `CREATE TABLE jobs (n bigint NOT NULL, created bigint NOT NULL, id varchar(200) NOT NULL, org varchar(20) NOT NULL, kind varchar(200), state varchar(20),
			note text, code text, branch text, space text, mother text, up bigint, tags json, who text)`+h.pick("", "", " CHARACTER SET utf8mb4"))
		random := rand.New(rand.NewPCG(1, 2))
		value := func(oneIn int) any {
			if random.IntN(oneIn) > 0 {
				return nil
			}
			return searched[random.IntN(len(searched))]
		}
		for i, id := range searched {
			h.exec(t, "INSERT INTO jobs VALUES (?, 1, ?, 'acme', ?, 'done', ?, ?, ?, ?, ?, ?, ?, ?)", 1+997*i, id, value(2), value(2), value(4), value(3), value(5), value(5),
				[]any{nil, 40, -7}[i%3], []string{"[]", `["Ёлка",12]`, `["\u0053ku"]`}[random.IntN(3)], value(2))
		}
		if h.Dialect == sqlstore.SQLite {
			h.exec(t, `UPDATE jobs SET note = 'Cut' || char(0) || 'off', branch = CAST(x'42726fff6b656e' AS TEXT), code = x'424c4f42', up = 'Not-a-number' WHERE n = 1`)
		}
		table := sqlstore.Table{
			Name: "jobs", Tenant: []string{"org"}, ID: "id", Tie: "n", CreatedAt: "created", TimeUnit: time.Second, Workflow: "kind", Status: "state",
			Statuses: map[string]filter.Status{"done": filter.Completed}, OtherStatus: filter.Running, Indexes: sqlstore.OneIndex,
			Labels: sqlstore.Labels{
				"branch": {Column: "branch"}, "tag": {Array: "tags"}, "error": {Column: "code"}, "workspace": {Column: "space"},
				"parent": {Column: "mother"}, "subject": {Column: "who"},
			},
			Members: sqlstore.Members{"note": storage.MemberError},
		}
		compare := func() {
			store := h.open(t, table)
			require.NotZero(t, store.Features().Terms&filter.ByText)
			l := newList(t, store)
			runs := l.walk(t.Context(), t, runlist.Request{Tenant: "acme", Limit: 100})
			require.Len(t, runs, len(searched))
			texts := []filter.Text{"gone", "off", "a-number", "ken"}
			for range 120 {
				parts := strings.Split(strings.TrimRight(string(runs[random.IntN(len(runs))].Facts().AppendText(nil)), "\x00"), "\x00")
				part := []rune(parts[random.IntN(len(parts))])
				part = part[random.IntN(len(part)):]
				texts = append(texts, filter.Text(strings.ToUpper(string(part[:1+random.IntN(min(len(part), 15))]))))
			}
			for _, text := range texts {
				var want, got []string
				for _, r := range runs {
					if text.Match(r.Facts()) {
						want = append(want, r.ID.Opaque)
					}
				}
				for _, r := range l.walk(t.Context(), t, runlist.Request{Tenant: "acme", Terms: filter.Terms{text}, Limit: 100}) {
					got = append(got, r.ID.Opaque)
				}
				require.Equal(t, want, got, "%q", text)
			}
		}
		compare()

		// Ids that are numbers, workflows from their index, and an error from the host's function.
		h.exec(t, "CREATE INDEX by_kind ON jobs (org, kind)")
		table.ID, table.Labels["parent"] = "n", sqlstore.Label{Column: "up"}
		delete(table.Labels, "error")
		table.Columns = sqlstore.Columns{"note": func(r *storage.Run, v *sqlstore.Value) {
			r.Error = &storage.RunError{Code: "crash", Message: "Said " + v.Text()}
		}}
		compare()
	})
}

func TestSearchLeavesRowsInTheDatabase(t *testing.T) {
	eachHost(t, func(t *testing.T, h *host) {
		table, read := h.createMany(t, 2000), 0
		if h.Dialect == sqlstore.MySQL {
			h.exec(t, "ALTER TABLE jobs MODIFY note text CHARACTER SET utf8mb4")
		}
		h.exec(t, "UPDATE jobs SET repo = 1, note = CASE WHEN id = 7 THEN 'ОШИБКА: Disk full' ELSE 'Сеть: done' END")
		table.Members = sqlstore.Members{"note": storage.MemberError, "repo": sqlstore.OnlySubject}
		table.Columns = sqlstore.Columns{"repo": func(*storage.Run, *sqlstore.Value) { read++ }}
		l := newList(t, h.open(t, table))
		for _, text := range []filter.Text{"disk", "ошибка"} {
			read = 0
			assert.Equal(t, []int{7}, l.find(t, text))
			assert.Equal(t, 1, read, text)
		}

		// A function that the mapping says nothing of may give any run the text.
		table.Columns["repo"] = func(r *storage.Run, _ *sqlstore.Value) {
			if r.ID.Opaque == "0000000000000009" {
				r.Tags = []string{"disk"}
			}
		}
		store := h.open(t, table)
		assert.Contains(t, problems(t, store), `row "9": column: repo: its function fills in more than Table.Members says; correct that entry, or take it out`)
		run, err := store.Get(t.Context(), tenant.RunID{Tenant: "acme", Opaque: "0000000000000009"})
		require.NoError(t, err)
		assert.Equal(t, []any{[]string(nil), storage.MemberTags}, []any{run.Tags, run.Omitted}, "no search would find them")
		delete(table.Members, "repo")
		assert.Equal(t, []int{9, 7}, newList(t, h.open(t, table)).find(t, filter.Text("disk")))
	})
}
