// Package jsonscan checks and takes apart JSON without building values.
//
// It does what encoding/json cannot: refuse invalid UTF-8 and deep nesting,
// match keys exactly, and keep the text out of its errors, all in one pass.
package jsonscan

import (
	"encoding/binary"
	"fmt"
	"math/bits"
	"unicode/utf8"
)

// Compact appends the JSON value src to dst without the space between its
// tokens. It fails if src is not one value in UTF-8, or nests objects and
// arrays more than maxDepth deep. Errors give an offset and never quote src,
// which may hold secrets.
func Compact(dst, src []byte, maxDepth int) ([]byte, error) {
	c := compactor{dst: dst, src: src}
	i := c.value(c.space(0), maxDepth)
	if i >= 0 {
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

// peek returns the byte at i, or 0 at the end.
func (c *compactor) peek(i int) byte {
	if uint(i) < uint(len(c.src)) {
		return c.src[i]
	}
	return 0
}

func (c *compactor) space(i int) int {
	if i >= len(c.src) || c.src[i] <= ' ' {
		i = c.dropSpace(i)
	}
	return i
}

func (c *compactor) dropSpace(i int) int {
	c.dst = append(c.dst, c.src[c.copied:i]...)
	for b := c.peek(i); b == ' ' || b == '\n' || b == '\t' || b == '\r'; b = c.peek(i) {
		i++
	}
	c.copied = i
	return i
}

func (c *compactor) value(i, depth int) int {
	switch c.peek(i) {
	case '"':
		return c.text(i)
	case '{':
		return c.container(i, depth, '}')
	case '[':
		return c.container(i, depth, ']')
	case 't':
		return c.literal(i, "true")
	case 'f':
		return c.literal(i, "false")
	case 'n':
		return c.literal(i, "null")
	}
	return c.number(i)
}

func (c *compactor) container(i, depth int, closer byte) int {
	if depth == 0 {
		return c.fail(i, "nested too deep")
	}
	if i = c.space(i + 1); c.peek(i) == closer {
		return i + 1
	}
	for {
		if closer == '}' {
			if c.peek(i) != '"' {
				return c.fail(i, "not JSON: expected a key in double quotes")
			}
			if i = c.text(i); i < 0 {
				return -1
			}
			if i = c.space(i); c.peek(i) != ':' {
				return c.fail(i, "not JSON: expected a colon")
			}
			i = c.space(i + 1)
		}
		if i = c.value(i, depth-1); i < 0 {
			return -1
		}
		switch i = c.space(i); c.peek(i) {
		case ',':
			i = c.space(i + 1)
		case closer:
			return i + 1
		default:
			return c.fail(i, "not JSON: expected a comma or a closing bracket")
		}
	}
}

func (c *compactor) literal(i int, word string) int {
	if end := i + len(word); end <= len(c.src) && string(c.src[i:end]) == word {
		return end
	}
	return c.fail(i, "not JSON: expected a value")
}

func (c *compactor) number(i int) int {
	if c.peek(i) == '-' {
		i++
	}
	if c.peek(i) == '0' {
		i++
	} else {
		i = c.digits(i, "not JSON: expected a value")
	}
	if c.peek(i) == '.' {
		i = c.digits(i+1, "not JSON: expected a digit")
	}
	if b := c.peek(i); b == 'e' || b == 'E' {
		if b = c.peek(i + 1); b == '+' || b == '-' {
			i++
		}
		i = c.digits(i+1, "not JSON: expected a digit")
	}
	return i
}

func (c *compactor) digits(start int, problem string) int {
	i := start
	for c.peek(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return c.fail(i, problem)
	}
	return i
}

func (c *compactor) text(i int) int {
	for i++; ; {
		i = skipPlain(c.src, i)
		switch b := c.peek(i); {
		case b == '"':
			return i + 1
		case b == '\\':
			if i = c.escape(i); i < 0 {
				return -1
			}
		case b < ' ':
			return c.fail(i, "not JSON: control character in a string")
		default:
			_, n := utf8.DecodeRune(c.src[i:])
			if n == 1 {
				return c.fail(i, "not UTF-8")
			}
			i += n
		}
	}
}

func (c *compactor) escape(i int) int {
	switch c.peek(i + 1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	case 'u':
		if isHex(c.peek(i+2)) && isHex(c.peek(i+3)) && isHex(c.peek(i+4)) && isHex(c.peek(i+5)) {
			return i + 6
		}
	}
	return c.fail(i, "not JSON: bad escape")
}

func isHex(b byte) bool { return b-'0' <= 9 || (b|0x20)-'a' <= 5 }

// plain reports whether b is an ASCII character that a string holds unescaped.
func plain(b byte) bool { return b >= ' ' && b < utf8.RuneSelf && b != '"' && b != '\\' }

// skipPlain returns the offset of the first byte from i on that is not plain.
func skipPlain(s []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i+8 <= len(s); i += 8 {
		// A subtraction sets the high bit of each byte that it takes below
		// zero. A borrow may flag later bytes too, but never an earlier one.
		w := binary.LittleEndian.Uint64(s[i:])
		if found := (w | (w - ' '*ones) | (w ^ '"'*ones - ones) | (w ^ '\\'*ones - ones)) & highs; found != 0 {
			return i + bits.TrailingZeros64(found)/8
		}
	}
	for i < len(s) && plain(s[i]) {
		i++
	}
	return i
}
