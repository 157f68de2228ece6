package main

import (
	"context"
	"flag"
	"fmt"
)

func repairCommand(fs *flag.FlagSet) action {
	return withHost(fs, func(ctx context.Context, h *host, _ []string) error {
		found, err := h.writer.Repair(ctx)
		fmt.Printf("repaired %d runs, %d labels and the counts of %d tenants\n", found.Runs, found.Labels, found.Counts)
		if err == nil && found.Damaged > 0 {
			return fmt.Errorf("%d runs are damaged and cannot be read; export marks them, and importing a whole copy mends each", found.Damaged)
		}
		return err
	})
}
