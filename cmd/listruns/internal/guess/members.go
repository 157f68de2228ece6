package guess

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/listruns/listruns/cmd/listruns/internal/source"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/storage/sqlstore"
)

var errorNames = words(
	`(last_)?(error|err|failure|exception)_(message|msg|text)`, `(last_)?(error|err|exception|failure)`, `errors`,
	`(last_)?(failure|fail|failed|error|err)_(reason|cause|details?|info|summary|description|log|output|data)`, `(error_)?(traceback|backtrace|stack_?trace)`,
)

const errorKinds = source.Text | source.JSON | source.Array | source.Bytes

func (g *guesser) failure() {
	if g.given.Error != "" {
		g.fault = g.expression("--error", g.given.Error)
	} else {
		g.fault = g.choose("Members", "--error", keep(g.find(errorNames, errorKinds), g.isReadable))
	}
	if g.fault == nil {
		return
	}
	g.faultIsOfAnAttempt = strings.HasPrefix(strings.ToLower(g.fault.Name), "last")
	if g.system == nil || g.t.Column(g.fault.Name) != nil {
		g.fault = g.message(g.fault)
	}
	g.Table.Members[g.fault.Name] = storage.MemberError
}

// outputNames are those of columns that hold the error of a run that failed, and something else otherwise.
var outputNames = words(`stderr|std_err`, `(status|state|exit|result)_(message|msg|reason|details?)|reason`, `output|result`)

// failureByStatus is for a table that has no column just for errors.
func (g *guesser) failureByStatus() {
	if g.given.Error != "" || g.fault != nil {
		return
	}
	failed := g.failedCondition()
	for _, c := range keep(g.find(outputNames, errorKinds), g.isReadable) {
		message := sqlColumn("CASE WHEN " + failed + " THEN " + g.message(c).SQL + " END")
		values, _, _ := g.values(message)
		if len(values) > 0 || outputNames.rank(g.names[c]...) == 0 {
			g.Table.Members[message.Name] = storage.MemberError
			g.doubt("Members", "No column is just for errors, so a failed run shows its %s; --error takes another column, SQL or none.", c.Name)
			return
		}
	}
	g.doubt("Members", "No column looks like an error, so failed runs show no reason; --error names a column, or SQL that reads another table.")
}

// failedCondition returns the condition that a row is listed as failed.
func (g *guesser) failedCondition() string {
	status := cmp.Or(g.t.Column(g.Table.Status), sqlColumn(g.Table.Status)).SQL
	literals := []string{"NULL"} // a list may not be empty
	for _, stored := range slices.Sorted(maps.Keys(g.Table.Statuses)) {
		if g.Table.Statuses[stored] == filter.Failed && !strings.Contains(stored, `\`) {
			literals = append(literals, source.Literal(stored))
		}
	}
	if len(literals) > 1 {
		literals = literals[1:]
	}
	condition := status + " IN (" + strings.Join(literals, ", ") + ")"
	for _, rule := range g.Table.StatusRules {
		if rule.Status == filter.Failed {
			condition += fmt.Sprintf(" OR %s = %s AND (%s)", status, source.Literal(rule.Stored), rule.If)
		}
	}
	return condition
}

// isReadable reports whether c holds text or JSON, and not some program's binary encoding.
func (g *guesser) isReadable(c *source.Column) bool { return c.Kind != source.Bytes || g.isJSONB(c) }

// isJSONB reports whether c has values in SQLite's binary JSON.
func (g *guesser) isJSONB(c *source.Column) bool {
	if g.t.Dialect != sqlstore.SQLite {
		return false
	}
	values, _, _ := g.values(oneIf("json_valid(" + c.SQL + ", 8)"))
	return slices.Contains(values, "1")
}

// message returns the text in a column of errors, and of an array its last element. JSON stays
// whole, since its headline is found when it is shown.
func (g *guesser) message(c *source.Column) *source.Column {
	text, isJSON := c.SQL, c.Kind == source.JSON
	if c.Kind == source.Array {
		text, isJSON = fmt.Sprintf("%s[cardinality(%[1]s)]", c.SQL), strings.HasPrefix(c.Type, "_json")
	}
	values, _, _ := g.values(sqlColumn(text))
	switch {
	case g.isJSONB(c):
		text = fmt.Sprintf("CASE WHEN json_valid(%s, 9) THEN json(%[1]s) END", c.SQL)
	case isJSON && g.t.Dialect == sqlstore.PostgreSQL:
		text += " #>> '{}'"
	case isJSON && g.t.Dialect == sqlstore.MySQL:
		text = "json_unquote(" + text + ")"
	case isJSON || slices.ContainsFunc(values, looksLikeJSON):
	case c.Kind == source.Array:
		return sqlColumn(text)
	default:
		return c
	}
	return sqlColumn("nullif(nullif(nullif(" + text + ", '{}'), '[]'), 'null')")
}

func looksLikeJSON(start string) bool {
	return start == "[]" || strings.HasPrefix(strings.TrimPrefix(start, "["), "{")
}

// filled returns the condition that a column of errors has one.
func filled(c *source.Column) string { return c.SQL + " <> ''" }

var inputNames = words(`inputs?|args|arguments|params|parameters`, `payload|conf`)

// inputs are shown only on request, as they often hold secrets.
func (g *guesser) inputs() {
	if g.given.Inputs != "" {
		if c := g.expression("--inputs", g.given.Inputs); c != nil {
			g.Table.Members[c.Name] = storage.MemberInputs
		}
		return
	}
	for _, c := range g.find(inputNames, source.JSON|source.Text) {
		if g.allStartWith(c, "{") {
			g.doubt("Members", "%s is left out, since inputs may hold secrets; --inputs %[1]s shows it.", c.Name)
			return
		}
	}
}

// allStartWith reports whether c has values, and each but JSON's null has a prefix.
func (g *guesser) allStartWith(c *source.Column, prefix string) bool {
	values, _, _ := g.values(c)
	values = slices.DeleteFunc(values, func(v string) bool { return v == "null" })
	return len(values) > 0 && !slices.ContainsFunc(values, func(v string) bool { return !strings.HasPrefix(v, prefix) })
}
