package ui

import (
	"bufio"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/jsonscan"
	"github.com/listruns/listruns/storage"
)

// A member is a part of a run that may be too long for one screen.
type member struct {
	Name, Size string
	Pieces     []piece // as many as are shown
	More       string  // the address of all of it, if that is more
	Closed     bool

	ofError bool
	pieces  pieces
}

// membersOf returns the parts of a run that its screen does not show as facts.
func membersOf(run *storage.Run) (members []member, err error) {
	if e := run.Error; e != nil {
		members = append(members, member{Name: "error", Size: size(len(e.Message)), ofError: true, pieces: textPieces(cause.Plain(e.Message))})
		if len(e.Details) > 0 {
			members = append(members, member{Name: "details", Size: size(len(e.Details)), ofError: true, pieces: jsonPieces(e.Details)})
		}
	}
	item, err := run.AppendItem(nil)
	if err != nil {
		return nil, err
	}
	encoded := map[string][]byte{}
	for key, value := range jsonscan.Members(item) {
		encoded[string(jsonscan.Unquote(key))] = value
	}
	order := []string{"inputs", "variables", "nodeStates", "channels", "metadata", "configurable", "metrics",
		"agent", "runOrchestrator", "extensions", "engineVersion", "owner"}
	for i, name := range order {
		if value := encoded[name]; value != nil {
			members = append(members, member{Name: name, Size: size(len(value)), Closed: i >= slices.Index(order, "engineVersion"), pieces: jsonPieces(value)})
		}
	}
	return members, nil
}

// preview returns the beginning of m, as a copy that does not keep the rest in memory.
func (m member) preview(address func(...string) string) member {
	shown, sections := m.pieces.section(1, limits{lines: 60, bytes: 6 << 10, sections: 2})
	for i := range shown {
		shown[i].Text = strings.Clone(shown[i].Text)
	}
	m.Pieces, m.pieces = shown, nil
	if sections > 1 {
		m.More = address("member", m.Name, "section", "1")
	}
	return m
}

// A memberScreen shows one section of a long member.
type memberScreen struct {
	frame
	runHeading
	Member                  member
	Section, Sections       int
	First, Prev, Next, Last string
	Whole                   string
}

func (v *visit) showMember(a *ask, heading runHeading, members []member, address func(...string) string) error {
	i := slices.IndexFunc(members, func(m member) bool { return m.Name == a.member })
	if i < 0 {
		return mistake("member", a.member, "one that this run shows")
	}
	m := members[i]
	if a.section == 0 {
		return v.sendText(m.pieces)
	}
	s := memberScreen{frame: v.frame(m.Name+": "+heading.Workflow.Text, false), runHeading: heading, Section: a.section}
	if m.Pieces, s.Sections = m.pieces.section(a.section, limits{lines: 2000, bytes: 128 << 10}); a.section > s.Sections {
		return mistake("section", strconv.Itoa(a.section), "from 1 to "+strconv.Itoa(s.Sections))
	}
	s.Member, s.Whole = m, address("member", m.Name)
	section := func(n int) string { return address("member", m.Name, "section", strconv.Itoa(n)) }
	if s.Section > 1 {
		s.First, s.Prev = section(1), section(s.Section-1)
	}
	if s.Section < s.Sections {
		s.Next, s.Last = section(s.Section+1), section(s.Sections)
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
