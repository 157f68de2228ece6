package main

import (
	"cmp"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/internal/runfile"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

type listing struct {
	hostFlags
	filters *filters
	limit   int
	format  string
}

// longestRanking is the most runs that a sort by duration lists.
const longestRanking = 1000

func listCommand() *cobra.Command {
	var l listing
	cmd := &cobra.Command{
		Use:   "list (--url ROOT | --browse URL | --db URL)",
		Short: "Print a host's runs",
		Long: `List prints a host's runs, newest first, going from page to page by itself.
The bearer token comes from RUNLIST_TOKEN.

--status and --workflow work with any OpenWOP host. The other filters need
--browse, the address of the richer list of a host built on listruns.

` + hostHelp,
		Example: `  listruns list --url https://host.example --status failed --limit 20
  listruns list --browse https://host.example/host/example/runs --since 24h --label branch:main
  listruns list --db sqlite:app.db --filter 'duration:>5m -workflow:heartbeat' --sort duration
  listruns list --url https://host.example --format csv > runs.csv`,
		RunE: func(cmd *cobra.Command, _ []string) error { return l.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&l.URL, "url", "", "the `URL` of the API's root, below which /runs lies")
	flags.StringVar(&l.Browse, "browse", "", "the `URL` of the host's browse list, or its path on the host of --url")
	l.filters = newFilters(cmd)
	l.filters.declare("sort", "the `time` to sort by: created (default), finished, or duration for the slowest first", "created", "finished", "duration")
	l.filters.declare("order", "the `order`: newest (default) or oldest", "newest", "oldest")
	l.filters.declare("skip", "pass over the first `N` runs")
	l.filters.declare("fields", "fetch only these optional `members`, such as error,labels")
	flags.IntVarP(&l.limit, "limit", "n", 0, "stop after `N` runs (default all)")
	flags.StringVar(&l.format, "format", "table", "the `format`: table, json (one run a line) or csv")
	suggest(cmd, "format", "table", "json", "csv")
	l.declare(cmd)
	return cmd
}

func (l *listing) request() (runlist.Request, error) {
	if err := l.check("give the host's address in --url, that of its browse list in --browse"); err != nil {
		return runlist.Request{}, err
	}
	if l.limit < 0 {
		return runlist.Request{}, usagef("--limit must not be negative")
	}
	browses := l.Browse != "" || !l.hasAPI()
	l.filters.named = browses
	query, err := l.filters.query(time.Now())
	if err != nil {
		return runlist.Request{}, err
	}
	req, err := runlist.ParseRequest(query)
	if err != nil {
		return req, blameFlag(err)
	}
	if browses && l.format != "json" && !query.Has("fields") {
		req.Drop = storage.AllMembers &^ runfile.CSVMembers
	}
	if browses || req.Terms == nil { // else the host may leave the filtering to the client
		req.Limit = min(l.limit, 1000)
	}
	return req, nil
}

func (l *listing) run(cmd *cobra.Command) error {
	req, err := l.request()
	if err != nil {
		return err
	}
	write, err := newPageWriter(cmd.OutOrStdout(), l.format, l.filters.zone)
	if err != nil {
		return err
	}
	progress := terminal.NewProgress(cmd.ErrOrStderr())
	defer progress.Clear()
	host, closeHost, err := l.open(cmd, progress.Clear)
	if err != nil {
		return err
	}
	defer closeHost()
	var rankedSince time.Time
	listed, skipped, most := 0, 0, cmp.Or(l.limit, math.MaxInt)
	for page, err := range host.Pages(cmd.Context(), req) {
		if err != nil && listed > 0 {
			progress.Clear()
			warn(cmd, "The list is incomplete: it ends after %s.", terminal.Count(listed, "run"))
		}
		if err != nil {
			return l.explain(err, "--url takes the API's root, below which /runs lies; --browse takes the whole address of a browse list.")
		}
		if req.Sort == runlist.ByDuration && !page.SearchedTo.IsZero() {
			rankedSince = page.SearchedTo
		}
		n := min(len(page.Runs), most-listed)
		if n > 0 && terminal.IsTerminal(cmd.OutOrStdout()) {
			progress.Clear()
		}
		if err := write(page.Runs[:n], page.JSON[:n]); err != nil {
			return err
		}
		if listed, skipped = listed+n, skipped+page.Skipped; listed == most {
			break
		}
		if page.SearchedTo.IsZero() {
			progress.Show("%s so far", terminal.Count(listed, "run"))
		} else {
			progress.Show("%s so far; searched to %s", terminal.Count(listed, "run"), page.SearchedTo.In(l.filters.zone).Format(time.DateTime))
		}
	}
	progress.Clear()
	if listed == 0 && l.format == "table" {
		warn(cmd, "No runs.")
	}
	if listed == 0 {
		l.filters.explainEmpty()
	}
	if !rankedSince.IsZero() {
		warn(cmd, "The host ran out of time, so this ranks only the runs created since %s.", rankedSince.In(l.filters.zone).Format(time.DateTime))
	} else if req.Sort == runlist.ByDuration && req.Skip+listed == longestRanking && listed != most {
		warn(cmd, "A ranking by duration ends after %s.", terminal.Count(longestRanking, "run"))
	}
	warnOfSkipped(cmd, skipped)
	return nil
}
