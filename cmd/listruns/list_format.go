package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/runfile"
	"github.com/listruns/listruns/storage"
)

// A pageWriter writes out runs, which it gets both decoded and as they were sent.
type pageWriter func(runs []storage.Run, sent []json.RawMessage) error

func newPageWriter(out io.Writer, format string, zone *time.Location) (pageWriter, error) {
	switch format {
	case "table":
		return tableWriter(out, zone), nil
	case "json":
		return jsonWriter(out), nil
	case "csv":
		return csvWriter(out), nil
	}
	return nil, usagef("--format %q is not table, json or csv", format)
}

// jsonWriter keeps the members that only another host knows.
func jsonWriter(out io.Writer) pageWriter {
	var lines []byte
	return func(_ []storage.Run, sent []json.RawMessage) error {
		lines = lines[:0]
		for _, run := range sent {
			lines = append(terminal.AppendJSON(lines, run), '\n')
		}
		_, err := out.Write(lines)
		return err
	}
}

func csvWriter(out io.Writer) pageWriter {
	var text strings.Builder
	if !terminal.IsTerminal(out) {
		text.WriteString("\ufeff") // without which Excel does not take a file for UTF-8
	}
	file := runfile.NewCSV(&text)
	return func(runs []storage.Run, _ []json.RawMessage) (err error) {
		defer text.Reset()
		for i := range runs {
			err = cmp.Or(err, file.Write(&runs[i]))
		}
		if err = cmp.Or(err, file.Flush()); err == nil {
			_, err = io.WriteString(out, terminal.Lines(text.String()))
		}
		return err
	}
}

// A runTable chooses its columns by the first runs that it is given.
type runTable struct {
	table terminal.Table
	zone  *time.Location

	started bool // it has written its heading
	named   bool // runs have names
	created bool // and a creation time, as those from GET /runs do not
}

func tableWriter(out io.Writer, zone *time.Location) pageWriter {
	t := &runTable{table: terminal.Table{Out: out}, zone: zone}
	return func(runs []storage.Run, _ []json.RawMessage) error {
		if len(runs) > 0 && !t.started {
			t.start(runs)
		}
		for i := range runs {
			t.add(&runs[i])
		}
		return t.table.Flush()
	}
}

func (t *runTable) start(runs []storage.Run) {
	t.started, t.created = true, !runs[0].CreatedAt.IsZero()
	t.named = slices.ContainsFunc(runs, func(run storage.Run) bool { return display.Name(&run) != "" })
	when := "STARTED"
	if t.created {
		when = "CREATED"
	}
	headings := []string{"RUN", "WORKFLOW", "STATUS", when + " (" + t.zone.String() + ")", "TOOK", "DETAILS"}
	if t.named {
		headings = slices.Insert(headings, 0, "NAME")
	}
	t.table.Right = []int{slices.Index(headings, "TOOK")}
	t.table.Row(headings...)
}

func (t *runTable) add(run *storage.Run) {
	at, when := run.StartedAt, "-"
	if t.created {
		at = run.CreatedAt
	}
	if !at.IsZero() {
		when = at.In(t.zone).Format(time.DateTime)
	}
	details := cmp.Or(display.Error(run), labels(run))
	if attempt := display.Attempt(run); attempt > 0 {
		details = fmt.Sprintf("(attempt %d) %s", attempt, details)
	}
	name := terminal.Cut(display.Name(run), 48)
	if name != "" && !t.named {
		details = "name:" + name + " " + details
	}
	cells := []string{
		display.ID(run), terminal.Cut(display.Workflow(run), 48), terminal.Cut(status(run), 40), when, cmp.Or(took(run), "-"), terminal.Cut(details, 72),
	}
	if t.named {
		cells = slices.Insert(cells, 0, cmp.Or(name, "-"))
	}
	t.table.Row(cells...)
}

// status returns that which --status takes, and the host's own word if that is another.
func status(run *storage.Run) string {
	word := display.State(run)
	if word == "" && display.Retrying(run) {
		word = "retrying"
	}
	if word == "" || strings.EqualFold(word, string(run.Status)) {
		return string(run.Status)
	}
	return fmt.Sprintf("%s (%s)", run.Status, word)
}

func took(run *storage.Run) string {
	d, ok := runfile.Duration(run)
	switch {
	case !ok:
		return ""
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// labels returns those that have no place of their own.
func labels(run *storage.Run) string {
	var pairs []string
	for _, label := range runfile.Labels(run) {
		if !display.Worded(label) {
			pairs = append(pairs, label.Name+":"+display.LabelValue(label.Name, label.Value))
		}
	}
	return strings.Join(pairs, " ")
}
