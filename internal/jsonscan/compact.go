// Package jsonscan checks and takes apart JSON without building values.
//
// It does what encoding/json cannot: repair broken text, refuse deep nesting,
// match keys exactly, and keep the text out of its errors, all in one pass.
package jsonscan

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"unicode/utf8"
)

// Compact appends the JSON value src to dst without the space between its
// tokens. It fails if src is not one value, or nests objects and arrays more
// than maxDepth deep. Errors give an offset and never quote src, which may hold
// secrets.
//
// Text that is not Unicode, as bytes or as half of a surrogate pair, becomes U+FFFD.
func Compact(dst, src []byte, maxDepth int) ([]byte, error) {
	c := compactor{dst: dst, src: src}
	i := c.value(maxDepth)
	if i >= 0 && i < len(src) {
		if i = c.space(i); i < len(src) {
			i = c.fail(i, "not JSON: text after the value")
		}
	}
	if i < 0 {
		return dst, fmt.Errorf("%s at byte %d", c.problem, c.at+1)
	}
	return append(c.dst, src[c.copied:]...), nil
}

// A compactor's methods take the offset of a token and return the offset after
// it, or -1 once they have set problem.
type compactor struct {
	dst, src []byte
	copied   int // src[:copied] has been copied to dst or skipped
	problem  string
	at       int
}

func (c *compactor) fail(i int, problem string) int {
	if i >= len(c.src) {
		problem = "not JSON: it ends early"
	}
	c.problem, c.at = problem, i
	return -1
}

// peek returns s[i], or 0 outside s.
func peek(s []byte, i int) byte {
	if uint(i) < uint(len(s)) {
		return s[i]
	}
	return 0
}

// space drops the space at i, if there is any. That is rare, and a copy for each
// use would double the size of value.
//
//go:noinline
func (c *compactor) space(i int) int {
	c.dst = append(c.dst, c.src[c.copied:i]...)
	for b := peek(c.src, i); b == ' ' || b == '\n' || b == '\t' || b == '\r'; b = peek(c.src, i) {
		i++
	}
	c.copied = i
	return i
}

// value reads the outermost value. It is one loop, since a call for each token
// would take longer than most tokens do.
func (c *compactor) value(maxDepth int) (i int) {
	src := c.src
	token := func() byte {
		if b := peek(src, i); b > ' ' {
			return b
		}
		i = c.space(i)
		return peek(src, i)
	}
	var closer byte              // of the innermost open container, if any
	outer := make([]byte, 0, 32) // what closer was before each
	for {
		if closer == '}' {
			if token() != '"' {
				return c.fail(i, "not JSON: expected a key in double quotes")
			}
			if i = skipPlain(src, i+1); peek(src, i) == '"' {
				i++
			} else if i = c.text(i); i < 0 {
				return -1
			}
			if token() != ':' {
				return c.fail(i, "not JSON: expected a colon")
			}
			i++
		}
		switch b := token(); b {
		case '"':
			i = c.text(i + 1)
		case '{', '[':
			if len(outer) == maxDepth {
				return c.fail(i, "nested too deep")
			}
			outer, closer = append(outer, closer), b+('}'-'{')
			if i++; token() != closer {
				continue
			}
		case 't':
			i = c.literal(i, "true")
		case 'f':
			i = c.literal(i, "false")
		case 'n':
			i = c.literal(i, "null")
		default:
			i = c.number(i)
		}
		for i >= 0 && closer != 0 && token() == closer {
			i, closer, outer = i+1, outer[len(outer)-1], outer[:len(outer)-1]
		}
		if i < 0 || closer == 0 {
			return i
		}
		if peek(src, i) != ',' {
			return c.fail(i, "not JSON: expected a comma or a closing bracket")
		}
		i++
	}
}

func (c *compactor) literal(i int, word string) int {
	if end := i + len(word); end <= len(c.src) && string(c.src[i:end]) == word {
		return end
	}
	return c.fail(i, "not JSON: expected a value")
}

func (c *compactor) number(i int) int {
	if peek(c.src, i) == '-' {
		i++
	}
	if peek(c.src, i) == '0' {
		i++
	} else {
		i = c.digits(i, "not JSON: expected a value")
	}
	if peek(c.src, i) == '.' {
		i = c.digits(i+1, "not JSON: expected a digit")
	}
	if b := peek(c.src, i); b == 'e' || b == 'E' {
		if b = peek(c.src, i+1); b == '+' || b == '-' {
			i++
		}
		i = c.digits(i+1, "not JSON: expected a digit")
	}
	return i
}

func (c *compactor) digits(start int, problem string) int {
	i := start
	for peek(c.src, i)-'0' <= 9 {
		i++
	}
	if i == start {
		return c.fail(i, problem)
	}
	return i
}

// text reads the rest of a string, from an offset inside it.
func (c *compactor) text(i int) int {
	for {
		i = skipPlain(c.src, i)
		switch b := peek(c.src, i); {
		case b == '"':
			return i + 1
		case b == '\\':
			if i = c.escape(i); i < 0 {
				return -1
			}
		case b < ' ':
			return c.fail(i, "not JSON: control character in a string")
		case b < utf8.RuneSelf:
			i++
		default:
			if _, n := utf8.DecodeRune(c.src[i:]); n > 1 {
				i += n
			} else {
				i = c.broken(i)
			}
		}
	}
}

// broken replaces the bytes from i on that are no character, as
// strings.ToValidUTF8 does.
func (c *compactor) broken(i int) int {
	end := i
	for r, n := utf8.RuneError, 1; r == utf8.RuneError && n == 1; r, n = utf8.DecodeRune(c.src[end:]) {
		end++
	}
	return c.replace(i, end, "\uFFFD")
}

func (c *compactor) replace(from, to int, with string) int {
	c.dst, c.copied = append(append(c.dst, c.src[c.copied:from]...), with...), to
	return to
}

func (c *compactor) escape(i int) int {
	switch peek(c.src, i+1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		if r, n := codePoint(c.src[i:]); r == halfPair {
			return c.replace(i, i+n, replacement)
		} else if n > 0 {
			return i + n
		}
	}
	return c.fail(i, "not JSON: bad escape")
}

// plain reports whether b is an ASCII character that a string holds unescaped.
func plain(b byte) bool { return b >= ' ' && b < utf8.RuneSelf && b != '"' && b != '\\' }

// skipPlain returns the offset of the first byte from i on that is not plain, or
// else of one among the last seven.
func skipPlain(s []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		// A subtraction sets the high bit of each byte that it takes below
		// zero. A borrow may flag later bytes too, but never an earlier one.
		w := binary.LittleEndian.Uint64(s[i : i+8 : i+8])
		if found := (w | (w - ' '*ones) | (w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones)) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)>>3
		}
	}
	return i
}
