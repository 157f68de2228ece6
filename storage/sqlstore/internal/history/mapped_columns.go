package history

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
)

// mappedColumns are what the names of a [Mapping] stand for in the catalogue.
type mappedColumns struct {
	admissions                                 *catalog.Table
	project, pack, workflow, runID, admittedAt *dialect.Column

	runs                *catalog.Table // nil if the admissions hold everything
	runsID, runsProject *dialect.Column

	state []string // the SQL for each of stateColumns
}

// A keyType is what a column may hold if rows are found by it.
type keyType struct {
	kinds []dialect.Kind
	words string
}

var (
	textKey    = keyType{[]dialect.Kind{dialect.Text}, "text"}
	integerKey = keyType{[]dialect.Kind{dialect.Integer}, "integers"}
	runKey     = keyType{[]dialect.Kind{dialect.Text, dialect.UUID}, "text or UUIDs"}
	projectKey = keyType{[]dialect.Kind{dialect.Text, dialect.UUID, dialect.Integer}, "text, UUIDs or integers"}
)

// resolve finds the mapping's columns, and checks their types.
func (m *Mapping) resolve(flavor *Flavor, admissions, runs *catalog.Table) (*mappedColumns, error) {
	var problems []error
	key := func(table *catalog.Table, field, name string, want keyType) *dialect.Column {
		column, err := keyColumn(table, field, name, want)
		problems = append(problems, err)
		return column
	}
	c := &mappedColumns{
		admissions: admissions,
		project:    key(admissions, "ProjectID", cmp.Or(m.ProjectID, "project_id"), projectKey),
		pack:       key(admissions, "PackageName", cmp.Or(m.PackageName, "package_name"), textKey),
		workflow:   key(admissions, "WorkflowID", cmp.Or(m.WorkflowID, "workflow_id"), textKey),
		runID:      key(admissions, "RunID", cmp.Or(m.RunID, "run_id"), runKey),
		admittedAt: key(admissions, "AdmittedAtMs", cmp.Or(m.AdmittedAtMs, "admitted_at_ms"), integerKey),
		runs:       runs,
	}
	if runs != nil {
		c.runsID = key(runs, "RunsID", cmp.Or(m.RunsID, "id"), runKey)
		c.runsProject = key(runs, "RunsProjectID", cmp.Or(m.RunsProjectID, "project_id"), projectKey)
	}
	if err := errors.Join(problems...); err != nil {
		return nil, err
	}
	for i, field := range m.stateFields() {
		text, err := c.stateSQL(flavor, field, stateColumns[i])
		if err != nil {
			return nil, fmt.Errorf("HistoryTables.%s: %w", field.name, err)
		}
		c.state = append(c.state, text)
	}
	return c, nil
}

func keyColumn(table *catalog.Table, field, name string, want keyType) (*dialect.Column, error) {
	column := table.Column(name)
	switch {
	case column == nil:
		return nil, fmt.Errorf("HistoryTables.%s is %q, which is no column of %s", field, name, table.Name)
	case !slices.Contains(want.kinds, column.Kind):
		return nil, fmt.Errorf("HistoryTables.%s: column %s has the type %q, but must hold %s", field, name, column.Type, want.words)
	case column.IgnoresCase:
		return nil, fmt.Errorf("HistoryTables.%s: in column %s, different texts can be equal", field, name)
	}
	return column, nil
}

// A stateField is a field of a Mapping that gives one of stateColumns.
type stateField struct {
	name   string
	given  string // a column, an expression, or nothing
	isText bool   // or else an integer
}

// stateFields returns them in the order of stateColumns.
func (m *Mapping) stateFields() []stateField {
	return []stateField{
		{name: "Status", given: m.Status, isText: true},
		{name: "Version", given: m.Version},
		{name: "EventSequence", given: m.EventSequence},
		{name: "StepCount", given: m.StepCount},
		{name: "QueuedAtMs", given: m.QueuedAtMs},
		{name: "StartedAtMs", given: m.StartedAtMs},
		{name: "FinishedAtMs", given: m.FinishedAtMs},
		{name: "CancelRequestedAtMs", given: m.CancelRequestedAtMs},
		{name: "CancelReason", given: m.CancelReason, isText: true},
	}
}

// stateSQL takes a field for a column of the runs, else for one of the admissions,
// else for an expression.
func (c *mappedColumns) stateSQL(flavor *Flavor, field stateField, defaultName string) (string, error) {
	name := cmp.Or(field.given, defaultName)
	column := c.admissions.Column(name)
	if c.runs != nil {
		column = cmp.Or(c.runs.Column(name), column)
	}
	switch {
	case column != nil && (field.isText || column.Kind == dialect.Integer):
		return column.Read(), nil
	case column != nil:
		return "", fmt.Errorf("column %s has the type %q; give an expression that makes an integer of it", name, column.Type)
	case field.given == "":
		return "", fmt.Errorf("there is no column %s; name another, or give an expression", name)
	}
	expression, err := c.admissions.Dialect.Traits().Syntax.Parse(field.given)
	switch {
	case err != nil:
		return "", err
	case len(expression.Args) > 0:
		return "", errors.New("an expression cannot have arguments")
	case field.isText:
		return "(" + expression.Texts[0] + ")", nil
	}
	return "(" + expression.Texts[0] + ")" + flavor.asInteger, nil
}
