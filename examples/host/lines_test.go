package main

import (
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
)

// FuzzLines holds the splitter against a plain one, however the reads fall.
func FuzzLines(f *testing.F) {
	for _, text := range []string{"a\r\nb\rc\n\n d ", "\r", "\uFEFFa\n\uFEFFb\r\r\n", ""} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		text = "\n" + text // so that it does not begin with a byte order mark
		var want []string
		for i, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n") {
			if line = strings.TrimSpace(strings.TrimPrefix(line, "\uFEFF")); line != "" {
				want = append(want, fmt.Sprint(i+1, line))
			}
		}
		for _, r := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			var got []string
			require.NoError(t, eachLine(r, func(number int, line []byte) error {
				got = append(got, fmt.Sprint(number, string(line)))
				return nil
			}))
			require.Equal(t, want, got)
		}
	})
}
