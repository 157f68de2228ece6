package jsonscan

import "iter"

// Members yields each key, still quoted, and value of an object that
// [Compact] wrote. Of any other bytes it yields nonsense, but never an empty value.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for i := 1; i < len(object)-1; {
			colon := skipText(object, i)
			end := skipValue(object, colon+1)
			if end <= colon+1 || !yield(object[i:colon], object[colon+1:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// Elements yields each element of an array that [Compact] wrote.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for i := 1; i < len(array)-1; {
			end := skipValue(array, i)
			if end == i || !yield(array[i:end:end]) {
				return
			}
			i = end + 1
		}
	}
}

// skipValue returns the offset of the comma or bracket after the value at i.
func skipValue(s []byte, i int) int {
	for depth := 0; i < len(s); i++ {
		switch s[i] {
		case '"':
			i = skipText(s, i) - 1
		case '{', '[':
			depth++
		case '}', ']':
			if depth--; depth < 0 {
				return i
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
	return len(s)
}

// skipText returns the offset after the string at i.
func skipText(s []byte, i int) int {
	for i < len(s) {
		switch i = skipPlain(s, i+1); peek(s, i) {
		case '"':
			return i + 1
		case '\\':
			i++
		}
	}
	return len(s)
}
