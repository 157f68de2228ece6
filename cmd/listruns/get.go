package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/cmd/listruns/internal/terminal"
	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/internal/cause"
	"github.com/listruns/listruns/internal/display"
	"github.com/listruns/listruns/internal/runfile"
	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/client"
	"github.com/listruns/listruns/storage"
	"github.com/listruns/listruns/tenant"
)

type getting struct {
	hostFlags
	format, zone string
}

func getCommand() *cobra.Command {
	var g getting
	cmd := &cobra.Command{
		Use:   "get ID (--browse URL | --db URL)",
		Short: "Print one run",
		Long: `Get prints the run with an id, as its host stores it or as a list shows it. If no
run has that id, it prints the newest with that name. The bearer token comes from
RUNLIST_TOKEN.

` + hostHelp,
		Example: `  listruns get 3692 --db sqlite:app.db
  listruns get order:7731 --browse https://host.example/host/example/runs --format json`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return fmt.Errorf("get takes one id; for example:\n%s", cmd.Example)
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return g.run(cmd, strings.TrimSpace(args[0])) },
	}
	flags := cmd.Flags()
	flags.StringVar(&g.Browse, "browse", "", "the `URL` of the host's browse list, or its path on the host of --url")
	flags.StringVar(&g.URL, "url", "", "the `URL` of the API's root")
	flags.StringVar(&g.zone, "zone", "UTC", "the time `zone` to print times in, such as Europe/Berlin")
	flags.StringVar(&g.format, "format", "table", "the `format`: table or json")
	suggest(cmd, "format", "table", "json")
	g.declare(cmd)
	return cmd
}

func (g *getting) run(cmd *cobra.Command, typed string) error {
	const lacking = "give the address of the host's browse list in --browse"
	if err := g.check(lacking); err != nil {
		return err
	}
	zone, err := loadZone(g.zone)
	switch {
	case err != nil:
		return err
	case g.hasAPI() && g.Browse == "":
		return usagef(lacking)
	case g.format != "table" && g.format != "json":
		return usagef("--format %q is not table or json", g.format)
	}
	host, closeHost, err := g.open(cmd, func() {})
	if err != nil {
		return err
	}
	defer closeHost()
	found, err := findRuns(cmd.Context(), host, typed)
	if local, ok := host.(*tableHost); ok && local.merged && err == nil && len(found.Runs) == 0 {
		found, err = findInAnyTenant(cmd.Context(), host, typed)
	}
	if err != nil {
		return g.explain(err, "--browse takes the whole address of a browse list.")
	}
	if len(found.Runs) == 0 {
		return fmt.Errorf("no run has the id or the name %q", typed)
	}
	for i := 1; i < len(found.Runs); i++ {
		warn(cmd, "Another run with that name or id is %s.", terminal.Line(display.ID(&found.Runs[i])))
	}
	if g.format == "json" {
		return writeJSON(cmd.OutOrStdout(), found.JSON[0])
	}
	return writeRun(cmd.OutOrStdout(), &found.Runs[0], zone)
}

// findRuns returns the run with an id, or else the newest few with that name.
func findRuns(ctx context.Context, host host, typed string) (client.Page, error) {
	page, err := firstRuns(ctx, host, filter.Is(filter.FieldID, typed))
	if err != nil || len(page.Runs) > 0 {
		return page, err
	}
	page, err = firstRuns(ctx, host, filter.Is(filter.LabelField(display.LabelName), typed))
	if isRefusal(err) { // this host's runs have no names
		return client.Page{}, nil
	}
	return page, err
}

// findInAnyTenant is for an id from peek's API, whose tenant a list of all tenants does not have.
func findInAnyTenant(ctx context.Context, host host, typed string) (client.Page, error) {
	if id, err := tenant.ParseRunID(typed); err == nil {
		return firstRuns(ctx, host, filter.Is(filter.FieldID, id.Opaque))
	}
	return client.Page{}, nil
}

func firstRuns(ctx context.Context, host host, test filter.Expr) (client.Page, error) {
	const few = 5
	for page, err := range host.Pages(ctx, runlist.Request{Terms: filter.Terms{test}, Limit: few}) {
		if err != nil || len(page.Runs) > 0 {
			return page, err
		}
	}
	return client.Page{}, nil
}

// isRefusal reports whether a host has found fault with a request.
func isRefusal(err error) bool {
	_, byEngine := errors.AsType[*runlist.RequestError](err)
	answer, byAPI := errors.AsType[*client.Error](err)
	return byEngine || byAPI && answer.Status == http.StatusBadRequest
}

func writeRun(out io.Writer, run *storage.Run, zone *time.Location) error {
	table := terminal.Table{Out: out}
	row := func(heading, value string) {
		if value != "" {
			table.Row(heading, value)
		}
	}
	when := func(heading string, t time.Time) {
		if !t.IsZero() {
			row(heading, t.In(zone).Format(time.DateTime+" MST"))
		}
	}
	row("Run", display.ID(run))
	row("Name", display.Name(run))
	row("Workflow", display.Workflow(run))
	row("Status", status(run))
	if attempt := display.Attempt(run); attempt > 0 {
		row("Attempt", strconv.Itoa(attempt))
	}
	when("Created", run.CreatedAt)
	when("Started", run.StartedAt)
	when("Finished", runfile.FinishedAt(run))
	row("Took", took(run))
	row("Labels", labels(run))
	row("Inputs", string(run.Inputs))
	row("Error", display.Error(run))
	if err := table.Flush(); err != nil || run.Error == nil {
		return err
	}

	message := strings.TrimSpace(cause.Plain(cmp.Or(run.Error.Message, run.Error.Code)))
	if message == display.Error(run) {
		return nil
	}
	if run.Status == filter.Completed {
		message = "An earlier attempt failed with:\n" + message
	}
	_, err := fmt.Fprintf(out, "\n%s\n", terminal.Lines(message))
	return err
}
