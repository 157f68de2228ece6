package ui

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

var rightToLeft = []*unicode.RangeTable{unicode.Arabic, unicode.Hebrew, unicode.Syriac, unicode.Thaana, unicode.Nko, unicode.Adlam}

// direction returns "rtl" if at least half of a line's words are written from right to
// left, and else "ltr". A browser would go by the first letter, which is often an id's.
// What has a digit in it is taken for an id, and not for a word.
func direction(line string) string {
	if !strings.ContainsFunc(line, isRightToLeft) {
		return "ltr"
	}
	lead := 0
	for word := range strings.FieldsSeq(line) {
		switch {
		case strings.ContainsFunc(word, isRightToLeft):
			lead++
		case strings.ContainsFunc(word, unicode.IsLetter) && !strings.ContainsFunc(word, unicode.IsDigit):
			lead--
		}
	}
	if lead < 0 {
		return "ltr"
	}
	return "rtl"
}

func isRightToLeft(r rune) bool { return r >= utf8.RuneSelf && unicode.In(r, rightToLeft...) }
