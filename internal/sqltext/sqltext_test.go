package sqltext

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/internal/keyset"
)

func TestParse(t *testing.T) {
	for d, quoted := range map[keyset.Dialect]string{
		keyset.SQLite:     `'it''s $1?\' "$1;" [$1)] a$1`,
		keyset.PostgreSQL: `'$1\' E'\'$1' $$ $1 $$ $x$ $$' $x$ tags ?| a #> b`,
		keyset.MySQL:      "'\\'$1?' \"\\\"$1\" `$1` 1--1",
	} {
		f, err := Parse(d, "$2 "+quoted+" /* $3 */$1-- $4")
		require.NoError(t, err)
		assert.Equal(t, Fragment{[]string{"", " " + quoted + "  ", " "}, []int{1, 0}}, f)
	}
	for sql, want := range map[string]string{
		"a = 'b": "' is not closed", "a /* b": "/* is not closed", "(a": "not closed", "a) OR (b": "not opened",
		"a; b": "semicolon", "a = ?": "$1, $2", "a = $0": "no placeholder",
	} {
		_, err := Parse(keyset.SQLite, sql)
		assert.ErrorContains(t, err, want, sql)
	}
}

func TestImplies(t *testing.T) {
	for _, c := range []struct {
		condition, predicate string
		want                 bool
	}{
		{"runs.gone is null", `("gone" IS NULL)`, true},
		{"a AND kind != 'x' AND b", "(((kind)::text <> 'x'::text) AND b)", true},
		{"a AND (b OR c)", "CREATE INDEX x ON runs (a) WHERE b OR c", true},
		{"a", "a AND b", false},
		{"a OR b AND c", "c", false},
		{"(a OR b) AND c", "a OR (b AND c)", false},
		{"(a AND b) IS NULL", "a", false},
		{"n BETWEEN 1 AND a", "a", false},
		{"other.gone IS NULL", "gone IS NULL", false},
		{"kind = 'x'", "kind = 'X'", false},
		{"", "a", false},
		{"a", "", false},
	} {
		assert.Equal(t, c.want, Implies(keyset.PostgreSQL, "runs", c.condition, c.predicate), c)
	}
}
