package main

import (
	"bufio"
	"context"
	"errors"
	"flag"
	"os"

	"github.com/listruns/listruns/filter"
	"github.com/listruns/listruns/runlist"
)

func exportCommand(fs *flag.FlagSet) action {
	var req runlist.Request
	t := tenantFlag(fs)
	setWorkflow := func(s string) error {
		req.Filter.WorkflowID = s
		return filter.ValidateWorkflowID(s)
	}
	fs.Func("workflow", "only the runs of this workflow `id`", setWorkflow)
	fs.Func("workflowId", "the same as --workflow `id`, as browse spells it", setWorkflow)
	fs.Func("status", "only these `statuses`, separated by commas; may be repeated", func(s string) error {
		statuses, err := filter.ParseStatuses(s)
		req.Filter.Statuses |= statuses
		return err
	})
	timeFlag(fs, &req.Created.Since, "since", "only the runs created at or after this RFC 3339 `time` or date")
	timeFlag(fs, &req.Created.Until, "until", "only the runs created before this RFC 3339 `time` or date")
	fs.StringVar((*string)(&req.Order), "order", "newest", "the `order`: newest or oldest")
	return withHost(fs, func(ctx context.Context, h *host, _ []string) error {
		req.Tenant = *t
		out := bufio.NewWriterSize(os.Stdout, 64<<10)
		return errors.Join(h.export(ctx, req, out), out.Flush())
	})
}

func (h *host) export(ctx context.Context, req runlist.Request, out *bufio.Writer) error {
	progress := newProgress("exported")
	defer progress.done()
	if isTerminal(os.Stdout) {
		progress.quiet = true // it would land among the runs
	}
	for run, err := range h.list.All(ctx, req) {
		if mistake, ok := errors.AsType[*runlist.RequestError](err); ok {
			return usageError(mistake.Message)
		} else if err != nil {
			return err
		}
		line, err := run.AppendItem(out.AvailableBuffer())
		if err != nil {
			return err
		}
		if _, err := out.Write(append(line, '\n')); err != nil {
			return err
		}
		progress.add(1)
	}
	return nil
}
