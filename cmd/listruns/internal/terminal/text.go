// Package terminal writes text from a server or a database for a terminal, on
// which it stays text.
package terminal

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// unsafe reports whether a terminal would act on r, or r would reorder or break
// the line that it is in.
func unsafe(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Line returns s as one line, with each unsafe character as its Go escape.
func Line(s string) string { return escape(s, "") }

// Lines is [Line] that keeps line ends and tabs.
func Lines(s string) string { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

func escape(s, keep string) string {
	escaped := func(r rune) bool { return unsafe(r) && !strings.ContainsRune(keep, r) }
	if utf8.ValidString(s) && !strings.ContainsFunc(s, escaped) {
		return s
	}
	var b strings.Builder
	for _, r := range s {
		if escaped(r) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}

// AppendJSON appends compact JSON with its unsafe characters as escapes, which
// leaves its values the same. They can stand only in its strings.
func AppendJSON(dst, json []byte) []byte {
	const hex = "0123456789abcdef"
	copied := 0
	for i, b := range json {
		if b < 0x7f || !utf8.RuneStart(b) {
			continue
		}
		if r, size := utf8.DecodeRune(json[i:]); unsafe(r) {
			dst = append(append(dst, json[copied:i]...), '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
			copied = i + size
		}
	}
	return append(dst, json[copied:]...)
}
