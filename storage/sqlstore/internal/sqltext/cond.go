package sqltext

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

// And returns "a AND b".
func And(a, b Cond) Cond { return Cond{[]string{"", " AND ", ""}, []any{a, b}} }

// Wrap returns value between two texts.
func Wrap(before string, value any, after string) Cond {
	return Cond{[]string{before, after}, []any{value}}
}
