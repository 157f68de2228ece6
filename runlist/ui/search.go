package ui

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/names"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

// A reading is one thing that the text in the search box may mean.
type reading struct {
	view  view
	note  *searchNote // nil if the text is a filter
	offer string      // the text of a link to it
}

// A searchNote says how the text was read, if not as a filter.
type searchNote struct {
	Text    string
	Mistake *misplaced
	Instead []link
}

// misplaced is the text of a filter, cut around its mistake.
type misplaced struct{ Before, At, After, Expected string }

// search lists the runs that typed text means, and makes that the visit's view. The
// first reading that finds a run wins. If none does, the first of all stands.
func (v *visit) search(a *ask) (runlist.Result, *searchNote, error) {
	readings, err := v.readings(a.search)
	if err != nil {
		return runlist.Result{}, nil, err
	}
	var first runlist.Result
	var undecided []link // the other readings, where there was no time to look at every run
	for i, r := range readings {
		result, err := v.list(r.view, a)
		if err != nil || len(result.Runs) > 0 {
			v.view = r.view
			if r.note != nil {
				r.note.Mistake = nil // text that runs contain was hardly meant as a filter
			}
			return result, r.note, err
		}
		if i == 0 {
			first = result
		} else if result.Short {
			undecided = append(undecided, link{Text: r.offer, URL: r.view.address()})
		}
	}
	v.view = readings[0].view
	note := readings[0].note
	if undecided != nil {
		note = cmp.Or(note, &searchNote{Text: "This was read as a filter."})
		note.Instead = undecided
	}
	return first, note, nil
}

// readings returns at least one, the likeliest first.
func (v *visit) readings(typed string) ([]reading, error) {
	rest, text := v.view.withoutSearch(), strings.TrimSpace(typed)
	if text == "" {
		return []reading{{view: rest}}, nil
	}
	if v.offer.Terms&filter.ByText == 0 {
		return nil, &runlist.RequestError{Field: "search", Message: "this list cannot be searched"}
	}
	literal := reading{view: rest.with(asItStands(text)), offer: "Search for it as it stands"}
	if !v.offer.HasField(filter.FieldText) {
		return v.withIDs(text, reading{view: literal.view})
	}
	expr, mistake := v.parseFilter(text)
	of := cause.Of(text)
	switch {
	case strings.Contains(text, "\n") && of != "" && v.offer.HasField(filter.FieldCause):
		// No other run has the very same stack trace.
		literal.view = rest.and(filter.Is(filter.FieldCause, of))
		literal.note = &searchNote{Text: "Searched for errors with the same cause as the one that you pasted."}
		return []reading{literal}, nil
	case mistake != nil:
		literal.note = &searchNote{Text: "This is not a filter, so it was searched for as it stands.", Mistake: mistake}
	default:
		literal.note = &searchNote{Text: "As a filter this found nothing, so it was searched for as it stands."}
	}
	if mistake != nil {
		return v.withIDs(text, literal)
	}
	return v.withIDs(text, reading{view: rest.and(v.inIDs(expr))}, literal)
}

// withIDs adds the reading of text as a run's id. If the store can tell at once that it
// is one, that is the only reading, and no other filter hides the run.
func (v *visit) withIDs(text string, others ...reading) ([]reading, error) {
	note := &searchNote{Text: "This is the id of a run."}
	for _, id := range v.opaqueIDs(text) {
		only := reading{v.view.cleared().with(filter.Text(id)), note, "Look for a run with this id"}
		if !v.offer.Lookup {
			// The search as it stands finds any id that has no escapes.
			if !strings.Contains(id, text) && !strings.ContainsFunc(text, unicode.IsSpace) {
				others = append(others, only)
			}
			continue
		}
		req := runlist.Request{Tenant: v.caller.Tenant, Terms: filter.Terms{filter.ID(id)}, Limit: 1, Drop: storage.AllMembers}
		found, err := v.engine.List(v.ctx, req)
		if err != nil {
			return nil, err
		}
		if len(found.Runs) > 0 {
			note.Instead = []link{{Text: "Search for it instead", URL: others[0].view.address()}}
			return []reading{only}, nil
		}
	}
	return others, nil
}

// asItStands returns the search for as much of text as one can hold.
func asItStands(text string) filter.Text {
	const longest = 256 // characters
	text, _, _ = strings.Cut(text, "\x00")
	chars := []rune(cmp.Or(strings.Trim(text, "…"), text)) // with which a row cuts an error
	return filter.Text(chars[:min(len(chars), longest)])
}

// parseFilter returns the filter that text is, or else its first mistake.
func (v *visit) parseFilter(text string) (filter.Expr, *misplaced) {
	expr, err := filter.Parse(text)
	if syntax, ok := errors.AsType[*filter.SyntaxError](err); ok {
		return nil, mistakeAt(text, syntax.Offset, unicode.IsSpace, syntax.Expected)
	}
	for t := range filter.Tests(expr) {
		if v.offer.HasField(t.Field) {
			continue
		}
		var offered []string
		for _, f := range v.fieldsOffered(nil) {
			offered = append(offered, string(f.Name))
		}
		at := max(strings.Index(text, string(t.Field)+":"), 0)
		return nil, mistakeAt(text, at, func(r rune) bool { return r == ':' }, "one of the fields "+strings.Join(offered, ", "))
	}
	return expr, nil
}

// mistakeAt marks text from an offset to the first character that ends the mistake.
func mistakeAt(text string, offset int, ends func(rune) bool, expected string) *misplaced {
	rest := text[offset:]
	length := strings.IndexFunc(rest, ends)
	if length < 0 {
		length = len(rest)
	}
	return &misplaced{text[:offset], rest[:length], rest[length:], expected}
}

// opaqueIDs returns the runs that an id may name, with or without the viewer's tenant before it.
func (v *visit) opaqueIDs(id string) []string {
	all := names.OpaqueIDs(id)
	if bare, ok := strings.CutPrefix(id, string(v.caller.Tenant)+"/"); ok {
		all = append(names.OpaqueIDs(bare), all...)
	}
	return all
}

// A searchBox holds the view's expression and its text, and stands for both.
type searchBox struct {
	Text    string
	Without string // the address of the list with an empty box
	Fields  []field
	Note    *searchNote
	Help    []example
}

// An example is a line of the help.
type example struct{ Filter, Means string }

func (v *visit) searchBox(a *ask, runs []storage.Run, note *searchNote) *searchBox {
	rest := v.view.withoutSearch()
	box := &searchBox{Text: v.view.searchText(), Without: rest.address(), Fields: rest.fields(), Note: note}
	if note != nil && !strings.Contains(a.search, "\n") {
		box.Text = a.search
	}
	label := filter.LabelField(cmp.Or(append(v.labelNames(runs), filter.LabelTag)...))
	for _, e := range []example{
		{"card declined", "both words, in an id, workflow, label or error"},
		{`"card declined"`, "that phrase"},
		{string(label) + ":a,b", "a label with one of these values"},
		{"-workflow:ping-*", "not those that begin with ping-"},
		{"status:failed OR duration:>5m", "either; parentheses group"},
		{"finished:>-90m", "in the last 90 minutes"},
		{"created:" + v.view.clock.now.Format("2006-01-02"), "that day, in your zone"},
		{"message:*timeout*", "the error has that, in that letter case"},
		{"inputs.order.total:>100", "a number in the inputs"},
	} {
		if _, mistake := v.parseFilter(e.Filter); mistake == nil {
			box.Help = append(box.Help, e)
		}
	}
	return box
}

// searchText returns what to type to come to the view's expression and text.
func (v view) searchText() string {
	text := term[filter.Text](v)
	switch {
	case text == "":
		return inWords(v.expr).String()
	case len(v.expr) == 0 && names.StoredID(string(text)) != string(text):
		return names.StoredID(string(text))
	}
	return inWords(append(slices.Clip(v.expr), textTest(text))).String()
}

// textTest returns the test that says the same as a search for text.
func textTest(text filter.Text) filter.Expr {
	if stored := names.StoredID(string(text)); stored != string(text) {
		return filter.Is(filter.FieldID, stored)
	}
	return filter.Word(string(text))
}
