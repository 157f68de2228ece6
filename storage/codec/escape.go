package codec

import (
	"strings"

	"github.com/listruns/listruns/internal/ident"
)

const (
	hexDigits = "0123456789ABCDEF"
	padMark   = "~2D" // a hyphen is never escaped, so no name holds this
)

func escape(s string, class ident.Class) string {
	if ident.All(s, class) && strings.IndexByte(s, '~') < 0 {
		return s
	}
	return escapeBut(s, class.Has)
}

func escapeBut(s string, keep func(byte) bool) string {
	b := make([]byte, 0, ident.MaxLen)
	for i := range len(s) {
		if _, isEscape := escaped(s[i:]); isEscape || !keep(s[i]) {
			b = append(b, '~', hexDigits[s[i]>>4], hexDigits[s[i]&15])
		} else {
			b = append(b, s[i])
		}
	}
	return string(b)
}

func pad(name string, least int) string {
	if len(name) >= least {
		return name
	}
	return name + padMark + strings.Repeat("-", max(0, least-len(name)-len(padMark)))
}

// unescape undoes escape and pad.
func unescape(s string) string {
	if strings.IndexByte(s, '~') < 0 {
		return s
	}
	s, _, _ = strings.Cut(s, padMark)
	b := make([]byte, 0, ident.MaxLen)
	for s != "" {
		if c, ok := escaped(s); ok {
			b, s = append(b, c), s[len("~HH"):]
		} else {
			b, s = append(b, s[0]), s[1:]
		}
	}
	return string(b)
}

// escaped returns the byte whose escape s begins with.
func escaped(s string) (c byte, ok bool) {
	if len(s) < len("~HH") || s[0] != '~' {
		return 0, false
	}
	high, low := strings.IndexByte(hexDigits, s[1]), strings.IndexByte(hexDigits, s[2])
	return byte(high<<4 | low), high >= 0 && low >= 0
}
