package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"

	"github.com/listruns/listruns/runlist"
)

// exportFlags are the parameters of browse that choose and order runs.
var exportFlags = []struct{ name, param, usage string }{
	{"filter", "filter", "only the runs that match this `filter`, such as 'status:failed -workflow:ping duration:>5m'"},
	{"workflow", "workflowId", "only the workflows with these `ids`, separated by commas; may be repeated"},
	{"workflowId", "workflowId", "the same as --workflow `ids`, as browse spells it"},
	{"workflowName", "workflowName", "only the workflow with this `name`; may be repeated"},
	{"status", "status", "only these `statuses`, separated by commas; may be repeated"},
	{"label", "label", "only the runs with this `label`: NAME:VALUE, NAME for any value or !NAME for none; may be repeated"},
	{"q", "q", "only the runs with this `text` in their id, workflow, labels or error"},
	{"since", "since", "only the runs created at or after this RFC 3339 `time` or date"},
	{"until", "until", "only the runs created before this `time`"},
	{"finishedSince", "finishedSince", "only the runs that finished at or after this `time`"},
	{"finishedUntil", "finishedUntil", "only the runs that finished before this `time`"},
	{"sort", "sort", "the `key` to sort by: created (the default); finished, which leaves out the runs without that time; or duration, for the 1,000 longest"},
	{"order", "order", "the `order`: newest (the default) or oldest"},
}

func exportCommand(fs *flag.FlagSet) action {
	t, query := tenantFlag(fs), url.Values{}
	for _, f := range exportFlags {
		fs.Func(f.name, f.usage, func(s string) error { query.Add(f.param, s); return nil })
	}
	var req runlist.Request
	export := withHost(fs, func(ctx context.Context, h *host, _ []string) error {
		out := bufio.NewWriterSize(os.Stdout, 64<<10)
		return errors.Join(h.export(ctx, req, out), out.Flush())
	})
	return func(ctx context.Context, operands []string) (err error) {
		if req, err = runlist.ParseRequest(query); err == nil {
			req.Tenant = *t
			err = export(ctx, operands)
		}
		if mistake, ok := errors.AsType[*runlist.RequestError](err); ok {
			return usageError(mistake.Message)
		}
		return err
	}
}

func (h *host) export(ctx context.Context, req runlist.Request, out *bufio.Writer) error {
	progress := newProgress("exported")
	if isTerminal(os.Stdout) {
		progress.quiet = true // it would land among the runs
	}
	damaged := 0
	defer func() {
		progress.done()
		if skipped := h.skipped.Load(); damaged > 0 || skipped > 0 {
			fmt.Fprintf(os.Stderr, "host: warning: the store has damaged rows: %d written with only their keys and a mark, %d left out\n", damaged, skipped)
		}
	}()
	for run, err := range h.list.All(ctx, req) {
		if err != nil {
			return err
		}
		line, err := run.AppendItem(out.AvailableBuffer())
		if err != nil {
			return err
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
		if progress.add(1); run.Damaged {
			damaged++
		}
	}
	return nil
}
