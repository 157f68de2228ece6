package main

import (
	"cmp"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/display"
	"github.com/listruns/listruns/internal/runfile"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/storage"
)

type listing struct {
	remote
	filters *filters
	limit   int
	format  string
}

func listCommand() *cobra.Command {
	var l listing
	cmd := &cobra.Command{
		Use:   "list --url ROOT",
		Short: "Print a host's runs",
		Long: `List prints a host's runs, newest first, going from page to page by itself.
The bearer token comes from RUNLIST_TOKEN.

--status and --workflow work with any OpenWOP host. The other filters need
--browse, the address of the richer list of a host built on listruns.`,
		Example: `  listruns list --url https://host.example --status failed --limit 20
  listruns list --browse https://host.example/host/example/runs --since 24h --label branch:main
  listruns list --url https://host.example --format csv > runs.csv`,
		RunE: func(cmd *cobra.Command, _ []string) error { return l.run(cmd) },
	}
	flags := cmd.Flags()
	flags.StringVar(&l.URL, "url", "", "the `URL` of the API's root, below which /runs lies")
	flags.StringVar(&l.Browse, "browse", "", "the `URL` of the host's browse list, or its path on the host of --url")
	l.filters = newFilters(cmd)
	l.filters.declare("sort", "the `time` to sort by: created (default) or finished", "created", "finished")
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
	switch {
	case l.URL == "" && l.Browse == "":
		return runlist.Request{}, usagef("give the host's address in --url, or that of its browse list in --browse")
	case l.limit < 0:
		return runlist.Request{}, usagef("--limit must not be negative")
	}
	l.filters.named = l.Browse != ""
	query, err := l.filters.query(time.Now())
	if err != nil {
		return runlist.Request{}, err
	}
	req, err := runlist.ParseRequest(query)
	if err != nil {
		return req, blameFlag(err)
	}
	if l.Browse != "" && l.format != "json" && !query.Has("fields") {
		req.Drop = storage.AllMembers &^ runfile.CSVMembers
	}
	if l.Browse != "" || req.Terms == nil { // else the host may leave the filtering to the client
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
	progress := display.NewProgress(cmd.ErrOrStderr())
	defer progress.Clear()
	host, err := l.connect(cmd, progress.Clear)
	if err != nil {
		return err
	}
	listed, skipped, most := 0, 0, cmp.Or(l.limit, math.MaxInt)
	for page, err := range host.Pages(cmd.Context(), req) {
		if err != nil && listed > 0 {
			progress.Clear()
			warn(cmd, "The list is incomplete: it ends after %s.", display.Count(listed, "run"))
		}
		if err != nil {
			return l.explain(err, "--url takes the API's root, below which /runs lies; --browse takes the whole address of a browse list.")
		}
		n := min(len(page.Runs), most-listed)
		if n > 0 && display.IsTerminal(cmd.OutOrStdout()) {
			progress.Clear()
		}
		if err := write(page.Runs[:n], page.JSON[:n]); err != nil {
			return err
		}
		if listed, skipped = listed+n, skipped+page.Skipped; listed == most {
			break
		}
		if page.SearchedTo.IsZero() {
			progress.Show("%s so far", display.Count(listed, "run"))
		} else {
			progress.Show("%s so far; searched to %s", display.Count(listed, "run"), page.SearchedTo.In(l.filters.zone).Format(time.DateTime))
		}
	}
	progress.Clear()
	if listed == 0 && l.format == "table" {
		warn(cmd, "No runs.")
	}
	if listed == 0 {
		l.filters.explainEmpty()
	}
	warnOfSkipped(cmd, skipped)
	return nil
}
