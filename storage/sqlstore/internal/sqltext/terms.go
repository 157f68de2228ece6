package sqltext

import (
	"regexp"
	"slices"
	"strings"
)

// A Term is one of the conditions that AND joins, or an expression. Terms are
// compared without regard to what a catalogue does to them: letter case, quotes,
// the name of their table, casts of literals and outer parentheses.
type Term struct {
	SQL    string // as it was written
	tokens []string
	words  []string // the tokens in a normal form
}

// Terms splits a condition about the named table, or the predicate of a whole
// CREATE INDEX statement. A malformed one has none.
func (s Syntax) Terms(table, condition string) (terms []Term) {
	list, _ := s.tokens(condition)
	if list = trim(list); len(list) > 0 && strings.EqualFold(list[0], "create") {
		list = list[slices.IndexFunc(list, func(token string) bool { return strings.EqualFold(token, "where") })+1:]
	}
	for _, tokens := range conjuncts(list) {
		terms = append(terms, Term{strings.Join(tokens, ""), tokens, words(table, tokens)})
	}
	return terms
}

// Repeats reports whether predicate has terms, and condition has each of them too.
func (s Syntax) Repeats(table, condition, predicate string) bool {
	have, want := s.Terms(table, condition), s.Terms(table, predicate)
	for _, term := range want {
		if !slices.ContainsFunc(have, term.equal) {
			return false
		}
	}
	return len(want) > 0
}

// equal also takes PostgreSQL's = ANY (ARRAY[…]) for the IN (…) that it was written as.
func (t Term) equal(other Term) bool {
	spelling := func(t Term) string { return anyArray.ReplaceAllString(strings.Join(t.words, " "), "$1 $2 ( $3 )") }
	asWritten := strings.NewReplacer(" = any ( ", " in ( ", " <> all ( ", " not in ( ")
	return asWritten.Replace(spelling(t)) == asWritten.Replace(spelling(other))
}

var anyArray = regexp.MustCompile(`(=|<>) (any|all) \( (?:\( )?array \[ (.*?) \](?: \) :: text \[ \])? \)$`)

// Normal returns a spelling that all those of an expression share.
func (s Syntax) Normal(table, expression string) string {
	list, _ := s.tokens(expression)
	return strings.Join(words(table, trim(list)), " ")
}

// Mentions reports whether a text in the form of [Syntax.Normal] names a column.
func Mentions(normal, column string) bool {
	return column != "" && strings.Contains(" "+normal+" ", " "+strings.ToLower(column)+" ")
}

// IndexParts returns the expressions of a CREATE INDEX statement, without their
// collations and directions.
func (s Syntax) IndexParts(statement string) (parts []string) {
	list, _ := s.tokens(statement)
	depth, part, ended := 0, "", false
	for _, token := range list {
		outside := depth == 0
		switch depth += nesting(token); {
		case outside:
		case depth == 0:
			return append(parts, part)
		case depth == 1 && token == ",":
			parts, part, ended = append(parts, part), "", false
		case ended || depth == 1 && slices.Contains([]string{"collate", "asc", "desc"}, strings.ToLower(token)):
			ended = true
		default:
			part += token
		}
	}
	return nil
}

// Refers reports whether t qualifies a column by the name of a table.
func (t Term) Refers(table string) bool {
	return len(words("", t.tokens)) != len(words(table, t.tokens))
}

// Joins returns the two sides of a term that says "other = table.column".
func (t Term) Joins(table string) (column, other string, ok bool) {
	i := slices.Index(t.tokens, "=")
	if i < 0 {
		return "", "", false
	}
	for _, sides := range [][2][]string{{t.tokens[:i], t.tokens[i+1:]}, {t.tokens[i+1:], t.tokens[:i]}} {
		own, rest := trim(sides[0]), trim(sides[1])
		if len(own) == 3 && len(words(table, own)) == 1 && (len(rest) == 1 || len(rest) == 3 && rest[1] == "." && len(words(table, rest)) == 3) {
			return Name(own[2]), strings.Join(rest, ""), true
		}
	}
	return "", "", false
}

// Name returns the column that a reference such as t."Id" names.
func Name(reference string) string {
	name := reference[strings.LastIndexByte(reference, '.')+1:]
	if bare := strings.Trim(name, "\"`"); bare != name {
		return bare
	}
	return strings.ToLower(name)
}

// words returns tokens in a normal form.
func words(table string, tokens []string) (out []string) {
	for _, token := range tokens {
		// Only a literal keeps its letter case, and nothing else may look like one.
		if bare := strings.Trim(strings.TrimSpace(token), "\"`"); !strings.HasPrefix(bare, "'") {
			token = strings.ToLower(bare)
		}
		switch n := len(out); {
		case token == "", token == "varying": // the second word of a type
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
	return out
}

// trim takes away the spaces and parentheses around tokens.
func trim(tokens []string) []string {
	for len(tokens) > 0 {
		last := len(tokens) - 1
		depth := 0
		closing := slices.IndexFunc(tokens, func(token string) bool {
			depth += nesting(token)
			return depth == 0
		})
		switch {
		case strings.TrimSpace(tokens[0]) == "":
			tokens = tokens[1:]
		case strings.TrimSpace(tokens[last]) == "":
			tokens = tokens[:last]
		case closing == last && last > 0:
			tokens = tokens[1:last]
		default:
			return tokens
		}
	}
	return nil
}

// conjuncts splits a condition at each AND that binds least.
func conjuncts(tokens []string) [][]string {
	tokens = trim(tokens)
	depth, and := 0, -1
	for i, token := range tokens {
		if depth += nesting(token); depth > 0 {
			continue
		}
		switch strings.ToLower(token) {
		case "or", "xor", "between", "case":
			return [][]string{tokens}
		case "and":
			and = i
		}
	}
	if and >= 0 {
		return append(conjuncts(tokens[:and]), conjuncts(tokens[and+1:])...)
	} else if tokens == nil {
		return nil
	}
	return [][]string{tokens}
}
