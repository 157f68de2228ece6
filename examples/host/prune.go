package main

import (
	"context"
	"flag"
	"fmt"
	"time"
)

func pruneCommand(fs *flag.FlagSet) action {
	t := tenantFlag(fs)
	var before time.Time
	timeFlag(fs, &before, "before", "delete the runs that were created and had finished before this RFC 3339 `time` or date"+required)
	unfinished := fs.Bool("unfinished", false, "also delete the runs that had not finished by then, such as those still running or waiting")
	return withHost(fs, func(ctx context.Context, h *host, _ []string) error {
		prune := h.writer.Prune
		if *unfinished {
			prune = h.writer.PruneAll
		}
		n, err := prune(ctx, *t, before)
		fmt.Println("deleted", plural(n, "run", "runs"))
		return err
	})
}
