package storagetest

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/listruns/listruns/internal/ident"
)

// A Shape is the set of values that a column can hold. The zero value is all
// that the protocol allows.
type Shape struct {
	maxLen int                // of text
	format func(n int) string // nil for text
	fixed  bool               // there are only a few values
	err    error
}

// Text is whatever the protocol allows, up to a length of at least 16.
func Text(maxLen int) Shape {
	if maxLen < ident.MinOpaque {
		return Shape{err: fmt.Errorf("a Text needs a length of at least %d, not %d; describe a narrower column with Format", ident.MinOpaque, maxLen)}
	}
	return Shape{maxLen: min(maxLen, ident.MaxLen)}
}

// UUID is UUIDs in lower case, with hyphens.
func UUID() Shape {
	return Format(func(n int) string {
		b := sha256.Sum256([]byte(strconv.Itoa(n)))
		b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80 // version 4
		return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:16])
	})
}

// Integer is positive 32-bit integers in decimal, padded with zeros to width.
// A tenant or a workflow usually has width 0. A run id needs at least 16.
func Integer(width int) Shape {
	return Format(func(n int) string { return fmt.Sprintf("%0*d", width, n) })
}

// OneOf is a fixed list: the labels of an enum, or the only tenant of a table
// that has no tenant column. Rules cannot then have tenants of their own, so
// with such Tenants the factory must return an empty store each time.
func OneOf(values ...string) Shape {
	if len(values) == 0 {
		return Shape{err: errors.New("the list of OneOf is empty")}
	}
	return Shape{fixed: true, format: func(n int) string { return values[n%len(values)] }}
}

// Format is the values that format returns for positive 32-bit integers, a
// different one for each.
func Format(format func(n int) string) Shape { return Shape{format: format} }

func (s Shape) validate(field string) error {
	if s.err != nil {
		return fmt.Errorf("the shape of Harness.%s: %w", field, s.err)
	}
	return nil
}

func (s Shape) isText() bool { return s.format == nil }

func (s Shape) longest() int { return cmp.Or(s.maxLen, ident.MaxLen) }

// fresh returns n unused values in bytewise order, or all of a shorter list.
// Text starts with prefix and holds only lower-case letters and digits, on
// which all collations agree.
func (s Shape) fresh(prefix string, n int) []string {
	values, first := make([]string, n), reserve(n)
	for i := range values {
		if s.isText() {
			values[i] = prefix + letters(first+i)
		} else {
			values[i] = s.format(first + i)
		}
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// letters spells a 32-bit number in seven letters that sort as it does.
func letters(n int) string {
	var b [7]byte
	for i := range b {
		b[len(b)-1-i], n = byte('a'+n%26), n/26
	}
	return string(b[:])
}

// Numbers count up from a random start, so that they are new even to a
// database that earlier tests have filled.
var (
	firstNumber = 1<<20 + rand.IntN(1<<30)
	usedNumbers atomic.Int64
)

// reserve returns the first of n consecutive unused numbers. It is a multiple
// of 26, so that a rule's text ids end in a, b, c.
func reserve(n int) int {
	size := int64(n/26+1) * 26
	return firstNumber/26*26 + int(usedNumbers.Add(size)-size)
}
