package jsonscan

import (
	"bytes"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// AppendString appends s, which must be UTF-8, as a JSON string.
func AppendString(dst []byte, s string) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := range len(s) {
		b := s[i]
		if plain(b) || b >= utf8.RuneSelf {
			continue
		}
		dst = append(dst, s[copied:i]...)
		copied = i + 1
		if short := strings.IndexByte("\"\\\n\r\t", b); short >= 0 {
			dst = append(dst, '\\', `"\nrt`[short])
		} else {
			dst = append(dst, '\\', 'u', '0', '0', hex[b>>4], hex[b&15])
		}
	}
	return append(append(dst, s[copied:]...), '"')
}

// Unquote returns the text of a string that [Compact] wrote. The result may
// share quoted's memory.
func Unquote(quoted []byte) []byte {
	if len(quoted) < len(`""`) {
		return nil
	}
	rest := quoted[1 : len(quoted)-1]
	if bytes.IndexByte(rest, '\\') < 0 {
		return rest
	}
	for text := make([]byte, 0, len(rest)); ; {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 || i == len(rest)-1 {
			return append(text, rest...)
		}
		if text = append(text, rest[:i]...); rest[i+1] == 'u' {
			r, n := codePoint(rest[i:])
			text, rest = utf8.AppendRune(text, r), rest[i+max(n, 2):] // halfPair gives U+FFFD
		} else if short := strings.IndexByte("bfnrt", rest[i+1]); short >= 0 {
			text, rest = append(text, "\b\f\n\r\t"[short]), rest[i+2:]
		} else {
			text, rest = append(text, rest[i+1]), rest[i+2:]
		}
	}
}

// MendPairs overwrites each half of a surrogate pair in valid JSON with U+FFFD,
// as [Compact] would.
func MendPairs(json []byte) {
	for i := bytes.IndexByte(json, '\\'); i >= 0; i = bytes.IndexByte(json, '\\') {
		r, n := codePoint(json[i:])
		if r == halfPair {
			copy(json[i:], replacement)
		}
		json = json[min(i+max(n, 2), len(json)):]
	}
}

const (
	halfPair    rune = -1
	replacement      = `\ufffd`
)

// codePoint returns the character, or halfPair, of the \u escape that s begins
// with, and its length. That is 0 if there is none.
func codePoint(s []byte) (r rune, n int) {
	r, ok := codeUnit(s)
	if !ok {
		return 0, 0
	} else if !utf16.IsSurrogate(r) {
		return r, len(replacement)
	}
	low, _ := codeUnit(s[len(replacement):])
	if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
		return halfPair, len(replacement)
	}
	return r, 2 * len(replacement)
}

func codeUnit(s []byte) (rune, bool) {
	if len(s) < len(replacement) || s[0] != '\\' || s[1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(s[2:len(replacement)]), 16, 16)
	return rune(n), err == nil
}
