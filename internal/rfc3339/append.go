package rfc3339

import "time"

const longest = "2006-01-02T15:04:05.123456789Z"

// Writable reports whether RFC 3339 can express t in UTC.
func Writable(t time.Time) bool {
	const year0, year10000 = -62167219200, 253402300800
	return year0 <= t.Unix() && t.Unix() < year10000
}

// Append appends t, which must be [Writable], in UTC and in the layout
// [time.RFC3339Nano]. Time.AppendFormat would add a sixth to a page of browse from
// memory.
func Append(dst []byte, t time.Time) []byte {
	t = t.UTC()
	year, month, day := t.Date()
	hour, minute, second := t.Clock()
	n := uint(t.Nanosecond())
	dst = append(dst, longest...)
	b := (*[len(longest)]byte)(dst[len(dst)-len(longest):])
	two := func(at int, n uint) { b[at], b[at+1] = pairs[n][0], pairs[n][1] }
	two(0, uint(year)/100)
	two(2, uint(year)%100)
	two(5, uint(month))
	two(8, uint(day))
	two(11, uint(hour))
	two(14, uint(minute))
	two(17, uint(second))
	end := len(time.DateTime)
	if n != 0 {
		b[20] = '0' + byte(n/1e8)
		two(21, n/1e6%100)
		two(23, n/1e4%100)
		two(25, n/1e2%100)
		two(27, n%100)
		for end = len(b) - 1; b[end-1] == '0'; {
			end--
		}
	}
	b[end] = 'Z'
	return dst[:len(dst)-len(b)+end+1]
}

var pairs = func() (digits [100][2]byte) {
	for n := range byte(len(digits)) {
		digits[n] = [2]byte{'0' + n/10, '0' + n%10}
	}
	return digits
}()
