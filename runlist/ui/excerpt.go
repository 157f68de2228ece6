package ui

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/ident"
)

// sought returns the texts that a view looks for in errors, folded.
func (v view) sought() (texts []string) {
	var collect func(filter.Expr)
	collect = func(e filter.Expr) {
		var parts []filter.Expr
		switch e := e.(type) {
		case filter.And:
			parts = e
		case filter.Or:
			parts = e
		case filter.Test:
			texts = append(texts, soughtBy(e))
		}
		for _, part := range parts {
			collect(part)
		}
	}
	collect(v.expr)
	collect(filter.Word(string(term[filter.Text](v))))
	return slices.DeleteFunc(texts, func(text string) bool { return text == "" })
}

func soughtBy(t filter.Test) string {
	if t.Field != filter.FieldText && t.Field != filter.FieldMessage {
		return ""
	}
	return ident.Fold(strings.TrimSpace(t.Value))
}

// excerpt returns the part of an error that has most of the texts sought, with those
// marked. That is its headline, unless another line has more. It is nil if the error
// has none of them.
func excerpt(message string, sought []string) []piece {
	if len(sought) == 0 {
		return nil
	}
	best, most := marked(cause.Headline(message), sought)
	message = cause.Plain(message)
	folded := ident.Fold(message)
	for _, text := range sought {
		at := strings.Index(folded, text)
		if at < 0 {
			continue
		}
		// Folding keeps the number of characters, but not that of bytes.
		line := lineAround(message, offsetOf(message, utf8.RuneCountInString(folded[:at])))
		if pieces, n := marked(line, sought); n > most {
			best, most = pieces, n
		}
	}
	if most == 0 {
		return nil
	}
	return best
}

// offsetOf returns where the nth character of s begins, from 0.
func offsetOf(s string, n int) int {
	for i := range s {
		if n == 0 {
			return i
		}
		n--
	}
	return len(s)
}

// lineAround returns as much of the line that holds s[at] as a row can show.
func lineAround(s string, at int) string {
	const lead = 100
	start := strings.LastIndexAny(s[:at], "\r\n") + 1
	if at-start > lead {
		return "…" + firstLine(s[runeStart(s, at-lead):])
	}
	return firstLine(s[start:])
}

// marked cuts a line into pieces, and returns how many of the texts it has. It
// starts shortly before the first, so that a narrow row shows that.
func marked(line string, sought []string) (pieces []piece, found int) {
	const longestLead, lead = 36, 24 // characters
	chars, folded := []rune(line), ident.Fold(line)
	matched := make([]bool, len(chars))
	for _, text := range sought {
		at := strings.Index(folded, text)
		if at < 0 {
			continue
		}
		found++
		first := utf8.RuneCountInString(folded[:at])
		for i := range utf8.RuneCountInString(text) {
			matched[first+i] = true
		}
	}
	if first := slices.Index(matched, true); first > longestLead {
		chars, matched = chars[first-lead:], matched[first-lead:]
		chars[0] = '…'
	}
	for i, r := range chars {
		p := piece{Text: string(r)}
		if matched[i] {
			p.Class = "match"
		}
		pieces = appendPiece(pieces, p)
	}
	return pieces, found
}
