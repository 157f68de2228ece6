package terminal

import (
	"io"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

// A Table aligns rows by their width on a terminal. It holds only the rows
// since the last Flush, so a later, wider cell widens its column from there on.
type Table struct {
	Out   io.Writer
	Right []int // the columns that are aligned to the right

	rows   [][]string
	widths []int
}

// Row adds a row.
func (t *Table) Row(cells ...string) {
	row := make([]string, len(cells))
	for i, cell := range cells {
		if row[i] = Line(cell); i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], runewidth.StringWidth(row[i]))
	}
	t.rows = append(t.rows, row)
}

// Flush writes the rows.
func (t *Table) Flush() error {
	var text, line strings.Builder
	for _, row := range t.rows {
		line.Reset()
		for i, cell := range row {
			if slices.Contains(t.Right, i) {
				line.WriteString(runewidth.FillLeft(cell, t.widths[i]))
			} else {
				line.WriteString(runewidth.FillRight(cell, t.widths[i]))
			}
			line.WriteString("  ")
		}
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	t.rows = t.rows[:0]
	_, err := io.WriteString(t.Out, text.String())
	return err
}

// Cut returns s as one line of at most width columns.
func Cut(s string, width int) string { return runewidth.Truncate(Line(s), width, "…") }

// Blank returns spaces that are as wide as [Line] of s.
func Blank(s string) string { return strings.Repeat(" ", runewidth.StringWidth(Line(s))) }
