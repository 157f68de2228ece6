package bundled

import (
	"encoding/base64"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/paging"
	"github.com/listruns/listruns/internal/scan"
	"github.com/listruns/listruns/internal/stored"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore/internal/expr"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// CanTally reports whether the database can tell exactly which runs a query selects.
// If not, they are listed, and the engine tests and counts them.
func (t *Tables) CanTally(q *storage.Query) bool {
	e, found := filter.Find[filter.Expr](q.Terms)
	return !found || expr.Compile(e, t.testSQL).Exact
}

// testSQL returns the SQL for one test of the filter language.
func (t *Tables) testSQL(test filter.Test) expr.SQL {
	info, key := test.Field.Info()
	switch info.Name {
	case filter.FieldStatus:
		return exactly(hasStatus(scan.Statuses(test)))
	case filter.FieldWorkflow:
		return t.workflowTest(test)
	case filter.FieldLabel:
		return t.labelTest(key, test)
	case filter.FieldText:
		return exactly(t.hasWords(strings.TrimSpace(test.Value)))
	case filter.FieldMessage:
		return t.messageTest(test)
	case filter.FieldCause:
		return t.labelTest(stored.LabelCause, test)
	case filter.FieldCreated:
		return exactly(sqltext.And(inRange(paging.ByCreation, scan.Times(test))...))
	case filter.FieldFinished:
		return exactly(sqltext.And(append(inRange(paging.ByFinish, scan.Times(test)), hasFinishTime)...))
	case filter.FieldDuration:
		return exactly(durationTest(test))
	}
	return expr.Unknown
}

func exactly(c sqltext.Cond) expr.SQL { return expr.SQL{Cond: c, Exact: true} }

// messageTest relies on each error having a message.
func (t *Tables) messageTest(test filter.Test) expr.SQL {
	hasError := sqltext.Text("error <> ''")
	if test.Op == filter.Present {
		return exactly(hasError)
	}
	return expr.SQL{Cond: sqltext.And(hasError, t.mayHaveText(test))}
}

func durationTest(test filter.Test) sqltext.Cond {
	if test.Op == filter.Present {
		return sqltext.Text("duration IS NOT NULL")
	}
	return sqltext.Compare("duration", expr.Operator(test.Op), int64(test.Duration()))
}

func hasStatus(set filter.StatusSet) sqltext.Cond {
	if set == 0 {
		return sqltext.Text("false")
	}
	return sqltext.Text("status IN " + statusList(set))
}

func (t *Tables) hasWords(text string) sqltext.Cond {
	return t.contains("coalesce(words, long_words)", []byte(ident.Fold(text)))
}

// mayHaveText narrows a test of a field whose values are among a run's words.
func (t *Tables) mayHaveText(test filter.Test) sqltext.Cond {
	if test.Value == "" || !slices.Contains([]filter.Op{filter.Equal, filter.Prefix, filter.Suffix, filter.Contains}, test.Op) {
		return expr.Unknown.Cond
	}
	return t.hasWords(test.Value)
}

func (t *Tables) workflowTest(test filter.Test) expr.SQL {
	var ids []string // text that can be no id, or the start of none, may not suit the database's encoding
	if filter.ValidateWorkflowID(test.Value) == nil {
		ids = append(ids, test.Value)
	}
	switch {
	case test.Op == filter.Present:
		return exactly(sqltext.And())
	case test.Op == filter.Equal && test.Value != "":
		return exactly(sqltext.Or(isAmong("workflow_id", ids), sqltext.Compare("workflow_name", "=", toASCII(test.Value))))
	case test.Op == filter.Prefix:
		return exactly(sqltext.Or(beginsWith("workflow_id", ids), beginsWith("workflow_name", asciiPrefixes(test.Value))))
	}
	return expr.SQL{Cond: t.mayHaveText(test)}
}

func beginsWith(column string, prefixes []string) sqltext.Cond {
	var alternatives []sqltext.Cond
	for _, prefix := range prefixes {
		alternatives = append(alternatives, sqltext.Compare("substr("+column+", 1, "+strconv.Itoa(len(prefix))+")", "=", prefix))
	}
	return sqltext.Or(alternatives...)
}

func (t *Tables) labelTest(name string, test filter.Test) expr.SQL {
	present := t.labelCondition(filter.Label{Name: name, Any: true})
	switch {
	case test.Op == filter.Present:
		return exactly(present)
	case test.Op == filter.Equal:
		return exactly(t.labelCondition(filter.Label{Name: name, Values: []string{test.Value}}))
	case test.Op == filter.Prefix:
		var alternatives []sqltext.Cond
		for _, prefix := range asciiPrefixes(test.Value) {
			alternatives = append(alternatives, t.labelsHave(" "+name+":"+prefix))
		}
		return exactly(sqltext.And(present, sqltext.Or(alternatives...)))
	case test.Op == filter.Less || test.Op == filter.Greater:
		// It needs a value other than the bound. That rules out nearly every run for attempt:>1.
		bound := " " + labelKey(filter.Pair{Name: name, Value: test.Value}) + " "
		return expr.SQL{Cond: sqltext.Format(t.flavor.position+"(replace(labels, %s, ' '), %s) > 0", bound, " "+name+":")}
	case name == filter.LabelSubject || name == stored.LabelCause: // which are not among the words
		return expr.SQL{Cond: present}
	}
	return expr.SQL{Cond: sqltext.And(present, t.mayHaveText(test))}
}

// asciiPrefixes returns the ways in which [toASCII] of a text can begin if, and only if, the
// text begins with a prefix. In base64, the last character may have bits of the next byte.
func asciiPrefixes(prefix string) (spellings []string) {
	if toASCII(prefix) == prefix {
		spellings = append(spellings, prefix)
	}
	length := base64.RawURLEncoding.EncodedLen(len(prefix))
	for next := 0; next < 256; next += 16 { // the last character has four of its bits at most
		spellings = append(spellings, "#"+base64.RawURLEncoding.EncodeToString(append([]byte(prefix), byte(next)))[:length])
	}
	return slices.Compact(spellings)
}
