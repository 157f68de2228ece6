package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/internal/keyset"
	"github.com/listruns/listruns/internal/sqltext"
	"github.com/listruns/listruns/storage"
)

// A historyMapping is HistoryTables as they fit the catalogue. It does not change
// once read. Its two tables are mapped as a [Table] is, as far as they need be.
type historyMapping struct {
	tables           *HistoryTables
	admissions, runs mapping

	target   []*column // project, package and workflow
	runsKey  []*column // what the run id and the project are joined to
	selected []string  // in the order of admissionColumns
	path     path
}

// entryFields is where the fields that a run may hold begin in admissionColumns.
const entryFields = 5

func (m *historyMapping) read(ctx context.Context, d *database) (err error) {
	t := m.tables
	if m.admissions, err = readTable(ctx, d, t, t.Admissions); err != nil {
		return err
	}
	if t.Runs != "" {
		if m.runs, err = readTable(ctx, d, t, t.Runs); err != nil {
			return err
		}
	}
	if err := m.setKeys(); err != nil {
		return err
	}
	if err := m.setFields(); err != nil {
		return err
	}
	if err := m.findIndexes(ctx, d); err != nil {
		return err
	}
	// The database checks the host's SQL now, and not at the first request.
	if _, err := texts(ctx, d.db, "SELECT "+strings.Join(m.selected, ", ")+" FROM "+m.path.from+" WHERE 1 = 0"); err != nil {
		return fmt.Errorf("the database refuses the join or an expression of HistoryTables: %w", err)
	}
	return nil
}

func readTable(ctx context.Context, d *database, t *HistoryTables, name string) (m mapping, err error) {
	m.Table = &Table{Dialect: t.Dialect, Schema: t.Schema, Name: name}
	if m.catalog, err = m.readColumns(ctx, d.db); err == nil {
		m.partitions, err = m.readPartitions(ctx, d.db)
	}
	if err == nil && t.Dialect == PostgreSQL {
		err = d.db.QueryRowContext(ctx, "SELECT current_setting('server_version_num')::int / 10000").Scan(&m.version)
	}
	return m, err
}

// historyKey returns a column that rows are found by.
func historyKey(table *mapping, field, name, holding string, kinds ...kind) (*column, error) {
	switch c := table.find(name); {
	case c == nil:
		return nil, fmt.Errorf("HistoryTables.%s is %q, which is no column of %s", field, name, table.Name)
	case !slices.Contains(kinds, c.kind):
		return nil, fmt.Errorf("HistoryTables.%s: column %s has the type %q, but must hold %s", field, name, c.typ, holding)
	case c.charset != "":
		return nil, fmt.Errorf("HistoryTables.%s: in column %s, different texts can be equal", field, name)
	default:
		return c, nil
	}
}

func (m *historyMapping) setKeys() error {
	t, a := m.tables, &m.admissions
	var errs []error
	key := func(table *mapping, field, name, holding string, kinds ...kind) *column {
		c, err := historyKey(table, field, name, holding, kinds...)
		errs = append(errs, err)
		return c
	}
	const name, id = "text, UUIDs or integers", "text or UUIDs"
	m.target = []*column{
		key(a, "ProjectID", cmp.Or(t.ProjectID, "project_id"), name, kindText, kindUUID, kindInteger),
		key(a, "PackageName", cmp.Or(t.PackageName, "package_name"), "text", kindText),
		key(a, "WorkflowID", cmp.Or(t.WorkflowID, "workflow_id"), "text", kindText),
	}
	a.tie = key(a, "RunID", cmp.Or(t.RunID, "run_id"), id, kindText, kindUUID)
	a.clock.column = key(a, "AdmittedAtMs", cmp.Or(t.AdmittedAtMs, "admitted_at_ms"), "integers", kindInteger)
	if t.Runs != "" {
		m.runsKey = []*column{
			key(&m.runs, "RunsID", t.RunsID, id, kindText, kindUUID),
			key(&m.runs, "RunsProjectID", t.RunsProjectID, name, kindText, kindUUID, kindInteger),
		}
	}
	return errors.Join(errs...)
}

func (m *historyMapping) setFields() error {
	t, a := m.tables, &m.admissions
	m.selected = []string{m.target[0].selected(), a.tie.selected(), a.clock.selected(), m.target[1].selected(), m.target[2].selected()}
	for i, f := range []struct {
		field, value string
		isText       bool
	}{
		{"Status", t.Status, true}, {"Version", t.Version, false}, {"EventSequence", t.EventSequence, false},
		{"StepCount", t.StepCount, false}, {"QueuedAtMs", t.QueuedAtMs, false}, {"StartedAtMs", t.StartedAtMs, false},
		{"FinishedAtMs", t.FinishedAtMs, false}, {"CancelRequestedAtMs", t.CancelRequestedAtMs, false}, {"CancelReason", t.CancelReason, true},
	} {
		text, err := m.field(f.value, admissionColumns[entryFields+i], f.isText)
		if err != nil {
			return fmt.Errorf("HistoryTables.%s: %w", f.field, err)
		}
		m.selected = append(m.selected, text)
	}
	return nil
}

// field returns the SQL for a column's name or an expression, or else for the
// column of the default name.
func (m *historyMapping) field(given, byDefault string, isText bool) (string, error) {
	name := cmp.Or(given, byDefault)
	switch c := cmp.Or(m.runs.find(name), m.admissions.find(name)); {
	case c != nil && (isText || c.kind == kindInteger):
		return c.selected(), nil
	case c != nil:
		return "", fmt.Errorf("column %s has the type %q; give an expression that makes an integer of it", name, c.typ)
	case given == "":
		return "", fmt.Errorf("there is no column %s; name another, or give an expression", name)
	}
	f, err := sqltext.Parse(keyset.Dialect(m.tables.Dialect), given)
	switch {
	case err != nil:
		return "", err
	case len(f.Args) > 0:
		return "", errors.New("an expression cannot have arguments")
	case m.tables.Dialect == PostgreSQL && !isText:
		return "(" + f.Texts[0] + ")::bigint", nil
	}
	return "(" + f.Texts[0] + ")", nil
}

// findIndexes sets m.path, or returns an *IndexError.
func (m *historyMapping) findIndexes(ctx context.Context, d *database) error {
	var e IndexError
	have, err := m.admissions.readIndexes(ctx, d)
	if err != nil {
		return err
	}
	var found bool
	if m.path, found = m.admissions.bestPath(have, m.target); !found {
		if e.Statements, err = m.admissions.createIndex(ctx, d, have, m.target); err != nil {
			return err
		}
		e.Problems = append(e.Problems, "no index of "+m.tables.Admissions+" fits the history")
	}
	if m.runsKey != nil {
		if have, err = m.runs.readIndexes(ctx, d); err != nil {
			return err
		}
		if i := slices.IndexFunc(have, m.findsRun); i >= 0 {
			m.join(have[i].name)
		} else {
			e.Problems = append(e.Problems, "no index of "+m.tables.Runs+" finds a run by its id")
			e.Statements = append(e.Statements, m.createRunsIndex(have)...)
		}
	}
	if e.Problems != nil {
		return &e
	}
	return nil
}

// findsRun reports whether x begins with the run id, or with the project and that.
func (m *historyMapping) findsRun(x catalogIndex) bool {
	id, project := m.runsKey[0], m.runsKey[1]
	return x.usable && x.predicate == "" && (id.is(x.columns[0]) || len(x.columns) > 1 && project.is(x.columns[0]) && id.is(x.columns[1]))
}

func (m *historyMapping) createRunsIndex(have []catalogIndex) []string {
	r, id := &m.runs, m.runs.quote(m.runsKey[0].name)
	if r.Dialect == SQLite {
		id += " COLLATE BINARY"
	} else if len(r.partitions) == 0 {
		return r.createConcurrently(have, "_by_id", " ("+id+")")
	}
	return []string{"CREATE INDEX " + r.quote(freeName(r.Name+"_by_id", have)) + " ON " + r.qualify(r.Name) + " (" + id + ")"}
}

// join adds the runs to the path, such that the database can only look up one
// for each admission, in the admissions' order.
func (m *historyMapping) join(index string) {
	var equal []string
	for i, admitted := range []*column{m.admissions.tie, m.target[0]} {
		c := m.runsKey[i]
		if equal = append(equal, c.compared()+" = "+admitted.sql); c.collation != "" {
			equal[i] += " COLLATE " + m.runs.quote(c.collation) // that of the index
		}
	}
	on := strings.Join(equal, " AND ")
	if m.tables.Dialect == SQLite {
		m.path.from += " CROSS JOIN " + m.runs.from(index) + " ON " + on
		return
	}
	// OFFSET keeps the subquery from being merged into a join that is free to hash.
	var fields []string
	for i := entryFields; i < len(m.selected); i++ {
		alias := "f" + strconv.Itoa(i)
		fields, m.selected[i] = append(fields, m.selected[i]+" AS "+alias), "listruns_run."+alias
	}
	m.path.from += " CROSS JOIN LATERAL (SELECT " + strings.Join(fields, ", ") + " FROM " + m.runs.from("") + " WHERE " + on + " OFFSET 0) AS listruns_run"
}

// statement is the historySource.
func (m *historyMapping) statement(q *storage.HistoryQuery) (string, []any) {
	a := &m.admissions
	query := keyset.Query{Columns: m.selected, From: m.path.from, Index: &m.path.index, Time: a.clock.sql, Tie: a.tie.sql, Limit: q.Limit}
	for i, text := range [...]string{q.Target.ProjectID, q.Target.PackageName, q.Target.WorkflowID} {
		cond := keyset.Text("1 = 0") // for a value that the column cannot hold
		if value, ok := m.target[i].value(text); ok {
			cond = m.path.exactly(m.target[i], text, value, false)
		}
		query.Where = append(query.Where, cond)
	}
	if q.After != nil {
		ms, tie, ok := q.After.AdmittedAtMs, q.After.RunID, true
		if a.tie.kind == kindUUID {
			tie, ok = ceilingUUID(tie)
		}
		if query.After = (&keyset.Position{Time: a.clock.typed(ms + 1)}); ok {
			query.After = &keyset.Position{Time: a.clock.typed(ms), Tie: a.tie.typed(tie)}
		}
	}
	b := keyset.Builder{Dialect: keyset.Dialect(a.Dialect)}
	b.Select(&query)
	return b.Statement()
}

// ceilingUUID returns the least UUID whose text is not below s, if there is one.
// The same UUIDs lie below both, and a cursor may hold any id.
func ceilingUUID(s string) (string, bool) {
	u := []byte("ffffffff-ffff-ffff-ffff-ffffffffffff")
	for i := range u {
		for _, digit := range []byte("0123456789abcdef") {
			if u[i] == '-' {
				break
			}
			if u[i] = digit; string(u) >= s {
				break
			}
		}
	}
	return string(u), string(u) >= s
}
