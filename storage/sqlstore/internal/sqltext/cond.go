package sqltext

import "strings"

// A Cond is a piece of SQL with values bound between its texts. It has one
// more text than values. A value never becomes part of the SQL.
type Cond struct {
	Texts  []string
	Values []any
}

// Text returns a Cond without values.
func Text(sql string) Cond { return Cond{Texts: []string{sql}} }

// Compare returns "expr op value".
func Compare(expr, op string, value any) Cond {
	return Cond{[]string{expr + " " + op + " ", ""}, []any{value}}
}

// Format returns format with a value in place of each %s. A value that is a Cond
// stands there as SQL.
func Format(format string, values ...any) Cond {
	return Cond{strings.Split(format, "%s"), values}
}

// And returns the condition that all of conds hold. None may have an OR outside parentheses.
func And(conds ...Cond) Cond {
	if len(conds) == 0 {
		return Text("1 = 1")
	}
	return Join("", " AND ", "", conds...)
}

// Wrap returns value between two texts.
func Wrap(before string, value any, after string) Cond {
	return Cond{[]string{before, after}, []any{value}}
}

// Join returns values, each of which may be a Cond, with a separator between them.
func Join[V any](before, separator, after string, values ...V) Cond {
	c := Cond{Texts: []string{before}}
	for _, v := range values {
		c.Texts, c.Values = append(c.Texts, separator), append(c.Values, v)
	}
	c.Texts[len(values)] = after
	return c
}

// Or returns the condition that any of conds holds, which none does if there are none.
func Or(conds ...Cond) Cond {
	if len(conds) == 0 {
		return Text("1 = 0")
	}
	if len(conds) == 1 {
		return conds[0]
	}
	return Join("(", " OR ", ")", conds...)
}

// Not returns the condition that cond does not hold, which is also so where it is NULL.
func Not(cond Cond) Cond { return Wrap("(", cond, ") IS NOT TRUE") }

// Quote returns a literal of text. Some databases read a backslash in it as an escape.
func Quote(text string) string { return "'" + strings.ReplaceAll(text, "'", "''") + "'" }
