package ui

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A Section is a part of a run's page that the host fills, such as the run's
// attempts or its log.
type Section struct {
	// Title heads the section.
	Title string

	// Load returns what the section shows to a viewer, who may see the run. If that is
	// nil or empty, the page leaves the section out. An error or a panic is logged, and
	// the section says only that it could not be loaded.
	//
	// The sections of a page load at the same time and share the run, which they must not
	// change. After half a second ctx ends, and the page goes out without those that are
	// late. Each of them is then loaded again by a request of its own, which has 30 seconds.
	Load func(ctx context.Context, viewer runlist.Caller, run *storage.Run) (Content, error)
}

func validateSections(sections []Section) error {
	for i, s := range sections {
		if s.Title == "" || s.Load == nil {
			return fmt.Errorf("Config.Sections[%d] needs a Title and a Load", i)
		}
	}
	return nil
}

// Content is a [Table], a [Log], [JSON] or [Links]. It is plain data, which the page
// escapes and lays out. Of long content, a run's page shows a part and leads to the rest.
type Content interface {
	body(clock) (body, error)
}

// A Table is rows of cells under headings. A cell is shown by its type:
//
//   - a [time.Time] in the viewer's zone, and as nothing if it is zero
//   - a [time.Duration] in its two largest units
//   - a filter.Status with its icon and colour
//   - a [Link] as a link
//   - nil as nothing, and a pointer or a type such as sql.NullTime as what it holds
//   - a []byte or json.RawMessage as text
//   - anything else as [fmt.Sprint] prints it
//
// Text of several lines is folded under its headline. A cell keeps the start and the
// end of text over 8 KiB, and a table its first 20 columns.
type Table struct {
	Columns []string
	Rows    [][]any
}

// A Log is lines of text, which are shown without a terminal's colour codes.
type Log string

// JSON shows Value as package encoding/json encodes it. Give text that is already
// JSON as a json.RawMessage.
type JSON struct{ Value any }

// Links lead to other pages about a run, such as its trace.
type Links []Link

// A Link leads to URL, which is relative or has the scheme http, https or mailto. With
// any other URL it is shown as text. The default Text is the URL.
type Link struct{ Text, URL string }

func (t Table) body(c clock) (body, error) {
	if len(t.Rows) == 0 {
		return nil, nil
	}
	return &gridBody{table: t, clock: c, noun: "row"}, nil
}

func (l Log) body(clock) (body, error) {
	if l == "" {
		return nil, nil
	}
	return logBody(string(l)), nil
}

func (j JSON) body(clock) (body, error) {
	if raw, isRaw := j.Value.(json.RawMessage); j.Value == nil || isRaw && len(raw) == 0 {
		return nil, nil
	}
	compact, err := json.Marshal(j.Value)
	if err != nil {
		return nil, err
	}
	return jsonBody(compact), nil
}

func (l Links) body(c clock) (body, error) {
	if len(l) == 0 {
		return nil, nil
	}
	rows := make([][]any, len(l))
	for i, link := range l {
		rows[i] = []any{link}
	}
	return &gridBody{table: Table{Rows: rows}, clock: c, noun: "link"}, nil
}
