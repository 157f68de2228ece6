// Package sqltext holds pieces of SQL. It reads those that a host writes just
// far enough to tell their code from their literals and comments.
package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Syntax is how a database spells what is not code.
type Syntax struct {
	Comments, Quoted string // regular expressions; a quoted token is a literal or a name
	QuestionOperator bool   // ? is an operator, and not a placeholder
}

// tokens splits sql, with a space in place of each comment.
func (s Syntax) tokens(sql string) (list []string, err error) {
	const code = `\$\d+|[\pL\pN_][\pL\pN_$]*|\s+|::|/\*|[<>!]=|<>|.`
	pattern := regexp.MustCompile(`(?s)^(?:(/\*.*?\*/|` + s.Comments + `)|` + s.Quoted + `|` + code + `)`)
	for sql != "" {
		match := pattern.FindStringSubmatch(sql)
		token, isComment := match[0], match[1] != ""
		if len(token) > 1 && token[0] == '$' && token[len(token)-1] == '$' {
			body, _, closed := strings.Cut(sql[len(token):], token)
			if !closed {
				return nil, fmt.Errorf("%s is not closed", token)
			}
			token += body + token
		}
		sql = sql[len(token):]
		switch {
		case token == "'" || token == `"` || token == "`" || token == "/*":
			return nil, fmt.Errorf("%s is not closed", token)
		case isComment:
			token = " "
		}
		list = append(list, token)
	}
	return list, nil
}

// A Fragment is SQL with numbered arguments between its texts.
type Fragment struct {
	Texts []string // one more than Args
	Args  []int    // from 0
}

// Parse splits sql at its placeholders, which are $1, $2 and so on in every
// dialect: ? is an operator on PostgreSQL. It refuses what would spill into the
// statement around it.
func (s Syntax) Parse(sql string) (Fragment, error) {
	list, err := s.tokens(sql)
	if err != nil {
		return Fragment{}, err
	}
	f, depth := Fragment{Texts: []string{""}}, 0
	for _, token := range list {
		switch depth += nesting(token); {
		case depth < 0:
			return Fragment{}, errors.New("a parenthesis is closed that was not opened")
		case token == ";":
			return Fragment{}, errors.New("it holds a semicolon")
		case token == "?" && !s.QuestionOperator:
			return Fragment{}, errors.New("it holds a ?, but placeholders are written $1, $2 and so on")
		case token[0] == '$' && token[len(token)-1] != '$':
			n, err := strconv.Atoi(token[1:])
			if err != nil || n < 1 {
				return Fragment{}, fmt.Errorf("%s is no placeholder; the first is $1", token)
			}
			f.Texts, f.Args = append(f.Texts, ""), append(f.Args, n-1)
		default:
			f.Texts[len(f.Args)] += token
		}
	}
	if depth > 0 {
		return Fragment{}, errors.New("a parenthesis is not closed")
	}
	return f, nil
}

func nesting(token string) int {
	switch token {
	case "(":
		return 1
	case ")":
		return -1
	}
	return 0
}
