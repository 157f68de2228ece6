package main

import (
	"cmp"
	"errors"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/calendar"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage/codec"
)

// parameterFlags has the flag for each parameter of browse and the summary.
// The flags are only spelled into a query, which the engine's own parser reads.
var parameterFlags = map[string]string{
	"status": "status", "workflowId": "workflow", "workflowName": "workflow-name", "label": "label", "q": "search", "filter": "filter",
	"since": "since", "until": "until", "finishedSince": "finished-since", "finishedUntil": "finished-until",
	"sort": "sort", "order": "order", "skip": "skip", "fields": "fields", "by": "by", "bucket": "bucket",
}

func flagFor(parameter string) string { return "--" + cmp.Or(parameterFlags[parameter], parameter) }

// filters are the flags that select runs.
type filters struct {
	cmd      *cobra.Command
	values   map[string]*[]string // by parameter
	named    bool                 // the host can be asked for a workflow by its name
	zoneName string
	zone     *time.Location // set by query
}

// declare adds the flag for a parameter, with the values to complete it with.
func (f *filters) declare(parameter, usage string, values ...string) {
	f.values[parameter] = new([]string)
	f.cmd.Flags().Func(parameterFlags[parameter], usage, func(s string) error {
		*f.values[parameter] = append(*f.values[parameter], s)
		return nil
	})
	suggest(f.cmd, parameterFlags[parameter], values...)
}

func newFilters(cmd *cobra.Command) *filters {
	f := &filters{cmd: cmd, values: map[string]*[]string{}}
	f.declare("filter", "only runs that match this `filter`, such as 'status:failed -workflow:test* duration:>5m'")
	f.declare("status", "only runs with one of these `statuses`, such as failed,running", statusNames()...)
	f.declare("workflowId", "only runs of this `workflow`, by its id or name; repeat the flag for several")
	f.declare("workflowName", "the same by `name`, where a workflow's name could be taken for an id")
	f.declare("label", "only runs with this `label`: NAME:VALUE, NAME for any value, or !NAME for none")
	f.declare("q", "only runs with this `text` in their id, workflow, labels or error")
	f.declare("since", "only runs created from this `time` on: 90m, 24h, 7d, 2026-03-10, '2026-03-10 14:00' or RFC 3339", "1h", "24h", "7d")
	f.declare("until", "only runs created before this `time`")
	f.declare("finishedSince", "only runs that finished from this `time` on")
	f.declare("finishedUntil", "only runs that finished before this `time`")
	cmd.Flags().StringVar(&f.zoneName, "zone", "UTC", "the time `zone` of dates in flags and tables, such as Europe/Berlin")
	return f
}

func statusNames() []string { return strings.Split(filter.AllStatuses.String(), ", ") }

// loadZone reads a zone's name or a fixed offset.
func loadZone(name string) (*time.Location, error) {
	if t, err := time.Parse("-07:00", name); err == nil {
		_, offset := t.Zone()
		return time.FixedZone(name, offset), nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil || zone == time.Local {
		return nil, usagef("%q is not a time zone such as UTC, Europe/Berlin or +09:00", name)
	}
	return zone, nil
}

// query returns the flags as parameters.
func (f *filters) query(now time.Time) (query url.Values, err error) {
	if f.zone, err = loadZone(f.zoneName); err != nil {
		return nil, err
	}
	query, times := url.Values{}, map[string]time.Time{}
	for parameter, values := range f.values {
		for _, value := range *values {
			switch parameter {
			case "since", "until", "finishedSince", "finishedUntil":
				t, ok := parseTime(value, now, f.zone)
				if !ok {
					return nil, usagef("%s %q is not a time such as 90m, 24h, 7d, 2026-03-10, '2026-03-10 14:00' or 2026-03-10T14:00:00Z",
						flagFor(parameter), value)
				}
				times[parameter] = t
				query.Add(parameter, t.UTC().Format(time.RFC3339Nano))
			case "filter": // see below
			case "workflowId":
				if value != "" && filter.ValidateWorkflowID(value) != nil { // a name, as the table shows it
					if f.named {
						query.Add("workflowName", value)
					}
					value = codec.Workflow().Encode(value)
				}
				fallthrough
			default:
				query.Add(parameter, value)
			}
		}
	}
	expr, err := parseFilters(*f.values["filter"], now, f.zone)
	if err != nil {
		return nil, err
	}
	if expr != "" {
		query.Set("filter", expr)
	}
	for since, until := range map[string]string{"since": "until", "finishedSince": "finishedUntil"} {
		if from, to := times[since], times[until]; !from.IsZero() && !to.IsZero() && !from.Before(to) {
			return nil, usagef("%s must be later than %s; it is exclusive, so for one day give it the next", flagFor(until), flagFor(since))
		}
	}
	return query, nil
}

// explainEmpty is for a user who may have taken a comma to separate workflows.
func (f *filters) explainEmpty() {
	for _, name := range *f.values["workflowId"] {
		if strings.Contains(name, ",") {
			warn(f.cmd, "%q was taken as one workflow's name; for several, repeat --workflow.", name)
		}
	}
}

// parseFilters returns one filter that says all of texts, with its dates and times ago as instants.
func parseFilters(texts []string, now time.Time, zone *time.Location) (string, error) {
	var all filter.And
	for _, text := range texts {
		expr, err := filter.Parse(text)
		if bad, ok := errors.AsType[*filter.SyntaxError](err); ok {
			return "", usagef("--filter: expected %s\n  %s\n  %s^", bad.Expected, terminal.Line(text), terminal.Blank(text[:bad.Offset]))
		}
		if err != nil {
			return "", usagef("--filter: %w", err)
		}
		all = append(all, expr)
	}
	return filter.Resolve(all, now, zone).String(), nil
}

var days = regexp.MustCompile(`^(\d{1,5})([dw])(.*)`)

// parseTime reads a time, or how long before now it is.
func parseTime(s string, now time.Time, zone *time.Location) (time.Time, bool) {
	s = strings.TrimSpace(s)
	for _, layout := range []string{time.DateOnly, "2006-01-02 15:04", time.DateTime} {
		if wall, err := time.Parse(layout, strings.Replace(s, "T", " ", 1)); err == nil {
			return calendar.Instant(wall, zone), true
		}
	}
	if t, err := filter.ParseTime(s); err == nil {
		return t, true
	}
	if parts := days.FindStringSubmatch(s); parts != nil {
		n, _ := strconv.Atoi(parts[1])
		if parts[2] == "w" {
			n *= 7
		}
		now, s = now.UTC().AddDate(0, 0, -n), cmp.Or(parts[3], "0")
	}
	ago, err := time.ParseDuration(s)
	return now.Add(-ago), err == nil && ago >= 0
}

// blameFlag turns the parser's complaint about a parameter into one about its flag.
func blameFlag(err error) error {
	bad, ok := errors.AsType[*runlist.RequestError](err)
	if !ok || bad.Field == "" {
		return usageError{err}
	}
	if rest, ok := strings.CutPrefix(bad.Message, bad.Field+" "); ok {
		return usagef("%s %s", flagFor(bad.Field), rest)
	}
	return usagef("%s: %s", flagFor(bad.Field), bad.Message)
}
