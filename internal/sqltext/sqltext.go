// Package sqltext reads the fragments of SQL that a host writes, just far
// enough to tell their code from their literals and comments.
package sqltext

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/listruns/listruns/internal/keyset"
)

const (
	comments = `--[^\n]*|/\*.*?\*/|`
	standard = `'(?:[^']|'')*'|"(?:[^"]|"")*"|`
	backtick = "`(?:[^`]|``)*`|"
	rest     = `\$\d+|[\pL\pN_][\pL\pN_$]*|\s+|::|/\*|[<>!]=|<>|.)`
)

var tokenPatterns = map[keyset.Dialect]string{
	keyset.SQLite:     `(?s)^(?:` + comments + standard + backtick + `\[[^\]]*\]|` + rest,
	keyset.PostgreSQL: `(?s)^(?:` + comments + standard + `[Ee]'(?:[^'\\]|''|\\.)*'|\$(?:[\pL_][\pL\pN_]*)?\$|` + rest,
	keyset.MySQL:      `(?s)^(?:--\s[^\n]*|#[^\n]*|/\*.*?\*/|'(?:[^'\\]|''|\\.)*'|"(?:[^"\\]|""|\\.)*"|` + backtick + rest,
}

// tokens splits sql, with a space in place of each comment.
func tokens(d keyset.Dialect, sql string) (list []string, err error) {
	pattern := regexp.MustCompile(tokenPatterns[d])
	for sql != "" {
		token := pattern.FindString(sql)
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
		case strings.HasPrefix(token, "--") || strings.HasPrefix(token, "/*") || token[0] == '#' && d == keyset.MySQL:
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
func Parse(d keyset.Dialect, sql string) (Fragment, error) {
	list, err := tokens(d, sql)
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
		case token == "?" && d != keyset.PostgreSQL:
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
