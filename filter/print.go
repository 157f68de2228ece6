package filter

import (
	"strings"
	"unicode"
)

// String implements [Expr].
func (t Test) String() string {
	if t.Field != FieldText {
		return string(t.Field) + ":" + t.operand()
	}
	name, value, _ := strings.Cut(t.Value, ":")
	isTest := name != "" && value != ""
	if isTest || isKeyword(t.Value) || strings.HasPrefix(t.Value, "-") || strings.ContainsFunc(t.Value, endsWord) {
		return quote(t.Value)
	}
	return t.Value
}

// operand returns what follows the colon.
func (t Test) operand() string {
	value := t.Value
	switch {
	case int(t.Op) >= len(marks):
		return "?" + value
	case t.Op == Present && value == "":
	case value == "", strings.ContainsFunc(value, endsValue), strings.ContainsAny(value[:1], "<>"):
		value = quote(value)
	}
	return marks[t.Op].before + value + marks[t.Op].after
}

// String implements [Expr].
func (a And) String() string {
	parts := make([]string, len(a))
	for i, part := range a {
		parts[i] = part.String()
		if anyOf, ok := part.(Or); ok && len(a) > 1 && !anyOf.isList() {
			parts[i] = "(" + parts[i] + ")"
		}
	}
	return strings.Join(parts, " ")
}

// String implements [Expr]. Neighbours that test one field are written as a list, field:a,b.
func (o Or) String() string {
	var b strings.Builder
	for i, part := range o {
		switch {
		case i == 0:
			b.WriteString(part.String())
		case o[i-1 : i+1].isList():
			b.WriteString("," + part.(Test).operand())
		default:
			b.WriteString(" OR " + part.String())
		}
	}
	return b.String()
}

// isList reports whether o has only tests of one field that has a name.
func (o Or) isList() bool {
	for _, part := range o {
		t, ok := part.(Test)
		if !ok || t.Field == FieldText || t.Field != o[0].(Test).Field {
			return false
		}
	}
	return true
}

// String implements [Expr].
func (n Not) String() string {
	_, isAnd := n.Expr.(And)
	anyOf, isOr := n.Expr.(Or)
	if isAnd || isOr && !anyOf.isList() {
		return "-(" + n.Expr.String() + ")"
	}
	return "-" + n.Expr.String()
}

var escaper = strings.NewReplacer(`\`, `\\`, `"`, `\"`)

func quote(s string) string { return `"` + escaper.Replace(s) + `"` }

func isKeyword(s string) bool { return s == "AND" || s == "OR" || s == "NOT" }

// endsWord and endsValue report whether a word, or a value, that has no quotes ends before r.
func endsWord(r rune) bool  { return unicode.IsSpace(r) || r == '(' || r == ')' || r == '"' }
func endsValue(r rune) bool { return endsWord(r) || r == ',' || r == '*' }
