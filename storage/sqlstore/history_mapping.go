package sqlstore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/fetch"
	"github.com/listruns/listruns/storage/sqlstore/internal/keyset"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A historyMapping is HistoryTables as they fit the catalogue. It does not change
// once read.
type historyMapping struct {
	tables           *HistoryTables
	flavor           *historyFlavor
	admissions, runs *catalog.Table

	list     catalog.List // its keys are the project, the package and the workflow
	runsKey  []*column    // what the run id and the project are joined to
	selected []string     // in the order of admissionColumns
	path     catalog.Path
	from     string
}

// entryFields is where the fields that a run may hold begin in admissionColumns.
const entryFields = 5

func (m *historyMapping) read(ctx context.Context, in Querier) (err error) {
	t := m.tables
	if m.admissions, err = catalog.Read(ctx, in, t.Dialect.sql(), dialect.Table{Schema: t.Schema, Name: t.Admissions}); err != nil {
		return err
	}
	if t.Runs != "" {
		if m.runs, err = catalog.Read(ctx, in, t.Dialect.sql(), dialect.Table{Schema: t.Schema, Name: t.Runs}); err != nil {
			return err
		}
	}
	if err := m.setKeys(); err != nil {
		return err
	}
	if err := m.setFields(); err != nil {
		return err
	}
	if err := m.findIndexes(ctx, in); err != nil {
		return err
	}
	// The database checks the host's SQL now, and not at the first request.
	if _, err := fetch.Texts(ctx, in, "SELECT "+strings.Join(m.selected, ", ")+" FROM "+m.from+" WHERE 1 = 0"); err != nil {
		return fmt.Errorf("the database refuses the join or an expression of HistoryTables: %w", err)
	}
	return nil
}

// historyKey returns a column that rows are found by.
func historyKey(table *catalog.Table, field, name, holding string, kinds ...dialect.Kind) (*column, error) {
	switch c := table.Column(name); {
	case c == nil:
		return nil, fmt.Errorf("HistoryTables.%s is %q, which is no column of %s", field, name, table.Name)
	case !slices.Contains(kinds, c.Kind):
		return nil, fmt.Errorf("HistoryTables.%s: column %s has the type %q, but must hold %s", field, name, c.Type, holding)
	case c.Inexact:
		return nil, fmt.Errorf("HistoryTables.%s: in column %s, different texts can be equal", field, name)
	default:
		return c, nil
	}
}

func (m *historyMapping) setKeys() error {
	t, a := m.tables, m.admissions
	var errs []error
	key := func(table *catalog.Table, field, name, holding string, kinds ...dialect.Kind) *column {
		c, err := historyKey(table, field, name, holding, kinds...)
		errs = append(errs, err)
		return c
	}
	const name, id = "text, UUIDs or integers", "text or UUIDs"
	m.list.Name = "the history in " + t.Admissions
	m.list.Keys = []*column{
		key(a, "ProjectID", cmp.Or(t.ProjectID, "project_id"), name, dialect.Text, dialect.UUID, dialect.Integer),
		key(a, "PackageName", cmp.Or(t.PackageName, "package_name"), "text", dialect.Text),
		key(a, "WorkflowID", cmp.Or(t.WorkflowID, "workflow_id"), "text", dialect.Text),
	}
	m.list.Tie = key(a, "RunID", cmp.Or(t.RunID, "run_id"), id, dialect.Text, dialect.UUID)
	m.list.Time = key(a, "AdmittedAtMs", cmp.Or(t.AdmittedAtMs, "admitted_at_ms"), "integers", dialect.Integer)
	if t.Runs != "" {
		m.runsKey = []*column{
			key(m.runs, "RunsID", t.RunsID, id, dialect.Text, dialect.UUID),
			key(m.runs, "RunsProjectID", t.RunsProjectID, name, dialect.Text, dialect.UUID, dialect.Integer),
		}
	}
	return errors.Join(errs...)
}

func (m *historyMapping) setFields() error {
	t := m.tables
	m.selected = []string{m.list.Keys[0].Selected(), m.list.Tie.Selected(), m.list.Time.Selected(), m.list.Keys[1].Selected(), m.list.Keys[2].Selected()}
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
	c := m.admissions.Column(name)
	if m.runs != nil {
		c = cmp.Or(m.runs.Column(name), c)
	}
	switch {
	case c != nil && (isText || c.Kind == dialect.Integer):
		return c.Selected(), nil
	case c != nil:
		return "", fmt.Errorf("column %s has the type %q; give an expression that makes an integer of it", name, c.Type)
	case given == "":
		return "", fmt.Errorf("there is no column %s; name another, or give an expression", name)
	}
	f, err := m.admissions.Dialect.Traits().Syntax.Parse(given)
	switch {
	case err != nil:
		return "", err
	case len(f.Args) > 0:
		return "", errors.New("an expression cannot have arguments")
	case !isText:
		return "(" + f.Texts[0] + ")" + m.flavor.integer, nil
	}
	return "(" + f.Texts[0] + ")", nil
}

// findIndexes sets m.path, or returns an *IndexError.
func (m *historyMapping) findIndexes(ctx context.Context, in Querier) (err error) {
	var missing catalog.Missing
	if m.path, err = missing.FindPath(ctx, in, m.admissions, m.list); err != nil {
		return err
	}
	if m.from = m.admissions.From(m.path.Index.Name); m.runs == nil {
		return indexError(&missing)
	}
	x, err := missing.Find(ctx, in, m.runs, catalog.Want{
		Problem: "no index of " + m.runs.Name + " finds a run by its id", Fits: m.findsRun,
		Suffix: "_by_id", Definition: "(" + m.runs.Dialect.IndexPart(&m.runsKey[0].Column, false) + ")",
	})
	if x == nil {
		return cmp.Or(err, indexError(&missing))
	}
	var equal []string
	for i, admitted := range []*column{m.list.Tie, m.list.Keys[0]} {
		c := m.runsKey[i]
		if equal = append(equal, c.Compared()+" = "+admitted.SQL); c.Collation != "" {
			equal[i] += " COLLATE " + m.runs.Quote(c.Collation) // that of the index
		}
	}
	m.flavor.join(m, x.Name, strings.Join(equal, " AND "))
	return indexError(&missing)
}

// findsRun reports whether x begins with the run id, or with the project and that.
func (m *historyMapping) findsRun(x dialect.Index) bool {
	id, project := m.runsKey[0], m.runsKey[1]
	return x.Predicate == "" && (id.Is(x.Columns[0]) || len(x.Columns) > 1 && project.Is(x.Columns[0]) && id.Is(x.Columns[1]))
}

// statement is the historySource.
func (m *historyMapping) statement(q *storage.HistoryQuery) (string, []any) {
	query := keyset.Query{Columns: m.selected, From: m.from, Index: &m.path.Seek, Time: m.list.Time.SQL, Tie: m.list.Tie.SQL, Limit: q.Limit}
	for i, text := range [...]string{q.Target.ProjectID, q.Target.PackageName, q.Target.WorkflowID} {
		cond := sqltext.Text("1 = 0") // for a value that the column cannot hold
		if value, ok := m.list.Keys[i].Value(text); ok {
			cond = m.path.Exactly(m.list.Keys[i], text, value, false)
		}
		query.Where = append(query.Where, cond)
	}
	if q.After != nil {
		ms, tie, ok := q.After.AdmittedAtMs, q.After.RunID, true
		if m.list.Tie.Kind == dialect.UUID {
			tie, ok = ceilingUUID(tie)
		}
		if query.After = (&keyset.Position{Time: m.list.Time.Typed(ms + 1)}); ok {
			query.After = &keyset.Position{Time: m.list.Time.Typed(ms), Tie: m.list.Tie.Typed(tie)}
		}
	}
	b := keyset.Builder{Dialect: m.admissions.Dialect}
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
