package codec

import (
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

const hexDigits = "0123456789ABCDEF"

// escape writes as mark and two hex digits each byte that is not to be kept, and
// each mark that would read as such an escape.
func escape(s string, mark byte, keep func(byte) bool) string {
	b := make([]byte, 0, ident.MaxLen)
	for i := range len(s) {
		if _, isEscape := escaped(s[i:], mark); isEscape || !keep(s[i]) {
			b = append(b, mark, hexDigits[s[i]>>4], hexDigits[s[i]&15])
		} else {
			b = append(b, s[i])
		}
	}
	return string(b)
}

func unescape(s string, mark byte) string {
	if strings.IndexByte(s, mark) < 0 {
		return s
	}
	b := make([]byte, 0, ident.MaxLen)
	for s != "" {
		if c, ok := escaped(s, mark); ok {
			b, s = append(b, c), s[len("~HH"):]
		} else {
			b, s = append(b, s[0]), s[1:]
		}
	}
	return string(b)
}

// escaped returns the byte whose escape s begins with.
func escaped(s string, mark byte) (c byte, ok bool) {
	if len(s) < len("~HH") || s[0] != mark {
		return 0, false
	}
	high, low := strings.IndexByte(hexDigits, s[1]), strings.IndexByte(hexDigits, s[2])
	return byte(high<<4 | low), high >= 0 && low >= 0
}

// isPlain reports whether s is all of class, and has no tilde.
func isPlain(s string, class ident.Class) bool {
	return ident.All(s, class) && strings.IndexByte(s, '~') < 0
}

func tildeEscape(s string, class ident.Class) string {
	if isPlain(s, class) {
		return s
	}
	return escape(s, '~', class.Has)
}

const tildePadMark = "~2D" // a hyphen is never escaped, so no name holds this

func tildePad(name string, least int) string {
	if len(name) >= least {
		return name
	}
	return fill(name+tildePadMark, least)
}

// tildeUnescape undoes tildeEscape and tildePad.
func tildeUnescape(name string) string {
	name, _, _ = strings.Cut(name, tildePadMark)
	return unescape(name, '~')
}

func fill(name string, least int) string {
	return name + strings.Repeat("-", max(0, least-len(name)))
}
