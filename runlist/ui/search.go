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
)

// A reading is one thing that the text in the search box may mean.
type reading struct {
	view view
	note *searchNote // nil if the text is a filter
}

// A searchNote says how the text was read, if not as a filter.
type searchNote struct {
	Text    string
	Mistake *misplaced
	Instead link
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
	for i, r := range readings {
		result, err := v.list(r.view, a)
		if err != nil || len(result.Runs) > 0 {
			v.view = r.view
			return result, r.note, err
		}
		if i == 0 {
			first = result
		}
	}
	v.view = readings[0].view
	return first, readings[0].note, nil
}

// readings returns at least one.
func (v *visit) readings(text string) (all []reading, err error) {
	rest := v.view.withoutSearch()
	trace := strings.Contains(text, "\n")
	text = strings.TrimSpace(text)
	if text == "" {
		return []reading{{view: rest}}, nil
	}
	if v.offer.Terms&filter.ByText == 0 {
		return nil, &runlist.RequestError{Field: "search", Message: "this list cannot be searched"}
	}

	literal := v.asItStands(rest, text, trace)
	expr, slip := v.parseFilter(text)
	switch {
	case !v.offer.HasField(filter.FieldText):
		all = []reading{{view: literal.view}}
	case slip != nil:
		if !trace {
			literal.note = &searchNote{Text: "This is not a filter, so it was searched for as it stands.", Mistake: slip}
		}
		all = []reading{literal}
	default:
		all = []reading{{view: rest.and(expr)}, literal}
	}

	ids := v.opaqueIDs(text)
	if !v.offer.Lookup {
		// An id with escapes is the only kind that does not contain what was typed.
		for _, id := range ids {
			if !strings.Contains(id, text) {
				all = append(all, reading{rest.with(filter.Text(id)), &searchNote{Text: "This is the id of a run."}})
			}
		}
		return all, nil
	}
	for _, id := range ids {
		terms := filter.Terms{filter.ID(id)}
		found, err := v.engine.List(v.ctx, runlist.Request{Tenant: v.caller.Tenant, Terms: terms, Limit: 1, Drop: notInRows})
		if err != nil {
			return nil, err
		}
		if len(found.Runs) > 0 {
			instead := link{Text: "Search for it instead", URL: all[0].view.address()}
			return []reading{{rest.cleared().with(filter.Text(id)), &searchNote{Text: "This is the id of a run.", Instead: instead}}}, nil
		}
	}
	return all, nil
}

// asItStands reads text as no filter. No other run has the very same stack trace, so for
// text of several lines it finds those with the same cause.
func (v *visit) asItStands(rest view, text string, trace bool) reading {
	if of := cause.Of(text); trace && of != "" && v.offer.HasField(filter.FieldCause) {
		return reading{rest.and(filter.Is(filter.FieldCause, of)), &searchNote{Text: "Searched for errors with the same cause as the one that you pasted."}}
	}
	const longest = 256 // characters of a filter.Text
	text, _, _ = strings.Cut(text, "\x00")
	chars := []rune(strings.TrimSuffix(text, "…")) // as a row cuts an error
	literal := filter.Text(chars[:min(len(chars), longest)])
	return reading{rest.with(literal), &searchNote{Text: "As a filter this found nothing, so it was searched for as it stands."}}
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
	Text   string
	Fields []field
	Note   *searchNote
	Help   []example
}

// An example is a line of the help.
type example struct{ Filter, Means string }

func (v *visit) searchBox(a *ask, note *searchNote) *searchBox {
	box := &searchBox{Text: v.view.searchText(), Fields: v.view.withoutSearch().fields(), Note: note}
	if note != nil && !strings.Contains(a.search, "\n") {
		box.Text = a.search
	}
	label := cmp.Or(append(v.labelNames(nil), "region")...)
	for _, e := range []example{
		{"card declined", "both words, in an id, workflow, label or error"},
		{`"card declined"`, "that phrase"},
		{label + ":a,b", "a label with one of these values"},
		{"-workflow:ping-*", "not those that begin with ping-"},
		{"status:failed OR duration:>5m", "either; parentheses group"},
		{"finished:>-90m", "in the last 90 minutes"},
		{"created:" + v.view.clock.now.Format("2006-01-02"), "that day, in your zone"},
		{"message:*timeout*", "the error has that, in that letter case"},
		{"inputs.order.total:>100", "a number in the inputs"},
	} {
		if _, slip := v.parseFilter(e.Filter); slip == nil {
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
		return v.expr.String()
	case len(v.expr) == 0 && names.StoredID(string(text)) != string(text):
		return names.StoredID(string(text))
	}
	return append(slices.Clip(v.expr), textTest(text)).String()
}

// textTest returns the test that says the same as a search for text.
func textTest(text filter.Text) filter.Expr {
	if stored := names.StoredID(string(text)); stored != string(text) {
		return filter.Is(filter.FieldID, stored)
	}
	return filter.Word(string(text))
}
