package main

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/calendar"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/client"
)

type summarizing struct {
	hostFlags
	filters *filters
	format  string
}

func summaryCommand() *cobra.Command {
	var s summarizing
	cmd := &cobra.Command{
		Use:   "summary (--url URL | --db URL)",
		Short: "Print counts of a host's runs, and a chart",
		Long: `Summary prints how many runs a host built on listruns has, by status and by
workflow, and a chart of when they were created. Without --since the counts are
of all time, and the chart is of the last 30 days. The bearer token comes from
RUNLIST_TOKEN.

` + hostHelp,
		Example: `  listruns summary --url https://host.example/host/example/runs/summary --since 7d
  listruns summary --url https://host.example/host/example/runs/summary --status failed --by cause,label:branch
  listruns summary --db postgres://localhost/app --filter 'attempt:>1' --by workflow`,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.run(cmd) },
	}
	cmd.Flags().StringVar(&s.Summary, "url", "", "the `URL` of the host's summary, or of the browse list that it lies below")
	cmd.Flags().StringVar(&s.Browse, "browse", "", "the `URL` of the host's browse list, or its path on the host of --url, as for list")
	s.filters = newFilters(cmd)
	s.filters.named = true
	s.filters.declare("by", "the `groups` to count: status, workflow, cause or label:NAME (default status,workflow)", "status", "workflow", "cause", "label:")
	s.filters.declare("bucket", "the chart's `step`: minute, hour or day (default by --since)", "minute", "hour", "day")
	cmd.Flags().StringVar(&s.format, "format", "table", "the `format`: table or json")
	suggest(cmd, "format", "table", "json")
	s.declare(cmd)
	return cmd
}

// requests returns the request for the counts and, unless that serves for both, one for the chart.
func (s *summarizing) requests(now time.Time) (requests []runlist.SummaryRequest, err error) {
	query, err := s.filters.query(now)
	if err != nil {
		return nil, err
	}
	chart := maps.Clone(query)
	if !query.Has("by") {
		query.Set("by", "status,workflow")
	}
	queries := []url.Values{query}
	switch {
	case s.format == "json" && !query.Has("bucket"):
	case query.Has("since") || s.format == "json":
		s.addBuckets(query, now)
	default:
		query.Del("bucket")
		s.addBuckets(chart, now)
		queries = append(queries, chart)
	}
	for _, query := range queries {
		req, err := runlist.ParseSummaryRequest(query)
		if err != nil {
			return nil, blameFlag(err)
		}
		requests = append(requests, req)
	}
	return requests, nil
}

// addBuckets gives a query whatever a chart needs and the flags have not said.
func (s *summarizing) addBuckets(query url.Values, now time.Time) {
	const day, mostDays = 24 * time.Hour, 1490
	until, err := filter.ParseTime(query.Get("until"))
	if err != nil {
		until = now
	}
	since, err := filter.ParseTime(query.Get("since"))
	if err != nil && s.format != "json" {
		since = calendar.AddDays(until.In(s.filters.zone), -29)
		if span, ok := map[string]time.Duration{"minute": time.Hour, "hour": 2 * day}[query.Get("bucket")]; ok {
			since = until.Add(-span)
		}
		query.Set("since", since.Format(time.RFC3339Nano))
	}
	switch span := until.Sub(since); {
	case query.Has("bucket"):
	case span <= 0 || span > mostDays*day:
		return
	case span <= 2*time.Hour:
		query.Set("bucket", "minute")
	case span <= 3*day:
		query.Set("bucket", "hour")
	default:
		query.Set("bucket", "day")
	}
	query.Set("zone", s.filters.zone.String())
}

func (s *summarizing) run(cmd *cobra.Command) error {
	if err := s.check("give the address of the host's summary in --url"); err != nil {
		return err
	}
	switch {
	case strings.IndexAny(s.filters.zoneName, "+-") == 0:
		return usagef("--zone must be a name such as Asia/Tokyo here, since the host draws the chart's days and knows zones only by name")
	case s.format != "table" && s.format != "json":
		return usagef("--format %q is not table or json", s.format)
	}
	if s.Browse != "" {
		s.URL, s.Summary = s.Summary, ""
	} else if last := path.Base(s.Summary); last == "runs" || last == "browse" { // the address that list takes
		s.Browse, s.Summary = s.Summary, ""
	}
	requests, err := s.requests(time.Now())
	if err != nil {
		return err
	}
	host, closeHost, err := s.open(cmd, func() {})
	if err != nil {
		return err
	}
	defer closeHost()
	answers := make([]client.Summary, len(requests))
	for i, req := range requests {
		if answers[i], err = host.Summarize(cmd.Context(), req); err != nil {
			return s.explain(err, "--url takes the whole address of the summary, such as https://host.example/host/example/runs/summary.")
		}
	}
	warnOfSkipped(cmd, answers[0].Skipped)
	if answers[0].Total == 0 {
		s.filters.explainEmpty()
	}
	if s.format == "json" {
		return writeJSON(cmd.OutOrStdout(), answers[0])
	}
	var text strings.Builder
	last := len(requests) - 1
	writeCounts(&text, answers[0].Summary, requests[0].By)
	writeChart(&text, answers[last].Summary, requests[last].Bucket, s.filters.zone)
	_, err = io.WriteString(cmd.OutOrStdout(), text.String())
	return err
}

func writeJSON(out io.Writer, value any) error {
	text, err := json.Marshal(value)
	if err == nil {
		_, err = out.Write(append(terminal.AppendJSON(nil, text), '\n'))
	}
	return err
}

const lowerBounds = "The host ran out of time, so these counts are lower bounds.\n"

func writeCounts(text *strings.Builder, summary runlist.Summary, groups []string) {
	if summary.Exact {
		fmt.Fprintln(text, terminal.Count(summary.Total, "run"))
	} else {
		fmt.Fprint(text, "At least ", terminal.Count(summary.Total, "run"), ". ", lowerBounds)
	}
	table := terminal.Table{Out: text, Right: []int{1}}
	for _, group := range groups {
		counts := summary.By[group]
		if len(counts) == 0 {
			continue
		}
		table.Row()
		table.Row(strings.ToUpper(group), "RUNS")
		for _, c := range counts {
			name := groupName(group, c.Value, c.Name)
			if group != "cause" { // which --filter takes only whole
				name = terminal.Cut(name, 48)
			}
			table.Row(name, terminal.Number(c.Count), terminal.Bar(c.Count, counts[0].Count, 24))
		}
		if slices.Contains(summary.More, group) {
			table.Row("(and more)")
		}
	}
	_ = table.Flush() // a Builder never fails
}

// groupName returns what people call one value of a group.
func groupName(group, value, name string) string {
	if group == "workflow" {
		return display.WorkflowOf(value, name)
	}
	if label, ok := strings.CutPrefix(group, "label:"); ok {
		return display.LabelValue(label, value)
	}
	return value
}

// writeChart draws a line for all runs and one for each status, in at most 60 columns.
func writeChart(text *strings.Builder, summary runlist.Summary, step runlist.Bucket, zone *time.Location) {
	buckets := summary.Buckets
	if len(buckets) == 0 || summary.Total == 0 {
		return
	}
	perColumn := (len(buckets) + 59) / 60
	unit, layout := string(step), "2006-01-02 15:04"
	if step == runlist.Day {
		layout = time.DateOnly
	}
	if perColumn > 1 {
		unit = terminal.Count(perColumn, unit)
	}
	fmt.Fprintf(text, "\nCreated per %s, %s to %s (%s)\n", unit,
		buckets[0].Start.In(zone).Format(layout), buckets[len(buckets)-1].Start.In(zone).Format(layout), zone)
	table := terminal.Table{Out: text}
	line := func(name string, statuses filter.StatusSet) {
		columns := make([]int, (len(buckets)+perColumn-1)/perColumn)
		for i, bucket := range buckets {
			for status := range statuses.All() {
				columns[i/perColumn] += bucket.Counts[status]
			}
		}
		if most := slices.Max(columns); most > 0 {
			table.Row(name, terminal.Sparkline(columns), "peak "+terminal.Number(most))
		}
	}
	line("all", filter.AllStatuses)
	for status := range filter.AllStatuses.All() {
		line(string(status), filter.Statuses(status))
	}
	_ = table.Flush() // a Builder never fails
	if !summary.Exact {
		text.WriteString(lowerBounds)
	}
}
