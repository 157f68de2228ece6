package main

import (
	"context"
	"iter"
	"time"

	"github.com/spf13/cobra"

	"github.com/listruns/listruns/runlist"
	"github.com/listruns/listruns/runlist/client"
)

// A host has runs: behind its API, or in a table.
type host interface {
	Pages(context.Context, runlist.Request) iter.Seq2[client.Page, error]
	Summarize(context.Context, runlist.SummaryRequest) (client.Summary, error)
}

const hostHelp = `With --db or --table it reads a table in place of an API, as peek would show it.
Peek's flags correct a guess here too; see listruns peek --help. Five of them
are spelled --map-tenant, --map-workflow, --map-status, --map-label and --map-zone.`

// hostFlags say where list, summary and get find the runs.
type hostFlags struct {
	remote
	table  mappingFlags
	tenant string
}

// declare follows a command's own flags for the address of an API.
func (h *hostFlags) declare(cmd *cobra.Command) {
	h.table.declareBesideFilters(cmd)
	cmd.Flags().StringVar(&h.tenant, "tenant", "", "with --db, only the runs of the tenant with this `name` or stored value")
	cmd.Flags().DurationVar(&h.Timeout, "timeout", time.Minute, "how long one answer may take, with its retries")
}

func (h *hostFlags) hasAPI() bool { return h.URL != "" || h.Browse != "" || h.Summary != "" }

// check refuses flags that name no host, or two. lacking is the advice for none.
func (h *hostFlags) check(lacking string) error {
	switch {
	case h.Timeout <= 0:
		return usagef("--timeout must be more than 0")
	case h.hasAPI() && (h.table.db != "" || h.table.table != ""):
		return usagef("give the address of an API, or --db and --table, not both")
	case h.hasAPI() && h.tenant != "":
		return usagef("--tenant goes with --db; at an API the token decides the tenant")
	case !h.hasAPI() && h.table.address() == "" && h.table.table == "":
		return usagef("%s, or a database in --db", lacking)
	}
	return nil
}

// open returns the host, and a function that closes it. beforeWarning is called before the
// host writes to standard error.
func (h *hostFlags) open(cmd *cobra.Command, beforeWarning func()) (_ host, closeHost func(), err error) {
	if h.hasAPI() {
		c, err := h.connect(cmd, beforeWarning)
		return c, func() {}, err
	}
	local, err := h.openTable(cmd, beforeWarning)
	if err != nil {
		return nil, nil, err
	}
	return local, local.db.Close, nil
}
