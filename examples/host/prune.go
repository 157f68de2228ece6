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
	timeFlag(fs, &before, "before", "delete the runs created before this RFC 3339 `time` or date"+required)
	return withHost(fs, func(ctx context.Context, h *host, _ []string) error {
		n, err := h.writer.Prune(ctx, *t, before)
		fmt.Printf("deleted %d runs\n", n)
		return err
	})
}
