package jsonscan

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"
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
	var s string
	if err := json.Unmarshal(quoted, &s); err != nil {
		return nil, err
	}
	// Unmarshal turns half a surrogate pair into U+FFFD without a word.
	const replacement = string(utf8.RuneError)
	if n := strings.Count(s, replacement); n > 0 &&
		n > bytes.Count(quoted, []byte(replacement))+bytes.Count(bytes.ToLower(quoted), []byte(`\ufffd`)) {
		return nil, errors.New("holds half of a surrogate pair")
	}
	return []byte(s), nil
}
