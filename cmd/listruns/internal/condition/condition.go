// Package condition reads the conditions in a database's own definitions: the
// predicates of partial indexes, and CHECK constraints. It never judges what one means.
package condition

import (
	"regexp"
	"slices"
	"strings"
)

// token matches a comment, white space, a string, a quoted name, a number, a word, or an operator.
var token = regexp.MustCompile(`(?s)--[^\n]*|/\*.*?(?:\*/|$)|\s+|'(?:[^']|'')*'|"(?:[^"]|"")*"|` + "`(?:[^`]|``)*`" +
	`|-?\d[\w.]*|[\w$[:^ascii:]]+|::|<>|!=|==|.`)

// split cuts SQL into tokens, with one space for each stretch of white space and comments.
func split(sql string) (tokens []string) {
	for _, t := range token.FindAllString(sql, -1) {
		if strings.TrimSpace(t) == "" || strings.HasPrefix(t, "--") || strings.HasPrefix(t, "/*") {
			t = " "
		}
		if t != " " || len(tokens) > 0 && tokens[len(tokens)-1] != " " {
			tokens = append(tokens, t)
		}
	}
	return tokens
}

func join(tokens []string) string { return strings.TrimSpace(strings.Join(tokens, "")) }

func isWord(word string) func(string) bool {
	return func(t string) bool { return strings.EqualFold(t, word) }
}

// OfIndex returns the predicate of a CREATE INDEX statement, on one line, or "".
func OfIndex(statement string) string {
	tokens := split(statement)
	if where := slices.IndexFunc(tokens, isWord("WHERE")); where >= 0 {
		return join(tokens[where+1:])
	}
	return ""
}

// Checks returns the conditions of the CHECK constraints in a CREATE TABLE statement.
func Checks(statement string) (checks []string) {
	tokens := split(statement)
	for i, t := range tokens {
		if isWord("CHECK")(t) {
			checks = append(checks, join(parenthesized(tokens[i+1:])))
		}
	}
	return checks
}

// parenthesized returns the tokens up to the parenthesis that closes the first, and that one.
func parenthesized(tokens []string) []string {
	depth := 0
	for i, t := range tokens {
		switch t {
		case "(":
			depth++
		case ")":
			depth--
			if depth == 0 {
				return tokens[:i+1]
			}
		}
	}
	return nil
}

// HasCollation reports whether a statement names a collation.
func HasCollation(statement string) bool {
	return slices.ContainsFunc(split(statement), isWord("COLLATE"))
}

// These match a condition's shape, in which c is the column and v a constant, and each
// token is followed by a space.
var (
	integer      = regexp.MustCompile(`^(0|-?[1-9]\d*)$`)
	plainArray   = regexp.MustCompile(`^\{[\w.-]+(,[\w.-]+)*\}$`)
	constantCast = regexp.MustCompile(`(v|\] \)) :: (CHARACTER VARYING |[A-Z_0-9]+ )(\[ \] )?`)

	equalityTest = `(c (=|==|<>|!=|(NOT )?IN) v |v (=|==|<>|!=) c |c IS (NOT )?NULL |c (NOT )?IN \( v (, v )*\) |` +
		`c (= ANY|<> ALL) (\( )*(v |ARRAY \[ v (, v )*\] ))`
	operand      = `(NOT |\( )*` + equalityTest + `(\) )*`
	onlyEquality = regexp.MustCompile(`^` + operand + `((AND|OR) ` + operand + `)*$`)
)

// Constants returns the constants with which a condition compares a column, if all
// that it does is to test that column for equality and for NULL. Such a condition
// gives one answer for all other values.
func Constants(condition, column string) (constants []string, ok bool) {
	var shape strings.Builder
	for _, t := range split(condition) {
		switch {
		case t == " ":
			continue
		case strings.EqualFold(strings.Trim(t, "\"`"), column):
			t = "c"
		case integer.MatchString(t):
			constants = append(constants, t)
			t = "v"
		case len(t) > 1 && t[0] == '\'':
			text := strings.ReplaceAll(t[1:len(t)-1], "''", "'")
			switch {
			case plainArray.MatchString(text) && strings.Contains(condition, t+"::"):
				constants = append(constants, strings.Split(text[1:len(text)-1], ",")...)
			case strings.ContainsAny(text, `{\`): // another array, or an escape
				return nil, false
			default:
				constants = append(constants, text)
			}
			t = "v"
		default:
			t = strings.ToUpper(t)
		}
		shape.WriteString(t + " ")
	}

	// PostgreSQL writes a cast after nearly everything.
	plain := constantCast.ReplaceAllString(shape.String(), "$1 ")
	plain = strings.NewReplacer("( c ) :: TEXT ", "c ", "( v ) :: TEXT ", "v ").Replace(plain)
	if !onlyEquality.MatchString(plain) {
		return nil, false
	}
	return constants, true
}
