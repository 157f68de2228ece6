package ident

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// CheckLabelName returns an error unless name is 1 to 63 of A-Z a-z 0-9 . _ / -,
// starting with a letter or digit.
func CheckLabelName(name string) error {
	ok := name != "" && len(name) <= 63
	for i := 0; ok && i < len(name); i++ {
		b := name[i]
		alphanumeric := '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
		ok = alphanumeric || i > 0 && strings.IndexByte("._/-", b) >= 0
	}
	if !ok {
		return fmt.Errorf("label name %s is not 1 to 63 of A-Z a-z 0-9 . _ / -, starting with a letter or digit", Quote(name))
	}
	return nil
}

// CheckLabelValue is [CheckText] for the value of a label.
func CheckLabelValue(value string) error { return CheckText("label value", value, 256) }

// CheckText returns an error unless s is 1 to maxChars characters of UTF-8 without
// NUL. The error names what s is, and does not quote it.
func CheckText(what, s string, maxChars int) error {
	tooLong := len(s) > maxChars && utf8.RuneCountInString(s) > maxChars
	if s == "" || tooLong || !utf8.ValidString(s) || strings.IndexByte(s, 0) >= 0 {
		return fmt.Errorf("%s is not 1 to %d characters of UTF-8 without NUL", what, maxChars)
	}
	return nil
}

// MaxWorkflowName is in characters.
const MaxWorkflowName = 1024

// Fold returns s in the one letter case in which a search compares text.
func Fold(s string) string { return strings.Map(FoldRune, s) }

// FoldRune is [Fold] for one character. Going through upper case joins letters that
// have two lower cases, as σ and ς.
func FoldRune(r rune) rune { return unicode.ToLower(unicode.ToUpper(r)) }
