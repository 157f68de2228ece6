package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxLine leaves room for the largest run with spaces and escapes in it.
const maxLine = 16 << 20

// eachLine calls fn with each line of r that is not blank, and its number. The
// text is UTF-8, or UTF-16 with a byte order mark, as Windows tools write it.
func eachLine(r io.Reader, fn func(number int, line []byte) error) error {
	lines := bufio.NewScanner(transform.NewReader(r, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLine+len("\r\n"))
	lines.Split(lineSplitter())
	number := 1
	for ; lines.Scan(); number++ {
		// Files joined end to end keep each one's byte order mark.
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\uFEFF")))
		if len(line) > 0 {
			if err := fn(number, line); err != nil {
				return err
			}
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d: longer than 16 MiB; one run may take 8 MiB", number)
	}
	return lines.Err()
}

// lineSplitter ends a line at LF, CRLF or CR. It searches each byte once,
// however many reads a long line takes.
func lineSplitter() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (advance int, line []byte, err error) {
		end := len(data)
		for _, b := range []byte("\n\r") {
			if i := bytes.IndexByte(data[searched:end], b); i >= 0 {
				end = searched + i
			}
		}
		rest := data[end:]
		if !atEOF && (len(rest) == 0 || string(rest) == "\r") || len(data) == 0 {
			searched = end
			return 0, nil, nil
		}
		searched = 0
		if bytes.HasPrefix(rest, []byte("\r\n")) {
			return end + 2, data[:end], nil
		}
		return min(end+1, len(data)), data[:end], nil
	}
}
