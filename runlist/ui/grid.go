package ui

import (
	"cmp"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/display"
)

const (
	maxGridColumns = 20
	maxCellBytes   = 8 << 10
	previewRows    = 50
)

// A grid is some rows of a [Table], as a screen shows them.
type grid struct {
	Columns []string
	Rows    [][]cell
}

// A cell is a time, a status, or text that may be a link.
type cell struct {
	Column string // its heading, which a phone shows beside it
	Time   *stamp
	Status *status
	Text   string
	URL    string
	Folded []piece // all of the text, if Text is only its headline
	ID     string  // of a folded cell, by which the script keeps it open
}

// Dir returns the direction of the cell's text.
func (c cell) Dir() string { return direction(c.Text) }

// identify gives each folded cell an id that begins with prefix.
func (g *grid) identify(prefix string) {
	for r, row := range g.Rows {
		for c := range row {
			if row[c].Folded != nil {
				row[c].ID = fmt.Sprintf("%s-%d-%d", prefix, r, c)
			}
		}
	}
}

// A gridBody is the body of a [Table].
type gridBody struct {
	table Table
	clock clock
	noun  string // what a row is
	note  string // follows the number of rows
}

func (g *gridBody) size() string { return plural(len(g.table.Rows), g.noun) + g.note }

func (g *gridBody) plain() pieces { return nil }

func (g *gridBody) preview() extract {
	shown := g.rows(0, limits{lines: previewRows, bytes: 64 << 10})
	return extract{Grid: shown, Partial: len(shown.Rows) < len(g.table.Rows)}
}

func (g *gridBody) chunk(n int) (e extract, chunks int) {
	for first := 0; first < len(g.table.Rows); {
		shown := g.rows(first, limits{lines: 500, bytes: 256 << 10})
		first += len(shown.Rows)
		chunks++
		if chunks == n {
			e.Grid = shown
		}
	}
	return e, chunks
}

// rows returns the rows from first on, until they reach a limit.
func (g *gridBody) rows(first int, most limits) *grid {
	shown := &grid{}
	for _, heading := range g.table.Columns[:min(len(g.table.Columns), maxGridColumns)] {
		shown.Columns = append(shown.Columns, firstLine(heading))
	}
	used := 0
	for _, values := range g.table.Rows[first:] {
		if len(shown.Rows) == most.lines || used >= most.bytes {
			break
		}
		values = values[:min(len(values), maxGridColumns)]
		row := make([]cell, max(len(values), len(shown.Columns)))
		for i, value := range values {
			row[i] = g.clock.cell(value)
			used += len(row[i].Text) + len(row[i].URL) + length(row[i].Folded)
		}
		for i, heading := range shown.Columns {
			row[i].Column = heading
			used += len(heading)
		}
		shown.Rows = append(shown.Rows, row)
	}
	return shown
}

// cell shows a value as [Table] says.
func (c clock) cell(value any) cell {
	switch value := unwrapped(pointee(value)).(type) {
	case nil:
		return cell{}
	case time.Time:
		if value.IsZero() {
			return cell{}
		}
		return cell{Time: new(c.stamp(value))}
	case time.Duration:
		if value < 0 {
			return cell{Text: "-" + duration(value.Abs())}
		}
		return cell{Text: duration(value)}
	case filter.Status:
		if value == "" {
			return cell{}
		}
		return cell{Status: statusOf(filter.Status(firstLine(string(value))))}
	case status:
		return cell{Status: &value}
	case Link:
		return cell{Text: firstLine(cmp.Or(value.Text, value.URL)), URL: safeURL(value.URL)}
	case string:
		return textCell(value)
	case []byte, json.RawMessage:
		return textCell(fmt.Sprintf("%s", value))
	default:
		return textCell(fmt.Sprint(value))
	}
}

// pointee returns what value points to, unless only the pointer knows how to print itself.
func pointee(value any) any {
	pointer := reflect.ValueOf(value)
	if pointer.Kind() != reflect.Pointer {
		return value
	}
	if pointer.IsNil() {
		return nil
	}
	if target := pointer.Elem().Interface(); printsItself(target) || !printsItself(value) {
		return target
	}
	return value
}

// unwrapped returns what a type such as sql.NullTime holds, unless it prints itself.
func unwrapped(value any) (held any) {
	valuer, ok := value.(driver.Valuer)
	if !ok || printsItself(value) {
		return value
	}
	defer func() {
		if recover() != nil {
			held = value // the host's method must not cost the page
		}
	}()
	held, err := valuer.Value()
	if err != nil {
		return value
	}
	return held
}

func printsItself(value any) bool {
	switch value.(type) {
	case fmt.Stringer, error:
		return true
	}
	return false
}

// textCell folds text of which the headline is not all.
func textCell(text string) cell {
	text = strings.TrimSpace(cause.Plain(display.Abridge(text, maxCellBytes)))
	c := cell{Text: firstLine(cause.Headline(text))}
	if strings.Contains(text, "\n") || c.Text != strings.Join(strings.Fields(text), " ") {
		c.Text = cmp.Or(c.Text, firstLine(text))
		whole, _ := messageBody(text).shown.chunk(1, limits{lines: maxCellBytes, bytes: 4 * maxCellBytes, chunks: 2})
		c.Folded = detached(whole)
	}
	return c
}

// safeURL returns address if it can only lead to a page or a mail, or else "".
func safeURL(address string) string {
	parsed, err := url.Parse(address) // it refuses the spaces and controls that a browser would skip in a scheme
	if err != nil || len(address) > maxCellBytes || !slices.Contains([]string{"", "http", "https", "mailto"}, parsed.Scheme) {
		return ""
	}
	return address
}
