package condition

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/internal/record"
	"github.com/listruns/listruns/storage/codec"
	"github.com/listruns/listruns/storage/sqlstore/internal/dialect"
	"github.com/listruns/listruns/storage/sqlstore/internal/sqltext"
	"github.com/listruns/listruns/storage/sqlstore/internal/table/mapping"
)

// CanSearch reports whether SQL can tell which rows a search may find. It cannot see what
// the host's own code makes of a value.
func CanSearch(m *mapping.Mapping) bool {
	ownIDs := m.Codecs.ID == codec.ID() || m.Codecs.ID == codec.IntegerID() && m.ID.Kind == dialect.Integer
	return ownIDs && !slices.ContainsFunc(m.Members, func(x *mapping.Member) bool { return !x.Declared })
}

// text has the database pass over the rows that cannot hold a text. No database folds
// letter case as package filter does, nor knows how a name is listed, so Go decides on
// the others.
func (c *compiler) text(t filter.Text) test {
	m := c.m
	if !CanSearch(m) {
		return undecided
	}
	s := search{text: ident.Fold(strings.TrimSpace(string(t)))}
	s.asciiOnly = !c.canEncode(s.letters())

	places := []sqltext.Cond{c.inID(s, m.ID), s.in(m.Workflow)}
	if m.Codecs.Workflow == codec.Workflow() {
		places = append(places, s.inName(m.Workflow))
	} else if ident.All(s.text, ident.Name) {
		places = append(places, m.Workflow.Present())
	}
	if m.Workflow.Nullable && t.Match(&filter.Facts{WorkflowID: m.Spec.OtherWorkflow}) {
		places = append(places, sqltext.Text(m.Workflow.SQL+" IS NULL"))
	}
	for _, l := range m.AllLabels() {
		if l.Name != filter.LabelSubject {
			places = append(places, c.inLabel(s, l))
		}
	}
	code := record.NoCode // of every error that is only a message
	for _, x := range m.Members {
		switch {
		case uint32(x.Fills)&record.Needs(filter.Terms{t}) == 0:
		case x.IsMessage() && x.Column.Kind == dialect.Text && !strings.Contains(code, s.text):
			places = append(places, s.in(x.Column))
		default:
			places = append(places, x.Column.Present())
		}
	}
	return test{sql: sqltext.Or(places...), narrowsOnly: true, unindexed: true}
}

func (c *compiler) inID(s search, column *dialect.Column) sqltext.Cond {
	switch {
	case c.m.Codecs.ID == codec.ID():
		return s.inName(column)
	case column.Kind == dialect.Integer:
		return s.inNumber(column)
	}
	return column.Present()
}

func (c *compiler) inLabel(s search, l *mapping.Label) sqltext.Cond {
	switch {
	case l.Value == nil:
		return l.Source.Present()
	case l.Name == filter.LabelWorkspace:
		return s.inName(l.Value)
	case l.Name == filter.LabelParent: // which is listed as tenant/id
		if strings.Contains(ident.Fold(string(c.out.Tenant)), s.text) {
			return l.Value.Present()
		}
		s.text = s.text[strings.LastIndexByte(s.text, '/')+1:]
		return c.inID(s, l.Value)
	}
	return c.hasValue(l, s.in(l.Value)).sql
}

// A search is a text to look for.
type search struct {
	text      string // folded
	asciiOnly bool   // the database may lack some of its letters, so a statement can name none but ASCII
}

// letters returns the characters that s's conditions name.
func (s search) letters() string {
	all := []rune(s.text)
	for _, r := range s.text {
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
		if other >= utf8.RuneSelf && ident.Fold(string(other)) == string(r) {
			others = append(others, other)
		}
	}
	return others
}

// in returns the condition for a column whose text is listed as it is. It looks for the
// longest part that has no other case but in ASCII. If that is too short to turn down many
// rows, it looks for the first letters instead, in all their cases.
func (s search) in(c *dialect.Column) sqltext.Cond {
	const telling, maxReplaced = 3, 8
	if c.Kind == dialect.Bytes { // which may be no text at all
		return c.Present()
	}
	unnamed := func(r rune) bool { return r == utf8.RuneError || s.asciiOnly && r >= utf8.RuneSelf } // U+FFFD may stand for broken text
	plain := longest(strings.FieldsFunc(s.text, func(r rune) bool { return unnamed(r) || otherCases(r) != nil }))
	if len(plain) >= telling || s.asciiOnly {
		return contains(c, sqltext.Text(c.Text()), plain)
	}
	part := []rune(longest(strings.FieldsFunc(s.text, unnamed)))
	part = part[:min(len(part), maxReplaced)]
	text := sqltext.Text(c.Text())
	for _, r := range slices.Compact(slices.Sorted(slices.Values(part))) {
		for _, other := range otherCases(r) {
			text = sqltext.Format("replace(%s, %s, %s)", text, textArg(c, string(other)), textArg(c, string(r)))
		}
	}
	return contains(c, text, string(part))
}

func longest(parts []string) string {
	return slices.MaxFunc(append(parts, ""), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
}

func textArg(c *dialect.Column, text string) any {
	return c.Dialect.Arg(&dialect.Column{Kind: dialect.Text}, text)
}

// contains returns the condition that a text made of c has a part, in any case of its letters of ASCII.
func contains(c *dialect.Column, text sqltext.Cond, part string) sqltext.Cond {
	traits := c.Dialect.Traits()
	if part == "" {
		return c.Present()
	}
	if strings.ContainsFunc(part, func(r rune) bool { return 'a' <= r && r <= 'z' }) {
		text = sqltext.Format(traits.Lower, text)
	}
	return sqltext.And(c.Present(), sqltext.Format(traits.Contains, text, textArg(c, part)))
}

// maxUnpacked is the most bytes of a value that is never listed in base64: each may
// take three, and two end the name.
const maxUnpacked = (ident.MaxLen - 2) / 3

// inName returns the condition for a column that is listed through codec.ID,
// codec.Tenant or codec.Workflow.
func (s search) inName(c *dialect.Column) sqltext.Cond {
	switch {
	case !ident.All(s.text, ident.Name):
		return sqltext.Or()
	case c.Kind == dialect.Bytes:
		return c.Present()
	}
	// A letter beyond ASCII is escaped, and so is found in no case.
	found := contains(c, sqltext.Text(c.Text()), unescaped(s.text))
	return sqltext.Or(found, sqltext.Text(fmt.Sprintf("%s > %d", c.Size(), maxUnpacked)))
}

// unescaped returns the longest part of a piece of a name that can be neither an escape
// nor padding, and so is in the stored value too.
func unescaped(piece string) string {
	piece = strings.TrimSuffix(strings.TrimRight(piece, "-"), ".")
	parts := strings.FieldsFunc(piece, func(r rune) bool { return r == '_' || r == '~' })
	for i, part := range parts {
		digits := len(part) - len(strings.TrimLeft(part, "0123456789abcdef"))
		parts[i] = part[min(digits, len("HH")):]
	}
	return longest(parts)
}

// inNumber returns the condition for a column of integers that is listed through codec.IntegerID.
func (s search) inNumber(c *dialect.Column) sqltext.Cond {
	var places []sqltext.Cond
	if strings.Trim(s.text, "-0123456789") == "" {
		places = append(places, contains(c, sqltext.Text(c.Text()), strings.TrimLeft(s.text, "-0")))
	}
	if c.Dialect.Traits().Untyped && !c.RowID { // it may hold anything else
		places = append(places, sqltext.Text(c.SQL+" <> CAST("+c.SQL+" AS INTEGER)"))
	}
	return sqltext.Or(places...)
}
