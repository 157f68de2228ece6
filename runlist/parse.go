package runlist

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/ident"
	"github.com/listruns/listruns/storage"
)

const (
	paramLimit    = "limit"
	paramCursor   = "cursor"
	paramWorkflow = "workflowId"
	paramStatus   = "status"
	paramSince    = "since"
	paramUntil    = "until"
	paramOrder    = "order"
	paramFields   = "fields"
	paramCount    = "count"
)

var browseParams = []string{
	paramLimit, paramCursor, paramWorkflow, paramStatus, paramSince, paramUntil, paramOrder, paramFields, paramCount,
}

// parseList reads the query of GET /runs, which must ignore what the host does
// not advertise.
func (e *Engine) parseList(query url.Values) (req Request, err error) {
	if e.filters&filter.ByWorkflow == 0 {
		delete(query, paramWorkflow)
	}
	if e.filters&filter.ByStatus == 0 {
		delete(query, paramStatus)
	}
	err = cmp.Or(
		req.parseCommon(query),
		single(query, paramStatus, &req.Filter.Statuses, parseOneStatus),
	)
	return req, err
}

// parseBrowse refuses what it does not know, so that a typo never widens a list.
func parseBrowse(query url.Values) (req Request, err error) {
	if err := refuseUnknown(query); err != nil {
		return req, err
	}
	for _, name := range [...]string{paramStatus, paramFields} {
		if values := query[name]; len(values) > 1 {
			query.Set(name, strings.Join(values, ","))
		}
	}
	err = cmp.Or(
		req.parseCommon(query),
		single(query, paramStatus, &req.Filter.Statuses, filter.ParseStatuses),
		single(query, paramSince, &req.Created.Since, filter.ParseTime),
		single(query, paramUntil, &req.Created.Until, filter.ParseTime),
		single(query, paramOrder, &req.Order, parseOrder),
		single(query, paramFields, &req.Drop, parseFields),
		single(query, paramCount, &req.Count, parseCount),
	)
	return req, err
}

// refuseUnknown names the first unknown parameter in alphabetical order, so that
// one request always gets one answer.
func refuseUnknown(query url.Values) error {
	var unknown []string
	for name := range query {
		if !slices.Contains(browseParams, name) {
			unknown = append(unknown, name)
		}
	}
	if unknown == nil {
		return nil
	}
	name := slices.Min(unknown)
	return &RequestError{
		Field:   strings.ToValidUTF8(name, "\uFFFD"),
		Message: fmt.Sprintf("parameter %s is not one of %s", ident.Quote(name), strings.Join(browseParams, ", ")),
	}
}

func (req *Request) parseCommon(query url.Values) error {
	return cmp.Or(
		single(query, paramLimit, &req.Limit, parseLimit),
		single(query, paramCursor, &req.Cursor, parseCursor),
		single(query, paramWorkflow, &req.Filter.WorkflowID, parseWorkflow),
	)
}

// single parses a parameter, if it is there, that can have only one value.
func single[T any](query url.Values, name string, dst *T, parse func(string) (T, error)) (err error) {
	values := query[name]
	if len(values) == 0 {
		return nil
	}
	for _, v := range values[1:] {
		if v != values[0] {
			return &RequestError{name, name + " is given twice with different values; give it once"}
		}
	}
	if *dst, err = parse(values[0]); err != nil {
		return invalid(name, err)
	}
	return nil
}

// invalid makes sure that the message names the parameter.
func invalid(name string, err error) error {
	if strings.HasPrefix(err.Error(), name+" ") {
		return &RequestError{name, err.Error()}
	}
	return &RequestError{name, name + " " + err.Error()}
}

func parseLimit(s string) (int, error) {
	// For digits beyond an int, Atoi gives the largest one, which is then clamped.
	if n, _ := strconv.Atoi(s); isDigits(s) && n >= 1 {
		return n, nil
	}
	return 0, fmt.Errorf("%s is not a whole number of 1 or more, in digits", ident.Quote(s))
}

var errCursor = errors.New("cursor is not valid; send one from an earlier page of this list, unchanged, or none to start again")

func parseCursor(s string) (string, error) {
	if s == "" {
		return "", errCursor
	}
	return s, nil
}

func parseWorkflow(s string) (string, error) { return s, filter.ValidateWorkflowID(s) }

func parseOneStatus(s string) (filter.StatusSet, error) {
	status, err := filter.ParseStatus(s)
	return filter.Statuses(status), err
}

func parseOrder(s string) (Order, error) {
	if o := Order(s); o == Newest || o == Oldest {
		return o, nil
	}
	return "", fmt.Errorf("%s is not %s or %s", ident.Quote(s), Newest, Oldest)
}

// parseFields returns the members that s does not name.
func parseFields(s string) (storage.Members, error) {
	drop := storage.AllMembers
	for name := range strings.SplitSeq(s, ",") {
		switch name = strings.TrimSpace(name); name {
		case "", "runId", "workflowId", "status", "owner", "eventLogSchemaVersion", "createdAt":
		default:
			member, err := storage.ParseMembers(name)
			if err != nil {
				return 0, err
			}
			drop &^= member
		}
	}
	return drop, nil
}

func parseCount(s string) (bool, error) {
	if s != "true" && s != "false" {
		return false, fmt.Errorf("%s is not true or false", ident.Quote(s))
	}
	return s == "true", nil
}
