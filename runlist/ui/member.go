package ui

import (
	"bufio"
	"net/http"
	"slices"
	"strconv"

	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/storage"
)

// A member is a part of a run's screen that may be too long for it: a member of the
// run, or a section of the host's.
type member struct {
	Name   string // in addresses
	Title  string
	Closed bool
	Late   bool // a section that has not answered yet
	Failed bool // a section that has answered with an error

	place place
	body  body // nil if there is nothing to show
}

// A place is where a member stands on a run's screen.
type place int

const (
	aboveRelatives place = iota
	inError
	belowRelatives
)

// A body is what a member holds.
type body interface {
	size() string

	// preview returns as much as a run's screen shows.
	preview() extract

	// chunk cuts the body into screenfuls. It returns the nth, from 1, and how many there are.
	chunk(n int) (e extract, chunks int)

	// plain returns all of it as text, or nil if it is a table.
	plain() pieces
}

// An extract is as much of a body as one screen shows.
type extract struct {
	Grid    *grid
	Pieces  []piece
	End     []piece // the last lines, after a gap
	Partial bool
}

// A shownMember is a member on a screen. It does not keep the rest of its body in memory.
type shownMember struct {
	member
	extract
	Size string
	URL  string // of its own screen
}

// membersOf returns the parts of a run that its screen does not show as facts.
func membersOf(run *storage.Run, c clock) (members []member, err error) {
	item, err := run.AppendItem(nil)
	if err != nil {
		return nil, err
	}
	encoded := map[string][]byte{}
	for key, value := range jsonscan.Members(item) {
		encoded[string(jsonscan.Unquote(key))] = value
	}
	if e := run.Error; e != nil {
		members = append(members, member{Name: "error", Title: "Error", place: inError, body: messageBody(e.Message)})
		if len(e.Details) > 0 {
			details := jsonBody(e.Details)
			details.withEnd = true
			members = append(members, member{Name: "details", Title: "Details of the error", place: inError, body: details})
		}
	}
	var steps body
	if states := encoded["nodeStates"]; states != nil {
		steps = stepsBody(states, c)
	}
	if steps != nil {
		members = append(members, member{Name: "steps", Title: "Steps", place: aboveRelatives, body: steps})
	}
	order := []string{"inputs", "variables", "nodeStates", "channels", "metadata", "configurable", "metrics",
		"agent", "runOrchestrator", "extensions", "engineVersion", "owner"}
	for i, name := range order {
		if value := encoded[name]; value != nil {
			closed := i >= slices.Index(order, "engineVersion") || name == "nodeStates" && steps != nil
			members = append(members, member{Name: name, Title: name, Closed: closed, place: belowRelatives, body: jsonBody(value)})
		}
	}
	return members, nil
}

// empty reports whether m is a section that has nothing to say of this run.
func (m *member) empty() bool { return m.body == nil && !m.Late && !m.Failed }

func (m member) preview(h *runHeading) shownMember {
	shown := shownMember{member: m, URL: h.chunkAddress(m.Name, 1)}
	if m.body != nil {
		shown.extract, shown.Size, shown.body = m.body.preview(), m.body.size(), nil
	}
	if shown.Grid != nil {
		shown.Grid.identify(m.Name)
	}
	return shown
}

// A memberScreen shows one chunk of a member.
type memberScreen struct {
	frame
	runHeading
	Member                  shownMember
	Chunk, Chunks           int
	First, Prev, Next, Last string
	Whole                   string // the address of its plain text, if it has one
}

func (v *visit) showMember(a *ask, heading runHeading, m member) error {
	if a.part == "preview" {
		var shown []shownMember
		if !m.empty() {
			shown = append(shown, m.preview(&heading))
		}
		return v.render(http.StatusOK, "lateSection", shown)
	}
	s := memberScreen{frame: v.frame(m.Title+": "+heading.Workflow.Text, false), runHeading: heading, Chunk: max(a.section, 1)}
	s.Member = shownMember{member: m, URL: heading.chunkAddress(m.Name, s.Chunk)}
	switch {
	case m.Failed:
		return v.render(http.StatusServiceUnavailable, "member", s)
	case m.empty():
		return v.render(http.StatusOK, "member", s)
	case m.body.plain() != nil && a.section == 0:
		return v.sendText(m.body.plain())
	case m.body.plain() != nil:
		s.Whole = heading.address("member", m.Name)
	}
	s.Member.Size = m.body.size()
	s.Member.extract, s.Chunks = m.body.chunk(s.Chunk)
	if s.Chunk > s.Chunks {
		return mistake("section", strconv.Itoa(s.Chunk), "from 1 to "+strconv.Itoa(s.Chunks))
	}
	if s.Chunk > 1 {
		s.First, s.Prev = heading.chunkAddress(m.Name, 1), heading.chunkAddress(m.Name, s.Chunk-1)
	}
	if s.Chunk < s.Chunks {
		s.Next, s.Last = heading.chunkAddress(m.Name, s.Chunk+1), heading.chunkAddress(m.Name, s.Chunks)
	}
	return v.render(http.StatusOK, "member", s)
}

// sendText sends a whole member as plain text, in which a browser can search.
func (v *visit) sendText(all pieces) error {
	done, err := v.streams.admit(v.caller.Tenant)
	if err != nil {
		return err
	}
	defer done()
	out := newStream(v.w)
	defer out.end()
	out.contentType = "text/plain; charset=utf-8"
	buffered := bufio.NewWriterSize(out, 64<<10)
	for t := range all {
		if _, err := buffered.WriteString(t.Text); err != nil {
			break
		}
	}
	_ = buffered.Flush() // a client that has gone cannot be told
	return nil
}
