package table

import (
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/clock"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/condition"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
	"github.com/listruns/listruns/tenant"
)

// A Problem is explained at sqlstore.RowError.
type Problem struct {
	ID    string
	Cause Cause
	Err   error
}

// A Cause is a kind of [Problem].
type Cause string

// These are explained at sqlstore.Cause.
const (
	CauseTime     Cause = "time"
	CauseInvalid  Cause = "invalid"
	CauseID       Cause = "id"
	CauseWorkflow Cause = "workflow"
	CauseStatus   Cause = "status"
	CauseColumn   Cause = "column"
	CauseMember   Cause = "member"
)

// A row turns the rows of a statement into runs, one after another in the same memory.
type row struct {
	mapping *mapping.Mapping

	selected []string // all but the members
	dest     []any

	// Scanning into RawBytes also keeps database/sql from closing the rows at a
	// deadline while the other values still point into the driver's buffer.
	status                               sql.RawBytes
	created, id, tie, workflow, finished *mapping.Value
	tenants                              []*mapping.Value
	labels                               []labelValue
	invented                             *mapping.Value
	members                              []*mapping.Value

	undeclared storage.Members // that no function may fill in
	terms      filter.Terms    // of the query

	storedID string
	run      storage.Run
	own      filter.Labels // the memory of run.Labels
	problems []Problem
}

type labelValue struct {
	label *mapping.Label
	value *mapping.Value
}

// newRow returns a row without the members in drop, where the mapping can tell.
func newRow(m *mapping.Mapping, drop storage.Members) *row {
	r := &row{mapping: m, selected: []string{m.Status.Selected(m.Status.Column)}}
	r.dest = []any{&r.status}
	r.created, r.tie, r.workflow = r.add(m.Created.Selected()), r.add(m.Tie.Selected()), r.add(m.Workflow.Read())
	r.id = r.tie
	if m.Tie.Column.Read() != m.ID.Read() {
		r.id = r.add(m.ID.Read())
	}
	for _, c := range m.Tenants {
		r.tenants = append(r.tenants, r.add(c.Read()))
	}
	if m.Finished != nil {
		r.finished = r.add(m.Finished.Selected())
	}
	for _, l := range m.Labels {
		if l.Member&drop == 0 {
			r.labels = append(r.labels, labelValue{l, r.add(l.Selected)})
		}
	}
	if m.Invented != nil && m.Invented.Member&drop == 0 {
		r.invented = r.add(m.Invented.Selected)
	}
	if slices.ContainsFunc(m.Members, func(x *mapping.Member) bool { return x.ByHost }) {
		r.undeclared = storage.AllMembers
	}
	for _, x := range m.Members {
		r.undeclared &^= x.Fills
		if !x.Declared {
			r.undeclared = 0
		}
		if x.Fills == 0 || x.Fills&^drop != 0 {
			r.addMember(x)
		}
	}
	return r
}

func (r *row) add(column string) *mapping.Value {
	v := new(mapping.Value)
	r.selected, r.dest = append(r.selected, column), append(r.dest, v)
	return v
}

func (r *row) addMember(x *mapping.Member) {
	v := &mapping.Value{Member: x}
	r.members, r.dest = append(r.members, v), append(r.dest, v)
}

// columns returns what to select for r.dest; see [mapping.Member.Selected].
func (r *row) columns(maxSize int) []string {
	columns := slices.Clip(r.selected)
	for _, v := range r.members {
		columns = append(columns, v.Member.Selected(maxSize))
	}
	return columns
}

// place returns the position of the row that has been scanned, in the order of a clock, or why it has none.
// condition.Listable says the same in SQL.
func (r *row) place(order *clock.Clock) (storage.Position, *Problem) {
	m := r.mapping
	r.run, r.problems, r.storedID = storage.Run{}, r.problems[:0], ""
	switch {
	case r.id.Src == nil:
	case r.id == r.tie:
		r.storedID = m.Tie.Stored(r.id)
	default:
		r.storedID = r.id.Text()
	}
	created, skipped, err := m.Created.Read(r.created.Src)
	if err != nil {
		return storage.Position{}, &Problem{r.storedID, CauseTime, err}
	}
	at := created
	if order != m.Created {
		if at, skipped, err = order.Read(r.finished.Src); err != nil {
			return storage.Position{}, &Problem{r.storedID, CauseTime, fmt.Errorf("the finish time: %w", err)}
		}
	}
	key, err := r.tieKey()
	if err != nil {
		return storage.Position{}, &Problem{r.storedID, CauseInvalid, err}
	}
	r.run.CreatedAt, r.run.TieKey = created, skipped+key
	return storage.Position{CreatedAt: at, TieKey: r.run.TieKey}, nil
}

func (r *row) tieKey() (string, error) {
	m := r.mapping
	if r.id.Src != nil && r.tie.Src != nil {
		return m.Tie.Key(r.tie)
	}
	name := m.Tie.Source.Name
	if r.id.Src == nil {
		name = m.ID.Name
	}
	return "", fmt.Errorf("column %s is NULL where %s is %s; give it a value, or leave such rows out by adding %s IS NOT NULL to Table.Where",
		name, m.Created.Source.Name, ident.Quote(r.created.Text()), m.Dialect.Traits().Quote(name))
}

// build completes the run of a row that has been placed.
func (r *row) build(cond *condition.Condition) {
	r.run.ID = tenant.RunID{Tenant: r.readTenant(cond), Opaque: r.readID()}
	workflow, name := r.readWorkflow()
	r.run.WorkflowID, r.run.Status = workflow, r.readStatus()
	r.fill()
	r.run.WorkflowName = name
	r.readFinish()
	r.readLabels(cond.Tenant)
}

var errNull = errors.New("it is NULL")

func (r *row) report(cause Cause, err error) {
	r.problems = append(r.problems, Problem{r.storedID, cause, err})
}

// readTenant encodes the row's tenant only if that is not the one that was asked for.
func (r *row) readTenant(cond *condition.Condition) tenant.ID {
	if slices.EqualFunc(r.tenants, cond.StoredTenant, (*mapping.Value).Is) {
		return cond.Tenant
	}
	var parts []string
	for _, v := range r.tenants {
		parts = append(parts, v.Text())
	}
	return tenant.ID(r.mapping.Codecs.Tenant.Encode(strings.Join(parts, codec.Separator)))
}

func (r *row) readID() string {
	opaque, ok := r.mapping.OpaqueOf(r.storedID)
	if !ok {
		r.report(CauseID, fmt.Errorf("its name %s is not %s", ident.Quote(r.mapping.Codecs.ID.Encode(r.storedID)), ident.OpaqueRule))
	}
	return opaque
}

func (r *row) readWorkflow() (id, name string) {
	if r.workflow.Src == nil {
		r.report(CauseWorkflow, errNull)
		return r.mapping.Spec.OtherWorkflow, ""
	}
	return r.mapping.WorkflowOf(r.workflow.Text())
}

func (r *row) readStatus() filter.Status {
	status, mapped, stored := r.mapping.Status.Read(r.status)
	switch {
	case mapped:
	case stored == nil:
		r.report(CauseStatus, errNull)
	default:
		r.report(CauseStatus, fmt.Errorf("%s is not mapped", ident.Quote(stored)))
	}
	return status
}

// readFinish overrules what a function of Table.Columns has set, since a filter would not see that.
// A run that is running again has no finish time, whatever its row has kept.
func (r *row) readFinish() {
	run, unfinished := &r.run, !r.run.Status.Finished()
	if r.finished != nil || unfinished {
		run.CompletedAt, run.Omitted = time.Time{}, run.Omitted&^storage.MemberCompletedAt
	}
	if r.finished == nil || unfinished || r.finished.Src == nil {
		return
	}
	at, _, err := r.mapping.Finished.Read(r.finished.Src)
	switch {
	case err == nil:
		run.CompletedAt = at
	case !errors.Is(err, clock.ErrUnset):
		run.Omitted |= storage.MemberCompletedAt
		r.report(CauseColumn, fmt.Errorf("%s: %w", r.mapping.Spec.FinishedAt, err))
	}
}

// readLabels puts the labels in the run. They too overrule a function of Table.Columns.
func (r *row) readLabels(t tenant.ID) {
	if r.own == nil {
		r.own = filter.Labels{}
	}
	clear(r.own)
	if r.invented == nil { // which has the last word on every name
		maps.Copy(r.own, r.run.Labels)
	} else if err := r.mapping.AddInvented(r.own, r.invented); err != nil {
		r.report(CauseColumn, err)
	}
	for _, l := range r.labels {
		values, err := r.mapping.ValuesOf(l.label, t, l.value)
		if err != nil {
			r.report(CauseColumn, fmt.Errorf("label %s: %w", l.label.Name, err))
		}
		if l.label.Name == filter.LabelSubject && (l.value.Src == nil || l.value.Is("") || err != nil) {
			r.run.Owner.Subject = storage.Subject{} // all of it is the legacy one
		}
		if l.label.Member == storage.MemberLabels {
			r.own[l.label.Name] = values
		} else {
			r.derive(l.label.Name, t, values)
		}
	}
	if err := trim(r.own, storage.MaxLabelValues, r.terms); err != nil {
		r.run.Omitted |= storage.MemberLabels
		r.report(CauseColumn, fmt.Errorf("labels: %w", err))
	}
	r.run.Labels = nil
	if len(r.own) > 0 {
		r.run.Labels = r.own
	}
}

// derive sets the member that a derived label comes from.
func (r *row) derive(name string, t tenant.ID, values []string) {
	run, value := &r.run, ""
	if len(values) > 0 {
		value = values[0]
	}
	switch name {
	case filter.LabelTag:
		tags := filter.Labels{name: values}
		if err := trim(tags, record.MaxTags, r.terms); err != nil {
			run.Omitted |= storage.MemberTags
			r.report(CauseColumn, fmt.Errorf("tags: %w", err))
		}
		run.Tags = tags[name]
	case filter.LabelParent:
		run.ParentRunID = tenant.RunID{}
		if value != "" {
			run.ParentRunID = tenant.RunID{Tenant: t, Opaque: value[len(t)+len("/"):]}
		}
	case filter.LabelWorkspace:
		run.Owner.Workspace = value
	case filter.LabelSubject:
		if run.Owner.Subject.Issuer == "" {
			run.Owner.Subject = storage.LegacySubject()
		}
		run.Owner.Subject.ID = value
	case filter.LabelError:
		switch {
		case value == "" && run.Error != nil:
			run.Error, run.Omitted = nil, run.Omitted|storage.MemberError
			r.report(CauseColumn, errors.New("label error: it has no value, but a function of Table.Columns gives the run an error"))
		case run.Error != nil:
			run.Error.Code = value
		case value != "":
			run.Error = &storage.RunError{Code: value}
		}
	}
}
