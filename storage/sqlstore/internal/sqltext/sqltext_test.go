package sqltext_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

func TestParse(t *testing.T) {
	for d, quoted := range map[dialect.Dialect]string{
		dialect.SQLite:     `'it''s $1?\' "$1;" [$1)] a$1`,
		dialect.PostgreSQL: `'$1\' E'\'$1' $$ $1 $$ $x$ $$' $x$ tags ?| a #> b`,
		dialect.MySQL:      "'\\'$1?' \"\\\"$1\" `$1` 1--1",
	} {
		f, err := d.Traits().Syntax.Parse("$2 " + quoted + " /* $3 */$1-- $4")
		require.NoError(t, err)
		assert.Equal(t, sqltext.Fragment{Texts: []string{"", " " + quoted + "  ", " "}, Args: []int{1, 0}}, f)
	}
	for sql, want := range map[string]string{
		"a = 'b": "' is not closed", "a /* b": "/* is not closed", "(a": "not closed", "a) OR (b": "not opened",
		"a; b": "semicolon", "a = ?": "$1, $2", "a = $0": "no placeholder",
	} {
		_, err := dialect.SQLite.Traits().Syntax.Parse(sql)
		assert.ErrorContains(t, err, want, sql)
	}
}

func TestRepeats(t *testing.T) {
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
		assert.Equal(t, c.want, dialect.PostgreSQL.Traits().Syntax.Repeats("runs", c.condition, c.predicate), c)
	}
}

// FuzzParse checks that what Parse lets through stays inside its parentheses.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"a = $1 -- b", `'it''s' "x" /* ) */ (b)`, "$x$ ' $x$ E'\\''", "a # b\n`c`", "[a]", `a = "'"`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, sql string) {
		for _, d := range dialect.All {
			syntax := d.Traits().Syntax
			syntax.IndexParts(sql) // none of these may panic
			for _, term := range syntax.Terms("a", sql) {
				term.Joins("a")
			}
			parsed, err := syntax.Parse(sql)
			if err != nil {
				continue
			}
			require.Len(t, parsed.Texts, len(parsed.Args)+1)
			again, err := syntax.Parse("(" + strings.Join(parsed.Texts, " NULL ") + ") AND $1")
			require.NoError(t, err)
			require.Equal(t, []int{0}, again.Args)
		}
	})
}

func TestIndexParts(t *testing.T) {
	assert.Equal(t, []string{"a ", " f(b, ',') ", ` "c d"`},
		dialect.SQLite.Traits().Syntax.IndexParts(`CREATE INDEX "x(" ON t (a COLLATE NOCASE, f(b, ',') DESC, "c d") WHERE (e)`))
}
