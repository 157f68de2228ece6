package main

import (
	"cmp"
	"encoding/json"
	"io"
	"strings"
	"time"

	"github.com/listruns/listruns/cmd/listruns/internal/display"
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
			lines = append(display.AppendJSON(lines, run), '\n')
		}
		_, err := out.Write(lines)
		return err
	}
}

func csvWriter(out io.Writer) pageWriter {
	var text strings.Builder
	file := runfile.NewCSV(&text)
	return func(runs []storage.Run, _ []json.RawMessage) (err error) {
		defer text.Reset()
		for i := range runs {
			err = cmp.Or(err, file.Write(&runs[i]))
		}
		if err = cmp.Or(err, file.Flush()); err == nil {
			_, err = io.WriteString(out, display.Lines(text.String()))
		}
		return err
	}
}

func tableWriter(out io.Writer, zone *time.Location) pageWriter {
	table := display.Table{Out: out, Right: []int{4}}
	var when func(*storage.Run) time.Time
	return func(runs []storage.Run, _ []json.RawMessage) error {
		if len(runs) > 0 && when == nil {
			heading := "CREATED"
			if when = func(r *storage.Run) time.Time { return r.CreatedAt }; runs[0].CreatedAt.IsZero() { // as from GET /runs
				heading, when = "STARTED", func(r *storage.Run) time.Time { return r.StartedAt }
			}
			table.Row("RUN", "WORKFLOW", "STATUS", heading+" ("+zone.String()+")", "TOOK", "DETAILS")
		}
		for i := range runs {
			run, at := &runs[i], "-"
			if t := when(run); !t.IsZero() {
				at = t.In(zone).Format(time.DateTime)
			}
			table.Row(run.ID.String(), display.Cut(workflowName(run.WorkflowID, run.WorkflowName), 48),
				display.Cut(string(run.Status), 20), at, took(run), display.Cut(details(run), 60))
		}
		return table.Flush()
	}
}

func took(run *storage.Run) string {
	d, ok := runfile.Duration(run)
	switch {
	case !ok:
		return "-"
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// details returns the first line of a run's error, or else its labels.
func details(run *storage.Run) string {
	if run.Error != nil {
		line, _, more := strings.Cut(strings.TrimSpace(cmp.Or(run.Error.Message, run.Error.Code)), "\n")
		if more {
			return strings.TrimSpace(line) + " …"
		}
		return line
	}
	var labels []string
	for _, label := range runfile.Labels(run) {
		labels = append(labels, label.Name+":"+label.Value)
	}
	return strings.Join(labels, " ")
}
