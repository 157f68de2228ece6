package existing

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
	"github.com/listruns/listruns/tenant"
)

// A model is a random table, and its rows as Go knows them.
type model struct {
	*host
	random *rand.Rand
	table  sqlstore.Table
	rows   []modelRow

	textIDs    bool
	primaryKey bool
	times      timeForm
	blind      bool // its texts have a collation that ignores case
	repoNames  bool // a join or a view gives the label repo
	log        []string
}

// A modelRow has the values of a row. A nil one is NULL.
type modelRow struct {
	id, seq           int
	longID            bool
	org               string
	created, finished any // a time.Time, or SQL for a value that is none
	kind, state       any
	branch, note      any
	repo              int
	flagged, deleted  bool
	tags, teams, envs []string
	twin              int // the id of a row that has the same position, or 0
}

// A timeForm is a way to store times.
type timeForm struct {
	typ, layout string
	unit        time.Duration
	declared    bool     // the mapping has the layout
	odd, notYet []string // values in SQL
}

const plainLayout = "2006-01-02 15:04:05"

var (
	modelStart = time.Date(2024, 2, 28, 12, 0, 0, 0, time.UTC)

	modelKinds    = []any{"build", "build", "Build", "Weekly sales/EU", "выгрузка", strings.Repeat("выгрузка_", 9), nil}
	modelStates   = []any{"done", "done", "done", "dead", "busy", "new", "retry", "DONE", "draining", "", nil}
	modelBranches = []any{"main", "main", "Main", "main ", "100%_\\", "ветка", "7", "", nil}
	modelNotes    = []any{nil, nil, "", "Disk full", "ОШИБКА сети"}
	modelValues   = []string{"a", "A", "日本", "a%", "7"}
	modelRepos    = []string{"api", "API", "web"} // by their id; that of 3 is missing
)

func oneOf[T any](random *rand.Rand, of ...T) T { return of[random.IntN(len(of))] }

func someOf[T any](random *rand.Rand, of []T, oneIn int) []T {
	return slices.DeleteFunc(slices.Clone(of), func(T) bool { return random.IntN(oneIn) > 0 })
}

func (m *model) chance(oneIn int) bool { return m.random.IntN(oneIn) == 0 }

func (m *model) do(t *testing.T, statement string) {
	m.log = append(m.log, statement)
	m.exec(t, statement)
}

func (m *model) String() string {
	return fmt.Sprintf("%d rows\n%s\n%+v", len(m.rows), strings.Join(m.log, ";\n"), m.table)
}

func (m *model) timeForms() []timeForm {
	forms := []timeForm{
		{typ: "bigint", unit: time.Second, odd: []string{"NULL", "1767355200000"}, notYet: []string{"0", "-1", "9223372036854775807"}},
		{
			typ: "varchar(40)", layout: plainLayout, declared: true, notYet: []string{"''", "'0001-01-01 00:00:00'", "'9999-12-31 23:59:59'"},
			odd: []string{
				"NULL", "'soon'", "'2024-02-30 12:00:00'", "'2023-02-29 12:00:00'", "'2024-02-28 24:00:00'", "'2024-02-28 13:60:00'",
				"'2024-02-28T13:00:00'", "'2024-02-28 13:00:0x'",
			},
		},
	}
	own := timeForm{
		typ: m.pick("datetime", "timestamp", "datetime"), layout: plainLayout, odd: []string{"NULL", "'0001-01-01 00:00:00'"},
		notYet: []string{"'0001-01-01 00:00:00'", "'1970-01-01 00:00:00'", "'1970-01-01 00:00:01'", "'9999-12-31 23:59:59'"},
	}
	if m.Dialect == sqlstore.PostgreSQL {
		own.odd, own.notYet = append(own.odd, "'infinity'"), append(own.notYet, "'infinity'", "'-infinity'")
	}
	return append(forms, own)
}

// newModel creates the table, fills it, and gives it some indexes.
func newModel(t *testing.T, h *host, random *rand.Rand, size int) *model {
	m := &model{host: h, random: random}
	m.textIDs, m.primaryKey, m.blind = m.chance(2), !m.chance(3), m.chance(2)
	m.times = oneOf(random, m.timeForms()...)
	m.create(t)
	m.describe(t)
	m.generate(size)
	m.load(t)
	m.index(t)
	if m.chance(2) {
		m.do(t, m.pick("ANALYZE", "VACUUM ANALYZE jobs", "ANALYZE TABLE jobs"))
	}
	return m
}

func (m *model) create(t *testing.T) {
	for _, old := range []string{"VIEW IF EXISTS named", "TABLE IF EXISTS jobs", "TABLE IF EXISTS job_tags", "TABLE IF EXISTS repos"} {
		m.exec(t, "DROP "+old)
	}
	m.db.SetMaxIdleConns(0) // pgx would keep the statements for the last table
	m.db.SetMaxIdleConns(2)
	text := "varchar(100)" + m.pick("", "", " COLLATE utf8mb4_bin")
	if m.blind {
		text = "varchar(100) COLLATE " + m.pick("NOCASE", "blind", "utf8mb4_general_ci")
	}
	id := "bigint"
	if m.textIDs {
		id = m.pick("text", "text", "varchar(60)")
	}
	key := ""
	if m.primaryKey {
		key = " PRIMARY KEY"
	}
	m.do(t, fmt.Sprintf(`CREATE TABLE jobs (id %s%s, seq integer NOT NULL, org %s NOT NULL, created %s, ended %[4]s, kind %[3]s, state %[3]s,
		branch %[3]s, note text, repo integer NOT NULL, flagged integer NOT NULL, deleted integer, tags %[5]s, meta %s)`,
		id, key, text, m.times.typ, m.pick("text", "jsonb", "json"), m.pick("text", "jsonb", "json")))
	m.do(t, "CREATE TABLE job_tags (job "+id+", name varchar(20)"+m.pick("", "", " COLLATE utf8mb4_bin")+", value "+text+")")
	m.do(t, "CREATE TABLE repos (id integer, title "+text+")")
	for i, name := range modelRepos {
		m.exec(t, "INSERT INTO repos VALUES (?, ?)", i, name)
	}
}

func (m *model) describe(t *testing.T) {
	m.table = sqlstore.Table{
		Name: "jobs", Tenant: []string{"org"}, ID: "id", CreatedAt: "created", FinishedAt: "ended", Workflow: "kind", Status: "state",
		TimeUnit: m.times.unit, Indexes: oneOf(m.random, sqlstore.AllIndexes, sqlstore.OneIndex, sqlstore.NoIndex),
		Statuses: map[string]filter.Status{
			"new": filter.Pending, "retry": filter.Pending, "busy": filter.Running, "done": filter.Completed, "dead": filter.Failed,
		},
		OtherStatus: oneOf(m.random, filter.Pending, filter.Running, filter.Failed, filter.Paused),
		Members:     sqlstore.Members{"note": storage.MemberError},
		Labels: sqlstore.Labels{
			"branch": {Column: "branch"}, "half": {Column: "repo % 2"}, "tag": {Array: "tags"}, "team": {JSON: "meta", Key: "team"},
		},
	}
	if m.times.declared {
		m.table.TimeLayout = m.times.layout
	}
	if m.chance(3) {
		m.table.Tie = "seq"
	}
	if m.chance(2) {
		m.table.Where = "deleted IS NULL"
	}
	if m.chance(3) {
		m.table.StatusRules = []sqlstore.StatusRule{
			{Stored: "done", If: "flagged = 1", Status: filter.Cancelled}, {Stored: "draining", If: "flagged = 1", Status: filter.Cancelling},
		}
	}
	if m.chance(3) {
		m.table.Unfinished = "state IS NULL OR state NOT IN ('done', 'dead')"
		if m.blind && m.Dialect == sqlstore.SQLite { // where DONE is unmapped, though the column takes it for done
			m.table.Unfinished += " OR state = 'DONE' COLLATE BINARY"
		}
	}
	if m.chance(4) {
		m.table.Visible = "repo <> $1"
		m.table.VisibleArgs = func(context.Context, tenant.ID) ([]any, error) { return []any{2}, nil }
	}
	if m.chance(4) {
		m.table.Within = m.inTransaction
	}
	source := "jobs"
	switch m.random.IntN(5) {
	case 0:
		m.repoNames, m.table.Join = true, "LEFT JOIN repos r ON r.id = jobs.repo"
	case 1:
		m.do(t, "CREATE VIEW named AS SELECT jobs.*, repos.title FROM jobs LEFT JOIN repos ON repos.id = jobs.repo")
		m.repoNames, m.table.View, source = true, "named", "named"
	}
	if m.repoNames {
		m.table.Labels["repo"] = sqlstore.Label{Column: "title"}
		if m.chance(2) {
			m.do(t, "INSERT INTO repos VALUES (0, 'api')") // which repeats its runs
		}
	}
	m.table.Labels["env"] = sqlstore.Label{Column: "value", From: "job_tags", Where: "job = " + source + ".id AND name = 'env'"}
	switch m.random.IntN(4) { // the same labels, as ones that users invent
	case 0:
		delete(m.table.Labels, "team")
		m.table.Labels["*"] = sqlstore.Label{JSON: "meta"}
	case 1:
		delete(m.table.Labels, "env")
		m.table.Labels["*"] = sqlstore.Label{Name: "name", Column: "value", From: "job_tags", Where: "job = " + source + ".id"}
	}
}

func (m *model) generate(size int) {
	instants := oneOf(m.random, 3, 1+size/4, 1+4*size)
	step, odd := 72*time.Hour/time.Duration(instants), m.chance(2) && size > 3 // opening refuses a table of mostly odd times
	for id := 1; id <= size; id++ {
		created := modelStart.Add(step * time.Duration(m.random.IntN(instants))).Truncate(time.Second)
		r := modelRow{
			id: id, seq: 2*size - id, org: oneOf(m.random, "acme", "acme", "acme", "acme", "Acme", "other"), created: created,
			finished: created.Add(time.Duration(m.random.IntN(3)) * time.Hour), repo: m.random.IntN(4), flagged: m.chance(4), deleted: m.chance(8),
			kind: oneOf(m.random, modelKinds...), state: oneOf(m.random, modelStates...),
			branch: oneOf(m.random, modelBranches...), note: oneOf(m.random, modelNotes...),
			tags: someOf(m.random, modelValues, 4), teams: someOf(m.random, modelValues, 4), envs: someOf(m.random, modelValues, 4),
		}
		if m.chance(4) {
			r.finished = oneOf(m.random, append(m.times.notYet, "NULL", "NULL")...)
		}
		switch {
		case !odd || !m.chance(8):
		case m.table.Tie != "" && id > 1 && m.chance(2):
			r = m.rows[len(m.rows)-1]
			r.id, r.twin = id, cmp.Or(r.twin, r.id)
		case m.table.Tie == "" && m.textIDs && m.Dialect != sqlstore.MySQL && m.chance(2):
			r.longID = true
		default:
			r.created = oneOf(m.random, m.times.odd...)
		}
		m.rows = append(m.rows, r)
	}
}

// storedID returns an id that sorts in another order as text, and in yet another if case is ignored.
func (m *model) storedID(r *modelRow) string {
	switch {
	case !m.textIDs:
		return fmt.Sprint(r.id)
	case r.longID:
		return fmt.Sprint(strings.Repeat("x", 1200), r.id)
	}
	return fmt.Sprint([]string{"job-", "Job:", "б"}[r.id%3], r.id)
}

func (m *model) timeSQL(v any) string {
	at, ok := v.(time.Time)
	switch {
	case !ok:
		return v.(string)
	case m.times.unit != 0:
		return fmt.Sprint(at.Unix())
	}
	return "'" + at.Format(m.times.layout) + "'"
}

// load writes the rows, and then changes and deletes some, as a host's work does.
func (m *model) load(t *testing.T) {
	for chunk := range slices.Chunk(m.rows, 200) {
		var rows, tags []string
		var args, tagArgs []any
		for _, r := range chunk {
			var id, deleted any = r.id, nil
			if m.textIDs {
				id = m.storedID(&r)
			}
			if r.deleted {
				deleted = 1
			}
			var team any = r.teams
			if len(r.teams) == 1 {
				team = r.teams[0]
			}
			rows = append(rows, "(?, ?, ?, "+m.timeSQL(r.created)+", "+m.timeSQL(r.finished)+", ?, ?, ?, ?, ?, ?, ?, ?, ?)")
			args = append(args, id, r.seq, r.org, r.kind, r.state, r.branch, r.note, r.repo, map[bool]int{true: 1}[r.flagged], deleted,
				toJSON(r.tags), toJSON(map[string]any{"team": team, "Team": "a", "team:x": "a", "branch": "a", "tag": "a", "": 1}))
			tags, tagArgs = append(tags, "(?, 'ENV', 'a')"), append(tagArgs, id)
			for _, env := range r.envs {
				tags, tagArgs = append(tags, "(?, 'env', ?)"), append(tagArgs, id, env)
			}
		}
		m.exec(t, "INSERT INTO jobs VALUES "+strings.Join(rows, ", "), args...)
		m.exec(t, "INSERT INTO job_tags VALUES "+strings.Join(tags, ", "), tagArgs...)
	}
	m.exec(t, "UPDATE jobs SET state = 'dead' WHERE seq % 7 = 1")
	m.exec(t, "DELETE FROM jobs WHERE seq % 11 = 5")
	for i := range m.rows {
		if m.rows[i].seq%7 == 1 {
			m.rows[i].state = "dead"
		}
	}
	m.rows = slices.DeleteFunc(m.rows, func(r modelRow) bool { return r.seq%11 == 5 })
}

// index creates some of the indexes that hosts have.
func (m *model) index(t *testing.T) {
	tie := cmp.Or(m.table.Tie, "id")
	if tie == "id" && m.textIDs {
		tie += m.pick("", oneOf(m.random, "", ` COLLATE "C"`), "")
	}
	columns := []string{
		"org", "created", "state", "kind", "branch", "id", "ended", "state, ended", "org, ended", "org, created", "org, state", "kind, created",
		"org, created, TIE", "org, created DESC, TIE DESC", "org DESC, created, TIE", "org, created, TIE, ended", "org, ended, TIE",
		"org, state, created, TIE", "state, org, created, TIE", "org, state DESC, created, TIE", "org, state, created", "org, kind, created, TIE",
		"org, kind, state, created, TIE", "state, kind, org, created DESC, TIE DESC", "org, branch, created, TIE", "org, state, branch",
	}
	var predicates []string
	if m.Dialect != sqlstore.MySQL {
		other := m.pick("NOCASE", `"C"`, "")
		columns = append(columns, "lower(branch)", "(repo % 2)", "org, state COLLATE "+other+", created, TIE", "org COLLATE "+other+", created, TIE")
		predicates = []string{
			"ended IS NOT NULL", "ended IS NULL", "deleted IS NULL", "deleted IS NOT NULL", "deleted IS NULL AND ended IS NOT NULL", "org IS NOT NULL",
			"kind IS NOT NULL", "branch IS NOT NULL", "state IS NOT NULL", "state <> 'DONE'", "state <> 'done'", "state = 'busy'", "flagged = 1",
			"state IN ('new', 'retry')", "state NOT IN ('done', 'dead')", "NOT (state = 'done')", "state IS NULL OR state NOT IN ('done', 'dead')",
		}
	}
	if m.Dialect == sqlstore.PostgreSQL {
		predicates = append(predicates, "state <> ALL ('{done,dead}')", "state = ANY ('{new,retry}')")
	}
	var all []string
	for range m.random.IntN(9) {
		definition := "jobs (" + strings.ReplaceAll(oneOf(m.random, columns...), "TIE", tie) + ")"
		if m.Dialect == sqlstore.PostgreSQL && m.chance(5) {
			definition += " INCLUDE (state, kind)"
		}
		if predicates != nil && m.chance(2) {
			definition += " WHERE " + oneOf(m.random, predicates...)
		}
		all = append(all, definition)
	}
	others := []string{"job_tags (name, value)", "job_tags (value, job)"}
	if m.Dialect == sqlstore.PostgreSQL {
		others = append(others, "jobs USING gin (tags)", "jobs USING gin (meta jsonb_path_ops)", "jobs USING hash (branch)", "jobs USING brin (created)")
	} else if m.Name == "mysql" {
		others = append(others, "jobs ((lower(branch)))")
	}
	m.do(t, "CREATE INDEX tags_of_job ON job_tags (job)") // without which a large table takes minutes
	for i, definition := range slices.Concat(all, someOf(m.random, others, 3)) {
		statement := fmt.Sprintf("CREATE INDEX host%d ON %s", i, definition)
		m.log = append(m.log, statement)
		// An index is unique if the rows allow it.
		if i < len(all) && m.chance(3) && m.tryAsIs(t, strings.Replace(statement, "INDEX", "UNIQUE INDEX", 1)) == nil {
			m.log[len(m.log)-1] += " -- unique"
			continue
		}
		require.NoError(t, m.tryAsIs(t, statement), statement)
	}
}

func (m *model) tryAsIs(t *testing.T, statement string) error {
	_, err := m.db.ExecContext(t.Context(), statement)
	return err
}
