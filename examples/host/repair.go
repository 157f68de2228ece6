package main

import (
	"context"
	"flag"
	"fmt"
)

func repairCommand(fs *flag.FlagSet) action {
	return withHost(fs, func(ctx context.Context, h *host, _ []string) error {
		found, err := h.writer.Repair(ctx)
		fmt.Printf("repaired %s, %s and the counts of %s\n",
			plural(found.Runs, "run", "runs"), plural(found.Labels, "label", "labels"), plural(found.Counts, "tenant", "tenants"))
		if err == nil && found.Damaged > 0 {
			return fmt.Errorf("damage keeps %s from being read; export marks those, and importing a whole copy mends each", plural(found.Damaged, "run", "runs"))
		}
		return err
	})
}
