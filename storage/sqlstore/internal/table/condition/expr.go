package condition

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/names"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/expr"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// addExpr puts an expression of the filter language in the condition.
func (c *compiler) addExpr(e filter.Expr) {
	s := expr.Compile(e, c.exprTest)
	c.out.Tests = append(c.out.Tests, s.Cond)
	if !s.Exact {
		c.out.Recheck, c.out.Sure = append(c.out.Recheck, e), s.Sure
	}
}

func exactly(cond sqltext.Cond) expr.SQL { return expr.SQL{Cond: cond, Exact: true} }
func atMost(cond sqltext.Cond) expr.SQL  { return expr.SQL{Cond: cond} }
func (t test) asExpr() expr.SQL          { return expr.SQL{Cond: t.sql, Exact: !t.narrowsOnly} }

// exprTest returns one test of an expression in SQL.
func (c *compiler) exprTest(t filter.Test) expr.SQL {
	info, key := t.Field.Info()
	switch info.Name {
	case filter.FieldStatus:
		return exactly(c.statuses(scan.Statuses(t)).Cond())
	case filter.FieldWorkflow:
		return c.workflowTest(t)
	case filter.FieldID:
		return c.idTest(t)
	case filter.FieldMessage, filter.FieldCause:
		return c.messageTest(t)
	case filter.FieldCreated:
		return exactly(c.m.Created.Within(scan.Times(t)))
	case filter.FieldStarted:
		return c.startedTest(t)
	case filter.FieldFinished:
		if c.m.Finished != nil {
			return exactly(sqltext.And(c.m.Finished.Within(scan.Times(t)), c.hasFinished()))
		}
	case filter.FieldDuration:
		return c.durationTest(t)
	case filter.FieldInputs:
		return c.jsonTest(t, storage.MemberInputs, key)
	case filter.FieldMetadata:
		return c.jsonTest(t, storage.MemberMetadata, key)
	case filter.FieldLabel:
		s := c.labelTest(t, key)
		s.Exact = s.Exact && key != filter.LabelError // as for its message
		return s
	case filter.FieldText:
		return c.text(filter.Text(t.Value)).asExpr()
	}
	return expr.Unknown
}

// onText returns the condition that a column's text meets a test, byte for byte. It reports
// false if SQL cannot tell: for a number, or for what may stand for broken text.
func (c *compiler) onText(column *dialect.Column, t filter.Test) (sqltext.Cond, bool) {
	d, traits := c.m.Dialect, c.m.Dialect.Traits()
	text, value := sqltext.Text(column.Bytes()), d.Arg(&dialect.Column{Kind: dialect.Bytes}, t.Value)
	length := func(of any) sqltext.Cond { return sqltext.Format(traits.Length, of) }
	switch {
	case strings.Contains(t.Value, "\uFFFD"):
	case t.Op == filter.Present:
		return sqltext.Text(column.Size() + " > 0"), true
	case t.Op != filter.Equal && expr.Operator(t.Op) != "":
	case !c.canEncode(t.Value):
		return sqltext.Or(), true
	case t.Op == filter.Equal:
		return sqltext.And(sqltext.Text(column.Size()+" > 0"), column.SameBytes(t.Value)), true
	case t.Op == filter.Contains:
		return sqltext.Format(traits.Contains, text, value), true
	case t.Op == filter.Suffix:
		return sqltext.Format("substr(%s, %s - %s + 1) = %s", text, length(text), length(value), value), true
	case column.Kind == dialect.Text && column.Name != "": // which an index may hold
		return sqltext.And(d.Begins(column, t.Value), sqltext.Format("substr(%s, 1, %s) = %s", text, length(value), value)), true
	default:
		return sqltext.Format("substr(%s, 1, %s) = %s", text, length(value), value), true
	}
	return sqltext.Cond{}, false
}

// workflowTest looks at the stored workflow, which is its name. Its id is the same but for escapes.
func (c *compiler) workflowTest(t filter.Test) expr.SQL {
	m, column := c.m, c.m.Workflow
	if t.Op == filter.Present {
		return exactly(sqltext.And())
	}
	if t.Op == filter.Equal {
		w := filter.Workflows{Names: []string{t.Value}}
		if filter.ValidateWorkflowID(t.Value) == nil {
			w.IDs = w.Names
		}
		return c.workflows(w).asExpr()
	}
	named, ok := c.onText(column, t)
	if !ok || m.Codecs.Workflow != codec.Workflow() || column.Kind == dialect.Bytes || strings.Contains(t.Value, "~") {
		return expr.Unknown
	}
	// A longer name is not listed, and its id is a digest.
	short := sqltext.Text(fmt.Sprintf(m.Dialect.Traits().Length+" <= %d", column.Text(), ident.MaxWorkflowName))
	result := exactly(sqltext.And(named, short))
	switch inIDs := ident.All(t.Value, ident.Name); {
	case !inIDs: // an untyped database may hold broken text, which is no name
		result.Exact = !m.Dialect.Traits().Untyped
	case t.Op != filter.Prefix: // it may be found in an escape
		result = atMost(search{text: ident.Fold(t.Value)}.inName(column))
	}
	if t.Match(&filter.Facts{WorkflowID: m.Spec.OtherWorkflow}) {
		result.Cond = sqltext.Or(result.Cond, sqltext.Text(column.SQL+" IS NULL"))
	}
	return result
}

func (c *compiler) idTest(t filter.Test) expr.SQL {
	if t.Op != filter.Equal {
		return expr.Unknown
	}
	var each []sqltext.Cond
	for _, opaque := range names.OpaqueIDs(t.Value) {
		each = append(each, c.id(filter.ID(opaque)).sql)
	}
	return atMost(sqltext.Or(each...))
}

// onlySource returns the one key that fills in a member, if it needs no function of the host's.
// Otherwise it returns the SQL for a test of that member.
func (c *compiler) onlySource(member storage.Members) (*mapping.Member, expr.SQL) {
	sources := c.m.Sources(member)
	switch {
	case len(sources) == 0:
		return nil, exactly(sqltext.Or())
	case len(sources) > 1 || sources[0].ByHost:
		return nil, expr.Unknown
	}
	return sources[0], expr.SQL{}
}

// messageTest only narrows the rows, since an error that is too large to be listed meets no test.
func (c *compiler) messageTest(t filter.Test) expr.SQL {
	x, otherwise := c.onlySource(storage.MemberError)
	hasCode := c.m.Label(filter.LabelError) != nil // which stands for a message that is missing
	switch {
	case x == nil && !hasCode:
		return otherwise
	case x == nil || x.Column.Kind != dialect.Text:
		return expr.Unknown
	}
	narrow := c.onText
	if t.Field == filter.FieldCause {
		narrow = c.mayHaveCause
	}
	cond, ok := narrow(x.Column, t)
	if !ok {
		cond = x.Column.Present()
	}
	if hasCode {
		noMessage := sqltext.Not(sqltext.Text(x.Column.Size() + " > 0"))
		code, _ := c.label(filter.Label{Name: filter.LabelError, Any: true}) // the mapping has it
		cond = sqltext.Or(cond, sqltext.And(noMessage, code.sql))
	}
	return atMost(cond)
}

// mayHaveCause returns what a message must contain to meet a test of its cause, if that is known.
func (c *compiler) mayHaveCause(message *dialect.Column, t filter.Test) (sqltext.Cond, bool) {
	var alternatives []sqltext.Cond
	for _, texts := range cause.Traces(t.Value) {
		var all []sqltext.Cond
		for _, text := range texts {
			contains, _ := c.onText(message, filter.Test{Op: filter.Contains, Value: text}) // none has U+FFFD
			all = append(all, contains)
		}
		alternatives = append(alternatives, sqltext.And(all...))
	}
	return sqltext.Or(alternatives...), t.Op == filter.Equal && alternatives != nil
}

var (
	plainKey    = regexp.MustCompile(`^[\w-]{1,64}$`)
	maybeNumber = regexp.MustCompile(`^[-+.\d]`) // which has many spellings
)

// jsonTest can narrow the rows by a text under a key of the object itself.
func (c *compiler) jsonTest(t filter.Test, member storage.Members, path string) expr.SQL {
	x, otherwise := c.onlySource(member)
	if x == nil {
		return otherwise
	}
	d := c.m.Dialect
	from, key, text, readable := d.Entries(x.Column)
	meets, ok := c.onText(dialect.TextOf(d, text), t)
	if !readable || !ok || t.Op != filter.Equal || t.Value == "" || maybeNumber.MatchString(t.Value) || !plainKey.MatchString(path) {
		return atMost(x.Column.Present())
	}
	// JSON that the database cannot read has no entries, and Go may still find the value in it.
	found := sqltext.Format("(SELECT 1 FROM %s WHERE %s AND %s LIMIT 1) IS NOT NULL", sqltext.Text(from), dialect.TextOf(d, key).SameBytes(path), meets)
	return atMost(sqltext.And(x.Column.Present(), sqltext.Or(found, sqltext.Text("(SELECT 1 FROM "+from+" LIMIT 1) IS NULL"))))
}

func (c *compiler) labelTest(t filter.Test, name string) expr.SQL {
	l := c.m.Label(name)
	if l == nil || l.Value == nil {
		return expr.Unknown
	}
	term := filter.Label{Name: name, Any: true}
	if t.Op == filter.Equal {
		term = filter.Label{Name: name, Values: []string{t.Value}}
		if term.Validate() != nil {
			return exactly(sqltext.Or())
		}
	}
	asTerm, _ := c.label(term) // the mapping has it
	_, derived := record.Derived[name]
	encoded := derived && !slices.Contains([]string{filter.LabelTag, filter.LabelError}, name)
	switch {
	case t.Op == filter.Equal || t.Op == filter.Present:
		return asTerm.asExpr()
	case encoded:
		return atMost(asTerm.sql)
	}
	if cond, ok := c.onText(l.Value, t); ok {
		return exactly(c.hasValue(l, sqltext.And(cond, isValue(l.Value))).sql)
	}
	n, err := strconv.ParseInt(t.Value, 10, 64)
	if err != nil || l.Value.Kind != dialect.Integer || expr.Operator(t.Op) == "" {
		return atMost(asTerm.sql)
	}
	cond := sqltext.Compare(l.Value.SQL, expr.Operator(t.Op), l.Value.Arg(n))
	if c.m.Dialect.Traits().Untyped { // what is no number sorts after all that are
		return atMost(c.hasValue(l, sqltext.Or(cond, sqltext.Text(l.Value.SQL+" >= ''"))).sql)
	}
	return exactly(c.hasValue(l, cond).sql)
}
