package bundled

import (
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage/sqlstore/internal/expr"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// condition returns the test that s selects a run, but for its id. Lists and counts both use
// it, for whatever part of a filter their index does not serve. Of an expression it may
// let too many runs through; see [Tables.CanTally].
//
// Inside coalesce no index can serve it, and a planner takes it to hold for every other run.
func (t *Tables) condition(s *stored.Selection) sqltext.Cond {
	var tests []sqltext.Cond
	if s.Statuses != 0 {
		tests = append(tests, hasStatus(s.Statuses))
	}
	if s.Workflows != nil {
		tests = append(tests, isAmong("workflow_id", s.Workflows))
	}
	if s.Named != nil {
		tests = append(tests, namedCondition(s.Named))
	}
	tests = append(tests, inRange(paging.ByCreation, s.Created)...)
	if s.HasFinished {
		tests = append(tests, hasFinishTime)
		tests = append(tests, inRange(paging.ByFinish, s.Finished)...)
	}
	for _, label := range s.Labels {
		tests = append(tests, t.labelCondition(label))
	}
	if s.Text != nil {
		tests = append(tests, t.hasWords(string(s.Text)))
	}
	if s.Expr != nil {
		tests = append(tests, expr.Compile(s.Expr, t.testSQL).Cond)
	}
	return sqltext.Format("coalesce(%s, false)", sqltext.And(tests...))
}

var hasFinishTime = sqltext.Text("finished_at IS NOT NULL")

func isAmong(column string, values []string) sqltext.Cond {
	if len(values) == 0 {
		return sqltext.Text("false")
	}
	return sqltext.Join(column+" IN (", ", ", ")", values...)
}

func namedCondition(w *filter.Workflows) sqltext.Cond {
	var names, ids []string
	for _, name := range w.Names {
		names = append(names, toASCII(name))
		if filter.ValidateWorkflowID(name) == nil {
			ids = append(ids, name)
		}
	}
	unnamed := sqltext.Format("workflow_name = '' AND %s", isAmong("workflow_id", ids))
	return sqltext.Or(isAmong("workflow_id", w.IDs), isAmong("workflow_name", names), unnamed)
}

func inRange(sort paging.Sort, r filter.Range) (tests []sqltext.Cond) {
	if !r.Since.IsZero() {
		tests = append(tests, sqltext.Compare(timeColumn(sort), ">=", timeValue(sort, r.Since)))
	}
	if !r.Until.IsZero() {
		tests = append(tests, sqltext.Compare(timeColumn(sort), "<", timeValue(sort, r.Until)))
	}
	return tests
}

// labelsHave returns the condition that the column labels holds some text.
func (t *Tables) labelsHave(text string) sqltext.Cond {
	return sqltext.Format(t.flavor.position+"(labels, %s) > 0", text)
}

func (t *Tables) labelCondition(label filter.Label) sqltext.Cond {
	var alternatives []sqltext.Cond
	for _, value := range label.Values {
		key := labelKey(filter.Pair{Name: label.Name, Value: value})
		alternatives = append(alternatives, t.labelsHave(" "+key+" "))
	}
	if label.Any {
		alternatives = append(alternatives, t.labelsHave(" "+label.Name+":"))
	}
	if label.None {
		alternatives = append(alternatives, sqltext.Not(t.labelsHave(" "+label.Name+":")))
	}
	return sqltext.Or(alternatives...)
}
