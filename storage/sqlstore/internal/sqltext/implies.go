package sqltext

import (
	"slices"
	"strings"
)

// Implies reports whether each AND-ed term of predicate is also one of
// condition. Both are about the named table, and either may be a whole
// CREATE INDEX statement. It sees through what a catalogue does to a condition:
// letter case, quotes, casts of literals and outer parentheses.
func (s Syntax) Implies(table, condition, predicate string) bool {
	have, want := terms(s.words(table, condition)), s.words(table, predicate)
	return len(want) > 0 && !slices.ContainsFunc(terms(want), func(t string) bool { return !slices.Contains(have, t) })
}

// words returns the tokens of sql in a normal form, or none if it is malformed.
func (s Syntax) words(table, sql string) (out []string) {
	list, _ := s.tokens(sql)
	for _, token := range list {
		if token[0] != '\'' {
			token = strings.ToLower(strings.Trim(strings.TrimSpace(token), "\"`"))
		}
		switch n := len(out); {
		case token == "":
		case token == "!=":
			out = append(out, "<>")
		case token == "." && n > 0 && strings.EqualFold(out[n-1], table):
			out = out[:n-1]
		case n > 1 && out[n-1] == "::" && out[n-2][0] == '\'':
			out = out[:n-1]
		case token == "text" && n > 3 && out[n-1] == "::" && out[n-2] == ")" && out[n-4] == "(":
			out = append(out[:n-4], out[n-3]) // a varchar column
		default:
			out = append(out, token)
		}
	}
	if len(out) > 0 && out[0] == "create" {
		return out[slices.Index(out, "where")+1:]
	}
	return out
}

// terms splits a condition at each AND that binds least.
func terms(list []string) []string {
	depth, enclosed, and := 0, len(list) > 2, -1
	for i, word := range list {
		if depth += nesting(word); depth > 0 {
			continue
		}
		enclosed = enclosed && i == len(list)-1
		switch word {
		case "or", "xor", "between", "case":
			return []string{strings.Join(list, " ")}
		case "and":
			and = i
		}
	}
	switch {
	case enclosed:
		return terms(list[1 : len(list)-1])
	case and >= 0:
		return append(terms(list[:and]), terms(list[and+1:])...)
	}
	return []string{strings.Join(list, " ")}
}
