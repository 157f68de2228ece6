package client

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A Page is one answer of a list. Runs from GET /runs have no CreatedAt.
type Page struct {
	runlist.Result

	// JSON has each of Runs as the host sent it, on one line, with the members
	// that a Run does not know.
	JSON []json.RawMessage
}

// maxRuns keeps a body of tiny runs from taking many times its size in memory.
const maxRuns = 50_000

var errNoRuns = errors.New("it has no array of runs")

// parse sets all of p that is in the body.
func (p *Page) parse(body []byte) error {
	const envelope = 2 // levels of JSON around a run
	object, err := jsonscan.Compact(make([]byte, 0, len(body)), body, storage.MaxRunDepth+envelope)
	if err != nil {
		return malformed(body, err)
	}
	if object[0] != '{' {
		return malformed(body, errNoRuns)
	}
	var runs []byte
	for key, value := range jsonscan.Members(object) {
		name := string(jsonscan.Unquote(key))
		if name == "runs" {
			runs = value
		} else if field := p.field(name); field != nil && json.Unmarshal(value, field) != nil {
			return malformed(body, errors.New(name+" has the wrong type"))
		}
	}
	if string(runs) == "null" { // as a host in Go may write an empty slice
		return nil
	} else if runs == nil || runs[0] != '[' {
		return malformed(body, errNoRuns)
	}
	for run := range jsonscan.Elements(runs) {
		if p.JSON = append(p.JSON, run); len(p.JSON) > maxRuns {
			return fmt.Errorf("%w: over %d runs", ErrTooLarge, maxRuns)
		}
	}
	p.Runs = make([]storage.Run, len(p.JSON))
	for i, run := range p.JSON {
		if err := p.Runs[i].UnmarshalLenient(run); err != nil {
			return malformed(body, fmt.Errorf("run %d: %w", i+1, err))
		} else if p.Runs[i].ID.IsZero() {
			return malformed(body, fmt.Errorf("run %d has no runId", i+1))
		}
	}
	return nil
}

func (p *Page) field(name string) any {
	switch name {
	case "nextCursor":
		return &p.NextCursor
	case "prevCursor":
		return &p.PrevCursor
	case "total":
		return &p.Total
	case "totalCapped":
		return &p.TotalCapped
	case "searchedTo":
		p.Short = true
		return &p.SearchedTo
	}
	return nil
}

func malformed(body []byte, cause error) error {
	if bytes.HasPrefix(bytes.TrimSpace(body), []byte("<")) {
		cause = errors.New("it is a web page, not JSON")
	}
	return fmt.Errorf("%w: %w", ErrMalformed, cause)
}
