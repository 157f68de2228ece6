// Package runfile writes a list of runs as a file: CSV for spreadsheets, or
// JSON Lines for programs.
package runfile

import (
	"bufio"
	"io"

	"github.com/listruns/listruns/storage"
)

// A Writer buffers runs on their way to a file.
type Writer interface {
	// Write adds a run.
	Write(run *storage.Run) error

	// Flush writes out what is buffered. It must follow the last run.
	Flush() error
}

const bufferSize = 64 << 10

// NewJSONLines returns a Writer of one line for each run: the item that browse
// would show, which [storage.Run.UnmarshalJSON] reads back.
func NewJSONLines(w io.Writer) Writer { return jsonLines{bufio.NewWriterSize(w, bufferSize)} }

type jsonLines struct{ out *bufio.Writer }

func (j jsonLines) Write(run *storage.Run) error {
	line, err := run.AppendItem(j.out.AvailableBuffer())
	if err == nil {
		_, err = j.out.Write(append(line, '\n'))
	}
	return err
}

func (j jsonLines) Flush() error { return j.out.Flush() }

// NewCSV returns a Writer of a header and then one row for each run. Times are
// RFC 3339, in UTC. No cell can become a formula.
func NewCSV(w io.Writer) Writer {
	c := csvRows{bufio.NewWriterSize(w, bufferSize)}
	_ = c.writeRow(func(i int) string { return columns[i].name }) // it only fills the buffer
	return c
}

// csvRows does without package csv, which cannot be told to quote a cell.
type csvRows struct{ out *bufio.Writer }

func (c csvRows) Write(run *storage.Run) error {
	return c.writeRow(func(i int) string { return columns[i].text(run) })
}

func (c csvRows) writeRow(text func(column int) string) error {
	row := c.out.AvailableBuffer()
	for i := range columns {
		if i > 0 {
			row = append(row, ',')
		}
		row = appendCell(row, inert(text(i)))
	}
	_, err := c.out.Write(append(row, '\n'))
	return err
}

func (c csvRows) Flush() error { return c.out.Flush() }
