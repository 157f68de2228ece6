package filter

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The limits of [Parse].
const (
	maxBytes  = 1024
	maxValues = 32
	maxLevels = 8
)

// A SyntaxError says where the text of a filter goes wrong.
type SyntaxError struct {
	Text     string // the whole filter
	Offset   int    // of the mistake in Text, in bytes
	Expected string // what would have been right there, such as "a closing )"
}

func (e *SyntaxError) Error() string {
	if e.Offset == len(e.Text) {
		return "filter ends too early: expected " + e.Expected
	}
	const shown = 20
	return fmt.Sprintf("filter has a mistake at character %d, at %.*q: expected %s",
		1+utf8.RuneCountInString(e.Text[:e.Offset]), shown, e.Text[e.Offset:], e.Expected)
}

// Parse reads a filter such as
//
//	status:failed -workflow:heartbeat,ping-* (region:eu OR tag:canary) duration:>5m "card declined"
//
// Tests side by side, or joined by AND, must all hold. OR binds more loosely, - or NOT
// negates, and parentheses group. A filter has at most 1,024 bytes, 32 values, and 8 levels
// of parentheses and negations.
//
// The result is in normal form, so its String parses to an equal one. Empty text gives
// an empty [And], which selects all runs. An error is a [*SyntaxError].
func Parse(text string) (Expr, error) {
	p := &parser{text: text}
	if err := p.checkText(); err != nil {
		return nil, err
	}
	p.skipSpace()
	if p.rest() == "" {
		return And(nil), nil
	}
	e, err := p.or(0)
	if err != nil {
		return nil, err
	}
	if p.rest() != "" {
		return nil, p.expected("an opening ( before this )")
	}
	e = e.normal()
	if len(e.String()) > maxBytes {
		return nil, p.expectedAt(0, fmt.Sprintf("at most %d bytes, also in its normal form", maxBytes))
	}
	return e, nil
}

// A parser has a method for each rule of the grammar:
//
//	or      = and {"OR" and}
//	and     = unary {["AND"] unary}
//	unary   = ("-" | "NOT") unary | "(" or ")" | test
//	test    = field ":" operand {"," operand} | word | quoted
//	operand = ("<" | "<=" | ">" | ">=") value | ["*"] value ["*"] | "*"
type parser struct {
	text   string
	at     int
	values int
}

func (p *parser) checkText() error {
	for i, r := range p.text {
		switch {
		case i+max(1, utf8.RuneLen(r)) > maxBytes:
			return p.expectedAt(i, fmt.Sprintf("at most %d bytes", maxBytes))
		case r == 0, r == utf8.RuneError && !strings.HasPrefix(p.text[i:], "\uFFFD"):
			return p.expectedAt(i, errText.Error())
		}
	}
	return nil
}

func (p *parser) or(level int) (Expr, error) {
	var parts Or
	for more := true; more; more = p.keyword("OR") {
		part, err := p.and(level)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

func (p *parser) and(level int) (Expr, error) {
	var parts And
	for more := true; more; more = p.keyword("AND") || p.atTest() {
		part, err := p.unary(level)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
		p.skipSpace()
	}
	return parts, nil
}

func (p *parser) unary(level int) (Expr, error) {
	start := p.at
	if !p.atTest() {
		return nil, p.expected("a word, or a test such as status:failed")
	}
	negated := p.take("-") || p.keyword("NOT")
	grouped := !negated && p.take("(")
	switch {
	case !negated && !grouped:
		return p.test()
	case level == maxLevels:
		return nil, p.expectedAt(start, fmt.Sprintf("at most %d levels of parentheses and negations", maxLevels))
	case negated:
		inner, err := p.unary(level + 1)
		return Not{inner}, err
	}
	p.skipSpace()
	inner, err := p.or(level + 1)
	if err == nil && !p.take(")") {
		err = p.expected("a closing )")
	}
	return inner, err
}

func (p *parser) test() (Expr, error) {
	start := p.at
	name, _, hasColon := strings.Cut(p.peek(endsWord), ":")
	after := p.text[min(start+len(name)+len(":"), len(p.text)):]
	if !hasColon || name == "" || isBoundary(after) {
		return p.word()
	}
	if err := Field(name).validate(); err != nil {
		return nil, p.expected(err.Error() + "; to search for text with a colon, put it in quotes")
	}
	p.at += len(name) + len(":")
	var anyOf Or
	for more := true; more; more = p.take(",") {
		t, err := p.operand(Field(name))
		if err != nil {
			return nil, err
		}
		anyOf = append(anyOf, t)
	}
	return anyOf, p.endOfTest()
}

func (p *parser) word() (Expr, error) {
	start := p.at
	text, err := p.value(endsWord)
	if err == nil {
		err = p.accept(start, Word(text))
	}
	if err == nil {
		err = p.endOfTest()
	}
	return Word(text), err
}

func (p *parser) operand(field Field) (t Test, err error) {
	start := p.at
	t.Field = field
	for _, op := range []Op{LessOrEqual, Less, GreaterOrEqual, Greater, Suffix} {
		if p.take(marks[op].before) {
			t.Op = op
			break
		}
	}
	if t.Op == Suffix && (isBoundary(p.rest()) || strings.HasPrefix(p.rest(), ",")) {
		t.Op = Present
		return t, p.accept(start, t)
	}
	valueStart := p.at
	t.Value, err = p.value(endsValue)
	switch {
	case err != nil:
		return t, err
	case t.Op == Equal && p.take("*"):
		t.Op = Prefix
	case t.Op == Suffix && p.take("*"):
		t.Op = Contains
	}
	return t, p.accept(valueStart, t)
}

// value reads text in quotes, or else up to where it ends.
func (p *parser) value(ends func(rune) bool) (string, error) {
	if !p.take(`"`) {
		bare := p.peek(ends)
		if bare == "" {
			return "", p.expected("a value")
		}
		p.at += len(bare)
		return bare, nil
	}
	var text []byte
	for !p.take(`"`) {
		rest := p.rest()
		if rest == "" {
			return "", p.expected(`a closing "`)
		}
		if strings.HasPrefix(rest, `\"`) || strings.HasPrefix(rest, `\\`) {
			p.at++
		}
		text = append(text, p.text[p.at])
		p.at++
	}
	return string(text), nil
}

// accept checks and counts a test whose value begins at an offset.
func (p *parser) accept(offset int, t Test) error {
	p.values++
	if p.values > maxValues {
		return p.expectedAt(offset, fmt.Sprintf("at most %d values", maxValues))
	}
	if err := t.validateValue(); err != nil {
		return p.expectedAt(offset, err.Error())
	}
	return nil
}

func (p *parser) endOfTest() error {
	if isBoundary(p.rest()) {
		return nil
	}
	return p.expected(`a space; text that holds * or " goes in quotes, with \" for each "`)
}

// isBoundary reports whether a test may end before s.
func isBoundary(s string) bool {
	r, _ := utf8.DecodeRuneInString(s)
	return s == "" || r != '"' && endsWord(r)
}

// atTest reports whether a test, a negation or a group begins here.
func (p *parser) atTest() bool {
	next := p.peek(endsWord)
	if next == "" {
		return strings.HasPrefix(p.rest(), "(") || strings.HasPrefix(p.rest(), `"`)
	}
	return next != "AND" && next != "OR"
}

func (p *parser) rest() string { return p.text[p.at:] }

// peek returns the text from here to where it ends.
func (p *parser) peek(ends func(rune) bool) string {
	if i := strings.IndexFunc(p.rest(), ends); i >= 0 {
		return p.rest()[:i]
	}
	return p.rest()
}

// take passes over s, if that comes next.
func (p *parser) take(s string) bool {
	found := strings.HasPrefix(p.rest(), s)
	if found {
		p.at += len(s)
	}
	return found
}

// keyword passes over a word and the spaces after it, if that word comes next.
func (p *parser) keyword(word string) bool {
	found := p.peek(endsWord) == word
	if found {
		p.at += len(word)
		p.skipSpace()
	}
	return found
}

func (p *parser) skipSpace() {
	p.at = len(p.text) - len(strings.TrimLeftFunc(p.rest(), unicode.IsSpace))
}

func (p *parser) expected(what string) error { return p.expectedAt(p.at, what) }

func (p *parser) expectedAt(offset int, what string) error {
	return &SyntaxError{Text: p.text, Offset: offset, Expected: what}
}
