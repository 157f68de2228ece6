package terminal

import (
	"slices"
	"strconv"
	"strings"
)

// scale returns n as 1 to steps, where most is the last. Only zero gives zero.
func scale(n, most, steps int) int {
	if n <= 0 {
		return 0
	}
	return max(1, int(float64(n)/float64(max(n, most))*float64(steps)))
}

// Bar returns a bar of n, where that of most has width columns.
func Bar(n, most, width int) string {
	eighths := scale(n, most, 8*width)
	return strings.Repeat("█", eighths/8) + []string{"", "▏", "▎", "▍", "▌", "▋", "▊", "▉"}[eighths%8]
}

// Sparkline returns one character for each count, as high as the count.
func Sparkline(counts []int) string {
	heights, most := []rune("·▁▂▃▄▅▆▇█"), slices.Max(counts)
	line := make([]rune, len(counts))
	for i, n := range counts {
		line[i] = heights[scale(n, most, len(heights)-1)]
	}
	return string(line)
}

// Number returns n with its thousands separated.
func Number(n int) string {
	s := strconv.Itoa(n)
	for i := len(s) - 3; i > 0 && s[i-1] != '-'; i -= 3 {
		s = s[:i] + "," + s[i:]
	}
	return s
}

// Count returns a number and a noun, in the plural unless the number is 1.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}
