// Package needle writes the conditions by which a database passes over the rows
// that a search cannot find. No database folds letter case as package filter does,
// nor knows how a name is listed, so some rows meet a condition and have no match.
// But every row that has one meets it.
package needle

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage/sqlstore/internal/catalog"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
)

// A Needle is what is searched for.
type Needle struct {
	Text string // folded

	// ASCII says that the database may lack some of [Needle.Letters], so that a
	// statement can name none but ASCII.
	ASCII bool
}

// Letters returns the characters that n's conditions name.
func (n Needle) Letters() string {
	all := []rune(n.Text)
	for _, r := range n.Text {
		all = append(all, otherCases(r)...)
	}
	return string(all)
}

// otherCases returns the characters beyond ASCII that are folded to r.
func otherCases(r rune) (others []rune) {
	if r == 'i' {
		return []rune{'İ', 'ı'} // which Unicode's own folding keeps apart
	}
	for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
		if other >= utf8.RuneSelf && filter.Fold(string(other)) == string(r) {
			others = append(others, other)
		}
	}
	return others
}

// maxReplaced is how many characters of a needle are compared in all their cases.
const maxReplaced = 12

// In returns the condition for a column whose text is listed as it is.
func (n Needle) In(c *catalog.Column) sqltext.Cond {
	if !c.IsKey() && !c.Dialect.Traits().Untyped {
		return c.Present()
	}
	// The cheaper test is for the longest part that has no other case but in ASCII.
	sure := longest(strings.FieldsFunc(n.Text, func(r rune) bool { return n.unnamed(r) || otherCases(r) != nil }))
	tests := finds(c, sure)
	if all := []rune(longest(strings.FieldsFunc(n.Text, n.unnamed))); !n.ASCII && string(all) != sure {
		all = all[:min(len(all), maxReplaced)]
		text := c.Dialect.Searched(&c.Column)
		for _, r := range slices.Compact(slices.Sorted(slices.Values(all))) {
			for _, other := range otherCases(r) {
				text = sqltext.Join("replace(", ", ", ")", any(text), value(c, string(other)), value(c, string(r)))
			}
		}
		tests = append(tests, c.Dialect.Finds(lower(text), value(c, string(all))))
	}
	return allOf(c, tests)
}

// unnamed reports whether a statement cannot name r. U+FFFD may stand for broken text.
func (n Needle) unnamed(r rune) bool { return r == utf8.RuneError || n.ASCII && r >= utf8.RuneSelf }

func longest(parts []string) string {
	return slices.MaxFunc(append(parts, ""), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
}

// finds returns the conditions that c has a part, in any case of its letters of ASCII.
func finds(c *catalog.Column, part string) (tests []sqltext.Cond) {
	// Lowering a text takes longer than searching it, and a piece without letters needs none.
	text, piece := c.Dialect.Searched(&c.Column), longest(strings.FieldsFunc(part, func(r rune) bool { return 'a' <= r && r <= 'z' }))
	if len(piece) > 1 || piece == part && part != "" {
		tests = append(tests, c.Dialect.Finds(text, value(c, piece)))
	}
	if piece != part {
		tests = append(tests, c.Dialect.Finds(lower(text), value(c, part)))
	}
	return tests
}

func lower(text sqltext.Cond) sqltext.Cond { return sqltext.Wrap("lower(", text, ")") }

func value(c *catalog.Column, text string) any {
	return c.Dialect.Cast(&dialect.Column{Kind: dialect.Text}, text)
}

// allOf returns the condition that c has a value which passes some tests.
func allOf(c *catalog.Column, tests []sqltext.Cond) sqltext.Cond {
	if c.Nullable && c.Name != "" || tests == nil { // which is quicker than a function finds out
		tests = slices.Insert(tests, 0, c.Present())
	}
	cond := sqltext.Join("", " AND ", "", tests...)
	if c.Kind == dialect.Bytes { // which may be no text at all
		return sqltext.Or(cond, sqltext.Text(c.Dialect.AsText(c.SQL)+" IS NULL"))
	}
	return cond
}

// InName returns the condition for a column that is listed through codec.ID,
// codec.Tenant or codec.Workflow.
func (n Needle) InName(c *catalog.Column) sqltext.Cond {
	if !ident.All(n.Text, ident.Name) {
		return sqltext.Or()
	}
	var tests []sqltext.Cond
	for _, part := range unescaped(n.Text) { // a letter beyond ASCII is escaped, and so is found in no case
		tests = append(tests, finds(c, part)...)
	}
	cond := allOf(c, tests)
	if c.Kind == dialect.UUID || c.Kind == dialect.Integer && !c.Dialect.Traits().Untyped {
		return cond
	}
	size := c.Dialect.Size(&c.Column)
	packed := size + " > " + strconv.Itoa(maxUnpacked) + " AND (" + size + " > " + strconv.Itoa(ident.MaxLen) + " OR " + c.Dialect.Unusual(&c.Column) + ")"
	return sqltext.Or(cond, sqltext.Text(packed))
}

// maxUnpacked is the most bytes of a value that is never listed in base64: each may
// take three, and two end the name.
const maxUnpacked = (ident.MaxLen - 2) / 3

// unescaped returns the parts of a piece of a name that can be neither an escape nor
// padding, and so are in the stored value too. The longest come first.
func unescaped(piece string) (parts []string) {
	piece = strings.TrimSuffix(strings.TrimRight(piece, "-"), ".")
	for part := range strings.FieldsFuncSeq(piece, func(r rune) bool { return r == '_' || r == '~' }) {
		digits := len(part) - len(strings.TrimLeft(part, "0123456789abcdef"))
		if part = part[min(digits, len("HH")):]; part != "" {
			parts = append(parts, part)
		}
	}
	slices.SortStableFunc(parts, func(a, b string) int { return cmp.Compare(len(b), len(a)) })
	return parts[:min(len(parts), 3)]
}

// InNumber returns the condition for a column of integers that is listed through codec.IntegerID.
func (n Needle) InNumber(c *catalog.Column) sqltext.Cond {
	var places []sqltext.Cond
	if strings.Trim(n.Text, "-0123456789") == "" {
		places = append(places, allOf(c, finds(c, strings.TrimLeft(n.Text, "-0"))))
	}
	if c.Dialect.Traits().Untyped { // and so may hold anything else
		places = append(places, sqltext.Text(c.SQL+" <> CAST("+c.SQL+" AS INTEGER)"))
	}
	return sqltext.Or(places...)
}
