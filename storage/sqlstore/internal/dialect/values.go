package dialect

import (
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// IsKey reports whether c is of a kind that holds ids and names.
func (c *Column) IsKey() bool {
	return slices.Contains([]Kind{Text, Bytes, Integer, UUID, Enum}, c.Kind)
}

// bisect is [Times.Bucket] in standard SQL, for edges that begin with number first.
func bisect(expr string, edges []any, first int) sqltext.Cond {
	if len(edges) == 0 {
		return sqltext.Text(strconv.Itoa(first))
	}
	mid := len(edges) / 2
	return sqltext.Cond{
		Texts:  []string{"CASE WHEN " + expr + " < ", " THEN ", " ELSE ", " END"},
		Values: []any{edges[mid], bisect(expr, edges[:mid], first), bisect(expr, edges[mid+1:], first+mid+1)},
	}
}

// likePrefix returns the pattern for LIKE … ESCAPE '!'.
func likePrefix(prefix string) string {
	return strings.NewReplacer("!", "!!", "%", "!%", "_", "!_").Replace(prefix) + "%"
}

// unusual is the regular expression of [Values.Unusual].
const unusual = "'[^-._0-9A-Za-z]|[-._]$'"

var plainKey = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)

// jsonPath returns the path of a key of an object, or of the whole if it is empty.
func jsonPath(key string) string {
	if key == "" {
		return "$"
	} else if plainKey.MatchString(key) {
		return "$." + key // as a host's index will have it
	}
	return `$."` + key + `"`
}

// scalars returns each JSON scalar whose text is one of values.
func scalars(values []string) (all []string) {
	for _, v := range values {
		quoted, _ := json.Marshal(v) // a string has no error
		all = append(all, string(quoted))
		if v == "true" || v == "false" || strings.Trim(v, "-.0123456789") == "" && json.Valid([]byte(v)) {
			all = append(all, v)
		}
	}
	return all
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII })
}

// rowBeyond is [Seeks.Beyond] with row values. Spelled with OR, it would read every row that it skips.
func rowBeyond(b Bound) sqltext.Cond {
	beyond := sqltext.Cond{Texts: []string{"(" + b.Time + ", " + b.Tie + ") " + b.Op + " (", ", ", b.TieCollation + ")"}, Values: []any{b.AtTime, b.AtTie}}
	if b.TimeAlone {
		return sqltext.And(sqltext.Compare(b.Time, b.Op+"=", b.AtTime), beyond)
	}
	return beyond
}
