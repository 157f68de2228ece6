package jsonscan

import (
	"bytes"
	"errors"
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
func Unquote(quoted []byte) ([]byte, error) {
	if bytes.IndexByte(quoted, '\\') < 0 {
		return quoted[1 : len(quoted)-1], nil
	}
	text, rest := make([]byte, 0, len(quoted)), quoted[1:len(quoted)-1]
	for {
		before, escape, found := bytes.Cut(rest, []byte(`\`))
		if text = append(text, before...); !found {
			return text, nil
		}
		if short := strings.IndexByte(`"\/bfnrt`, escape[0]); short >= 0 {
			text, rest = append(text, "\"\\/\b\f\n\r\t"[short]), escape[1:]
			continue
		}
		r := codeUnit(escape[1:])
		if rest = escape[len("u0000"):]; utf16.IsSurrogate(r) {
			var low rune
			if digits, ok := bytes.CutPrefix(rest, []byte(`\u`)); ok {
				low, rest = codeUnit(digits), digits[4:]
			}
			// encoding/json would put U+FFFD here without a word.
			if r = utf16.DecodeRune(r, low); r == utf8.RuneError {
				return nil, errors.New("holds half of a surrogate pair")
			}
		}
		text = utf8.AppendRune(text, r)
	}
}

func codeUnit(digits []byte) rune {
	n, _ := strconv.ParseUint(string(digits[:4]), 16, 16) // Compact has checked them
	return rune(n)
}
