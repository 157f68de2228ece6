package runlist

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
)

// The parameters that are named outside the table.
const (
	paramCursor   = "cursor"
	paramLimit    = "limit"
	paramWorkflow = "workflowId"
	paramStatus   = "status"
	paramFilter   = "filter"
	paramSince    = "since"
	paramSort     = "sort"
	paramOrder    = "order"
	paramSkip     = "skip"
	paramBy       = "by"
	paramBucket   = "bucket"
)

// A query holds the parameters of any handler.
type query struct {
	Request
	by     []string
	bucket Bucket
	zone   *time.Location
}

// handlers is a set of the three that take parameters.
type handlers uint8

const (
	inList handlers = 1 << iota
	inBrowse
	inSummary
)

// A param is a query parameter. It spells either part of a term or an option.
type param struct {
	name   string
	in     handlers
	parse  func(q *query, values []string) error
	term   func(filter.Term) []string // its values for a term, if it has any
	option func(*query) string        // its value, or "" for the default
}

var params = []param{
	{name: paramLimit, in: inList | inBrowse,
		parse:  single(parseLimit, func(q *query, n int) { q.Limit = n }),
		option: func(q *query) string { return formatNumber(q.Limit) }},
	{name: paramCursor, in: inList | inBrowse,
		parse:  single(parseCursor, func(q *query, s string) { q.Cursor = s }),
		option: func(q *query) string { return q.Cursor }},

	{name: paramWorkflow, in: inList,
		parse: single(parseWorkflow, func(q *query, id string) { q.Filter.WorkflowID = id })},
	{name: paramStatus, in: inList,
		parse: single(filter.ParseStatus, func(q *query, s filter.Status) { q.Filter.Statuses = filter.Statuses(s) })},

	termParam(paramWorkflow, parseWorkflowIDs, func(w filter.Workflows) []string { return w.IDs }),
	termParam("workflowName", parseWorkflowNames, func(w filter.Workflows) []string { return w.Names }),
	termParam(paramStatus, parseStatuses, formatStatuses),
	{name: "label", in: inBrowse | inSummary, parse: parseLabels, term: ofType(formatLabel)},
	{name: "q", in: inBrowse | inSummary, term: formatText,
		parse: single(parseText, func(q *query, t filter.Text) { q.addText(t) })},
	{name: paramFilter, in: inBrowse | inSummary, term: ofType(formatExpr), parse: single(filter.Parse, (*query).addExpr)},
	timeParam(paramSince, func(c *filter.Created) *time.Time { return &c.Since }),
	timeParam("until", func(c *filter.Created) *time.Time { return &c.Until }),
	timeParam("finishedSince", func(f *filter.Finished) *time.Time { return &f.Since }),
	timeParam("finishedUntil", func(f *filter.Finished) *time.Time { return &f.Until }),

	{name: paramSort, in: inBrowse,
		parse:  single(parseSort, func(q *query, s Sort) { q.Sort = s }),
		option: func(q *query) string { return string(q.Sort) }},
	{name: paramOrder, in: inBrowse,
		parse:  single(parseOrder, func(q *query, o Order) { q.Order = o }),
		option: func(q *query) string { return string(q.Order) }},
	{name: paramSkip, in: inBrowse,
		parse:  single(parseSkip, func(q *query, n int) { q.Skip = n }),
		option: func(q *query) string { return formatNumber(q.Skip) }},
	{name: "fields", in: inBrowse, parse: parseFields, option: formatFields},
	{name: "count", in: inBrowse,
		parse:  single(oneOf("true", "false"), func(q *query, s string) { q.Count = s == "true" }),
		option: func(q *query) string { return strings.TrimPrefix(strconv.FormatBool(q.Count), "false") }},

	{name: paramBy, in: inSummary,
		parse:  func(q *query, values []string) error { q.by = splitCommas(values); return nil },
		option: func(q *query) string { return strings.Join(q.by, ",") }},
	{name: paramBucket, in: inSummary,
		parse:  single(parseBucket, func(q *query, b Bucket) { q.bucket = b }),
		option: func(q *query) string { return string(q.bucket) }},
	{name: "zone", in: inSummary,
		parse: single(parseZone, func(q *query, zone *time.Location) { q.zone = zone }), option: formatZone},
}

// ParseRequest reads the query parameters of browse, for a host that has a page
// or a command of its own. The whole filter goes into Terms, and Tenant is left
// empty. An error is a [*RequestError].
func ParseRequest(values url.Values) (Request, error) {
	q, err := parse(values, inBrowse)
	return q.Request, err
}

// Query returns the parameters of browse that ask for the same as req.
func (req Request) Query() url.Values { return (&query{Request: req}).format(inBrowse) }

// parse reads a handler's parameters. GET /runs must ignore any other; the rest
// refuse it, so that a typo never widens a list.
func parse(values url.Values, in handlers) (*query, error) {
	q, known := new(query), 0
	for i := 0; i < len(params) && known < len(values); i++ {
		if p := &params[i]; p.in&in != 0 && len(values[p.name]) > 0 {
			if err := p.parse(q, values[p.name]); err != nil {
				return q, invalid(p.name, err)
			}
			known++
		}
	}
	if in == inList {
		return q, nil
	} else if known < len(values) {
		return q, refuseUnknown(values, in)
	}
	return q, cmp.Or(refuseOneDate(values, paramSince, "until"), refuseOneDate(values, "finishedSince", "finishedUntil"))
}

// refuseUnknown names the first unknown parameter in alphabetical order, so that
// one request always gets one answer.
func refuseUnknown(values url.Values, in handlers) error {
	var names, unknown []string
	for _, p := range params {
		if p.in&in != 0 {
			names = append(names, p.name)
		}
	}
	for name := range values {
		if !slices.Contains(names, name) {
			unknown = append(unknown, name)
		}
	}
	if unknown == nil {
		return nil
	}
	name := slices.Min(unknown)
	return &RequestError{
		Field:   strings.ToValidUTF8(name, "\uFFFD"),
		Message: fmt.Sprintf("parameter %s is not one of %s", ident.Quote(name), strings.Join(names, ", ")),
	}
}

// refuseOneDate catches the usual attempt to ask for one day.
func refuseOneDate(values url.Values, since, until string) error {
	if date := values.Get(since); len(date) == len(time.DateOnly) && date == values.Get(until) {
		return &RequestError{until, fmt.Sprintf("%s and %s are both %s, but %[2]s is exclusive; for that one day, give the next as %[2]s", since, until, date)}
	}
	return nil
}

func (q *query) format(in handlers) url.Values {
	values, terms := url.Values{}, q.terms()
	for _, p := range params {
		switch {
		case p.in&in == 0:
		case p.term != nil:
			for _, t := range terms {
				for _, v := range p.term(t) {
					values.Add(p.name, v)
				}
			}
		case p.option(q) != "":
			values.Set(p.name, p.option(q))
		}
	}
	if exprs := values[paramFilter]; len(exprs) > 1 {
		values.Set(paramFilter, joinFilters(exprs))
	}
	return values
}

// joinFilters returns the text of the filter that is all of several.
func joinFilters(texts []string) string {
	var all filter.Terms
	for _, text := range texts {
		expr, err := filter.Parse(text)
		if err != nil {
			return text // so that it is refused
		}
		all = append(all, expr)
	}
	joined, _ := filter.Find[filter.Expr](all.Normalize())
	return joined.String()
}

// paramOf returns the first parameter that spells t.
func paramOf(t filter.Term) string {
	for _, p := range params {
		if p.term != nil && len(p.term(t)) > 0 {
			return p.name
		}
	}
	return ""
}

// changedParam returns a parameter of given whose value is not that of the
// cursor's term, or "". normal is given in normal form; it and minted may be nil.
func changedParam(given, normal, minted filter.Term) string {
	for _, p := range params {
		if p.term != nil && len(p.term(given)) > 0 && !slices.Equal(p.term(normal), p.term(minted)) {
			return p.name
		}
	}
	return ""
}

// invalid makes sure that the message names the parameter.
func invalid(name string, err error) error {
	if strings.HasPrefix(err.Error(), name+" ") {
		return &RequestError{name, err.Error()}
	}
	return &RequestError{name, name + " " + err.Error()}
}

// invalidTerm blames the parameter with which a term's own error begins.
func invalidTerm(err error) error {
	word, _, _ := strings.Cut(err.Error(), " ")
	if !slices.ContainsFunc(params, func(p param) bool { return p.name == word }) {
		word = ""
	}
	return &RequestError{word, err.Error()}
}
